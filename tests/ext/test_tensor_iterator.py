"""`ext.TensorIterator`. conformance/test_iterator.py compares its choices with PyTorch's."""

import ctypes
import threading

import numpy as np
import pytest

import rushlight as rl
from rushlight.ext import TensorIterator

pytestmark = pytest.mark.kernels

Loop = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p), ctypes.POINTER(ctypes.c_int64), ctypes.c_int64)


def row(address, stride, count, dtype=np.float32):
    memory = (ctypes.c_char * (stride * (count - 1) + np.dtype(dtype).itemsize)).from_address(address)
    return np.ndarray(count, dtype, memory, strides=(stride,))


@Loop
def subtract(data, strides, n):
    out, a, b = (row(data[k], strides[k], n) for k in range(3))
    out[:] = a - b


@Loop
def accumulate(data, strides, n):
    total = row(data[0], 4, 1 if strides[0] == 0 else n)
    values = row(data[1], strides[1], n)
    total[:] = total + (values.sum() if strides[0] == 0 else values)


def numbers(*shape, dtype=rl.float32):
    return (rl.arange(int(np.prod(shape))) % 17).to(dtype).view(shape)


def test_orders_merges_and_allocates():
    it = TensorIterator(outputs=[None], inputs=[numbers(2, 3, 4).permute(2, 0, 1)], const_inputs=[numbers(2, 3)])
    assert (it.shape, it.ndim, it.numel, it.noutputs, it.ninputs, it.ntensors) == ((4, 6), 2, 24, 1, 2, 3)
    assert [it.strides(k) for k in range(3)] == [(4, 16), (4, 16), (0, 4)]
    assert it.element_strides(2) == (0, 1)
    assert (it.output().shape, it.output().stride()) == ((4, 2, 3), (1, 12, 4))
    assert (it.common_dtype, it.device(), it.is_contiguous) == (rl.float32, rl.device("cpu"), False)


@pytest.mark.parametrize("loop", [subtract, rl.kernel(lambda a, b: a - b), lambda a, b: a - b, rl.sub])
@pytest.mark.parametrize("shape", [(), (0, 3), (5, 3), (300, 200)], ids=str)
def test_runs(loop, shape):
    rl.set_num_threads(4)
    a, b = numbers(*shape[::-1]).t(), numbers(*shape[1:])
    assert rl.equal(TensorIterator(outputs=[None], inputs=[a, b]).run(loop), a - b)


@pytest.mark.parametrize("loop", [subtract, rl.sub])
def test_converts_for_each_run(loop):
    a, b, out = numbers(9, dtype=rl.int32), rl.tensor(0.5), rl.zeros(9, dtype=rl.float64)
    it = TensorIterator(
        outputs=[out], inputs=[a, b], promote_inputs_to_common_dtype=True, cast_common_dtype_to_outputs=True
    )
    assert [it.dtype(k) for k in range(3)] == [rl.float32] * 3
    assert rl.equal(it.input(), a.float())
    for _ in range(2):
        a += 1
        assert it.run(loop) is out
        assert rl.equal(out, a - 0.5)


def test_several_outputs_of_their_own_dtypes():
    x, signs = numbers(40) - 8, rl.empty(0, dtype=rl.int8)
    it = TensorIterator(outputs=[None, signs], inputs=[x], check_all_same_dtype=False)
    magnitudes, _ = it.run(lambda x: (abs(x), -1 if x < 0 else 1))
    assert rl.equal(magnitudes * signs, x)


@pytest.mark.parametrize("loop", [accumulate, lambda total, x: total + x])
@pytest.mark.parametrize("dims", [(0,), (1,), (0, 2), (0, 1, 2)], ids=str)
def test_reductions_do_not_race(loop, dims):
    rl.set_num_threads(4)
    x = numbers(50, 30, 70)
    expected = x.sum(dims, keepdim=True)
    it = TensorIterator(outputs=[rl.zeros_like(expected)], inputs=[x], is_reduction=True, resize_outputs=False)
    assert rl.equal(it.run(loop), expected)


