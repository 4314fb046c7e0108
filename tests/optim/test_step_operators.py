"""A step is one operator. Its work on each parameter is replayed, which must change nothing."""

import numpy as np
import pytest

import rushlight as rl
from rushlight import _core, optim


def started(kind=optim.Adam, steps=8, **settings):
    rl.manual_seed(0)
    weights = [rl.randn(()), rl.randn(3), rl.randn(5, 40).T]
    optimizer = kind([each.requires_grad_() for each in weights], lr=0.1, **settings)
    for _ in range(steps):
        for each in weights:
            each.grad = rl.randn(each.shape)
        optimizer.param_groups[0]["lr"] *= 0.9
        optimizer.step()
    return optimizer, weights


def values(weights):
    return [(each.tolist(), each._version) for each in weights]


@pytest.mark.parametrize("name", "SGD Adam RMSprop Adagrad Adadelta Adamax NAdam RAdam Rprop ASGD".split())
def test_replay_follows_new_settings_and_gives_the_same_bits(name):
    before = _core.tape_at(0)
    try:
        plain = values(started(getattr(optim, name))[1])
        _core.tape_at(1)
        replayed = _core.replay_statistics()[0]
        assert values(started(getattr(optim, name))[1]) == plain
        assert _core.replay_statistics()[0] - replayed >= 2 * 3 * 6
    finally:
        _core.tape_at(before)


def test_a_mode_and_the_profiler_see_the_step():
    class Noting(rl.overrides.TorchFunctionMode):
        def __torch_function__(self, func, types, args=(), kwargs=None):
            seen.append(func.__name__)
            return func(*args, **(kwargs or {}))

    (optimizer, weights), (twin, twins), seen = started(), started(), []
    with Noting():
        optimizer.step()
    with rl.profiler.profile() as profile:
        twin.step()
    assert seen.count("adam_step_") == 1
    assert [each.count for each in profile.key_averages() if "adam_step_" in each.key] == [1]
    assert values(weights) == values(twins)


def test_a_replayed_step_still_checks_every_parameter_first():
    optimizer, weights = started()
    before = values(weights)
    state = optimizer.state[weights[1]]
    array = np.zeros(3, np.float32)
    state.update(exp_avg=rl.from_numpy(array), exp_avg_sq=rl.from_numpy(array))
    with pytest.raises(RuntimeError, match=r"Adam\.step: argument 'exp_avg_sq' shares memory"):
        optimizer.step()
    assert values(weights) == before


def test_a_gradient_may_overlap_its_parameter():
    memory = rl.arange(101.0)
    weight = memory[1:].requires_grad_()
    weight.grad = memory[:-1]
    optim.SGD([weight], lr=1).step()
    assert weight.tolist() == [1] * 100


def test_parameters_on_the_meta_device():
    weight = rl.empty(1 << 36, device="meta", requires_grad=True)
    weight.grad = rl.empty_like(weight)
    (optimizer := optim.Adam([weight])).step()
    assert optimizer.state[weight]["step"] == 1
