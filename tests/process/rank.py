"""One rank of a job: runs the snippets on its stdin in turn, and prints how each ended."""

import json
import os
import sys

import torch
import torch.distributed as dist

import errbridge

# Some versions of gloo print to standard output too.
results = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)

rank, ranks, port = map(int, sys.argv[1:])
listening = {"master_listen_fd": int(os.environ["LISTENING"])} if rank == 0 else {}
store = dist.TCPStore("127.0.0.1", port, ranks, rank == 0, **listening)
dist.init_process_group("gloo", store=store, rank=rank, world_size=ranks)
dist.barrier()
for snippet in json.load(sys.stdin):
    scope = {"torch": torch, "dist": dist, "errbridge": errbridge, "rank": rank}
    try:
        exec(snippet, scope)
        print(json.dumps(scope.get("result")), file=results)
    except errbridge.Error as error:
        print(json.dumps({**error.to_dict(), "report": str(error)}), file=results)
os._exit(0)
