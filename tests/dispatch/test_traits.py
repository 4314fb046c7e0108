"""What operators declare about themselves is what they do."""

import gc
import inspect
import subprocess
import sys
from importlib import import_module

import pytest
from derivative_rows import CASES, drawn

import rushlight as rl
from rushlight._core import Operator
from rushlight._dispatch.modes import in_mode
from rushlight._dispatch.nested_arguments import tensors_in
from rushlight._dispatch.traits import Trait
from rushlight._late import TABLES, table

for _module in ("linalg", "fft", "masked", "sparse", "special", "segment", "nn.init", "nn.functional"):
    import_module(f"rushlight.{_module}")
for _owner in list(TABLES):
    table(_owner).complete()
OPERATORS = [each for each in gc.get_objects() if isinstance(each, Operator) and each.is_public]


def having(trait):
    return {op.name: op for op in OPERATORS if trait in op.traits}


def parameters_of(op):
    return list(inspect.signature(op).parameters)


def test_each_operator_has_a_name_of_its_own():
    """In a new process, since other tests define operators of their own."""
    program = """
import collections, gc, rushlight as rl, rushlight._late
rl.linalg, rl.fft, rl.masked, rl.sparse, rl.special, rl.segment, rl.nn.init, rl.nn.functional, rl.optim
[each.complete() for each in list(rl._late.TABLES.values())]
counts = collections.Counter(each.name for each in gc.get_objects() if isinstance(each, rl._core.Operator))
print(len(counts) > 1000, [name for name, count in counts.items() if count > 1])
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "True []"


def test_a_public_name_leads_to_its_operator():
    for op in OPERATORS:
        found = rl
        for part in op.name.split("."):
            found = getattr(found, part)
        assert getattr(found, "fget", found) is op, op.name
    assert (rl.masked.sum.name, rl.masked.sum.__name__) == ("masked.sum", "sum")


def test_every_function_of_nn_functional_is_an_operator():
    assert [
        name for name in rl.nn.functional.__all__ if not isinstance(getattr(rl.nn.functional, name), Operator)
    ] == []


def test_an_operator_is_in_place_if_its_name_says_so():
    plain = [op for op in OPERATORS if not op.__name__.startswith("__")]
    assert [op.name for op in plain if op.__name__.endswith("_") != (Trait.IN_PLACE in op.traits)] == []


def test_an_operator_with_an_option_to_write_or_a_generator_declares_that():
    for op in OPERATORS:
        parameters = parameters_of(op)
        assert "inplace" not in parameters or Trait.MAY_WRITE in op.traits, op.name
        assert "generator" not in parameters or Trait.RANDOM in op.traits, op.name


def effects_of(op, args, kwargs):
    """The result of a call, and the traits that it has shown."""
    out = (dict(zip(parameters_of(op), args, strict=False)) | kwargs).get("out")
    given = [each for each in tensors_in((args, kwargs)) if each is not out]
    versions, state = [each._version for each in given], rl.get_rng_state()
    result = op(*args, **kwargs)
    made = [each for each in tensors_in(result) if not any(each is other for other in given)]
    shown = {
        Trait.VIEW: any(each._storage is other._storage for each in made for other in given),
        Trait.RANDOM: not rl.equal(state, rl.get_rng_state()),
        Trait.IN_PLACE: versions != [each._version for each in given],
    }
    return result, {trait for trait, is_shown in shown.items() if is_shown}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("function", "shapes"), CASES)
def test_no_call_does_more_than_its_operator_declares(function, shapes):
    def checking(op, args, kwargs):
        result, shown = effects_of(op, args, kwargs)
        assert shown <= op.traits | ({Trait.IN_PLACE} if Trait.MAY_WRITE in op.traits else set()), op.name
        return result

    inputs = drawn(shapes)
    with in_mode(checking):
        function(*inputs)


def shown_by_some_call(op):
    """What an operator shows on any of a few plain arguments."""
    shown = set()
    square, index = rl.full((2, 2), 0.5), rl.zeros(1, dtype=rl.long)
    for input in (square, square.long() + 1, square.cfloat(), square.expand(2, 2, 2), square.expand(2, 2, 2, 2)):
        for rest in ((), (1,), (0.5, True), (0, 1), (0, 0, 1), ((4,),), ((1, 0),), (square,), (0, index, 1.0)):
            try:
                shown |= effects_of(op, (input.clone(), *rest), {})[1]
            except (TypeError, ValueError, RuntimeError, IndexError):
                continue
    return shown


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("trait", "names"),
    [
        (Trait.VIEW, "Tensor.T Tensor.__getitem__ Tensor.view chunk conj detach imag narrow ravel unbind vsplit"),
        (Trait.RANDOM, "Tensor.cauchy_ Tensor.uniform_ bernoulli dropout multinomial nn.functional.dropout rand_like"),
        (Trait.IN_PLACE, "Tensor.__iadd__ Tensor.__setitem__ Tensor.cumsum_ Tensor.index_fill_ Tensor.tril_ zero_"),
    ],
)
def test_a_declared_trait_shows(trait, names):
    for name in names.split():
        assert trait in shown_by_some_call(having(trait)[name]), name
