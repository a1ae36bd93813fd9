"""Times peers in turn, round after round, so that a change in the machine's speed hits them all."""

import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

ROOT = Path(__file__).parents[1]
BUILD = ROOT / "build" / "benchmarks"

Timer = Callable[[], float]


def statement(code: str, seconds: float = 0.02, **scope: object) -> Timer:
    """Gives the seconds for each run of `code`, from about `seconds` of them."""
    timer = timeit.Timer(code, globals=scope)
    timer.timeit(1)
    number = max(1, int(seconds / (timer.timeit(3) / 3)))
    return lambda: timer.timeit(number) / number


def command(*words: object, allowed: tuple[int, ...] = (0,)) -> Timer:
    def timed() -> float:
        start = time.perf_counter()
        done = subprocess.run(
            list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        if done.returncode not in allowed:
            raise SystemExit(done.stderr.decode())
        return time.perf_counter() - start

    return timed


def compare(timers: Mapping[str, Timer], rounds: int = 31) -> dict[str, float]:
    """The median seconds of each."""
    samples = [[timer() for timer in timers.values()] for _ in range(rounds)]
    return dict(zip(timers, map(statistics.median, zip(*samples, strict=True)), strict=True))


def spelt(seconds: float) -> str:
    unit, scale = next(
        (u, s)
        for u, s in (("s", 1), ("ms", 1e3), ("µs", 1e6), ("ns", 1e9))
        if abs(seconds) * s >= 0.1 or u == "ns"
    )
    return f"{seconds * scale:.3g} {unit}"


def table(title: str, times: Mapping[str, float]) -> None:
    """Each time, and its ratio to the first."""
    first = next(iter(times.values()))
    rows: Iterable[str] = (f"| {n} | {spelt(t)} | {t / first:.2f}x |" for n, t in times.items())
    print(f"| {title} | Time | Ratio |", "|---|---|---|", *rows, "", sep="\n", flush=True)


def build() -> None:
    """Builds the native peers, and makes them importable."""
    configure = [
        "-S",
        ROOT / "benchmarks",
        "-B",
        BUILD,
        "-G",
        "Ninja",
        "-DCMAKE_BUILD_TYPE=Release",
    ]
    command("cmake", *configure, f"-DPython_EXECUTABLE={sys.executable}")()
    command("cmake", "--build", BUILD)()
    sys.path.append(str(BUILD))
