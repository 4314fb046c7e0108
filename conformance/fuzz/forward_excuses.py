"""The differences in values, strides and exceptions that docs/differences.md lists.

Where PyTorch's answer is wrong, the excuse holds only if it gives ours when it is asked more carefully.
"""

import re

import numpy as np
from choices import INTEGERS
from excuses import ACCEPTED, REFUSED, excuse, is_integral, overlaps_itself, written_by
from lockstep import TENSOR, array_of, dtype_of

_ASSIGNED = re.compile(r" [+*]?= (.*)")
_COMPARISON = r" [=!>]= | < |\.(eq|ne|lt|le|gt|ge)_?\("


def _is_expanded(tensor):
    return any(size > 1 and not stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))


def _first_operand_as(c, method):
    return TENSOR.sub(rf"\g<0>.{method}", c.text, count=1)


def _agrees_in(c, cast, dtypes):
    """Whether PyTorch gives our result if the operands of these dtypes are cast to a wider one."""
    target, result = written_by(c.text)[0], c.run(c.program.rpartition("\n")[2].partition(" = ")[0])

    def widened(match):
        return f"{match[0]}.{cast}()" if dtype_of(c.run(match[0])) in dtypes else match[0]

    wide = TENSOR.sub(widened, re.sub(rf", out={TENSOR.pattern}", "", c.text))
    if _ASSIGNED.search(c.text):
        return False
    if target:
        return c.agrees_with(f"{target}.copy_({wide})")
    return hasattr(result, "dtype") and c.agrees_with(f"({wide}).to(T.{dtype_of(result)})")


def _involves_no_element(c):
    """An operand or an index is empty, or what a subscript picks."""
    indices = [c.run(each) for each in re.findall(r"made\((?:range\(.*?\))?[^()]*\)", c.text)]
    picked = c.run(_ASSIGNED.sub("", c.text)) if _ASSIGNED.search(c.text) else c.theirs
    return any(hasattr(each, "numel") and not each.numel() for each in (*c.operands, *indices, picked))


# Where PyTorch is wrong


@excuse
def number_outside_an_integer_dtype(c):
    """PyTorch wraps the number, or the tensor of no dimensions, before it compares."""
    if not c.says("values", _COMPARISON) or not all(map(is_integral, c.operands)):
        return False
    return _agrees_in(c, "long", INTEGERS)


@excuse
def number_that_pytorch_wraps(c):
    """Here it is refused wherever wrapping could change the result."""
    is_wrapped = c.says(REFUSED, "", "without overflow") and not re.search(
        r" [-+*&|^]=? |add|sub|mul|bitwise_(and|x?or)", c.text
    )
    return is_wrapped and all(map(is_integral, c.operands[:-1] if "out=" in c.text else c.operands))


@excuse
def half_precision_rounded_on_the_way(c):
    """PyTorch rounds a number, a quotient or a partial product to half precision."""
    has_halves = any("float16" in dtype_of(each) for each in c.operands)
    is_rounded = c.says("values", r"prod|lerp|rounding_mode='|floor_divide| // |1e10|2\*\*40") and not c.says(
        "", _COMPARISON
    )
    return has_halves and is_rounded and _agrees_in(c, "float", ["float16", "bfloat16"])


@excuse
def median_along_a_repeated_element(c):
    is_expanded = c.says("values", r"median\(-?\d|kthvalue") and _is_expanded(c.operands[0])
    return is_expanded and c.agrees_with(_first_operand_as(c, "contiguous()"))


@excuse
def copy_of_elements_that_share_memory(c):
    """In PyTorch's copy they still do."""
    is_shared = c.says("values", r"(select|diagonal)_scatter") and overlaps_itself(c.operands[0])
    return is_shared and c.agrees_with(_first_operand_as(c, "contiguous()"))


@excuse
def integer_mean(c):
    """PyTorch's sum overflows."""
    is_narrow = c.says(f"values|{ACCEPTED}", "'mean'") and dtype_of(c.operands[0]) in INTEGERS[:-1]
    return is_narrow and _agrees_in(c, "long", INTEGERS)


@excuse
def complex_zero_to_the_power_zero(c):
    is_power = c.says("values", r"pow_?\(|\*\*") and np.iscomplexobj(c.ours)
    return is_power and (c.ours == 1).all() and np.isnan(c.theirs).all()


@excuse
def complex_sigmoid_far_to_the_left(c):
    """PyTorch's exponential overflows."""
    is_complex = c.says("values", "sigmoid") and np.iscomplexobj(c.ours) and not c.is_gradient
    return is_complex and (np.abs(c.ours) < 1e-37).all() and np.isnan(c.theirs).all()


@excuse
def assertion_that_fails_in_pytorch(c):
    return c.says(ACCEPTED, "index_reduce", "INTERNAL ASSERT FAILED")


# What is left open


@excuse
def write_to_elements_that_share_memory(c):
    """Which write comes last, unless all write one number."""
    is_fill = re.search(r"(fill|zero)_\(|\] = [^t]", c.text)
    written = c.operands[0] if re.search(r"Times\.apply\(.*True\)", c.text) else c.target
    return c.kind == "values" and written is not None and not is_fill and overlaps_itself(written)


