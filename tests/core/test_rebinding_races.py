"""A call survives another thread giving its tensor other memory or another shape. It may raise."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import random, sys, threading, time
import rushlight as rl
F = rl.nn.functional
CALLS = [
    lambda x: rl.cat([x, x]),
    lambda x: rl.addmm(x, x, x),
    lambda x: x.sort(),
    lambda x: x.topk(20),
    lambda x: x.uniform_(),
    lambda x: x.masked_select(x > 0),
    lambda x: rl.searchsorted(x, x),
    lambda x: F.max_pool1d(x, 2),
    lambda x: F.scaled_dot_product_attention(x, x, x),
    lambda x: rl.zeros(300, 300).scatter_add_(0, rl.zeros(x.shape, dtype=rl.int64), x),
]
sys.setswitchinterval(1e-6)
for call in CALLS:
    x, sizes, stop = rl.ones(300, 300), random.Random(0), threading.Event()
    call(x)

    def repeat():
        while not stop.is_set():
            try:
                call(x)
            except (RuntimeError, ValueError, IndexError):
                pass

    thread = threading.Thread(target=repeat)
    thread.start()
    for _ in range(300):
        n = sizes.choice([3, 300])
        REBIND
        time.sleep(sizes.random() * 1e-4)
    stop.set()
    thread.join()
    x.data = rl.ones(30, 30)
    call(x)  # nothing is held against a later call
"""


@pytest.mark.parametrize("rebind", ["x.data = rl.ones(n, n)", "x.set_(rl.ones(n, n))", "x.set_().resize_(n, n)"])
def test_a_call_survives(rebind):
    settings = {"_RUSHLIGHT_GUARD_PAGES": "after", **os.environ}
    command = [sys.executable, "-c", PROGRAM.replace("REBIND", rebind)]
    done = subprocess.run(command, env=settings, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
