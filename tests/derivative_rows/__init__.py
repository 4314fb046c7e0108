"""Calls of every differentiable operator, in one file for each topic.

A file's `ROWS` maps a public name, such as "mm" or "F.conv2d", to a list of (function of float64 tensors, their
shapes).
"""

import importlib
import pkgutil

import pytest

import rushlight as rl


def rows_of(topic):
    return importlib.import_module(f"{__name__}.{topic}").ROWS


def drawn(shapes):
    generator = rl.Generator().manual_seed(0)
    return [rl.randn(shape, dtype=rl.float64, generator=generator).requires_grad_() for shape in shapes]


ROWS = {}
for topic in pkgutil.iter_modules(__path__):
    for name, rows in rows_of(topic.name).items():
        ROWS.setdefault(name, []).extend(rows)

CASES = [pytest.param(*row, id=f"{name}-{n}") for name, rows in ROWS.items() for n, row in enumerate(rows)]