@excuse
def target_that_shares_its_elements_and_is_read_too(c):
    """Here it is read from a copy, and which write comes last is open."""
    is_refused = c.says(ACCEPTED, details="the input tensor and the written-to tensor")
    return is_refused and c.target is not None and overlaps_itself(c.target)


@excuse
def sum_that_overflows(c):
    """Whether it does, and to what, depends on the order of the terms."""
    if not c.says("values", r" @ |addmm|sum|mean|norm|var|std|prod|_add|accumulate") or c.is_gradient:
        return False
    sizes = [(np.abs(array_of(x)), 1e150 if dtype_of(x) in ("float64", "complex128") else 1e18) for x in c.operands]
    is_vast = any(((vast < size) & (size < np.inf)).any() for size, vast in sizes)
    return is_vast and not (np.isfinite(c.ours) & np.isfinite(c.theirs)).any()


@excuse
def repeated_indices(c):
    """Only as many elements differ as are named twice."""
    if not c.says("values", r"\] [+*]?= t|accumulate=False"):
        return False
    name = written_by(c.text)[0]
    subscript = re.sub(r"\.index_put_\(\((.*),\), .*", r"[\1]", _ASSIGNED.sub("", c.text[len(name) :]))
    picked = c.run(f"T.arange({name}.numel()).view({name}.shape){subscript}")
    return len(c.ours) <= (picked.unique(return_counts=True)[1] > 1).sum()


@excuse
def float32_result_in_a_wider_out(c):
    """A function of integers is computed in float32, so it is float32's last place that may differ."""
    if not c.says("values", "out=t") or not all(map(is_integral, c.operands[:-1])) or is_integral(c.target):
        return False
    return (c.theirs == c.theirs.astype(np.complex64)).all() and np.allclose(c.ours, c.theirs, 3 * 2.0**-23, 0)


@excuse
def sign_of_nan(c):
    if not c.says("values", "signbit|copysign"):
        return False
    has_nan = any(np.isnan(array_of(each)).any() for each in c.operands) or "T.nan" in c.text
    return has_nan and ("signbit" in c.text or np.array_equal(c.ours, -c.theirs))


@excuse
def complex_infinity(c):
    if c.kind != "values" or c.is_gradient:
        return False
    is_complex = np.iscomplexobj(c.theirs) or (c.target is not None and c.target.is_complex())  # in a real view
    return is_complex and (~np.isfinite(c.ours) & ~np.isfinite(c.theirs)).all()


@excuse
def real_nan_added_to_a_complex_number(c):
    """As a real view of the target shows it."""
    is_sum = c.says("values", r"(\+= |-= |(add|sub)_\()T\.nan") and c.target is not None and c.target.is_complex()
    return is_sum and np.isnan(c.theirs).all()


@excuse
def norm_of_a_complex_infinity(c):
    """It is infinite or NaN according to which part of that is NaN."""
    if not c.says("values", r"norm\(") or c.is_gradient or not c.operands[0].is_complex():
        return False
    return np.isnan(array_of(c.operands[0])).any() and not (np.isfinite(c.ours) | np.isfinite(c.theirs)).any()


@excuse
def branch_of_a_complex_logarithm(c):
    is_complex = c.says("values", "logcumsumexp|logsumexp|logaddexp") and np.iscomplexobj(c.theirs)
    return is_complex and np.allclose(np.exp(c.ours - c.theirs), 1, 1e-4)


@excuse
def median_of_nothing(c):
    return c.says("values", r"median\(\)") and not c.operands[0].numel() and is_integral(c.operands[0])


# Strides


@excuse
def strides_from_a_cast_of_an_expanded_operand(c):
    """PyTorch casts an operand into a dense copy, which has a say in the order that an expanded one has not."""
    if c.kind != "strides" or len(c.operands) < 2:
        return False
    is_cast = len({dtype_of(each) for each in (*c.operands, c.theirs)}) > 1
    return is_cast and any(map(overlaps_itself, c.operands))


@excuse
def strides_from_a_cast_of_a_dimension_of_size_one(c):
    """In the dense copy its stride ties with another's, and so no longer sways the order."""
    if c.kind != "strides" or len(c.operands) + c.text.count("made(") < 2:
        return False
    casts = [each for each in c.operands if dtype_of(each) != dtype_of(c.theirs) and 1 in each.shape]
    return any(each.clone().stride() != each.stride() and not each.clone().is_contiguous() for each in casts)


@excuse
def strides_of_isclose(c):
    return c.says("strides", "isclose") and any(map(overlaps_itself, c.operands))


@excuse
def strides_of_an_indexed_result(c):
    """Where an index is transposed, or where the stride of a dimension of size 1 sways PyTorch."""
    if not c.says("strides", r"^t\S+\[.*\]$") or c.theirs._base is not None:
        return False
    indices = [c.run(each) for each in re.findall(r"made\(range\(.*?\)[^()]*\)", c.text)]
    is_transposed = any(each.dim() > 1 and not each.is_contiguous() for each in indices)
    return is_transposed or (1 in c.theirs.shape and (c.ours.is_contiguous() or not c.operands[0].is_contiguous()))


