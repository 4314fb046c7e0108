"""Gradients of scatter, views and in-place writes, and the lifetime of graphs."""

import pytest

from checks import attempt, expect, raises

isolated = pytest.mark.isolated
peer_fails = pytest.mark.peer_fails


def test_gather_backward_adds_up_repeated_indices(lib):
    x = lib.zeros(3, requires_grad=True)
    x.gather(0, lib.tensor([2, 0, 2, 2])).backward(lib.tensor([1.0, 2.0, 4.0, 8.0]))
    expect(x.grad, [2, 0, 13])


@peer_fails("amax gives gradient to the unread row; sum raises in backward")
@pytest.mark.parametrize("reduce", ["sum", "amax"])
def test_src_elements_outside_a_smaller_index_get_zero_gradient(lib, reduce):
    src = lib.full((2, 3), 5.0, requires_grad=True)
    index = lib.tensor([[1, 0, 1]])
    lib.zeros(2, 3).scatter_reduce(0, index, src, reduce).sum().backward()
    expect(src.grad, [[1, 1, 1], [0, 0, 0]])


@peer_fails("gives 0.5: the excluded self is counted as a tie")
def test_scatter_amax_without_self_sends_the_whole_gradient_to_src(lib):
    src = lib.tensor([0.0, -1.0, 3.0, 3.0], requires_grad=True)
    index = lib.tensor([0, 0, 1, 1])
    out = lib.zeros(2).scatter_reduce(0, index, src, "amax", include_self=False)
    out.sum().backward()
    expect(src.grad, [1, 0, 0.5, 0.5])


def test_unfold_backward_sums_overlaps_and_zeroes_gaps(lib):
    for size, step, grad in [
        (3, 2, [1, 2, 7, 5, 6, 0]),
        (2, 3, [1, 2, 0, 3, 4, 0]),
        (6, 1, [1, 2, 3, 4, 5, 6]),
    ]:
        x = lib.zeros(6, requires_grad=True)
        windows = x.unfold(0, size, step)
        windows.backward(lib.arange(1.0, windows.numel() + 1).view(windows.shape))
        expect(x.grad, grad)


def test_writing_through_one_view_changes_the_gradient_of_an_earlier_view(lib):
    x = lib.ones(4, requires_grad=True)
    base = x * 2
    earlier = base[1:]
    base[2:3].mul_(5)
    base[3] = 0
    earlier.sum().backward()
    expect(x.grad, [0, 2, 10, 0])


def test_a_saved_tensor_changed_through_an_alias_never_gives_a_wrong_gradient(lib):
    for change in (
        lambda w: w[1:].zero_(),
        lambda w: w.detach().add_(1),
        lambda w: lib.neg(w, out=w),
        lambda w: w.scatter_(0, lib.tensor([0]), 9.0),
    ):
        x, weight = lib.ones(2, requires_grad=True), lib.tensor([3.0, 4.0])
        loss = (x * weight).sum()
        expect(lib.autograd.grad(loss, x, retain_graph=True)[0], [3, 4])
        change(weight)
        if grads := attempt(lambda loss=loss, x=x: lib.autograd.grad(loss, x)):
            expect(grads[0], [3, 4])


def test_writing_to_a_view_of_a_leaf_is_refused(lib):
    x = lib.ones(2, 2, requires_grad=True)
    with lib.no_grad():
        x[0].mul_(2)
    with raises(RuntimeError):
        x[1].mul_(2)
    expect(x, [[2, 2], [1, 1]])


@peer_fails("both grads share one buffer and come out as 3")
def test_gradients_of_two_leaves_never_share_memory(lib):
    a, b = (lib.zeros(2, 2, requires_grad=True) for _ in range(2))
    for _ in range(2):
        ((a.view(4) + b.view(4)) * lib.ones(4)).sum().backward()
    expect(a.grad, [[2, 2], [2, 2]])
    expect(b.grad, [[2, 2], [2, 2]])


@isolated
def test_a_deep_graph_runs_backward_and_is_freed_without_recursion(lib):
    x = lib.ones(1, requires_grad=True)
    y = x
    for _ in range(100_000):
        y = y * x
    y.backward(retain_graph=True)
    del y
    expect(x.grad, [100_001])
