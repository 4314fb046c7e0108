"""A libcuda over the emulator, for the real cuda-bindings to load. Run as a script, it tests the driver's layer.

Its functions have the C signatures of cuda.h. Unlike the emulator it is as lazy as the API allows: work waits
in its stream until something waits for it.
"""

import ctypes
import re
import sys
import threading
import warnings
from collections import defaultdict, deque
from ctypes import POINTER, c_char_p, c_float, c_int, c_size_t, c_ubyte, c_uint, c_uint64, c_void_p

import rushlight as rl
from rushlight._compiler import building
from rushlight._compiler.gpu import ptx
from rushlight._cuda import blas, devices, driver
from rushlight._cuda.emulator import Emulator

OUT_OF_MEMORY, INVALID_CONTEXT, NOT_READY, UNKNOWN = 2, 201, 600, 999
PRIMARY, FOREIGN, POOL = 0x1000, 0x2000, 0x3000
INT, WORD = POINTER(c_int), POINTER(c_uint64)

gpu, functions, called = Emulator(0), {}, set()
queues, events, programs, kernels = defaultdict(deque), {}, {}, [None]


class Contexts(threading.local):
    def __init__(self):
        self.stack = []


contexts = Contexts()


def entry(*parameters, needs_context=True):
    def decorate(function):
        def call(*args):
            called.add(function.__name__)
            if needs_context and contexts.stack[-1:] != [PRIMARY]:
                return INVALID_CONTEXT
            try:
                return function(*args) or 0
            except BaseException:
                sys.excepthook(*sys.exc_info())
                return UNKNOWN

        functions[function.__name__] = ctypes.CFUNCTYPE(c_int, *parameters)(call)

    return decorate


def answering(name, pointer, answer, *parameters, **options):
    """A function that writes `answer(*arguments)` through its first parameter."""

    def function(place, *args):
        place[0] = answer(*args)

    function.__name__ = name
    entry(pointer, *parameters, **options)(function)


def queue_of(stream):
    return queues[0 if stream == 1 else stream]


def drain(queue, event=None):
    while queue and (event is None or event in queue):
        queue.popleft()()


# Devices and contexts

ATTRIBUTES = {75: 9, 76: 0, 115: 1, 16: 132}  # the capability, memory pools, and multiprocessors
MACHINE = {"version": 13000, "GPUs": 1, "old": None}
answering("cuDriverGetVersion", INT, lambda: MACHINE["version"], needs_context=False)
answering("cuDeviceGetCount", INT, lambda: MACHINE["GPUs"], needs_context=False)
answering("cuDeviceGet", INT, lambda index: index, c_int, needs_context=False)
answering("cuDeviceTotalMem", WORD, lambda device: 1 << 40, c_int, needs_context=False)
answering("cuDevicePrimaryCtxRetain", WORD, lambda device: PRIMARY, c_int, needs_context=False)
answering("cuCtxGetCurrent", WORD, lambda: (0, *contexts.stack)[-1], needs_context=False)
answering("cuCtxPopCurrent", WORD, lambda: contexts.stack.pop())


@entry(c_uint, needs_context=False)
def cuInit(flags):
    assert flags == 0


@entry(INT, c_int, c_int, needs_context=False)
def cuDeviceGetAttribute(value, which, device):
    value[0] = 6 if (which, device) == (75, MACHINE["old"]) else ATTRIBUTES[which]


@entry(c_void_p, c_int, c_int, needs_context=False)
def cuDeviceGetName(name, length, device):
    ctypes.memmove(name, b"Fake\0", 5)


@entry(c_uint64, needs_context=False)
def cuCtxSetCurrent(context):
    contexts.stack[-1:] = [context]


@entry(c_uint64, needs_context=False)
def cuCtxPushCurrent(context):
    contexts.stack.append(context)


@entry()
def cuCtxSynchronize():
    for queue in list(queues.values()):
        drain(queue)


# Memory

answering("cuMemHostAlloc", WORD, lambda nbytes, flags: gpu.allocate_pinned(nbytes), c_size_t, c_uint)
answering("cuPointerGetAttribute", INT, lambda which, address: {9: gpu.device_of(address)}[which], c_int, c_uint64)


@entry(WORD, INT)
def cuMemPoolCreate(pool, properties):
    assert properties[:4] == [1, 0, 1, 0]  # pinned, with no handles to export, on device 0
    pool[0] = POOL


@entry(c_uint64, c_int, WORD)
def cuMemPoolSetAttribute(pool, which, value):
    assert (pool, which, value[0]) == (POOL, 4, 2**64 - 1)


