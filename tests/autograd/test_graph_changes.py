"""What happens to a recorded graph when its tensors are frozen, detached, rebound or overwritten afterwards."""

import math
import weakref

import pytest

import rushlight as rl
import rushlight.nn.functional as F
from rushlight.autograd import grad


def leaf(*values):
    return rl.tensor(values, dtype=rl.float64, requires_grad=True)


def gradient(output, input):
    (found,) = grad(output.sum(), input, allow_unused=True, retain_graph=True)
    return None if found is None else found.tolist()


@pytest.mark.parametrize("freeze", [lambda x: x.requires_grad_(False), rl.Tensor.detach_])
def test_a_leaf_that_is_frozen_before_the_backward_pass_gets_no_gradient(freeze):
    x, w, seen = leaf(1, 2), leaf(3, 4), []
    x.register_post_accumulate_grad_hook(seen.append)
    loss = (x * w).sum()
    freeze(x)
    loss.backward(retain_graph=True)
    assert (x.grad, seen, w.grad.tolist()) == (None, [], [1, 2])
    x.requires_grad_()
    loss.backward()
    assert (x.grad.tolist(), len(seen)) == ([3, 4], 1)


def test_an_older_view_follows_a_base_that_changes_its_shape_in_place():
    x = rl.ones(3, requires_grad=True)
    base = x * 2
    view = base[1:]
    base.unsqueeze_(0)
    by_base, by_leaf = rl.autograd.grad(view.sum(), [base, x])
    assert by_base.tolist() == [[0, 1, 1]] and by_leaf.tolist() == [0, 2, 2]


def test_a_retained_gradient_is_a_new_tensor_after_each_pass():
    hidden = leaf(1, 2) * 1
    hidden.retain_grad()
    seen = []
    for position in range(2):
        hidden[position].backward(retain_graph=True)
        seen.append(hidden.grad)
    assert [each.tolist() for each in seen] == [[1, 0], [1, 1]]


@pytest.mark.parametrize("writes_first", [False, True])
def test_a_view_loses_its_gradient_once_its_base_is_both_detached_and_written_to(writes_first):
    x = leaf(1, 2, 3)
    base = x * 2
    view = base[:2]
    if writes_first:
        base.mul_(3).detach_()
    else:
        base.detach_()
        assert gradient(view, x) == [2, 2, 0]
        base.mul_(3)
    assert view.requires_grad and gradient(view, x) is None


def test_a_view_follows_a_base_that_came_to_require_grad_from_the_next_write_on():
    weight = rl.ones(3)
    tied = weight[:2]
    weight.requires_grad_()
    assert not (tied * 2).requires_grad
    with pytest.raises(RuntimeError, match="view of a leaf"):
        tied.mul_(2)
    with rl.no_grad():
        weight.mul_(2)
    assert gradient(tied * 2, weight) == [2, 2, 0]


def test_a_view_can_be_made_a_leaf_after_its_base():
    points = rl.ones(2, 2)
    times = points[:, 0]
    points.requires_grad_()
    (times.requires_grad_() * 3).sum().backward()
    assert (times.grad.tolist(), points.grad) == ([3, 3], None)


def test_parameters_in_one_buffer_count_their_writes_apart():
    first, second, buffer = leaf(0, 0), leaf(0, 0), rl.arange(4.0, dtype=rl.float64)
    first.data, second.data = buffer.split(2)
    square = first * first
    second.detach().mul_(2)
    assert gradient(square, first) == [0, 2]
    first.detach().mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        gradient(square, first)


def test_assigning_to_data_keeps_the_version():
    x = leaf(1, 2)
    stale = x * x
    x.detach().mul_(2)
    fresh = x * x
    x.data = x.data.clone()
    assert (x._version, x.data._version, x.data.mul_(1)._version) == (1, 0, 1)
    assert gradient(fresh, x) == [4, 8]
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        gradient(stale, x)


def test_no_gradient_passes_a_nan_in_clamp():
    x, bound = leaf(math.nan, 1, 1, -1), leaf(0, math.nan, 0, 0)
    assert gradient(x.clamp(0, 2), x) == gradient(x.clamp_min(0), x) == [0, 1, 1, 0]
    assert gradient(x.clamp(bound), x) == gradient(x.clamp_max(bound), bound) == [0, 0, 1, 0]
    assert gradient(x.clamp(bound, bound), bound) == [0, 0, 1, 1]


def test_a_comparison_may_write_to_a_floating_out_that_needs_no_gradient():
    x, out = leaf(1, 3), rl.empty(2)
    assert rl.gt(x, 2, out=out) is out
    assert (out.tolist(), out.requires_grad) == ([0, 1], False)
    for call in (lambda: rl.add(x, 2, out=out), lambda: rl.gt(x, 2, out=x * 1)):
        with pytest.raises(RuntimeError, match="'out' cannot be used"):
            call()


