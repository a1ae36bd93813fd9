"""What a diagnosis costs: on success, on failure, and as the model grows."""

import sys
import traceback

import torch
from torch import nn

import errbridge
from harness import Timer, compare, statement, table


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(8), nn.Linear(8, 16), nn.Linear(16, 8)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.up(self.norm(x)).relu())


def failure(blocks: int, fault: str) -> Exception:
    model = nn.Sequential(*(Block() for _ in range(blocks)))
    weight = torch.ones(8, 17) if fault == "shape" else torch.ones(8, 16).double()
    model[-1].down.weight = nn.Parameter(weight)
    try:
        model(torch.ones(2, 8))
    except RuntimeError as exception:
        error = errbridge.diagnose(exception)
        assert error is not None and f"model.{blocks - 1}.down.weight" in error.tensors
        return exception
    raise AssertionError("the model ran")


def nothing() -> None:
    pass


def under_install(timer: Timer) -> Timer:
    """`install` cannot be undone, so its peer runs with the interpreter's own hook put back."""
    errbridge.install()
    hook, sys.excepthook = sys.excepthook, sys.__excepthook__

    def timed() -> float:
        sys.excepthook = hook
        seconds = timer()
        sys.excepthook = sys.__excepthook__
        return seconds

    return timed


def main() -> None:
    scope = {"f": nothing, "errbridge": errbridge}
    timers = {
        "a bare call": statement("f()", **scope),
        "under `install`": under_install(statement("f()", **scope)),
        "in `with diagnosing()`": statement("with errbridge.diagnosing(): f()", **scope),
        "under `@diagnosing()`": statement("f()", f=errbridge.diagnosing()(nothing)),
    }
    table("A call that succeeds", compare(timers))

    for fault in ("shape", "dtype"):
        small, large = failure(50, fault), failure(500, fault)
        timers = {
            "`diagnose`, 300 parameters": statement("f(e)", f=errbridge.diagnose, e=small),
            "`diagnose`, 3,000 parameters": statement("f(e)", f=errbridge.diagnose, e=large),
            "formatting the traceback": statement("f(e)", f=traceback.format_exception, e=small),
        }
        table(f"A weight of the wrong {fault}", compare(timers, rounds=15))


if __name__ == "__main__":
    main()
