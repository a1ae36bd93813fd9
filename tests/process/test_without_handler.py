"""Crashes as the pure-Python wheel reports them."""

import os
import signal
import textwrap
import venv
from pathlib import Path

import cloudpickle
import pytest

from process.crashing import library
from support import native


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pure")
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "errbridge").symlink_to(native.ROOT / "python/errbridge")
    (packages / "cloudpickle").symlink_to(Path(cloudpickle.__file__).parent)
    environment = {"PYTHONPATH": str(native.build("crashes_ext"))}
    environment["LD_PRELOAD"] = os.environ.get("LD_PRELOAD", "")  # It is Python, by another path.
    return lambda code: native.run(
        [folder / "bin/python", "-c", textwrap.dedent(code).strip()], env=environment
    )


def test_a_report_has_what_it_can_and_says_how_to_get_the_rest(run):
    done = run("""
        import crashes_ext, errbridge
        errbridge.install()
        def die():
            crashes_ext.die("segfault", "image")
        try:
            errbridge.isolated(die)
        except errbridge.NativeCrashError as error:
            print(error.native_frames, error, flush=True)
        die()
    """)
    assert done.returncode == -signal.SIGSEGV
    assert done.stdout.startswith("[] the worker was killed by SIGSEGV")
    assert "NativeCrashError: the process was killed by SIGSEGV" in done.stderr
    for report in (done.stdout, done.stderr):
        assert "while copying input `image`" in report
        assert "<string>:4 in die" in report
        assert "install a wheel built for Linux" in report


def test_files_that_are_opened_after_its_own_were_closed_are_left_alone(run, tmp_path):
    path = tmp_path / "data"
    done = run(f"""
        import ctypes, errbridge, os
        errbridge.install()
        os.closerange(3, 2000)
        files = [os.open({str(path)!r}, os.O_WRONLY | os.O_CREAT | os.O_APPEND) for _ in range(20)]
        if os.fork() == 0:
            os._exit(sum(os.write(file, b".") for file in files))
        os.wait()
        ctypes.CDLL({library()!r}).null_read()
    """)
    assert (done.returncode, path.read_text()) == (-signal.SIGSEGV, "." * 20)


@pytest.mark.parametrize("leave", ["sys.exit", "ctypes.CDLL(None).exit"])
def test_the_exit_of_a_forked_child_is_not_the_workers(run, leave):
    done = run(f"""
        import ctypes, errbridge, os, sys
        with errbridge.Isolate() as worker:
            print(worker.call(lambda: os.wait()[1] >> 8 if os.fork() else {leave}(3)))
            try:
                worker.call(os._exit, 4)
            except errbridge.NativeCrashError as error:
                print(error.fields["exit_status"], list(error.fields["python_stack"]))
    """)
    assert done.stdout == "3\n4 []\n", done.stderr
