"""Back ends: the meta device, a small one written here, and the lazy example."""

import importlib.util
import inspect

import pytest
from paths import ROOT

import rushlight as rl
from rushlight import ext


class Boxed(ext.Backend):
    """Keeps a tensor on the CPU as its payload, and lists what reaches the fallback."""

    def __init__(self, name):
        super().__init__(name)
        self.seen = []

    def from_cpu(self, tensor):
        return self.wrap(tensor, tensor.shape, tensor.dtype)

    def to_cpu(self, tensor):
        return self.payload(tensor)

    def sizes(self, payload):
        return payload.shape

    def fallback(self, op, args, kwargs):
        self.seen.append((op, args, kwargs))
        return self.via_cpu(op, args, kwargs)


boxed = Boxed("boxed")


@boxed.register(rl.sub)
def subtract(input, other, *, alpha=1):
    return "the kernel", input, other


@pytest.fixture(scope="module")
def lazy():
    spec = importlib.util.spec_from_file_location("lazy_backend", ROOT / "examples/lazy_backend.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_a_registered_kernel_serves_the_function_the_method_and_the_symbol():
    x = rl.ones(2, device="boxed")
    for name, first, second in (rl.sub(x, 3), x.sub(3), x - 3):
        assert (name, second) == ("the kernel", 3) and first is x
    _, first, second = 3 - x
    assert first == 3 and second is x


def test_the_fallback_gets_a_boxed_call_with_lists_numbers_and_none():
    x = rl.tensor([1.0, 5.0]).to("boxed")
    joined = rl.cat([x, x], dim=0).clamp(None, 2)
    (first, tensors, keywords), (second, limits, _) = boxed.seen[-2:]
    assert (first, second, keywords, limits[1:]) == (rl.cat, rl.clamp, {"dim": 0}, (None, 2))
    assert tensors[0][1] is x
    assert joined.device == boxed.device and joined.tolist() == [1, 2, 1, 2]


def test_writes_through_the_fallback_reach_the_tensor_and_not_its_source():
    source = rl.zeros(3)
    x = source.to("boxed")
    assert x.add_(1) is x
    x[1] = 7
    out = rl.empty(0, device="boxed")
    assert rl.mul(x, 2, out=out) is out
    assert (source.tolist(), x.tolist(), out.cpu().tolist(), x[1].item()) == ([0, 0, 0], [1, 7, 1], [2, 14, 2], 7)


def test_a_back_end_may_supply_the_geometry():
    x = boxed.wrap(rl.zeros(2, 3), None, rl.float32)
    assert (x.dim(), x.ndim, x.shape, x.size(), x.size(-1), x.numel(), len(x)) == (2, 2, (2, 3), (2, 3), 3, 6, 2)
    boxed.replace(x, rl.zeros(4))
    assert x.shape == (4,)


def test_an_operator_without_a_kernel_or_a_fallback_says_so():
    bare = ext.Backend("bare")
    with pytest.raises(NotImplementedError, match="exp: has no kernel for the device 'bare'"):
        bare.wrap(None, (2,), rl.float32).exp()
    with pytest.raises(ValueError, match="taken"):
        ext.Backend("bare")


def test_devices_do_not_mix_except_for_a_number():
    x = rl.ones(2, device="boxed")
    assert (x * rl.tensor(3.0)).tolist() == [3, 3]
    for other in (rl.ones(2), rl.ones(2, device="meta")):
        with pytest.raises(RuntimeError, match="one device"):
            x * other
    with pytest.raises(RuntimeError, match="one device"):
        rl.tensor(1.0).add_(x[0])
    with pytest.raises(RuntimeError, match="'cuda:99', which is not available"):
        rl.ones(1, device="cuda:99")


def test_gradients_flow_across_a_back_end_and_back_to_the_cpu():
    w = rl.tensor([1.0, 2.0], requires_grad=True)
    ((w * 3).to("boxed") ** 2)[1:].sum().backward()
    assert w.grad.device.type == "cpu" and w.grad.tolist() == [0, 36]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, i: x + x.T[0, :1],
        lambda x, i: x.T.exp(),
        lambda x, i: x.sum(0, keepdim=True),
        lambda x, i: x.max(1).indices,
        lambda x, i: x @ x.T,
        lambda x, i: x[:, 1:][i],
        lambda x, i: x.index_add(0, i, x),
        lambda x, i: rl.cat([x, x.double()], 1),
        lambda x, i: x.softmax(1),
        lambda x, i: rl.zeros_like(x.T, dtype=rl.int8),
    ],
)
def test_meta_tensors_have_the_geometry_of_real_ones(call):
    real, meta = (call(rl.ones(2, 3, device=where), rl.tensor([1, 0], device=where)) for where in ("cpu", "meta"))
    assert meta.is_meta and not real.is_meta
    assert (meta.shape, meta.stride(), meta.dtype) == (real.shape, real.stride(), real.dtype)


