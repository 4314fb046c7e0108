"""NumPy's shape operators, the copying forms of views, and the rarer factories."""

import itertools

import numpy as np
import pytest
from oracle import expect, tensor_of, whole_numbers

import rushlight as rl

BOX = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.mark.parametrize("name", ["atleast_1d", "atleast_2d", "atleast_3d"])
@pytest.mark.parametrize("shape", [(), (2,), (2, 3), (1, 2, 3, 2)])
def test_atleast_gives_views(name, shape):
    x = tensor_of(whole_numbers(shape))
    expect(getattr(rl, name)(x), getattr(np, name)(x.numpy()))
    assert [each.data_ptr() for each in getattr(rl, name)([x, x])] == [x.data_ptr()] * 2


@pytest.mark.parametrize("name", ["hstack", "vstack", "dstack", "column_stack"])
@pytest.mark.parametrize("shape", [(), (2,), (2, 3), (1, 2, 3)])
def test_stacks(name, shape):
    arrays = [whole_numbers(shape, seed=seed) for seed in range(3)]
    tensors, out = list(map(tensor_of, arrays)), rl.empty(0)
    expect(getattr(rl, name)(tensors), getattr(np, name)(arrays))
    assert getattr(rl, name)(tensors, out=out) is out
    expect(out, getattr(np, name)(arrays))


@pytest.mark.parametrize(
    ("name", "numpy_name", "arguments"),
    [
        ("tensor_split", "array_split", (3, 2)),
        ("tensor_split", "array_split", (5, 1)),
        ("tensor_split", "array_split", ([3, -3, 9], -1)),
        ("hsplit", "hsplit", (3,)),
        ("vsplit", "vsplit", ([1],)),
        ("dsplit", "dsplit", (2,)),
    ],
)
def test_splits_give_views(name, numpy_name, arguments):
    x = tensor_of(BOX)
    for piece, wanted in zip(getattr(x, name)(*arguments), getattr(np, numpy_name)(BOX, *arguments), strict=True):
        expect(piece, wanted)
        assert piece._base is x


def test_the_indices_of_a_split_stay_on_the_cpu():
    pieces = rl.empty(5, device="meta").tensor_split(rl.tensor([1, 3]))
    assert [(len(each), each.is_meta) for each in pieces] == [(1, True), (2, True), (2, True)]


@pytest.mark.parametrize("k", range(-1, 5))
def test_rot90_copies(k):
    x = tensor_of(BOX)
    expect(x.rot90(k, (2, 0)), np.rot90(BOX, k, (2, 0)))
    assert x.rot90(k).data_ptr() != x.data_ptr()


def test_mirrors_and_aliases():
    x = tensor_of(BOX)
    expect(x.fliplr(), np.fliplr(BOX))
    expect(x.flipud(), np.flipud(BOX))
    expect(x.swapaxes(axis0=0, axis1=2).ravel(), BOX.swapaxes(0, 2).ravel())
    assert x.ravel().data_ptr() == x.data_ptr()
    assert x[0, 0, ::2].ravel().stride() == (1,)
    assert rl.row_stack is rl.vstack


def test_block_diag_promotes():
    result = rl.block_diag(rl.tensor(1), rl.tensor([2.0, 3.0]), rl.ones(0, 1), rl.tensor([[4], [5]]))
    expect(result, [[1, 0, 0, 0, 0], [0, 2, 3, 0, 0], [0, 0, 0, 0, 4], [0, 0, 0, 0, 5]], rl.float32)


@pytest.mark.parametrize("indexing", ["ij", "xy"])
def test_grids(indexing):
    arrays = [np.arange(size) for size in (2, 3, 4)]
    tensors = list(map(tensor_of, arrays))
    for grid, wanted in zip(
        rl.meshgrid(tensors, indexing=indexing), np.meshgrid(*arrays, indexing=indexing), strict=True
    ):
        expect(grid, wanted)
    expect(rl.cartesian_prod(*tensors), list(itertools.product(*arrays)))


@pytest.mark.parametrize(("n", "r"), [(0, 2), (1, 1), (2, 3), (5, 2), (6, 4), (40, 39)])
def test_combinations(n, r):
    x = rl.arange(n) * 2
    expect(rl.combinations(x, r), np.reshape(list(itertools.combinations(x.tolist(), r)), (-1, r)))
    if r < 5:
        wanted = list(itertools.combinations_with_replacement(x.tolist(), r))
        expect(rl.combinations(x, r, with_replacement=True), np.reshape(wanted, (-1, r)))


def test_triangle_indices():
    for rows, columns, offset in itertools.product((0, 1, 4), (0, 3, 5), range(-6, 7)):
        expect(rl.tril_indices(rows, columns, offset), np.tril_indices(rows, offset, columns), rl.int64)
        expect(rl.triu_indices(rows, columns, offset), np.triu_indices(rows, offset, columns), rl.int64)
    assert rl.triu_indices(2**40, 2, dtype=rl.int32).tolist() == [[0, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(
    ("shape", "wrap"), [((3, 4), False), ((7, 3), False), ((8, 3), True), ((9, 3), True), ((2, 2, 2), False)]
)
def test_fill_diagonal(shape, wrap):
    wanted = np.zeros(shape)
    np.fill_diagonal(wanted, 5, wrap)
    expect(tensor_of(np.zeros(shape), layout="transposed").fill_diagonal_(5, wrap), wanted)


def test_embedding_a_diagonal_undoes_taking_it():
    x = tensor_of(BOX)
    embedded = x.diag_embed(-1, 3, 1)
    assert embedded.shape == (2, 5, 3, 5)
    assert embedded.sum() == x.sum()
    expect(embedded.diagonal(-1, 3, 1), BOX)
    expect(x[0].diagflat(1), np.diagflat(BOX[0], 1))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("diagonal", (1,)),
        ("expand", ((2, 2, 3, 4),)),
        ("permute", ((2, 0, 1),)),
        ("unfold", (2, 2, 1)),
        ("view", (rl.int32,)),
    ],
)
def test_a_views_copy_is_contiguous_and_apart(name, arguments):
    x = tensor_of(BOX)
    view, copy = getattr(x, name)(*arguments), getattr(rl, f"{name}_copy")(x, *arguments)
    assert rl.equal(view, copy)
    assert copy.is_contiguous()
    assert copy.untyped_storage() is not x.untyped_storage()


