"""The tuples with named fields that these operators return. The stub of `Tensor` imports them, so they stand alone."""

from typing import NamedTuple

from rushlight._tensor import Tensor


class CholeskyAndInfo(NamedTuple):
    L: Tensor
    info: Tensor


class InverseAndInfo(NamedTuple):
    inverse: Tensor
    info: Tensor


class SolutionAndInfo(NamedTuple):
    result: Tensor
    info: Tensor


class SolutionAndCoefficient(NamedTuple):
    solution: Tensor
    cloned_coefficient: Tensor


class SignAndLogarithm(NamedTuple):
    sign: Tensor
    logabsdet: Tensor


class PLU(NamedTuple):
    P: Tensor
    L: Tensor
    U: Tensor


class PackedLU(NamedTuple):
    LU: Tensor
    pivots: Tensor


class PackedLUAndInfo(NamedTuple):
    LU: Tensor
    pivots: Tensor
    info: Tensor


class PackedLD(NamedTuple):
    LD: Tensor
    pivots: Tensor


class PackedLDAndInfo(NamedTuple):
    LD: Tensor
    pivots: Tensor
    info: Tensor


class QR(NamedTuple):
    Q: Tensor
    R: Tensor


class Reflectors(NamedTuple):
    a: Tensor
    tau: Tensor


class USVh(NamedTuple):
    U: Tensor
    S: Tensor
    Vh: Tensor


class USV(NamedTuple):
    U: Tensor
    S: Tensor
    V: Tensor


class Eigenpairs(NamedTuple):
    eigenvalues: Tensor
    eigenvectors: Tensor


class LeastSquares(NamedTuple):
    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor
