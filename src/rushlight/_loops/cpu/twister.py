"""The Mersenne Twister MT19937 (Matsumoto and Nishimura, 1998), a vector at a time.

Its state is an array of 32-bit words, laid out by the constants here.
"""

from rushlight._compiler.arithmetic import minimum
from rushlight._compiler.casts import cast
from rushlight._compiler.control import Variable, loop, repeat_while, when
from rushlight._compiler.ir import Value, select
from rushlight._compiler.memory import Pointer, scratch
from rushlight._core import int64, uint32
from rushlight._loops.cpu.frame import Frame, lanes_for

WORDS = 624
_MIDDLE = 397
_MOST_LANES = 16
# After the words comes a copy of their first vector, so that a load may run past their end.
POSITION: int = WORDS + _MOST_LANES  # how many of the words have been used
HAS_SPARE = POSITION + 1
SPARE = POSITION + 2  # a float64: normal numbers come in pairs, and this one was left over
STATE_WORDS = SPARE + 2


def seed_state(frame: Frame) -> int:
    """The operand is the state, and the parameter the seed."""
    state = frame.operands[0].start
    word = Variable(cast(frame.parameter(0), uint32))
    for i in loop(0, WORDS):
        last = word.get()
        state[i] = last
        word.set((last ^ last >> 30) * 1812433253 + cast(i + 1, uint32))
    state[POSITION], state[HAS_SPARE] = cast(WORDS, uint32), cast(0, uint32)
    return 1


def _twist(state: Pointer, lanes: int) -> None:
    for i in loop(0, WORDS, lanes):
        joined = (state + i).load(lanes) & 0x80000000 | (state + (i + 1)).load(lanes) & 0x7FFFFFFF
        far = (state + select(i < WORDS - _MIDDLE, i + _MIDDLE, i - (WORDS - _MIDDLE))).load(lanes)
        new = far ^ joined >> 1 ^ -(joined & 1) & 0x9908B0DF
        (state + i).store(new)
        with when(i == 0, rare=True):
            (state + WORDS).store(new)


def _tempered(word: Value) -> Value:
    word ^= word >> 11
    word ^= word << 7 & 0x9D2C5680
    word ^= word << 15 & 0xEFC60000
    return word ^ word >> 18


def draw_words(state: Pointer, count: Value, room: int) -> Pointer:
    """The next `count` words, at the start of an array of `room`."""
    lanes = min(lanes_for(uint32), _MOST_LANES)
    words = scratch(uint32, room + lanes)
    position, drawn = Variable(cast(state[POSITION], int64)), Variable(0)
    for _ in repeat_while(lambda: drawn.get() < count):
        with when(position.get() >= WORDS):
            _twist(state, lanes)
            position.set(0)
        source, target = state + position.get(), words + drawn.get()
        taken = minimum(WORDS - position.get(), count - drawn.get())
        for i in loop(0, taken, lanes):
            (target + i).store(_tempered((source + i).load(lanes)))
        position.set(position.get() + taken)
        drawn.set(drawn.get() + taken)
    state[POSITION] = cast(position.get(), uint32)
    return words
