"""Cuts a loop nest into tiles and runs them, on the pool and without the GIL when they are many."""

import cython
from cython import address, cast
from cython.cimports.cpython.exc import PyErr_CheckSignals
from cython.cimports.libc.string import memcpy
from cython.cimports.rushlight._core.kernel import Loop
from cython.cimports.rushlight._core.native import MAX_PARAMETERS, Addresses, Dims, Integers, atomic_load, i64, swap_if
from cython.cimports.rushlight._core.pool import run_tasks
from cython.cimports.rushlight._core.schedule import GRAIN, Job, JobPointer, Nest, NestPointer
from cython.cimports.rushlight._core.taping import spoil_tape

from rushlight._core import tuning
from rushlight._core.errors import bad_call

INTERRUPTED = cython.declare(i64, -1)
NO_SCRATCH = cython.declare(i64, tuning.NO_SCRATCH)
# A write of so many elements has expanded operands and may take for ever, so even it can be interrupted.
ENDLESS = cython.declare(cython.double, 2.0**36)
WORK_BETWEEN_SIGNALS = cython.declare(i64, 1 << 26)  # some tens of milliseconds
MOST_TASKS = cython.declare(i64, 1 << 20)

interruptions = cython.declare(dict, {})  # what a signal handler raised, by the address of its job


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def positions_in(nest: NestPointer) -> cython.double:
    count: cython.double = 1
    for d in range(nest.rank):
        count *= max(nest.extents[d], 1)
    return count


def is_long(nest: NestPointer, loop: Loop) -> cython.bint:
    """Whether the nest is worth threads."""
    return positions_in(nest) * loop.cost * nest.weight >= 2 * GRAIN


