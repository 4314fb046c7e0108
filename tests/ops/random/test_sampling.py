"""The further samplers. The literal values were observed from PyTorch 2.13 on the CPU, after `manual_seed(42)`."""

import numpy as np
import pytest
from oracle import expect

import rushlight as rl
from rushlight._ops.random.rejection import sample_dirichlet, standard_gamma

# A call, its elements, and the next `randint(1000)`.
OBSERVED = [
    (lambda: rl.empty(3).exponential_(2), [0.02995701, 0.03248806, 0.06595839], 620),
    (lambda: rl.empty(2, 2).t().cauchy_(1, 2), [-9.824975, -3.889749, -8.987402, -10.99728], 950),
    (lambda: rl.empty(3).log_normal_(), [5.330157, 3.517037, 4.344561], 950),
    (lambda: rl.empty(3, dtype=rl.int64).geometric_(0.3), [8, 8, 6], 620),
    (lambda: rl.rand(50).multinomial(1), [35], 922),
    (lambda: rl.rand(2, 50).multinomial(3), [10, 38, 25, 29, 12, 13], 256),
    (lambda: rl.rand(50).bfloat16().multinomial(5), [35, 12, 0, 48, 16], 922),
    (
        lambda: rl.rand(200000).multinomial(9, True),
        [86978, 47581, 184683, 20010, 143498, 88562, 28157, 111887, 147554],
        69,
    ),
    (lambda: rl.rand(3, 2).t().multinomial(4, True), [0, 0, 0, 2, 2, 0, 0, 0], 73),
    (lambda: rl.poisson(rl.tensor([0, 0.5, 9.9, 10, 50, 1e4])), [0, 0, 7, 6, 47, 10130], 372),
    (
        lambda: rl.binomial(rl.tensor([0.0, 5, 5, 100, 1e4]), rl.tensor([0.5, 1, 0.7, 0.3, 0.9])),
        [0, 5, 5, 21, 9066],
        378,
    ),
    (lambda: standard_gamma(rl.tensor([0.5, 1, 300])), [1.558805, 0.8415496, 258.9721], 315),
    (lambda: sample_dirichlet(rl.tensor([0.5, 1, 3])), [0.5716253, 0.3086024, 0.1197723], 315),
]


@pytest.fixture(autouse=True)
def seeded():
    rl.manual_seed(42)


@pytest.mark.kernels
@pytest.mark.parametrize(("draw", "values", "following"), OBSERVED)
def test_the_stream_is_pytorchs(draw, values, following):
    expect(draw().flatten(), values, rtol=1e-6)
    assert rl.randint(1000, ()).item() == following


@pytest.mark.parametrize("replacement", [False, True])
def test_multinomial_draws_in_proportion_and_never_a_weight_of_zero(replacement):
    drawn = rl.tensor([0.0, 1, 0, 3, 4, 0]).expand(20000, 6).multinomial(3, replacement).numpy()
    np.testing.assert_allclose(np.bincount(drawn[:, 0], minlength=6) / 20000, [0, 1 / 8, 0, 3 / 8, 1 / 2, 0], rtol=0.05)
    assert set(drawn.ravel()) == {1, 3, 4}
    assert replacement or (np.sort(drawn) == [1, 3, 4]).all()


def test_a_weight_whose_quotient_underflows_still_beats_zero():
    assert rl.tensor([0, 1e-45]).expand(500, 2).multinomial(1).all()


@pytest.mark.parametrize(
    ("draw", "mean", "variance"),
    [
        (lambda ones: rl.poisson(3 * ones), 3, 3),
        (lambda ones: rl.poisson(1e16 * ones), 1e16, 1e16),
        (lambda ones: rl.binomial(20 * ones, 0.8 * ones), 16, 3.2),
        (lambda ones: rl.binomial(1e16 * ones, 0.5 * ones), 5e15, 2.5e15),
        (lambda ones: standard_gamma(0.7 * ones), 0.7, 0.7),
    ],
)
def test_moments(draw, mean, variance):
    scores = (draw(rl.ones(50000, dtype=rl.float64)).numpy() - mean) / variance**0.5
    assert abs(scores.mean()) < 0.02 and abs(scores.var() - 1) < 0.05


def test_a_gamma_sample_moves_with_its_shape_so_that_its_quantile_stays():
    shapes = rl.tensor([0.1, 0.9, 3, 40, 500, 1e5] * 8, dtype=rl.float64, requires_grad=True)
    drawn = standard_gamma(shapes)
    (drift,) = rl.autograd.grad(drawn.sum(), shapes)
    a, x = shapes.detach(), drawn.detach()
    above, below = (rl.igamma(a + step, x + step * drift) for step in (1e-5, -1e-5))
    assert ((above - below).abs() < 1e-4 * (above - rl.igamma(a - 1e-5, x + 1e-5 * drift)).abs()).all()


def test_a_beta_sample_moves_with_its_concentrations_likewise():
    """The quantiles of Beta(a, 1) are u ** (1 / a)."""
    concentrations = rl.tensor([[0.3, 1], [2, 1], [50, 1]] * 8, dtype=rl.float64, requires_grad=True)
    x = sample_dirichlet(concentrations)[:, 0]
    (drift,) = rl.autograd.grad(x.sum(), concentrations)
    expect(drift[:, 0], (-x * x.log() / concentrations[:, 0]).detach().numpy(), rtol=1e-10)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: x.exponential_(0), RuntimeError, "exponential_: argument 'lambd'"),
        (lambda x: x.cauchy_(sigma=-1), RuntimeError, "cauchy_: argument 'sigma'"),
        (lambda x: x.log_normal_(std=0), RuntimeError, "log_normal_: argument 'std'"),
        (lambda x: x.geometric_(1), RuntimeError, "geometric_: argument 'p'"),
        (lambda x: x.long().exponential_(), RuntimeError, "floating"),
        (lambda x: x.multinomial(3), RuntimeError, "at most 2 without replacement"),
        (lambda x: x.multinomial(0), RuntimeError, "at least 1"),
        (lambda x: (-x).multinomial(1), RuntimeError, "finite and at least 0"),
        (lambda x: (x / 0).multinomial(2, True), RuntimeError, "finite and at least 0"),
        (lambda x: (x * 0).multinomial(1), RuntimeError, "above 0 in every row"),
        (lambda x: rl.poisson(x * rl.nan), RuntimeError, "poisson: argument 'input'"),
        (lambda x: rl.binomial(x.long(), x), ValueError, "binomial: argument 'count'"),
    ],
)
def test_bad_parameters_are_refused_before_anything_is_drawn(call, error, words):
    x, state = rl.ones(2), rl.get_rng_state()
    with pytest.raises(error, match=words):
        call(x)
    assert x.tolist() == [1, 1] and rl.equal(rl.get_rng_state(), state)
