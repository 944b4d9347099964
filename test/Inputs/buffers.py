# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A function on memrefs that reads and writes strided subviews, with its answer in NumPy."""

import numpy as np

TEXT = """
!X = memref<2x?x6xf32>
!W = memref<3x3x4xf32>
!Y = memref<2x12x9xf32>
!Window = memref<2x7x3xf32, strided<[?, 12, 2], offset: ?>>
!Part = memref<2x5x4xf32, strided<[108, 18, 1], offset: 11>>

memref.global "private" constant @taps : memref<2xf32> = dense<[1.0, -2.0]>

func.func private @convolve(%x: !Window, %w: !W, %y: !Part) {
  linalg.conv_1d_nwc_wcf ins(%x, %w : !Window, !W) outs(%y : !Part)
  return
}

func.func @main(%x: !X, %w: !W, %y: !Y, %z: memref<215xf32>, %start: index) {
  %window = memref.subview %x[0, %start, 1] [2, 7, 3] [1, 2, 2] : !X to !Window
  %part = memref.subview %y[0, 1, 2] [2, 5, 4] [1, 2, 1] : !Y to !Part
  call @convolve(%window, %w, %part) : (!Window, !W, !Part) -> ()

  %flat = memref.collapse_shape %y [[0, 1, 2]] : !Y into memref<216xf32>
  %taps = memref.get_global @taps : memref<2xf32>
  %sums = memref.alloc() : memref<215xf32>
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%sums : memref<215xf32>)
  linalg.conv_1d ins(%flat, %taps : memref<216xf32>, memref<2xf32>) outs(%sums : memref<215xf32>)
  memref.copy %sums, %z : memref<215xf32> to memref<215xf32>
  memref.dealloc %sums : memref<215xf32>
  return
}
"""


def make_case():
    """The arguments, and what %y and %z then hold. Whole numbers make the sums exact."""
    rng = np.random.default_rng(0)
    shapes = (2, 17, 6), (3, 3, 4), (2, 12, 9), (215,)
    x, w, y, z = (rng.integers(-9, 10, shape).astype(np.float32) for shape in shapes)
    window, after = x[:, 3:17:2, 1::2], y.copy()
    after[:, 1:11:2, 2:6] += sum(window[:, tap : tap + 5] @ w[tap] for tap in range(3))
    return [x, w, y, z, np.int64(3)], [after, np.correlate(after.ravel(), [1, -2])]
