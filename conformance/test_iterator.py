"""`ext.TensorIterator` makes the choices that PyTorch's iterator makes. Needs PyTorch."""

import warnings

import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch._tensor_iterator import TensorIterator as Theirs

import rushlight
from rushlight.ext import TensorIterator as Ours

SETTINGS = settings(
    max_examples=1000, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
DTYPES = ["float32", "float64", "float16", "bfloat16", "int64", "int32", "int8", "uint8", "bool"]
SIZES = st.sampled_from([2, 3, 2, 3, 4, 5, 1, 1, 2, 3, 4, 0])
FLAGS = [
    "promote_inputs_to_common_dtype",
    "promote_integer_inputs_to_float",
    "cast_common_dtype_to_outputs",
    "enforce_safe_casting_to_output",
    "enforce_linear_iteration",
]


@st.composite
def operands(draw, shape, dtypes, broadcasts=False):
    """(sizes, strides, dtype), with the dimensions in any order in memory, and perhaps gaps or repeats."""
    if broadcasts and draw(st.booleans()):
        shape = [draw(st.sampled_from([size, size, 1])) for size in shape[draw(st.integers(0, len(shape))) :]]
    dims = range(len(shape))
    strides, step = [0] * len(shape), 1
    for dim in draw(st.one_of(st.just(dims[::-1]), st.permutations(dims))):
        spacing = draw(st.sampled_from([1, 1, 1, 1, 1, 1, 2, 0 if broadcasts else 1]))
        strides[dim] = step * spacing
        step *= max(shape[dim] * spacing, 1)
    return list(shape), strides, draw(dtypes)


@st.composite
def elementwise_calls(draw):
    shape = draw(st.lists(SIZES, max_size=4))
    dtypes = draw(st.sampled_from([st.just("float32"), st.just("int32"), st.sampled_from(DTYPES)]))
    inputs = draw(st.lists(operands(shape, dtypes, broadcasts=True), min_size=1, max_size=3))
    outputs = draw(st.lists(st.none() | operands(shape, dtypes) | operands([0], dtypes), max_size=2))
    options = dict.fromkeys(draw(st.sets(st.sampled_from(FLAGS))), True)
    options |= {"check_all_same_dtype": draw(st.booleans()), "resize_outputs": draw(st.booleans())}
    if draw(st.integers(0, 5)) == 5:
        options["static_dtype"] = draw(st.sampled_from(DTYPES))
    return outputs, inputs, options


@st.composite
def reductions(draw):
    shape = draw(st.lists(SIZES, max_size=4))
    kept = [draw(st.sampled_from([size, 1])) for size in shape]
    dtype = st.just("float32")
    options = {"is_reduction": True, "resize_outputs": False}
    return [draw(operands(kept, dtype))], [draw(operands(shape, dtype))], options


@st.composite
def static_shapes(draw):
    shape = draw(st.lists(st.integers(2, 4), min_size=1, max_size=4))
    squashed = sorted(draw(st.sets(st.integers(0, len(shape) - 1), min_size=1)))
    longer = [size + 2 * (dim in squashed) for dim, size in enumerate(shape)]
    dtype = st.just("float32")
    options = {"static_shape": shape, "squash_dims": squashed, "resize_outputs": False}
    return [draw(st.none() | operands(shape, dtype))], [draw(operands(longer, dtype))], options


def build(library, iterator, outputs, inputs, options):
    def tensor(spec):
        if spec is None:
            return None
        sizes, strides, dtype = spec
        return library.zeros(20000, dtype=getattr(library, dtype)).as_strided(sizes, strides)

    if "static_dtype" in options:
        options = options | {"static_dtype": getattr(library, options["static_dtype"])}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about resizing
        try:
            return iterator(outputs=[*map(tensor, outputs)], inputs=[*map(tensor, inputs)], **options)
        except RuntimeError:
            return None


def name(dtype):
    return str(dtype).rpartition(".")[2]


def types_and_shapes(it):
    each = [(name(it.dtype(k)), name(it.tensor(k).dtype), tuple(it.tensor(k).shape)) for k in range(it.ntensors)]
    return name(it.common_dtype), it.numel, it.noutputs, it.ninputs, each


def layout(it):
    def moving(tensor):
        return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]

    each = [(tuple(it.strides(k)), it.element_strides(k), moving(it.tensor(k))) for k in range(it.ntensors)]
    # Along a lone element no stride is ever taken.
    return tuple(it.shape), it.ndim, it.is_contiguous, it.is_trivial_1d, each if it.numel > 1 else None


def check_agreement(outputs, inputs, options):
    theirs, ours = build(torch, Theirs, outputs, inputs, options), build(rushlight, Ours, outputs, inputs, options)
    assert (ours is None) == (theirs is None)
    if theirs is None:
        return
    assert types_and_shapes(ours) == types_and_shapes(theirs)
    converted = any(spec and spec[2] != name(theirs.dtype(k)) for k, spec in enumerate(outputs + inputs))
    if not converted and theirs.numel:
        assert layout(ours) == layout(theirs)


@SETTINGS
@given(elementwise_calls())
def test_elementwise(call):
    check_agreement(*call)


@SETTINGS
@given(reductions())
def test_reductions(call):
    check_agreement(*call)


@SETTINGS
@given(static_shapes())
def test_static_shapes(call):
    check_agreement(*call)
