"""Calls that cross between real and complex tensors, whose derivatives are checked by finite differences."""

import rushlight as rl

PAIRS = [(2, 3, 2)]


def of_complex(function):
    return [(lambda pairs: function(rl.view_as_complex(pairs)), PAIRS)]


def write_to_a_part(pairs, factor):
    z = rl.view_as_complex(pairs) * 2
    earlier_view = z[0]
    z.imag[1:] *= factor
    z.real = z.real + 1
    return earlier_view * z


def write_to_a_complex_view(pairs, factor):
    base = pairs * 2
    earlier_view = rl.view_as_complex(base)
    rl.view_as_complex(base)[1].mul_(rl.view_as_complex(factor))
    return base, earlier_view


ROWS = {
    "view_as_complex": [*of_complex(lambda z: z), (write_to_a_complex_view, [*PAIRS, (3, 2)])],
    "view_as_real": of_complex(lambda z: rl.view_as_real(z.mT).permute(2, 0, 1) ** 2),
    "real": of_complex(rl.real),
    "imag": [*of_complex(rl.imag), (write_to_a_part, [*PAIRS, (3,)])],
    "complex": [(rl.complex, [(2, 3), (3,)])],
    "polar": [(rl.polar, [(2, 3), (3,)])],
    "conj_physical_": of_complex(lambda z: z.clone().conj_physical_()),
    "H": of_complex(lambda z: z.H),
    "mul": [(lambda x, pairs: x * rl.view_as_complex(pairs) * (1 + 2j), [(3,), *PAIRS])],
    **{
        name: of_complex(getattr(rl, name))
        for name in ("conj", "_neg_view", "conj_physical", "resolve_conj", "resolve_neg", "adjoint", "sgn", "angle")
    },
}
