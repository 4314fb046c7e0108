"""A call that is replayed from a plan cannot be told from one that went through its front."""

import threading
import warnings

import numpy as np
import pytest
from derivative_rows import CASES

import rushlight as rl
from rushlight import _core
from rushlight._dispatch.nested_arguments import tensors_in

F = rl.nn.functional


@pytest.fixture(autouse=True)
def taped_at_once():
    before = _core.tape_at(1)
    yield
    _core.tape_at(before)


def replays(call, *args):
    """The result, and whether a plan gave any of it."""
    before = _core.replay_statistics()[0]
    return call(*args), _core.replay_statistics()[0] > before


def drawn(shapes, seed):
    """Each at an offset of its own."""
    generator = np.random.default_rng(seed)
    return [
        rl.tensor(generator.normal(size=seed + np.prod(shape, dtype=int)))[seed:].view(shape).detach()
        for shape in shapes
    ]


def described(tensor, inputs):
    if tensor.layout is not rl.strided:
        return tensor.to_dense().tolist()
    sharing = [tensor._storage is each._storage for each in inputs], tensor._base is None
    return (
        repr(tensor.tolist()),
        tensor.dtype,
        tensor.shape,
        tensor.stride(),
        tensor.storage_offset(),
        sharing,
        tensor._version,
    )


@pytest.mark.parametrize("with_gradients", [False, True])
@pytest.mark.parametrize(("function", "shapes"), CASES)
def test_every_operator_gives_the_same_bits_for_other_elements(function, shapes, with_gradients):
    def outcome(seed):
        inputs = [each.requires_grad_(with_gradients) for each in drawn(shapes, seed)]
        rl.manual_seed(0)
        results = list(tensors_in(function(*inputs)))
        if live := [each for each in results if each.requires_grad]:
            results += rl.autograd.grad(live, inputs, [each.detach() + 1 for each in live], materialize_grads=True)
        return [described(each, inputs) for each in (*results, *inputs)]

    outcome(2)
    replayed = outcome(4)
    _core.tape_at(0)
    assert replayed == outcome(4)


@pytest.mark.parametrize("reduction", [rl.sum, rl.mean, rl.amax, rl.var, rl.count_nonzero])
@pytest.mark.parametrize(("shape", "dim"), [((40_000,), 0), ((3000, 20), 0), ((3, 20_000), 1), ((9, 5, 30), (0, 2))])
def test_a_reduction_in_several_passes_is_replayed(reduction, shape, dim):
    reduction(*drawn([shape], 2), dim)
    result, was_replayed = replays(reduction, *drawn([shape], 4), dim)
    _core.tape_at(0)
    assert was_replayed
    assert rl.equal(result, reduction(*drawn([shape], 4), dim))


def test_common_calls_are_replayed():
    x, index = rl.ones(2, 3, 4, 4), rl.tensor([1, 0])
    calls = [x.flatten, x.var, lambda: x.max(1), lambda: x.index_add_(0, index, x + 0), lambda: x[index, :, index]]
    for call in [*calls, lambda: F.conv2d(x, x), lambda: F.cross_entropy(x[:, :, 0, 0], index)]:
        call()
        assert replays(call)[1]


def test_a_bad_index_is_refused_in_the_fronts_words_and_writes_nothing():
    x, source = rl.zeros(2, 2), rl.ones(2, 2)
    x.index_add_(0, rl.tensor([0, 1]), source)
    with pytest.raises((IndexError, RuntimeError), match=r"index_add_.*'index'.*2"):
        x.index_add_(0, rl.tensor([0, 2]), source)
    assert (x.tolist(), x._version) == (source.tolist(), 1)


def test_what_depends_on_the_elements_follows_them():
    for values in ([1, 0, 2], [0, 0, 2], [1, 0, 2], [3, 3, 3]):
        x = rl.tensor(values)
        assert x.nonzero().flatten().tolist() == np.flatnonzero(values).tolist()
        assert (x.unique().tolist(), rl.equal(x, x.flip(0)), bool(x[0] > 0)) == (
            sorted(set(values)),
            values == values[::-1],
            values[0] > 0,
        )


