# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s cpu interpreter simulator
# RUN: %if vulkan %{ %root/test/Inputs/validated %python %s vulkan %}
"""convnd.compile on each target that can run here."""

import copy
import sys

import arrays
import convnd
import numpy as np
from arrays import close, draw, raises

SOURCE = """
func.func @layer(%x: tensor<?x4x?xf32>, %w: tensor<6x4x3xf32>, %gain: f32, %count: index)
    -> (tensor<?x6x?xf32>, tensor<?xf32>) {
  %twice = arith.addf %w, %w : tensor<6x4x3xf32>
  %y = convnd.conv %x, %twice layout [n, c, 0] x [k, c, 0] -> [n, k, 0]
      : (tensor<?x4x?xf32>, tensor<6x4x3xf32>) -> tensor<?x6x?xf32>
  %z = tensor.splat %gain[%count] : tensor<?xf32>
  return %y, %z : tensor<?x6x?xf32>, tensor<?xf32>
}"""


def check(target):
    x, w = draw(2, 4, 9), draw(6, 4, 3)
    f = convnd.compile(SOURCE, target, constants={1: w})
    assert f.inputs[0] == convnd.Port("f32", (None, 4, None)) and len(f.results) == 2
    expected = arrays.conv(x, 2 * w)
    y, z = f(x, 1.5, 3)
    assert type(y) is np.ndarray and z.tolist() == [1.5] * 3
    close(y, expected)
    assert f(x, 2, 5)[1].tolist() == [2] * 5
    odd = draw(4, 3, 20).transpose(1, 0, 2)[:, ::-1, 1::2]
    close(f(odd, 0.0, 0)[0], arrays.conv(odd, 2 * w))

    resident = convnd.to_device(x, target)
    y, _ = f(resident, 0.0, 1)
    assert isinstance(y, convnd.DeviceArray) and (y.target, y.shape) == (target, (2, 6, 7))
    close(copy.deepcopy(y).numpy(), expected)
    resident.copy_from(-x)
    assert f(resident, 0.0, 1, out=[y, None])[0] is y
    close(y, -expected)
    stored = np.zeros((2, 6, 7), np.float32)
    f(resident, 0.0, 1, out=[stored, None])
    close(stored, -expected)

    w *= 3
    f.set_constants({1: w})
    close(f(x, 0.0, 1)[0], 3 * expected)

    with raises(TypeError, "takes 3 arguments"):
        f(x)
    with raises(TypeError, "argument 0 must hold float32, not float64"):
        f(x.astype(np.float64), 0.0, 1)
    with raises(TypeError, "argument 0 must be an array"):
        f([1.0], 0.0, 1)
    with raises(TypeError, "argument 2 must be .*index.*not float"):
        f(x, 0.0, 1.5)
    with raises(ValueError, r"argument 0 must be a tensor<\?x4x\?xf32>"):
        f(x[:, :3], 0.0, 1)
    with raises(ValueError, "window"):
        f(x[..., :2], 0.0, 1)
    with raises(ValueError, r"out\[0\] must have shape \(2, 6, 7\)"):
        f(x, 0.0, 1, out=[stored[:1], None])
    with raises(ValueError, r"out\[1\] is written"):
        f(x, 0.0, 2, out=[None, np.zeros(4, np.float32)[::2]])
    with raises(ValueError, "constants has the key 0"):
        f.set_constants({0: x})
    with raises(ValueError, "must have shape"):
        resident.copy_from(w)
    wanted = {"cpu": "ret", "simulator": "ret", "vulkan": "spirv.func", "interpreter": ""}
    assert wanted[target] in f.code()
    return f


functions = {target: check(target) for target in sys.argv[1:]}
if f := functions.get("cpu"):
    stages = dict(f.stages())
    assert "convnd.im2col" in stages["convnd-conv-to-gemm"], stages.keys()
    assert "llvm.func" in stages["convert-func-to-llvm"]
    x = draw(1, 4, 8)
    with raises(ValueError, r"out\[1\] overlaps"):
        f(x, 0.0, 2, out=[None, x.reshape(-1)[4:6]])
    with raises(ValueError, "argument 0 is on simulator, but the function runs on cpu"):
        f(convnd.to_device(x, "simulator"), 0.0, 1)

    with raises(convnd.CompileError, '"source":2'):
        convnd.compile(SOURCE.replace("index", "indx"))
    with raises(convnd.CompileError, "no entry function @other"):
        convnd.compile(SOURCE, entry="other")
    with raises(convnd.CompileError, "argument 7 cannot be constant"):
        convnd.compile(SOURCE, constants={7: x})
    with raises(ValueError, "target must be one of"):
        convnd.compile(SOURCE, "tpu")
    with raises(ValueError, "chip"):
        convnd.compile(SOURCE, chip="abacus")
    with raises(convnd.CompileError, "no-such-pass"):
        convnd.transform(SOURCE, "no-such-pass")

    square = """func.func @f(%x: tensor<3xf32>) -> tensor<3xf32> {
      %y = arith.mulf %x, %x : tensor<3xf32>
      return %y : tensor<3xf32>
    }"""
    gradient = convnd.compile(convnd.transform(square, "convnd-vjp,cse"), entry="f_vjp")
    x, dy = draw(3), draw(3)
    close(gradient(x, dy), 2 * x * dy)
