"""When gradients arrive during a backward pass, and what hooks see of them."""

import weakref
from collections import OrderedDict

import pytest

import rushlight as rl
from rushlight._autograd.engine import AfterPass
from rushlight._autograd.graph import edge_of
from rushlight._core.backward_pass import nodes_behind
from rushlight.autograd import Function, Variable, grad
from rushlight.autograd.graph import save_on_cpu, saved_tensors_hooks


def leaf(*values):
    return rl.tensor(values, requires_grad=True)


def test_a_leaf_has_its_gradient_before_earlier_calls_run():
    first, shared, last, seen = leaf(2.0), leaf(3.0), leaf(5.0), []
    between = first * shared
    between.register_hook(lambda _: seen.append([each.grad is not None for each in (first, shared, last)]))
    (between * shared * last).backward()
    assert seen == [[False, False, True]]
    assert shared.grad.item() == 60


def test_a_step_inside_the_pass_frees_each_gradient_and_changes_no_other():
    weights, references = [leaf(2.0), leaf(3.0), leaf(5.0)], []

    def step(weight):
        assert all(each() is None for each in references)
        references.append(weakref.ref(weight.grad))
        weight.sub_(weight.grad)
        weight.grad = None

    for each in weights:
        each.register_post_accumulate_grad_hook(step)
    (leaf(1.0) * weights[0] * weights[1] * weights[2]).backward()
    assert [each.item() for each in weights] == [2 - 15, 3 - 10, 5 - 6]


def test_the_order_of_every_kind_of_hook():
    x, events = leaf(1.0), []
    y = x * 2
    keeper = y.grad_fn.next_functions[0][0]
    y.retain_grad()
    y.grad_fn.register_hook(lambda given, got: events.append(("after", given[0].item(), got[0].item())))
    y.grad_fn.register_prehook(lambda got: events.append(("before", y.grad.item())) or (got[0] + 1,))
    y.register_hook(lambda grad: Variable._execution_engine.queue_callback(lambda: events.append("end")) or grad * 10)
    keeper.register_hook(lambda given, got: events.append("keeper after"))
    x.register_post_accumulate_grad_hook(lambda tensor: events.append(("written", tensor.grad.item())))
    keeper.register_prehook(lambda got: events.append("keeper before"))
    x.register_hook(lambda grad: events.append("leaf"))
    y.backward()
    expected = [("before", 10), ("after", 22, 11), "leaf", "keeper before", ("written", 22), "keeper after", "end"]
    assert events == expected
    assert keeper.variable is x


def test_grad_takes_a_gradient_before_its_hooks_only_if_the_pass_goes_on():
    x = leaf(1.0)
    y = x * 2
    y.register_hook(lambda grad: grad * 10)
    assert grad(y + 0, y)[0].item() == 10
    assert [each.item() for each in grad(y + 0, [y, x])] == [1, 20]


def test_the_tables_of_a_tensors_hooks_are_live():
    x = leaf(1.0)
    assert x._backward_hooks is None
    x.register_hook(lambda grad: grad * 10)
    x._backward_hooks = OrderedDict(own=lambda grad: grad * 3)
    x._post_accumulate_grad_hooks = OrderedDict(own=lambda tensor: setattr(tensor, "_grad", tensor.grad + 1))
    x.backward()
    assert x.grad.item() == 4


def test_a_leaf_may_choose_the_dtype_of_its_gradient():
    x = leaf(1.0)
    x.grad_dtype = rl.float64
    (x * 2).backward()
    assert (x.grad.dtype, x.grad.item()) == (rl.float64, 2)
    with pytest.raises(RuntimeError, match="dtype float64"):
        x.grad = rl.ones(1)


class Seeing(Function):
    @staticmethod
    def forward(ctx, x, see):
        ctx.see = see
        return x.clone()

    @staticmethod
    def vjp(ctx, grad):
        return ctx.see(grad), None


@pytest.mark.parametrize("route", ["grad", "hook", "node", "function"])
def test_the_gradient_of_a_mean_can_be_viewed_and_written(route):
    x, seen = rl.ones(2, 2, requires_grad=True), []
    y = Seeing.apply(x, seen.append) if route == "function" else x * 1
    if route == "hook":
        y.register_hook(seen.append)
    if route == "node":
        y.grad_fn.register_prehook(seen.extend)
    total = y.mean(1) @ rl.tensor([2.0, -4.0])
    seen.extend(grad(total, y)) if route == "grad" else total.backward()
    assert seen[0].view(-1).clamp_(min=0).tolist() == [1, 1, 0, 0]


def test_a_function_runs_with_zeros_though_no_gradient_reaches_it():
    x = leaf(1.0)
    Seeing.apply(Seeing.apply(x, lambda grad: grad + 7), lambda grad: None).backward()
    assert x.grad.item() == 7


