// A transform script: it computes each convolution 16 rows at a time, and gathers
// only those rows' patches.

!Op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !Op {transform.readonly}) {
    %conv = transform.structured.match ops{["convnd.conv"]} in %root : (!Op) -> !Op
    %gather, %gemm = transform.convnd.conv_to_gemm %conv : (!Op) -> (!Op, !Op)
    %tile, %loop = transform.structured.tile_using_for %gemm tile_sizes [16] : (!Op) -> (!Op, !Op)
    %fused:2 = transform.structured.fuse_into_containing_op %gather into %loop : (!Op, !Op) -> (!Op, !Op)
    transform.yield
  }
}
