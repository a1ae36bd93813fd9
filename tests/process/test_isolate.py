import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import errbridge
from errbridge.testing import raises
from process.crashing import ends
from support import native, samples


@pytest.fixture(scope="module")
def die():
    native.module("crashes_ext")

    def die(how):
        import crashes_ext

        crashes_ext.die(how, "image")

    return die


@pytest.fixture(scope="module")
def worker(die):
    with errbridge.Isolate() as worker:
        yield worker


BREADCRUMBS = ["copying input `image`", "running step 2"]


@pytest.mark.parametrize(
    ("how", "code", "fields"),
    [
        ("segfault", "worker_crashed", {"signal": "SIGSEGV"}),
        ("overflow", "worker_crashed", {"signal": "SIGSEGV"}),
        ("abort", "worker_crashed", {"signal": "SIGABRT"}),
        ("illegal", "worker_crashed", {"signal": "SIGILL"}),
        ("kill", "worker_crashed", {"signal": "SIGKILL"}),
        ("exit", "worker_exited", {"exit_status": 3}),
    ],
)
def test_a_crash_is_an_error_and_the_next_call_works(worker, die, how, code, fields):
    evidence = {"breadcrumbs": BREADCRUMBS, "stderr_tail": "last words\n"}
    with raises(f"errbridge.{code}", **fields, **evidence) as caught:
        worker.call(die, how)
    assert type(caught.error) is errbridge.NativeCrashError
    assert "note: while copying input `image`" in str(caught.error)
    if how != "kill":
        assert caught.error.fields["python_stack"][0].endswith(" in die")
        assert caught.error.labels[-1].text.strip() == 'crashes_ext.die(how, "image")'
    assert worker.call(lambda a, function: a + function, 1, function=2) == 3


def test_a_timeout(die):
    with errbridge.Isolate(timeout=1.5) as worker:
        with raises("errbridge.worker_timed_out", timeout=1.5, breadcrumbs=BREADCRUMBS) as caught:
            worker.call(die, "hang")
        assert caught.error.fields["python_stack"][0].endswith(" in die")
        assert worker.call(abs, -1) == 1


def test_sys_exit_ends_only_the_worker(worker):
    with raises("errbridge.worker_exited", exit_status=0):
        worker.call(lambda: sys.exit())


def test_results_and_exceptions_pass_through_one_warm_worker(worker):
    pid = worker.call(os.getpid)
    assert worker.call(bytes.upper, b"a" * 5_000_000) == b"A" * 5_000_000
    with pytest.raises(ZeroDivisionError) as caught:
        worker.call(lambda: 1 / 0)
    assert "1 / 0" in str(caught.value.__context__)
    with raises("errbridge.input_dtype", tensor="bias"):
        worker.call(samples.fail_in_fusion)
    with raises("errbridge.result_not_sendable", function="<lambda>"):
        worker.call(lambda: threading.Lock())
    assert worker.call(os.getpid) == pid != os.getpid()


def test_a_fusion_leaves_breadcrumbs():
    def crash_in_a_mapping():
        import ctypes
        import mmap

        import numpy as np

        from errbridge.fusion import FusionDefinition

        with FusionDefinition() as fd:
            fd.add_output(fd.ops.exp(fd.define_tensor([-1])))
        array = np.frombuffer(mmap.mmap(-1, 4096), "float32")
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(array.ctypes.data), 4096, 0)
        fd.execute([array])

    crumbs = ["computing the kernel that ends in `exp`", "running step 1 of 1 of a fusion"]
    with raises("errbridge.worker_crashed", signal="SIGSEGV", breadcrumbs=crumbs):
        errbridge.isolated(crash_in_a_mapping)


def test_a_child_that_holds_the_socket_does_not_hang_the_caller(worker):
    def fork_and_abort():
        if (child := os.fork()) == 0:
            time.sleep(600)
        os.write(2, str(child).encode())
        os.abort()

    with raises("errbridge.worker_crashed", signal="SIGABRT") as caught:
        worker.call(fork_and_abort)
    assert ends(int(caught.error.fields["stderr_tail"]))


def test_a_worker_outlives_the_thread_that_started_it():
    with errbridge.Isolate() as worker:
        pids = []
        thread = threading.Thread(target=lambda: pids.append(worker.call(os.getpid)))
        thread.start()
        thread.join()
        assert pids == [worker.call(os.getpid)]
    assert ends(pids[0])


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_its_parent(die, ending):
    code = """import errbridge, os, crashes_ext, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
errbridge.isolated(lambda: (print(os.getpid(), flush=True), crashes_ext.die("hang", "")))"""
    environment = native.environment()
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, stdout=subprocess.PIPE
    ) as parent:
        pid = int(parent.stdout.readline())
        parent.send_signal(ending)
    assert ends(pid)


def test_from_a_script_with_no_main_guard_and_from_a_notebook(tmp_path):
    cell = "import errbridge\nscale = 3\nprint('got', errbridge.isolated(lambda: scale * 2))"
    (tmp_path / "script.py").write_text(cell)
    assert native.run([sys.executable, tmp_path / "script.py"]).stdout == "got 6\n"
    shell = "from IPython.core.interactiveshell import InteractiveShell as S"
    assert "got 6" in native.run_python(f"{shell}; S.instance().run_cell({cell!r})").stdout
