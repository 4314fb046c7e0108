"""Statistics, rearrangements, `linspace` and the older tensor types, against NumPy."""

import numpy as np
import pytest
from oracle import expect

import rushlight as rl

BOX = np.random.default_rng(0).normal(size=(2, 3, 4))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x: x.var(), lambda a: a.var(ddof=1)),
        (lambda x: x.var(False), lambda a: a.var()),
        (lambda x: x.std((0, 2), correction=2, keepdim=True), lambda a: a.std((0, 2), ddof=2, keepdims=True)),
        (lambda x: rl.stack(rl.var_mean(x, 1, False)), lambda a: [a.var(1), a.mean(1)]),
        (lambda x: rl.stack(rl.std_mean(x, -1)), lambda a: [a.std(-1, ddof=1), a.mean(-1)]),
        (lambda x: (x * 1000).logsumexp(1), lambda a: np.logaddexp.reduce(a * 1000, 1)),
        (lambda x: x.flip(0, -1), lambda a: a[::-1, :, ::-1]),
        (lambda x: x.roll(5), lambda a: np.roll(a, 5)),
        (lambda x: x.roll((-4, 1), (1, 2)), lambda a: np.roll(a, (-4, 1), (1, 2))),
        (lambda x: x.mT.tril(-1), lambda a: np.tril(a.swapaxes(1, 2), -1)),
        (lambda x: x.clone().triu_(2), lambda a: np.triu(a, 2)),
        (lambda x: x.movedim((0, 1), (-1, 0)), lambda a: np.moveaxis(a, (0, 1), (-1, 0))),
        (lambda x: x.repeat_interleave(2), lambda a: a.repeat(2)),
        (lambda x: x.repeat_interleave(rl.tensor([0, 3, 1]), 1), lambda a: a.repeat([0, 3, 1], 1)),
        (lambda x: x.tile(2, 3), lambda a: np.tile(a, (2, 3))),
        (lambda x: x[0].diag(1).diag(-2), lambda a: np.diag(np.diag(a[0], 1), -2)),
    ],
)
def test_values(ours, theirs):
    expect(ours(rl.tensor(BOX)), theirs(BOX), rl.float64, 1e-14)


def test_a_variance_loses_nothing_to_a_large_mean_or_a_narrow_dtype():
    expect((rl.tensor([1.0, 2.0, 3.0]) + 1e6).var(), 1)
    expect(rl.tensor([-1000.0, 0, 1000], dtype=rl.float16).std(), 1000, rl.float16)
    with pytest.warns(UserWarning, match="degrees of freedom"):
        assert rl.ones(1).var().isnan()


def test_logsumexp_of_infinities_and_of_nothing():
    expect(rl.tensor([[-rl.inf, -rl.inf], [rl.inf, 0], [-rl.inf, 0]]).logsumexp(1), [-np.inf, np.inf, 0])
    expect(rl.ones(2, 0).logsumexp(1), [-np.inf, -np.inf])


@pytest.mark.parametrize("dtype", [rl.float32, rl.float64])
def test_logarithms_of_whole_powers_are_exact(dtype):
    expect(rl.tensor([2.0**n for n in range(-140, 127)], dtype=dtype).log2(), range(-140, 127), dtype)
    expect(rl.tensor([10.0**n for n in range(-20, 23)], dtype=dtype).log10(), range(-20, 23), dtype)


def test_nan_to_num():
    x = rl.tensor([rl.nan, rl.inf, -rl.inf, 2], dtype=rl.float16)
    expect(x.nan_to_num(), [0, 65504, -65504, 2], rl.float16)
    expect(x.nan_to_num_(1, neginf=-3), [1, 65504, -3, 2], rl.float16)


def test_linspace_is_exact_at_both_ends():
    points = rl.linspace(-0.3, 0.3, 7, dtype=rl.float64)
    assert (points[0].item(), points[-1].item()) == (-0.3, 0.3)
    expect(points[:3], -points.flip(0)[:3].numpy(), rl.float64)
    expect(rl.linspace(2, 9, 1), [2])
    expect(rl.linspace(0, 10, 4, dtype=rl.int64), [0, 3, 6, 10], rl.int64)
    expect(rl.linspace(-3e38, 3e38, 3), [-3e38, 0, 3e38], rl.float32)


def test_linspace_takes_steps_of_its_own_dtype_so_values_on_edges_get_pytorchs_bins():
    assert rl.linspace(-1, 1, 7)[:3].tolist() == [-1.0, -0.6666666269302368, -0.3333333134651184]
    assert rl.histogram(rl.tensor([-0.4]), 20, range=(-1, 1)).hist.argmax() == 5


def test_tensor_types():
    x = rl.LongTensor([[1, 2]])
    expect(x, [[1, 2]], rl.int64)
    assert rl.FloatTensor(2, 3).shape == (2, 3)
    assert isinstance(x, rl.LongTensor)
    assert not isinstance(x, rl.IntTensor)
    assert x.type(x.type()) is x
    assert x.type(rl.DoubleTensor).dtype == x.type("torch.DoubleTensor").dtype == x.type(rl.float64).dtype


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.long().var(), "var: argument 'input'"),
        (lambda x: x.flip(0, -2), "flip: argument 'dims'"),
        (lambda x: x.roll((1, 1), 0), "roll: argument 'shifts'"),
        (lambda x: x[0].tril(), "tril: argument 'input'"),
        (lambda x: x.repeat_interleave(rl.tensor([1, -1]), 0), "repeat_interleave: argument 'repeats'"),
        (lambda x: x.movedim((0, 1), 0), "movedim: argument 'destination'"),
        (lambda x: x.lerp(x.double(), 0.5), "lerp: argument 'end'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(RuntimeError, match=f"^{message}"):
        call(rl.ones(2, 3))
