"""By module, the names that exist only under `torch`. A module that rushlight has keeps its own names too.

Each tells the truth: a probe answers no, a compiler's decorator returns its function, and the rest raise.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import rushlight
from rushlight._compat.absent import absent, answering
from rushlight._compat.eager import annotate, unchanged
from rushlight._devices import DeviceLike, layout
from rushlight._exchange import printing

Names = dict[str, Any]


def _taken(module: str, names: str) -> Names:
    """Names that one of our modules defines."""
    return {name: getattr(import_module(f"rushlight.{module}"), name) for name in names.split()}


def _rebuilders(module: str) -> Names:
    """The functions that a plain pickle of PyTorch's tensors names."""
    return import_module("rushlight.serialization._recipes").functions_of(module)


def _compiled_layers() -> Names:
    """Where a plain pickle of one of PyTorch's layers looks for a function such as `gelu`."""
    functional = rushlight.nn.functional
    return {name: getattr(functional, name) for name in functional.__all__} | {"log_sigmoid": functional.logsigmoid}


def _eager(names: str) -> Names:
    return dict.fromkeys(names.split(), unchanged)


def _top_level() -> Names:
    from rushlight._compat.assertions import ASSERTIONS
    from rushlight._compat.library import Namespace
    from rushlight._compat.versions import VERSION

    return {
        "__version__": VERSION,
        "compile": unchanged,
        "legacy_contiguous_format": rushlight.contiguous_format,
        "ops": Namespace(),
        "get_device_module": _device_module,
        # No tensor has these layouts, and no size is symbolic.
        **{name: layout(name) for name in ("sparse_bsr", "sparse_bsc", "jagged")},
        "sym_min": min,
        "sym_max": max,
        "sym_int": int,
        "sym_float": float,
        **ASSERTIONS,
        **_taken("_compat.indices", "_convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo"),
    }


def _device_module(device: Any = None) -> Any:
    wanted = rushlight.accelerator.current_accelerator() or "cpu" if device is None else device
    return import_module(f"torch.{rushlight.device(wanted).type}")


def _no_such_device() -> Names:
    return {
        **answering(False, "is_available is_initialized is_bf16_supported is_current_stream_capturing"),
        **answering(0, "device_count"),
        **answering(None, "manual_seed manual_seed_all empty_cache"),
    }


def _compiler() -> Names:
    return {
        **answering(False, "is_compiling is_dynamo_compiling is_exporting"),
        **answering(None, "reset mark_static mark_static_address mark_dynamic graph_break cudagraph_mark_step_begin"),
        **_eager("compile disable allow_in_graph assume_constant_result"),
        "config": SimpleNamespace(),
    }


def _placements() -> Names:
    return _taken("_compat.placements", "Partial Placement Replicate Shard")


def _scatter_shorthands() -> Names:
    functions = _taken("segment", "segment_coo segment_csr")
    return {"__version__": "2.1.2"} | {
        name.replace("_", f"_{reduce}_"): partial(function, reduce=reduce)
        for name, function in functions.items()
        for reduce in ("sum", "add", "mean")
    }


