"""Loads a state dict in two passes: one that only finds what is wrong with it, and one that writes."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from rushlight import Tensor, _core, no_grad
from rushlight._compiler.ir import is_inexact
from rushlight._devices import strided
from rushlight._nn.hook_tables import hooks_for
from rushlight.nn.parameter import Parameter, is_lazy

EXTRA_STATE = "_extra_state"


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return f"_IncompatibleKeys(missing_keys={self.missing_keys}, unexpected_keys={self.unexpected_keys})"


def saved_tensors(module: Any) -> Iterator[tuple[str, Tensor]]:
    """The module's own tensors that belong in its state dict."""
    for name, tensor in (*module._parameters.items(), *module._buffers.items()):
        if tensor is not None and name not in module._non_persistent_buffers_set:
            yield name, tensor


def _problem(key: str, tensor: Tensor, value: Any, assign: bool) -> str | None:
    if not isinstance(value, Tensor):
        return f'"{key}" must be a Tensor, not {type(value).__name__}.'
    if is_lazy(value):
        return None if is_lazy(tensor) else f'"{key}" has no shape in the checkpoint, which was saved too early.'
    if not is_lazy(tensor) and value.shape != tensor.shape and (tensor.ndim or value.shape != (1,)):
        return f"size mismatch for {key}: the checkpoint has shape {list(value.shape)}, the model {list(tensor.shape)}."
    if value.dtype.is_complex != tensor.dtype.is_complex or (
        assign and tensor.requires_grad and not is_inexact(value.dtype)
    ):
        return f'"{key}" has dtype {value.dtype}, which cannot take the place of {tensor.dtype}.'
    if not assign and (value.layout is strided) != (tensor.layout is strided):
        return f'"{key}" has the layout {value.layout}, which cannot take the place of {tensor.layout}.'
    if not assign and tensor.layout is strided and (tensor._storage.read_only or _core.may_overlap_itself(tensor)):
        return f'"{key}" is read-only or expanded in the model; pass assign=True to replace it.'
    return None


def check_own_entries(
    module: Any, state: dict[str, Any], prefix: str, assign: bool, keys: IncompatibleKeys, problems: list[str]
) -> None:
    own = dict(saved_tensors(module))
    for name, tensor in own.items():
        if (key := prefix + name) in state and (problem := _problem(key, tensor, state[key], assign)):
            problems.append(problem)
    expected = [*own, EXTRA_STATE] if module._overrides_method("set_extra_state") else list(own)
    keys.missing_keys.extend(prefix + name for name in expected if prefix + name not in state)
    for key in state:
        name, dot, _ = key.removeprefix(prefix).partition(".")
        if module._modules.get(name) is None if dot else name not in expected:
            keys.unexpected_keys.append(key)


@no_grad()
def write_own_entries(module: Any, state: dict[str, Any], prefix: str, assign: bool) -> None:
    for name, tensor in saved_tensors(module):
        if (value := state.get(prefix + name)) is None or is_lazy(value):
            continue
        if is_lazy(tensor):
            tensor.materialize(value.shape)
        if value.shape != tensor.shape:  # old checkpoints hold a single number as a vector
            value = value[0]
        if not assign:
            tensor.copy_(value.clone() if value._storage is tensor._storage else value)
        elif not isinstance(tensor, Parameter):
            setattr(module, name, value)
        elif isinstance(value, Parameter):
            setattr(module, name, value.requires_grad_(tensor.requires_grad))
        else:
            setattr(module, name, Parameter(value, tensor.requires_grad))
    if prefix + EXTRA_STATE in state and module._overrides_method("set_extra_state"):
        module.set_extra_state(state[prefix + EXTRA_STATE])


def load(root: Any, state_dict: Mapping[str, Any], strict: bool, assign: bool) -> IncompatibleKeys:
    if not isinstance(state_dict, Mapping):
        raise TypeError(f"load_state_dict: argument 'state_dict' must be a mapping, not {type(state_dict).__name__}")
    if not all(isinstance(key, str) for key in state_dict):
        raise TypeError("load_state_dict: argument 'state_dict' must have only strings as keys")
    all_metadata = getattr(state_dict, "_metadata", None) or {}
    keys, problems = IncompatibleKeys([], []), list[str]()

    def refuse_if_wrong() -> None:
        listed = [
            f"{word} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in found) + "."
            for word, found in zip(("Missing", "Unexpected"), keys, strict=True)
            if strict and found
        ]
        if listed or problems:
            heading = f"Error(s) in loading state_dict for {type(root).__name__}:"
            raise RuntimeError("\n\t".join([heading, *listed, *problems]))

    pending, writes = [(root, dict(state_dict), "")], []
    while pending:
        module, state, prefix = pending.pop()
        metadata = {**all_metadata.get(prefix[:-1], {}), "assign_to_params_buffers": assign}
        for hook, options in hooks_for(module._hooks_on_state, "pre load"):
            hook(*(() if options.get("without_module") else (module,)), state, prefix, metadata, True, *keys, problems)
        writes.append((module, dict(state), prefix, metadata))
        module._load_from_state_dict(state, prefix, metadata | {"check_only": True}, True, *keys, problems)
        for name, child in reversed(module._modules.items()):
            if child is not None:
                inner = f"{prefix}{name}."
                pending.append((child, {key: value for key, value in state.items() if key.startswith(inner)}, inner))
    refuse_if_wrong()
    for module, state, prefix, metadata in writes:
        module._load_from_state_dict(state, prefix, metadata, True, [], [], [])
    for module, *_ in reversed(writes):  # children before their parents
        for hook, _ in hooks_for(module._hooks_on_state, "load"):
            hook(module, keys)
    refuse_if_wrong()
    return keys
