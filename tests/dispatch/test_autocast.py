"""`autocast`. `conformance/opinfo/under_autocast.py` compares every operator's dtype with PyTorch's."""

import threading
import weakref

import pytest

import rushlight as rl
from rushlight import nn
from rushlight.amp import custom_bwd, custom_fwd
from rushlight.nn import functional as F
from rushlight.overrides import TorchFunctionMode
from rushlight.utils.checkpoint import checkpoint

LOW, FULL = rl.bfloat16, rl.float32


def test_autocast_lowers_products_and_gives_gradients_in_full():
    weight = rl.ones(2, 2, requires_grad=True)
    with rl.autocast("cpu"):
        product = weight @ weight
        loss = F.mse_loss(product, weight)
        with rl.autocast("cpu", enabled=False):
            assert (weight @ weight).dtype is FULL and not rl.is_autocast_enabled("cpu")
        assert rl.is_autocast_enabled("cpu") and (weight.double() @ weight.double()).dtype is rl.float64
    loss.backward()
    assert (product.dtype, loss.dtype, (weight @ weight).dtype) == (LOW, FULL, FULL)
    assert weight.grad.dtype is FULL and weight.grad.tolist() == [[1.5, 1.5], [1.5, 1.5]]


def test_a_lowered_product_can_be_factorised_and_transformed():
    with rl.autocast("cpu"):
        product = rl.linalg.matmul(rl.eye(2), 2 * rl.eye(2))
        inverse, spectrum = rl.linalg.inv(product), rl.fft.rfft(product)
    assert (product.dtype, inverse.dtype, spectrum.dtype) == (LOW, FULL, rl.complex64)
    assert inverse.tolist() == [[0.5, 0], [0, 0.5]]


def test_autocast_for_a_device_that_is_absent_says_it_is_off():
    with pytest.warns(UserWarning, match="no xpu device"), rl.autocast("xpu"):
        assert (rl.ones(1, 1) @ rl.ones(1, 1)).dtype is FULL


def test_an_einsum_that_sums_nothing_rounds_nothing():
    with rl.autocast("cpu"):
        assert rl.einsum("i,j->ij", rl.tensor([257.0]), rl.ones(1)).tolist() == [[257]]


@pytest.mark.parametrize(
    ("call", "wanted"),
    [
        (lambda x: rl.einsum("ij,jk", x, x), LOW),
        (lambda x: rl.tensordot(x, x, 1), LOW),
        (lambda x: rl.tensordot(x, x, 2), FULL),
        (lambda x: rl.inner(x[0], x[0]), FULL),
        (lambda x: rl.inner(x, x[0, 0]), FULL),
        (lambda x: x.mv(x[0]), FULL),
        (lambda x: x.cov(), LOW),
        (lambda x: x.matrix_power(2), LOW),
        (lambda x: x.to(LOW).matrix_power(-1), FULL),
        (lambda x: rl.linalg.pinv(x), LOW),
        (lambda x: rl.svd_lowrank(x.to(LOW), 1)[1], FULL),
        (lambda x: rl.masked.prod(x.to(LOW), 0), FULL),
        (lambda x: rl.sparse.mm(x.to_sparse(), x), LOW),
        (lambda x: rl.sparse.mm(x.to_sparse_csr(), x, "sum"), FULL),
        (lambda x: x.to(LOW).index_copy(0, rl.arange(2), x), FULL),
        (lambda x: F.pad(x.to(LOW), (1, 1), "reflect"), FULL),
        (lambda x: F.pad(x.to(LOW), (1, 1)), LOW),
        (lambda x: F.max_pool3d(x.to(LOW)[None, None], 1), FULL),
        (lambda x: F.max_pool3d(x.to(LOW)[None, None], 1, return_indices=True)[0], LOW),
        (lambda x: F.linear_cross_entropy(x.to(LOW), x, rl.arange(2)), FULL),
        (lambda x: nn.MultiheadAttention(2, 1, add_bias_kv=True)(x, x, x)[0], LOW),
        (lambda x: nn.LSTM(2, 2)(x)[1][1], LOW),
        (lambda x: nn.LSTMCell(2, 2)(x)[0], FULL),
        (lambda x: rl.tensordot(x, x, 1, rl.empty(0)), FULL),
        (lambda x: rl.mm(x, x, out=rl.empty(0)), FULL),
    ],
)
@pytest.mark.parametrize("is_profiled", [False, True])
def test_result_dtypes(call, wanted, is_profiled):
    profiler = rl.profiler.profile() if is_profiled else rl.enable_grad()
    with profiler, rl.autocast("cpu"):
        assert call(rl.eye(2)).dtype is wanted


def cast_of(weight):
    """The node of the cast that a product takes."""
    return (weight @ weight).grad_fn.next_functions[0][0]


