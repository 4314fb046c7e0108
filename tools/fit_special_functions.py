"""Derives the polynomials of the special functions, and writes src/rushlight/_ops/pointwise/fits.py.

Each piece is a Chebyshev series, cut off where the rest is below a fraction of the last place. Needs mpmath.
"""

import textwrap
from fractions import Fraction
from itertools import pairwise

import mpmath as mp
from fit_polynomials import OUTPUT, of_square, split, to_float32

NODES = 48
TOLERANCES = {4: mp.mpf(2) ** -26, 8: mp.mpf(2) ** -55}  # by itemsize
DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)


def of_inverse(function):
    return lambda z: function(1 / z)


def stirling_rest(x):
    return mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2


def erfinv_ratio(w):
    """erfinv(x) / x for w = -log(1 - x**2), solved through erfc, since x may be too near 1 to tell."""
    x = mp.sqrt(-mp.expm1(-w))
    return mp.findroot(lambda y: mp.log(mp.erfc(y)) + w + mp.log1p(x), mp.sqrt(w)) / x


def bessel_wave(order, x):
    """P + iQ, for J + iY = sqrt(2 / (pi x)) (P + iQ) exp(i (x - (2 order + 1) pi / 4))."""
    wave = mp.mpc(mp.besselj(order, x), mp.bessely(order, x))
    return wave * mp.sqrt(mp.pi * x / 2) * mp.expj((2 * order + 1) * mp.pi / 4 - x)


def airy_argument(zeta):
    return mp.cbrt(1.5 * zeta) ** 2


def airy_wave(zeta):
    """P + iQ, for Ai(-x) - i Bi(-x) = x**(-1 / 4) (P + iQ) exp(i zeta), where zeta = 2 / 3 x**(3 / 2)."""
    x = airy_argument(zeta)
    return mp.mpc(mp.airyai(-x), -mp.airybi(-x)) * x**0.25 * mp.expj(-zeta)


def bessel_fits(n):
    """Each series is divided by x if it is odd."""

    def y_rest(x):
        return mp.bessely(n, x) - 2 / mp.pi * (mp.log(x) * mp.besselj(n, x) - n / x)

    def k_rest(x):
        return mp.besselk(n, x) + (-1) ** n * mp.log(x) * mp.besseli(n, x)

    over_x, times_x = " / x" * n, " * x" * n
    return {
        f"J{n}": (f"J{n}(x){over_x}, in x**2", of_square(lambda x: mp.besselj(n, x) / x**n), (0, 4, 25, 64)),
        f"Y{n}": (
            f"(Y{n}(x) - 2 / pi * (log(x) * J{n}(x){' - 1 / x' * n})){over_x}, in x**2",
            of_square(lambda x: y_rest(x) / x**n),
            (0, 4, 25, 64),
        ),
        f"P{n}": (f"Hankel's P{n}(x), in x**-2", of_square(of_inverse(lambda x: bessel_wave(n, x).real)), (0, 1 / 64)),
        f"Q{n}": (
            f"Hankel's Q{n}(x) * x, in x**-2",
            of_square(of_inverse(lambda x: bessel_wave(n, x).imag * x)),
            (0, 1 / 64),
        ),
        f"I{n}_FAR": (
            f"I{n}(x) * exp(-x) * sqrt(x), in 1 / x",
            of_inverse(lambda x: mp.besseli(n, x) * mp.exp(-x) * mp.sqrt(x)),
            (0, 1 / 16, 1 / 8),
        ),
        f"K{n}": (
            f"(K{n}(x) {'+-'[n]} log(x) * I{n}(x)){times_x}, in x**2",
            of_square(lambda x: k_rest(x) * x**n),
            (0, 1),
        ),
        f"K{n}_FAR": (
            f"K{n}(x) * exp(x) * sqrt(x), in 1 / x",
            of_inverse(lambda x: mp.besselk(n, x) * mp.exp(x) * mp.sqrt(x)),
            (0, 1 / 4, 1),
        ),
    }


# name: (what it approximates, the function, the ends of its pieces)
FITS = {
    "ATAN": ("(atan(x) / x - 1) / x**2, in x**2", of_square(lambda x: (mp.atan(x) / x - 1) / x**2), (0, 1)),
    "ASIN": ("(asin(x) / x - 1) / x**2, in x**2", of_square(lambda x: (mp.asin(x) / x - 1) / x**2), (0, 0.25)),
    "SIN_PI": ("sin(pi x) / x, in x**2", of_square(lambda x: mp.sinpi(x) / x), (0, 0.25)),
    "ERFINV": ("erfinv(x) / x, in w = -log(1 - x**2)", erfinv_ratio, (0, 6.25)),
    "ERFINV_FAR": ("the same, in sqrt(w)", lambda root: erfinv_ratio(root**2), (2.5, 4, 7, 13, 27.5)),
    "LGAMMA": ("lgamma(1 + t) / (t (t - 1)), in t", lambda t: mp.loggamma(1 + t) / (t * (t - 1)), (0, 1)),
    "STIRLING": (
        "x * (lgamma(x) - (x - 1 / 2) log(x) + x - log(2 pi) / 2), in x**-2",
        of_square(of_inverse(lambda x: x * stirling_rest(x))),
        (0, 1 / 64),
    ),
    "DIGAMMA": ("digamma(1 + t) / (1 + t - root), in t", lambda t: mp.digamma(1 + t) / (1 + t - DIGAMMA_ROOT), (0, 1)),
    "DIGAMMA_FAR": (
        "x**2 * (log(x) - 1 / (2 x) - digamma(x)), in x**-2",
        of_square(of_inverse(lambda x: x * x * (mp.log(x) - 0.5 / x - mp.digamma(x)))),
        (0, 1 / 64),
    ),
    **bessel_fits(0),
    **bessel_fits(1),
    "AIRY": ("Ai(x)", mp.airyai, (-5, -2.5, 0, 1, 2)),
    "AIRY_FAR": (
        "Ai(x) * exp(zeta) * x**(1 / 4), in 1 / zeta, for zeta = 2 / 3 x**(3 / 2)",
        of_inverse(lambda zeta: mp.airyai(airy_argument(zeta)) * mp.exp(zeta) * airy_argument(zeta) ** 0.25),
        (0, 1 / 8, 0.54),
    ),
    "AIRY_P": (
        "P, in 1 / zeta, for Ai(-x) * x**(1 / 4) = P cos(zeta) - Q sin(zeta)",
        of_inverse(lambda zeta: airy_wave(zeta).real),
        (0, 0.135),
    ),
    "AIRY_Q": ("Q, in the same", of_inverse(lambda zeta: airy_wave(zeta).imag), (0, 0.135)),
}
# These are expanded about the middle of each piece. The rest take a piece that starts at 0 about 0.
CENTRED = ("ERFINV", "LGAMMA", "DIGAMMA", "I0_FAR", "I1_FAR", "K0_FAR", "K1_FAR", "AIRY_FAR", "AIRY_P", "AIRY_Q")


