# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Checks results against PyTorch: the ops of network-ops.mlir, convolutions, pools, resizes."""

# Without PyTorch there is nothing to compare with.
# REQUIRES: torch
# RUN: %python %s --target=interpreter --no-verify
# RUN: %python %s --target=cpu

from functools import partial, reduce
from pathlib import Path

import harness
import numpy as np
import torch
import torch.nn.functional as F
from program import Function, Program, tensor_type
from reference import Axis, layer

options = harness.make_parser(__doc__).parse_args()
torch.manual_seed(options.seed)
torch.set_num_threads(1)
randn = torch.randn


def compare(name, text, arguments, expected, flags=()):
    expected = expected if isinstance(expected, tuple) else (expected,)
    try:
        results = harness.run(options, text, [a.numpy() for a in arguments], flags, len(expected))
        for actual, wanted in zip(results, expected, strict=True):
            np.testing.assert_allclose(actual, wanted.numpy(), rtol=2e-5, atol=5e-6, strict=True)
    except (AssertionError, harness.Failure) as error:
        raise harness.Failure(f"{name}: {error}") from None


def quantise_and_back(x):
    back = torch.fake_quantize_per_tensor_affine(x, 1 / 64, 3, -128, 127)
    return (back * 64 + 3).to(torch.int8), back


def rotate(x):
    turned = torch.complex(x[:, :4], x[:, 4:]) * torch.polar(torch.ones(6, 4), ANGLES)
    return torch.cat([turned.real, turned.imag], 1)


def smooth_activations(x, value):
    gated = F.glu(torch.cat([value, x], 1)), value * F.silu(x)
    return x.sigmoid(), F.silu(x), x.tanh(), F.gelu(x), *gated


def pack_and_back(x):
    return F.pad(x, (0, 1), value=1).reshape(3, 2, 3, 3).permute(2, 0, 3, 1), 2 * x


def recurrence(w, start):
    return reduce(lambda state, _: torch.addmm(start, w, state).tanh(), range(3), start)


def general_reductions(x):
    return x.prod(1), F.fold(x.T[None], (1, 18), (1, 8), stride=2).flatten()


ANGLES = torch.outer(torch.arange(6.0), 10000 ** (-torch.arange(4) / 4))
M, S, X = randn(6, 8), randn(6, 6), randn(2, 4, 3, 5)
SPECIAL = torch.tensor([np.nan, np.inf, -np.inf, 0, -1.5, 1e-40, 3e38, -np.nan])

# fmt: off
NETWORK_OPS = {
    "matmul": (torch.matmul, S, M),
    "softmax": (lambda x: x.softmax(1), 30 * S),
    "causal_attention": (partial(F.scaled_dot_product_attention, is_causal=True), M, randn(6, 8), randn(6, 8)),
    "sinusoidal_embedding": (lambda: torch.cat([ANGLES.sin(), ANGLES.cos()], 1),),
    "rotary_embedding": (rotate, M),
    "embedding_lookup": (lambda t, i: F.embedding(i, t), randn(10, 8), torch.tensor([9, 0, 3, 3, 7, 1])),
    "kv_cache_update": (lambda c, new, at: c.index_copy(0, at, new[None]), M, randn(8), torch.tensor(4)),
    "argmax": (lambda x: x.argmax(1), M.round()),
    "nan_to_num": (torch.nan_to_num, SPECIAL),
    "kronecker": (torch.kron, S, M),
    "rms_norm": (lambda x: F.rms_norm(x, [8], eps=1e-5), M),
    "layer_norm": (lambda x: F.layer_norm(x, [8]), M + 3),
    "instance_norm": (F.instance_norm, X),
    "group_norm": (lambda x: F.group_norm(x, 2), X),
    "batch_norm": (lambda x, gamma: F.batch_norm(x, None, None, gamma, training=True), M, randn(8)),
    "rectifiers": (lambda x: (x.relu(), F.leaky_relu(x), F.elu(x), F.softplus(x), x.clamp(0, 1)), 3 * M),
    "smooth_activations": (smooth_activations, 3 * M, randn(6, 8)),
    "quantise_and_back": (quantise_and_back, 2 * M),
    "pixel_shuffle": (lambda x: F.pixel_shuffle(x, 2), X),
    "lora_update": (partial(torch.addmm, alpha=0.25), M, randn(6, 2), randn(2, 8)),
    "pack_and_back": (pack_and_back, M),
    "recurrence": (recurrence, S, M),
    "general_reductions": (general_reductions, M),
}
# fmt: on