def attention(x):
    return F.scaled_dot_product_attention(*[x.view(1, 2, 2)] * 3)


def test_a_second_derivative_passes_the_hook_on_the_result_of_expm1_again():
    leaf = rl.zeros((), requires_grad=True)
    result = leaf.expm1()
    result.register_hook(lambda gradient: 2 * gradient)
    (slope,) = rl.autograd.grad(result, leaf, create_graph=True)
    assert rl.autograd.grad(slope, leaf)[0].item() == 4


OUTLIVING = [rl.erfinv, rl.sinc, lambda x: 2 / x, lambda x: x.copysign(x), lambda x: x.clone().erfinv_()]
OUTLIVING += [F.tanhshrink, lambda x: F.l1_loss(x[:2], x[2:]), lambda x: F.rms_norm(x, [4]), attention]


@pytest.mark.parametrize("function", OUTLIVING)
def test_some_gradients_outlive_writes_to_the_argument_and_the_result(function):
    def derivatives(overwrites):
        x = leaf(-0.5, 0.25, 0.75, 0.125)
        argument = x * 1
        result = function(argument)
        total = (result * rl.arange(1, result.numel() + 1).view(result.shape)).sum()
        if overwrites:
            argument[1:].mul_(3)
            result.zero_()
            argument.zero_()
        (first,) = grad(total, x, create_graph=True)
        return first.tolist(), gradient(first * x, x)

    assert derivatives(True) == derivatives(False)


def test_every_saver_of_one_tensor_is_spared_whichever_others_have_died():
    x = leaf(1, 2, 4, 8, 16)
    results = [1 / each for each in x]
    del results[4], results[2], results[0]
    x.data.zero_()
    assert gradient(sum(results), x) == [0, -1 / 4, 0, -1 / 64, 0]


def test_a_spared_tensor_is_freed_with_its_graph():
    argument = leaf(1, 2) * 1
    result, reference = 1 / argument, weakref.ref(argument)
    del argument, result
    assert reference() is None


def test_the_pieces_of_unsafe_chunk_may_each_be_written_to():
    x = leaf(0, 0)
    first, second = (x * 1).unsafe_chunk(2)
    assert gradient(first.sigmoid_() + second.tanh_(), x) == [0.25, 1]


