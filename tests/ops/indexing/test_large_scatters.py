"""Scatters and gathers that are shared among owners or cut into strips, against NumPy's ordered updates."""

import numpy as np
import pytest
from oracle import expect, positions, tensor_of

import rushlight as rl
from rushlight._core import Kernel
from rushlight._core.picking import Picking

pytestmark = pytest.mark.kernels

UPDATES, SIZE, FAR_SIZE = 140_003, 70_001, 1_100_000
HEIGHT, WIDTH = 4001, 99  # of a table whose strips end in a narrower one


def noise(shape, kind=np.float32, seed=0):
    """Sums of these round differently in a different order."""
    return (100 * np.random.default_rng(seed).normal(size=shape)).astype(kind)


def updated(table, places, values, combine=np.add):
    result = table.copy()
    combine.at(result, places, values)
    return result


@pytest.fixture(params=[2, 3, 7])
def threads(request):
    rl.set_num_threads(request.param)


@pytest.mark.parametrize("shape", [(SIZE,), (FAR_SIZE,), (SIZE, 3), (2000, 9)], ids=str)
@pytest.mark.parametrize("crowded", [False, True])
def test_owners_apply_each_update_once_and_in_order(threads, shape, crowded):
    table, source = noise(shape), noise((UPDATES, *shape[1:]), seed=1)
    index = positions(UPDATES, shape[0])
    if crowded:  # away from the middle, where the core looks at how they are spread
        index[:20_000] %= 3
    expect(tensor_of(table).index_add(0, tensor_of(index), tensor_of(source)), updated(table, index, source))
    last = table.copy()
    last[index] = source
    expect(tensor_of(table).index_copy(0, tensor_of(index), tensor_of(source)), last)


@pytest.mark.parametrize("kind", [np.int32, np.int64])
def test_an_element_has_one_owner_however_its_indices_are_written(threads, kind):
    table, source = noise((301, 203), np.float64), noise(UPDATES, np.float64)
    places = tuple((positions(UPDATES, 2 * size) - size).astype(kind) for size in table.shape)
    x = tensor_of(table, layout="gapped")
    x.index_put_(tuple(map(tensor_of, places)), tensor_of(source), accumulate=True)
    expect(x, updated(table, places, source))


@pytest.mark.parametrize("width", [1, 3, 16])
def test_owners_with_an_index_that_is_a_column_of_a_list_of_edges(threads, width):
    table, source = noise((SIZE, width)), noise((UPDATES, width), seed=1)
    edges = positions((UPDATES, 2), SIZE)
    expect(
        tensor_of(table).index_add(0, tensor_of(edges)[:, 1], tensor_of(source)), updated(table, edges[:, 1], source)
    )


@pytest.mark.parametrize("outside", [-1, SIZE, 2**32 + 5, -(2**63)])
@pytest.mark.parametrize("place", [0, 777, UPDATES - 1])
def test_some_owner_reports_a_bad_index(threads, outside, place):
    index = tensor_of(positions(UPDATES, SIZE))
    index[place] = outside
    with pytest.raises(RuntimeError, match=f"holds {outside},"):
        rl.zeros(SIZE).scatter_add(0, index, rl.ones(UPDATES))


@pytest.mark.parametrize("kind", [np.float32, np.int64])
@pytest.mark.parametrize("layout", ["contiguous", "gapped"])
def test_strips(kind, layout):
    table, source = noise((HEIGHT, WIDTH), kind), noise((900, WIDTH), kind, seed=1)
    index = positions(source.shape, HEIGHT)
    x, where, values = tensor_of(table), tensor_of(index, layout=layout), tensor_of(source, layout=layout)
    expect(x.gather(0, where), np.take_along_axis(table, index, 0))
    expect(x.scatter_add(0, where, values), updated(table, (index, np.arange(WIDTH)), source))


def test_strips_write_nothing_beside_their_table():
    whole, source = noise((HEIGHT + 2, WIDTH + 2)), noise((900, WIDTH), seed=1)
    index, x = positions(source.shape, HEIGHT), tensor_of(whole)
    x[1:-1, 1:-1].scatter_reduce_(0, tensor_of(index), tensor_of(source), "amax")
    expect(x, updated(whole, (index + 1, np.arange(WIDTH) + 1), source, np.maximum))


def test_a_bad_index_in_a_strip():
    x, index = rl.zeros(HEIGHT, WIDTH), tensor_of(positions((900, WIDTH), HEIGHT))
    index[-1, -1] = HEIGHT
    for call in (lambda: x.gather(0, index), lambda: x.scatter(0, index, 1), lambda: x.scatter_(0, index, 1)):
        with pytest.raises(RuntimeError, match=f"holds {HEIGHT},"):
            call()
    assert not x.any()


@pytest.mark.parametrize(
    ("table", "index", "picking"),
    [
        ((SIZE,), (UPDATES,), Picking.BY_OWNER),
        ((FAR_SIZE,), (UPDATES,), Picking.BY_OWNER | Picking.FAR),
        ((HEIGHT, WIDTH), (900, WIDTH), Picking.IN_STRIPS),
    ],
)
def test_these_sizes_reach_the_special_loops(table, index, picking):
    def build(mode, dtypes, accesses):
        raise LookupError(mode)

    rl.set_num_threads(2)
    with pytest.raises(LookupError, match=f"^{int(picking)}$"):
        rl._core.scatter_along(Kernel(build), rl.zeros(table), 0, tensor_of(positions(index, table[0])), 1, None)
