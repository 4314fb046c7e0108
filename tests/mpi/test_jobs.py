"""Whole jobs under mpiexec, on this machine. `make test-mpi` runs these, and `make test` does not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MPIEXEC = Path(sys.executable).with_name("mpiexec")


def run(ranks, *arguments):
    """A job that hangs is ended by the launcher, which takes its ranks with it."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MPIEXEC_TIMEOUT": "90"}
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *arguments]
    job = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert "TIMED OUT" not in job.stdout
    return job.returncode, job.stdout


@pytest.mark.parametrize(("script", "ranks"), [("training.py", 2), ("collectives.py", 3)])
def test_every_rank_passes(script, ranks):
    status, output = run(ranks, HERE / script)
    assert (status, output.count("passed")) == (0, ranks), output


FAILING = """
import rushlight as rl, rushlight.distributed as dist
dist.init_process_group()
if dist.get_rank() == 1:
    raise {}
{}
print("went", "on")
"""


@pytest.mark.parametrize(
    ("exception", "call", "message"),
    [
        ("KeyError(6 * 7)", "dist.all_reduce(rl.ones(2))", "KeyError: 42"),
        ("SystemExit(3)", "dist.barrier()", "barrier: rank 1 has ended"),
        ("SystemExit(0)", "dist.recv(rl.ones(2))", "recv: rank 1 has ended"),
    ],
)
def test_a_rank_that_fails_or_leaves_ends_the_job(exception, call, message):
    status, output = run(2, "-c", FAILING.format(exception, call))
    assert status != 0
    assert message in output
    assert "went on" not in output


def test_a_timeout_ends_the_wait_for_a_rank_that_failed_before_it_joined():
    source = """
import datetime, os, rushlight.distributed as dist
assert os.environ["PMI_RANK"] == "0"
dist.init_process_group(timeout=datetime.timedelta(seconds=1))
"""
    status, output = run(2, "-c", source)
    assert status != 0
    assert "Timeout" in output and "in init_process_group" in output


def test_the_timeout_of_joining_does_not_outlast_it():
    source = """
import datetime, time, rushlight.distributed as dist
dist.init_process_group(timeout=datetime.timedelta(seconds=4))
time.sleep(4)
"""
    assert run(1, "-c", source) == (0, "")


def test_processes_from_another_launcher_do_not_train_alone():
    source = "import os, rushlight as rl; os.environ['WORLD_SIZE'] = '2'; rl.distributed.init_process_group()"
    status, output = run(1, "-c", source)
    assert status != 0
    assert "'world_size' is 2, but MPI says 1" in output
