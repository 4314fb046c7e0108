"""The loader's worker processes."""

import multiprocessing
import os
import random
import select
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import rushlight as rl
from rushlight.utils import data
from rushlight.utils.data import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def forked(dataset, batch_size=None, num_workers=2, **options):
    return DataLoader(dataset, batch_size, num_workers=num_workers, multiprocessing_context="fork", **options)


class Calling(data.Dataset):
    def __init__(self, function, length=6):
        self.function, self.length = function, length

    def __getitem__(self, index):
        return self.function(index)

    def __len__(self):
        return self.length


class Uneven(data.IterableDataset):
    def __iter__(self):
        number = data.get_worker_info().id
        return iter(range(10 * number, 10 * number + (1, 5, 3)[number]))


@pytest.fixture(autouse=True)
def no_worker_is_left():
    before = set(multiprocessing.active_children())
    yield
    assert set(multiprocessing.active_children()) <= before


def test_workers_give_the_batches_of_one_process():
    def epoch(**options):
        rl.manual_seed(0)
        return [x.tolist() for (x,) in DataLoader(data.TensorDataset(rl.arange(23)), 3, shuffle=True, **options)]

    assert epoch(num_workers=3, prefetch_factor=1, multiprocessing_context="fork") == epoch()


def test_streams_take_turns_until_each_ends():
    assert [batch.tolist() for batch in forked(Uneven(), 2, 3)] == [[0], [10, 11], [20, 21], [12, 13], [22], [14]]


def draws(_):
    info = data.get_worker_info()
    return info.id, info.seed, rl.randint(1000, ()).item(), random.randrange(1000), int(np.random.randint(1000))


def test_workers_are_seeded_as_pytorchs_are():
    rl.manual_seed(0)
    assert list(forked(Calling(draws, 3))) == [
        [0, 900450186894289455, 906, 218, 522],
        [1, 900450186894289456, 724, 791, 234],
        [0, 900450186894289455, 10, 818, 297],
    ]
    assert data.get_worker_info() is None


def test_persistent_workers_survive_an_epoch_that_is_left_early():
    loader = forked(Calling(lambda index: (index, os.getpid(), rl.zeros(20_000))), persistent_workers=True)
    _, pid, _ = next(iter(loader))
    for _ in range(2):
        indices, pids, _ = zip(*loader, strict=True)
        assert (indices, pids[::2]) == (tuple(range(6)), (pid,) * 3)


def test_out_of_order_a_slow_batch_holds_no_other_up():
    go = multiprocessing.get_context("fork").Event()
    batches = iter(forked(Calling(lambda index: index or (go.wait() and 0), 4), in_order=False))
    assert [next(batches), next(batches)] == [1, 3]
    go.set()
    assert list(batches) == [0, 2]


def test_large_batches_are_mapped_and_hold_no_descriptor():
    def sample(index):
        return {"large": rl.full((300_000,), index), "array": np.full(300_000, index), "text": "x" * 50_000}

    def descriptors():
        return len(os.listdir("/dev/fd"))

    before = descriptors()
    batches = list(forked(Calling(sample, 8), collate_fn=dict))
    assert descriptors() <= before
    for index, batch in enumerate(batches):
        assert not batch["large"].untyped_storage().resizable()  # as a copy would be
        assert batch["large"].add_(1).sum() == 300_000 * (index + 1)
        assert (batch["array"] == index).all()
        assert len(batch["text"]) == 50_000


def test_a_row_travels_without_the_rest_of_its_tensor():
    table = rl.arange(4000.0).view(-1, 4)
    rows = list(forked(Calling(table.__getitem__, 2)))
    assert (rows[1].tolist(), rows[1].untyped_storage().nbytes()) == ([4, 5, 6, 7], 16)


def test_long_lists_of_indices_and_results_do_not_block_each_other():
    assert sum(map(len, forked(range(400_000), 5000, 1, collate_fn=list, prefetch_factor=60))) == 400_000


def test_an_exception_reaches_the_caller_and_the_epoch_goes_on():
    batches = iter(forked(Calling({0: "a", 2: "c"}.__getitem__, 3)))
    assert next(batches) == "a"
    with pytest.raises(KeyError, match=r"(?s)worker 1.*__getitem__"):
        next(batches)
    assert list(batches) == ["c"]


def test_what_cannot_be_pickled_is_an_error():
    class Local(Exception):
        pass

    def fail(_):
        raise Local("the reason")

    for loader, error, message in (
        (forked(Calling(fail)), RuntimeError, "Local: the reason"),
        (forked(range(2), worker_init_fn=fail), RuntimeError, "Local: the reason"),
        (forked(Calling(lambda _: fail)), Exception, "local object"),
    ):
        with pytest.raises(error, match=message):
            list(loader)


@pytest.mark.parametrize(
    ("die", "message"), [(lambda: os._exit(3), "code 3"), (lambda: os.kill(os.getpid(), signal.SIGKILL), "signal 9")]
)
def test_a_dead_worker_is_an_error_and_the_next_epoch_has_new_ones(die, message):
    dataset = Calling(lambda index: die() if index == 3 else index)
    loader = forked(dataset, persistent_workers=True)
    batches = iter(loader)
    with pytest.raises(RuntimeError, match=f"worker 1 .* exited unexpectedly .*{message}"):
        list(batches)
    with pytest.raises(RuntimeError, match="cannot go on"):
        next(batches)
    dataset.function = int
    assert list(loader) == list(range(6))


def test_a_stuck_worker_times_out_and_is_killed(monkeypatch):
    monkeypatch.setattr("rushlight.utils.data._utils.pool._GRACE", 0.05)
    with pytest.raises(RuntimeError, match="timed out"):
        list(forked(Calling(lambda _: time.sleep(600)), timeout=0.05))


def run(tmp_path, source):
    script = tmp_path / "script.py"
    script.write_text(f"import rushlight as rl\nfrom rushlight.utils.data import *\n{source}")
    return subprocess.Popen([sys.executable, script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


SPAWNING = """
rows = TensorDataset(rl.arange(100_000))
if {guard}:
    print([int(x.sum()) for (x,) in DataLoader(rows, 40_000, num_workers=2, multiprocessing_context="spawn")])
"""


@pytest.mark.parametrize(
    ("guard", "last_line"),
    [("__name__ == '__main__'", "[799980000, 2399980000, 1799990000]"), ("True", "exited unexpectedly with code 1")],
)
def test_spawned_workers_and_a_script_that_cannot_spawn(tmp_path, guard, last_line):
    output, _ = run(tmp_path, SPAWNING.format(guard=guard)).communicate(timeout=60)
    assert output.strip().endswith(last_line)


ORPHANING = """
import time
def stuck(_):
    print("working", flush=True)
    time.sleep(60)
list(DataLoader(range(2), num_workers=2, collate_fn=stuck, multiprocessing_context="fork"))
"""


def test_workers_end_when_their_parent_is_killed(tmp_path):
    with run(tmp_path, ORPHANING) as parent:
        assert "working" in parent.stdout.readline()
        parent.kill()
        # The workers share the pipe, so it ends only when they have.
        while select.select([parent.stdout], [], [], 30)[0]:
            if not os.read(parent.stdout.fileno(), 100):
                return
    pytest.fail("a worker outlived its parent")
