"""The relatives of Adam and RMSprop. `foreach` chooses nothing, as there is one implementation of each."""

import math
from typing import ClassVar

from rushlight import Tensor
from rushlight.optim import _kernels
from rushlight.optim._fused import FusedOptimizer, both_decays, coupled_decay
from rushlight.optim.optimizer import Group, Parameters


class Adadelta(FusedOptimizer):
    """Scales the gradient by the running size of the steps over that of the gradients (Zeiler, 2012)."""

    _kernel = staticmethod(_kernels.adadelta)

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "rho": rho,
                "eps": eps,
                "weight_decay": weight_decay,
                "foreach": foreach,
                "maximize": maximize,
                "capturable": capturable,
                "differentiable": differentiable,
            },
        )

    def _state_names(self, group: Group) -> tuple[str | None, ...]:
        return "square_avg", "acc_delta"

    def _settings(self, group: Group, step: float) -> tuple[float | None, ...]:
        lr, rho, eps = (float(group[name]) for name in ("lr", "rho", "eps"))
        return coupled_decay(group), lr, rho, 1 - rho, eps


class Adamax(FusedOptimizer):
    """Adam with a decaying maximum of the gradient in place of the root of its mean square."""

    _kernel = staticmethod(_kernels.adamax)

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "foreach": foreach,
                "maximize": maximize,
                "capturable": capturable,
                "differentiable": differentiable,
            },
        )

    def _state_names(self, group: Group) -> tuple[str | None, ...]:
        return "exp_avg", "exp_inf"

    def _settings(self, group: Group, step: float) -> tuple[float | None, ...]:
        lr, (beta1, beta2), eps = float(group["lr"]), map(float, group["betas"]), float(group["eps"])
        return coupled_decay(group), lr / (1 - beta1**step), 1 - beta1, beta2, eps


class NAdam(FusedOptimizer):
    """Adam with Nesterov's momentum, which grows at the rate `momentum_decay` (Dozat, 2016)."""

    _kernel = staticmethod(_kernels.nadam)
    _numbers: ClassVar[dict[str, float]] = {"mu_product": 1.0}

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 2e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 4e-3,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "momentum_decay": momentum_decay,
                "decoupled_weight_decay": decoupled_weight_decay,
                "foreach": foreach,
                "maximize": maximize,
                "capturable": capturable,
                "differentiable": differentiable,
            },
        )

    def _state_names(self, group: Group) -> tuple[str | None, ...]:
        return "exp_avg", "exp_avg_sq"

    def _settings(self, group: Group, step: float) -> tuple[float | None, ...]:
        beta1, beta2 = map(float, group["betas"])
        return *both_decays(group), 1 - beta1, beta2, 1 - beta2, math.sqrt(1 - beta2**step), float(group["eps"])

    def _advanced(self, group: Group, step: float, *numbers: float) -> tuple[tuple[float, ...], tuple[float, ...]]:
        lr, beta1 = float(group["lr"]), float(group["betas"][0])
        now, coming = (beta1 * (1 - 0.5 * 0.96 ** (t * group["momentum_decay"])) for t in (step, step + 1))
        product = numbers[0] * now
        return (product,), (lr * (1 - now) / (1 - product), lr * coming / (1 - product * coming))


class RAdam(FusedOptimizer):
    """Adam that trusts the mean square only as far as enough gradients have gone into it (Liu et al., 2020)."""

    _kernel = staticmethod(_kernels.adam)

    def __init__(
        self,
        params: Parameters,
        lr: float | Tensor = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        decoupled_weight_decay: bool = False,
        *,
        foreach: bool | None = None,
        maximize: bool = False,
        capturable: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            {
                "lr": lr,
                "betas": betas,
                "eps": eps,
                "weight_decay": weight_decay,
                "decoupled_weight_decay": decoupled_weight_decay,
                "foreach": foreach,
                "maximize": maximize,
                "capturable": capturable,
                "differentiable": differentiable,
            },
        )

    def _state_names(self, group: Group) -> tuple[str | None, ...]:
        return "exp_avg", "exp_avg_sq", None

    def _settings(self, group: Group, step: float) -> tuple[float | None, ...]:
        lr, (beta1, beta2), eps = float(group["lr"]), map(float, group["betas"]), float(group["eps"])
        step_size, correction, most = lr / (1 - beta1**step), 1 - beta2**step, 2 / (1 - beta2) - 1
        length = most - 2 * step * beta2**step / correction  # of the plain average that the running one is like
        if length <= 5:  # plain momentum: the kernel's divisor comes to 1
            return *both_decays(group), step_size, 1 - beta1, beta2, 1 - beta2, math.inf, 1.0
        trust = (length - 4) * (length - 2) * most / ((most - 4) * (most - 2) * length)
        return *both_decays(group), step_size * math.sqrt(trust * correction), 1 - beta1, beta2, 1 - beta2, 1.0, eps
