# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch, large
# RUN: env CONVND_SPECIALIZE=never %python %s 0 60
# RUN: env CONVND_SPECIALIZE=always %python %s 60 120
"""Random convolutions, in random orders of dimensions, and their gradients against PyTorch's."""

import random
import sys

import convnd
import torch
from torch.nn import functional


def draw(shape):
    order = random.sample(range(len(shape)), len(shape))
    stored = torch.randn([shape[dim] for dim in order], dtype=torch.float64)
    return stored.permute([order.index(dim) for dim in range(len(shape))]).requires_grad_()


def check():
    rank, groups, is_transposed = random.randint(1, 3), random.randint(1, 3), random.random() < 0.4

    def each(low, high):
        return [random.randint(low, high) for _ in range(rank)]

    c, k, taps = random.choice([1, 2, 9]), random.choice([1, 3, 8]), each(1, 3)
    options = {
        "stride": each(1, 3),
        "padding": each(0, 3),
        "dilation": each(1, 2),
        "groups": groups,
    }
    if is_transposed:
        options["output_padding"] = [random.randrange(stride) for stride in options["stride"]]
    batch = random.choice([[], [0], [1], [2], [3]])
    x = draw([*batch, groups * c, *each(1, 7)])
    w = draw([groups * c, k, *taps] if is_transposed else [groups * k, c, *taps])
    operands, name = (x, w, draw([groups * k])), "conv_transpose" if is_transposed else "conv"
    print(name, x.shape, x.stride(), w.shape, w.stride(), options, flush=True)
    try:
        expected = getattr(functional, f"{name}{rank}d")(
            *(t.contiguous() for t in operands), **options
        )
    except RuntimeError:
        return
    if 0 in expected.shape[-rank:]:
        return
    y, dy = getattr(convnd, name)(*operands, **options), draw(expected.shape).detach()
    torch.testing.assert_close(y, expected)
    torch.testing.assert_close(*(torch.autograd.grad(t, operands, dy) for t in (y, expected)))


for seed in range(*map(int, sys.argv[1:])):
    random.seed(seed)
    print(seed, end=" ")
    check()
