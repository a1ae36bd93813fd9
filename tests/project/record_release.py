"""Records the installed version's promises under `released/`, for test_compatibility.py."""

import enum
import importlib
import inspect
import json
import pickle
import sys
from pathlib import Path

import errbridge

MODULES = ["", "._v1", ".distributed", ".fusion", ".naming", ".tensor", ".testing"]
INTERNAL_HEADERS = ("errbridge/core/", "errbridge/python/", "errbridge/tensor/python/")


def parameters(value):
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, int(p.kind), None if p.default is p.empty else repr(p.default)] for p in found]


def public_api():
    api = {}
    for module in (importlib.import_module(f"errbridge{name}") for name in MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            api[path] = None if isinstance(value, enum.EnumType) else parameters(value)
            bases = [
                base
                for base in getattr(value, "__mro__", ())
                if base.__module__.startswith("errbridge")
            ]
            if isinstance(value, type) and issubclass(value, errbridge.Error):
                bases = bases[:1]
            members = {
                member
                for base in bases
                for member in (*vars(base), *getattr(base, "__members__", ()))
            }
            for member in sorted(member for member in members if not member.startswith("_")):
                api[f"{path}.{member}"] = parameters(getattr(value, member, None))
    return api


def record(folder):
    from errbridge.audit import _baseline, _scan
    from errbridge.catalog import _installed, _load, _snapshot
    from support.samples import whole_story

    folder.mkdir(parents=True)
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in public_api().items())
    (folder / "api.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    include = Path(errbridge.get_include())
    headers = sorted(path.relative_to(include).as_posix() for path in include.rglob("*.h"))
    (folder / "headers.txt").write_text(
        "".join(f"{h}\n" for h in headers if not h.startswith(INTERNAL_HEADERS))
    )

    catalog = _load.load(_installed.builtin())
    prose = {"help": "", "explanation": "", "failing": "", "fixed": "", "cpp": ""}
    catalog.entries = {name: entry._replace(**prose) for name, entry in catalog.entries.items()}
    (folder / "catalog.errbridge.json").write_text(_snapshot.dumps(catalog))

    (folder / "error.json").write_text(json.dumps(whole_story().to_dict(), indent=1) + "\n")
    (folder / "error.pickle").write_bytes(pickle.dumps(whole_story()))
    definitions = [
        _scan.Definition(f"lib{name}.so", "hidden", 8, None, 1) for name in ("cpu", "cuda")
    ]
    _baseline.write(
        folder / "baseline.json", [_scan.Finding("ns::foo()", "_ZN2ns3fooEv", definitions)]
    )


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1]))
    record(Path(__file__).with_name("released") / errbridge.__version__)