def test_copies_of_pieces_go_to_out():
    outs = [rl.empty(0), rl.empty(0)]
    assert rl.unbind_copy(tensor_of(BOX), out=outs) is None
    expect(rl.stack(outs), BOX)


def test_scatters_into_views_leave_the_input():
    x = rl.zeros(2, 3)
    expect(x.select_scatter(rl.tensor([1, 2]), 1, -1), [[0, 0, 1], [0, 0, 2]], rl.float32)
    expect(x.slice_scatter(rl.ones(2, 2), 1, step=2), [[1, 0, 1], [1, 0, 1]])
    expect(x.diagonal_scatter(rl.ones(2), 1), [[0, 1, 0], [0, 0, 1]])
    expect(x[:, 1:].as_strided_scatter(rl.ones(2), (2,), (2,), 2), [[0, 1], [1, 0]])
    expect(rl.fill(x, 2), np.full((2, 3), 2))
    assert not x.any()


def test_factories():
    expect(rl.logspace(-2, 3, 11), np.logspace(-2, 3, 11), rl.float32, rtol=1e-7)
    assert rl.logspace(0, 15, 16, dtype=rl.int64).tolist() == [10**n for n in range(16)]
    expect(rl.scalar_tensor(3), 3, rl.float32)
    assert rl.empty_permuted((2, 3, 4), (2, 0, 1)).stride() == (3, 1, 6)


def test_asarray_shares_unless_it_is_told_or_has_to_copy():
    array, buffer = np.zeros(2, np.float32), bytearray(8)
    x = rl.asarray(array)
    for source in (x, array, rl.to_dlpack(x), x.untyped_storage()):
        assert rl.asarray(source, copy=False).data_ptr() == x.data_ptr()
    assert rl.asarray(array, copy=True).data_ptr() != x.data_ptr()
    rl.asarray(buffer, dtype=rl.int32)[1] = 7
    assert buffer[4] == 7
    expect(rl.asarray([1, 2]), [1, 2], rl.int64)
    expect(rl.asarray(np.float64(2)), 2, rl.float64)
    for source in ([1.0], array):
        with pytest.raises(ValueError, match="copy"):
            rl.asarray(source, dtype=rl.float64, copy=False)


@pytest.mark.parametrize("scale", [1, 1 + 2j])
def test_sampled_addmm_keeps_the_pattern(scale):
    a, b, dense = whole_numbers((3, 9)), whole_numbers((9, 4), seed=1), whole_numbers((3, 4), low=0, high=2, seed=2)
    a, b, dense = a * scale, b * scale, dense * scale
    result = rl.sparse.sampled_addmm(tensor_of(dense).to_sparse_csr(), tensor_of(a), tensor_of(b), beta=3, alpha=2)
    assert result.layout is rl.sparse_csr
    expect(result.to_dense(), (3 * dense + 2 * a @ b) * (dense != 0))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: rl.hstack([]), "hstack: argument 'tensors'"),
        (lambda x: x.hsplit(2), "hsplit: argument 'indices_or_sections'.*divide"),
        (lambda x: x.dsplit(1), "dsplit: argument 'input'"),
        (lambda x: x.rot90(1, (0, -2)), "rot90: argument 'dims'"),
        (lambda x: x.select_scatter(x, 0, 0), "select_scatter: argument 'src'"),
        (lambda x: rl.meshgrid(x[0], x[0].long()), "meshgrid: argument 'tensors'"),
        (lambda x: rl.empty_permuted((2, 2), (0, 0)), "empty_permuted: argument 'physical_layout'"),
        (lambda x: rl.t_copy(x.requires_grad_(), out=rl.empty(0)), "t_copy: argument 'out'"),
    ],
)
def test_errors_name_the_operator_and_the_argument(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(rl.ones(2, 3))


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(3, 4, 37), (40, 30, 3)])
@pytest.mark.parametrize("kind", [np.float32, np.bool_])
def test_flip_in_every_layout(shape, kind):
    generator = np.random.default_rng(0)
    array = generator.integers(0, 2 if kind is np.bool_ else 1000, shape).astype(kind)
    for view in (array, array.transpose(2, 0, 1), array[1:, :, ::2]):
        for dims in [(), (0,), (2,), (1, 2), (0, 1, 2)]:
            np.testing.assert_array_equal(rl.from_numpy(view).flip(dims).numpy(), np.flip(view, dims))


def test_flip_keeps_the_layout():
    assert rl.zeros(2, 3, 4).permute(2, 0, 1).flip(0, 2).stride() == (1, 12, 4)
