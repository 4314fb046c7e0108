"""Layers that find their own sizes, constraints on weights, and the helpers of `nn.utils`."""

import copy
import pickle

import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn import utils
from rushlight.nn.utils import parametrizations, parametrize


@pytest.mark.parametrize("module", [nn, nn.functional, utils])
def test_every_listed_name_loads_and_pickles(module):
    for name in module.__all__:
        if callable(value := getattr(module, name)):
            assert pickle.loads(pickle.dumps(value)) is value
            assert "._" not in value.__module__


@pytest.mark.parametrize(
    ("name", "arguments", "shape"),
    [("Linear", (3,), (2, 4)), ("ConvTranspose1d", (2, 3), (1, 4, 3)), ("BatchNorm1d", (), (3, 4))],
)
def test_a_lazy_layer_becomes_the_plain_one(name, arguments, shape):
    x, lazy = rl.randn(shape), copy.deepcopy(getattr(nn, f"Lazy{name}")(*arguments).double().float())
    weight = lazy.weight
    with pytest.raises(ValueError, match="UninitializedParameter"):
        weight + 1
    rl.manual_seed(0)
    found = lazy(x)
    rl.manual_seed(0)
    plain = getattr(nn, name)(4, *arguments)
    assert rl.equal(found, plain(x))
    assert (repr(lazy), type(weight), lazy.weight is weight) == (repr(plain), nn.Parameter, True)
    found.sum().backward()
    assert weight.grad.shape == plain.weight.shape
    loaded = getattr(nn, f"Lazy{name}")(*arguments)
    loaded.load_state_dict(plain.state_dict())
    assert rl.equal(loaded(x), found)


def test_parameters_go_to_a_vector_and_back():
    layer = utils.skip_init(nn.Linear, 2, 1)
    utils.vector_to_parameters(rl.tensor([3.0, 0, 4]), layer.parameters())
    assert (layer.weight.tolist(), layer.weight.device.type) == ([[3, 0]], "cpu")
    assert utils.parameters_to_vector(layer.parameters()).tolist() == [3, 0, 4]
    assert utils.get_total_norm(layer.parameters()) == 5
    with pytest.raises(RuntimeError, match="argument 'vec'"):
        utils.vector_to_parameters(rl.zeros(2), layer.parameters())
    assert layer.weight.tolist() == [[3, 0]]


def test_sequences_come_back_from_a_packed_batch():
    packed = utils.rnn.pack_sequence([rl.tensor([1]), rl.tensor([2, 3])], enforce_sorted=False)
    assert [each.tolist() for each in utils.rnn.unpack_sequence(packed)] == [[1], [2, 3]]


def test_both_weight_norms_keep_the_function_and_share_checkpoints():
    plain, x = nn.Linear(3, 2), rl.randn(4, 3)
    older, newer = (each(copy.deepcopy(plain)) for each in (utils.weight_norm, parametrizations.weight_norm))
    assert all(rl.allclose(each(x), plain(x), atol=1e-6) for each in (older, newer))
    older.weight_g.data.fill_(2)
    newer.load_state_dict(older.state_dict())
    newer(x).sum().backward()
    assert [each.grad.shape for each in newer.parameters()] == [(2,), (2, 1), (2, 3)]
    for layer in (utils.remove_weight_norm(older), parametrize.remove_parametrizations(newer, "weight")):
        assert (type(layer), list(layer.state_dict())) == (nn.Linear, ["bias", "weight"])
        assert layer.weight.norm(2, 1).tolist() == pytest.approx([2, 2])


@pytest.mark.parametrize("constrain", [utils.spectral_norm, parametrizations.spectral_norm])
def test_spectral_norm_brings_the_largest_singular_value_to_1(constrain):
    layer = nn.Linear(2, 2, bias=False)
    layer.weight.data = rl.tensor([[0.0, 4], [1, 0]])
    constrain(layer, n_power_iterations=10)
    (layer(rl.ones(2)) + layer(rl.ones(2))).sum().backward()
    assert layer.eval()(rl.ones(2)).tolist() == pytest.approx([1, 0.25])


class Positive(nn.Module):
    def forward(self, x):
        return x.exp()

    def right_inverse(self, x):
        return x.log()


def test_a_parametrization_keeps_the_parameter_and_can_be_assigned_to():
    layer = nn.LayerNorm(2)
    original = layer.weight
    parametrize.register_parametrization(layer, "weight", Positive())
    assert (layer.weight.tolist(), original.tolist()) == ([1, 1], [0, 0])
    layer.weight = rl.tensor([2.0, 3])
    with parametrize.cached():
        assert layer.weight is layer.weight
    twin = copy.deepcopy(layer)
    parametrize.remove_parametrizations(layer, "weight")
    assert layer.weight is original
    assert original.tolist() == twin.weight.tolist() == pytest.approx([2, 3])
    with pytest.raises(ValueError, match="must keep the shape"):
        parametrize.register_parametrization(layer, "weight", nn.GLU())
    assert layer.weight is original


def test_a_parameter_can_wait_for_its_shape():
    weight = rl.nn.UninitializedParameter()
    weight.materialize((2,))
    weight.sum().backward()
    assert type(weight) is rl.nn.Parameter and weight.grad.tolist() == [1, 1]