_PRESENT: dict[str, Callable[[], Names]] = {
    "torch": _top_level,
    "torch._C": lambda: (
        answering("cpu", "_get_default_device")
        | {"Generator": rushlight.Generator, "TensorBase": rushlight.Tensor, "_VariableFunctionsClass": rushlight}
        | _taken("_compat.wrappers", "_disabled_torch_function_impl DisableTorchFunctionSubclass")
    ),
    "torch._C._nn": _compiled_layers,
    "torch.__config__": lambda: answering("rushlight, which has neither MKL nor MKL-DNN: USE_MKL=OFF", "show"),
    "torch._dynamo": _compiler,
    "torch._dynamo.eval_frame": lambda: {"OptimizedModule": import_module("torch._dynamo").OptimizedModule},
    "torch._tensor": lambda: _taken("_tensor", "Tensor") | _rebuilders("torch._tensor"),
    "torch._utils": lambda: _rebuilders("torch._utils"),
    "torch._tensor_str": lambda: {
        "PRINT_OPTS": printing._options,
        "_tensor_str": printing._contents,
        "_add_suffixes": printing.with_suffixes,
    },
    "torch.autograd.profiler": lambda: _taken("profiler", "record_function"),
    "torch.compiler": _compiler,
    "torch.cpu": lambda: (
        answering(True, "is_available") | answering(1, "device_count") | answering(None, "synchronize")
    ),
    "torch.distributed.rpc": lambda: answering(False, "is_available"),
    "torch.distributed.tensor": _placements,
    "torch.distributed.tensor.placement_types": _placements,
    "torch.fx": lambda: _eager("wrap"),
    "torch.jit": lambda: {
        **answering(False, "is_scripting is_tracing"),
        **_eager("script script_if_tracing export ignore unused interface _overload _overload_method"),
        "annotate": annotate,
        "Final": import_module("typing").Final,
    },
    "torch.library": lambda: _taken("_compat.library", "custom_op register_autograd register_fake"),
    "torch.mps": _no_such_device,
    "torch.mtia": _no_such_device,
    "torch.nn.attention.flex_attention": lambda: {"_DEFAULT_SPARSE_BLOCK_SIZE": 128},
    "torch.nn.common_types": lambda: {f"_size_{n}_t": int | tuple[int, ...] for n in (1, 2, 3, 4, 5, 6, "any")},
    "torch.nn.utils.clip_grad": lambda: _taken("nn.utils", "clip_grad_norm clip_grad_norm_ clip_grad_value_"),
    "torch.nn.utils.convert_parameters": lambda: _taken("nn.utils", "parameters_to_vector vector_to_parameters"),
    "torch.onnx": lambda: answering(False, "is_in_onnx_export"),
    **{
        f"torch.optim.{name.lower()}": partial(_taken, "optim", name)
        for name in "SGD Adam AdamW Adamax NAdam RAdam RMSprop Adagrad Adadelta LBFGS Rprop ASGD Adafactor Muon".split()
    },
    "torch.torch_version": lambda: _taken("_compat.versions", "TorchVersion"),
    "torch.types": lambda: {"Number": int | float | bool, "Device": DeviceLike | None, "_size": Sequence[int]},
    "torch.xpu": _no_such_device,
    "torch_scatter": _scatter_shorthands,
    "torch_scatter.composite": lambda: _taken(
        "segment", "scatter_log_softmax scatter_logsumexp scatter_softmax scatter_std"
    ),
}

_ABSENT = {
    "torch": "SymBool SymFloat SymInt",
    "torch._C": "Graph Value",
    "torch._dynamo": "OptimizedModule",
    "torch._dynamo._trace_wrapped_higher_order_op": "TransformGetItemToIndex",
    "torch._higher_order_ops": "",
    "torch._higher_order_ops.associative_scan": "associative_scan",
    "torch._subclasses": "FakeTensor",
    "torch.autograd.profiler": "EventList profile",
    "torch.cuda": "CUDAGraph graph",
    "torch.distributed._composable": "",
    "torch.distributed._composable.fsdp": "fully_shard",
    "torch.distributed._functional_collectives": "all_to_all_single_autograd wait_tensor",
    "torch.distributed.device_mesh": "DeviceMesh init_device_mesh",
    "torch.distributed.fsdp": "CPUOffloadPolicy FSDPModule FullyShardedDataParallel MixedPrecisionPolicy fully_shard",
    "torch.distributed.tensor": "DTensor distribute_tensor",
    "torch.distributed.tensor._utils": "compute_local_shape_and_global_offset",
    "torch.distributed.tensor.placement_types": "_StridedShard",
    "torch.distributions.wishart": "Wishart",
    "torch.export": "Dim ExportedProgram export load save",
    "torch.futures": "Future collect_all",
    "torch.fx": "Graph GraphModule Node Proxy Tracer Transformer symbolic_trace",
    "torch.fx._symbolic_trace": "Tracer symbolic_trace",
    "torch.jit": "Attribute ScriptFunction ScriptModule load save trace trace_module freeze",
    "torch.nn.attention.flex_attention": "AuxRequest BlockMask create_block_mask flex_attention",
    "torch.nested": "as_nested_tensor nested_tensor",
    "torch.onnx": "export",
}


def _contents(name: str) -> Names:
    return absent(name, _ABSENT.get(name, "")) | _PRESENT.get(name, dict)()


CONTENTS = {name: cache(partial(_contents, name)) for name in {*_PRESENT, *_ABSENT}}
