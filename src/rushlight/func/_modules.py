"""Modules as functions of their parameters and buffers."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rushlight import Tensor, stack

if TYPE_CHECKING:
    from rushlight.nn import Module

State = dict[str, Tensor]


def _merged(given: Any) -> dict[str, Any]:
    parts = given if isinstance(given, (tuple, list)) else [given]
    if not all(isinstance(each, Mapping) for each in parts):
        raise ValueError("functional_call: 'parameter_and_buffer_dicts' must be a dict, or a list or tuple of them")
    merged = {name: value for part in parts for name, value in part.items()}
    if len(merged) < sum(map(len, parts)):
        raise ValueError("functional_call: a name is in more than one of 'parameter_and_buffer_dicts'")
    for name, value in merged.items():
        if value is not None and not isinstance(value, Tensor):
            raise TypeError(f"functional_call: '{name}' must be a tensor or None, not {type(value).__name__}")
    return merged


def _with_ties(values: dict[str, Any], members: State) -> dict[str, Any]:
    """A value for one name of a shared tensor serves all its names."""
    names_of = defaultdict(list)
    for name, member in members.items():
        names_of[id(member)].append(name)
    tied = dict(values)
    for names in names_of.values():
        given = [values[name] for name in names if name in values]
        if any(each is not given[0] for each in given):
            raise ValueError(f"functional_call: {names} are tied, but got several values; pass tie_weights=False")
        tied.update(dict.fromkeys(names, given[0]) if given else {})
    return tied


def _table_with(module: "Module", name: str) -> dict[str, Any]:
    if (table := module._table_of(name)) == "_modules":
        raise TypeError(f"functional_call: '{name}' is a module, not a tensor")
    return vars(module) if table is None else getattr(module, table)


def functional_call(
    module: "Module",
    parameter_and_buffer_dicts: Mapping[str, Tensor] | Sequence[Mapping[str, Tensor]],
    args: Any = None,
    kwargs: dict[str, Any] | None = None,
    *,
    tie_weights: bool = True,
    strict: bool = False,
) -> Any:
    """Calls the module with these tensors in place of its own, by dotted path. `args` is a tuple, or one argument.

    With `strict`, they must be exactly its parameters and buffers. If the module assigns to one of them, the new
    tensor goes into the dict, and the module keeps its own.
    """
    values = _merged(parameter_and_buffer_dicts)
    members: State = dict(module.named_parameters(remove_duplicate=False))
    members.update(module.named_buffers(remove_duplicate=False))
    if tie_weights:
        values = _with_ties(values, members)
    if strict and values.keys() != members.keys():
        missing, unexpected = sorted(members.keys() - values.keys()), sorted(values.keys() - members.keys())
        raise RuntimeError(f"functional_call: the keys {missing} are missing, and {unexpected} unexpected")
    swapped = []
    try:
        for path, value in values.items():
            owner, _, name = path.rpartition(".")
            table = _table_with(module.get_submodule(owner), name)
            swapped.append((path, table, name, name in table, table.get(name)))
            table[name] = value
        return module(*(args if isinstance(args, tuple) else () if args is None else (args,)), **(kwargs or {}))
    finally:
        for path, table, name, existed, original in reversed(swapped):
            latest = table.get(name)
            if existed:
                table[name] = original
            else:
                table.pop(name, None)
            given = parameter_and_buffer_dicts
            if latest is not values[path] and isinstance(given, dict) and path in given:
                given[path] = latest


def _stacked(states: Iterable[Iterable[tuple[str, Tensor]]]) -> State:
    first, *others = map(dict, states)
    stacked = {
        name: stack([each.detach(), *(other[name].detach() for other in others)]) for name, each in first.items()
    }
    return {name: each.requires_grad_(first[name].requires_grad) for name, each in stacked.items()}


def stack_module_state(models: Sequence["Module"]) -> tuple[State, State]:
    """The parameters and the buffers of like models, each stacked into a new leaf, to `vmap` over."""
    if len({(type(each), each.training) for each in models}) != 1:
        raise RuntimeError("stack_module_state: needs at least one model, all of one class and all training or not")
    return _stacked(each.named_parameters() for each in models), _stacked(each.named_buffers() for each in models)
