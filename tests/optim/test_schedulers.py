"""Schedules for learning rates. The literal rates were observed from PyTorch 2.13."""

import pickle

import numpy as np
import pytest

import rushlight as rl
from rushlight import optim
from rushlight.optim import SGD, Adam, lr_scheduler

METRICS = [5, 4, 4, 6, 6, 3, 7, 7]
RATES = {
    "LambdaLR(o, lambda epoch: 1 / (1 + epoch))": [1, 0.5, 0.3333, 0.25, 0.2, 0.1667, 0.1429, 0.125],
    "MultiplicativeLR(o, lambda epoch: 1 / (1 + epoch))": [
        1,
        0.5,
        0.1667,
        0.04167,
        0.008333,
        0.001389,
        0.0001984,
        2.48e-05,
    ],
    "StepLR(o, 3, 0.5)": [1, 1, 1, 0.5, 0.5, 0.5, 0.25, 0.25],
    "MultiStepLR(o, [2, 5, 5], 0.5)": [1, 1, 0.5, 0.5, 0.5, 0.125, 0.125, 0.125],
    "ConstantLR(o, 0.25, 4)": [0.25, 0.25, 0.25, 0.25, 1, 1, 1, 1],
    "LinearLR(o, 0.2, 0.6, 4)": [0.2, 0.3, 0.4, 0.5, 0.6, 0.6, 0.6, 0.6],
    "ExponentialLR(o, 0.5)": [1, 0.5, 0.25, 0.125, 0.0625, 0.03125, 0.01562, 0.007812],
    "PolynomialLR(o, 5, 2)": [1, 0.64, 0.36, 0.16, 0.04, 0, 0, 0],
    "CosineAnnealingLR(o, 4, 0.2)": [1, 0.8828, 0.6, 0.3172, 0.2, 0.3172, 0.6, 0.8828],
    "CosineAnnealingWarmRestarts(o, 2, 2)": [1, 0.5, 1, 0.8536, 0.5, 0.1464, 1, 0.9619],
    "OneCycleLR(o, 2, 10)": [0.08, 1.04, 2, 1.901, 1.623, 1.223, 0.7775, 0.3765],
    "OneCycleLR(o, 2, 10, three_phase=True, anneal_strategy='linear')": [
        0.08,
        1.04,
        2,
        1.04,
        0.08,
        0.064,
        0.048,
        0.032,
    ],
    "SequentialLR(o, [LinearLR(o, 0.1, 1, 2), ExponentialLR(o, 0.5)], [4])": [0.1, 0.55, 1, 1, 1, 0.5, 0.25, 0.125],
    "ChainedScheduler([ConstantLR(o, 0.1, 4), ExponentialLR(o, 0.5)])": [
        0.1,
        0.05,
        0.025,
        0.0125,
        0.0625,
        0.03125,
        0.01562,
        0.007812,
    ],
    "ReduceLROnPlateau(o, factor=0.5, patience=0, cooldown=1, min_lr=0.2)": [1, 1, 1, 0.5, 0.5, 0.25, 0.25, 0.2],
    "ReduceLROnPlateau(o, 'max', patience=1, threshold=1.5, threshold_mode='abs')": [
        1,
        1,
        1,
        0.1,
        0.1,
        0.01,
        0.01,
        0.01,
    ],
}


def made(source, kind=SGD):
    optimizer = kind([rl.ones(1)], lr=1)
    return optimizer, eval(source, vars(lr_scheduler) | {"o": optimizer})


@pytest.mark.parametrize("resumes", [False, True])
@pytest.mark.parametrize("source", RATES)
def test_rates(source, resumes):
    (optimizer, scheduler), rates = made(source), []
    for metric in METRICS:
        if resumes:
            saved = pickle.loads(pickle.dumps([optimizer.state_dict(), scheduler.state_dict()]))
            optimizer, scheduler = made(source)
            optimizer.load_state_dict(saved[0])
            scheduler.load_state_dict(saved[1])
        assert scheduler.get_last_lr() == [optimizer.param_groups[0]["lr"]]
        rates += scheduler.get_last_lr()
        scheduler.step(*[metric] * source.startswith("Reduce"))
    assert rates == pytest.approx(RATES[source], rel=1e-3)


@pytest.mark.parametrize("source", [each for each in RATES if not each.startswith(("Multip", "Seq", "Chain", "Red"))])
def test_a_jump_lands_where_the_steps_do(source):
    _, scheduler = made(source)
    scheduler.step(5)
    assert scheduler.get_last_lr() == pytest.approx([RATES[source][5]], rel=1e-3)


def test_one_cycle_moves_the_first_beta_the_other_way_and_then_ends():
    optimizer, scheduler = made("OneCycleLR(o, 2, 10)", Adam)
    betas = []
    for _ in range(10):
        betas.append(optimizer.param_groups[0]["betas"])
        scheduler.step()
    assert [*betas[0], *betas[2], *betas[9]] == pytest.approx([0.95, 0.999, 0.85, 0.999, 0.95, 0.999])
    with pytest.raises(ValueError, match="10 steps"):
        scheduler.step()


@pytest.mark.parametrize(
    ("error", "source"),
    [
        (TypeError, "StepLR(None, 1)"),
        (KeyError, "StepLR(o, 1, last_epoch=3)"),
        (ValueError, "LambdaLR(o, [abs, abs])"),
        (ValueError, "LinearLR(o, 0)"),
        (ValueError, "OneCycleLR(o, 1, epochs=2)"),
        (ValueError, "SequentialLR(o, [StepLR(o, 1)], [1])"),
        (ValueError, "ChainedScheduler([ReduceLROnPlateau(o)])"),
    ],
)
def test_bad_arguments_are_refused(error, source):
    with pytest.raises(error, match=source.partition("(")[0]):
        made(source)


def test_cyclic_rates_and_momenta():
    optimizer, seen = optim.SGD([rl.ones(1)]), []
    schedule = optim.lr_scheduler.CyclicLR(optimizer, 1, 5, 2, 1, "triangular2", base_momentum=0.5)
    for _ in range(7):
        seen.append([optimizer.param_groups[0][name] for name in ("lr", "momentum")])
        schedule.step()
    np.testing.assert_allclose(seen, [[rate, 1 - rate / 10] for rate in (1, 3, 5, 1, 2, 3, 1)])
