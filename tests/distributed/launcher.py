"""Imports PyTorch once, and then forks real gloo ranks on loopback for each job on its stdin.

A job is a line of JSON. Each rank runs its snippets in turn, in one scope, and writes how each
ended to a file of its own. A rank exits as soon as it is done, as a real one would.
"""

import importlib
import json
import os
import signal
import socket
import sys
import time
import traceback
from pathlib import Path

import torch
import torch.distributed as dist

import errbridge.distributed


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def total(group=None):
    """The sum of a one from each rank."""
    ones = torch.ones(1)
    dist.all_reduce(ones, group=group)
    return int(ones)


def describe(error):
    return {**error.to_dict(), "report": str(error), "raised_from": repr(error.__cause__)[:200]}


def run_rank(rank, job, listener):
    size, folder = job["ranks"], Path(job["folder"])
    os.environ.update(job["environment"])
    if job["store"] == "file":
        store = dist.FileStore(str(folder / "store"), size)
    else:
        listening = {"master_listen_fd": listener.detach()} if rank == 0 else {}
        store = dist.TCPStore("127.0.0.1", job["port"], size, rank == 0, **listening)
    listener.close()
    dist.init_process_group("gloo", store=store, rank=rank, world_size=size)
    dist.barrier()
    scope = {**globals(), **vars(errbridge.distributed), "rank": rank, "store": store}
    with open(folder / f"{rank}.jsonl", "w", buffering=1) as results:
        for snippet in job["snippets"]:
            start, scope["result"] = time.monotonic(), None
            try:
                exec(snippet, scope)
                outcome = {"code": None, "result": scope["result"]}
            except errbridge.BaseError as error:
                outcome = describe(error)
            except (Exception, SystemExit):
                outcome = {"code": "foreign", "report": traceback.format_exc()}
            print(json.dumps({**outcome, "seconds": time.monotonic() - start}), file=results)


def run_job(job):
    """The exit status of each rank. One that hangs is ended by SIGALRM."""
    children = []
    for module in job["imports"]:
        importlib.import_module(module)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        job["port"] = listener.getsockname()[1]
        for rank in range(job["ranks"]):
            if (child := os.fork()) == 0:
                signal.alarm(job["limit"])
                try:
                    run_rank(rank, job, listener)
                    os._exit(0)
                finally:
                    traceback.print_exc()
                    os._exit(1)
            children.append(child)
    return [os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children]


if __name__ == "__main__":
    # Some versions of gloo print to standard output too.
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(run_job(json.loads(line))), file=replies)