@excuse
def stride_that_is_never_taken(c):
    """That of a dimension of size 1, or of an empty tensor, which PyTorch looks at in a view as another dtype."""
    return c.says(f"{ACCEPTED}|{REFUSED}", r"\.view\(T|view_as_complex", "stride") and min(c.operands[0].shape) <= 1


# Which calls are refused


@excuse
def harmless_write_to_an_expanded_tensor(c):
    """A fill, or a write to no element."""
    if not c.says(ACCEPTED, details="more than one element of the written-to"):
        return False
    is_fill = re.search(r"\.fill_\(|\] = [^t]", c.text) or ("] = " in c.text and c.operands[-1].numel() == 1)
    return is_fill or _involves_no_element(c)


@excuse
def expanded_tensor_assigned_to_itself(c):
    if not c.says(ACCEPTED, r"^(t\S+)\[.*\] = \1$", "more than one element of the written-to"):
        return False
    picked = c.run(_ASSIGNED.sub("", c.text))
    return picked.shape == c.target.shape and picked.data_ptr() == c.target.data_ptr()


@excuse
def triangle_of_an_expanded_tensor(c):
    """PyTorch takes some of these, and refuses others."""
    return c.says(ACCEPTED, r"tri[lu]_\(", "more than one element of the written-to") and _is_expanded(c.target)


@excuse
def out_of_a_wider_dtype(c):
    """For a few unary operators PyTorch takes only the input's."""
    if not c.says(ACCEPTED, r"^T\.\w+\(t\S+, out=t", "Found dtype .* but expected|dtype of out"):
        return False
    return c.agrees_with(re.sub(r"(.*), out=(.*)\)", r"\2.copy_(\1))", c.text))


@excuse
def exponent_beyond_half_precision(c):
    return c.says(ACCEPTED, r"pow_?\(|\*\*", "c10::Half without overflow")


@excuse
def single_value_of_another_dtype(c):
    is_refused = c.says(ACCEPTED, r"\] = t", "source and destination dtypes match|without overflow")
    return is_refused and c.operands[-1].numel() == 1


@excuse
def index_out_of_range(c):
    """PyTorch's exception depends on the path that its kernel takes."""
    if c.says("RuntimeError, not IndexError", r"index_(add|select)", r"which is out of range.*\| index out of range"):
        return True
    theirs = "out of (DATA )?bounds|axis dim should be positive|[Ii]ndex|setStorage"
    return c.says(
        "IndexError, not RuntimeError", r"index_|take|put|^grad|^backward", rf"which is out of range.*\|.*({theirs})"
    )


@excuse
def bad_index_into_nothing(c):
    """PyTorch returns before it looks."""
    return c.says(r"\w+Error, not a result", "", "is out of range|must be in the range") and _involves_no_element(c)


@excuse
def bad_dtype_of_nothing(c):
    """PyTorch returns before it looks."""
    dtypes = "is complex|must be floating|bool tensor|must have dtype|is not defined for|without overflow"
    return c.says(REFUSED, "", dtypes) and _involves_no_element(c)


@excuse
def order_of_one_unordered_element(c):
    """PyTorch returns a tensor of no dimensions before it looks at its dtype."""
    return c.says(REFUSED, "cummax|cummin|kthvalue|median|sort|topk", "is complex|bool") and not c.operands[0].dim()


@excuse
def bad_bound_beside_a_nan(c):
    """PyTorch returns before it looks."""
    return c.says(REFUSED, r"clamp\(.*T\.nan", "without overflow")


@excuse
def overlap_of_one_element(c):
    is_refused = c.says(ACCEPTED, details="the input tensor and the written-to tensor")
    return is_refused and all(each.numel() == 1 for each in c.operands)


@excuse
def bad_argument_of_no_update(c):
    """Nothing is written, so here the index or the number is never looked at."""
    faults = "out of (range|bounds)|setStorage|negative integer|without overflow"
    return c.says(ACCEPTED, "", faults) and _involves_no_element(c)


@excuse
def overlap_in_a_dtype_that_pytorch_lacks(c):
    if not c.says(ACCEPTED, r"^t\S+_\(", "the input tensor and the written-to tensor"):
        return False
    return "not implemented for" in str(c.run(TENSOR.sub(r"\g<0>.clone()", c.text)))


@excuse
def two_faults_in_one_call(c):
    """Each library names another."""
    if c.says("RuntimeError, not TypeError", "", "(leaf tensor|modified inplace).*must be Tensor"):
        return True
    if not c.says("IndexError, not RuntimeError|RuntimeError, not IndexError"):
        return False
    other = str(c.ours if isinstance(c.theirs, IndexError) else c.theirs)
    faults = "memory location|complex|overflow|not implemented for|leaf|multiple views|bool tensor|floating|dtype"
    return re.search(f"{faults}|no_grad|shares memory|greater than 0|is being modified inplace", other)
