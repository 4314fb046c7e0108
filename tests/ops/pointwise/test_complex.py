"""Complex tensors: their parts, arithmetic, elementary functions and gradients."""

import subprocess
import sys

import numpy as np
import pytest
from derivative_rows import rows_of

import rushlight as rl
import rushlight.nn.functional as F
from rushlight.autograd import gradcheck, gradgradcheck

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DTYPES = [np.complex64, np.complex128]
FUNCTIONS = {name: getattr(np, name) for name in "exp log sqrt sin cos tan sinh cosh tanh abs angle".split()}
FUNCTIONS |= {f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan sinh cosh tanh".split()}


def drawn(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=(*shape, 2)).view(np.complex128)[..., 0]


def leaves(*shapes):
    return [rl.tensor(drawn(*shape, seed=n), requires_grad=True) for n, shape in enumerate(shapes)]


def close(got, wanted, tolerance=1e-12):
    assert got.shape == np.shape(wanted)
    np.testing.assert_allclose(got.detach().numpy(), wanted, tolerance, tolerance)


def awkward(dtype):
    """Both sides of every cut, the neighbours of the branch points, and sizes whose squares leave the range."""
    limits = np.finfo(dtype)
    sizes = [0, 3 * limits.smallest_subnormal, 1e-20, 1e-7, 0.3, 0.7, 1 - limits.eps, 1, 1 + limits.eps, 2, 19, 30]
    sizes = np.array([*sizes, np.log(limits.max) + 0.2, 1e5, 1e12, 1e25, 0.9 * limits.max], limits.dtype)
    grid = np.empty((2 * len(sizes),) * 2, dtype)
    grid.imag = np.concatenate([sizes, -sizes])
    grid.real = grid.imag.T
    return grid.ravel()


def check_accuracy(got, wanted):
    limits, narrowed = np.finfo(got.dtype), wanted.astype(got.dtype)
    finite = np.isfinite(narrowed)
    assert np.array_equal(np.isfinite(got), finite)
    assert np.all((abs(got - wanted) <= 5 * limits.eps * np.maximum(abs(wanted), limits.tiny))[finite])


@pytest.mark.parametrize(
    ("name", "dtype"), [*((name, np.complex64) for name in FUNCTIONS), *((n, np.complex128) for n in ("atanh", "abs"))]
)
def test_functions_are_accurate_on_the_cuts_and_at_the_extremes(name, dtype):
    z = awkward(dtype)
    check_accuracy(getattr(rl, name)(rl.from_numpy(z)).numpy(), FUNCTIONS[name](z.astype(np.clongdouble)))


def test_functions_that_would_cancel_near_zero_do_not():
    z = 1e-12 * drawn(9)
    np.testing.assert_allclose(rl.tensor(z).log1p().numpy(), z - z * z / 2, 1e-15)
    np.testing.assert_allclose(rl.tensor(z).expm1().numpy(), z + z * z / 2, 1e-15)
    close(rl.tensor([-800 + 1j, 800 + 1j, 1j], dtype=rl.cdouble).sigmoid(), [0, 1, 1 / (1 + np.exp(-1j))])


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_quotient_overflows_only_if_it_is_too_large(dtype):
    z = awkward(dtype)
    z = z[abs(z) > 1e-30]
    assert np.all(abs((rl.from_numpy(z) / rl.from_numpy(z)).numpy() - 1) <= np.finfo(dtype).eps)


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_in_vectors_tails_and_strides(dtype):
    a, b = drawn(3, 37).astype(dtype), drawn(37, 3, seed=1).astype(dtype).T
    x, y = rl.from_numpy(a), rl.from_numpy(b)
    close(x * y - 2j, a * b - 2j, 1e-5)
    close(x.sum(1), a.sum(1), 1e-5)
    close(rl.where(x.real > 0, x, 1j), np.where(a.real > 0, a, 1j))


def test_powers():
    z, w = drawn(5), drawn(5, seed=1)
    close(rl.tensor(z) ** rl.tensor(w), z**w)
    for exponent in (0, 2, -1, 0.5, 2.5):
        close(rl.tensor(z) ** exponent, z**exponent)
    assert (rl.tensor([1j, 0]) ** 2).tolist() == [-1, 0]


def test_a_complex_number_promotes_a_real_tensor():
    assert (rl.ones(1, dtype=rl.int8) * 1j).dtype is rl.complex64
    assert (rl.ones(1, dtype=rl.float64) + 1j).tolist() == [1 + 1j]
    with pytest.raises(RuntimeError, match="can't be cast"):
        rl.ones(1).mul_(1j)
    with pytest.raises(RuntimeError, match=r"'alpha'.* must not be complex"):
        rl.ones(1).add(1, alpha=1j)


@pytest.mark.parametrize("name", "floor sign relu erf max sort cummax".split())
def test_what_needs_an_order_is_refused(name):
    with pytest.raises(RuntimeError, match=f"{name}: .*complex"):
        getattr(rl, name)(rl.tensor([1j]), *[0] * (name == "cummax"))


def test_the_parts_are_views():
    z = rl.tensor([[1 + 2j, 3 + 4j], [5 + 6j, 7 + 8j]]).T[1]
    assert (z.real.stride(), z.imag.storage_offset(), z.imag.tolist()) == ((4,), 3, [4, 8])
    z.imag = -1
    rl.view_as_complex(rl.view_as_real(z))[0] = 1j
    assert z.tolist() == [1j, 7 - 1j]
    for bad in (rl.ones(3), rl.ones(2, 2).T, rl.ones(3)[1:], rl.ones(2, dtype=rl.int32)):
        with pytest.raises(RuntimeError, match="view_as_complex"):
            rl.view_as_complex(bad)


def test_a_part_can_be_assigned_before_anything_complex_is_loaded():
    program = (
        "import sys, rushlight as rl; z = rl.empty(1, dtype=rl.cfloat); "
        "assert not [name for name in sys.modules if 'rushlight' in name and 'complex' in name]; "
        "z.real = 3; assert z.item().real == 3"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_conjugate_does_not_make_a_gradient_read_only():
    (z,) = leaves((2,))
    z.register_hook(rl.conj)
    for _ in range(2):
        (z * 1j).backward(rl.ones_like(z))
    assert z.grad.tolist() == [2j, 2j]


@pytest.mark.parametrize(
    "shapes",
    [((3,), (3,)), ((5, 3), (3,)), ((3,), (2, 3, 4)), ((2, 3), (3, 9)), ((2, 1, 9, 3), (4, 3, 2)), ((2, 0), (0, 2))],
)
@pytest.mark.parametrize("order", "CF")
def test_products(shapes, order):
    a, b = (np.asarray(drawn(*shape, seed=n), order=order) for n, shape in enumerate(shapes))
    result = rl.from_numpy(a) @ rl.from_numpy(b)
    close(result, a @ b)
    assert result.is_contiguous()


def test_reductions():
    a = drawn(4, 5)
    z = rl.tensor(a)
    close(z.var(1), a.var(1, ddof=1))
    close(z.norm(), np.linalg.norm(a))
    close(z.prod(1), a.prod(1))
    close(z.logcumsumexp(1).exp(), np.exp(a).cumsum(1))
    close(rl.vdot(z[0], z[1]), np.vdot(a[0], a[1]))


def test_convolutions():
    a, w = drawn(9), drawn(3, seed=1)
    x, weight = rl.tensor(a)[None], rl.tensor(w)[None, None]
    close(F.conv1d(x, weight, rl.tensor([1j], dtype=rl.cdouble))[0], np.convolve(a, w[::-1], "valid") + 1j)
    close(F.conv_transpose1d(x, weight)[0], np.convolve(a, w))


def test_a_gradient_points_uphill_and_a_real_leaf_takes_its_real_part():
    z, x = rl.tensor(3 + 4j, requires_grad=True), rl.tensor(2.0, requires_grad=True)
    (z * x).abs().backward()
    close(z.grad, 1.2 + 1.6j, 1e-6)
    close(x.grad, 5, 1e-6)
    with pytest.raises(RuntimeError, match="is complex"):
        (z * x).backward()


def test_gradcheck_notices_a_missing_conjugate():
    class Square(rl.autograd.Function):
        @staticmethod
        def forward(ctx, z):
            ctx.save_for_backward(z)
            return z * z

        @staticmethod
        def backward(ctx, grad):
            return 2 * grad * ctx.saved_tensors[0]

    assert not gradcheck(Square.apply, leaves((2,)), raise_exception=False)


@pytest.mark.parametrize("function", [rl.exp, rl.abs, lambda z: z / z.flip(0)])
def test_second_derivatives(function):
    assert gradgradcheck(function, leaves((2,)))


# The operators whose rules are written out and keep a tensor, so that a conjugate could be missing.
WITH_RULES = {
    "products": "matmul F.linear",
    "reductions": "prod norm var logsumexp",
    "order": "cumprod",
    "indexing": "index_add",
}


@pytest.mark.parametrize(("topic", "names"), WITH_RULES.items())
def test_rules_hold_for_complex_inputs(topic, names):
    rows = rows_of(topic)
    for name in names.split():
        function, shapes = rows[name][0]
        assert gradcheck(function, leaves(*shapes)), name


def test_an_optimiser_treats_the_parts_as_two_parameters():
    z, pairs = rl.tensor([1 + 2j], requires_grad=True), rl.tensor([[1.0, 2.0]], requires_grad=True)
    optimiser = rl.optim.Adagrad([z, pairs], 0.1, initial_accumulator_value=1)
    (z.abs() + pairs.norm()).backward()
    optimiser.step()
    close(rl.view_as_real(z), pairs.detach().numpy(), 1e-6)


@pytest.mark.filterwarnings("ignore:casting complex")
def test_a_product_in_a_real_dtype_has_the_gradient_of_the_real_parts():
    z = rl.tensor([2 + 1j, 3 - 4j], requires_grad=True)
    z.prod(dtype=rl.float32).backward()
    assert z.grad.tolist() == [3, 2]


def test_the_largest_magnitude_in_a_wider_dtype_has_a_gradient():
    z = rl.tensor([1 + 1j, 0.5j], requires_grad=True)
    z.norm(np.inf, dtype=rl.complex128).backward()
    np.testing.assert_allclose(z.grad.numpy(), [(1 + 1j) / 2**0.5, 0], rtol=1e-6)


def test_a_magnitude_may_be_overwritten_before_the_backward_pass():
    z = rl.tensor([3 + 4j, 0], dtype=rl.complex128, requires_grad=True)
    z.abs().mul_(5).sum().backward()
    np.testing.assert_allclose(z.grad.numpy(), [3 + 4j, 0])
