"""Derives the polynomials of the error function, and writes src/rushlight/_compiler/erf_coefficients.py.

The method is that of fit_polynomials.py. Needs mpmath.
"""

import mpmath as mp
from fit_polynomials import OUTPUT, of_square, to_float32

PIVOT = 3
NORMAL_END = 6  # beyond this the normal distribution's tail is below 1e-9
# By itemsize: the terms of each polynomial, and where erfc underflows.
SIZES = {4: (7, 10, 10.1), 8: (13, 23, 27.3)}


def scaled_tail(q):
    a = PIVOT * (1 + q) / (1 - q)
    return mp.erfc(a) * mp.exp(a * a) * (a + PIVOT)


def table(name, comment, fits):
    lines = [f"# {comment}", f"{name} = {{"]
    for itemsize, fit in fits.items():
        values = [to_float32(c) if itemsize == 4 else float(c) for c in reversed(fit)]
        rows = [", ".join(map(repr, values[n : n + 4])) for n in range(0, len(values), 4)]
        lines += [f"    {itemsize}: (", *(f"        {row}," for row in rows), "    ),"]
    return [*lines, "}"]


def main():
    centre = of_square(lambda x: mp.erf(x) / x - 1)
    centres = {size: mp.chebyfit(centre, (0, 1), terms) for size, (terms, _, _) in SIZES.items()}
    tails = {
        size: mp.chebyfit(scaled_tail, (-1, (end - PIVOT) / (end + PIVOT)), terms)
        for size, (_, terms, end) in SIZES.items()
    }
    log_tail = mp.chebyfit(lambda a: (mp.log(mp.ncdf(-a), 2) + 1) / a, (0, NORMAL_END), 10)
    power = mp.chebyfit(lambda f: (2**f - 1) / f if f else mp.log(2), (-0.5, 0.5), 5)
    lines = [
        '"""Constants of the error function, by itemsize. Written by tools/fit_error_function.py."""',
        "",
        "# fmt: off",
        f"PIVOT = {PIVOT}",
        *table("CENTRE", "erf(x) / x - 1, in x**2, up to 1", centres),
        *table("TAIL", "erfc(a) * exp(a**2) * (a + PIVOT), in (a - PIVOT) / (a + PIVOT)", tails),
        f"NORMAL_END = {NORMAL_END}",
        *table("LOG_NORMAL_TAIL", "(log2(normal_cdf(-a)) + 1) / a, in a, up to NORMAL_END", {4: log_tail}),
        *table("POWER_OF_TWO", "(2**f - 1) / f, in f", {4: power}),
    ]
    OUTPUT.with_name("erf_coefficients.py").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
