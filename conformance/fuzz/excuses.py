"""The differences that docs/differences.md lists, each recognised as narrowly as it can be.

Those of autograd are here, unless `corrections.py` does away with them. The others are in `forward_excuses.py`.
"""

import itertools
import re
from typing import NamedTuple

import numpy as np
from corrections import PIECES, CorrectedTorch
from lockstep import TENSOR, TOLERANCES, array_of, dtype_of

_WRITTEN = re.compile(rf"({TENSOR.pattern})(?:\.detach\(\))?(?:\.\w+_\(|\[.*\] [+*]?= )|out=({TENSOR.pattern})")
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
    rerun: object  # PyTorch's results, one by one, if each step's text is passed through this function
    our_result: object

    def says(self, kind, text="", details=""):
        return re.match(kind, self.kind) and re.search(text, self.text) and re.search(details, self.details)

    @property
    def is_gradient(self):
        return self.text.startswith(("grad(", "backward("))

    @property
    def wanted(self):
        """The tensor whose gradient has other values, if that is the difference."""
        if self.is_gradient and self.kind == "values" and (place := re.match(r"t\d+\[(\d+)\]", self.details)):
            return self.live[TENSOR.findall(self.text.partition("], [")[2])[int(place[1])]]
        return None

    def gradients_agree_after(self, pattern, replacement):
        """Whether PyTorch gives all our gradients once this is replaced in the program, which must hold it."""
        if self.wanted is None or not any(re.search(pattern, line) for line in self.program.splitlines()):
            return False
        *_, gradients = self.rerun(lambda text: re.sub(pattern, replacement, text))
        error = max(TOLERANCES.get(dtype_of(each), 0) for each in self.live.values())
        return isinstance(gradients, list) and all(
            np.allclose(array_of(ours), array_of(theirs), error, error, equal_nan=True)
            for ours, theirs in zip(self.our_result, gradients, strict=True)
        )


def excuse_for(steps, found, lockstep, agrees_with):
    step, live = steps[-1], {name: lockstep.theirs.run(name) for each in steps for name in TENSOR.findall(str(each))}
    live = {name: each for name, each in live.items() if isinstance(each, lockstep.theirs.library.Tensor)}
    operands = [lockstep.theirs.run(name) for name in TENSOR.findall(step.text)]
    target = written_by(step.text)[0]

    def rerun(reword):
        side = CorrectedTorch(PIECES)  # the other corrections save other tensors
        for each in steps:
            side.scope[each.name] = side.take(reword(each.text), "eval" if each.name else "exec")
            yield side.scope[each.name]

    case = Case(
        "\n".join(map(str, steps)),
        step.text,
        *found,
        lockstep.theirs.run,
        live,
        operands,
        target and lockstep.theirs.run(target),
        agrees_with,
        rerun,
        lockstep.ours.scope.get(step.name),
    )
    return next((test.__name__ for test in EXCUSES if test(case)), None)


def excuse(test):
    EXCUSES.append(test)
    return test


def overlaps_itself(tensor):
    offsets = np.zeros((), int)
    for size, stride in zip(tensor.shape, tensor.stride(), strict=True):
        offsets = offsets[..., None] + np.arange(size) * stride
    return len(np.unique(offsets)) < tensor.numel()


def _listed(result):
    return result if isinstance(result, tuple | list) else [result]


def is_integral(tensor):
    return not tensor.dtype.is_floating_point and not tensor.dtype.is_complex


ACCEPTED = "a result, not"
REFUSED = "RuntimeError, not a result"


@excuse
def dtype_that_pytorch_lacks(c):
    lacks = "not implemented for '|not support automatic diff|not support(ed for)? complex|Autograd not support"
    lacks += "|derivative for .* is not implemented|Double backward is unsupported"
    return c.says(ACCEPTED, details=lacks)


@excuse
def failed_assertion(c):
    return c.says(ACCEPTED, details="INTERNAL ASSERT FAILED")


