"""The loops for reductions of many short rows."""

import numpy as np
import pytest
from oracle import array_of, expect, tensor_of, whole_numbers

import rushlight as rl


@pytest.mark.kernels
@pytest.mark.parametrize(("width", "dtype"), [(2, rl.float16), (3, rl.float32), (4, rl.int64), (3, rl.bool)], ids=str)
@pytest.mark.parametrize("dim", [0, 1])
def test_reductions_of_many_short_rows_agree_with_those_of_rows_that_lie_apart(width, dtype, dim):
    values = whole_numbers((8192 + 13, width), dtype, high=3).astype(float)
    values[8200, 1] = np.nan if dtype.is_floating_point else 0
    dense, apart = tensor_of(values, dtype), tensor_of(values, dtype, "gapped")
    for reduce in (lambda x: [x.sum(dim)], lambda x: x.max(dim)):
        for ours, plain in zip(reduce(dense), reduce(apart), strict=True):
            expect(ours, array_of(plain))


@pytest.mark.kernels
def test_sums_down_many_short_rows_stay_accurate():
    assert rl.full((2**16, 2), 0.1).sum(0).tolist() == pytest.approx([2**16 * float(np.float32(0.1))] * 2, rel=5e-6)
