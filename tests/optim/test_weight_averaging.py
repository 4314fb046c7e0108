"""`optim.swa_utils`, and the `_foreach_` functions with which programs write their own averages."""

import pytest
from oracle import expect

import rushlight as rl
from rushlight import nn
from rushlight.optim import swa_utils


@pytest.mark.parametrize(
    ("options", "weight", "buffer"),
    [
        ({}, 4, 8),
        ({"avg_fn": swa_utils.get_swa_avg_fn(), "use_buffers": True}, 4, 4),
        ({"avg_fn": swa_utils.get_ema_avg_fn(0.75)}, 2.75, 8),
        ({"multi_avg_fn": swa_utils.get_ema_multi_avg_fn(0.75), "use_buffers": True}, 2.75, 2.75),
    ],
)
def test_an_average_of_three_models(options, weight, buffer):
    model = nn.BatchNorm1d(1)
    averaged = swa_utils.AveragedModel(model, **options)
    for value in (0, 4, 8):
        nn.init.constant_(model.weight, value)
        model.running_mean.fill_(value)
        averaged.update_parameters(model)
    with pytest.raises(RuntimeError, match="other tensors"):
        averaged.update_parameters(nn.BatchNorm1d(2))
    state = averaged.state_dict()
    assert [state[name].item() for name in ("module.weight", "module.running_mean", "n_averaged")] == [
        weight,
        buffer,
        3,
    ]


def test_batch_norms_take_the_mean_of_the_batches():
    model = nn.BatchNorm1d(1).eval()
    swa_utils.update_bn([rl.tensor([[0.0], [2]]), (rl.tensor([[4.0], [6]]), "labels")], model)
    assert (model.running_mean.item(), model.momentum, model.training) == (3, 0.1, False)


def test_instance_norms_keep_their_statistics():
    model = nn.InstanceNorm1d(1, track_running_stats=True)
    model.running_mean.fill_(5)
    swa_utils.update_bn([rl.tensor([[[0.0, 2]]])], model)
    assert model.running_mean.item() == 5


@pytest.mark.parametrize(
    ("epochs", "strategy", "rates"),
    [(3, "cos", [0.5, 0.4, 0.2, 0.1, 0.1]), (2, "linear", [0.5, 0.3, 0.1, 0.1]), (0, "cos", [0.1, 0.1])],
)
def test_the_rate_anneals_and_stays(epochs, strategy, rates):
    optimizer = rl.optim.SGD([nn.Parameter(rl.ones(1))], 0.5)
    schedule = rl.optim.swa_utils.SWALR(optimizer, 0.1, epochs, strategy)
    for rate in rates:
        assert optimizer.param_groups[0]["lr"] == pytest.approx(rate)
        schedule.step()


def test_one_operator_for_a_list():
    own, others = [rl.tensor([3.0, 4]), rl.tensor([1.0])], [rl.tensor([1.0, 2]), rl.tensor([4.0])]
    for results, wanted in [
        (rl._foreach_add(own, others, alpha=2), [5, 8, 9]),
        (rl._foreach_mul(own, [2, 3]), [6, 8, 3]),
        (rl._foreach_maximum(own, 3.5), [3.5, 4, 3.5]),
        (rl._foreach_addcmul(own, others, others, value=2), [5, 12, 33]),
        (rl._foreach_addcdiv(own, others, others, rl.tensor([1.0, 2])), [4, 5, 3]),
        (rl._foreach_norm(own), [5, 1]),
    ]:
        expect(rl.hstack(results), wanted)
    with pytest.raises(RuntimeError, match=r"_foreach_lerp_: needs lists of one length"):
        rl._foreach_lerp_(own, others[:1], 0.5)
    rl._foreach_lerp_(own, others, 0.5)
    expect(rl.cat(own), [2, 3, 2.5])
