# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: flax
# RUN: env JAX_PLATFORMS=cpu JAX_NUM_CPU_DEVICES=2 %python %s > %t
# RUN: %cxx -std=c++17 -fsyntax-only %S/Inputs/XlaFfi.cpp -I %root/python/native @%t
"""Convolutions under JAX's transformations, against NumPy and JAX's own. Prints JAX's headers."""

import functools

import arrays
import convnd
import jax
import jax.numpy as jnp
from arrays import close, draw, raises

print("-I", jax.ffi.include_dir())
jax.config.update("jax_default_matmul_precision", "highest")

# JAX has no such rank.
x, w, b = draw(2, 4, 4, 5, 4, 3), draw(6, 2, 2, 3, 2, 2), draw(6)
window = {"stride": (2, 1, 1, 1), "padding": 1, "groups": 2}
ours = functools.partial(convnd.conv, **window)
close(jax.jit(ours)(x, w, b), arrays.conv(x, w, b, **window))
close(ours(jnp.asarray(x[0]), w), arrays.conv(x[:1], w, **window)[0])
dy = draw(*ours(x, w).shape)
close(jax.vjp(lambda x: ours(x, w), x)[1](dy)[0], arrays.conv_transpose(dy, w, **window))


def conv(x, w, b):
    return convnd.conv(x, w, b, 2, [(2, 0)], 2, 2)


def conv_peer(x, w, b):
    return jax.lax.conv_general_dilated(x, w, [2], [(2, 0)], None, [2], None, 2) + b[:, None]


def transposed(x, w, b):
    return convnd.conv_transpose(x, w, b, 3, 1, output_padding=2)


def transposed_peer(x, w, b):
    flipped = w.swapaxes(0, 1)[..., ::-1]
    return jax.lax.conv_general_dilated(x, flipped, [1], [(1, 3)], [3]) + b[:, None]


def differentiate(f):
    return jax.grad(lambda *operands: jnp.sin(f(*operands)).sum(), (0, 1, 2))


def twice(f):
    return differentiate(lambda *operands: differentiate(f)(*operands)[1])


for pair, w in ((conv, conv_peer), draw(6, 2, 3)), ((transposed, transposed_peer), draw(4, 6, 3)):
    x, xs, ws = draw(2, 4, 10), draw(2, 3, 4, 10), draw(*w.shape, 3)
    for transform, operands in [
        (twice, (x, w, b)),
        (lambda f: lambda *a: jax.jvp(f, a, a), (x, w, b)),
        (lambda f: jax.vmap(differentiate(f), (1, None, None)), (xs, w, b)),
        (lambda f: jax.vmap(f, (None, 3, None)), (x, ws, b)),
    ]:
        results = [jax.tree.leaves(jax.jit(transform(f))(*operands)) for f in pair]
        for actual, expected in zip(*results, strict=True):
            close(actual, expected, 1e-3)

half = [jnp.asarray(a, jnp.bfloat16) for a in (draw(2, 16, 8, 8), draw(16, 16, 3, 3))]
y = jax.jit(convnd.conv)(*half)
assert y.dtype == jnp.bfloat16
close(y, arrays.conv(*map(jax.device_get, half)), 2e-2)

with raises(ValueError, "x has 4 channels"):
    jax.jit(convnd.conv)(x, draw(6, 3, 3))

# Only the filter is traced.
w = draw(6, 2, 3)
expected = differentiate(conv_peer)(x, w, b)[1]
close(jax.grad(lambda w: jnp.sin(conv(x, w, b)).sum())(w), expected, 1e-3)

# Each device has a part of the batch, and the filter's gradient is the sum of theirs.
mesh = jax.sharding.Mesh(jax.devices("cpu")[:2], "batch")
specs = {"in_specs": (jax.P("batch"), jax.P(), jax.P()), "out_specs": jax.P("batch")}
parts = jax.device_put(x, jax.NamedSharding(mesh, jax.P("batch")))
for shared in conv, jax.shard_map(conv, mesh=mesh, **specs):
    close(jax.jit(differentiate(shared))(parts, w, b)[1], expected, 1e-3)

function = convnd.compile(
    "func.func @f(%x: tensor<6xf32>) -> tensor<6xf32> {return %x: tensor<6xf32>}"
)
with raises(TypeError, "JAX can trace only"):
    jax.jit(function)(b)
