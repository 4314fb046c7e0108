"""The accuracy and the edges of the rarer elementwise functions, and `special`."""

import json
import math
import pickle

import numpy as np
import pytest
from accuracy import samples, worst_error
from numpy.polynomial import Chebyshev, Hermite, HermiteE, Laguerre, Legendre
from oracle import array_of, expect, name_of, tensor_of
from paths import DATA

import rushlight as rl
from rushlight import inf, nan, special

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EXACT = json.loads(DATA.joinpath("special_values.json").read_text())
WIDTHS = pytest.mark.parametrize("dtype", [rl.float32, rl.float64], ids=name_of)
# The least magnitude that an error is measured against, for the functions that cross zero.
AMPLITUDES = dict.fromkeys(("bessel_j0", "bessel_j1", "bessel_y0", "bessel_y1"), 0.25)
# In float64, these magnify the rounding of an exponent or a phase.
FLOAT64_ULPS = {"airy_ai": 100, "gammainc": 100, "gammaincc": 100}


def doubles(*values):
    return rl.tensor(values, dtype=rl.float64)


@WIDTHS
@pytest.mark.parametrize("name", "tan asin acos atan sinh cosh asinh acosh atanh exp2 atan2 hypot".split())
def test_elementary_functions_are_within_4_ulp(name, dtype):
    if dtype is rl.float64 and np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("needs a wider float to compare with")
    x = samples(np.dtype(name_of(dtype)).type, 1000)
    arrays = [x, np.random.default_rng(0).permutation(x)][: getattr(np, name).nin]
    arrays = [np.where(np.isnan(each), np.nan, each) for each in arrays]  # C treats a signalling NaN apart
    exact = getattr(np, name)(*(each.astype(np.longdouble) for each in arrays))
    assert worst_error(getattr(rl, name)(*map(tensor_of, arrays)), exact) <= 4


@WIDTHS
@pytest.mark.parametrize("name", EXACT)
def test_special_functions_are_within_6_ulp(name, dtype):
    *arguments, exact = np.array(EXACT[name]).T
    found = array_of(getattr(special, name)(*(tensor_of(each, dtype) for each in arguments)))
    spacing = np.spacing(np.maximum(abs(exact), AMPLITUDES.get(name, 0)).astype(found.dtype))
    assert (abs(found - exact) / spacing).max() <= (FLOAT64_ULPS.get(name, 6) if dtype is rl.float64 else 6)


@pytest.mark.parametrize("name", ["gammainc", "zeta", "bessel_y0", "ndtri"])
def test_a_result_does_not_depend_on_its_neighbours(name):
    columns = [tensor_of(np.tile(each, 3)) for each in np.array(EXACT[name]).T[:-1]]
    function = getattr(special, name)
    expect(
        rl.cat([function(*(each[n : n + 1] for each in columns)) for n in range(len(columns[0]))]),
        function(*columns).numpy(),
    )


@pytest.mark.parametrize(
    ("name", "points", "values"),
    [
        ("gammaln", [0, -3, 1, 2, inf, -inf, nan], [inf, inf, 0, 0, inf, inf, nan]),
        ("digamma", [0, -0.0, -3, inf, -inf], [-inf, inf, nan, inf, nan]),
        ("erfinv", [-1, 0, 1, 1.5, nan], [-inf, 0, inf, nan, nan]),
        ("ndtri", [0, 0.5, 1, -0.1, 1.1], [-inf, 0, inf, nan, nan]),
        ("ndtr", [-inf, 0, inf, nan], [0, 0.5, 1, nan]),
        ("log_ndtr", [-inf, inf], [-inf, 0]),
        ("erfcx", [-inf, -30, 0, inf], [inf, inf, 1, 0]),
        ("entr", [-1, 0, inf, nan], [-inf, 0, -inf, nan]),
        ("i0", [-inf, 0, 720], [inf, 1, inf]),
        ("i1e", [-inf, 0], [0, 0]),
        ("bessel_j0", [0, nan], [1, nan]),
        ("bessel_y1", [0, -1], [-inf, nan]),
        ("modified_bessel_k0", [0, -1, inf], [inf, nan, 0]),
        ("spherical_bessel_j0", [0, inf], [1, 0]),
    ],
)
def test_poles_and_limits(name, points, values):
    expect(getattr(special, name)(doubles(*points)), values)


def test_edges_of_the_functions_of_two_arguments():
    a, x = doubles(0, 0, 1, 1, inf, inf, -1, 1), doubles(0, 1, 0, inf, 1, inf, 1, -1)
    expect(rl.igamma(a, x), [nan, 1, 0, 1, 0, nan, nan, nan])
    expect(rl.igammac(a, x), [nan, 0, 1, 0, 1, nan, nan, nan])
    expect(special.zeta(doubles(1, 0.5, 2, 2.5), doubles(1, 1, -3, -0.5)), [inf, nan, inf, nan])
    expect(special.zeta(2, doubles(-1e15 - 0.5)), [math.pi**2], rtol=1e-14)  # which must not take 1e15 steps


