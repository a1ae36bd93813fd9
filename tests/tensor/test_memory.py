"""Each route to a tensor's memory: autograd hears of writes, and no bad pointer is used."""

import contextlib
import functools
import sys
import weakref

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.two_tensor import TwoTensor

from errbridge.fusion import FusionDefinition, _libraries
from errbridge.tensor import Signature, Spec, TensorInfo, copy_into
from errbridge.testing import raises

WRITES = Signature(x=Spec(writable=True))


def doubling(in_place):
    with FusionDefinition() as fd:
        x = fd.define_tensor([-1])
        fd.add_output(x * 2, **({"alias_input": x} if in_place else {}))
    return fd


class Plain(torch.Tensor):
    """A subclass is read the slow way."""


PYTHON_WRITES = {
    "copy_into": lambda x: copy_into(x, torch.full(x.shape, 2.0), name="x"),
    "alias_input": lambda x: doubling(True).execute([x]),
    "write back from a device": lambda x: _libraries.Torch().write(x, torch.full(x.shape, 2.0)),
}
PYTHON_PERMITS = {"check": WRITES.check, "decorator": WRITES(lambda x: None)}
NATIVE_WRITES = {
    "no GIL": lambda views, x: views.double_it(x),
    "checked": lambda views, x: views.double_checked(x),
    "thread": lambda views, x: views.double_on_a_thread(x),
    "list": lambda views, x: views.double_each([x]),
    "cast": lambda views, x: views.double_cast(x),
    "Array": lambda views, x: views.double_read(x),
    "copy_into": lambda views, x: views.copy(x, torch.ones(x.shape)),
    "Signature": lambda views, x: views.signature(x),
    "check_writable": lambda views, x: views.check_writable(x),
}


def each(routes):
    return pytest.mark.parametrize("route", routes.values(), ids=routes)


def assert_counts_once(write):
    for kind in (torch.Tensor, torch.Tensor, Plain):
        w, whole = torch.ones(4, requires_grad=True), torch.ones(4).as_subclass(kind)
        loss = (w * whole).sum()
        before = whole._version
        write(whole[1:])
        assert whole._version == before + 1
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def assert_stops_the_gradient(write):
    for part in (lambda y: y, lambda y: y[1:]):
        w = torch.ones(4, requires_grad=True)
        y = w + 1
        earlier = y.sum()
        write(part(y))
        with raises("errbridge.gradient_through_write", shape=[4]):
            y.sum().backward()
        earlier.backward()
        assert w.grad.tolist() == [1] * 4


@each(PYTHON_WRITES | PYTHON_PERMITS)
def test_a_write_counts_as_one(route):
    assert_counts_once(route)


@each(PYTHON_WRITES | PYTHON_PERMITS)
def test_no_gradient_passes_through_a_write(route):
    assert_stops_the_gradient(route)


def square(x):
    x.mul_(x.clone())