def test_a_function_may_box_its_gradients_and_drop_what_it_saved():
    class Frugal(Function):
        boxed_grads_call = clear_saved_tensors_on_access = True

        @staticmethod
        def forward(ctx, x):
            ctx.to_save = (x * 3,)
            ctx.save_for_forward(x)
            return x * 2, x * 4

        @staticmethod
        def backward(ctx, grads):
            (factor,) = ctx.saved_tensors
            with pytest.raises(RuntimeError, match="freed"):
                _ = ctx.saved_tensors
            return factor * sum(grads)

    assert grad(Frugal.apply(x := leaf(1.0))[0], x)[0].item() == 3


def test_grad_walks_no_further_back_than_its_inputs():
    old = leaf(1.0)
    for _ in range(50):
        old = old * 1
    assert len(nodes_behind([edge_of(old * old)], old.grad_fn.turn)) == 2
    assert grad(old * old, old)[0].item() == 2


def test_a_subclass_does_not_change_built_in_derivatives():
    class Odd(rl.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            assert not in_backward
            return super().__torch_function__(func, types, args, kwargs)

    in_backward, x = False, leaf(2.0)
    total = (x.as_subclass(Odd) ** 2).as_subclass(rl.Tensor)
    in_backward = True
    total.backward()
    assert (type(x.grad), x.grad.item()) == (rl.Tensor, 4)


def test_a_write_to_one_part_of_a_buffer_leaves_the_graph_of_another():
    buffer, x = rl.ones(2), leaf(0.0)
    x.data = buffer[:1]
    total = x * x
    buffer[1] = 5
    assert grad(total, x)[0].item() == 2


def test_saved_tensors_can_be_packed_and_keep_their_place_in_the_graph():
    packed = []
    with saved_tensors_hooks(lambda tensor: packed.append(tensor.tolist()) or packed[-1], rl.tensor):
        total = (x := leaf(2.0)) ** 3
    (slope,) = grad(total, x, create_graph=True)
    assert (packed, slope.item(), grad(slope, x)[0].item()) == ([[2]], 12, 12)
    with save_on_cpu():
        assert grad(x * x, x)[0].item() == 4


@pytest.mark.parametrize(
    ("pack", "unpack", "words"),
    [
        (lambda x: x.add_(1), lambda x: x, "in place"),
        (lambda x: x, lambda x: 1, "must return a tensor"),
        (lambda x: x, lambda x: x[:0], "shape"),
    ],
)
def test_faulty_hooks_for_saved_tensors_are_refused(pack, unpack, words):
    with pytest.raises((RuntimeError, TypeError), match=words), saved_tensors_hooks(pack, unpack):
        (leaf(1.0) * 1).sin().backward()


def test_a_write_that_autograd_refuses_does_not_happen():
    class Doubling(Function):
        @staticmethod
        def forward(ctx, x, in_place):
            return (ctx.mark_dirty(x) or x.mul_(2)) if in_place else x

    x = leaf(1.0)
    with pytest.raises(RuntimeError, match="leaf"):
        Doubling.apply(x, True)
    view = Doubling.apply(base := x.clone(), False)
    base.detach_()
    with pytest.raises(RuntimeError, match="cannot be modified"):
        view[:] += 1
    assert x.item() == base.item() == 1


def test_a_hook_for_the_end_waits_for_the_outermost_pass():
    x, inner, seen = leaf(1.0), leaf(1.0), []
    inner.register_hook(AfterPass(lambda: seen.append(x.grad)))
    Seeing.apply(x, lambda grad: inner.backward() or grad).backward()
    assert seen[0] is not None


@pytest.mark.parametrize(
    "call",
    [
        lambda x, kept: x @ kept.expand(3, 2, 2),
        lambda x, kept: rl.nn.functional.multilabel_soft_margin_loss(x, kept),
        lambda x, kept: rl.nn.functional.conv1d(kept, x[None], padding="same"),
        lambda x, kept: rl.nn.functional.instance_norm(x[None], weight=kept[0]) ** 3,
    ],
)
def test_what_pytorch_keeps_a_copy_of_may_be_overwritten(call):
    x, kept = leaf([1.0, 2.0], [4.0, 3.0]), rl.tensor([[0.5, 1.0], [0.25, 0.0]])
    total = call(x, kept).sum()
    (expected,) = grad(total, x, retain_graph=True)
    kept.zero_()
    assert grad(total, x)[0].tolist() == expected.tolist()


def test_a_hook_sees_the_accumulated_gradient():
    x, seen = rl.ones(1, requires_grad=True), []
    with x.register_post_accumulate_grad_hook(lambda leaf: seen.append(leaf.grad.item())):
        (x + x).backward()
        rl.autograd.grad(x * 5, x)
        (x * 3).backward(inputs=[x])
    x.backward()
    assert seen == [2, 5]


def test_a_result_is_no_view_of_its_operators_temporary():
    result = rl.kron(leaf(1.0, 2.0), rl.ones(2))
    part = result[:2]
    result.mul_(2)
    assert grad(part.sum(), result)[0].tolist() == [1, 1, 0, 0]


def test_the_gradient_of_a_contiguous_tensor_can_be_viewed():
    x = rl.arange(6.0).view(2, 3).requires_grad_()
    assert grad(x.sort(0).values[1].sum(), x)[0].view(-1).tolist() == [0, 0, 0, 1, 1, 1]
