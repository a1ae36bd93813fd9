"""A script: runs one example as a main program, and writes down how it ended."""

import json
import os
import sys
import types


def main(script: str, result: str, *paths: str) -> None:
    script = os.path.realpath(script)
    sys.argv[:], sys.path[:] = [script], [os.path.dirname(script), *paths]
    import errbridge

    ended = {}
    module = types.ModuleType("__main__")
    keep, sys.modules["__main__"] = sys.modules["__main__"], module  # noqa: F841
    try:
        with open(script, encoding="utf-8") as file:
            exec(compile(file.read(), script, "exec"), vars(module))
    except errbridge.BaseError as error:
        report = errbridge.report(error).replace(os.path.dirname(script) + os.sep, "")
        ended = {"code": error.code, "report": report}
    except Exception as exception:
        ended = {"report": f"{type(exception).__name__}: {exception}"}
    with open(result, "w") as file:
        json.dump(ended, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
