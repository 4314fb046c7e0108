"""Operations whose gradient the user writes."""

from rushlight._autograd.function import Function, FunctionCtx, once_differentiable

__all__ = ["Function", "FunctionCtx", "once_differentiable"]