@excuse
def gradient_that_pytorch_fails_to_compute(c):
    """Each is known by its message and by the calls that lead to it."""
    failures = {
        "two bool tensors|ViewAsRealBackward0 returned an invalid": "",  # `lerp` by a bool weight; `view_as_complex`
        "`-` operator, with a bool tensor": r"pow_?\(|\*\*",
        "returned an invalid gradient": r"view_as_real(?s:.*)\.(\w*squeeze|transpose|t)_\(",
        "ZeroTensors are immutable": r"sgn(?s:.*)backward\(",
    }
    return c.is_gradient and any(
        c.says(ACCEPTED, details=message) and re.search(calls, c.program) for message, calls in failures.items()
    )


@excuse
def bad_index_that_only_the_gradient_uses(c):
    return c.is_gradient and c.says("IndexError, not RuntimeError", details="out of range for a dimension of size 0")


@excuse
def real_and_complex_operands(c):
    return c.is_gradient and c.says(ACCEPTED, details="input_is_complex == grad_is_complex")


@excuse
def view_made_without_gradient(c):
    """PyTorch says that it requires grad, but lets none reach the base."""
    if not c.says("requires_grad", "", "False, not True"):
        return c.says(ACCEPTED, details="view was created in no_grad")
    view = c.run(name := TENSOR.match(c.details)[0])
    if view._base is None or not view._base.requires_grad:
        return False
    has_no_node = c.run(f"{name}.is_leaf")  # or the exception, for a view that can no longer be used
    return has_no_node or (view._base is c.operands[0] and ".requires_grad_(" in c.text)


@excuse
def result_without_gradient_into_a_floating_out(c):
    """PyTorch leaves `out` with its old gradient, or with one that it cannot compute."""
    is_refused = c.says(REFUSED, r"^T\.(logical_\w+|eq|ne|lt|le|gt|ge|floor_divide)\(", "'out' cannot")
    return is_refused and c.theirs.requires_grad


@excuse
def view_detached_in_place(c):
    return c.says(ACCEPTED, r"\.detach_\(", "Can't detach views")


@excuse
def saved_tensor_that_was_overwritten(c):
    """A correction may hide the write from PyTorch, which otherwise fails too."""
    if not c.says(REFUSED, "", "modified by an inplace"):
        return False
    *_, last = c.rerun(str)
    return re.search("modified by an inplace|modified inplace with grad mode enabled|INTERNAL ASSERT FAILED", str(last))


@excuse
def overwritten_view_of_a_tensor_that_was_frozen(c):
    """PyTorch gives such a view a new node, and so finds no gradient at all for the call that saved it."""
    if not (c.is_gradient and c.says(REFUSED, "", "modified by an inplace") and "requires_grad_(False)" in c.program):
        return False
    wanted = [c.live[name] for name in TENSOR.findall(c.text.partition("], [")[2])]
    return any(each._base is not None and each._version and not each._base.requires_grad for each in wanted)


@excuse
def change_of_geometry_of_a_view_that_cannot_be_written_to(c):
    return c.says(ACCEPTED, r"\.(squeeze|unsqueeze|transpose|t)_\(", "a view of a leaf Variable|inside a custom")


@excuse
def change_of_geometry_that_changes_nothing(c):
    return c.says(ACCEPTED, r"\.(squeeze|transpose|t)_\(", "leaf Variable") and tuple(c.ours.shape) == c.target.shape


@excuse
def write_to_a_part_of_a_complex_tensor_at_an_offset(c):
    return c.is_gradient and c.says(ACCEPTED, "", "setStorage") and re.search("real\\b(?!')|imag|as_complex", c.program)


@excuse
def gradient_of_a_write_to_a_complex_tensor_at_an_offset(c):
    """Through a real view, PyTorch counts the offset in the wrong unit. It is right for a tensor that has none."""
    at_the_start = r"(lambda x: T.empty_strided(x.shape, x.stride(), dtype=x.dtype).copy_(x))(\g<0>)"
    has_real_view = re.search(r"real\b(?!')|imag", c.program)
    return has_real_view and c.gradients_agree_after(r"made\('\w+', \d+, T\.complex[^()]*, [1-9]\d*\)", at_the_start)


