"""Whether operators must give the same bits on every run. On the CPU they always do."""

from rushlight._dispatch.registry import export

_MODES = ("default", "warn", "error")
_is_enabled = _only_warns = False


@export
def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Makes scatters on CUDA apply their updates in the order of the indices, at the cost of a sort.

    Every operator has such a way, so with or without `warn_only` there is never anything to warn of.
    """
    global _is_enabled, _only_warns
    for name, value in (("mode", mode), ("warn_only", warn_only)):
        if not isinstance(value, bool):
            raise TypeError(f"use_deterministic_algorithms: argument '{name}' must be bool, not {type(value).__name__}")
    _is_enabled, _only_warns = mode, warn_only


@export
def are_deterministic_algorithms_enabled() -> bool:
    """What `use_deterministic_algorithms` was last given."""
    return _is_enabled


@export
def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """The `warn_only` that `use_deterministic_algorithms` was last given."""
    return _only_warns


@export
def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` by another name: 0 or "default", 1 or "warn", 2 or "error"."""
    if not isinstance(debug_mode, (int, str)):
        raise TypeError(
            f"set_deterministic_debug_mode: argument 'debug_mode' must be int or str, not {type(debug_mode).__name__}"
        )
    level = _MODES.index(debug_mode) if debug_mode in _MODES else debug_mode
    if level not in range(3):
        raise RuntimeError(f"set_deterministic_debug_mode: argument 'debug_mode' must be 0 to 2 or one of {_MODES}")
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


@export
def get_deterministic_debug_mode() -> int:
    """0 if determinism is not asked for, 1 if it is with `warn_only`, and else 2."""
    return 0 if not _is_enabled else 1 if _only_warns else 2
