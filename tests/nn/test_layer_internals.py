"""The private methods, attributes and base classes of layers that subclasses and other packages use."""

import copy

import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn.modules.conv import _ConvNd
from rushlight.nn.utils import parametrizations, parametrize, rnn


def test_a_subclass_can_go_past_its_parents_constructor():
    class Convolution(nn.Conv1d):
        def __init__(self):
            super(nn.Conv1d, self).__init__(1, 2, (3,), (1,), (1,), (1,), False, (0,), 1, True, "circular")

    assert isinstance(layer := Convolution(), _ConvNd) and layer(rl.ones(1, 4)).shape == (2, 4)
    for kind in nn.TransformerEncoderLayer, nn.TransformerDecoder, nn.LayerNorm, nn.Embedding:
        super(kind, bare := kind.__new__(kind)).__init__()
        assert not bare.state_dict()


def test_classes_are_related_as_in_pytorch():
    assert isinstance(nn.ReLU6(), nn.Hardtanh) and isinstance(nn.ZeroPad2d(1), nn.ConstantPad2d)
    assert isinstance(nn.GRUCell(1, 1), nn.RNNCellBase) and not isinstance(nn.LazyBatchNorm1d(), nn.BatchNorm1d)
    projection = nn.MultiheadAttention(2, 1).out_proj
    assert isinstance(projection, nn.Linear) and type(projection) is not nn.Linear


@pytest.mark.parametrize(("layer", "name"), [(nn.Conv1d(1, 1, 1), "conv1d"), (nn.MaxPool1d(1), "max_pool1d")])
def test_a_layer_calls_a_function_that_was_replaced(layer, name, monkeypatch):
    monkeypatch.setattr(nn.functional, name, lambda *_: "replaced")
    assert layer(rl.ones(1, 1)) == "replaced"


@pytest.mark.parametrize(
    ("kind", "arguments", "method"),
    [
        (nn.ConvTranspose1d, (2, 1, 1), "_output_padding"),
        (nn.InstanceNorm1d, (2,), "_apply_instance_norm"),
        (nn.LSTM, (2, 1), "check_input"),
        (nn.LSTM, (2, 1), "get_expected_cell_size"),
        (nn.GRU, (2, 1), "permute_hidden"),
        (nn.LazyLinear, (1,), "_infer_parameters"),
        (nn.LazyConv1d, (1, 1), "_get_in_channels"),
        (nn.Sequential, (), "__iter__"),
        (nn.Embedding, (1, 1), "_fill_padding_idx_with_zero"),
    ],
)
def test_an_override_is_reached(kind, arguments, method):
    with pytest.raises(ZeroDivisionError):
        type("Sub", (kind,), {method: lambda *_, **__: 1 / 0})(*arguments)(rl.ones(1, 2, 2))


def test_a_recurrent_layer_uses_what_is_put_into_its_flat_weights_until_an_attribute_changes():
    layer, x = nn.RNN(1, 1, bias=False), rl.ones(1, 1)
    layer._flat_weights[0] = rl.zeros(1, 1)
    assert layer(x)[0].item() == 0 and copy.deepcopy(layer)(x)[0].item() != 0
    layer.weight_ih_l0 = nn.Parameter(rl.full((1, 1), 100.0))
    assert layer(x)[0].item() == 1


@pytest.mark.parametrize("kind", [nn.RNN, nn.GRU, nn.LSTM, nn.RNNCell, nn.GRUCell, nn.LSTMCell])
def test_a_recurrent_layer_under_autocast_takes_a_float32_state(kind):
    layer, x, state = kind(2, 2), rl.ones(1, 2), rl.ones(1, 2)
    state = (state, state) if "LSTM" in kind.__name__ else state
    with rl.autocast("cpu"):
        found = layer(x.bfloat16(), state)[0]
    rl.testing.assert_close(found.float(), layer(x, state)[0], atol=0.03, rtol=0)


def test_a_packed_sequence_rebuilt_from_its_order_unpacks_in_the_first_order():
    old = rnn.pack_sequence([rl.full((length,), length) for length in (1, 3, 2)], enforce_sorted=False)
    padded, lengths = rnn.pad_packed_sequence(rnn.PackedSequence(old.data * 10, *old[1:3]).double())
    assert (lengths.tolist(), padded[0].tolist(), padded.dtype) == ([1, 3, 2], [10, 30, 20], rl.float64)


def test_an_encoder_hands_its_layers_additive_masks_and_says_if_one_is_causal():
    class Recorder(nn.Module):
        def forward(self, x, src_mask, is_causal, src_key_padding_mask):
            seen.append((src_mask[0].tolist(), is_causal, src_key_padding_mask.tolist()))
            return x

    seen, hidden = [], float("-inf")
    nn.TransformerEncoder(Recorder(), 1)(rl.ones(2, 1), rl.ones(2, 2).triu(1).bool(), rl.tensor([False, True]))
    assert seen == [([0, hidden], True, [0, hidden])]


