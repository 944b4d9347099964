// The interpreter refuses sizes and indices that do not fit, and says where.

// RUN: not convnd-runner %s --target=interpreter --entry=conv --shape=0=2x4 --shape=1=3x4 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WINDOW
// RUN: not convnd-runner %s --target=interpreter --entry=conv --shape=0=9x4 --shape=1=3x5 2>&1 \
// RUN:   | FileCheck %s --check-prefix=CHANNELS
func.func @conv(%x: tensor<?x?xf32>, %w: tensor<?x?xf32>) -> tensor<?xf32> {
  // WINDOW: [[@LINE+2]]:8: error: 'convnd.conv' has a window that is larger than the padded input, by 1
  // CHANNELS: [[@LINE+1]]:8: error: 'convnd.conv' has 4 channels a group in its input, but 5 in its filter
  %y = convnd.conv %x, %w layout [0, c] x [0, c] -> [0] : (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?xf32>
  return %y : tensor<?xf32>
}

// RUN: not convnd-runner %s --target=interpreter --entry=add --shape=0=3 --shape=1=4 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ADD
func.func @add(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  // ADD: [[@LINE+1]]:8: error: 'arith.addf' has an extent of 3 where it needs 4
  %y = arith.addf %a, %b : tensor<?xf32>
  return %y : tensor<?xf32>
}

// RUN: not convnd-runner %s --target=interpreter --entry=slice --shape=0=5 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SLICE
func.func @slice(%x: tensor<?xf32>) -> tensor<3xf32> {
  // SLICE: [[@LINE+1]]:8: error: 'tensor.extract_slice' slices up to 6 in an extent of 5
  %y = tensor.extract_slice %x[1] [3] [2] : tensor<?xf32> to tensor<3xf32>
  return %y : tensor<3xf32>
}

// Column 3 of row 0 is still inside the buffer.
// RUN: not convnd-runner %s --target=interpreter --entry=gather 2>&1 \
// RUN:   | FileCheck %s --check-prefix=GATHER
func.func @gather(%x: tensor<2x3xf32>) -> tensor<1xf32> {
  %at = arith.constant dense<[[0, 3]]> : tensor<1x2xindex>
  // GATHER: [[@LINE+1]]:8: error: 'tensor.gather' reads outside a tensor
  %y = tensor.gather %x[%at] gather_dims([0, 1]) : (tensor<2x3xf32>, tensor<1x2xindex>) -> tensor<1xf32>
  return %y : tensor<1xf32>
}
