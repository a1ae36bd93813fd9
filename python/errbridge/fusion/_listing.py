"""A definition as text, with a line for each input, operation and output."""

from collections import Counter

from errbridge.fusion._recorder import FLAGS, Argument, Recorder

_LONGEST = 200  # A longer program shows only its start and its end.
_SINGLE = FLAGS | {"correction", "diagonal", "dim", "length"}  # The arguments that are no lists.
_IMPLIED = {"all", "normed", "unit"}  # Each says only whether another argument was left out.


def listing(recorder: Recorder) -> list[str]:
    """A constant stands where it is used. A value with no name of its own shows its number."""
    sources = recorder.sources
    values = sorted([*sources.inputs, *recorder.calls])
    hidden = len(values) - _LONGEST
    del values[_LONGEST // 2 : -_LONGEST // 2]
    names = {value: sources.written(value) for value in values}
    uses = Counter(names.values())

    def name(value: int) -> str:
        if value in sources.literals:
            return repr(sources.literals[value])
        written = names.get(value, "")
        return written if written and uses[written] == 1 else f"{written}%{value}"

    def keyword(key: str, given: Argument) -> str:
        items = ", ".join(name(n[0]) if isinstance(n, tuple) else repr(n) for n in given)
        return f"{key}={items}" if key in _SINGLE else f"{key}=[{items}]"

    def source(value: int) -> str:
        if value in sources.inputs:
            return sources.inputs[value]
        spelling, operands, arguments = recorder.calls[value]
        keywords = [
            keyword(key, given)
            for key, given in arguments.items()
            if given and key not in _IMPLIED and (key not in FLAGS or given[0])
        ]
        return f"{spelling}({', '.join([*map(name, operands), *keywords])})"

    def line(value: int) -> str:
        dtype, shape = recorder.native.describe(value) or ("null", [])
        axes = "" if recorder.native.is_scalar(value) else shape
        return f"{name(value)}: {dtype}{axes} = {source(value)}"

    lines = [line(value) for value in values]
    if hidden > 0:
        lines.insert(_LONGEST // 2, f"... and {hidden} more")
    lines += [f"{name(over)}[...] = {name(v)}" for v, over in recorder.outputs if over is not None]
    returned = [name(value) for value, over in recorder.outputs if over is None]
    return [*lines, f"return {', '.join(returned)}"] if returned else lines
