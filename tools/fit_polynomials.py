"""Derives the polynomials of the vector maths, and writes src/rushlight/_compiler/coefficients.py.

Each is the interpolant at Chebyshev nodes of what remains of a function once its leading terms,
which the kernel adds exactly, are taken out. That is within a small factor of the best
polynomial of its degree. Needs mpmath.
"""

import struct
from pathlib import Path

import mpmath as mp

mp.mp.dps = 60
OUTPUT = Path(__file__).parent.parent / "src/rushlight/_compiler/coefficients.py"
HALF_LOG2 = mp.log(2) / 2 * 1.01
QUARTER_TURN_SQUARED = (mp.pi / 4 * 1.01) ** 2


def of_square(function):
    return lambda z: function(mp.sqrt(z))


# name: (what it approximates, the function, its interval, terms for float32 and for float64)
FITS = {
    "EXP": ("(exp(r) - 1 - r) / r**2, in r", lambda r: (mp.expm1(r) - r) / r**2, (-HALF_LOG2, HALF_LOG2), 6, 12),
    "LOG": (
        "(2 * atanh(s) / s - 2) / s**2, in s**2",
        of_square(lambda s: (2 * mp.atanh(s) / s - 2) / s**2),
        (0, (3 - 2 * mp.sqrt(2)) ** 2),
        3,
        7,
    ),
    "TANH": (
        "(tanh(x) / x - 1) / x**2, in x**2",
        of_square(lambda x: (mp.tanh(x) / x - 1) / x**2),
        (0, 0.625**2),
        5,
        12,
    ),
    "SIN": (
        "(sin(r) / r - 1) / r**2, in r**2",
        of_square(lambda r: (mp.sin(r) / r - 1) / r**2),
        (0, QUARTER_TURN_SQUARED),
        4,
        7,
    ),
    "COS": (
        "(cos(r) - 1 + r**2 / 2) / r**4, in r**2",
        of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4),
        (0, QUARTER_TURN_SQUARED),
        3,
        6,
    ),
}


def split(value, bits, parts):
    """Floats that sum to `value`. All but the last have so few bits that multiples of them are exact."""
    pieces = []
    for _ in range(parts - 1):
        with mp.workprec(bits):
            pieces.append(float(+value))
        value -= pieces[-1]
    return (*pieces, float(value))


def to_float32(value):
    return float(f"{struct.unpack('f', struct.pack('f', value))[0]:.9g}")


def main():
    lines = ['"""Constants of the vector maths, by itemsize. Written by tools/fit_polynomials.py."""', "", "# fmt: off"]

    def define(name, comment, single, double):
        lines.extend([f"# {comment}", f"{name} = {{"])
        for itemsize, values in ((4, single), (8, double)):
            rows = [", ".join(map(repr, values[n : n + 4])) for n in range(0, len(values), 4)]
            lines.extend([f"    {itemsize}: (", *(f"        {row}," for row in rows), "    ),"])
        lines.append("}")

    for name, (comment, function, interval, *terms) in FITS.items():
        single, double = ([float(c) for c in reversed(mp.chebyfit(function, interval, n))] for n in terms)
        define(name, comment, [to_float32(c) for c in single], double)
    define("LOG_2", "log(2) in pieces", split(mp.log(2), 15, 2), split(mp.log(2), 41, 2))
    define("HALF_PI", "pi / 2 in pieces, all of them float64", split(mp.pi / 2, 33, 2), split(mp.pi / 2, 33, 4))
    OUTPUT.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
