"""Describes a call by words, so that two calls with the same words differ only in their tensors' memory.

An object stands for itself by its address, so whoever keeps the words must keep the callee and the keywords too.
"""

import cython
from cython import address, cast
from cython.cimports.cpython.unicode import PyUnicode_DATA, PyUnicode_GET_LENGTH, PyUnicode_KIND
from cython.cimports.libc.string import memcpy
from cython.cimports.rushlight._core.dtypes import default_floating, dtype
from cython.cimports.rushlight._core.native import (
    Arguments,
    Borrowed,
    PySequence_Fast_GET_SIZE,
    PySequence_Fast_ITEMS,
    SlicePointer,
    i64,
    is_small_int,
    small_int,
    u64,
)
from cython.cimports.rushlight._core.pool import thread_count
from cython.cimports.rushlight._core.signatures import MOST_TENSORS, MOST_WORDS, SignaturePointer
from cython.cimports.rushlight._core.tensor import Flag, TensorBase, is_outdated, is_tensor

from rushlight._core import hooks
from rushlight._core.memory_formats import memory_format
from rushlight._core.size import Size

SIZE = cython.declare(object, Size)
MEMORY_FORMAT = cython.declare(object, memory_format)

# The low bits of a value's first word. An address has zeros there.
INT = cython.declare(i64, 1)
FLOAT = cython.declare(i64, 2)
TEXT = cython.declare(i64, 3)
SEQUENCE = cython.declare(i64, 4)
SLICE = cython.declare(i64, 5)
TENSOR = cython.declare(i64, 6)

# Each word has its own odd multiplier, so that no product waits for another.
FACTORS = cython.declare(u64[MOST_WORDS])
for _place in range(MOST_WORDS):
    FACTORS[_place] = pow(0x9E3779B97F4A7C15, _place + 1, 1 << 64)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def add(signature: SignaturePointer, word: i64) -> cython.bint:
    if signature.length == MOST_WORDS:
        return False
    signature.words[signature.length] = word
    signature.length += 1
    return True


@cython.cfunc
@cython.inline
@cython.nonecheck(False)
@cython.exceptval(check=False)
def add_tensor(signature: SignaturePointer, tensor: TensorBase, records: cython.bint) -> cython.bint:
    """A tensor's offset counts only beside another of the same storage."""
    place, rank = signature.count, tensor.ndim
    if tensor._flags & ~Flag.REQUIRES_GRAD or is_outdated(tensor) or (records and tensor._flags):
        return False
    if place == MOST_TENSORS or signature.length + 2 * rank + 2 > MOST_WORDS:
        return False
    first, same = place, place
    for n in range(place - 1, -1, -1):
        if cast(TensorBase, signature.tensors[n])._storage is tensor._storage:
            first = n
            same = n if signature.tensors[n] == cast(Borrowed, tensor) else same
    signature.tensors[place], signature.first_with_storage[place] = cast(Borrowed, tensor), first
    signature.count += 1
    words = signature.words + signature.length
    words[0] = (
        (((cast(i64, rank) << 8 | tensor.dtype._code) << 8 | tensor._flags) << 8 | first) << 8 | same
    ) << 3 | TENSOR
    for d in range(rank):
        words[2 * d + 1], words[2 * d + 2] = tensor.sizes[d], tensor.strides[d]
    signature.length += 2 * rank + 1
    return first == place or add(signature, tensor.offset - cast(TensorBase, signature.tensors[first]).offset)


@cython.cfunc
@cython.exceptval(check=False)
def add_text(signature: SignaturePointer, text: object) -> cython.bint:
    length = PyUnicode_GET_LENGTH(text)
    words = length // 8 + 1
    if PyUnicode_KIND(text) != 1 or signature.length + words >= MOST_WORDS:
        return False
    add(signature, length << 3 | TEXT)
    signature.words[signature.length + words - 1] = 0
    memcpy(signature.words + signature.length, PyUnicode_DATA(text), length)
    signature.length += words
    return True


@cython.cfunc
@cython.exceptval(check=False)
def add_other(signature: SignaturePointer, value: object, records: cython.bint) -> cython.bint:
    bits: i64 = 0
    number: cython.double
    kind = type(value)
    if value is None or kind is bool or kind is dtype or value is Ellipsis or kind is MEMORY_FORMAT:
        return add(signature, cast(i64, cast(Borrowed, value)))  # none of these is ever freed
    if kind is tuple or kind is list or kind is SIZE:
        length = PySequence_Fast_GET_SIZE(value)
        mark = length << 2 | (kind is list) << 1 | (kind is tuple)
        return add(signature, mark << 3 | SEQUENCE) and add_all(
            signature, PySequence_Fast_ITEMS(value), length, records
        )
    if kind is float:
        number = value
        memcpy(address(bits), address(number), 8)
        return add(signature, FLOAT) and add(signature, bits)
    if kind is str:
        return add_text(signature, value)
    if kind is slice:
        fields = cast(SlicePointer, cast(Borrowed, value))
        return add(signature, SLICE) and add_all(signature, address(fields.start), 3, records)
    if is_tensor(value):
        return add_tensor(signature, cast(TensorBase, value), records)
    return kind is hooks.device and value._text == "cpu" and add(signature, cast(i64, cast(Borrowed, kind)))


@cython.cfunc
@cython.exceptval(check=False)
def add_all(
    signature: SignaturePointer, values: Arguments, count: cython.Py_ssize_t, records: cython.bint
) -> cython.bint:
    for n in range(count):
        if is_small_int(cast(object, values[n])):
            if not add(signature, small_int(cast(object, values[n])) << 3 | INT):
                return False
        elif not add_other(signature, cast(object, values[n]), records):
            return False
    return True


@cython.nonecheck(False)
def describe_call(
    signature: SignaturePointer,
    callee: object,
    args: Arguments,
    count: cython.Py_ssize_t,
    names: Borrowed,
    records: cython.bint,
) -> cython.bint:
    """False if the words cannot hold all that matters. `records` says whether this thread records for autograd."""
    keywords = PySequence_Fast_GET_SIZE(cast(object, names)) if names else 0
    signature.length, signature.count = 2, 0
    signature.words[0] = cast(i64, cast(Borrowed, callee))
    signature.words[1] = (((count << 16 | keywords) << 16 | thread_count) << 8 | default_floating._code) << 1 | records
    for n in range(keywords):
        if not add(signature, cast(i64, PySequence_Fast_ITEMS(cast(object, names))[n])):
            return False
    return add_all(signature, args, count + keywords, records)


def hash_of(signature: SignaturePointer) -> u64:
    total: u64 = 0
    for n in range(signature.length):
        total += cast(u64, signature.words[n]) * FACTORS[n]
    total = (total ^ total >> 29) * FACTORS[0]
    return total ^ total >> 32
