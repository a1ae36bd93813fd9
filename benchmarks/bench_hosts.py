"""A call of a PyTorch operator, with and without `eb::pytorch::kernel`."""

import torch
from torch.utils import cpp_extension

import errbridge
from harness import BUILD, ROOT, compare, statement, table

PEERS = {"`TORCH_CHECK`": "plain", "`kernel<&f>`, `Result<at::Tensor>`": "typed"}
FAILING = "try: f(x, 0)\nexcept RuntimeError as error: str(error)"


def build() -> None:
    folder = BUILD / "pytorch"
    folder.mkdir(parents=True, exist_ok=True)
    cpp_extension.load(
        "pytorch_operators",
        [str(ROOT / "benchmarks/native/pytorch_operators.cpp")],
        extra_cflags=["-O2"],
        extra_include_paths=[errbridge.get_include()],
        build_directory=str(folder),
        is_python_module=False,
    )


if __name__ == "__main__":
    build()
    operators = {name: getattr(torch.ops.bench, peer).default for name, peer in PEERS.items()}
    for title, code in (("An operator succeeds", "f(x, 1)"), ("An operator fails", FAILING)):
        timers = {n: statement(code, 0.005, f=f, x=torch.ones(4)) for n, f in operators.items()}
        table(title, compare(timers, 301))
