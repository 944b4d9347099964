# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Each optimiser's name, with the class and the arguments that choose it and its reference."""

import torch

OPTIMIZERS = {
    "sgd": ("SGD", {}),
    "sgd_momentum": ("SGD", {"momentum": 0.9, "dampening": 0.2}),
    "sgd_nesterov": ("SGD", {"momentum": 0.8, "nesterov": True}),
    "adam": ("Adam", {"betas": (0.9, 0.999), "eps": 1e-3}),
    "adamw": ("AdamW", {"betas": (0.0, 0.95), "eps": 1e-8}),
    "lamb": ("LAMB", {"betas": (0.9, 0.999), "eps": 1e-3}),
    "rmsprop": ("RMSprop", {"alpha": 0.95, "eps": 1e-3}),
    "rmsprop_centered": ("RMSprop", {"alpha": 0.9, "eps": 1e-8, "centered": True}),
    "rmsprop_momentum": ("RMSprop", {"alpha": 0.99, "eps": 1e-2, "momentum": 0.7}),
    "rmsprop_centered_momentum": (
        "RMSprop",
        {"alpha": 0.9, "eps": 1e-2, "momentum": 0.5, "centered": True},
    ),
    "adagrad": ("Adagrad", {"lr_decay": 0.05, "eps": 1e-2}),
}


class LAMB(torch.optim.Optimizer):
    """Algorithm 2 of arXiv:1904.00962, with the identity as its scaling function."""

    def __init__(self, parameters, **settings):
        super().__init__(parameters, settings)

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        beta1, beta2 = group["betas"]
        for x in group["params"]:
            t, m, v = self.state[x].get("kept", (0, 0, 0))
            t, m, v = t + 1, beta1 * m + (1 - beta1) * x.grad, beta2 * v + (1 - beta2) * x.grad**2
            self.state[x]["kept"] = t, m, v
            r = m / (1 - beta1**t) / ((v / (1 - beta2**t)).sqrt() + group["eps"])
            u = r + group["weight_decay"] * x
            x -= group["lr"] * (x.norm() / u.norm() if x.any() and u.any() else 1) * u


def make_peer(name, parameters, **common):
    kind, settings = OPTIMIZERS[name]
    return (LAMB if kind == "LAMB" else getattr(torch.optim, kind))(
        parameters, **settings, **common
    )