@pytest.mark.parametrize("write", [WRITES(square), lambda x: (WRITES.check(x), square(x))])
def test_pytorch_may_make_the_write_that_a_check_allows(write):
    def function(w):
        y = w + 1
        write(y[1:])
        return y

    w = torch.rand(3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(function, w)
    assert torch.autograd.gradgradcheck(function, w)


def triple(x):
    x.detach().numpy()[...] *= 3


@pytest.mark.parametrize("function", [triple, functools.partial(triple)])
def test_a_later_operation_in_place_does_not_hide_a_kernels_write(function):
    for call in (WRITES(function), lambda x: WRITES(function)(x=x)):
        y = torch.ones(2, requires_grad=True) + 1
        call(y)
        with raises("errbridge.gradient_through_write", shape=[2]):
            y.relu_().sum().backward()


def test_a_checked_kernel_inside_a_function_that_gives_its_derivative():
    class Triple(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            WRITES(triple)(x)
            context.mark_dirty(x)
            return x

        @staticmethod
        def backward(context, gradient):
            return 3 * gradient

    w = torch.ones(2, requires_grad=True)
    WRITES(lambda x: Triple.apply(x))(w + 1).sum().backward()
    assert w.grad.tolist() == [3, 3]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_a_check_to_write_leaves_transformations_alone():
    double = WRITES(lambda x: x.mul_(2))
    w = torch.ones(2, requires_grad=True)

    def function(x):
        return double(x + 1)

    with forward_ad.dual_level():
        result = function(forward_ad.make_dual(w, torch.ones(2)))
        assert forward_ad.unpack_dual(result).tangent.tolist() == [2, 2]
    captured = w + 1
    assert torch.vmap(lambda x: x + double(captured))(torch.ones(1, 2)).tolist() == [[5, 5]]
    assert len(make_fx(function)(w).graph.nodes) == 4
    assert "Overwritten" not in str(torch.jit.trace(function, w).graph)


def test_a_library_says_why_it_has_no_memory_to_give():
    import jax.numpy as jnp

    deleted = jnp.ones(2)
    deleted.delete()
    with raises("errbridge.no_memory", tensor="src") as caught:
        copy_into(np.ones(2, "float32"), deleted)
    assert isinstance(caught.error.__cause__, BufferError)


def test_a_check_keeps_no_memory_alive():
    y = torch.ones(2, requires_grad=True) + 1
    WRITES.check(y)
    storage, loss = weakref.ref(y.untyped_storage()), y.mul_(2).sum()
    del y
    assert storage() is None
    loss.backward()


@each(NATIVE_WRITES)
def test_a_write_from_cpp(views, route):
    assert_counts_once(lambda x: route(views, x))
    assert_stops_the_gradient(lambda x: route(views, x))


def test_a_write_counts_even_if_the_call_then_fails(views):
    def write(x):
        with raises("errbridge.missing_input", tensor="y"):
            views.double_and_fail(x)

    assert_counts_once(write)


def test_a_write_counts_where_errbridge_is_not_installed(views, monkeypatch):
    monkeypatch.setitem(sys.modules, "errbridge._autograd", None)
    y = torch.ones(2, requires_grad=True).exp()
    views.double_it(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_a_write_counts_under_eval_with_no_builtins(views, requires_grad):
    x = torch.ones(4, requires_grad=requires_grad) * 1
    eval("views.double_it(x)", {"__builtins__": {}, "views": views, "x": x})
    assert x._version > 0 and x.tolist() == [2] * 4


def test_a_cached_plan_counts_each_write():
    fd, x = doubling(True), torch.ones(2)
    for count in (1, 2, 3):
        fd.execute([x])
        assert (x._version, x[0]) == (count, 2**count)


def test_a_read_or_a_refusal_is_no_write(views):
    x = torch.ones(4)
    references = sys.getrefcount(x)
    views.first(x), views.copy(torch.ones(4), x), copy_into(torch.ones(4), x)
    doubling(False).execute([x]), doubling(True).check([x]), Signature(x=Spec()).check(x)
    for refused in (lambda: copy_into(x, torch.ones(3)), lambda: views.copy(x, torch.ones(3))):
        with raises("errbridge.copy_shape", expected=[4], actual=[3]):
            refused()
    with raises("errbridge.input_size", expected=3, actual=4):
        Signature(x=Spec(shape=[3], writable=True)).check(x)
    assert (x._version, sys.getrefcount(x)) == (0, references)


def test_writes_that_leave_gradients_right():
    w = torch.nn.Parameter(torch.ones(2))
    copy_into(w, torch.full((2,), 3.0))
    copy_into(w[1:], torch.full((1,), 5.0))
    (w * w).sum().backward()
    assert w.grad.tolist() == [6, 10]

    w.grad = None
    WRITES(lambda x: x.mul_(2))(w + 1).sum().backward()
    assert w.grad.tolist() == [2, 2]

    with torch.inference_mode():
        cache = torch.ones(2)
        copy_into(cache, torch.zeros(2))
    assert cache.tolist() == [0, 0]


def test_a_kernel_inside_a_function_that_gives_its_derivative(views):
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            views.double_it(x)
            context.mark_dirty(x)
            return x

        @staticmethod
        def backward(context, gradient):
            return 2 * gradient

    w = torch.ones(2, requires_grad=True)
    Double.apply(w + 1).sum().backward()
    assert w.grad.tolist() == [2, 2]


def shrunk():
    for kind in (torch.Tensor, torch.Tensor, Plain):
        for start, size in ((1024, 0), (0, 0), (0, 8188), (1024, 4096)):
            base = torch.ones(2048).as_subclass(kind)
            x = base[start:]
            base.untyped_storage().resize_(size)
            yield x


READING = doubling(False)
PYTHON_REACHES = {
    **PYTHON_PERMITS,
    "copy to": PYTHON_WRITES["copy_into"],
    "alias_input": PYTHON_WRITES["alias_input"],
    "copy from": lambda x: copy_into(torch.ones(x.shape), x, name="x"),
    "cached plan": lambda x: [READING.execute([given]) for given in (torch.ones(x.shape), x)],
    "lower": lambda x: READING.lower([x], target="A100"),
    "check to read": Signature(x=Spec()).check,
    "description": lambda x: Signature(x=Spec()).check(TensorInfo.of(x)),
}


@each(PYTHON_REACHES)
def test_a_resized_storage(route):
    for x in shrunk():
        with raises("errbridge.outside_storage", tensor="x"):
            route(x)


def test_a_resized_storage_from_cpp(views):
    routes = [r for name, r in NATIVE_WRITES.items() if name != "check_writable"]
    for route in (*routes, lambda views, x: views.first(x)):
        for x in shrunk():
            with raises("errbridge.outside_storage", tensor="x"):
                route(views, x)


def test_what_a_resized_storage_still_holds_is_fine():
    base = torch.arange(8.0)
    head, tail, none = base[:4], base[4:], base[8:]
    base.untyped_storage().resize_(16)
    copy_into(out := torch.ones(4), head)
    copy_into(torch.ones(0), none)
    assert out.tolist() == [0, 1, 2, 3]
    base.untyped_storage().resize_(32)
    copy_into(tail, out)
    assert base.tolist() == [0, 1, 2, 3] * 2


def test_an_offset_into_no_memory():
    for _ in range(2):
        with raises("errbridge.no_memory", tensor="src"):
            copy_into(torch.ones(2), torch._efficientzerotensor(3)[1:])


@pytest.mark.parametrize("transform", [torch.vmap, torch.func.grad, torch.func.functionalize])
def test_a_tensor_inside_a_transform(transform):
    def function(x):
        part = x[..., 1:]
        assert Signature(x=Spec("float32")).check(part) == {}
        with raises("errbridge.transformed_tensor", tensor="src"):
            copy_into(np.ones(part.shape, "float32"), part)
        return x.sum()

    transform(function)(torch.ones(2, 3))


def test_a_subclass_that_wraps_tensors():
    pair = TwoTensor(torch.ones(2), torch.ones(2))
    assert Signature(x=Spec("float32", ["n"])).check(pair) == {"n": 2}
    with raises("errbridge.wrapper_tensor", tensor="dst", type="TwoTensor"):
        copy_into(pair, torch.ones(2))
    with raises("errbridge.wrapper_tensor", tensor="x", type="TwoTensor"):
        doubling(False).execute([pair])


def test_a_read_only_destination_is_named():
    with raises("errbridge.read_only", tensor="dst"):
        copy_into(np.frombuffer(bytes(8)), np.ones(1))


def failing_at(name, error):
    class Failing(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            if name in (function.__name__, getattr(function, "__self__", function).__name__):
                raise error
            return super().__torch_function__(function, types, args, kwargs)

    return torch.ones(2).as_subclass(Failing)


class Interrupting:
    def __init__(self, name):
        self.name = name

    def __getattr__(self, name):
        raise KeyboardInterrupt if name == self.name else AttributeError(name)


@pytest.mark.parametrize(
    "make",
    [
        *(
            lambda name=name: failing_at(name, KeyboardInterrupt)
            for name in ("dtype", "shape", "device", "layout", "stride", "is_neg", "data_ptr")
        ),
        *(
            lambda name=name: Interrupting(name)
            for name in ("__errbridge_tensor__", "dtype", "__dlpack__")
        ),
    ],
)
def test_no_interrupt_is_dropped(views, make):
    def after_a_type_error(call):
        with contextlib.suppress(TypeError):
            call()
        for _ in range(1000):
            pass

    for call in (
        lambda: TensorInfo.of(make()),
        lambda: Signature(w=Spec("int8"), x=Spec()).check(np.ones(1), make()),
        lambda: views.address(make()),
        lambda: views.double_each([make()]),
        lambda: views.with_number(make(), "no number"),
    ):
        with pytest.raises(KeyboardInterrupt):
            after_a_type_error(call)


@pytest.mark.parametrize("name", ["is_neg", "is_conj", "untyped_storage", "data_ptr"])
def test_a_question_that_pytorch_no_longer_answers(name):
    with raises("errbridge.export_failed", tensor="array", type="Failing") as caught:
        TensorInfo.of(failing_at(name, AttributeError(name)))
    assert caught.error.__cause__.args == (name,)