def test_any_mask_that_is_not_zero_is_padding_in_inference():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), 1).eval()
    with rl.no_grad():
        assert not encoder(rl.randn(1, 2, 4), None, rl.tensor([[0, -1e9]]))[0, 1].any()
        rl.backends.mha.set_fastpath_enabled(False)
        try:
            assert encoder(rl.randn(1, 2, 4), None, rl.tensor([[False, True]])).all()
        finally:
            rl.backends.mha.set_fastpath_enabled(True)


NORMS = [nn.utils.spectral_norm, nn.utils.weight_norm, parametrizations.spectral_norm, parametrizations.weight_norm]


@pytest.mark.parametrize("norm", NORMS)
def test_a_normalised_weight_is_computed_in_float32_under_autocast(norm):
    weights = []
    for is_enabled in True, False:
        rl.manual_seed(0)
        layer = norm(nn.Linear(3, 3))
        with rl.autocast("cpu", enabled=is_enabled):
            layer(rl.ones(3))
            weights.append(layer.weight)
    assert rl.equal(*weights)


@pytest.mark.parametrize("norm", NORMS)
def test_a_normalised_layer_can_be_copied_after_a_call(norm):
    layer, x = norm(nn.Linear(3, 3)).eval(), rl.ones(3)
    assert layer(x).equal(copy.deepcopy(layer)(x))


def test_a_normalised_weight_is_tied_to_its_parameters_before_the_first_call():
    spectral, by_length = nn.utils.spectral_norm(nn.Linear(1, 1)), nn.utils.weight_norm(nn.Linear(1, 1))
    nn.init.constant_(spectral.weight, 7)
    by_length.weight.backward(rl.ones(1, 1))
    assert spectral.weight_orig.item() == 7 and by_length.weight_g.grad.abs().item() == pytest.approx(1)


def test_spectral_norm_loads_its_earliest_checkpoints_and_leaves_no_hook():
    first, second = (nn.utils.spectral_norm(nn.Linear(3, 2)) for _ in range(2))
    wanted, state = first(x := rl.ones(3)), dict(first.state_dict())
    del state["weight_v"]
    second.load_state_dict(state | {"weight": first.weight.detach()})
    rl.testing.assert_close(second.eval()(x), wanted)
    nn.utils.remove_spectral_norm(second)
    assert not (second._forward_pre_hooks or second._state_dict_hooks or second._load_state_dict_pre_hooks)


def test_parametrizations_can_lack_an_inverse_and_be_transferred():
    class Doubling(nn.Module):
        def forward(self, weight):
            return weight * 2

        def right_inverse(self, weight):
            raise NotImplementedError

    first, second = nn.Linear(1, 1), nn.Linear(1, 1)
    weight = first.weight
    parametrize.register_parametrization(first, "weight", Doubling())
    parametrize.transfer_parametrizations_and_params(first, second)
    assert second.parametrizations.weight.original is weight and second.weight.item() == 2 * weight.item()


def test_containers_have_pytorchs_rarer_methods():
    sequence = same = nn.Sequential(nn.Tanh())
    sequence *= 3
    assert sequence is same and len(same) == 3
    joined = nn.ParameterDict({"b": rl.ones(1)}) | nn.ParameterDict().fromkeys("a", rl.ones(2))
    assert list(reversed(joined)) == ["a", "b"] and joined.copy().popitem()[1] is joined["a"]
    for error in KeyError, AttributeError:
        with pytest.raises(error):
            joined["absent"]


def test_an_override_of_an_initialiser_is_given_its_arguments_by_name():
    class Watching(rl.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            return func, args, list(kwargs)

    tensor = rl.ones(1)
    with Watching():
        found = nn.init.normal_(tensor, 3)
    assert found == (nn.init.normal_, (), ["tensor", "mean", "std", "generator"])


def test_an_adaptive_softmax_scores_its_targets_as_its_full_table_does():
    layer, x, target = nn.AdaptiveLogSoftmaxWithLoss(8, 9, [2, 5], 2.0), rl.randn(9, 8) * 9, rl.arange(9)
    table, (output, loss) = layer.log_prob(x), layer(x, target)
    rl.testing.assert_close((table.exp().sum(1), output, loss), (rl.ones(9), table.diag(), -table.diag().mean()))
    rl.testing.assert_close(layer(x[7], target[7]).output, output[7])
    assert layer.predict(x).equal(table.argmax(1))
    with pytest.raises(RuntimeError, match="from 0 to 8"):
        layer(x, target + 1)


def test_a_synced_norm_in_one_process_is_the_norm_that_it_replaced():
    model, x = nn.Container(norm=(plain := nn.BatchNorm1d(2))), rl.randn(3, 2)
    synced = nn.SyncBatchNorm.convert_sync_batchnorm(model).norm
    assert type(synced) is nn.SyncBatchNorm and synced.weight is plain.weight and synced(x).equal(plain(x))


@pytest.mark.parametrize("size", [2, 5])
def test_an_output_size_out_of_reach_is_refused(size):
    with pytest.raises(ValueError, match="only 3 to 4"):
        nn.ConvTranspose1d(1, 1, 1, 2)(rl.ones(1, 2), [size])
