"""Workers, crash reports, breadcrumbs and the audit."""

import importlib
import importlib.util
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import errbridge
from harness import build, command, compare, spelt, statement, table

torch = importlib.util.find_spec("torch")
assert torch is not None and torch.origin is not None
folder = Path(torch.origin).with_name("lib")
audit = command(sys.executable, "-m", "errbridge", "audit", folder, allowed=(0, 1))
audit()
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
table(
    "PyTorch's `lib/`",
    compare({"`nm -C`": command("nm", "-C", *folder.glob("*.so*")), "`audit`": audit}, 5),
)
print(f"`audit` takes at most {peak >> 10} MiB.\n")

build()


def breadcrumb() -> float:
    function = importlib.import_module("pybind11_status").breadcrumbs
    return compare({"": statement("f(100_000, 'image')", f=function)})[""] / 100_000


with ProcessPoolExecutor(1) as pool, errbridge.Isolate() as worker:
    table(
        "A call on a warm worker",
        compare(
            {
                "`ProcessPoolExecutor`": statement("pool.submit(abs, 1).result()", pool=pool),
                "`Isolate`": statement("worker.call(abs, 1)", worker=worker),
            }
        ),
    )
    inside, outside = spelt(worker.call(breadcrumb)), spelt(breadcrumb())
    print(f"A breadcrumb takes {inside} in a worker, and {outside} outside one.\n")


def crash_in_pytorch() -> None:
    import torch

    indices = torch.tensor([[1 << 40]])
    torch.sparse_coo_tensor(indices, [1.0], (4,), check_invariants=False).to_dense()


def crash_report() -> float:
    """From the call that crashes to the text of its report, on a worker that has PyTorch."""
    with errbridge.Isolate() as worker:
        worker.call(exec, "import torch", {})
        start = time.perf_counter()
        try:
            worker.call(crash_in_pytorch)
        except errbridge.NativeCrashError as error:
            assert "at::native::" in str(error)
            return time.perf_counter() - start
    raise SystemExit("PyTorch did not crash")


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
library = folder / "libtorch_cpu.so"
peers = {"`nm -C` of the library": command("nm", "-C", library), "The report": crash_report}
table(f"A crash in `{library.name}` ({library.stat().st_size >> 20} MiB)", compare(peers, 3))