class Reversed(rl.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.view_as(x)

    @staticmethod
    def backward(ctx, grad):
        return -grad


def test_no_write_lets_the_gradient_of_a_view_of_a_view_bypass_a_function():
    x = leaf(1, 2, 3, 4)
    base = x * 1
    part, plain = Reversed.apply(base).view(2, 2)[0], base.view(2, 2)[1]
    with pytest.raises(RuntimeError, match="a view that ReversedBackward returned"):
        part.relu_()
    assert gradient(part, x) == [-1, -1, 0, 0]
    assert gradient(plain.mul_(2), x) == [0, 0, 2, 2]
    with pytest.raises(RuntimeError, match="ReversedBackward: returned a view"):
        gradient(part, x)


def test_a_view_needs_no_gradient_if_its_base_was_detached_before_it_was_used():
    base = rl.zeros(2, dtype=rl.float64)
    view = base[:1]
    base.add_(leaf(1, 2)).detach_()
    assert not view.requires_grad


def test_a_function_that_is_not_recorded_returns_its_argument_only_if_it_changed_it():
    class Same(rl.autograd.Function):
        @staticmethod
        def forward(ctx, x, is_dirty):
            if is_dirty:
                ctx.mark_dirty(x)
            return x

    x, weight = rl.ones(2), leaf(1, 2)
    assert Same.apply(x, False).unsqueeze_(0)._base is x
    assert x.shape == (2,)
    with rl.no_grad():
        assert Same.apply(weight, True) is weight


@pytest.mark.parametrize(
    "function",
    [lambda x: x.repeat(1, 1), lambda x: x.roll(1), lambda x: x.t().sort(0).values, lambda x: x.topk(1, 0)[0]],
)
def test_a_hook_on_a_copy_sees_the_gradient_that_passes_a_write_to_a_part(function):
    copy, seen = function(leaf([1, 2], [3, 4])), []
    copy.register_hook(seen.append)
    copy[0, 0] *= 5
    copy.sum().backward()
    assert [each[0].tolist() for each in seen] == [[5, 1]]


def test_a_zero_in_a_product_hides_the_overflow_of_its_other_factors():
    x = leaf(0, 1e200, 1e200)
    assert gradient(x.prod(), x) == [math.inf, 0, 0]


def test_linear_differentiates_the_weight_that_it_was_given_whatever_is_assigned_afterwards():
    x, weight = leaf(1, 2), leaf([3, 4])
    result = F.linear(x, weight) + (1 / weight).sum()
    weight.data = weight.data * 10
    first, by_weight = grad(result.sum(), (x, weight), create_graph=True)
    assert (first.tolist(), gradient(first, weight)) == ([3, 4], [[1, 1]])
    assert by_weight.tolist() == [[1 - 1 / 9, 2 - 1 / 16]]


@pytest.mark.parametrize("change", [lambda x: x.set_(rl.zeros_like(x)), lambda x: x.resize_(1)])
def test_a_saved_tensor_that_shows_other_memory_is_noticed(change):
    x, factor = leaf(1, 2), rl.tensor([3.0, 4.0])
    result = x * factor
    change(factor)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        gradient(result, x)


@pytest.mark.parametrize("zeros, expected", [(1, [0.0] * 1000), (2, [0.0] * 1002)])
def test_a_zero_in_a_product_hides_partial_products_that_overflow_and_vanish(zeros, expected):
    x = leaf(*[1e300, 1e-300] * 500, *[0] * zeros)
    assert gradient(x.prod(), x)[: len(expected)] == expected


def test_a_zero_in_a_product_hides_no_nan():
    x = leaf(math.nan, 2, 0)
    assert math.isnan(gradient(x.prod(), x)[1])


@pytest.mark.parametrize("order", [math.inf, -math.inf])
def test_the_extreme_norm_of_one_complex_number_has_the_gradient_of_its_magnitude(order):
    parts = rl.rand(1, 67, 2, dtype=rl.float64, generator=rl.Generator().manual_seed(0))
    x = rl.view_as_complex(parts).requires_grad_()
    assert rl.allclose(grad(rl.norm(x, order, dim=0).sum(), x)[0], x.sgn())


def test_a_view_that_was_written_to_keeps_its_gradient_when_its_base_is_detached():
    x = leaf(1, 2, 3)
    base = x * 2
    view = base[:2].mul_(3)
    base.detach_()
    assert gradient(view, x) == [6, 6, 0]


def test_a_reshaped_copy_gets_the_gradient_of_a_write_to_its_view():
    copy = rl.ones(2, 3, dtype=rl.float64).t().flatten()
    view = copy.view(2, 3).sub_(leaf(1, 2, 3))
    assert copy._base is None
    assert gradient(view * 2, copy) == [2] * 6


def test_a_median_and_a_scatter_into_one_element_are_no_views():
    x = leaf([1, 2], [3, 4])
    assert x.median(0).values._base is None
    assert x[0, 0].index_add(0, rl.tensor(0), x[1, 1])._base is None


def test_a_recorded_assignment_may_repeat_a_part_of_its_target():
    x = leaf([1, 2], [3, 4], [5, 6])
    y = x.clone()
    y[None] = y[2]
    assert (y.tolist(), gradient(y, x)) == ([[5, 6]] * 3, [[0, 0], [0, 0], [3, 3]])


def test_the_result_of_a_function_can_be_written_to_through_a_view_after_another_has_viewed_it():
    class Through(rl.autograd.Function):
        forward = staticmethod(lambda ctx, x, copies: x.clone() if copies else x)
        backward = staticmethod(lambda ctx, grad: (-grad, None))

    x = leaf(1, 2)
    base = Through.apply(x, True)
    opaque = Through.apply(base, False)
    with pytest.raises(RuntimeError, match="cannot be modified inplace"):
        opaque[:1].mul_(3)
    base[:1].mul_(3)
    assert gradient(base, x) == [-3, -1]


def test_a_write_through_view_as_real_at_an_offset_has_its_true_gradient():
    value, base = leaf(1), rl.zeros(3, dtype=rl.complex128)[1:].detach()
    rl.view_as_real(base[0]).copy_(value)
    assert gradient(rl.view_as_real(base) * rl.tensor([[1, 2], [4, 8]]), value) == [3]


def test_a_real_view_that_was_unsqueezed_follows_a_write_to_its_base():
    x = rl.ones(2, dtype=rl.complex128, requires_grad=True)
    base = x.clone()
    view = rl.view_as_real(base).unsqueeze_(1)
    base.mul_(3)
    assert gradient(view, x) == [3 + 3j] * 2


def test_a_power_with_a_bool_exponent_has_a_gradient():
    x = leaf(2, 3)
    assert gradient(x ** rl.tensor([True, False]), x) == [1, 0]


def test_a_factor_of_a_sampled_product_may_be_overwritten_if_the_other_needs_no_gradient():
    x, other = leaf([1, 2], [3, 4]), rl.tensor([[5, 6], [7, 8]], dtype=rl.float64)
    factor = x.clone()
    result = rl.sparse.sampled_addmm(rl.eye(2, dtype=rl.float64).to_sparse_csr(), factor, other)
    factor.zero_()
    assert gradient(result.to_dense(), x) == [[5, 7], [6, 8]]
