"""The emulator catches what a GPU would get wrong, or fault on."""

import signal
import struct
import subprocess
import sys

import pytest

import rushlight as rl
from rushlight._compiler.casts import cast
from rushlight._compiler.control import when
from rushlight._compiler.gpu import threads
from rushlight._compiler.ir import tracing
from rushlight._compiler.target import CUDA
from rushlight._cuda.devices import gpu_for

pytestmark = pytest.mark.emulated


def run(body, tensor, blocks=1):
    with tracing(CUDA) as program:
        body(threads.global_pointer(threads.word(0), tensor.dtype), cast(threads.thread_number(), rl.int64))
    runtime = gpu_for().runtime
    runtime.launch(runtime.load(None, lambda: (program, 1))[0], blocks, struct.pack("q", tensor.data_ptr()), 0)
    return tensor.tolist()


def numbers(count=threads.BLOCK):
    return rl.zeros(count, dtype=rl.int64).cuda()


@pytest.mark.parametrize("waits", [True, False])
def test_shared_memory_needs_its_barrier(waits):
    def reverse(result, thread):
        box = threads.shared(rl.int64, threads.BLOCK)
        box[thread] = thread
        if waits:
            threads.barrier()
        result[thread] = box[threads.BLOCK - 1 - thread]

    assert (run(reverse, numbers()) == list(range(threads.BLOCK))[::-1]) == waits


def test_a_shuffle_moves_64_bits_within_a_warp():
    def exchange(result, thread):
        result[thread] = threads.from_partner(thread << 40 | thread, cast(5, rl.uint32))

    assert run(exchange, numbers()) == [(n ^ 5) << 40 | n ^ 5 for n in range(threads.BLOCK)]


def test_threads_contend_for_a_compare_and_swap():
    def increment_once(counter, thread):
        seen = counter[0]
        threads.compare_and_swap(counter, seen, seen + 1)

    assert run(increment_once, numbers(1)) == [threads.BLOCK // threads.WARP]


def test_threads_must_wait_at_the_same_barrier():
    def diverge(result, thread):
        for half in (thread < 128, thread >= 128):
            with when(half):
                threads.barrier()

    with pytest.raises(SystemError, match="different barriers"):
        run(diverge, numbers())


def test_an_access_must_be_aligned_and_inside_an_allocation():
    def fill(result, thread):
        result[thread] = thread

    def load_pairs(result, thread):
        threads.store_whole(result, threads.load_whole(result + 1, 2))

    for body, tensor in ((fill, numbers(255)), (fill, numbers().cpu()), (load_pairs, numbers())):
        with pytest.raises(SystemError, match="out of bounds or not aligned"):
            run(body, tensor)


def test_the_host_cannot_follow_a_device_s_address():
    code = "import ctypes, rushlight; x = rushlight.empty(1, device='cuda'); ctypes.string_at(x.data_ptr(), 1)"
    assert subprocess.run([sys.executable, "-c", code]).returncode in (-signal.SIGSEGV, -signal.SIGBUS)
