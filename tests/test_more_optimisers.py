"""The rarer optimisers against their formulas, sparse gradients, hooks, and the cyclic schedule."""

import copy

import numpy as np
import pytest

import rushlight as rl
from rushlight import optim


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


def test_cyclic_rates_and_momenta():
    optimizer, seen = optim.SGD([rl.ones(1)]), []
    schedule = optim.lr_scheduler.CyclicLR(optimizer, 1, 5, 2, 1, "triangular2", base_momentum=0.5)
    for _ in range(7):
        seen.append([optimizer.param_groups[0][name] for name in ("lr", "momentum")])
        schedule.step()
    np.testing.assert_allclose(seen, [[rate, 1 - rate / 10] for rate in (1, 3, 5, 1, 2, 3, 1)])


def stepped(optimizer, grads):
    (parameter,) = optimizer.param_groups[0]["params"]
    for parameter.grad in grads:
        optimizer.step()
    return parameter


def test_rprop_grows_its_steps_up_to_a_limit_and_rests_after_a_turn():
    optimizer = optim.Rprop([rl.zeros(3)], 1, (0.5, 2), (0.1, 3))
    grads = rl.tensor([[5.0, 1, 0], [1, -1, 0], [9, -1, 0]])
    assert stepped(optimizer, grads).tolist() == [-1 - 2 - 3, -1 + 0 + 0.5, 0]


def test_asgd_averages_from_t0():
    optimizer, wanted, rate, seen = optim.ASGD([rl.ones(1)], 0.5, 0.1, 0.75, t0=2), 1.0, 0.5, []
    for t in range(1, 7):
        wanted, rate = wanted * (1 - 0.1 * rate) - rate * t, 0.5 / (1 + 0.05 * t) ** 0.75
        seen.append(wanted)
    parameter = stepped(optimizer, rl.arange(1.0, 7).view(6, 1))
    assert [parameter.item(), optimizer.state[parameter]["ax"].item()] == pytest.approx([wanted, np.mean(seen[3:])])


def sparse_grads():
    return [rl.sparse_coo_tensor([rows], rl.ones(len(rows), 2), (3, 2)) for rows in ([0, 0, 1], [0])]


@pytest.mark.parametrize(
    ("kind", "settings"), [(optim.SGD, {}), (optim.SGD, {"momentum": 0.5}), (optim.Adagrad, {"maximize": True})]
)
def test_a_sparse_gradient_gives_the_step_of_the_dense_one(kind, settings):
    sparse, dense = (
        stepped(kind([rl.ones(3, 2)], 0.1, **settings), map(form, sparse_grads()))
        for form in (rl.Tensor.clone, rl.Tensor.to_dense)
    )
    np.testing.assert_array_equal(sparse, dense)


def test_sparse_adam_leaves_the_other_rows_alone():
    parameter = stepped(optim.SparseAdam([rl.zeros(3, 2)], 0.1), sparse_grads())
    first_row = stepped(optim.Adam([rl.zeros(1)], 0.1), rl.tensor([[2.0], [1]]))
    assert parameter[:, 1].tolist() == pytest.approx([first_row.item(), -0.1, 0], rel=1e-5)
    with pytest.raises(RuntimeError, match="is dense"):
        stepped(optim.SparseAdam([parameter]), [rl.ones(3, 2)])
    with pytest.raises(RuntimeError, match="is sparse"):
        stepped(optim.Adam([parameter]), sparse_grads())


def test_hooks_around_a_step():
    optimizer, seen = optim.SGD([rl.ones(1)]), []
    handle = optimizer.register_step_pre_hook(lambda own, args, kwargs: (args, {"closure": lambda: 7}))
    optimizer.register_step_post_hook(lambda own, args, kwargs: seen.append((args, list(kwargs))))
    assert (optimizer.step(), copy.deepcopy(optimizer).step()) == (7, None)
    handle.remove()
    assert optimizer.step() is None
    assert seen == [((optimizer,), ["closure"]), ((optimizer,), [])]


def test_hooks_around_a_state_dict():
    optimizer, seen = optim.SGD([rl.ones(1)]), []
    optimizer.register_state_dict_pre_hook(lambda own: seen.append("second"))
    optimizer.register_state_dict_pre_hook(lambda own: seen.append("first"), prepend=True)
    optimizer.register_state_dict_post_hook(lambda own, saved: {"inner": saved})
    optimizer.register_load_state_dict_pre_hook(lambda own, saved: saved.pop("inner"))
    optimizer.register_load_state_dict_post_hook(lambda own: seen.append("loaded"))
    optimizer.load_state_dict(saved := optimizer.state_dict())
    assert (seen, list(saved)) == (["first", "second", "loaded"], ["inner"])


@pytest.mark.parametrize("form", [rl.Tensor.clone, rl.Tensor.to_sparse_csr])
def test_a_sparse_parameter_moves_at_its_entries(form):
    parameter = rl.nn.Parameter(form(rl.sparse_coo_tensor([[1, 0, 1], [0, 1, 0]], [1.0, 2, 3])))
    optimizer = optim.SGD([parameter], 0.5, momentum=0.5)
    for _ in range(2):
        optimizer.zero_grad()
        (parameter @ rl.tensor([[1.0], [2]])).sum().backward()
        optimizer.step()
    assert parameter.to_dense().tolist() == [[0, 2 - 1 - 1.5], [4 - 0.5 - 0.75, 0]]
