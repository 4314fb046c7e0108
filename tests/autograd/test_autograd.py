"""How autograd behaves. The values of derivatives are checked in test_derivatives.py."""

import gc
import threading
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rushlight as rl
from rushlight.autograd import Function, GradcheckError, grad, gradcheck, gradgradcheck
from rushlight.autograd.function import once_differentiable


def leaf(*values, dtype=rl.float64):
    return rl.tensor(values, dtype=dtype, requires_grad=True)


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


class Cube(Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return 3 * x * x * grad


class Exp(Function):
    @staticmethod
    def forward(x, scale=1.0):
        return (x * scale).exp()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.scale = inputs[1]
        ctx.save_for_backward(output, None)

    @staticmethod
    def backward(ctx, grad):
        return grad * ctx.saved_tensors[0] * ctx.scale, None


class DoubleInPlace(Function):
    @staticmethod
    def forward(ctx, x):
        x.detach().numpy()[...] *= 2
        ctx.mark_dirty(x)
        return x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad


def function_of(forward, backward):
    return type("Custom", (Function,), {"forward": staticmethod(forward), "backward": staticmethod(backward)}).apply


class TestBackward:
    def test_gradients_add_up_and_only_leaves_keep_them(self):
        x = leaf(1, 2)
        for _ in range(2):
            y = x * x
            y.sum().backward()
        assert x.grad.tolist() == [4, 8]
        assert (x.is_leaf, y.is_leaf, y.grad, y.grad_fn.name()) == (True, False, None, "MulBackward0")

    def test_a_freed_graph_says_so_and_a_retained_one_runs_again(self):
        x = leaf(3)
        for y in (x * x, x.amax(), Cube.apply(x)):
            y.backward(retain_graph=True)
            y.backward()
            with pytest.raises(RuntimeError, match="second time"):
                y.backward()

    def test_inputs_and_grad_touch_nothing_else(self):
        x, y = leaf(2), leaf(5)
        middle = x * y
        assert grad(middle * middle, [middle, x], retain_graph=True)[1].item() == 100
        assert x.grad is None
        (middle * middle).backward(inputs=[middle, y])
        assert (x.grad, y.grad.item(), middle.grad.item()) == (None, 40, 20)

    def test_unused_inputs(self):
        x, unused = leaf(2), leaf(1, 1)
        with pytest.raises(RuntimeError, match="element 1 of 'inputs'"):
            grad(x + 1, [x, unused])
        assert grad(x + 1, [x, unused], allow_unused=True)[1] is None
        assert grad(x + 1, [x, unused], materialize_grads=True)[1].tolist() == [0, 0]

    def test_a_gradient_is_laid_out_like_its_leaf_and_shares_no_memory(self):
        x, seed = rl.zeros(3, 2).T.requires_grad_(), rl.ones(2, 3)
        (x + 1).backward(seed)
        x.grad.zero_()
        assert (x.grad.stride(), seed.sum().item()) == (x.stride(), 6)

    def test_adding_up_slices_changes_no_gradient_that_the_caller_holds(self):
        x, seed = leaf(1, 2), rl.ones(2, dtype=rl.float64)
        first, second = x[0], x[1]
        rl.autograd.backward([first, second, x + 1], [None, None, seed])
        assert (x.grad.tolist(), seed.tolist()) == ([2, 2], [1, 1])

    @pytest.mark.parametrize("fault", ["changed", "hook"])
    def test_an_error_ends_the_pass_and_keeps_the_gradients_that_were_whole(self, fault):
        x, y = leaf(1), leaf(2)
        y.grad = rl.tensor([7.0], dtype=rl.float64)
        early = x.exp()
        late = early + y
        late.retain_grad()
        if fault == "changed":
            early.detach().add_(1)
        else:
            early.register_hook(lambda grad: grad.float())
        with pytest.raises(RuntimeError, match="^exp: .* inplace" if fault == "changed" else "hook"):
            (late * 2).backward()
        assert (x.grad, y.grad.item(), late.grad.item(), rl.is_grad_enabled()) == (None, 9, 2, True)

    def test_an_index_that_changes_later_does_not_move_the_gradient(self):
        x, place = leaf(1, 2, 3), rl.tensor(0)
        total = x[place] + x[: place + 1].sum() + x.narrow(0, place, 1).sum() + x.select(0, place)
        place += 2
        total.backward()
        assert x.grad.tolist() == [4, 0, 0]

    def test_a_branch_not_taken_gives_no_nan_inside_one_operator(self):
        x = leaf(0, 0, 0)
        for y in (x.norm(), x.norm(3), x.std(), x.abs().sum(), (x**0).sum()):
            assert grad(y, x)[0].tolist() == [0, 0, 0]

    def test_ties_share_the_gradient(self):
        x = leaf(3, 1, 3)
        assert grad(x.max(), x)[0].tolist() == [0.5, 0, 0.5]
        assert grad(x.max(0).values, x)[0].tolist() == [1, 0, 0]

    @pytest.mark.kernels
    @given(st.integers(1, 3), st.integers(1, 90), st.sampled_from([1, 3, 19]), st.data())
    def test_overlapping_windows_of_every_kind_add_up(self, outer, length, inner, data):
        size = data.draw(st.integers(1, length))
        step = data.draw(st.integers(1, size + 1))
        x = rl.zeros(outer, length, inner, requires_grad=True)
        windows = x.unfold(1, size, step)
        seed = rl.randint(9, windows.shape).float()
        if data.draw(st.booleans()):
            seed = seed.permute(3, 2, 0, 1).contiguous().permute(2, 3, 1, 0)
        wanted = np.zeros(x.shape)
        for n in range(windows.size(1)):
            wanted[:, n * step : n * step + size] += seed[:, n].mT.numpy()
        np.testing.assert_array_equal(grad(windows, x, seed)[0].numpy(), wanted)

    def test_long_windows_do_not_depend_on_the_threads(self):
        x = rl.zeros(200_000, requires_grad=True)
        windows, found = x.unfold(0, 5, 2), []
        seed = rl.randn(windows.shape)
        for threads in (1, 3):
            rl.set_num_threads(threads)
            found.append(grad(windows, x, seed)[0])
        assert rl.equal(*found)
        assert rl.allclose(found[0], grad(x.as_strided(windows.shape, (2, 1)), x, seed)[0], atol=1e-6)


class TestWhatIsRecorded:
    def test_what_carries_no_gradient(self):
        x = leaf(1, 2)
        for y in (x.detach(), x.data, rl.tensor(x), x.new_tensor(x), x.view(rl.float64), x.long(), x > 0):
            assert not y.requires_grad

    def test_data_is_written_unseen(self):
        x = leaf(2)
        y = x * x
        x.data.mul_(2)
        assert grad(y, x)[0].item() == 8

    @pytest.mark.parametrize(
        "call",
        [
            lambda x: x.add_(1),
            lambda x: x[0].zero_(),
            lambda x: x.unsqueeze_(0),
            lambda x: x.uniform_(),
            lambda x: x.__setitem__([0], 1),
            lambda x: (x * 1).set_(rl.zeros(2, dtype=rl.float64)),
            lambda x: (x * 1).resize_(4),
            lambda x: (x * 1).resize_as_(rl.zeros(4)),
            lambda x: rl.add(x, 1, out=rl.empty(2)),
            lambda x: rl.sum(x, 0, out=rl.empty(())),
            lambda x: rl.var(x, out=rl.empty(())),
            lambda x: rl.max(x, 0, out=(rl.empty(()), rl.tensor(0))),
            lambda x: rl.full((2,), 0.0, out=x),
            lambda x: (x * 1).requires_grad_(False),
            lambda x: x.long().requires_grad_(),
        ],
    )
    def test_what_would_lose_a_gradient_is_refused(self, call):
        x = leaf(1, 2)
        with pytest.raises(RuntimeError, match="grad"):
            call(x)
        assert x.tolist() == [1, 2]

    def test_a_leaf_that_is_given_new_data_gets_gradients_to_match(self):
        x = leaf(1, 2)
        x.data = rl.ones(3)
        assert grad(x.sum(), x)[0].dtype == rl.float32
        with rl.no_grad():
            x.resize_(1)
        assert grad(x.sum(), x)[0].shape == (1,)

    def test_detach_in_place_cuts_the_graph(self):
        y = leaf(1) * 2
        assert (y.detach_().requires_grad, y.grad_fn) == (False, None)

    def test_a_saved_tensor_that_changes_shape_is_noticed(self):
        x, weight = rl.ones(2, 2, requires_grad=True), rl.tensor([[1.0, 2.0], [3.0, 4.0]])
        y = (x * weight).sum()
        weight.t_()
        with pytest.raises(RuntimeError, match=r"^mul: "):
            y.backward()

    def test_a_view_outlives_new_data_for_its_base(self):
        x = leaf(1, 2)
        base = x * 2
        view = base[:1]
        base.data = rl.zeros(2, dtype=rl.float64)
        base.mul_(3)
        assert grad(view, x)[0].tolist() == [2, 0]

    def test_meta_tensors_have_gradients(self):
        x = rl.ones(4, 6, device="meta", requires_grad=True)
        (x[1:].unfold(1, 3, 1).amax(-1).flip(0).var(1).sum() + x.chunk(2)[0].tril().mean()).backward()
        assert (x.grad.shape, x.grad.device.type) == (x.shape, "meta")


class TestModes:
    def test_modes_nest_and_decorate(self):
        x = leaf(1)
        with rl.no_grad():
            assert not (x * 2).requires_grad
            assert rl.enable_grad()(lambda: x * 2)().requires_grad
        with rl.inference_mode(), rl.enable_grad():
            assert not (x * 2).requires_grad
        with rl.set_grad_enabled(False):
            assert not rl.is_grad_enabled()
        assert rl.is_grad_enabled()

    def test_a_decorated_generator_records_nothing_only_while_it_runs(self):
        @rl.no_grad()
        def states():
            yield from (rl.is_grad_enabled() for _ in range(2))

        assert [(inside, rl.is_grad_enabled()) for inside in states()] == [(False, True)] * 2

    def test_a_mode_belongs_to_one_thread(self):
        seen = []
        with rl.inference_mode():
            thread = threading.Thread(target=lambda: seen.append((leaf(1) * 2).requires_grad))
            thread.start()
            thread.join()
        assert seen == [True]

    def test_threads_that_share_a_leaf_lose_nothing(self):
        x = rl.zeros(300_000, requires_grad=True)
        threads = [threading.Thread(target=lambda: [(x * 1).sum().backward() for _ in range(10)]) for _ in range(3)]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
        assert (x.grad == 30).all()


class TestHooks:
    def test_hooks_run_in_order_until_removed(self):
        x = leaf(1)
        handle = x.register_hook(lambda grad: grad + 1)
        x.register_hook(lambda grad: grad * 10)
        (x * 2).backward()
        handle.remove()
        assert (x.grad.item(), grad(x * 2, x)[0].item()) == (30, 20)

    def test_a_hook_sees_the_value_that_it_was_put_on_and_retain_grad_the_latest(self):
        y, seen = leaf(1) * 1, []
        y.retain_grad()
        y.register_hook(lambda grad: seen.append(grad.item()))
        y.mul_(3)
        y.register_hook(lambda grad: grad * 2)
        y.backward()
        assert (seen, y.grad.item(), y.retains_grad) == ([6], 2, True)

    def test_a_view_retains_its_gradient_across_a_write_to_its_base(self):
        base = leaf(1, 2) * 1
        view = base[:1]
        view.retain_grad()
        base.mul_(2)
        (view * 5).backward()
        assert view.grad.tolist() == [5]


@pytest.mark.usefixtures("no_collector")
class TestLifetimes:
    @pytest.mark.parametrize(
        "step",
        [
            rl.tanh,
            Exp.apply,
            lambda y: y.amax(0, True),
            lambda y: (y * 1).tanh_(),
            lambda y: (y * 1)[:].tanh_(),
            lambda y: DoubleInPlace.apply(y / 2),
        ],
    )
    def test_a_deep_graph_runs_and_is_freed_with_no_collector(self, step):
        y = x = leaf(0.5)
        y = y * 1
        first = weakref.ref(y.grad_fn)
        for _ in range(3000):
            y = step(y)
        y.backward(retain_graph=True)
        assert x.grad is not None
        del y
        assert first() is None

    def test_a_pass_frees_what_was_saved(self):
        weight = rl.ones(3)
        y, saved = (leaf(1, 2, 3) * weight).sum(), weakref.ref(weight)
        del weight
        assert saved() is not None
        y.backward()
        assert saved() is None


class TestFunction:
    @pytest.mark.parametrize(
        "function",
        [
            Cube.apply,
            Exp.apply,
            lambda x: Exp.apply(x, scale=0.5),
            lambda x: DoubleInPlace.apply(x * x),
            lambda x: DoubleInPlace.apply((x * x)[1:])._base,
        ],
    )
    def test_both_styles_differentiate_twice(self, function):
        assert gradcheck(function, leaf(0.3, -1.2))
        assert gradgradcheck(function, leaf(0.3, -1.2))

    def test_the_context(self):
        def forward(ctx, x, fixed, number):
            ctx.edges = ctx.name = "the user's own"
            ctx.recording = rl.is_grad_enabled()
            return x * fixed

        y = function_of(forward, lambda ctx, grad: (grad, None, None))(leaf(1), rl.ones(1), 3)
        assert (y.grad_fn.needs_input_grad, y.grad_fn.recording) == ((True, False, False), False)
        y.backward()

    @pytest.mark.parametrize("materializes", [True, False])
    def test_unused_and_constant_outputs(self, materializes):
        seen = []

        def forward(ctx, x):
            ctx.mark_non_differentiable(constant := x.sign())
            ctx.set_materialize_grads(materializes)
            return x * 2, x * 3, constant, "label"

        def backward(ctx, *grads):
            seen.extend(None if each is None else each.item() for each in grads)

        used, unused, constant, label = function_of(forward, backward)(leaf(1))
        assert (unused.requires_grad, constant.requires_grad, label) == (True, False, "label")
        used.backward()
        assert seen == ([1, 0, 0, None] if materializes else [1, None, None, None])

    def test_a_returned_input_stays_a_leaf_and_is_not_written_past_the_function(self):
        reverse, x = function_of(lambda ctx, x: x, lambda ctx, grad: -grad), leaf(1)
        assert (grad(reverse(x), x)[0].item(), x.is_leaf) == (-1, True)
        with pytest.raises(RuntimeError, match="CustomBackward"):
            reverse(x * 1).mul_(2)
        y = reverse(base := x * 1)
        base.mul_(2)
        with pytest.raises(RuntimeError, match="CustomBackward"):
            y.backward()

    def test_changes_to_saved_and_dirty_tensors_are_noticed(self):
        x = leaf(1) * 1
        y = Cube.apply(x)
        DoubleInPlace.apply(x)
        with pytest.raises(RuntimeError, match=r"^CubeBackward: .* inplace"):
            y.backward()
        with pytest.raises(RuntimeError, match="leaf"):
            DoubleInPlace.apply(leaf(1))

    @pytest.mark.parametrize(
        ("backward", "message"),
        [
            (lambda ctx, grad: grad, "returned 1 gradients"),
            (lambda ctx, grad: (grad, grad), "must be None"),
            (lambda ctx, grad: (1.0, None), "must be a tensor"),
            (lambda ctx, grad: (rl.ones(3), None), "shape"),
        ],
    )
    def test_a_wrong_backward_is_named(self, backward, message):
        with pytest.raises((RuntimeError, TypeError), match=f"^CustomBackward: .*{message}"):
            function_of(lambda ctx, x, n: x.sum(), backward)(leaf(1, 2).view(1, 2), 0).backward()

    def test_once_differentiable(self):
        x = leaf(3)
        y = function_of(lambda ctx, x: x * 2, once_differentiable(lambda ctx, grad: grad * 2))(x)
        (first,) = grad(y * y, x, create_graph=True)
        assert first.item() == 24
        with pytest.raises(RuntimeError, match="once_differentiable"):
            first.backward()

    def test_a_backward_may_run_another(self):
        def backward(ctx, seed):
            with rl.enable_grad():
                return grad(ctx.x.sin(), ctx.x, seed)

        def forward(ctx, x):
            ctx.x = x.detach().requires_grad_()
            return x.sin()

        assert gradcheck(function_of(forward, backward), leaf(0.3, 2))


class TestGradcheck:
    @pytest.mark.parametrize(
        "wrong", [function_of(lambda ctx, x: x * 2, lambda ctx, grad: grad * 2.1), lambda x: x.detach() * 2]
    )
    def test_a_wrong_or_dropped_gradient_fails(self, wrong):
        x = leaf(1, 2)
        with pytest.raises(GradcheckError, match=r"output 0 at \[0\] by input 0 at \[0\]"):
            gradcheck(wrong, x)
        assert not gradcheck(wrong, x, raise_exception=False)
        assert (x.tolist(), x.grad) == ([1, 2], None)

    def test_a_gradient_that_changes_from_run_to_run_fails(self):
        noisy = function_of(lambda ctx, x: x * 2, lambda ctx, grad: grad * 2 + rl.rand_like(grad) * 1e-9)
        assert not gradcheck(noisy, leaf(1), raise_exception=False)
        assert gradcheck(noisy, leaf(1), nondet_tol=1e-8)

    def test_a_dropped_second_derivative_fails(self):
        def forward(ctx, x):
            ctx.slope = 2 * x
            return x * x

        square = function_of(forward, lambda ctx, grad: grad * ctx.slope)
        assert gradcheck(square, leaf(1, 2))
        assert not gradgradcheck(square, leaf(1, 2), raise_exception=False)


def test_a_view_made_under_no_grad_cannot_be_written_outside_it():
    base = rl.ones(2, requires_grad=True) * 2
    with rl.no_grad():
        view = base[1:]
    with pytest.raises(RuntimeError, match="made under no_grad"):
        view.mul_(3)
    assert base.tolist() == [2, 2]


def test_the_tensor_constructor_keeps_the_graph():
    x = rl.ones(2, requires_grad=True)
    rl.Tensor(x * 3).sum().backward()
    assert x.grad.tolist() == [3, 3]


def test_a_write_to_a_reshaped_copy_keeps_the_gradient_of_the_rest():
    x = rl.ones(2, 3, requires_grad=True)
    y = x.t().reshape(6)
    y[1:3].mul_(2)
    y.sum().backward()
    assert x.grad.tolist() == [[1, 2, 1], [2, 1, 1]]


def test_an_augmented_assignment_to_a_slice_of_one_row_is_no_overlap():
    x = leaf([[1, 2], [3, 4]], [[5, 6], [7, 8]])
    y = (x * 1).mT
    y[1:] *= 3
    y.sum().backward()
    assert x.grad.tolist() == [[[1, 1], [1, 1]], [[3, 3], [3, 3]]]


def test_unbinding_an_empty_dimension_gives_no_pieces():
    assert rl.ones(3, 0, requires_grad=True).unbind(1) == ()


def test_a_comparison_takes_out_though_an_argument_requires_grad():
    x, mask = leaf(-1, 2), rl.empty(2, dtype=rl.bool)
    assert rl.gt(x, 0, out=mask).tolist() == [False, True]
    with pytest.raises(RuntimeError, match="out"):
        rl.neg(x, out=rl.empty(2, dtype=rl.int64))


def test_a_view_that_is_detached_in_place_stays_detached():
    assert not leaf(1, 2, 3).median().detach_().requires_grad
    base = leaf(1, 2, 3) * 1
    view = base[1:].detach_()
    base.mul_(2)
    assert (view.tolist(), view.requires_grad, (view * 2).requires_grad) == ([4, 6], False, False)


def test_the_dividend_of_a_remainder_may_be_changed_afterwards():
    x = leaf(-1, 5)
    angle = x * 1
    wrapped = angle % 3
    angle += 1
    assert grad(wrapped.sum(), x)[0].tolist() == [1, 1]


def test_the_values_of_max_get_the_gradient_of_a_view_that_was_written_to():
    values = leaf([1, 2], [3, 0]).max(0).values
    part = values[1:].mul_(2)
    assert grad(part.sum(), values)[0].tolist() == [0, 1]


def test_a_write_to_data_that_was_saved_is_noticed():
    w, x = rl.ones(2, requires_grad=True), rl.ones(2)
    data = x.data
    through_data, through_x = (w * data).sum(), (w * x).sum()
    data[1:].detach().mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        through_data.backward()
    through_x.backward()  # as in PyTorch, `.data` is the way to write unnoticed by whoever saved `x`
    assert w.grad.tolist() == [1, 2]
