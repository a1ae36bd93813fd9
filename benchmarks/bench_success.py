"""A call that succeeds.

The peers differ by a few nanoseconds, which is as much as where their libraries happen to be
loaded can change. So the comparison is repeated in fresh processes.
"""

import importlib
import statistics
from concurrent.futures import ProcessPoolExecutor

from harness import build, compare, statement, table

PEERS = {"plain `def`, `int`": "pybind11_throw", "`eb::def`, `Result<int>`": "pybind11_status"}


def measure() -> dict[str, float]:
    calls = {name: importlib.import_module(module).call for name, module in PEERS.items()}
    return compare({name: statement("f(1, 1)", f=call) for name, call in calls.items()}, 11)


if __name__ == "__main__":
    build()
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs = [pool.submit(measure).result() for _ in range(31)]
    ratios = [ours / plain for plain, ours in map(dict.values, runs)]
    table("Success, in the median process", runs[ratios.index(statistics.median(ratios))])
    low, _, high = statistics.quantiles(ratios)
    print(f"Half of the processes gave between {low:.2f}x and {high:.2f}x.\n")
