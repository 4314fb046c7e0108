"""The differences that docs/differences.md lists, each recognised as narrowly as it can be.

Those of autograd are here, and the others in `forward_excuses.py`.
"""

import re
from typing import NamedTuple

import numpy as np
from lockstep import TENSOR, array_of

_WRITTEN = re.compile(rf"({TENSOR.pattern})(?:\.detach\(\))?(?:\.\w+_\(|\[.*\] [+*]?= )|out=({TENSOR.pattern})")
_CLAMP = r"T\.clamp\((\S+), (\S+), (\S+)\)"
EXCUSES = []


def written_by(text):
    """The name of the tensor that a step writes to, and where in the text it stands."""
    match = _WRITTEN.search(text)
    return (match[match.lastindex], match.start(match.lastindex)) if match else (None, None)


class Case(NamedTuple):
    """A step that differed. The tensors are PyTorch's."""

    program: str
    text: str
    kind: str
    details: str
    ours: object
    theirs: object
    run: object
    live: dict
    operands: list
    target: object
    agrees_with: object  # whether the libraries agree if PyTorch is given this text for the step

    def says(self, kind, text="", details=""):
        return re.match(kind, self.kind) and re.search(text, self.text) and re.search(details, self.details)

    @property
    def is_gradient(self):
        return self.text.startswith(("grad(", "backward("))


def excuse_for(steps, found, lockstep, agrees_with):
    step, live = steps[-1], {name: lockstep.theirs.run(name) for each in steps for name in TENSOR.findall(str(each))}
    live = {name: each for name, each in live.items() if isinstance(each, lockstep.theirs.library.Tensor)}
    operands = [lockstep.theirs.run(name) for name in TENSOR.findall(step.text)]
    target = written_by(step.text)[0]
    case = Case(
        "\n".join(map(str, steps)),
        step.text,
        *found,
        lockstep.theirs.run,
        live,
        operands,
        target and lockstep.theirs.run(target),
        agrees_with,
    )
    return next((test.__name__ for test in EXCUSES if test(case)), None)


def excuse(test):
    EXCUSES.append(test)
    return test


def is_integral(tensor):
    return not tensor.dtype.is_floating_point and not tensor.dtype.is_complex


ACCEPTED = "a result, not"
REFUSED = "RuntimeError, not a result"


@excuse
def dtype_that_pytorch_lacks(c):
    lacks = "not implemented for '|not support automatic diff|not support(ed for)? complex|Autograd not support"
    lacks += "|derivative for .* is not implemented"
    return c.says(ACCEPTED, details=lacks)


@excuse
def real_and_complex_operands(c):
    return c.is_gradient and c.says(ACCEPTED, details="input_is_complex == grad_is_complex")


@excuse
def write_to_one_of_several_views(c):
    return c.says(ACCEPTED, details="returns multiple views")


@excuse
def view_made_without_gradient(c):
    return c.says("requires_grad", "^unrecorded|requires_grad_", "False, not True") or c.says(
        ACCEPTED, details="created in no_grad"
    )


@excuse
def logical_write_to_a_recorded_tensor(c):
    return (c.says("requires_grad") or (c.is_gradient and c.says("values"))) and re.search(
        r"\.logical_\w+_\(", c.program
    )


@excuse
def logical_write_to_a_leaf(c):
    """PyTorch does not record these writes at all."""
    return c.says("RuntimeError, not", r"\.logical_\w+_\(", "leaf tensor that requires grad")


@excuse
def result_without_gradient_into_a_floating_out(c):
    is_refused = c.says(REFUSED, r"^T\.(logical_\w+|eq|ne|lt|le|gt|ge|floor_divide)\(", "'out' cannot")
    return is_refused and not is_integral(c.theirs)


@excuse
def gradient_of_a_complex_product_scatter(c):
    written = re.findall(rf"({TENSOR.pattern})\.(?:scatter|index)_reduce_\(.*'prod'", c.program)
    return c.is_gradient and c.says("values") and any(c.live[name].is_complex() for name in written)


@excuse
def view_detached_in_place(c):
    return c.says(ACCEPTED, details="Can't detach views|has been detached in-place")


@excuse
def saved_data_that_was_overwritten(c):
    """A saved `x.data` notices a write through `x`."""
    aliases = [c.live[name] for name in re.findall(r"(t\d+) = \S+\.data$", c.program, re.MULTILINE) if name in c.live]
    return c.says(REFUSED, "", "modified by an inplace") and aliases


@excuse
def gradient_of_an_extreme_without_self(c):
    """PyTorch counts the old value among the ties."""
    return c.is_gradient and c.says("values") and re.search("'am(ax|in)', include_self=False", c.program)


@excuse
def change_of_geometry_of_a_view_of_a_leaf(c):
    return c.says(ACCEPTED, r"\.(squeeze|unsqueeze|transpose|t)_\(", "a view of a leaf Variable")


@excuse
def change_of_geometry_that_changes_nothing(c):
    return c.says(ACCEPTED, r"\.(squeeze|transpose|t)_\(", "leaf Variable") and tuple(c.ours.shape) == c.target.shape


@excuse
def truth_values_that_require_grad(c):
    return c.says("requires_grad", r"\.(eq|ne|lt|le|gt|ge)_\(", "False, not True") and is_integral(c.target)


@excuse
def write_to_a_part_of_a_complex_tensor_at_an_offset(c):
    return c.is_gradient and c.says(ACCEPTED, "", "setStorage") and re.search("real\\b(?!')|imag|as_complex", c.program)


@excuse
def keeps_another_tensor(c):
    keepers = r"^(expm1|copysign|rtruediv)_?: a tensor .* modified by an inplace"
    return c.says(REFUSED, "", keepers)


@excuse
def gradient_by_a_view_that_was_written_to(c):
    """After any write, PyTorch links a view straight to its base, past the views in between."""
    if not c.says("values", r"^grad\("):
        return False
    inputs = TENSOR.findall(c.text.partition("], [")[2])
    wanted = c.live[inputs[int(re.search(r"\[(\d+)\]", c.details)[1])]]
    return wanted._base is not None and wanted._version


@excuse
def view_that_was_made_a_leaf(c):
    made_leaves = re.findall(rf"= ({TENSOR.pattern})\.requires_grad_", c.program)
    rebased = any(c.live[name]._base is not None and c.live[name]._version for name in made_leaves)
    return rebased and (c.is_gradient or c.says(r"\w+Error, not a result", "", "leaf") or c.says("result", "is_leaf"))


@excuse
def gradient_of_a_broadcast_clamp(c):
    return c.is_gradient and c.says(ACCEPTED, "", "match the broadcast shape") and "clamp(" in c.program


@excuse
def view_mistaken_for_a_leaf(c):
    return c.says(ACCEPTED, details="a leaf Variable") and c.target._base is not None and not c.target._base.is_leaf


@excuse
def clamp_of_nan_or_between_equal_bounds(c):
    if not (c.is_gradient and c.says("values")):
        return False
    calls = [[c.run(f"T.as_tensor({each})") for each in call] for call in re.findall(_CLAMP, c.program)]
    calls = [call for call in calls if not isinstance(call[0], Exception)]
    return any((low == high).any() or x.isnan().any() or (low + high).isnan().any() for x, low, high in calls)


@excuse
def gradient_that_is_not_finite(c):
    if not (c.is_gradient and c.kind == "values"):
        return False
    overflows = not all(np.isfinite(array_of(each)).all() for each in c.live.values())
    return (~np.isfinite(c.theirs) | (overflows & ~np.isfinite(c.ours))).all()
