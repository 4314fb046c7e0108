"""Optimisers against their formulas in NumPy, and what they do with bad input."""

import copy
import pickle

import numpy as np
import pytest

import rushlight as rl
from rushlight import optim
from rushlight._compiler import jit


def sgd(p, g, s, t, o):
    if o["momentum"]:
        s["b"] = g if t == 1 else o["momentum"] * s["b"] + (1 - o["dampening"]) * g
        g = g + o["momentum"] * s["b"] if o["nesterov"] else s["b"]
    return p - o["lr"] * g


def adam(p, g, s, t, o):
    b1, b2 = o["betas"]
    s["m"], s["v"] = b1 * s.get("m", 0) + (1 - b1) * g, b2 * s.get("v", 0) + (1 - b2) * g * g
    s["top"] = np.maximum(s.get("top", 0), s["v"]) if o["amsgrad"] else s["v"]
    p = p * (1 - o["lr"] * o["weight_decay"] * o["decoupled_weight_decay"])
    return p - o["lr"] * s["m"] / (1 - b1**t) / (np.sqrt(s["top"] / (1 - b2**t)) + o["eps"])


def rmsprop(p, g, s, t, o):
    a = o["alpha"]
    s["m"], s["v"] = a * s.get("m", 0) + (1 - a) * g, a * s.get("v", 0) + (1 - a) * g * g
    s["b"] = o["momentum"] * s.get("b", 0) + g / (np.sqrt(s["v"] - o["centered"] * s["m"] ** 2) + o["eps"])
    return p - o["lr"] * s["b"]


def adagrad(p, g, s, t, o):
    s["v"] = s.get("v", o["initial_accumulator_value"]) + g * g
    return p - o["lr"] / (1 + (t - 1) * o["lr_decay"]) * g / (np.sqrt(s["v"]) + o["eps"])