def choose_tile(nest: NestPointer, elements: i64) -> cython.void:
    """Tiles of about this many elements: whole rows, or pieces of one row."""
    elements = max(elements, 64)
    if nest.extents[0] * nest.extents[1] <= elements:
        nest.tile[0], nest.tile[1] = max(nest.extents[0], 1), max(nest.extents[1], 1)
    elif nest.extents[0] <= 2 * elements:
        nest.tile[0], nest.tile[1] = nest.extents[0], max(elements // nest.extents[0], 1)
    else:
        nest.tile[0], nest.tile[1] = elements & -64, 1


@cython.cfunc
@cython.exceptval(check=False)
def answer_signals(job: JobPointer) -> cython.void:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        interruptions[cast(cython.size_t, job)] = error
        job.status = INTERRUPTED


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def run_task(context: cython.p_void, task: i64, thread: cython.int) -> cython.void:
    job = cast(JobPointer, context)
    nest = job.nest
    position = cython.declare(Dims)
    data = cython.declare(Addresses)
    extent = cython.declare(i64[2])
    report = cython.declare(i64[2])
    first = task * job.tiles_per_task
    rest = first
    for g in range(job.rank):
        position[g] = rest % job.counts[g] if rest else 0
        rest = rest // job.counts[g] if rest else 0
    for _ in range(min(job.tiles_per_task, job.tiles - first)):
        if atomic_load(address(job.status)):
            return
        extent[0], extent[1] = nest.extents[0], nest.extents[1]
        for k in range(nest.operands):
            data[k] = nest.data[k]
        for g in range(job.rank):
            d = job.dims[g]
            start = position[g]
            if d < 2:
                start *= nest.tile[d]
                extent[d] = min(nest.tile[d], nest.extents[d] - start)
            chunked = nest.chunked if d == nest.chunked_dim else 0
            for k in range(nest.operands):
                data[k] += (position[g] if chunked >> k & 1 else start) * nest.strides[d][k]
        status = job.function(data, nest.strides[0], extent[0], extent[1], nest.parameters, report)
        if status and swap_if(address(job.status), 0, status):
            job.report[0], job.report[1] = report[0], report[1]
        if thread == 0 and job.answers_signals:
            job.work_since_signals += job.tile_work
            if job.work_since_signals > WORK_BETWEEN_SIGNALS:
                job.work_since_signals = 0
                with cython.gil:
                    answer_signals(job)
        for g in range(job.rank):
            position[g] += 1
            if position[g] < job.counts[g]:
                break
            position[g] = 0


@cython.cfunc
@cython.exceptval(check=False)
def add_grid_dims(job: JobPointer, ordered: cython.bint) -> cython.void:
    nest = job.nest
    for d in range(nest.rank):
        if cast(cython.bint, nest.ordered >> min(d, 63) & 1) == ordered and nest.extents[d] > (
            nest.tile[d] if d < 2 else 1
        ):
            count = (nest.extents[d] - 1) // nest.tile[d] + 1 if d < 2 else nest.extents[d]
            job.dims[job.rank], job.counts[job.rank] = d, count
            job.rank += 1
            job.tiles *= count


def is_one_tile(nest: NestPointer, loop: Loop) -> cython.bint:
    fits = nest.rank == 2 and nest.extents[0] <= nest.tile[0] and nest.extents[1] <= nest.tile[1]
    return fits and not is_long(nest, loop)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def bind_parameters(nest: NestPointer, loop: Loop) -> cython.void:
    if loop.bound is not None:
        end = cast(cython.p_char, nest.parameters + MAX_PARAMETERS)
        memcpy(end - len(loop.bound), cast(cython.p_char, loop.bound), len(loop.bound))


def packed_nest(nest: NestPointer) -> bytes:
    """Without the rows of strides that it does not use."""
    start, tail = cast(cython.p_char, nest), cast(cython.p_char, nest.parameters)
    return start[: cast(cython.p_char, nest.strides[nest.rank]) - start] + tail[: cython.sizeof(Nest) - (tail - start)]


def unpack_nest(packed: bytes, nest: NestPointer) -> cython.void:
    tail = cython.sizeof(Nest) - (cast(cython.p_char, nest.parameters) - cast(cython.p_char, nest))
    memcpy(nest, cast(cython.p_char, packed), len(packed) - tail)
    memcpy(nest.parameters, cast(cython.p_char, packed) + len(packed) - tail, tail)


def packed_parts(packed: bytes, strides: cython.pointer[Integers], parameters: cython.pointer[Integers]) -> cython.void:
    nest = cast(NestPointer, cast(cython.p_char, packed))
    strides[0], parameters[0] = nest.strides[0], nest.strides[nest.rank]


def status_of(nest: NestPointer, loop: Loop, report: Integers) -> i64:
    """Runs the nest, and returns 0 or the number of a requirement that failed."""
    job = cython.declare(Job)
    bind_parameters(nest, loop)
    if is_one_tile(nest, loop):
        job.status = loop.function(
            nest.data, nest.strides[0], nest.extents[0], nest.extents[1], nest.parameters, report
        )
    else:
        run_tiles(address(job), nest, loop)
        report[0], report[1] = job.report[0], job.report[1]
    nest.writes_in_sight = False
    if job.status == INTERRUPTED:
        raise interruptions.pop(cast(cython.size_t, address(job)))
    return job.status


def run_nest(nest: NestPointer, loop: Loop) -> cython.int:
    """The caller pins the operands' memory if `is_long`, since other Python threads then run."""
    report = cython.declare(i64[2])
    status = status_of(nest, loop, report)
    if not status:
        return 0
    spoil_tape()  # the front may catch the error, and go another way
    if status == NO_SCRATCH:
        raise bad_call(RuntimeError, "not enough memory for a thread's scratch arrays")
    raise loop.errors[status - 1](report[0], report[1])


@cython.cfunc
@cython.exceptval(check=False)
def run_tiles(job: JobPointer, nest: NestPointer, loop: Loop) -> cython.void:
    job.nest, job.function, job.rank, job.tiles = nest, loop.function, 0, 1
    job.status = job.work_since_signals = 0
    job.answers_signals = not nest.writes_in_sight or positions_in(nest) > ENDLESS
    job.tile_work = (
        max(min(nest.tile[0], nest.extents[0]) * min(nest.tile[1], nest.extents[1]), 1) * loop.cost * nest.weight
    )
    add_grid_dims(job, True)
    sequence = job.tiles  # a task takes whole sequences of the tiles that must go in order
    add_grid_dims(job, False)
    if is_long(nest, loop):
        least = max(GRAIN // job.tile_work, job.tiles // MOST_TASKS, 1)
        job.tiles_per_task = ((least - 1) // sequence + 1) * sequence
        with cython.nogil:
            run_tasks(run_task, job, (job.tiles - 1) // job.tiles_per_task + 1)
    else:
        job.tiles_per_task = job.tiles
        run_task(job, 0, 0)