def test_a_write_meets_the_same_tests_as_ever():
    def written(target, source):
        return target.index_copy_(0, rl.tensor([1, 0]), source)

    written(rl.zeros(2), rl.ones(2))
    array = np.array([1, 2], np.float32)
    assert written(rl.from_numpy(array), rl.from_numpy(array)).tolist() == [2, 1]
    array.flags.writeable = False
    assert (written(rl.from_numpy(array), rl.zeros(2)).tolist(), array.tolist()) == ([0, 0], [2, 1])
    with pytest.raises(RuntimeError, match="shares memory"):
        written(x := rl.zeros(2), x)
    leaf, factor = rl.zeros(2, requires_grad=True), rl.zeros(2)
    refused, spared = (leaf * factor).sum(), leaf.erfinv().sum()
    assert replays(written, factor, rl.ones(2))[1]
    written(leaf.detach(), rl.ones(2))
    assert rl.autograd.grad(spared, leaf)[0].tolist() == pytest.approx([np.pi**0.5 / 2] * 2)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        refused.backward()


def test_an_offset_that_a_call_names_does_not_move_with_its_tensor():
    x = rl.arange(6)
    assert [x[start : start + 2].as_strided((2,), (1,), 3).tolist() for start in (0, 0, 1)] == [[3, 4]] * 3
    with pytest.raises(RuntimeError, match="outside"):
        rl.arange(2).as_strided((2,), (1,), 3)


def test_random_numbers_warnings_and_settings_are_not_frozen():
    assert len({rl.rand(2).tolist()[0] for _ in range(4)}) == 4
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(3):
            F.mse_loss(rl.ones(2, 1), rl.ones(2))
    assert len(caught) == 3
    for kind in (rl.float32, rl.float64, rl.float32):
        rl.set_default_dtype(kind)
        assert rl.eye(2).dtype is kind
    for _ in range(3):
        assert rl.zeros(2, requires_grad=True).requires_grad
        assert (rl.ones(2, requires_grad=True) * 1).detach_().grad_fn is None


def test_equal_arguments_of_other_types_have_other_plans():
    assert [rl.full((1,), each).dtype for each in (1, True, 1.0)] == [rl.int64, rl.bool, rl.float32]
    assert [rl.full((1,), each).signbit().item() for each in (0.0, -0.0)] == [False, True]
    assert [rl.eye(2)[each].shape for each in ((0, 1), [0, 1])] == [(), (2, 2)]


def test_results_are_the_callers_own():
    first, second, third = (rl.arange(3.0) for _ in range(3))
    second.zero_()
    assert first.tolist() == third.tolist() == rl.arange(3.0).tolist() == [0, 1, 2]


def test_another_threads_calls_stay_off_the_tape():
    def work(value, found):
        x = rl.full((40, 40), value)
        found.extend(
            (x.index_select(0, rl.arange(n % 30 + 1)) @ x).var(0, correction=0).sum().item() + x.amax().item()
            for n in range(300)
        )

    found = [[], []]
    threads = [threading.Thread(target=work, args=(float(n), found[n])) for n in range(2)]
    [each.start() for each in threads]
    [each.join() for each in threads]
    assert list(map(set, found)) == [{0}, {1}]


def test_plans_stay_within_their_budget():
    most = 0
    for n in range(12_000):
        rl.full((2,), n / 7)
        most = max(most, _core.replay_statistics()[1])
    assert 4 << 20 < most <= 8 << 20


def test_calls_whose_plans_go_unused_are_soon_taped_less():
    _core.tape_at(4)
    x = rl.zeros(2)
    for value in range(5000):
        for _ in range(4):
            x.fill_(value)
    assert 0 < _core.replay_statistics()[1] < 1 << 20  # 5,000 plans would take five times that