CASES = [
    (optim.SGD, sgd, {}),
    (optim.SGD, sgd, {"momentum": 0.9, "dampening": 0.2, "weight_decay": 0.1}),
    (optim.SGD, sgd, {"momentum": 0.9, "nesterov": True, "maximize": True}),
    (optim.Adam, adam, {"fused": True}),
    (optim.Adam, adam, {"betas": (0.3, 0.6), "eps": 0.01, "weight_decay": 0.1, "amsgrad": True, "maximize": True}),
    (optim.AdamW, adam, {}),
    (optim.RMSprop, rmsprop, {}),
    (optim.RMSprop, rmsprop, {"alpha": 0.9, "momentum": 0.5, "centered": True, "weight_decay": 0.1}),
    (optim.Adagrad, adagrad, {"lr_decay": 0.1, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
]


def follow(kind, formula, options, parameters, tolerance):
    """Some gradients are left out on the way, so that the counts of steps come to differ."""
    optimizer = kind([{"params": parameters[:1]}, {"params": parameters[1:], "lr": 0.3}], lr=0.1, **options)
    plain = {p: [p.double().numpy().copy(), {}, 0] for p in parameters}
    for step in range(5):
        for number, (p, track) in enumerate(plain.items()):
            p.grad = None if step == number else rl.randn(p.shape).to(p.dtype)
            if p.grad is not None:
                o = optimizer.param_groups[min(number, 1)]
                g = p.grad.double().numpy() * (-1 if o["maximize"] else 1)
                g = g if o.get("decoupled_weight_decay") else g + o["weight_decay"] * track[0]
                track[2] += 1
                track[0] = formula(track[0], g, *track[1:], o)
        optimizer.step()
    for p, (expected, *_) in plain.items():
        np.testing.assert_allclose(p.double().numpy(), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("kind", "formula", "options"), CASES)
def test_steps_follow_the_formula(kind, formula, options):
    rl.manual_seed(0)
    follow(kind, formula, options, [rl.randn(shape, dtype=rl.float64) for shape in ((3, 7), (37,), (0,))], 1e-12)


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("make", "tolerance"),
    [
        (lambda: rl.randn(300, 250).t(), 1e-5),
        (lambda: rl.randn(9, 6)[:, ::2], 1e-5),
        (lambda: rl.randn(()), 1e-5),
        (lambda: rl.randn(40).bfloat16(), 3e-2),
    ],
    ids=["transposed", "gapped", "scalar", "bfloat16"],
)
def test_other_layouts_and_dtypes(make, tolerance):
    rl.manual_seed(0)
    rl.set_num_threads(2)
    follow(optim.AdamW, adam, {}, [make()], tolerance)


def stepped(kind=optim.Adam, **options):
    parameters = [rl.ones(2, requires_grad=True), rl.ones(3, requires_grad=True)]
    optimizer = kind(parameters, **options)
    for parameter in parameters:
        parameter.grad = rl.ones_like(parameter)
    optimizer.step()
    return optimizer, parameters


def snapshot(optimizer):
    saved = optimizer.state_dict()
    state = {n: {name: value.tolist() for name, value in each.items()} for n, each in saved["state"].items()}
    return state, saved["param_groups"], [each.tolist() for each in optimizer.param_groups[0]["params"]]


def test_a_new_learning_rate_compiles_nothing(monkeypatch):
    optimizer, parameters = stepped()
    before = parameters[0].tolist()
    monkeypatch.setattr(jit, "link", lambda program: pytest.fail("compiled again"))
    optimizer.param_groups[0]["lr"] = 1
    optimizer.step()
    assert parameters[0].tolist() == pytest.approx([each - 1 for each in before], abs=1e-6)


def test_a_gradient_may_share_the_memory_of_its_parameter():
    parameter = rl.arange(400.0).view(20, 20)
    expected = (parameter - parameter.t()).tolist()
    parameter.grad = parameter.t()
    optim.SGD([parameter], lr=1).step()
    assert parameter.tolist() == expected


def test_a_step_spoils_a_graph_that_saved_the_parameter():
    optimizer, parameters = stepped()
    loss = parameters[0].square().sum()
    optimizer.step()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_closure_is_recorded_even_under_no_grad():
    parameter = rl.tensor(3.0, requires_grad=True)
    optimizer = optim.SGD([parameter], lr=0.25)

    def closure():
        optimizer.zero_grad()
        loss = parameter**2
        loss.backward()
        return loss

    with rl.no_grad():
        assert [optimizer.step(closure).item() for _ in range(2)] == [9, 2.25]


def test_the_state_dict_has_pytorchs_form():
    state, (group,), _ = snapshot(stepped(betas=(0.5, 0.75))[0])
    assert list(state) == group["params"] == [0, 1] and group["betas"] == (0.5, 0.75)
    assert state[0] == {"step": 1, "exp_avg": [0.5, 0.5], "exp_avg_sq": [0.25, 0.25]}
    assert snapshot(stepped(optim.SGD)[0])[0] == {}
    assert optim.SGD([("w", rl.ones(1))]).state_dict()["param_groups"][0]["param_names"] == ["w"]


@pytest.mark.parametrize(("kind", "options"), [(kind, options) for kind, _, options in CASES[1::3]])
def test_a_loaded_or_pickled_optimizer_goes_on_alike(kind, options):
    first, parameters = stepped(kind, lr=0.5, **options)
    loaded = kind([each.detach().clone() for each in parameters])
    loaded.load_state_dict(copy.deepcopy(first.state_dict()))
    optimizers = [first, loaded, pickle.loads(pickle.dumps(first))]
    for optimizer in optimizers:
        for parameter in optimizer.param_groups[0]["params"]:
            parameter.grad = rl.full_like(parameter, -3)
        optimizer.step()
    assert snapshot(optimizers[0]) == snapshot(optimizers[1]) == snapshot(optimizers[2])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda saved: saved["param_groups"].clear(), "sizes"),
        (lambda saved: saved["param_groups"][0]["params"].pop(), "sizes"),
    ],
)
def test_a_bad_state_dict_loads_nothing(spoil, message):
    optimizer, _ = stepped()
    before, saved = snapshot(optimizer), copy.deepcopy(stepped(lr=5, betas=(0.1, 0.2))[0].state_dict())
    spoil(saved)
    with pytest.raises(ValueError, match=message):
        optimizer.load_state_dict(saved)
    assert snapshot(optimizer) == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda parameter, state: setattr(parameter, "data", rl.ones(4)), "'grad' must have shape"),
        (lambda parameter, state: setattr(parameter, "data", rl.ones(1).expand(3)), "'param' shares memory"),
        (lambda parameter, state: state.update(exp_avg=rl.ones(1)), "'exp_avg' must have shape"),
        (lambda parameter, state: state.update(exp_avg=state["exp_avg_sq"]), "'exp_avg_sq' shares memory"),
    ],
)
def test_a_bad_last_parameter_stops_the_whole_step(spoil, message):
    optimizer, (first, last) = stepped()
    del optimizer.state[first]
    spoil(last, optimizer.state[last])
    before = snapshot(optimizer)
    with pytest.raises(RuntimeError, match=f"Adam.step: argument {message}"):
        optimizer.step()
    assert snapshot(optimizer) == before


@pytest.mark.parametrize(
    ("error", "source"),
    [
        (TypeError, "SGD(p)"),
        (TypeError, "SGD([1])"),
        (TypeError, "SGD([{'params': {p}}])"),
        (ValueError, "SGD([])"),
        (ValueError, "SGD([p * 2])"),
        (ValueError, "SGD([{'params': p}, {'params': p}])"),
        (ValueError, "SGD([p], lr=-1)"),
        (ValueError, "SGD([p], nesterov=True)"),
        (ValueError, "Adam([p], betas=(0.9, 1))"),
        (ValueError, "Adafactor([p], d=0.5)"),
        (ValueError, "Muon([p])"),
    ],
)
def test_bad_arguments_are_refused(error, source):
    with pytest.raises(error, match=source.partition("(")[0]):
        eval(source, vars(optim) | {"p": rl.ones(1, requires_grad=True)})


