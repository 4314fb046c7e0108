"""Writes the exact values that tests/ops/special/test_special.py compares with. Needs mpmath."""

import json
from pathlib import Path

import mpmath as mp
import numpy as np

mp.mp.dps = 50
OUTPUT = Path(__file__).parent.parent / "tests/data/special_values.json"
# Each has a point in every piece of every fit.
POSITIVE = [1e-20, 0.01, 0.3, 0.9, 1.1, 1.46, 1.99, 2.6, 3.9, 5.5, 7.9, 8.1, 12, 25, 70]
SIGNED = [-9, -5.2, -3.1, -1.3, -0.2, *POSITIVE]
SHARES = [1e-30, 1e-10, 1e-4, 0.01, 0.3, 0.499, 0.7, 0.995, 0.9995, 1 - 1e-7]
SHAPES_AND_POINTS = [(1e-4, 0.5), (0.2, 1e-3), (0.5, 3), (3, 2), (3, 20), (40, 35), (199, 210), (500, 480), (500, 750)]


def ndtri(p):
    return -ndtri(1 - p) if p > 0.5 else mp.findroot(lambda y: mp.log(mp.ncdf(y) / p), -mp.sqrt(-2 * mp.log(2 * p)))


FUNCTIONS = {
    "airy_ai": (mp.airyai, SIGNED[:-1]),
    "bessel_j0": (mp.j0, SIGNED),
    "bessel_j1": (mp.j1, SIGNED),
    "bessel_y0": (lambda x: mp.bessely(0, x), POSITIVE),
    "bessel_y1": (lambda x: mp.bessely(1, x), POSITIVE),
    "digamma": (mp.digamma, [*SIGNED[1:], 1e20]),
    "entr": (lambda x: -x * mp.log(x), POSITIVE),
    "erfc": (mp.erfc, SIGNED),
    "erfcx": (lambda x: mp.erfc(x) * mp.exp(x * x), [*SIGNED, 1e6]),
    "erfinv": (mp.erfinv, [-0.6, *SHARES]),
    "gammainc": (lambda a, x: mp.gammainc(a, 0, x, regularized=True), [*SHAPES_AND_POINTS, (1e5, 100300)]),
    "gammaincc": (lambda a, x: mp.gammainc(a, x, regularized=True), [*SHAPES_AND_POINTS, (1e5, 100300)]),
    "gammaln": (lambda x: mp.log(abs(mp.gamma(x))), [*SIGNED[1:], 1e20]),
    "i0": (lambda x: mp.besseli(0, x), [*SIGNED, 90]),
    "i0e": (lambda x: mp.besseli(0, x) * mp.exp(-abs(x)), [*SIGNED, 1e6]),
    "i1": (lambda x: mp.besseli(1, x), SIGNED),
    "i1e": (lambda x: mp.besseli(1, x) * mp.exp(-abs(x)), SIGNED),
    "log_ndtr": (lambda x: mp.log(mp.ncdf(x)) if x < 0 else mp.log1p(-mp.ncdf(-x)), [-1e4, -50, *SIGNED]),
    "logit": (lambda p: mp.log(p / (1 - p)), [1e-42, *SHARES]),
    "modified_bessel_k0": (lambda x: mp.besselk(0, x), POSITIVE),
    "modified_bessel_k1": (lambda x: mp.besselk(1, x), POSITIVE),
    "ndtr": (mp.ncdf, [-13, *SIGNED]),
    "ndtri": (ndtri, [1e-44, *SHARES]),
    "scaled_modified_bessel_k0": (lambda x: mp.besselk(0, x) * mp.exp(x), POSITIVE),
    "scaled_modified_bessel_k1": (lambda x: mp.besselk(1, x) * mp.exp(x), POSITIVE),
    "sinc": (mp.sincpi, [*SIGNED, 1000.3]),
    "spherical_bessel_j0": (mp.sinc, SIGNED),
    "xlog1py": (lambda x, y: x * mp.log1p(y), [(2, 1e-20), (-3, -0.5), (0.1, 1e20)]),
    "zeta": (mp.zeta, [(1.001, 1), (2, 1), (2.5, 0.01), (3, -2.3), (4, -0.7), (7, 15), (30, 1.5)]),
}


def rows(function, points):
    """The arguments, which float32 holds exactly, and then the value."""
    exact = [np.float32(np.atleast_1d(point)).tolist() for point in points]
    return [[*point, float(mp.re(function(*map(mp.mpf, point))))] for point in exact]


if __name__ == "__main__":
    lines = [f'"{name}": {json.dumps(rows(*entry))}' for name, entry in FUNCTIONS.items()]
    OUTPUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")
