# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %mock_cuda %python %s 2>&1 | FileCheck %s
"""CUDA kernels are named after their layers, and keep their names when saved."""

import tempfile

import convnd
from arrays import draw

layers = {"blocks.0.conv": 1, "blocks.1.conv": 1, "3.mix": 3, "4.mix": 5, "": 7}
lines, type_ = [], "tensor<1x16x8xf32>"
for i, (name, taps) in enumerate(layers.items()):
    place = f'loc("{name}/op")' if name else ""
    lines.append(f"""
  %x{i + 1} = convnd.conv %x{i}, %w{taps} layout [n, 0, c] x [k, 0, c] -> [n, 0, k]
      padding [[{taps // 2}, {taps // 2}]] : ({type_}, tensor<8x{taps}x8xf32>) -> {type_} {place}""")
filters = ", ".join(f"%w{taps}: tensor<8x{taps}x8xf32>" for taps in (1, 3, 5, 7))
body = "".join(lines)
source = f"func.func @f(%x0: {type_}, {filters}) -> {type_} {{{body}\n return %x5 : {type_} }}"
with tempfile.NamedTemporaryFile() as file:
    convnd.compile(source, "cuda").save(file.name)
    function = convnd.load(file.name)
assert "jet_" not in function.code()
function(draw(1, 16, 8), *(draw(8, taps, 8) for taps in (1, 3, 5, 7)))
convnd.conv(*(convnd.to_device(a, "cuda") for a in (draw(1, 4, 9), draw(8, 4, 3))))

# The maxima of two inputs are small ops, which share a launch.
vector, scalar = "tensor<64xf32>", "tensor<f32>"
reduce = f"""
  %{{0}}1 = linalg.reduce {{{{ arith.maximumf }}}} ins(%{{0}} : {vector}) outs(%zero : {scalar})
          dimensions = [0] loc("{{0}}.norm/max")"""
source = f"""
func.func @f(%left: {vector}, %right: {vector}) -> ({scalar}, {scalar}) {{
  %zero = arith.constant dense<0.0> : {scalar} {reduce.format("left")} {reduce.format("right")}
  return %left1, %right1 : {scalar}, {scalar}
}}"""
(bundle,) = convnd.compile(source, "cuda").explain(draw(64), draw(64)).kernels
assert {"left.norm", "right.norm"} <= set(bundle.modules), bundle
assert bundle.members >= 2 and bundle.bytes >= 2 * 64 * 4, bundle

# CHECK:      launch blocks_conv_
# CHECK-NEXT: launch blocks_conv_
# CHECK-NEXT: launch layer_3_mix_
# CHECK-NEXT: launch layer_4_mix_
# CHECK-NEXT: launch op4_
# CHECK:      launch conv_8x4x3_
# CHECK:      launch left_norm_etc_bundle
