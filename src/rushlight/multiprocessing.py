"""Python's `multiprocessing`, and `spawn`. A tensor that is sent to another process moves to memory that both share."""

import multiprocessing as _multiprocessing
import traceback
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any

import rushlight._storage.sharing  # noqa: F401  # which tells multiprocessing's pickler about storages

__all__ = [*_multiprocessing.__all__, "ProcessExitedException", "ProcessRaisedException", "spawn", "start_processes"]


def __getattr__(name: str) -> Any:
    if name not in _multiprocessing.__all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_multiprocessing, name)


class _ProcessException(Exception):
    def __init__(self, msg: str, error_index: int = 0, pid: int = 0) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.pid = msg, error_index, pid


class ProcessRaisedException(_ProcessException):
    """The function of a process raised. The message holds its traceback."""


class ProcessExitedException(_ProcessException):
    """A process was killed, or exited with a status other than 0."""

    exit_code: int


def _run(fn: Callable[..., object], index: int, args: tuple[Any, ...], errors: Any) -> None:
    try:
        fn(index, *args)
    except Exception:
        errors.send(traceback.format_exc())
        raise SystemExit(1) from None


class _Processes:
    def __init__(self, running: dict[Any, int], processes: list[Any]) -> None:
        self._running, self.processes = running, processes

    def pids(self) -> list[int]:
        return [each.pid for each in self.processes]

    def join(self, timeout: float | None = None) -> bool:
        """Waits for some process to end, and says whether all have. If one failed, ends the rest and raises."""
        for errors in wait(list(self._running), timeout) if self._running else ():
            if failure := self._failure(errors, self._running.pop(errors)):
                for process in self.processes:
                    process.kill()
                    process.join()
                raise failure
        return not self._running

    def _failure(self, errors: Any, index: int) -> Exception | None:
        process = self.processes[index]
        try:
            return ProcessRaisedException(f"process {index} raised:\n{errors.recv()}", index, process.pid)
        except EOFError:
            process.join()
        if not process.exitcode:
            return None
        failure = ProcessExitedException(f"process {index} ended with status {process.exitcode}", index, process.pid)
        failure.exit_code = process.exitcode
        return failure


def start_processes(
    fn: Callable[..., object],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> _Processes | None:
    """Calls `fn(index, *args)` in each of `nprocs` processes. Unless `join`, returns what can `join` them later."""
    context: Any = _multiprocessing.get_context(start_method)
    running, processes = {}, []
    for index in range(nprocs):
        errors, their_end = context.Pipe(duplex=False)
        with their_end:
            processes.append(context.Process(target=_run, args=(fn, index, args, their_end), daemon=daemon))
            processes[-1].start()
        running[errors] = index
    started = _Processes(running, processes)
    while join and not started.join():
        pass
    return None if join else started


spawn = start_processes