def chebyshev_series(function, low, high):
    angles = [mp.pi * (k + 0.5) / NODES for k in range(NODES)]
    values = [function((low + high + (high - low) * mp.cos(angle)) / 2) for angle in angles]
    return [mp.fdot(values, [mp.cos(n * angle) for angle in angles]) * (2 if n else 1) / NODES for n in range(NODES)]


def powers_of(series, slope, offset):
    """The sum of series[n] * T_n(slope * u + offset), by powers of u."""
    total, before, present = [0] * len(series), [offset, slope], [1]  # T_-1 is T_1
    for weight in series:
        for n, each in enumerate(present):
            total[n] += weight * each
        padded = zip([*present, 0], [0, *present], [*before, 0, 0], strict=False)
        before, present = present, [2 * (offset * same + slope * lower) - old for same, lower, old in padded]
    return total


def listed(numbers, indent):
    return textwrap.fill(", ".join(map(repr, numbers)) + ",", 116, initial_indent=indent, subsequent_indent=indent)


def piece(function, low, high, is_centred):
    """By itemsize, the text of: where it starts, its centre, and its coefficients."""
    low, high = mp.mpf(low), mp.mpf(high)
    series = chebyshev_series(function, low, high)
    middle, radius = (low + high) / 2, (high - low) / 2
    centre = middle if is_centred or low else 0
    texts = {}
    for itemsize, tolerance in TOLERANCES.items():
        allowed = tolerance * max(map(abs, series)) / 2
        count = next(n for n in range(2, NODES - 4) if mp.fsum(series[n:], absolute=True) < allowed)
        terms = map(
            to_float32 if itemsize == 4 else float, powers_of(series[:count], 1 / radius, (centre - middle) / radius)
        )
        texts[itemsize] = f"        ({float(low)}, {float(centre)}, (\n{listed(terms, ' ' * 12)}\n        )),"
    return texts


def temme_coefficients(rows=7, terms=16):
    """The power series in eta of the coefficients of Temme's expansion of the incomplete gamma function (DLMF 8.12)."""
    length = terms + 2 * rows
    mu = [Fraction(0), Fraction(1)]  # x / a - 1, which solves mu mu' = eta (1 + mu)
    for n in range(2, length + 2):
        mu.append(mu[n - 1] / (n + 1) - sum(mu[k] * mu[n + 1 - k] for k in range(2, n)) / 2)
    ratio = [Fraction(1)]  # eta / mu
    for n in range(1, length + 1):
        ratio.append(-sum(mu[k + 1] * ratio[n - k] for k in range(1, n + 1)))
    table = [ratio[1:]]
    while len(table) < rows:
        last = table[-1]
        table.append([(n + 2) * last[n + 2] - last[1] * table[0][n] for n in range(len(last) - 2)])
    return [[float(each) for each in row[: terms - 2 * k]] for k, row in enumerate(table)]


def main():
    lines = [
        '"""Polynomials of the special functions, for `piecewise`. Written by tools/fit_special_functions.py."""',
        "",
        "# fmt: off",
    ]
    for name, (comment, function, ends) in FITS.items():
        pieces = [piece(function, low, high, name in CENTRED) for low, high in pairwise(ends)]
        lines += [f"# {comment}", f"{name} = {{"]
        for itemsize in TOLERANCES:
            lines += [f"    {itemsize}: (", *(each[itemsize] for each in pieces), "    ),"]
        lines.append("}")
    leading, rest = split(DIGAMMA_ROOT - 1, 20, 2)
    lines += ["# digamma's positive root less 1, in two pieces"]
    lines += [f"DIGAMMA_ROOT = {leading, rest}"]
    lines += ["# Bernoulli's B(2k) / (2k)!, from k = 1", "BERNOULLI = ("]
    lines += [listed((float(mp.bernoulli(2 * k) / mp.factorial(2 * k)) for k in range(1, 13)), "    "), ")"]
    lines += ["# Temme's c_k, each by powers of eta", "TEMME = ("]
    lines += [*(f"    (\n{listed(row, ' ' * 8)}\n    )," for row in temme_coefficients()), ")"]
    (OUTPUT.parent.parent / "_ops/pointwise/fits.py").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
