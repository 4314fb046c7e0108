"""The classes of named results."""

import pickle

import pytest

import rushlight as rl

MATRIX = rl.tensor([[2.0, 1.0], [1.0, 3.0]])
OTHER_ARGUMENTS = {
    **dict.fromkeys("cummax cummin kthvalue max median min nanmedian topk".split(), (1,)),
    **dict.fromkeys("linalg_lstsq linalg_solve_ex triangular_solve".split(), (MATRIX,)),
    "histogramdd": (2,),
    "lu_unpack": (rl.tensor([1, 2], dtype=rl.int32),),
}


@pytest.mark.parametrize("name", rl.return_types.__all__)
def test_each_operator_returns_its_own_class_and_it_pickles(name):
    op = getattr(rl.linalg if name.startswith("linalg_") else rl, name.removeprefix("linalg_"))
    result = op(MATRIX, *OTHER_ARGUMENTS.get(name, ()))
    assert type(result) is type(pickle.loads(pickle.dumps(result))) is getattr(rl.return_types, name)


def test_printing():
    assert repr(MATRIX.max(0)) == "rushlight.return_types.max(\nvalues=tensor([2., 3.]),\nindices=tensor([0, 1]))"


def test_a_result_is_rebuilt_from_one_sequence_or_from_its_fields():
    result = MATRIX.max(0)
    kind = type(result)
    for rebuilt in (kind(each for each in result), kind(tuple(result), {}), kind(*result), kind(**result._asdict())):
        assert type(rebuilt) is kind and rebuilt.indices is result.indices
    assert result.n_fields == 2
