"""Contiguity, overlap and offsets, against brute force."""

import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

import errbridge
from errbridge.tensor import Signature, Spec, TensorInfo

axes = st.lists(st.tuples(st.integers(0, 5), st.integers(-14, 14)), max_size=4)
dtypes = st.sampled_from(["int8", "float16", "float32"])


def describe(axes, dtype="float32", address=4096):
    shape, strides = [size for size, _ in axes], [stride for _, stride in axes]
    return TensorInfo(shape, dtype, strides=strides, address=address)


def offsets(info):
    indices = itertools.product(*map(range, info.shape))
    return [
        sum(i * stride for i, stride in zip(index, info.strides, strict=True)) for index in indices
    ]


def codes(signature, *arguments):
    try:
        signature.check(*arguments)
    except errbridge.LayoutError as error:
        return [e.code.removeprefix("errbridge.") for e in error.group().exceptions]
    return []


@settings(max_examples=1500, deadline=None, derandomize=True)
@given(axes)
def test_one_tensor(axes):
    info = describe(axes)
    every = offsets(info)
    dense, overlaps = every == list(range(len(every))), len(set(every)) < len(every)
    largest = max(map(abs, every), default=0)
    assert (info.contiguous, info.overlaps_itself, info.largest_offset) == (
        dense,
        overlaps,
        largest,
    )
    assert codes(Signature(x=Spec("float32", info.shape)), info) == []
    assert codes(Signature(x=Spec(contiguous=True)), info) == ["not_contiguous"] * (not dense)
    assert codes(Signature(x=Spec(writable=True)), info) == ["overlaps_itself"] * overlaps
    assert codes(Signature(x=Spec(index_bits=8)), info) == ["index_width"] * (largest > 127)


@settings(max_examples=1500, deadline=None, derandomize=True)
@given(axes, dtypes, axes, dtypes, st.integers(-40, 40))
def test_two_tensors(first, first_dtype, second, second_dtype, distance):
    a, b = describe(first, first_dtype), describe(second, second_dtype, 4096 + distance)

    def elements(info):
        size = info.dtype.itemsize
        return [
            range(info.address + at * size, info.address + (at + 1) * size) for at in offsets(info)
        ]

    shared = set(itertools.chain(*elements(a))) & set(itertools.chain(*elements(b)))
    same = a.shape == b.shape and elements(a) == elements(b)
    found = codes(Signature(out=Spec(writable=True), x=Spec()), a, b)
    assert ("overlaps_argument" in found) == (bool(shared) and not same)


def test_large_interleaved_views_are_not_refused():
    even, odd = (describe([(50_000, 100_000), (50_000, 2)], address=at) for at in (4096, 4100))
    assert codes(Signature(out=Spec(writable=True), x=Spec()), even, odd) == []
