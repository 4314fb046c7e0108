"""Forks, signals and exits, each in a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest


def output_of(program):
    text = "import os, signal, sys, threading\nimport rushlight as rl\n" + textwrap.dedent(program)
    done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_importing_loads_no_heavy_dependency():
    assert output_of("print([name for name in ('numpy', 'llvmlite', 'platformdirs') if name in sys.modules])") == "[]"


def test_a_child_forked_while_another_thread_compiles_and_computes_can_do_both():
    program = """
        rl.set_num_threads(3)
        x, stop = rl.ones(200_000), threading.Event()
        x.sum()

        def keep_busy():
            for dtype in [rl.int8, rl.int16, rl.int32, rl.int64, rl.float64] * 10_000:
                if not stop.is_set():
                    x.to(dtype).cumsum(0)

        thread = threading.Thread(target=keep_busy)
        thread.start()
        for _ in range(4):
            if not os.fork():
                signal.alarm(30)
                os._exit((x + 2).sum().item() != 600_000)
            print(os.wait()[1], end=" ")
        stop.set()
        thread.join()
    """
    assert output_of(program) == "0 0 0 0"


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_a_long_loop_and_the_next_call_works(threads):
    program = f"""
        rl.set_num_threads({threads})
        x = rl.ones(2**21)
        x[:40_000].unfold(0, 20_000, 1).sum()  # compiles the loops
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits none
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            x.unfold(0, 2**20, 1).sum()  # 10**12 additions
        except KeyboardInterrupt:
            print(x.resize_(2**22)[: 2**21].sum().item())
    """
    assert output_of(program) == str(2.0**21)


def test_python_exits_cleanly_while_a_daemon_thread_is_inside_a_loop():
    program = """
        x, started = rl.ones(2**22), threading.Event()

        def forever():
            while True:
                x.exp().sum()
                started.set()

        threading.Thread(target=forever, daemon=True).start()
        print(started.wait())
    """
    assert output_of(program) == "True"


@pytest.mark.parametrize("kilobytes", [64, 128])
def test_a_thread_with_a_small_stack_compiles_and_computes(kilobytes, tmp_path):
    program = f"""
        os.environ["RUSHLIGHT_CACHE_DIR"] = {str(tmp_path)!r}
        import numpy
        rl.set_num_threads(2)
        rl.manual_seed(0)
        x, index, F = rl.rand(600, 600), rl.randint(600, (600, 600)), rl.nn.functional
        calls = [
            lambda: x @ x.T,
            lambda: x[:2] @ x,
            lambda: x + x.T,
            lambda: x.sum(0),
            lambda: x.sort().values,
            lambda: x.view(-1).sort().values,
            lambda: x.repeat(4, 1).gather(0, index),
            lambda: F.scaled_dot_product_attention(*[x.view(1, 6, 600, 100)] * 3),
            lambda: rl.randn(5000, generator=rl.Generator().manual_seed(1)),
            lambda: rl.linalg.inv(x + 600 * rl.eye(600)),
            lambda: rl.fft.rfft(x),
        ]
        found = []
        threading.stack_size({kilobytes} * 1024)
        thread = threading.Thread(target=lambda: found.extend(call() for call in calls))
        thread.start()
        thread.join()
        print(all(rl.equal(each, call()) for each, call in zip(found, calls, strict=True)))
    """
    assert output_of(program) == "True"


def test_a_thread_that_ends_leaves_no_scratch_memory():
    program = """
        import resource
        rl.set_num_threads(1)
        x = rl.ones(200, 200)

        def pages_after(threads):
            for _ in range(threads):
                thread = threading.Thread(target=rl.mm, args=(x, x))
                thread.start()
                thread.join()
            return int(open("/proc/self/statm").read().split()[1])

        print((-pages_after(20) + pages_after(300)) * resource.getpagesize() < 15 << 20)
    """
    assert output_of(program) == "True"


def test_transforms_work_in_a_thread_that_outlives_the_main_one():
    program = """
        rl.set_num_threads(2)

        def serve():
            threading.main_thread().join()
            print(rl.fft.fft(rl.ones(512, 1024))[:, 0].real.unique().tolist())

        threading.Thread(target=serve).start()
    """
    assert output_of(program) == "[1024.0]"


@pytest.mark.skipif(bool(os.getenv("_RUSHLIGHT_GUARD_PAGES")), reason="guarded blocks are not kept")
def test_freed_blocks_go_back_to_the_system_unless_a_loop_still_uses_them():
    program = """
        import time
        from rushlight._core import memory_in_use

        def cached_falls_below(limit, step):
            for _ in range(4000):
                step()
                time.sleep(0.01)
                if memory_in_use()[1] < limit:
                    return True

        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        rl.ones(100_000)
        before = resident()
        tensors = [rl.ones(10_000_000) for _ in range(3)] + [rl.ones(10_000) for _ in range(3000)]
        del tensors
        if not os.fork():  # which has no thread of its parent's
            rl.empty(1000)
            os._exit(not cached_falls_below(1, int))
        print(cached_falls_below(1, int), os.wait()[1])
        while resident() - before > 60 << 20:
            time.sleep(0.01)

        unused, kept = rl.empty(100 << 20, dtype=rl.uint8), rl.empty(50 << 20, dtype=rl.uint8).fill_(7)
        del unused, kept
        print(cached_falls_below(100 << 20, lambda: rl.empty(50 << 20, dtype=rl.uint8)), memory_in_use()[1] >= 50 << 20)
    """
    assert output_of(program) == "True 0\nTrue True"


def test_meta_tensors_take_no_address_space():
    program = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30,) * 2)
        layers = [rl.nn.Linear(10**6, 10**6, device="meta") for _ in range(3)]
        x = rl.nn.Sequential(*layers)(rl.tensor([[1.0] * 10**6], device="meta"))
        x.sum().backward()
        print(x.shape, layers[0].weight.grad.untyped_storage().resize_(2**62).data_ptr())
    """
    assert output_of(program) == "rushlight.Size([1, 1000000]) 0"


@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_handler_sees_no_half_written_tensor(threads):
    program = f"""
        rl.set_num_threads({threads})
        x, source, seen = rl.empty(8_000_000), rl.full((8_000_000,), 1.5), []
        index = rl.zeros(4000, dtype=rl.int64).expand(20_000, 4000)
        writes = [
            lambda: x.lgamma_(),
            lambda: rl.lgamma(source, out=x),
            lambda: x.view(2000, 4000)[:1].scatter_add_(0, index, source[:1].expand(20_000, 4000)),
            lambda: x.log_normal_(),
            lambda: rl.ext.TensorIterator(outputs=[x], inputs=[source]).run(rl.lgamma),
        ]
        signal.signal(signal.SIGALRM, lambda *_: seen.append(x.clone()))
        for write in writes:
            x.copy_(source)
            write()  # compiles
            x.copy_(source)
            seen.clear()
            signal.setitimer(signal.ITIMER_REAL, 0.003)
            write()
            while not seen:
                pass
            print(rl.equal(seen[0], x) or rl.equal(seen[0], source), end=" ")
    """
    assert output_of(program) == " ".join(["True"] * 5)