@entry(c_uint64, c_int, WORD)
def cuMemPoolGetAttribute(pool, which, value):
    assert (pool, which) == (POOL, 5)
    value[0] = gpu.reserved_bytes()


@entry(c_uint64, c_size_t)
def cuMemPoolTrimTo(pool, kept):
    assert (pool, kept) == (POOL, 0)


@entry(WORD, c_size_t, c_uint64, c_uint64)
def cuMemAllocFromPoolAsync(address, nbytes, pool, stream):
    assert pool == POOL
    address[0] = gpu.allocate(nbytes, stream)
    return 0 if address[0] else OUT_OF_MEMORY


@entry(WORD, WORD)
def cuMemGetInfo(free, total):
    free[0], total[0] = gpu.free_bytes(), 1 << 40


@entry(c_uint64)
def cuMemFreeHost(address):
    gpu.free_pinned(address)


def queued(name, work, *parameters):
    """A function whose last parameter is a stream."""

    def function(*args):
        queue_of(args[-1]).append(lambda: work(*args))

    function.__name__ = name
    entry(*parameters, c_uint64)(function)


queued("cuMemFreeAsync", gpu.free, c_uint64)
queued("cuMemcpyHtoDAsync", gpu.upload, c_uint64, c_void_p, c_size_t)
queued("cuMemcpyDtoHAsync", gpu.download, c_void_p, c_uint64, c_size_t)
queued("cuMemcpyDtoDAsync", gpu.copy, c_uint64, c_uint64, c_size_t)
queued("cuMemsetD8Async", lambda at, byte, count, _: gpu._bytes_at(at, count).fill(byte), c_uint64, c_ubyte, c_size_t)

# Kernels


def to_ptx_and_keep(program, words, to_ptx=ptx.to_ptx):
    name, text = to_ptx(program, words)
    programs[text] = program
    return name, text


@entry(WORD, c_char_p)
def cuModuleLoadData(module, text):
    module[0] = len(kernels)
    kernels.append((text, gpu.load(None, lambda: (programs[text], 0))[0]))


@entry(WORD, c_uint64, c_char_p)
def cuModuleGetFunction(function, module, name):
    assert b".entry " + name + b"(" in kernels[module][0]
    function[0] = module


@entry(c_uint64, *[c_uint] * 7, c_uint64, WORD, c_void_p)
def cuLaunchKernel(function, blocks, *rest):
    *shape, stream, parameters, extra = rest
    text, kernel = kernels[function]
    assert shape == [1, 1, int(re.search(rb"\.maxntid (\d+)", text)[1]), 1, 1, 0] and extra is None
    words = ctypes.string_at(parameters[0], int(re.search(rb"entry_param_0\[(\d+)\]", text)[1]))
    queue_of(stream).append(lambda: gpu.launch(kernel, blocks, words, stream))


class Cublas:
    """The emulator's, behind the C signatures that the real one is declared with."""

    def __init__(self):
        self.emulated, self.streams = gpu.blas(), {}

    def __getattr__(self, name):
        def call(handle, *args):
            assert contexts.stack[-1:] == [PRIMARY]
            if name == "cublasSetStream_v2":
                self.streams[handle] = args[0] or 0
            drain(queue_of(self.streams.get(handle, 0)))
            return getattr(self.emulated, name)(handle, *args)

        return ctypes.CFUNCTYPE(c_int, *blas.SIGNATURES[name])(call)


# Streams and events

answering(
    "cuStreamCreateWithPriority", WORD, lambda flags, priority: {1: gpu.new_stream(priority)}[flags], c_uint, c_int
)
answering("cuEventCreate", WORD, lambda flags: gpu.new_event(not flags & 2, flags & 1), c_uint)
answering("cuEventElapsedTime", POINTER(c_float), lambda start, end: 1.5, c_uint64, c_uint64)


@entry(c_uint64)
def cuStreamSynchronize(stream):
    drain(queue_of(stream))


@entry(c_uint64)
def cuStreamQuery(stream):
    return NOT_READY if queue_of(stream) else 0


@entry(c_uint64, INT)
def cuStreamIsCapturing(stream, status):
    status[0] = 0


@entry(c_uint64, c_uint64, c_uint)
def cuStreamWaitEvent(stream, event, flags):
    queue_of(stream).append(lambda recorded=events[event]: drain(*recorded))


@entry(c_uint64, c_uint64)
def cuEventRecord(event, stream):
    events[event] = queue_of(stream), lambda: None
    queue_of(stream).append(events[event][1])


@entry(c_uint64)
def cuEventQuery(event):
    return NOT_READY if events[event][1] in events[event][0] else 0


@entry(c_uint64)
def cuEventSynchronize(event):
    drain(*events[event])


