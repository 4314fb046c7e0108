"""A call that asks for more than could ever be made fails at once, and one with nothing to do returns at once."""

import signal
from collections import deque

import pytest

import rushlight as rl
from rushlight import nn
from rushlight.nn import functional as F

VAST = 2**40
LONG = rl.ones(1).expand(VAST)
REFUSED = {
    "split": lambda: LONG.split(1),
    "chunk": lambda: rl.empty(0).chunk(VAST),
    "unbind": LONG.unbind,
    "tensor_split": lambda: rl.ones(2).tensor_split(VAST),
    "combinations": lambda: rl.combinations(rl.ones(1), VAST, True),
    "conv1d": lambda: F.conv1d(rl.ones(1, 1, 2), LONG[None, None], padding=VAST),
    "conv_transpose1d": lambda: F.conv_transpose1d(rl.ones(1, 1, 2), LONG[None, None]),
    "sparse_coo_tensor": lambda: rl.sparse_coo_tensor(rl.zeros(1, 1).long().expand(VAST, 1), [1.0]),
    "polygamma": lambda: rl.polygamma(2**63 - 1, rl.ones(1)),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_vast_request_is_refused_by_name(name):
    with pytest.raises(RuntimeError, match=f"^{name}: "):
        REFUSED[name]()


def test_a_vast_stack_of_layers_is_refused():
    with pytest.raises(RuntimeError, match="not enough memory"):
        nn.GRU(1, 1, VAST)
    with pytest.raises(RuntimeError, match="not enough memory"):
        nn.TransformerDecoder(nn.Identity(), VAST)


def test_vast_but_empty_work_is_skipped():
    assert rl.empty(0, 2**31, 2**31).softmax(0).shape == (0, 2**31, 2**31)
    assert rl.combinations(rl.ones(3), VAST).shape == (0, VAST)


def test_no_pieces_of_a_tensor_that_requires_grad():
    assert rl.empty(2, 0, requires_grad=True).unbind(1) == ()


def test_going_through_a_vast_tensor_answers_ctrl_c():
    before = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_PROF, 0.01)
            deque(LONG, maxlen=0)
    finally:
        signal.signal(signal.SIGPROF, before)
