"""Whole jobs under mpiexec, on this machine. `make test-mpi` runs these, and `make test` does not."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
MPIEXEC = os.environ.get("MPIEXEC", Path(sys.executable).with_name("mpiexec"))  # set it to try another MPI


def run(ranks, *arguments):
    """A job that hangs is ended by the launcher, which takes its ranks with it."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "MPIEXEC_TIMEOUT": "90"}
    command = [MPIEXEC, "-n", str(ranks), sys.executable, *arguments]
    job = subprocess.run(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert "TIMED OUT" not in job.stdout and "time limit" not in job.stdout
    return job.returncode, job.stdout


@pytest.mark.parametrize(("script", "ranks"), [("training.py", 2), ("collectives.py", 3), ("synced_norm.py", 3)])
def test_every_rank_passes(script, ranks):
    status, output = run(ranks, HERE / script)
    assert (status, output.count("passed")) == (0, ranks), output


def test_the_collectives_pass_when_every_message_counts_as_large():
    status, output = run(3, HERE / "collectives.py", "--as-if-large")
    assert (status, output.count("passed")) == (0, 3), output


@pytest.mark.skipif("LARGE_MESSAGES" not in os.environ, reason="set LARGE_MESSAGES; it needs 10 GB of memory")
def test_messages_over_2_gb():
    status, output = run(2, HERE / "large.py")
    assert (status, output.count("passed")) == (0, 2), output


def test_programs_find_their_rank_in_the_environment_before_they_join():
    source = """
import os, rushlight.distributed as dist
found = [int(os.environ[name]) for name in ("RANK", "LOCAL_RANK", "WORLD_SIZE")]
dist.init_process_group("gloo", rank=found[0], world_size=found[2])
assert found == [dist.get_rank(), dist.get_rank(), 2] and dist.get_backend() == "gloo"
"""
    assert run(2, "-c", source) == (0, "")


EARLY = """
import os, subprocess, sys, rushlight.distributed as dist
{}
if os.environ["RANK"] == "1":
    {}
dist.init_process_group()
dist.barrier()
print("went", "on")
"""


@pytest.mark.parametrize(
    ("prelude", "failure", "message"),
    [
        ("", "raise KeyError(6 * 7)", "KeyError: 42"),
        ("", "sys.exit('no' + ' data')", "no data"),
        ("from mpi4py import MPI", "raise KeyError(6 * 7)", "KeyError: 42"),
    ],
)
def test_a_rank_that_fails_before_it_joins_ends_the_job(prelude, failure, message):
    status, output = run(2, "-c", EARLY.format(prelude, failure))
    assert status != 0
    assert message in output
    assert "went on" not in output


def test_a_rank_outlives_a_child_that_fails():
    child = "subprocess.run([sys.executable, '-c', 'import rushlight.distributed; exit(3)'], close_fds=False)"
    status, output = run(2, "-c", EARLY.format("", child))
    assert (status, output.count("went")) == (0, 2), output


@pytest.mark.parametrize(
    ("variables", "arguments", "is_refused"),
    [
        ({"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PROCID": "2"}, "", True),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, "", True),
        ({"SLURM_NTASKS": "4", "SLURM_PROCID": "0"}, "world_size=1", False),
        ({"SLURM_NTASKS": "4", "SLURM_STEP_NUM_TASKS": "1"}, "", False),
    ],
)
def test_one_of_slurms_tasks_does_not_train_alone(variables, arguments, is_refused):
    source = f"import os, rushlight as rl; rl.distributed.init_process_group({arguments}); print(os.environ['RANK'])"
    job = subprocess.run([sys.executable, "-c", source], env=os.environ | variables, capture_output=True, text=True)
    assert ("TASKS is 4, but MPI says 1" in job.stderr, job.stdout) == (is_refused, "" if is_refused else "0\n")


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


def test_a_timeout_ends_the_wait_for_a_rank_that_never_joins():
    source = """
import datetime, os, time, rushlight.distributed as dist
time.sleep(60 * int(os.environ["RANK"]))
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
    source = "import os, rushlight.distributed as dist; os.environ['WORLD_SIZE'] = '2'; dist.init_process_group()"
    status, output = run(1, "-c", source)
    assert status != 0
    assert "'world_size' is 2, but MPI says 1" in output
