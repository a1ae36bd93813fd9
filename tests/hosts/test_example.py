"""examples/pooling builds against the PyTorch that is installed, and passes its own tests."""

import os
import shutil
import sys

import pytest

from support import native

pytestmark = pytest.mark.heavy


def test_the_example(tmp_path):
    source = shutil.copytree(native.ROOT / "examples/pooling", tmp_path / "pooling")
    path = os.pathsep.join([str(tmp_path / "site"), native.environment()["PYTHONPATH"]])
    install = [
        "install",
        "--no-build-isolation",
        "--no-deps",
        "--no-index",
        "-Ccmake.build-type=None",
    ]
    for words in (
        ["pip", *install, "--target", tmp_path / "site", source],
        ["pytest", source / "tests"],
        ["errbridge", "check", "--examples", source / "errors"],
    ):
        done = native.run(
            [sys.executable, "-m", *words], env={"PYTHONPATH": path}, cwd=source, timeout=900
        )
        assert done.returncode == 0, done.stdout + done.stderr
