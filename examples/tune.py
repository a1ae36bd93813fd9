"""Finds the schedules of a softmax that a card can run, by catching those that it cannot."""

import itertools
from collections import Counter

import errbridge
from errbridge.fusion import DataType, FusionDefinition, Schedule, TensorInfo

with FusionDefinition() as fd:
    logits = fd.define_tensor(["batch", "vocabulary"], dtype=DataType.Float)
    weights = fd.ops.exp(logits - fd.ops.max(logits, [1], keepdim=True))
    fd.add_output(weights / fd.ops.sum(weights, [1], keepdim=True))

inputs = [TensorInfo((64, 50_258), "float32", device="cuda:0")]

for target in ("H100", "RTX 5090"):
    legal, refusals = [], Counter[str]()
    for persistent, vectorize, block in itertools.product(
        (True, False), (4, 2, 1), (2048, 1024, 256)
    ):
        schedule = Schedule(block=block, vectorize=vectorize, persistent=persistent)
        try:
            fd.check(inputs, target=target, schedule=schedule)
        except errbridge.SchedulingError as error:  # Any other fault would still stop the search.
            refusals[error.code] += 1
        else:
            legal.append(schedule)
    print(f"{target}: {len(legal)} legal, the first being {legal[0]}")
    for code, count in refusals.most_common():
        print(f"  {count} refused by {code}")
