# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Optimisers whose steps are ConvNd kernels. Arguments and defaults are those of torch.optim."""

from collections.abc import Iterable, Sequence
from typing import Any

from ._optimizer import Optimizer

__all__ = ["LAMB", "SGD", "Adagrad", "Adam", "AdamW", "Optimizer", "RMSprop"]

_Description = tuple[str, Sequence[str], dict[str, float]]


class SGD(Optimizer):
    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0.0,
        dampening: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
        *,
        target: str | None = None,
        chip: str | None = None,
    ) -> None:
        self.momentum, self.dampening, self.nesterov = momentum, dampening, nesterov
        self._has_momentum = momentum != 0
        super().__init__(parameters, lr, weight_decay, target, chip)

    def _describe(self) -> _Description:
        has_momentum = self._has_momentum or self.momentum != 0
        if self.nesterov and (self.dampening or not has_momentum):
            raise ValueError("nesterov needs a momentum, and no dampening")
        if not has_momentum:
            return "sgd", [], {}
        if self.nesterov:
            return "sgd_nesterov", ["momentum_buffer"], {"momentum": self.momentum}
        settings = {"momentum": self.momentum, "dampening": self.dampening}
        return "sgd_momentum", ["momentum_buffer"], settings


class Adam(Optimizer):
    """Its weight decay is added to the gradient."""

    _kernel = "adam"

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        *,
        target: str | None = None,
        chip: str | None = None,
    ) -> None:
        self.betas, self.eps = betas, eps
        super().__init__(parameters, lr, weight_decay, target, chip)

    def _describe(self) -> _Description:
        beta1, beta2 = self.betas
        settings = {"beta1": beta1, "beta2": beta2, "eps": self.eps}
        return self._kernel, ["exp_avg", "exp_avg_sq"], settings


class AdamW(Adam):
    """Its weight decay bypasses the moments."""

    _kernel = "adamw"

    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
        *,
        target: str | None = None,
        chip: str | None = None,
    ) -> None:
        super().__init__(parameters, lr, betas, eps, weight_decay, target=target, chip=chip)


class LAMB(AdamW):
    """AdamW's step, scaled for each parameter to `lr` times that parameter's norm."""

    _kernel = "lamb"


class RMSprop(Optimizer):
    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        momentum: float = 0.0,
        centered: bool = False,
        *,
        target: str | None = None,
        chip: str | None = None,
    ) -> None:
        self.alpha, self.eps, self.momentum, self.centered = alpha, eps, momentum, centered
        self._has_momentum = momentum != 0
        super().__init__(parameters, lr, weight_decay, target, chip)

    def _describe(self) -> _Description:
        name, state, settings = "rmsprop", ["square_avg"], {"alpha": self.alpha, "eps": self.eps}
        if self.centered:
            name += "_centered"
            state.append("grad_avg")
        if self._has_momentum or self.momentum != 0:
            name += "_momentum"
            state.append("momentum_buffer")
            settings["momentum"] = self.momentum
        return name, state, settings


class Adagrad(Optimizer):
    def __init__(
        self,
        parameters: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0.0,
        weight_decay: float = 0.0,
        initial_accumulator_value: float = 0.0,
        eps: float = 1e-10,
        *,
        target: str | None = None,
        chip: str | None = None,
    ) -> None:
        if not initial_accumulator_value >= 0:
            raise ValueError("initial_accumulator_value must be at least 0")
        self.lr_decay, self.eps = lr_decay, eps
        super().__init__(parameters, lr, weight_decay, target, chip, initial_accumulator_value)

    def _describe(self) -> _Description:
        return "adagrad", ["sum"], {"lr_decay": self.lr_decay, "eps": self.eps}
