"""The thread pool.

The tasks of a job are dealt into one share for each thread, so that a repeated call finds its
data in the same core's cache. A thread that has finished its share takes from the far end of
the others'. The caller works too and waits only for tasks that were claimed, so a worker that
is asleep or descheduled delays nobody.
"""

import cython
from cython import NULL, address, cast
from cython.cimports.posix.time import CLOCK_MONOTONIC, clock_gettime, nanosleep, timespec
from cython.cimports.rushlight._core.native import (
    MAX_THREADS,
    TaskFunction,
    atomic_add,
    atomic_load,
    atomic_store,
    i64,
    pause,
    pthread_atfork,
    pthread_attr_init,
    pthread_attr_setstacksize,
    pthread_attr_t,
    pthread_cond_broadcast,
    pthread_cond_init,
    pthread_cond_t,
    pthread_cond_wait,
    pthread_create,
    pthread_detach,
    pthread_mutex_init,
    pthread_mutex_lock,
    pthread_mutex_t,
    pthread_mutex_unlock,
    pthread_t,
    sched_yield,
    swap_if,
)
from cython.cimports.rushlight._core.numbers import integer
from cython.cimports.rushlight._core.pool import Share

from rushlight._core.processors import default_thread_count

# Waking a sleeper takes some tens of microseconds, so a worker spins a few times that long.
SPIN_NANOSECONDS = cython.declare(i64, 200_000)
YIELD_AFTER_NANOSECONDS = cython.declare(i64, 10_000)

shares = cython.declare(Share[MAX_THREADS])
job_function = cython.declare(TaskFunction)
job_context = cython.declare(cython.p_void)
job_threads = cython.declare(i64)
job_number = cython.declare(i64)
tasks_done = cython.declare(i64)
busy = cython.declare(i64)
workers = cython.declare(cython.int)
sleepers = cython.declare(i64)
mutex = cython.declare(pthread_mutex_t)
wake = cython.declare(pthread_cond_t)
worker_options = cython.declare(pthread_attr_t)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def nanoseconds() -> i64:
    now = cython.declare(timespec)
    clock_gettime(CLOCK_MONOTONIC, address(now))
    return now.tv_sec * 1_000_000_000 + now.tv_nsec


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def spin(start: i64) -> cython.bint:
    """One turn of a wait that began at `start`. False once it is time to sleep."""
    waited = nanoseconds() - start
    if waited < YIELD_AFTER_NANOSECONDS:
        pause()
    else:
        sched_yield()  # the thread that this one waits for may want this very core
    return waited < SPIN_NANOSECONDS


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def claim(share: cython.int, from_front: cython.bint) -> i64:
    """A task from the share, or -1. A job cannot end while a claimed task is uncounted."""
    place = address(shares[share].range)
    while True:
        seen = atomic_load(place)
        first: i64 = seen >> 32
        end: i64 = seen - (first << 32)
        if first >= end:
            return -1
        if swap_if(place, seen, seen + (cast(i64, 1) << 32) if from_front else seen - 1):
            return first if from_front else end - 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def work(thread: cython.int) -> cython.void:
    threads = atomic_load(address(job_threads))
    done: i64 = 0
    for step in range(threads if thread < threads else 0):
        while (task := claim((thread + step) % threads, step == 0)) >= 0:
            job_function(job_context, task, thread)
            done += 1
    if done:
        atomic_add(address(tasks_done), done)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def serve(argument: cython.p_void) -> cython.p_void:
    thread = cast(cython.int, cast(cython.size_t, argument))
    while True:
        seen = atomic_load(address(job_number))
        work(thread)
        start = nanoseconds()
        while atomic_load(address(job_number)) == seen and thread < thread_count and spin(start):
            pass
        if atomic_load(address(job_number)) == seen:
            pthread_mutex_lock(address(mutex))
            atomic_add(address(sleepers), 1)
            if atomic_load(address(job_number)) == seen:
                pthread_cond_wait(address(wake), address(mutex))
            pthread_mutex_unlock(address(mutex))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def start_workers(wanted: cython.int) -> cython.void:
    global workers
    handle = cython.declare(pthread_t)
    while workers < wanted:
        if pthread_create(
            address(handle), address(worker_options), serve, cast(cython.p_void, cast(cython.size_t, workers + 1))
        ):
            return  # the other threads take its share
        pthread_detach(handle)
        workers += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def wait_for(count: i64) -> cython.void:
    """For the tasks that workers have claimed. One that is late may have lost its core, and can have this one."""
    nap = cython.declare(timespec)
    nap.tv_sec, nap.tv_nsec = 0, 20_000
    start: i64 = 0
    while atomic_load(address(tasks_done)) < count:
        start = start or nanoseconds()
        if not spin(start):
            nanosleep(address(nap), NULL)  # the system moves a waiting thread only to a core that is idle


def run_tasks(function: TaskFunction, context: cython.p_void, count: i64) -> cython.void:
    """Calls `function` once for each of fewer than 2**31 tasks. The caller is thread 0."""
    global job_context, job_function
    threads: i64 = min(thread_count, count)
    if threads < 2 or not swap_if(address(busy), 0, 1):
        for task in range(count):
            function(context, task, 0)
        return
    start_workers(threads - 1)
    job_function, job_context = function, context
    atomic_store(address(tasks_done), 0)
    atomic_store(address(job_threads), threads)
    for thread in range(threads):
        atomic_store(address(shares[thread].range), count * thread // threads << 32 | count * (thread + 1) // threads)
    atomic_add(address(job_number), 1)
    if atomic_load(address(sleepers)):
        pthread_mutex_lock(address(mutex))
        atomic_store(address(sleepers), 0)
        pthread_mutex_unlock(address(mutex))
        pthread_cond_broadcast(address(wake))
    work(0)
    wait_for(count)
    atomic_store(address(busy), 0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def reset() -> cython.void:
    """A forked child has none of its parent's workers, and starts its own when it needs them."""
    global busy, sleepers, workers
    busy = sleepers = workers = 0
    for thread in range(MAX_THREADS):
        shares[thread].range = 0
    pthread_mutex_init(address(mutex), NULL)
    pthread_cond_init(address(wake), NULL)


def get_num_threads() -> int:
    """How many threads an operator may use."""
    return thread_count


def set_num_threads(count: object, /) -> None:
    """Sets how many threads an operator may use, in LAPACK too. No other result depends on it."""
    global thread_count
    if integer(count, "count") < 1:
        raise RuntimeError(f"set_num_threads: the count must be positive, but is {count}")
    thread_count = min(count, MAX_THREADS)


reset()
pthread_attr_init(address(worker_options))
pthread_attr_setstacksize(address(worker_options), 2 << 20)  # a user's native loop may call Python
pthread_atfork(NULL, NULL, reset)
set_num_threads(default_thread_count())
