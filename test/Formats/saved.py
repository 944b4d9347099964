# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: x86_64
# RUN: %python %s %S/Inputs/function-v1.convnd
"""A function that was saved in version 1 still runs. It is layer-v1.mlir, for any x86-64."""

import sys

import convnd
import numpy as np

y = convnd.load(sys.argv[1])(np.float32([1, 2, 3, 4, 5, 6, 7]))
np.testing.assert_array_equal(y, [321.5, 543.5, 765.5])
