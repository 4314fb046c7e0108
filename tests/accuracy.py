"""Measures a function's error in units in the last place."""

import numpy as np

SPECIAL = [0.0, -0.0, np.inf, -np.inf, np.nan, 1.0, -1.0]


def worst_error(result, exact):
    """In units in the last place. Where the answer is a zero, an infinity or NaN, it must be just that."""
    found, limits = result.numpy(), np.finfo(result.numpy().dtype)
    rounded = exact.astype(found.dtype)
    plain = np.isfinite(rounded) & (exact != 0)
    np.testing.assert_array_equal(found[~plain], rounded[~plain])
    np.testing.assert_array_equal(np.signbit(found[exact == 0]), np.signbit(exact[exact == 0]))
    exponents = np.maximum(np.frexp(exact[plain])[1] - 1, limits.minexp)
    return np.ldexp(abs(found[plain] - exact[plain]), limits.nmant - exponents).max()


def samples(kind, count):
    """Every magnitude, the ranges where polynomials meet, the edges of overflow, and multiples of pi / 2."""
    random, limits = np.random.default_rng(0), np.finfo(kind)
    parts = [
        np.frombuffer(random.bytes(count * limits.bits // 8), kind),
        *(random.uniform(-reach, reach, count) for reach in (1, 4, 20, 1.2 * np.log(limits.max), 2e6)),
        np.arange(count) * 7 * np.pi / 2,
        [*SPECIAL, limits.max, limits.tiny, limits.smallest_subnormal, -limits.smallest_subnormal],
    ]
    return np.concatenate(parts, dtype=kind)