@excuse
def gradient_of_a_write_to_a_real_view_that_was_transposed_in_place(c):
    """PyTorch takes the view again without the change of geometry."""
    turned = re.search(r"(t\d+) = T\.view_as_real(?s:.*?)\1\.(transpose|t)_\((?s:.*)\1\.\w+_\(", c.program)
    return c.wanted is not None and turned


@excuse
def saved_tensor_that_was_copied_onto_itself_and_rebound(c):
    """PyTorch counts that as a write, and refuses. Here the gradient is computed with the new data, as ever."""
    return c.wanted is not None and re.search(r"(t\d+)\.copy_\(\1\)(?s:.*)rebound\(\1,", c.program)


@excuse
def second_derivative_of_copysign_with_a_hook(c):
    """PyTorch's slope is the result over the input. A hook on the result keeps its two parts from cancelling."""
    if "order=2" not in c.text or "hooked(" not in c.program:
        return False
    plainly = r"(lambda x, y: x.abs() * T.ones_like(x).copysign(y).detach())("
    return c.gradients_agree_after(r"T\.copysign\(", plainly)


@excuse
def product_whose_source_was_assigned(c):
    """Here the gradient comes from the result, so it is the true one. PyTorch computes it with the new data."""
    return "'prod'" in c.program and c.gradients_agree_after(r"rebound\(.*", "None")


@excuse
def gradient_by_a_view_that_was_written_to(c):
    """After any write PyTorch links a view to its base by its strides alone.

    That leaves out the views in between, and shares a gradient among the base's elements that share memory.
    """
    wanted = c.wanted
    return wanted is not None and wanted._version and (wanted._base is not None or overlaps_itself(wanted))


@excuse
def second_derivative_by_a_late_leaf(c):
    """It depends on whether an earlier call saved the tensor itself, or a view of it."""
    late = [c.live[name] for name in re.findall(rf"= ({TENSOR.pattern})\.requires_grad_", c.program)]
    return "order=2" in c.text and any(each is c.wanted for each in late)


@excuse
def operand_whose_data_was_assigned(c):
    """Both libraries take the new data, except where one saved a view, a copy or a mean of the old."""
    calls = re.findall(r"= (.* @ .*|T\.clamp\(t\S+ t.*|T\.(?:var|std)\(.*)", c.program)
    factors = TENSOR.findall(" ".join(calls))
    return c.wanted is not None and any(f"rebound({name}," in c.program for name in factors)


@excuse
def base_that_was_detached_after_an_unrecorded_write(c):
    """PyTorch then cuts off the views that have not been used since the write. Here the next write does."""
    unrecorded = r"unrecorded|\.detach\(\)\.\w+_\(|\.detach\(\)$"
    return c.wanted is not None and re.search(rf"({unrecorded})(?s:.*)\.detach_\(", c.program, re.MULTILINE)


@excuse
def gradient_of_a_write_to_elements_that_share_memory(c):
    if not (c.wanted is not None or c.says(ACCEPTED, "^(grad|backward)", "more than one element of the written-to")):
        return False
    targets = [c.run(name) for line in c.program.splitlines() if (name := written_by(line)[0])]
    return any(each.requires_grad and overlaps_itself(each) for each in targets)


@excuse
def unnoticed_write_through_data(c):
    """The gradient is then wrong in a library that saved what was overwritten."""
    aliases = re.findall(r"(t\d+) = \S+\.data$", c.program, re.MULTILINE)
    return c.wanted is not None and any(c.live[name]._version for name in aliases if name in c.live)


