import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def launcher():
    with subprocess.Popen(
        [sys.executable, Path(__file__).with_name("launcher.py")],
        env={**os.environ, "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield process


@pytest.fixture
def job(launcher, tmp_path_factory):
    """Runs snippets on real ranks. For each, gives how it ended on each rank that got that far."""

    def run(*snippets, ranks=3, store="tcp", limit=60, imports=(), **environment):
        folder = tmp_path_factory.mktemp("job")
        request = {"ranks": ranks, "store": store, "limit": limit, "folder": str(folder)}
        request |= {"imports": imports, "environment": environment}
        request["snippets"] = [textwrap.dedent(snippet) for snippet in snippets]
        print(json.dumps(request), file=launcher.stdin, flush=True)
        statuses = json.loads(launcher.stdout.readline())
        assert -signal.SIGALRM not in statuses, f"a rank hung: {statuses}"
        assert set(statuses) <= {0, 1, -signal.SIGKILL}, f"a rank crashed: {statuses}"
        lines = [(folder / f"{rank}.jsonl").read_text().splitlines() for rank in range(ranks)]
        return [
            {rank: json.loads(own[index]) for rank, own in enumerate(lines) if index < len(own)}
            for index in range(len(snippets))
        ]

    return run