@pytest.mark.parametrize("cache_enabled", [True, False])
def test_a_weight_is_cast_once_until_the_outermost_block_ends(cache_enabled):
    weight = rl.ones(2, 2, requires_grad=True)
    with rl.autocast("cpu", cache_enabled=cache_enabled):
        with rl.autocast("cpu"):
            first = cast_of(weight)
        assert (cast_of(weight) is first) == rl.is_autocast_cache_enabled() == cache_enabled
        rl.clear_autocast_cache()
        assert (second := cast_of(weight)) is not first
    with rl.autocast("cpu"):
        assert cast_of(weight) is not second


@pytest.mark.parametrize(
    "write",
    [
        lambda w: w.detach().mul_(2),
        lambda w: w.data.mul_(2),
        lambda w: setattr(w, "data", w.data * 2),
        lambda w: setattr(w, "data", w.data.as_strided((1, 1), (1, 1), 1)),
        lambda w: (w.sum().backward(), rl.optim.SGD([w], 1, maximize=True).step()),
    ],
)
def test_a_weight_that_is_written_is_cast_again(write):
    weight = rl.tensor([[1.0, 2.0]])[:, :1].requires_grad_()
    with rl.autocast("cpu"):
        assert F.linear(rl.ones(1), weight).item() == 1
        write(weight)
        assert F.linear(rl.ones(1), weight).item() == 2


@pytest.mark.parametrize("unrecorded", [rl.no_grad, rl.inference_mode])
def test_a_kept_cast_serves_every_backward_pass(unrecorded):
    weight = rl.ones(1, 1, requires_grad=True)
    with rl.autocast("cpu"):
        for _ in range(2):
            with unrecorded():
                assert not F.linear(rl.ones(1), weight).requires_grad
            F.linear(rl.ones(1), weight).backward()
        with rl.autocast("cpu", rl.float16):
            assert F.linear(rl.ones(1), weight).dtype is rl.float16
    assert weight.grad.item() == 2


def test_a_kept_cast_goes_with_its_weight():
    with rl.autocast("cpu"):
        weight = rl.ones(1, 1, requires_grad=True)
        weight @ weight
        (kept,) = (weakref.ref(each.cast) for each in rl.amp._casting.settings.casts.values())
        del weight
        assert kept() is None


def test_modes_and_overrides_see_calls_as_they_were_made():
    seen = []

    class Noting(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append((func, args[-1].dtype))
            return func(*args, **kwargs)

    class Noted(rl.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            if func in (rl.einsum, rl.Tensor.to):
                seen.append((func, args[-1].dtype))
            return super().__torch_function__(func, types, args, kwargs)

    x = rl.eye(2).as_subclass(Noted)
    with Noting(), rl.autocast("cpu"):
        result = rl.einsum("ij,jk", x, x)
    assert seen == [(rl.einsum, FULL)] * 2
    assert (type(result), result.dtype) == (Noted, LOW)


def test_another_thread_is_not_cast():
    found = []
    with rl.autocast("cpu"):
        thread = threading.Thread(target=lambda: found.append((rl.eye(2) @ rl.eye(2)).dtype))
        thread.start()
        thread.join()
    assert found == [FULL]


@pytest.mark.parametrize(("cast_inputs", "wanted"), [(None, rl.float16), (FULL, FULL)])
@pytest.mark.parametrize("backward_inside", [False, True])
def test_a_function_runs_backward_in_the_precision_of_forward(cast_inputs, wanted, backward_inside):
    seen = []

    class Square(rl.autograd.Function):
        @staticmethod
        @custom_fwd(device_type="cpu", cast_inputs=cast_inputs)
        def forward(ctx, x):
            return x @ x

        @staticmethod
        @custom_bwd(device_type="cpu")
        def backward(ctx, grad):
            seen.append((rl.eye(1) @ rl.eye(1)).dtype)
            return grad

    with rl.autocast("cpu", rl.float16):
        result = Square.apply(rl.ones(1, 1, dtype=rl.float16, requires_grad=True))
    with rl.autocast("cpu", enabled=backward_inside):
        result.backward()
    assert [result.dtype, *seen] == [wanted] * 2


def test_a_hook_is_cast_where_backward_is_called_inside_the_block():
    x, seen = rl.ones(1, requires_grad=True), []
    x.register_hook(lambda grad: seen.append((rl.eye(1) @ rl.eye(1)).dtype))
    with rl.autocast("cpu"):
        x.exp().backward()
    assert seen == [LOW]


def test_a_checkpoint_recomputes_in_the_same_precision_with_a_kept_cast():
    layer, found = nn.Linear(4, 4), []
    for run in (lambda x: layer(x).tanh(), lambda x: checkpoint(lambda x: layer(x).tanh(), x, use_reentrant=False)):
        with rl.autocast("cpu"):
            found.append(rl.autograd.grad(run(run(rl.ones(2, 4))).sum(), layer.weight))
    rl.testing.assert_close(*found)


def test_autocast_can_be_switched_without_a_block():
    rl.set_autocast_enabled("cpu", True)
    try:
        assert (rl.eye(1) @ rl.eye(1)).dtype is rl.get_autocast_cpu_dtype() is LOW
    finally:
        rl.set_autocast_enabled("cpu", False)
    assert (rl.eye(1) @ rl.eye(1)).dtype is FULL