@excuse
def write_to_a_view_of_a_base_that_was_detached(c):
    """The view still has its gradient, which the write goes through."""
    if not c.says(ACCEPTED, details="a view of a leaf Variable"):
        return False
    written = c.operands[0] if c.target is None else c.target  # a `Function` writes to its first argument
    return not written._base.requires_grad


@excuse
def view_mistaken_for_a_leaf(c):
    """In the middle of `x[i] += y`, which gives the base of `x` its first node."""
    return c.says(ACCEPTED, r"\] [+*]= ", r"^a leaf Variable") and c.target._base is not None and c.target._base.grad_fn


@excuse
def saved_tensor_that_was_detached(c):
    return c.is_gradient and c.says(ACCEPTED, details="saved tensor that has been detached in-place")


@excuse
def unrecorded_write_under_the_view_of_a_function(c):
    """A recorded one is refused here too."""
    is_refused = c.says(ACCEPTED, details="has been modified inplace. This view was created inside a custom")
    return is_refused and re.search(r"unrecorded|\.detach_?\(|\.(squeeze|unsqueeze|transpose|t)_\(", c.program)


@excuse
def view_that_was_looked_at_before_its_base_was_detached(c):
    """Here reading `requires_grad` gives a view its node, as reading `grad_fn` does in both libraries."""
    is_kept = c.says("requires_grad", r"\.detach_\(", "True, not False")
    return is_kept and c.run(TENSOR.match(c.details)[0])._base is c.operands[0]


@excuse
def integers_that_require_grad(c):
    return c.says("requires_grad", "", "False, not True") and is_integral(c.run(TENSOR.match(c.details)[0]))


@excuse
def outdated_view_of_a_function_that_pytorch_does_not_look_at(c):
    """It is refused there too, by any call that makes a node."""
    if not c.says(REFUSED, details="returned a view of a tensor that has since been modified") or c.target is not None:
        return False
    has_no_node = any(c.theirs is each for each in c.operands) or not getattr(c.theirs, "requires_grad", True)
    return has_no_node and any(isinstance(c.run(f"{name}.grad_fn"), Exception) for name in TENSOR.findall(c.text))


@excuse
def outdated_view_of_a_function_whose_gradient_is_not_used(c):
    if not c.says("a result|IndexError", details="has been modified inplace. This view was created inside a custom"):
        return False
    if c.is_gradient:  # PyTorch saved it, where only its shape is needed
        return not any(isinstance(c.run(f"{name}.grad_fn"), Exception) for name in TENSOR.findall(c.text))
    return not any(getattr(each, "requires_grad", False) for each in _listed(c.ours))


@excuse
def retained_gradient_after_a_change_of_geometry(c):
    """PyTorch's keeps the old shape."""
    return c.says("shape", r"^backward\(") and re.search(r"retain_grad(?s:.*)\.(\w*squeeze|transpose|t)_\(", c.program)


@excuse
def former_leaf_that_was_written_to(c):
    return c.is_gradient and c.says(ACCEPTED, details="leaf variable has been moved into the graph interior")


@excuse
def view_that_was_made_a_leaf(c):
    made_leaves = re.findall(rf"= ({TENSOR.pattern})\.requires_grad_", c.program)
    rebased = any(c.live[name]._base is not None and c.live[name]._version for name in made_leaves)
    return rebased and (
        c.is_gradient or c.says(r"\w+Error, not a result", "", "leaf|no_grad") or c.says("result", "is_leaf")
    )


@excuse
def gradient_that_is_not_finite(c):
    """Such as 0 * inf, which is NaN or 0 according to the order of the factors."""
    if not (c.is_gradient and c.kind == "values"):
        return False
    first = c.run(c.text.replace(", order=2", "")) if "order=2" in c.text else []
    tensors = (each for each in itertools.chain(c.live.values(), first, c.rerun(str)) if hasattr(each, "isfinite"))
    overflows = not all(each.isfinite().all() for each in tensors)
    return (np.isnan(c.theirs) | (overflows & ~np.isfinite(c.ours))).all()
