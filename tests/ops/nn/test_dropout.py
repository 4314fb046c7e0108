"""Dropout of elements and of channels."""

import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("inplace", [False, True])
def test_the_mask_is_what_bernoulli_draws_and_the_rest_is_scaled_up(inplace):
    x = rl.arange(1.0, 101.0)
    rl.manual_seed(5)
    expected = x * rl.empty(100).bernoulli_(0.25) * 4
    rl.manual_seed(5)
    found = F.dropout(x, 0.75, inplace=inplace)
    assert rl.equal(found, expected)
    assert (found is x) == inplace


def test_nothing_is_drawn_when_the_outcome_is_certain():
    x, state = rl.ones(4), rl.get_rng_state()
    assert F.dropout(x, 0.5, training=False) is x
    assert rl.dropout(x, 0, True) is x
    assert not F.dropout(x, 1).any()
    assert rl.equal(rl.get_rng_state(), state)


@pytest.mark.parametrize(
    ("function", "shape"), [(F.dropout1d, (40, 6)), (F.dropout1d, (5, 8, 6)), (F.dropout2d, (5, 8, 2, 3))]
)
def test_channels_go_or_stay_whole(function, shape):
    rl.manual_seed(0)
    assert set(function(rl.ones(shape)).view(40, 6).sum(1).tolist()) == {0, 12}


def test_a_bad_probability_is_named():
    with pytest.raises(ValueError, match="dropout: argument 'p'"):
        F.dropout(rl.ones(2), 1.5)


def test_a_chance_in_a_tensor_drops_the_same_elements():
    found = [(rl.manual_seed(0), F.dropout(rl.ones(40), p))[1] for p in (0.5, rl.tensor(0.5))]
    assert rl.equal(*found)


def test_random_layers_keep_their_promises():
    rl.manual_seed(0)
    dropped = nn.AlphaDropout(0.3)(rl.randn(20000))
    assert (dropped.mean().item(), dropped.std().item()) == pytest.approx((0, 1), abs=0.03)
    for layer in (nn.FeatureAlphaDropout(), nn.Dropout3d()):
        channels = layer(rl.ones(2, 9, 2, 2, 2)).flatten(2)
        assert rl.equal(channels.amax(2), channels.amin(2))
        assert channels.amax() > channels.amin()
    slopes = -nn.RReLU(0.2, 0.4)(-rl.ones(500))
    assert (slopes.amin().item(), slopes.amax().item()) == pytest.approx((0.2, 0.4), abs=0.01)
    draws = F.gumbel_softmax(rl.tensor([0.2, 0.8]).log().expand(4000, 2), hard=True)
    assert draws.mean(0).tolist() == pytest.approx([0.2, 0.8], abs=0.03)
