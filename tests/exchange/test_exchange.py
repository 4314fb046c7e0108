"""Sharing memory through DLPack, buffers and NumPy's functions."""

import array
import ctypes
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import rushlight as rl

NUMPY_DTYPES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128".split()
# Byte offsets in DLPack's versioned structure.
MAJOR, DELETER, FLAGS, DEVICE_TYPE, RANK, TYPE_CODE, LANES, STRIDES, BYTE_OFFSET = 0, 16, 24, 40, 48, 52, 54, 64, 72

python_function = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
capsule_pointer = python_function(("PyCapsule_GetPointer", ctypes.pythonapi))
rename_capsule = python_function(("PyCapsule_SetName", ctypes.pythonapi))


def field(capsule, offset, kind):
    return kind.from_address(capsule_pointer(capsule, b"dltensor_versioned") + offset)


def versioned(tensor, **options):
    return tensor.__dlpack__(max_version=(1, 0), **options)


class OldProducer:
    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()


@pytest.mark.parametrize("name", NUMPY_DTYPES)
def test_dlpack_shares_memory_both_ways(name):
    source = np.arange(24).astype(name).reshape(2, 3, 4).transpose(2, 0, 1)[1::2]
    tensor = rl.from_dlpack(source)
    assert (tensor.dtype, tensor.stride(), tensor.tolist()) == (getattr(rl, name), (2, 12, 4), source.tolist())
    assert np.from_dlpack(tensor).__array_interface__ == source.__array_interface__


@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (1,) * 20])
def test_dlpack_takes_odd_shapes(shape):
    assert np.from_dlpack(rl.ones(shape)).tolist() == np.ones(shape).tolist()
    assert rl.from_dlpack(np.ones(shape)).shape == shape


def test_dlpack_carries_bfloat16():
    tensor = rl.tensor([1.5], dtype=rl.bfloat16)
    capsule = versioned(tensor)
    assert field(capsule, TYPE_CODE, ctypes.c_uint8).value == 4
    result = rl.from_dlpack(capsule)
    assert (result.dtype, result.data_ptr()) == (rl.bfloat16, tensor.data_ptr())


@pytest.mark.parametrize("export", [rl.to_dlpack, versioned])
def test_a_capsule_pins_the_storage_until_it_or_its_taker_goes(export):
    tensor = rl.ones(3)
    capsule = export(tensor)
    with pytest.raises(RuntimeError, match="cannot grow"):
        tensor.resize_(1000)
    del capsule
    assert tensor.untyped_storage().resizable()
    capsule = export(tensor)
    taken = rl.from_dlpack(capsule)
    with pytest.raises(RuntimeError, match="not been used"):
        rl.from_dlpack(capsule)
    del capsule
    assert not tensor.untyped_storage().resizable()
    del taken
    assert tensor.untyped_storage().resizable()


def test_the_producer_lives_as_long_as_any_view():
    source = np.ones(3)
    alive, view = weakref.ref(source), rl.from_dlpack(source)[1:]
    del source
    assert alive() is not None
    del view
    assert alive() is None


def test_the_deleter_runs_on_another_thread_without_the_gil():
    tensor = rl.ones(3)
    capsule = versioned(tensor)
    deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(field(capsule, DELETER, ctypes.c_void_p).value)
    thread = threading.Thread(target=deleter, args=[capsule_pointer(capsule, b"dltensor_versioned")])
    rename_capsule(capsule, b"used_dltensor_versioned")
    thread.start()
    thread.join()
    assert tensor.untyped_storage().resizable()


def test_python_exits_with_loans_outstanding():
    program = "import numpy as n, rushlight as r; a = r.from_dlpack(n.from_dlpack(r.zeros(3))); c = r.to_dlpack(a)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_read_only_memory_stays_read_only():
    source = np.frombuffer(bytes(8))
    tensor = rl.from_dlpack(source)
    assert not np.from_dlpack(tensor).flags.writeable
    rl.from_dlpack(rl.to_dlpack(tensor)).fill_(1)  # an old capsule cannot say so, and holds a copy
    assert source[0] == 0
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__(copy=False)
    assert (tensor.fill_(1).item(), source[0]) == (1, 0)


def test_copies_are_made_only_on_request():
    tensor = rl.ones(3)
    for producer in (lambda: tensor, lambda: OldProducer(tensor), lambda: rl.to_dlpack(tensor)):
        assert rl.from_dlpack(producer(), device="cpu", copy=False).data_ptr() == tensor.data_ptr()
        assert rl.from_dlpack(producer(), copy=True).data_ptr() != tensor.data_ptr()
    capsule = versioned(tensor, copy=True)
    assert field(capsule, FLAGS, ctypes.c_uint64).value == 2