@entry(c_uint64)
def cuEventDestroy(event):
    gpu.destroy_event(event)


@ctypes.CFUNCTYPE(c_void_p, c_char_p)
def find(name):
    return ctypes.cast(functions.get(name.decode()), c_void_p).value


def raised_by(function):
    try:
        function()
    except Exception as error:
        return error


def check_calls():
    assert rl.cuda.device_count() == 1 and rl.cuda.get_device_properties() == ("Fake", 9, 0, 1 << 40, 132)
    x = rl.arange(6.0).view(2, 3).pin_memory().cuda()
    assert (x + x).resize_(9)[:6].tolist() == [0, 2, 4, 6, 8, 10]
    assert (x @ x.T).tolist() == [[5, 14], [14, 50]] and (x[:, None] @ x[..., None]).tolist() == [[[5]], [[50]]]
    assert rl.as_tensor(type("Foreign", (), {"__cuda_array_interface__": x.__cuda_array_interface__})).is_cuda
    x[rl.tensor([2]).cuda()]
    assert isinstance(raised_by(rl.cuda.synchronize), IndexError) and raised_by(rl.cuda.synchronize) is None
    assert isinstance(raised_by(lambda: rl.empty(1 << 36, device="cuda")), rl.cuda.OutOfMemoryError)
    assert rl.cuda.mem_get_info()[0] + rl.cuda.memory_reserved() == gpu.properties.total_memory
    assert not rl.cuda.is_current_stream_capturing()
    rl.cuda.empty_cache()


def check_streams():
    side, start, end = rl.cuda.Stream(priority=-1), *(rl.cuda.Event(enable_timing=True) for _ in range(2))
    x = rl.ones(3).cuda()
    y = x + x
    start.record()
    assert not start.query() and not rl.cuda.current_stream().query()
    side.wait_event(start)
    with side:
        z = y + y
    y.record_stream(side)
    del y
    rl.cuda.current_stream().synchronize()  # which frees y, but only after the other stream has read it
    side.record_event(end).synchronize()
    assert z.tolist() == [4] * 3 and start.elapsed_time(end) == 1.5
    doubled = x + x
    capsule = doubled.__dlpack__(stream=side.cuda_stream)
    with side:
        assert rl.from_dlpack(capsule).tolist() == [2] * 3


def check_backward_of_another_stream():
    x = rl.ones(3).cuda().requires_grad_()
    with rl.cuda.Stream():
        y = (x + x).exp()
    y.backward(rl.ones(3).cuda())
    assert rl.allclose(x.grad.cpu(), 2 * rl.full((3,), 2.0).exp())


def check_contexts():
    """A new thread has none, and another library's is left as it was."""
    found = []
    thread = threading.Thread(target=lambda: found.append(rl.ones(1).cuda().item()))
    thread.start()
    thread.join()
    contexts.stack[:] = [FOREIGN]
    assert found == [1] == rl.ones(1).cuda().tolist() and contexts.stack == [FOREIGN]


def check_refusals():
    for table, change, count, reason in [
        (MACHINE, {"old": 0}, 0, "compute capability 6.0"),
        (MACHINE, {"old": 0, "GPUs": 2}, 0, "compute capability 6.0"),
        (MACHINE, {"old": 1, "GPUs": 2}, 1, "compute capability 6.0"),
        (MACHINE, {"version": 12080}, 0, "supports CUDA 12.8"),
        (ATTRIBUTES, {115: 0}, 0, "no stream-ordered allocator"),
    ]:
        before = table.copy()
        table.update(change)
        devices._real_refusals.cache_clear()
        devices.started.clear()
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always")
            assert (rl.cuda.is_available(), rl.cuda.device_count()) == (count > 0, count)
        assert len(warned) == 1 and reason in str(warned[0].message)
        assert reason in str(raised_by(lambda count=count: rl.ones(1, device=count)))
        table.update(before)


def check_failure():
    ATTRIBUTES.clear()
    sys.excepthook = lambda *_: None
    assert "cuDeviceGetAttribute failed with CUDA_ERROR_UNKNOWN" in str(raised_by(lambda: driver.Driver(0)))


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
    c_void_p.in_dll(library, "find").value = ctypes.cast(find, c_void_p).value
    building.checks_keys = True  # so that each text has its program, for the emulator to run
    ptx.to_ptx, driver.Driver.blas = to_ptx_and_keep, lambda self: Cublas()
    for check in (
        check_calls,
        check_streams,
        check_backward_of_another_stream,
        check_contexts,
        check_refusals,
        check_failure,
    ):
        check()
    print(*sorted(called))