def test_derivatives_by_a_shape_or_an_exponent():
    a, x = doubles(0.3, 3, 3, 400).requires_grad_(), doubles(0.2, 1, 9, 410)
    assert rl.autograd.gradcheck(lambda a: rl.igamma(a, x), [a])
    (slope,) = rl.autograd.grad(rl.igamma(a, x).sum(), a, create_graph=True)
    for result in (slope, special.zeta(a + 1, x)):
        with pytest.raises(NotImplementedError, match=r"(igamma|zeta).* no .*derivative"):
            result.sum().backward()


def test_polygamma_and_the_multivariate_gamma_function():
    x = doubles(1, 0.5, -0.5)
    expect(rl.polygamma(1, x), [math.pi**2 / 6, math.pi**2 / 2, math.pi**2 / 2 + 4], rtol=1e-15)
    expect(x.polygamma(3), [math.pi**4 / 15, math.pi**4, math.pi**4 + 96], rtol=1e-15)
    expect(rl.polygamma(0, x), x.digamma().numpy())
    expect(
        rl.polygamma(40, rl.tensor([30])), [-math.factorial(40) * sum(k**-41 for k in range(30, 99))], rl.float32, 2e-7
    )
    expect(doubles(3).mvlgamma_(2), [math.lgamma(3) + math.lgamma(2.5) + math.log(math.pi) / 2], rtol=1e-15)
    for call in (lambda: rl.polygamma(-1, x), lambda: x.mvlgamma(0), lambda: rl.tensor([2]).polygamma_(1)):
        with pytest.raises(RuntimeError, match=r"gamma_?: argument"):
            call()


def chebyshev(linear):
    def of_degree(n):
        before, last = Chebyshev([1]), Chebyshev(linear)
        for _ in range(n):
            before, last = last, Chebyshev([0, 2]) * last - before
        return before

    return of_degree


POLYNOMIALS = {
    "chebyshev_polynomial_t": Chebyshev.basis,
    "chebyshev_polynomial_u": chebyshev([0, 2]),
    "chebyshev_polynomial_v": chebyshev([-1, 2]),
    "chebyshev_polynomial_w": chebyshev([1, 2]),
    "shifted_chebyshev_polynomial_t": lambda n: Chebyshev.basis(n, [0, 1]),
    "hermite_polynomial_h": Hermite.basis,
    "hermite_polynomial_he": HermiteE.basis,
    "laguerre_polynomial_l": Laguerre.basis,
    "legendre_polynomial_p": Legendre.basis,
}


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_orthogonal_polynomials(name):
    x, n = (grid.ravel() for grid in np.meshgrid([-1, -0.7, 0, 0.3, 1, 1.8], [-1, 0, 1, 2.9, 5, 9, 20]))
    wanted = [POLYNOMIALS[name](int(degree))(point) if degree >= 0 else 0 for point, degree in zip(x, n, strict=True)]
    np.testing.assert_allclose(getattr(special, name)(tensor_of(x), tensor_of(n)).numpy(), wanted, 1e-12, 1e-13)


@pytest.mark.parametrize("dtype", [rl.float16, rl.float64], ids=name_of)
def test_the_parts_of_a_float(dtype):
    limits = np.finfo(name_of(dtype))
    x = np.array([0, -0.0, 1, -1.5, limits.max, limits.tiny, -limits.smallest_subnormal, inf, -inf, nan], limits.dtype)
    start, goal = (grid.ravel() for grid in np.meshgrid(x, x))
    stepped = np.nextafter(start, goal)
    expect(tensor_of(start).nextafter_(tensor_of(goal)), stepped)
    expect(rl.nextafter(tensor_of(start), tensor_of(goal))[start != goal].signbit(), np.signbit(stepped[start != goal]))
    mantissa, exponent = rl.frexp(tensor_of(x))
    expect(mantissa, np.frexp(x)[0], dtype)
    expect(exponent, np.frexp(x)[1], rl.int32)
    expect(rl.ldexp(mantissa, exponent), x, dtype)


def test_no_overflow_on_the_way():
    expect(
        rl.ldexp(doubles(1e-300, 1e300, 0), doubles(1500, -1500, 5000)), np.ldexp([1e-300, 1e300, 0], [1500, -1500, 0])
    )
    expect(rl.logaddexp(doubles(1000, -inf, inf), doubles(1000, -inf, inf)), [1000 + math.log(2), -inf, inf])


def test_logit_holds_its_input_inside_eps():
    x = doubles(-1, 0, 0.5, 1).requires_grad_()
    result = rl.logit(x, 0.25)
    expect(result.detach(), [-math.log(3), -math.log(3), 0, math.log(3)], rtol=1e-15)
    expect(rl.autograd.grad(result.sum(), x)[0], [0, 0, 4, 0])


def test_aliases_and_in_place_functions():
    assert (rl.arcsin, rl.arctan2, special.expit, special.psi) == (rl.asin, rl.atan2, rl.sigmoid, rl.digamma)
    assert all(pickle.loads(pickle.dumps(each)) is each for each in map(vars(special).get, special.__all__))
    x = doubles(-1, 1)
    assert rl.arccos_(rl.abs_(x)) is x
    expect(rl.exp_(x), [1, 1])
    expect(special.softmax(x, 0), [0.5, 0.5])
    with pytest.raises(RuntimeError, match="float_power_: argument 'input'"):
        rl.ones(1).float_power_(2)
