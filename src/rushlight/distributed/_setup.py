"""Making and destroying groups."""

import math
import os
from collections.abc import Iterable
from datetime import timedelta
from importlib.util import find_spec
from typing import Any

from rushlight._devices import DeviceLike
from rushlight.distributed._collectives import barrier
from rushlight.distributed._groups import Backend, Group, GroupMember, ProcessGroup, as_member, joined
from rushlight.distributed._job import job, mpi, start_mpi
from rushlight.distributed._launch import check_launch

_TIME_TO_JOIN = 1800  # seconds, as in PyTorch


def is_available() -> bool:
    """Whether mpi4py is installed. Asking does not start MPI."""
    return find_spec("mpi4py") is not None


def is_mpi_available() -> bool:
    """The same as `is_available`."""
    return is_available()


def is_gloo_available() -> bool:
    """False: there is only MPI."""
    return False


is_nccl_available = is_gloo_available


def is_torchelastic_launched() -> bool:
    """Whether PyTorch's launcher started this process, in which case it cannot join a job."""
    return "TORCHELASTIC_RUN_ID" in os.environ


def _check_backend(caller: str, backend: str | None) -> None:
    for entry in () if backend is None else backend.split(","):  # as in "cpu:gloo,cuda:nccl"
        if entry.rpartition(":")[2].lower() not in list(Backend):
            raise ValueError(f"{caller}: argument 'backend' must be 'mpi', 'gloo' or 'nccl', but is {backend!r}")


def _new_number() -> int:
    job().groups_made += 1
    return job().groups_made


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    *,
    device_id: DeviceLike | None = None,
) -> None:
    """Joins the job that `mpiexec` started, or else makes one of this process alone.

    From here on an uncaught exception ends every rank. The launcher has introduced the ranks and numbered
    them, so `init_method` has nothing left to do, and `world_size` and `rank` are only checked. Tensors
    travel through the CPU's memory, whatever `device_id`. The job ends if some rank has not come this far within
    `timeout`, by default half an hour. Without one, later calls wait as long as it takes.
    """
    _check_backend("init_process_group", backend)
    if GroupMember.WORLD is not None:
        raise ValueError("init_process_group: the default process group is initialized already")
    if not is_available():
        raise RuntimeError("init_process_group: needs mpi4py; pip install mpi4py")
    seconds = timeout.total_seconds() if timeout else math.inf
    start_mpi(seconds if timeout else _TIME_TO_JOIN)
    number, world = _new_number(), mpi().COMM_WORLD
    check_launch(world.rank, world.size, rank, world_size)
    here = world.Split_type(mpi().COMM_TYPE_SHARED)
    known = {"RANK": world.rank, "WORLD_SIZE": world.size, "LOCAL_RANK": here.rank, "LOCAL_WORLD_SIZE": here.size}
    here.Free()
    for name, value in known.items():
        os.environ.setdefault(name, str(value))
    GroupMember.WORLD = ProcessGroup(world.Dup(), list(range(world.size)), number, seconds, backend or Backend.MPI)


def new_group(ranks: Iterable[int] | None = None, timeout: timedelta | None = None, backend: str | None = None) -> Any:
    """A group of some ranks, by default all. Every rank must call it, even those that it leaves out."""
    _check_backend("new_group", backend)
    world = as_member("new_group", None)
    chosen = world._ranks if ranks is None else sorted(ranks)
    if len(set(chosen) & set(world._ranks)) != len(chosen):
        raise ValueError(f"new_group: argument 'ranks' must be distinct and below {world.size()}, but is {chosen}")
    barrier()  # which, unlike the split, notices a rank that has ended
    number, communicator = _new_number(), world._communicator.Split(0 if world.rank() in chosen else mpi().UNDEFINED)
    if not communicator:
        return GroupMember.NON_GROUP_MEMBER
    seconds = timeout.total_seconds() if timeout else world._timeout
    return ProcessGroup(communicator, chosen, number, seconds, backend or world._backend)


def destroy_process_group(group: Group = None) -> None:
    """Frees a group, by default that of all ranks, after which `init_process_group` may be called again."""
    if members := joined("destroy_process_group", group):
        members._communicator.Free()
        if members is GroupMember.WORLD:
            GroupMember.WORLD = None
