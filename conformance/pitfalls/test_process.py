"""Threads, fork, signals, pickle, DLPack lifetime and very large tensors."""

import copy
import os
import pickle
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from checks import attempt, expect, expect_in_forked_child, expect_or_refused

isolated = pytest.mark.isolated
peer_fails = pytest.mark.peer_fails
slow = pytest.mark.slow


@isolated
@peer_fails("the child hangs in its first parallel operation")
def test_a_forked_child_computes_after_the_parent_used_its_thread_pool(lib):
    def check():
        expect((lib.ones(2**20) * 3).sum(), 3 * 2**20)

    lib.set_num_threads(2)
    check()
    expect_in_forked_child(check)


@isolated
def test_threads_racing_to_the_first_use_of_a_kernel_get_their_own_results(lib):
    dtypes = [lib.float32, lib.int64, lib.float64] * 2
    start = threading.Barrier(len(dtypes))

    def work(n, dtype):
        start.wait()
        for _ in range(20):
            x = lib.full((300, 300), n, dtype=dtype)
            expect((x + x.T).sum(1), [600 * n] * 300)

    with ThreadPoolExecutor(len(dtypes)) as pool:
        list(pool.map(work, range(1, 7), dtypes))


def test_no_grad_applies_only_to_its_own_thread(lib):
    x = lib.ones(1, requires_grad=True)
    with ThreadPoolExecutor(1) as pool, lib.no_grad():
        assert pool.submit(lambda: x * 2).result().requires_grad
        assert not (x * 2).requires_grad


@isolated
@peer_fails("ignores Ctrl-C until the kernel ends")
def test_ctrl_c_stops_a_very_long_reduction(lib):
    x = lib.ones(2**21)
    expect(x[:2048].unfold(0, 1024, 1).sum(), 1025 * 1024)
    signal.alarm(3)
    with subprocess.Popen(["sh", "-c", f"sleep 0.3; kill -INT {os.getpid()}"]):
        with pytest.raises(KeyboardInterrupt):
            x.unfold(0, 2**20, 1).sum()  # 10**12 additions
        signal.alarm(0)
    expect(x.sum(), 2**21)


@pytest.mark.parametrize(
    "duplicate",
    [
        pytest.param(copy.deepcopy, id="deepcopy"),
        pytest.param(
            lambda tensors: pickle.loads(pickle.dumps(tensors)),
            id="pickle",
            marks=peer_fails("each view gets its own copy of the storage"),
        ),
    ],
)
def test_views_copied_together_still_share_their_storage(lib, duplicate):
    x = lib.arange(6).view(2, 3)
    base, column = duplicate([x, x[:, 1]])
    column.neg_()
    expect(base, [[0, -1, 2], [3, -4, 5]])
    expect(x, [[0, 1, 2], [3, 4, 5]])


@isolated
@peer_fails("SIGABRT")
def test_dlpack_import_of_a_reversed_array_is_right_or_refused(lib):
    array = np.array([1.0, 2.0, 3.0])
    expect(lib.from_dlpack(array), [1, 2, 3])
    expect_or_refused(lambda: lib.from_dlpack(array[::-1]), [3, 2, 1])


@isolated
@peer_fails("frees the exported buffer: SIGSEGV")
def test_a_dlpack_export_outlives_a_resize_of_its_tensor(lib):
    x = lib.full((2**24,), 7.0)
    array = np.from_dlpack(x)
    attempt(lambda: x.resize_(2**25))
    assert (array == 7).all()


@slow
@isolated
def test_reductions_count_and_locate_past_two_to_the_31(lib):
    size = 2**31 + 9
    x = lib.ones(size, dtype=lib.uint8)
    x[size - 2] = 5
    expect(x.argmax(), size - 2)
    expect(x.count_nonzero(), size)


@slow
@isolated
def test_scatter_and_gather_reach_offsets_past_two_to_the_31(lib):
    x = lib.zeros(2**11 + 1, 2**20, dtype=lib.uint8)
    row = lib.tensor([[2**11]], dtype=lib.int32)  # fits int32; row * stride does not
    x.scatter_(0, row, 9)
    expect(x.gather(0, row), [[9]])
    expect(x[row[0], :2], [[9, 0]])
    expect(x.view(-1)[2**31 - 1 : 2**31 + 2], [0, 9, 0])
