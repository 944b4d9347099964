# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Compares a route's result, or its gradients, with eager PyTorch's in a wider type."""

import contextlib
import copy
import statistics
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from .routes import Run

#: By name: the result, or in training the gradients.
Values = dict[str, Tensor]

# How many times eager PyTorch's error a route may have.
_SLACK = 3


def step(
    model: nn.Module, run: Run, x: Tensor, autocasts: bool, term: Callable[[Tensor], Tensor]
) -> Tensor:
    """A training step is the forward and the backward pass. Its loss is the mean of `term`."""
    if not model.training:
        return run(x)
    model.zero_grad()
    with torch.autocast(x.device.type, torch.bfloat16, autocasts, cache_enabled=False):
        y = run(x)
    torch.autograd.backward(term(y.float()).mean())
    return y


@contextlib.contextmanager
def well_conditioned(model: nn.Module) -> Iterator[None]:
    """Raises the norms' biases in training, so that fewer values lie at a ReLU's corner.

    Otherwise bf16 leaves no right digit in the gradients of a deep network with random weights.
    """
    kinds = nn.BatchNorm2d | nn.BatchNorm3d | nn.InstanceNorm3d
    norms = [m for m in model.modules() if isinstance(m, kinds) and m.affine and m.training]
    saved = [norm.bias.detach().clone() for norm in norms]
    for norm in norms:
        norm.bias.data += 1.5 * norm.weight.data
    yield
    for norm, bias in zip(norms, saved, strict=True):
        norm.bias.data.copy_(bias)


def _weigh(y: Tensor) -> Tensor:
    """A batch norm would cancel most of a gradient that is alike for all images."""
    noise = torch.randn(y.shape, generator=torch.Generator().manual_seed(0))
    return y * torch.empty_like(y).copy_(noise)


def evaluate(model: nn.Module, run: Run, x: Tensor, autocasts: bool) -> Values:
    """Vectors are judged together, since the gradient of a bias before a norm is only noise."""
    values = {"the result": step(model, run, x, autocasts, _weigh)}
    if model.training:
        found = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
        values = {f"the gradient of {name}": g for name, g in found.items() if g.ndim > 1}
        values["the vectors' gradient"] = torch.cat([g for g in found.values() if g.ndim == 1])
    return {name: value.detach().cpu().double() for name, value in values.items()}


def evaluate_eagerly(model: nn.Module, x: Tensor, dtype: torch.dtype, autocasts: bool) -> Values:
    model = copy.deepcopy(model).to(dtype)
    return evaluate(model, model, x.to(dtype), autocasts)


def find_errors(values: Values, exact: Values, order: float = 2) -> dict[str, float]:
    """The norm of each difference, over that of the exact value."""
    norm = torch.linalg.vector_norm
    return {
        name: float(norm(values[name] - e, order) / norm(e, order)) for name, e in exact.items()
    }


class Reference:
    """Eager PyTorch on one input, in a wider type and in the route's."""

    def __init__(self, model: nn.Module, x: Tensor, dtype: torch.dtype, autocasts: bool) -> None:
        wide = torch.float64 if model.training and not autocasts else torch.float32
        self.exact = evaluate_eagerly(model, x, wide, False)
        self.errors = find_errors(evaluate_eagerly(model, x, dtype, autocasts), self.exact)
        self.typical = statistics.median(self.errors.values())
        if not _SLACK * self.typical < 1:
            raise ArithmeticError(f"eager's own error is {self.typical:.1e}, so zeros would pass")
        # A gradient jumps where rounding moves a value across a ReLU's corner.
        self._least = max(1e-2 if model.training else 1e-4, _SLACK * self.typical)

    def find_faults(self, values: Values) -> dict[str, str]:
        """By name: how far off each wrong value is."""
        faults = {}
        for name, error in find_errors(values, self.exact).items():
            tolerance = max(self._least, _SLACK * self.errors[name])
            if not error <= tolerance:
                faults[name] = f"{name} is off by {error:.1e}, over {tolerance:.1e}"
        return faults
