"""No result depends on the number of threads, ours or Python's."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from oracle import array_of, expect, positions, tensor_of

import rushlight as rl

pytestmark = pytest.mark.kernels

THREAD_COUNTS = (1, 2, 3, 7)
CALLS = {
    "map": lambda x: (x * x.t().contiguous().t()).tanh(),
    "sum of all": lambda x: x.sum(),
    "sum along": lambda x: x.view(4, -1).sum(1),
    "sum across": lambda x: x.view(-1, 20).sum(0),
    "norm": lambda x: x.norm(dim=0),
    "argmax": lambda x: x.round().view(3, -1).argmax(1),
    "cumsum": lambda x: x.cumsum(1).cumsum(0),
    "compaction": lambda x: x[x > 0],
    "gather": lambda x: x.gather(0, (x.abs() * 50).long()),
    "product": lambda x: x[:100] @ x[:500, :100],
    "overlapping output": lambda x: rl.zeros(1100).as_strided(x.shape, (1, 1)).copy_(x),
}
# The table's shape, the dimension indexed, and the number of slices: each way of sharing a scatter out.
SCATTERS = [
    ((100,), 0, 100_000),
    ((100, 3), 0, 30_000),
    ((3000, 4), 0, 30_000),
    ((3000, 7), 0, 30_000),
    ((300, 8), 0, 20_000),
    ((300, 100), 0, 3000),
    ((5, 5000), 0, 40),
    ((60, 50), 1, 3000),
    ((2, 100, 16), 1, 4000),
    ((40, 30, 5), 1, 600),
]


def noise(shape, kind=np.float32):
    """Sums of these round differently in a different order."""
    return np.random.default_rng(0).normal(size=shape).astype(kind)


@pytest.mark.parametrize("name", CALLS)
def test_the_same_bits_at_any_thread_count(name):
    x, results = tensor_of(noise((600, 500))), set()
    for threads in THREAD_COUNTS:
        rl.set_num_threads(threads)
        results.add(array_of(CALLS[name](x)).tobytes())
    assert len(results) == 1


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize(("shape", "dim", "count"), SCATTERS)
def test_a_scatter_applies_each_update_once_and_in_index_order(shape, dim, count, kind):
    source = noise((*shape[:dim], count, *shape[dim + 1 :]), kind)
    vector, index = positions(count, shape[dim]), positions(source.shape, shape[dim])
    by_slices, by_elements = np.zeros(shape, kind), np.zeros(shape, kind)
    np.add.at(by_slices, (*[slice(None)] * dim, vector), source)
    places = list(np.indices(source.shape))
    places[dim] = index
    np.add.at(by_elements, tuple(places), source)
    zeros = tensor_of(np.zeros(shape, kind))
    for threads in THREAD_COUNTS:
        rl.set_num_threads(threads)
        expect(zeros.index_add(dim, tensor_of(vector), tensor_of(source)), by_slices)
        expect(zeros.scatter_add(dim, tensor_of(index), tensor_of(source)), by_elements)


def test_an_error_in_any_task_is_raised_and_the_pool_goes_on():
    rl.set_num_threads(3)
    table, index = rl.arange(10.0), rl.zeros(300_000, dtype=rl.int64)
    for place in (0, 150_000, -1):
        index[place] = 10
        with pytest.raises(IndexError, match="holds 10"):
            table[index]
        index[place] = 1
    assert table[index].sum().item() == 3


def test_python_threads_share_the_pool_and_race_to_compile():
    rl.set_num_threads(3)

    def work(number):
        x = rl.full((300, 300), number, dtype=rl.int16)
        return {(x ^ x.t() | x).sum().item() for _ in range(20)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [{90_000 * number} for number in range(8)]


def test_the_thread_count_must_be_a_positive_int():
    rl.set_num_threads(5)
    for count, error in ((0, RuntimeError), (-1, RuntimeError), (1.5, TypeError)):
        with pytest.raises(error):
            rl.set_num_threads(count)
    assert rl.get_num_threads() == 5