def test_a_reversed_array_must_be_copied():
    backwards = np.arange(3)[::-1]
    with pytest.raises(BufferError, match="reversed"):
        rl.from_dlpack(backwards)
    assert rl.from_dlpack(backwards, copy=True).tolist() == [2, 1, 0]
    assert rl.from_dlpack(backwards[:1]).tolist() == [2]


def test_absent_strides_are_row_major_and_the_byte_offset_counts():
    capsule = versioned(rl.arange(8).as_strided((2, 3), (1, 2)))
    field(capsule, STRIDES, ctypes.c_void_p).value = None
    field(capsule, BYTE_OFFSET, ctypes.c_uint64).value = 16
    assert rl.from_dlpack(capsule).tolist() == [[2, 3, 4], [5, 6, 7]]


@pytest.mark.parametrize(("offset", "value"), [(MAJOR, 2), (DEVICE_TYPE, 10), (RANK, 129), (TYPE_CODE, 3), (LANES, 4)])
def test_a_capsule_that_cannot_be_taken_is_refused_and_freed(offset, value):
    tensor = rl.ones(3)
    capsule = versioned(tensor)
    field(capsule, offset, ctypes.c_uint8).value = value
    with pytest.raises(BufferError, match="from_dlpack"):
        rl.from_dlpack(capsule)
    del capsule
    assert tensor.untyped_storage().resizable()


def test_bad_dlpack_arguments():
    tensor = rl.ones(3)
    assert tensor.__dlpack_device__() == (1, 0)
    with pytest.raises(ValueError, match="'stream'"):
        tensor.__dlpack__(stream=1)
    with pytest.raises(BufferError, match="'dl_device'"):
        tensor.__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="detach"):
        np.from_dlpack(tensor.requires_grad_())
    with pytest.raises(RuntimeError, match="__dlpack__"):
        rl.from_dlpack([1.0])


def test_frombuffer_shares_memory_and_holds_it_in_place():
    source = array.array("h", [1, 2, 3, 4])
    tensor = rl.frombuffer(source, dtype=rl.int16, count=2, offset=2)
    tensor.neg_()
    assert source.tolist() == [1, -2, -3, 4]
    with pytest.raises(BufferError):
        source.append(5)
    del tensor
    source.append(5)


def test_frombuffer_takes_unaligned_and_read_only_memory():
    tensor = rl.frombuffer(b"x" + np.arange(40, dtype=np.float32).tobytes(), dtype=rl.float32, offset=1)
    assert (tensor + 1).tolist() == list(range(1, 41))
    assert tensor.neg_()[-1] == -39


@pytest.mark.parametrize(
    ("buffer", "options", "argument"),
    [
        (3, {}, "buffer"),
        (memoryview(bytes(8))[::2], {}, "buffer"),
        (bytes(7), {}, "buffer"),
        (b"", {}, "offset"),
        (bytes(8), {"offset": -4}, "offset"),
        (bytes(8), {"count": 3}, "count"),
        (bytes(8), {"count": 0}, "count"),
    ],
)
def test_bad_frombuffer_arguments(buffer, options, argument):
    with pytest.raises(ValueError, match=f"frombuffer: argument '{argument}'"):
        rl.frombuffer(buffer, dtype=rl.int32, **options)


@pytest.mark.parametrize("size", [3, 5_000_000])
def test_an_unaligned_array_is_shared(size):
    array = np.frombuffer(np.zeros(4 * size + 2, np.uint8), np.float32, size, offset=2)
    tensor = rl.from_numpy(array)
    rl.add(rl.ones(size), 1, out=tensor).mul_(tensor)
    assert (array.min(), array.max(), tensor.mean().item()) == (4, 4, 4)


def test_numpy_ufuncs_give_tensors():
    for result, kind, expected in (
        (np.sqrt(rl.tensor([4.0])), rl.float32, [2]),
        (np.sqrt(rl.tensor(4.0)), rl.float32, 2),
        (np.add(np.ones(1), rl.ones(1)), rl.float64, [2]),
        (np.isnan(rl.ones(1)), rl.bool, [False]),
    ):
        assert (type(result), result.dtype, result.tolist()) == (rl.Tensor, kind, expected)


@pytest.mark.parametrize("view_of", [rl.conj, lambda z: z.conj().imag], ids=["conj", "neg"])
def test_a_lazy_view_never_passes_for_its_memory(view_of):
    view = view_of(rl.tensor([1 + 2j]))
    plain = view.clone()
    for export in (rl.Tensor.numpy, np.asarray, np.from_dlpack, rl.to_dlpack):
        with pytest.raises((RuntimeError, BufferError), match="bit set"):
            export(view)
    assert view.numpy(force=True).tolist() == np.from_dlpack(view, copy=True).tolist() == plain.tolist()
    assert repr(view) == repr(plain)
    assert repr(view.expand(2000)) == repr(plain.expand(2000))
