"""With guard pages, a loop that strays by one element faults. `make test-guarded` relies on that."""

import os
import signal
import subprocess
import sys

import pytest

STRAYING = """
import resource
import rushlight as rl
from rushlight._loops.cpu.frame import Row

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
x = rl.tensor([1.0] * 37)
honest = Row.{access}
Row.{access} = lambda row, position, *rest: honest(row, position + {shift}, *rest)
x.neg()
"""


@pytest.mark.parametrize(
    ("side", "access", "shift", "status"),
    [
        ("after", "load", 0, 0),
        ("after", "load", 1, -signal.SIGSEGV),
        ("after", "store", 1, -signal.SIGSEGV),
        ("before", "load", 0, 0),
        ("before", "load", -1, -signal.SIGSEGV),
    ],
)
def test_a_loop_faults_if_and_only_if_it_strays(side, access, shift, status, tmp_path):
    environment = os.environ | {"_RUSHLIGHT_GUARD_PAGES": side, "ASAN_OPTIONS": "handle_segv=0:detect_leaks=0"}
    environment["RUSHLIGHT_CACHE_DIR"] = str(tmp_path)  # the straying loop has the honest one's key
    program = STRAYING.format(access=access, shift=shift)
    assert subprocess.run([sys.executable, "-c", program], env=environment, check=False).returncode == status
