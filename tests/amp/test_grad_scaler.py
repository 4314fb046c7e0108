import copy
import pickle

import pytest
from paths import DATA

import rushlight as rl


def train(scaler, optimizer, loss):
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()


def test_a_scaler_skips_the_step_that_overflowed():
    weight = rl.nn.Parameter(rl.ones(1))
    optimizer, scaler, seen = rl.optim.SGD([weight], 0.5), rl.GradScaler("cpu", 4.0, growth_interval=2), []
    for slope in (1, 1e38, 1, 1):
        train(scaler, optimizer, weight * slope)
        seen.append((weight.item(), scaler.get_scale()))
    assert seen == [(0.5, 4), (0.5, 2), (0, 2), (-0.5, 4)]


def test_a_float16_loss_is_scaled_in_float32():
    scaled = rl.GradScaler("cpu").scale([rl.tensor(2.0).half(), (rl.tensor(1.0).double(),)])
    assert (scaled[0].dtype, scaled[0].item(), scaled[1][0].dtype) == (rl.float32, 2.0**17, rl.float64)


def test_a_scaler_refuses_a_closure_and_a_second_step():
    weight = rl.ones(1)
    optimizer, scaler, weight.grad = rl.optim.SGD([weight], 1), rl.GradScaler("cpu", 4.0), rl.ones(1).to_sparse()
    scaler.scale(weight)
    with pytest.raises(RuntimeError, match="closure"):
        scaler.step(optimizer, closure=float)
    scaler.step(optimizer)
    with pytest.raises(RuntimeError, match="since the last update"):
        scaler.step(optimizer)
    assert weight.item() == 0.75


def test_gradients_that_were_not_scaled_or_would_vanish_are_not_divided():
    weights = [rl.ones(1, requires_grad=True), rl.ones(1).half().requires_grad_()]
    optimizer, scaler = rl.optim.SGD(weights, 1), rl.GradScaler("cpu")
    sum(weights).backward()
    with pytest.raises(AssertionError, match="scale"):
        scaler.step(optimizer)
    scaler.scale(weights[0])
    with pytest.raises(ValueError, match="float16"):
        scaler.step(optimizer)
    assert [each.grad.item() for each in weights] == [1, 1]


def test_a_scale_stays_within_float32():
    weight = rl.ones(1, requires_grad=True)
    optimizer, scaler = rl.optim.SGD([weight], 0), rl.GradScaler("cpu", 2.0**126, growth_interval=1)
    for _ in range(2):
        train(scaler, optimizer, weight)
        assert scaler.get_scale() == 2.0**127


def test_an_optimiser_that_scales_by_itself_is_told_how():
    seen = []

    class Fused(rl.optim.SGD):
        _step_supports_amp_scaling = True

        def step(self):
            seen.append((weight.grad.item(), self.grad_scale.item(), self.found_inf.item()))

    weight = rl.ones(1, requires_grad=True)
    optimizer, scaler = Fused([weight], 1), rl.GradScaler("cpu", 4.0)
    for slope in (1, 1e38):
        train(scaler, optimizer, weight * slope)
    assert seen == [(4, 4, 0), (float("inf"), 4, 1)]
    assert scaler.get_scale() == 2 and not hasattr(optimizer, "found_inf")


def test_state_survives_loading_copying_and_the_pickle_of_the_first_release():
    weight, scaler = rl.ones(1, requires_grad=True), rl.GradScaler("cpu", 8.0)
    scaler.set_growth_interval(5)
    train(scaler, rl.optim.SGD([weight], 1), weight)
    loaded = rl.GradScaler("cpu")
    loaded.scale(weight)
    loaded.load_state_dict(scaler.state_dict())
    stored = pickle.loads((DATA / "format_1_scaler.pickle").read_bytes())
    wanted = {"scale": 8, "growth_factor": 2, "backoff_factor": 0.5, "growth_interval": 5, "_growth_tracker": 1}
    for each in (loaded, copy.deepcopy(scaler), stored):
        assert each.state_dict() == wanted and each.scale(rl.ones(1)).item() == 8
    with pytest.raises(RuntimeError, match="disabled"):
        loaded.load_state_dict({})
