"""`conj` and its kin are views, which every operator takes as it would a copy."""

import copy

import pytest
from derivative_rows import CASES, drawn

import rushlight as rl
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight.autograd import gradcheck, gradgradcheck
from rushlight.testing import assert_close


def matrix():
    return rl.tensor([[1 + 2j, 3 - 1j], [-2j, 4 + 0.5j]], dtype=rl.complex128)


VIEWS = {
    "conj": rl.conj,
    "mH": lambda z: z.mH,
    "row": lambda z: z.H[1],
    "flat": lambda z: z.conj().view(-1)[1:],
    "unlisted": lambda z: z.conj().hsplit(2)[1],
    "real": lambda z: z.conj().real,
    "imag": lambda z: z.conj().imag.T,
    "twice": lambda z: z.conj().diagonal().conj(),
    "detached": lambda z: z.conj().detach().data,
    "unchanged": lambda z: z.conj().contiguous().to(z.dtype),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_follows_its_base(name):
    view = VIEWS[name](z := matrix())
    before = view.tolist()
    z.mul_(2)
    assert view.tolist() == (2 * rl.tensor(before, dtype=view.dtype)).tolist()


WRITES = {
    "mul_": lambda x: x.mul_(1j if x.is_complex() else 3),
    "item": lambda x: x.__setitem__(0, 5 + 1j if x.is_complex() else 5),
    "tensor": lambda x: x.__setitem__(rl.tensor([0]), x[-1:] * 2),
    "out": lambda x: rl.add(x * 2, 1, out=x),
    "itself": lambda x: x.add_(x),
}


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("name", VIEWS)
def test_a_write_reaches_the_base(name, write):
    expected = VIEWS[name](matrix()).clone()
    WRITES[write](expected)
    WRITES[write](VIEWS[name](z := matrix()))
    assert VIEWS[name](z).tolist() == expected.tolist()
    assert z.tolist() != matrix().tolist()


def test_the_flags_and_the_elements():
    view = matrix().conj()
    assert (view.is_conj(), view.is_neg(), view.imag.is_neg(), view.conj().is_conj()) == (True, False, True, False)
    assert not any(each.is_conj() for each in (view.clone(), view.resolve_conj(), view + 0, view[[0]]))
    assert (view[0, 0].item(), float(view.imag[0, 0]), complex(view[1, 0])) == (1 - 2j, -2, 2j)
    assert rl.tensor([[view[0, 0], view.imag[0, 0]]]).tolist() == [[1 - 2j, -2]]
    assert (
        copy.deepcopy(view).tolist() == [list(map(complex, row)) for row in view] == matrix().conj_physical().tolist()
    )
    assert rl.nn.Parameter(view).t().tolist() == view.t_().tolist() == [[1 - 2j, 2j], [3 + 1j, 4 - 0.5j]]


@pytest.mark.parametrize("call", [rl.view_as_real, lambda z: z.view(rl.float64), lambda z: z.imag.view(rl.int64)])
def test_the_memory_is_never_shown_as_if_it_were_plain(call):
    with pytest.raises(RuntimeError, match="resolve_conj"):
        call(matrix().conj())


@pytest.mark.parametrize("is_base_flipped", [False, True])
@pytest.mark.parametrize("name", [each for each in VIEWS if each != "detached"])
def test_gradients_through_views_and_writes(name, is_base_flipped):
    def function(z):
        base = z * 1
        if is_base_flipped:
            base = rl.zeros_like(z).conj().detach().copy_(base)
        older, view = base.mH, VIEWS[name](base)
        view.mul_(VIEWS[name](z))
        return base, older * z, view

    assert gradcheck(function, matrix().requires_grad_())
    assert gradgradcheck(function, matrix().requires_grad_())


def test_a_conjugate_leaf_and_a_conjugate_seed():
    z = matrix().conj().requires_grad_()
    (z * 1j).backward(matrix().conj())
    assert z.grad.tolist() == (matrix().conj_physical() * -1j).tolist()
    assert gradcheck(lambda z: z * z, z)


# The one that is left out reads its input's storage beyond the elements, which a copy does not have.
@pytest.mark.parametrize(("function", "shapes"), [each for each in CASES if "as_strided_scatter" not in each.id])
def test_every_operator_takes_a_negated_view(function, shapes):
    def outcome(spelled):
        inputs = drawn(shapes)
        results = list(tensors_in(function(*map(spelled, inputs))))
        live = [each for each in results if each.requires_grad]
        grads = rl.autograd.grad(live, inputs, list(map(rl.ones_like, live)), materialize_grads=True) if live else ()
        return [each.detach().clone() for each in results], grads

    assert_close(outcome(lambda x: (-x)._neg_view()), outcome(rl.clone), equal_nan=True)
