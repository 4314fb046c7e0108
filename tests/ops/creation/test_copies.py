"""Copies, casts and fills."""

import numpy as np
import pytest
from hypothesis import given
from oracle import DTYPES, expect, held_as, layouts, name_of, shapes, tensor_of, whole_numbers

import rushlight as rl

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("source", DTYPES, ids=name_of)
def test_casts_between_every_pair_of_dtypes(source):
    array = held_as(np.resize([0, 1, -1, 2.75, -2.75, 0.25, 127, -128, 257, 2049, 30_001], 140), source)
    for target in DTYPES:
        wraps = source.is_floating_point and target in (rl.uint8, rl.int8)
        expect(tensor_of(array, source).to(target), array.astype(int) if wraps else array, target)


@given(shapes, layouts, layouts)
def test_copies_between_any_layouts(shape, source_layout, target_layout):
    array = whole_numbers(shape)
    source, target = tensor_of(array, layout=source_layout), tensor_of(array + 9, layout=target_layout)
    for copy in (target.copy_(source), source.clone(), source.contiguous()):
        expect(copy, array)
    expect(target.fill_(2), 0 * array + 2)
    expect(target.zero_(), 0 * array)
    expect(source, array)


def test_a_conversion_that_changes_nothing_returns_the_input():
    x = rl.zeros(2)
    assert x.to(rl.float32) is x.float() is x.to("cpu") is x.cpu() is x.type_as(x) is x.contiguous() is x
    assert x.to(rl.float32, copy=True).data_ptr() != x.data_ptr()


def test_a_clone_is_dense_with_its_dimensions_in_the_same_order():
    assert rl.zeros(4, 6).t()[::2].clone().stride() == (1, 3)
    assert rl.zeros(3).expand(2, 3).clone().stride() == (3, 1)


def test_a_fill_keeps_the_sign_of_zero():
    assert np.signbit(rl.ones(3).fill_(-0.0).numpy()).all()


@pytest.mark.parametrize("dtype", [rl.complex64, rl.complex128], ids=name_of)
def test_complex_elements_can_be_moved(dtype):
    x = rl.tensor([[1j, 2], [3, 4j]], dtype=dtype)
    expect(
        rl.cat([x.t().contiguous(), x[[1]], rl.full((1, 2), 5j, dtype=dtype)]), [[1j, 3], [2, 4j], [3, 4j], [5j, 5j]]
    )


def test_a_cast_copies_only_to_change_the_order_of_dimensions():
    gapped = rl.zeros(2, 3, 4, 6)[..., ::2]
    assert gapped.float(memory_format=rl.contiguous_format) is gapped
    last = gapped.to(memory_format=rl.channels_last)
    assert last.stride() == (36, 1, 9, 3) and last.to(memory_format=rl.channels_last) is last
    assert last.to(memory_format=rl.contiguous_format).is_contiguous()


def test_a_tensor_that_fills_is_converted_and_a_number_must_fit():
    x = rl.zeros(2, dtype=rl.uint8)
    x[:] = rl.tensor(300)
    assert x.tolist() == [44, 44]
    with pytest.raises(RuntimeError, match="overflow"):
        x.fill_(300)
    with pytest.raises(RuntimeError, match="overflow"):
        rl.full((2,), -1e9, dtype=rl.float16)
    assert rl.full((), -1e9, dtype=rl.float16).item() == -np.inf