def test_meta_tensors_cost_no_memory_and_no_time():
    x = rl.zeros(10**5, 10**5, device="meta")
    assert (x @ x + 1).sum(1).shape == (10**5,)
    assert not rl.ones(2).is_meta


def test_meta_tensors_check_arguments_but_have_no_elements():
    x = rl.ones(2, 3, device="meta")
    with pytest.raises(RuntimeError, match="broadcast"):
        x + x.T
    for read in (x.tolist, x[0, 0].item, x.nonzero, x.cpu, x.untyped_storage().tolist):
        with pytest.raises(RuntimeError, match="meta"):
            read()
    with pytest.raises(TypeError):
        x.numpy()


def test_every_operator_has_a_schema():
    operators = ext.operators()
    assert operators["add"] is rl.add and operators["nn.functional.gelu"] is rl.nn.functional.gelu
    assert list(inspect.signature(operators["Tensor.scatter_add_"]).parameters) == ["input", "dim", "index", "src"]
    assert all(isinstance(inspect.signature(op), inspect.Signature) for op in operators.values())


def test_the_lazy_example_runs_only_what_is_asked_for_and_only_once(lazy):
    x = rl.arange(4.0, device="lazy")
    lazy.lazy.executed.clear()
    unused, y = x.exp(), x * 2 + x * 2
    assert (unused.shape, y.shape, lazy.lazy.executed) == ((4,), (4,), [])
    assert y.tolist() == [0, 4, 8, 12]
    assert lazy.lazy.executed == ["mul", "add"]


def test_the_lazy_example_keeps_the_value_from_before_a_write(lazy):
    x = rl.ones(2, device="lazy")
    doubled, copy = x * 2, x.clone()
    x += 5
    assert (doubled.tolist(), copy.tolist(), x.tolist()) == ([2, 2], [1, 1], [6, 6])


def test_the_lazy_example_prints_its_tour(lazy, capsys):
    lazy.lazy.executed.clear()
    lazy.main()
    shown = capsys.readouterr().out
    assert "y = [10.0, 34.0]" in shown and "not run: True; it finds 3" in shown and "on lazy: [3.0, 5.0, 7.0]" in shown


def test_a_write_to_what_stands_for_a_view_is_refused():
    x = rl.zeros(2, 2, device="boxed")
    with pytest.raises(RuntimeError, match="read-only"):
        x[0].add_(1)


@pytest.mark.parametrize("where", ["boxed", "meta"])
@pytest.mark.parametrize(
    "call",
    [
        lambda x: x.softmax(1),
        lambda x: x[1:, ::2].T.roll(1, 0),
        lambda x: x.sort(1).values,
        lambda x: rl.nn.functional.layer_norm(x, [3]),
        lambda x: rl.nn.functional.relu(x * 1, inplace=True),
    ],
)
def test_gradients_on_a_back_end_equal_those_on_the_cpu(call, where):
    leaves = [rl.tensor([[1.0, -2, 4], [3, 0.5, -1]], device=each, requires_grad=True) for each in ("cpu", where)]
    for leaf in leaves:
        (call(leaf) ** 3).sum().backward()
    expected, found = (leaf.grad for leaf in leaves)
    assert (found.device.type, found.shape) == (where, expected.shape)
    assert where == "meta" or found.tolist() == expected.tolist()
