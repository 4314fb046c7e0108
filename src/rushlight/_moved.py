"""Stored pickles name modules that have since moved. This finds them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "_linalg.results": "_ops.linalg.results",
    "_math.float_parts": "_ops.pointwise.float_parts",
    "_math.histograms": "_ops.order.histograms",
    "_math.reductions": "_ops.reductions.rare_reductions",
    "_nn.activation_formulas": "_ops.nn.activation_formulas",
    "_nn.activations": "_ops.nn.activations",
    "_nn.arguments": "_ops.nn.arguments",
    "_nn.attention": "_ops.nn.attention",
    "_nn.attention_plans": "_ops.nn.attention_plans",
    "_nn.backward_hooks": "_ops.nn.backward_hooks",
    "_nn.channel_norms": "_ops.nn.channel_norms",
    "_nn.class_losses": "_ops.nn.class_losses",
    "_nn.clearing": "_ops.nn.clearing",
    "_nn.convolution": "_ops.nn.convolution",
    "_nn.convolution_plans": "_ops.nn.convolution_plans",
    "_nn.ctc": "_ops.nn.ctc",
    "_nn.distances": "_ops.nn.distances",
    "_nn.dropout": "_ops.nn.dropout",
    "_nn.embedding": "_ops.nn.embedding",
    "_nn.embedding_bags": "_ops.nn.embedding_bags",
    "_nn.fractional_pooling": "_ops.nn.fractional_pooling",
    "_nn.grids": "_ops.nn.grids",
    "_nn.indexed_pooling": "_ops.nn.indexed_pooling",
    "_nn.interpolation": "_ops.nn.interpolation",
    "_nn.layer_norms": "_ops.nn.layer_norms",
    "_nn.linear": "_ops.nn.linear",
    "_nn.linear_loss": "_ops.nn.linear_loss",
    "_nn.losses": "_ops.nn.losses",
    "_nn.margin_losses": "_ops.nn.margin_losses",
    "_nn.multi_head": "_ops.nn.multi_head",
    "_nn.padding": "_ops.nn.padding",
    "_nn.patches": "_ops.nn.patches",
    "_nn.pooling": "_ops.nn.pooling",
    "_nn.recurrent": "_ops.nn.recurrent",
    "_nn.resampling": "_ops.nn.resampling",
    "_nn.response_norm": "_ops.nn.response_norm",
    "_nn.shuffles": "_ops.nn.shuffles",
    "_nn.small_convolution": "_ops.nn.small_convolution",
    "_nn.standardising": "_ops.nn.standardising",
    "_nn.switches": "_ops.nn.switches",
    "_nn.top_level": "_ops.nn.top_level",
    "_nn.top_level_losses": "_ops.nn.top_level_losses",
    "_nn.unpooling": "_ops.nn.unpooling",
    "_nn.windows": "_ops.nn.windows",
    "_ops.dtype_info": "_ops.creation.dtype_info",
    "_ops.generator": "_ops.random.generator",
    "_ops.gradients": "_ops.members.gradients",
    "_ops.named_results": "_dispatch.named_results",
    "_ops.tensor_types": "_ops.members.tensor_types",
}


class _Finder:
    """Comes last, so it is asked only for a module that does not exist."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        old = name.removeprefix("rushlight.")
        is_package = any(each.startswith(f"{old}.") for each in MOVED)
        if old != name and (is_package or old in MOVED):
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if new := MOVED.get(module.__name__.removeprefix("rushlight.")):
            vars(module)["__getattr__"] = lambda name: getattr(import_module(f"rushlight.{new}"), name)


sys.meta_path.append(_Finder())
