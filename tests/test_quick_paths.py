"""Operators that have a quick path for common arguments, against NumPy or their own plain path."""

import itertools

import numpy as np
import pytest

import rushlight as torch
import rushlight.nn.functional as F

generator = np.random.default_rng(0)


@pytest.mark.kernels
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_float_remainders_are_exact(kind):
    info = np.finfo(kind)
    divisors = (generator.standard_normal(4000) * 10.0 ** generator.integers(-6, 6, 4000)).astype(kind)
    # Whole multiples and their neighbours, with quotients on both sides of the last exact integer.
    multiples = divisors * np.floor(2.0 ** generator.uniform(0, info.nmant + 4, 4000)).astype(kind)
    near = [multiples, np.nextafter(multiples, kind(0)), np.nextafter(multiples, kind(np.inf)), divisors[::-1]]
    special = [0.0, -0.0, 1, -3, info.max, info.tiny, 3 * info.smallest_subnormal, np.inf, -np.inf, np.nan]
    pairs = np.array(list(itertools.product(special, special)), kind)
    a, b = np.concatenate([*near, pairs[:, 0]]), np.concatenate([*[divisors] * 4, pairs[:, 1]])
    with np.errstate(all="ignore"):
        wanted = np.fmod(a, b)
    found = torch.fmod(torch.from_numpy(a), torch.from_numpy(b)).numpy()
    np.testing.assert_array_equal(found, wanted)
    assert (np.signbit(found) == np.signbit(wanted))[~np.isnan(wanted)].all()


@pytest.mark.parametrize("decimals", [-7, -1, 0, 1, 6, 15, 22])
def test_round_scales_by_an_exact_power_of_ten(decimals):
    values = generator.standard_normal(50) * 10.0 ** (2 - decimals)
    np.testing.assert_array_equal(torch.from_numpy(values).round(decimals=decimals).numpy(), values.round(decimals))


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(3, 4, 37), (40, 30, 3)])
@pytest.mark.parametrize("kind", [np.float32, np.bool_])
def test_flip_in_every_layout(shape, kind):
    array = generator.integers(0, 2 if kind is np.bool_ else 1000, shape).astype(kind)
    for view in (array, array.transpose(2, 0, 1), array[1:, :, ::2]):
        for dims in [(), (0,), (2,), (1, 2), (0, 1, 2)]:
            np.testing.assert_array_equal(torch.from_numpy(view).flip(dims).numpy(), np.flip(view, dims))


def test_flip_keeps_the_layout():
    assert torch.zeros(2, 3, 4).permute(2, 0, 1).flip(0, 2).stride() == (1, 12, 4)


@pytest.mark.parametrize(("mode", "numpy_mode"), [("reflect", "reflect"), ("replicate", "edge"), ("circular", "wrap")])
def test_margins_and_corners_of_padding(mode, numpy_mode):
    array = generator.standard_normal((2, 4, 5, 6))
    found = F.pad(torch.from_numpy(array), (5, 0, 2, 3, 0, 1), mode)
    np.testing.assert_array_equal(found.numpy(), np.pad(array, [(0, 0), (0, 1), (2, 3), (5, 0)], numpy_mode))


@pytest.mark.parametrize(("points", "coordinates"), [(3, 2), (45, 7), (5, 40), (30, 300)])
@pytest.mark.parametrize("p", [1, 2])
def test_distances_without_stored_differences(points, coordinates, p):
    a, b = generator.standard_normal((2, 4, coordinates)), generator.standard_normal((2, points, coordinates))
    found = torch.cdist(torch.from_numpy(a), torch.from_numpy(b), p, "donot_use_mm_for_euclid_dist")
    np.testing.assert_allclose(found.numpy(), np.linalg.norm(a[:, :, None] - b[:, None], p, axis=-1), rtol=1e-12)


def test_movedim_to_every_place():
    array = np.zeros((2, 3, 4, 5))
    for source, destination in itertools.product(itertools.permutations(range(-1, 3), 2), repeat=2):
        assert (
            torch.from_numpy(array).movedim(source, destination).shape == np.moveaxis(array, source, destination).shape
        )


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("name", ["conv", "conv_transpose"])
@pytest.mark.parametrize("options", [{}, {"stride": 2, "padding": 3, "groups": 2}, {"stride": 3, "dilation": 2}])
def test_small_convolution_equals_a_planned_one(rank, name, options, monkeypatch):
    shapes = [(2, 4, *(6, 5, 5)[:rank]), (4, 4 // options.get("groups", 1), *(3, 2, 1)[:rank]), (4,)]
    tensors = [torch.from_numpy(generator.standard_normal(shape)).requires_grad_() for shape in shapes]

    def result_and_gradients():
        result = getattr(F, f"{name}{rank}d")(*tensors, **options)
        return [result, *torch.autograd.grad(result.square().sum(), tensors)]

    monkeypatch.setattr("rushlight._ops.nn.small_convolution._MOST_GATHERED", 1 << 30)
    small = result_and_gradients()
    monkeypatch.setattr("rushlight._ops.nn.small_convolution._MOST_GATHERED", 0)
    torch.testing.assert_close(small, result_and_gradients())


@pytest.mark.parametrize("place", [0, 5000, -1])
def test_equal_finds_a_difference_anywhere(place):
    a = torch.zeros(300, 400)
    b = a.clone()
    assert a.equal(b)
    b.view(-1)[place] = 1
    assert not a.equal(b)


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_pooling_with_the_channels_last(rank):
    images = torch.from_numpy(generator.integers(0, 9, (2, *(7, 6, 5)[:rank], 11)).astype(np.float32)).movedim(-1, 1)
    for name, arguments in [
        ("max_pool", (3, 2, 1, 1, True, True)),
        ("adaptive_max_pool", (4, True)),
        ("avg_pool", (2,)),
    ]:
        pool = getattr(F, f"{name}{rank}d")
        torch.testing.assert_close(pool(images, *arguments), pool(images.contiguous(), *arguments), rtol=0, atol=0)


@pytest.mark.parametrize("rank", [40, 35])
@pytest.mark.parametrize("kind", [np.float64, np.complex128])
def test_least_squares_by_qr_only_at_full_rank(rank, kind):
    left, right, sides = (generator.standard_normal(shape) for shape in [(2, 50, rank), (rank, 40), (2, 50, 3)])
    matrices = torch.from_numpy(left @ right * (1 + 2j if kind is np.complex128 else 1))
    found, wanted = (
        torch.linalg.lstsq(matrices, torch.from_numpy(sides.astype(kind)), driver=d) for d in ("gelsy", "gelsd")
    )
    torch.testing.assert_close(found.solution, wanted.solution)
    assert found.rank.tolist() == [rank, rank]


def test_group_norm_with_the_channels_last():
    images = torch.from_numpy(generator.standard_normal((2, 5, 7, 12)) + np.arange(12)).movedim(-1, 1)
    torch.testing.assert_close(F.group_norm(images, 3), F.group_norm(images.contiguous(), 3))
