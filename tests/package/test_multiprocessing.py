"""Starting processes through `multiprocessing`."""

import os

import pytest

import rushlight as rl


def fail_on_one(rank, how):
    if rank == 1:
        how()
    rl.multiprocessing.Event().wait()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(("how", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os._exit(3), "status 3")])
def test_one_failed_process_ends_the_others(how, message):
    with pytest.raises(Exception, match=message):
        rl.multiprocessing.start_processes(fail_on_one, (how,), 2, start_method="fork")