if options.target != "interpreter":
    # A launch plan has no loops.
    del NETWORK_OPS["recurrence"]


def check_network_op(name):
    function, *arguments = NETWORK_OPS[name]
    text = Path(__file__).with_name("network-ops.mlir").read_text()
    compare(name, text, arguments, function(*arguments), [f"--entry={name}"])


def check_conv(direction, rank, mode="constant"):
    """This also checks the tests' own reference, which the function was built for."""
    axes = [Axis(7 + i, 3 - i % 2, 2 + i % 2, 2 - i % 2, 1, 1, mode=mode) for i in range(rank)]
    conv = layer(direction, False, 2, 6, 4, 2, axes, bias=direction in ("forward", "transposed"))
    function = Function(Program(conv), np.random.default_rng(options.seed))
    a, b, *bias = arguments = [torch.from_numpy(array) for array in function.arguments]
    window = {"stride": [a.stride for a in axes], "dilation": [a.dilation for a in axes]}
    window |= {"padding": int(mode == "constant"), "groups": 2}
    if direction == "forward":
        padded = a if mode == "constant" else F.pad(a, [1] * 2 * rank, mode)
        expected = getattr(F, f"conv{rank}d")(padded, b, *bias, **window)
    elif direction == "transposed":
        expected = getattr(F, f"conv_transpose{rank}d")(a, b, *bias, **window)
    elif direction == "input gradient":
        expected = getattr(torch.nn.grad, f"conv{rank}d_input")(conv.shape(2), b, a, **window)
    else:
        expected = getattr(torch.nn.grad, f"conv{rank}d_weight")(a, conv.shape(2), b, **window)
    compare(function.op, function.text, arguments, expected)
    assert np.allclose(
        conv.at_pixels(expected.numpy(), function.pixels), function.expected, atol=1e-5
    )


POOL = "window [3, 2] strides [2, 3] padding [[1, 1], [1, 1]]"
WINDOW = {"kernel_size": (3, 2), "stride": (2, 3), "padding": 1}
interpolate = partial(F.interpolate, size=(13, 5))
# fmt: off
SPATIAL_OPS = [
    ("pool max", POOL + " dilations [2, 1]", partial(F.max_pool2d, **WINDOW, dilation=(2, 1))),
    ("pool max", POOL + " ceil_mode", partial(F.max_pool2d, **WINDOW, ceil_mode=True)),
    ("pool average", POOL, partial(F.avg_pool2d, **WINDOW, count_include_pad=False)),
    ("pool average", POOL + " ceil_mode count_padding", partial(F.avg_pool2d, **WINDOW, ceil_mode=True)),
    ("pool average", "global", partial(F.adaptive_avg_pool2d, output_size=1)),
    ("resize nearest", "coordinates asymmetric rounding floor", partial(interpolate, mode="nearest")),
    ("resize nearest", "", partial(interpolate, mode="nearest-exact")),
    ("resize linear", "", partial(interpolate, mode="bilinear")),
    ("resize linear", "coordinates align_corners", partial(interpolate, mode="bilinear", align_corners=True)),
    ("resize linear", "scales [1.7, 0.6]", partial(F.interpolate, scale_factor=(1.7, 0.6), mode="bilinear")),
]
# fmt: on


def check_spatial_op(name, clauses, function, x):
    expected = function(x)
    a, b = tensor_type(x.shape, "f32"), tensor_type(expected.shape, "f32")
    op = f"convnd.{name} %x layout [n, c, 0, 1] {clauses} : ({a}) -> {b}"
    compare(op, f"func.func @f(%x: {a}) -> {b} {{\n%y = {op}\nreturn %y : {b}\n}}", [x], expected)


cases = [partial(check_network_op, name) for name in NETWORK_OPS]
# On other targets, the property tests cover these.
if options.target == "interpreter":
    for direction in ("forward", "transposed", "input gradient", "filter gradient"):
        cases += [partial(check_conv, direction, rank) for rank in (1, 2, 3)]
    cases += [
        partial(check_conv, "forward", 2, mode) for mode in ("reflect", "replicate", "circular")
    ]
    cases += [partial(check_spatial_op, *op, randn(2, 3, 8, 9)) for op in SPATIAL_OPS]
harness.run_cases(options, dict(enumerate(cases)))