def test_an_output_that_overlaps_itself_goes_in_order():
    rl.set_num_threads(4)
    totals = rl.zeros(50_002)
    windows = totals.unfold(0, 3, 1)
    TensorIterator(outputs=[windows], inputs=[windows]).run(lambda x: x + 1)
    assert totals.tolist() == [1, 2] + [3] * 49_998 + [2, 1]


def test_an_input_is_read_before_it_is_overwritten():
    x = numbers(200)
    expected = x[:-2:2] + 1
    TensorIterator(outputs=[x[2::2]], inputs=[x[:-2:2]]).run(lambda x: x + 1)
    assert rl.equal(x[2::2], expected)


def test_without_parallel_this_thread_goes_in_order():
    rl.set_num_threads(4)
    x, calls = rl.zeros(100_000), []
    loop = Loop(lambda data, strides, n: calls.append((threading.get_ident(), data[0], n)))
    assert TensorIterator(inputs=[x]).run(loop, parallel=False) == ()
    threads, starts, counts = zip(*calls, strict=True)
    assert set(threads) == {threading.get_ident()}
    assert list(starts) == [x.data_ptr() + 4 * sum(counts[:n]) for n in range(len(calls))]
    assert sum(counts) == 100_000


def test_a_squashed_dimension_is_left_to_the_loop():
    x, out = numbers(4, 5, 3), rl.empty(4, 5, 3)

    @Loop
    def running_sums(data, strides, n):
        for i in range(n):
            row(data[0] + i * strides[0], 12, 5)[:] = row(data[1] + i * strides[1], 12, 5).cumsum()

    it = TensorIterator(outputs=[out], inputs=[x], static_shape=x.shape, squash_dims=[1], resize_outputs=False)
    assert it.shape == (3, 4)
    assert rl.equal(it.run(running_sums), x.cumsum(1))


def test_a_failing_kernel_leaves_the_output():
    out = rl.zeros(100, dtype=rl.int64)
    with pytest.raises(RuntimeError, match="division by zero"):
        TensorIterator(outputs=[out], inputs=[99 - rl.arange(100)]).run(lambda n: 1000 // n)
    assert not out.any()


def test_autograd_sees_the_write():
    x, w = rl.ones(3), rl.ones(3, requires_grad=True)
    product = (x * w).sum()
    with pytest.raises(NotImplementedError, match="no derivative"):
        TensorIterator(outputs=[x], inputs=[w]).run(rl.neg)
    with rl.no_grad():
        TensorIterator(outputs=[x], inputs=[w]).run(rl.neg)
    with pytest.raises(RuntimeError, match="place"):
        product.backward()


X = rl.zeros(6)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"inputs": [X, X.long()]}, "int64 beside float32"),
        ({"outputs": [X[:3]], "inputs": [X[1:4]]}, "partly overlaps"),
        ({"outputs": [rl.zeros(1).expand(6)], "inputs": [X]}, "share one memory location"),
        ({"outputs": [rl.zeros(1)], "inputs": [X], "resize_outputs": False}, "broadcast shape"),
        ({"outputs": [None], "inputs": [X], "is_reduction": True}, "no output can be None"),
        ({"inputs": [X], "static_shape": [7], "resize_outputs": False}, "does not cover"),
        ({"inputs": [X], "static_shape": [6], "squash_dims": [1], "resize_outputs": False}, "'squash_dims'"),
        ({"inputs": [X, rl.zeros(5)]}, "do not broadcast"),
        ({"inputs": [X.to("meta")]}, "on the CPU"),
        ({"inputs": [X] * 25}, "at most 24"),
    ],
)
def test_refuses_to_build(options, problem):
    with pytest.raises(RuntimeError, match=f"^TensorIterator: .*{problem}"):
        TensorIterator(**options)


@pytest.mark.parametrize("loop", [Loop(), 1234, lambda x: (x, x), lambda x, y: x])
def test_refuses_to_run(loop):
    with pytest.raises(TypeError):
        TensorIterator(outputs=[None], inputs=[X]).run(loop)
