"""A fusion's errors under Ctrl-C, and as the interpreter ends."""

import linecache
import textwrap

import numpy as np
import pytest

from errbridge.fusion import FusionDefinition
from errbridge.testing import raises
from support import native

PROGRAM = """\
import numpy as np
import errbridge
from errbridge.fusion import FusionDefinition

def define():
    with FusionDefinition() as fd:
        x = fd.define_tensor([-1, -1])
        scale = fd.define_scalar()
        fd.add_output(fd.ops.exp(x * scale) @ x)
    return fd
"""


def run(folder, ending):
    (folder / "model.py").write_text(PROGRAM + textwrap.dedent(ending))
    done = native.run_python("import runpy; runpy.run_path('model.py')", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def failing_reads(monkeypatch, exception):
    def getlines(*_):
        monkeypatch.undo()
        raise exception

    monkeypatch.setattr(linecache, "getlines", getlines)


@pytest.mark.parametrize("interrupt", [KeyboardInterrupt(), SystemExit(3)], ids=repr)
def test_an_interrupt_that_arrives_during_naming_is_what_is_raised(monkeypatch, interrupt):
    # Each test has code of its own, whose lines have not been read yet.
    scope = {}
    exec(PROGRAM, scope)
    fd, x = scope["define"](), np.ones((2, 3), "float32")
    for attempt in (
        lambda: fd.execute([x.astype("float64"), 1]),
        lambda: fd.execute([x, 1]),
        lambda: fd.lower([x[:, :2], 1], target="A100"),
    ):
        failing_reads(monkeypatch, interrupt)
        with pytest.raises(type(interrupt)) as caught:
            attempt()
        assert caught.value is interrupt
    with pytest.raises(type(interrupt)), FusionDefinition() as other:
        other.ops.sum(other.define_tensor([1]), [5])
        failing_reads(monkeypatch, interrupt)


def test_any_other_failure_of_naming_costs_only_the_line(monkeypatch):
    with FusionDefinition() as fd:
        bias = fd.define_tensor([1])
        fd.add_output(bias)
    failing_reads(monkeypatch, MemoryError())
    for labels in (0, 1):
        with raises("errbridge.input_dtype", tensor="bias") as caught:
            fd.execute([np.ones(1)])
        assert len(caught.error.labels) == labels


@pytest.mark.parametrize("fusion", ["fd", "define()"])
def test_every_ctrl_c_ends_a_loop_of_failures(tmp_path, fusion):
    arrived = run(
        tmp_path,
        f"""
        import signal, time
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        fd, wrong, arrived = define(), [np.ones((2, 2)), 1], 0
        for turn in range(40):
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.002 + turn / 1e4)
                deadline = time.monotonic() + 2
                while time.monotonic() < deadline:
                    try:
                        {fusion}.execute(wrong)
                    except errbridge.DTypeError:
                        pass
            except KeyboardInterrupt:
                arrived += 1
        print(arrived)
        """,
    )
    assert arrived == "40\n"


def test_daemon_threads_may_be_inside_execute_as_the_program_ends(tmp_path):
    run(
        tmp_path,
        """
        import sys, threading, time

        def loop(call, started):
            while True:
                try:
                    call()
                except errbridge.DTypeError:
                    pass
                started.set()

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)  # Each thread asks for the GIL meanwhile.

        sys.modules["slow"] = Slow()
        sys.setswitchinterval(1e-5)
        fd, small, large = define(), np.ones((2, 2), "float32"), np.ones((200, 200), "float32")
        for call in 3 * [
            lambda: fd.execute([small, 1]),
            lambda: fd.execute([large, 1]),
            lambda: fd.execute([np.ones((2, 2)), 1]),
            lambda: define().execute([np.ones((2, 2)), 1]),
        ]:
            started = threading.Event()
            threading.Thread(target=loop, args=(call, started), daemon=True).start()
            started.wait()
        """,
    )


def test_a_first_failure_at_shutdown_has_its_name_and_its_line(tmp_path):
    report = run(
        tmp_path,
        """
        import os, sys

        class Last:
            call, inputs = define().execute, [np.ones((2, 2)), np.float32(1)]

            def __del__(self, write=os.write, error=errbridge.DTypeError, sys=sys):
                assert sys.meta_path is None
                try:
                    self.call(self.inputs)
                except error as caught:
                    write(1, str(caught).encode())

        sys.modules["last"] = Last()
        """,
    )
    assert report.startswith("input `x` has dtype float64, expected float32\n")
    assert "x = fd.define_tensor([-1, -1])" in report
