"""`autocast`, `GradScaler`, and modes of one's own."""

import pytest

import rushlight as rl
from rushlight.overrides import TorchFunctionMode


def test_autocast_lowers_products_and_gives_gradients_in_full():
    weight = rl.ones(2, 2, requires_grad=True)
    with rl.autocast("cpu"):
        product = weight @ weight
        loss = rl.nn.functional.mse_loss(product, weight)
        with rl.autocast("cpu", enabled=False):
            assert (weight @ weight).dtype is rl.float32 and not rl.is_autocast_enabled("cpu")
        assert rl.is_autocast_enabled("cpu") and (weight.double() @ weight.double()).dtype is rl.float64
    loss.backward()
    assert (product.dtype, loss.dtype, (weight @ weight).dtype) == (rl.bfloat16, rl.float32, rl.float32)
    assert weight.grad.dtype is rl.float32 and weight.grad.tolist() == [[1.5, 1.5], [1.5, 1.5]]


def test_under_autocast_a_lowered_product_can_be_factorised_and_transformed():
    with rl.autocast("cpu"):
        product = rl.linalg.matmul(rl.eye(2), 2 * rl.eye(2))
        inverse, spectrum = rl.linalg.inv(product), rl.fft.rfft(product)
    assert (product.dtype, inverse.dtype, spectrum.dtype) == (rl.bfloat16, rl.float32, rl.complex64)
    assert inverse.tolist() == [[0.5, 0], [0, 0.5]]


def test_autocast_for_a_device_that_is_absent_says_it_is_off():
    with pytest.warns(UserWarning, match="no xpu device"), rl.autocast("xpu"):
        assert (rl.ones(1, 1) @ rl.ones(1, 1)).dtype is rl.float32


def test_a_scaler_skips_the_step_that_overflowed():
    weight = rl.nn.Parameter(rl.ones(1))
    optimizer, scaler, seen = rl.optim.SGD([weight], 0.5), rl.GradScaler("cpu", 4.0, growth_interval=2), []
    for slope in (1, 1e38, 1, 1):
        optimizer.zero_grad()
        scaler.scale(weight * slope).backward()
        scaler.step(optimizer)
        scaler.update()
        seen.append((weight.item(), scaler.get_scale()))
    assert seen == [(0.5, 4), (0.5, 2), (0, 2), (-0.5, 4)]


def test_a_scaler_refuses_a_closure_and_a_second_step():
    weight = rl.ones(1)
    optimizer, scaler, weight.grad = rl.optim.SGD([weight], 1), rl.GradScaler("cpu", 4.0), rl.ones(1).to_sparse()
    with pytest.raises(RuntimeError, match="closure"):
        scaler.step(optimizer, closure=float)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match="since the last update"):
        scaler.step(optimizer)
    assert weight.item() == 0.75


def test_a_scale_stays_within_float32():
    scaler = rl.GradScaler("cpu", 2.0**126, growth_interval=1)
    for _ in range(2):
        scaler.update()
        assert scaler.get_scale() == 2.0**127


def test_modes_see_each_call_once_innermost_first():
    calls = []

    class Noting(TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            calls.append((self, func))
            return func(*args, **kwargs)

    x = rl.ones(3)
    with Noting() as outer, Noting() as inner:
        x.std()
    x.sum()
    assert calls == [(inner, rl.std), (outer, rl.std)]