def moments(g, s):
    s["m"], s["v"] = 0.9 * s.get("m", 0) + 0.1 * g, 0.999 * s.get("v", 0) + 0.001 * g * g
    return s["m"], s["v"]


def adadelta(g, s, t):
    s["v"] = 0.9 * s.get("v", 0) + 0.1 * g * g
    change = np.sqrt((s.get("u", 0) + 1e-6) / (s["v"] + 1e-6)) * g
    s["u"] = 0.9 * s.get("u", 0) + 0.1 * change**2
    return change


def adamax(g, s, t):
    s["u"] = np.maximum(0.999 * s.get("u", 0), abs(g) + 1e-8)
    return moments(g, s)[0] / (1 - 0.9**t) / s["u"]


def nadam(g, s, t):
    (m, v), mu = moments(g, s), 0.9 * (1 - 0.5 * 0.96 ** (0.004 * np.arange(1, t + 2)))
    ahead = mu[-1] * m / (1 - mu.prod()) + (1 - mu[-2]) * g / (1 - mu[:-1].prod())
    return ahead / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)


def radam(g, s, t):
    (m, v), rho = moments(g, s), 1999 - 2 * t * 0.999**t / (1 - 0.999**t)
    if rho <= 5:
        return m / (1 - 0.9**t)
    trust = (rho - 4) * (rho - 2) * 1999 / (1995 * 1997 * rho)
    return m / (1 - 0.9**t) * np.sqrt(trust * (1 - 0.999**t)) / (np.sqrt(v) + 1e-8)


@pytest.mark.parametrize(
    ("kind", "formula"),
    [(optim.Adadelta, adadelta), (optim.Adamax, adamax), (optim.NAdam, nadam), (optim.RAdam, radam)],
)
def test_steps_follow_the_formula_across_checkpoints(kind, formula):
    wanted, state, saved = np.array([1.0, -2, 3]), {}, None
    parameter = rl.tensor(wanted)
    for t, grad in enumerate(np.random.default_rng(0).normal(size=(8, 3)), 1):
        optimizer = kind([parameter], lr=0.1, weight_decay=0.2)
        if saved:
            optimizer.load_state_dict(saved)
        parameter.grad = rl.tensor(grad)
        optimizer.step()
        saved, wanted = optimizer.state_dict(), wanted - 0.1 * formula(grad + 0.2 * wanted, state, t)
    np.testing.assert_allclose(parameter, wanted, rtol=1e-7)


@pytest.mark.parametrize(("line_search_fn", "steepness"), [(None, 1), ("strong_wolfe", 100)])
def test_lbfgs_finds_the_bottom_of_a_curved_valley(line_search_fn, steepness):
    x, y, unused = (rl.tensor(each, dtype=rl.float64, requires_grad=True) for each in (-1.2, [1.0], [5.0]))
    optimizer = optim.LBFGS([x, y, unused], max_iter=60, history_size=5, line_search_fn=line_search_fn)

    def closure():
        optimizer.zero_grad()
        loss = (1 - x) ** 2 + steepness * (y[0] - x**2) ** 2
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == pytest.approx(4.84 + steepness * 0.1936)
    assert [x.item(), y.item(), unused.item()] == pytest.approx([1, 1, 5], abs=1e-3)


def after_steps(optimizer, grads):
    (parameter,) = optimizer.param_groups[0]["params"]
    for parameter.grad in grads:
        optimizer.step()
    return parameter


def test_rprop_grows_its_steps_up_to_a_limit_and_rests_after_a_turn():
    optimizer = optim.Rprop([rl.zeros(3)], 1, (0.5, 2), (0.1, 3))
    grads = rl.tensor([[5.0, 1, 0], [1, -1, 0], [9, -1, 0]])
    assert after_steps(optimizer, grads).tolist() == [-1 - 2 - 3, -1 + 0 + 0.5, 0]


def test_asgd_averages_from_t0():
    optimizer, wanted, rate, seen = optim.ASGD([rl.ones(1)], 0.5, 0.1, 0.75, t0=2), 1.0, 0.5, []
    for t in range(1, 7):
        wanted, rate = wanted * (1 - 0.1 * rate) - rate * t, 0.5 / (1 + 0.05 * t) ** 0.75
        seen.append(wanted)
    parameter = after_steps(optimizer, rl.arange(1.0, 7).view(6, 1))
    assert [parameter.item(), optimizer.state[parameter]["ax"].item()] == pytest.approx([wanted, np.mean(seen[3:])])
