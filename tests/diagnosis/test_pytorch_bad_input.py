"""With PyTorch too, a diagnosis runs no code, keeps nothing alive, and says nothing false."""

import gc
import weakref

import pytest
import torch

import errbridge
from support.diagnosis import caught, diagnosed_line


def multiply(a, b):
    return a @ b


@pytest.mark.parametrize(
    "code",
    [
        "try: a + box.b\nfinally: a = torch.ones(7, 3)",
        "try: box.b + a\nexcept RuntimeError:\n  a = torch.ones(7, 3)\n  raise",
        "box.a = a\ntry: box.a + box.b\nfinally: box.a = torch.ones(7, 3)",
        "pair = [a]\ntry: pair[0] + box.b\nfinally: pair[0] = torch.ones(7, 3)",
    ],
)
def test_a_name_that_was_rebound_on_the_way_out(code):
    box = type("Box", (), {"b": torch.ones(2, 4)})()
    error = diagnosed_line(code, torch=torch, a=torch.ones(2, 3), box=box)
    assert (error.code, error.tensors) == ("errbridge.call_shapes", ["box.b"])
    assert "7" not in str(error)


def test_an_operand_that_has_changed_shape_since():
    a, b = torch.ones(2, 3), torch.ones(4, 5)
    exception = caught(multiply, a, b)
    a.resize_(9, 9)
    error = errbridge.diagnose(exception)
    assert error.code == "errbridge.call_shapes"
    assert "9" not in "".join(error.context)


def test_no_code_of_the_program_runs():
    calls = []

    def spy(name):
        def method(*args, **kwargs):
            calls.append(name)
            raise AssertionError(name)

        return method

    names = ["getattr", "repr", "str", "eq", "hash", "len", "iter", "bool", "getitem"]
    methods = {f"__{name}__": spy(name) for name in names}
    properties = {name: property(spy(name)) for name in ("__class__", "__dict__", "shape", "dtype")}
    Meta = type("Meta", (type,), methods)
    Hostile = Meta("Hostile", (), methods | properties | {"__getattribute__": spy("any")})
    Listing, Table = (type("Holder", (base,), methods) for base in (list, dict))

    class Tensor(torch.Tensor):
        shape = dtype = device = property(spy("tensor"))
        __repr__ = spy("repr")

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            calls.append("function")
            return super().__torch_function__(function, types, args, kwargs)

    class Model(torch.nn.Module):
        named_parameters = named_modules = __repr__ = __eq__ = spy("module")
        __hash__ = object.__hash__

        @property
        def computed(self):
            calls.append("computed")
            return torch.ones(4)

        def forward(self, x, *others):
            return x + self.computed

    model, x = Model(), torch.ones(3).as_subclass(Tensor)
    exception = caught(model, x, Hostile(), Hostile, Listing([x]), Table(x=x))
    Wrapper = type("Wrapper", (RuntimeError,), methods | {"__cause__": property(spy("cause"))})
    wrapper = Wrapper(Hostile())
    BaseException.__cause__.__set__(wrapper, exception)
    calls.clear()
    error = errbridge.diagnose(wrapper)
    errbridge.diagnosing().__exit__(Wrapper, wrapper, None)
    assert not calls
    assert error.context[0] == "`x` has shape (3,) and dtype float32, on cpu"
    assert vars(wrapper)["__notes__"] == [errbridge.report(error)]


def test_no_mode_of_pytorch_sees_the_diagnosis():
    seen = []

    class Watching(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            seen.append(function)
            return function(*args, **kwargs or {})

    exception = caught(torch.nn.Embedding(2, 2), torch.tensor([5]))
    with Watching():
        error = errbridge.diagnose(exception)
    assert (error.fields["index"], seen) == (5, [])


def test_no_tensor_is_kept_alive():
    x, w = torch.ones(3), torch.ones(4)
    references = [weakref.ref(x), weakref.ref(w)]
    gc.disable()
    try:
        try:
            multiply(x, w)
        except RuntimeError as exception:
            error = errbridge.diagnose(exception)
        error.__cause__ = None
        del x, w
        assert [reference() for reference in references] == [None, None]
    finally:
        gc.enable()
    assert error.tensors == ["a", "b"]


def test_a_list_of_a_million_tensors():
    parts = [torch.ones(1, 2)] * 1_000_000
    parts[654_321] = torch.ones(1, 3)
    error = diagnosed_line("torch.cat(parts)", torch=torch, parts=parts)
    assert (error.code, error.tensors) == ("errbridge.size_conflict", ["parts[0]", "parts[654321]"])
