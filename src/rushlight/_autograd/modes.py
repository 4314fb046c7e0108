"""Switching the recording of operators on and off, for one thread."""

import functools
import threading
from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any

from rushlight._core import is_grad_enabled, set_recording


class _Inference(threading.local):
    enabled = False


_inference = _Inference()


def is_inference_mode_enabled() -> bool:
    """Whether this thread is inside `inference_mode`."""
    return _inference.enabled


class _Mode:
    """A context manager that also decorates functions and generators, with or without parentheses."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if args and callable(args[0]):
            return cls()(args[0])  # type: ignore[call-arg]
        return super().__new__(cls)

    def __init__(self, records: bool, inference: bool | None = None) -> None:
        self._records, self._inference = records, inference
        self._before: list[tuple[bool, bool]] = []

    def __enter__(self) -> None:
        self._before.append((is_grad_enabled(), _inference.enabled))
        if self._inference is not None:
            _inference.enabled = self._inference
        set_recording(self._records and not _inference.enabled)

    def __exit__(self, *exception: object) -> None:
        records, _inference.enabled = self._before.pop()
        set_recording(records)

    def _call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with _Mode(self._records, self._inference):  # a new one, since threads may share the decorated function
            return function(*args, **kwargs)

    def _resumed(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        step: Callable[[Any], Any] = generator.send
        sent: Any = None
        while True:
            try:
                item = self._call(step, sent)
            except StopIteration as stop:
                return stop.value
            try:
                step, sent = generator.send, (yield item)
            except BaseException as error:
                step, sent = generator.throw, error

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def decorated(*args: Any, **kwargs: Any) -> Any:
            result = self._call(function, *args, **kwargs)
            return self._resumed(result) if isinstance(result, GeneratorType) else result

        return decorated


class no_grad(_Mode):
    """Records nothing in this thread, so that results need no gradient."""

    def __init__(self) -> None:
        super().__init__(False)


class enable_grad(_Mode):
    """Records again inside `no_grad`."""

    def __init__(self) -> None:
        super().__init__(True)


class inference_mode(_Mode):
    """Like `no_grad`, except that `enable_grad` does not undo it."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__(not mode, bool(mode))


class set_grad_enabled(_Mode):
    """Turns recording on or off at once; as a context manager or a decorator, only for that stretch."""

    def __init__(self, mode: bool) -> None:
        super().__init__(bool(mode))
        super().__enter__()

    def __enter__(self) -> None:
        if not self._before:
            super().__enter__()

    def __call__(self, function: Callable[..., Any]) -> Callable[..., Any]:
        if self._before:
            self.__exit__()
        return super().__call__(function)
