# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: onnx
# RUN: %python %s
"""What the backend tests leave out: old opsets, dynamic extents, and weights as constants."""

import unittest

import convnd.onnx
import numpy as np
from onnx_graphs import compare, draw, parse

F32 = np.float32
IMAGE = "(float[N,8,H,W] x) => (float[] y)"
SIZES = [(2, 8, 12, 10), (1, 8, 7, 9)]


def check(proto, *calls, compiled_once=True, tolerance=1e-5):
    """A call is a shape, or a list of arrays."""
    model = convnd.onnx.load(proto, fallback=False)
    for call in calls:
        arrays = [draw(call)] if isinstance(call, tuple) else call
        compare(proto, model, *arrays, tolerance=tolerance)
    assert (model.function is not None) == compiled_once
    return model


class OldOpsets(unittest.TestCase):
    def test_attributes_that_became_inputs(self):
        text = """(float[2,3,4,5] x) => (float[] y, float[] z) {
          a = Pad <pads = [0,0,1,0, 0,0,2,1], value = 0.5> (x)
          b = Clip <min = -0.5, max = 0.7> (a)
          c = Slice <starts = [1,-4], ends = [99,-1], axes = [2,3]> (b)
          d = Upsample <mode = "linear", scales = [1.0,1.0,2.0,2.0]> (c)
          e = Softmax <axis = 2> (d)
          f, h = Split <axis = 1, split = [1,2]> (e)
          y = Squeeze <axes = [1]> (f)
          i = ReduceSum <axes = [0,2], keepdims = 0> (h)
          z = Unsqueeze <axes = [0,3]> (i) }"""
        check(parse(text, 7), (2, 3, 4, 5))

    def test_resize_10(self):
        text = "(float[1,2,6,5] x) => (float[] y) { y = Resize (x, s) }"
        check(parse(text, 10, s=F32([1, 1, 1.5, 3])), (1, 2, 6, 5))

    def test_resize_10_rounds_up_when_it_shrinks(self):
        text = IMAGE + "{ y = Resize (x, s) }"
        for scales in [0.75, 0.5], [0.5, 1.5]:
            check(parse(text, 10, s=F32([1, 1, *scales])), *SIZES)
        check(parse(text, 10, s=F32([1, 1, 0.6, 1.7])), *SIZES, compiled_once=False)

    def test_constants_follow_their_opset(self):
        text = """(float[1] x) => (float[] y, float[] z) {
          y = Unsqueeze <axes = [2,0]> (w)
          z = MaxPool <kernel_shape = [2], strides = [3], auto_pad = "SAME_LOWER"> (w) }"""
        check(parse(text, 11, w=(2, 3, 7)), (1,))

    def test_broadcast_along_an_axis(self):
        text = """(float[2,3,3] x) => (float[] y) {
          a = Add <broadcast = 1, axis = 1> (x, b)
          y = PRelu (a, b) }"""
        x, b = draw((2, 3, 3)), draw(3)
        y, a = convnd.onnx.load(parse(text, 6, b=b))(x), x + b[:, None]
        np.testing.assert_allclose(y, np.where(a < 0, a * b[:, None], a), rtol=1e-6)

    def test_group_norm_with_a_scale_for_each_group(self):
        text = IMAGE + "{ y = GroupNormalization <num_groups = 2> (x, s, b) }"
        x, s, b = draw(SIZES[0]), draw(2), draw(2)
        groups = x.reshape(2, 2, -1)
        normed = (groups - groups.mean(2, keepdims=True)) / np.sqrt(groups.var(2)[..., None] + 1e-5)
        expected = (normed * s[:, None] + b[:, None]).reshape(x.shape)
        np.testing.assert_allclose(
            convnd.onnx.load(parse(text, 18, s=s, b=b))(x), expected, atol=1e-5
        )


class DynamicExtents(unittest.TestCase):
    def test_windows(self):
        text = """{ p = Pad <mode = "reflect"> (x, pads)
          a = Conv <group = 2, strides = [2,1], dilations = [1,2]> (p, w, b)
          c = MaxPool <kernel_shape = [2,3], strides = [2,2], ceil_mode = 1> (a)
          d = ConvTranspose <strides = [2,3], output_padding = [1,0], pads = [1,0,0,1]> (c, t)
          e = Conv <auto_pad = "SAME_LOWER"> (d, t)
          y = AveragePool <kernel_shape = [2,2], pads = [1,0,0,1]> (e) }"""
        weights = dict(pads=[0, 0, 1, 2, 0, 0, 1, 2], w=(8, 4, 3, 3), b=(8,), t=(8, 8, 2, 2))
        model = check(parse(IMAGE + text, **weights), *SIZES, tolerance=1e-4)
        self.assertIn("padding_modes [reflect, reflect]", model.function.stages()[0][1])

    def test_flatten_by_a_shape_subgraph(self):
        text = """{ s = Shape (x)
          n = Gather (s, zero)
          m = Unsqueeze (n, first)
          t = Concat <axis = 0> (m, rest)
          r = Reshape (x, t)
          u = Transpose <perm = [0,2,1]> (r)
          a = MatMul (r, u)
          y = Softmax (a) }"""
        check(parse(IMAGE + text, zero=0, first=[0], rest=[4, -1]), *SIZES)

    def test_an_exported_group_norm_stays_channels_last(self):
        text = """{ a = Conv (x, w)
          s = Shape (a)
          r = Reshape (a, groups)
          n = InstanceNormalization (r, g, b)
          u = Reshape (n, s)
          y = Conv (u, w) }"""
        proto = parse(IMAGE + text, w=(8, 8, 1, 1), groups=[0, 2, -1], g=(2,), b=(2,))
        stages = check(proto, *SIZES).function.stages()
        self.assertTrue(any("-> [n, 0, 1, k]" in text for _, text in stages))

    def test_resize_to_a_skip_connection(self):
        text = """{ p = MaxPool <kernel_shape = [2,2], strides = [2,2]> (x)
          s = Shape (x)
          u = Resize <mode = "linear", coordinate_transformation_mode = "pytorch_half_pixel"> (p, "", "", s)
          c = Concat <axis = 1> (u, x)
          y = Resize (c, "", half) }"""
        check(parse(IMAGE + text, half=F32([1, 1, 0.5, 1.5])), *SIZES)

    def test_slices_and_ranges(self):
        text = """{ a = Slice (x, starts, ends, axes, steps)
          s = Shape <start = 3> (a)
          w = Squeeze (s)
          r = Range (zero, w, one)
          f = Cast <to = 1> (r)
          y = Add (a, f) }"""
        weights = dict(starts=[1, -2], ends=[2**63 - 1, -(2**63)], axes=[2, 3], steps=[2, -1])
        check(parse(IMAGE + text, zero=0, one=1, **weights), *SIZES)

    def test_sizes_that_need_known_shapes(self):
        same = '{ y = Conv <auto_pad = "SAME_UPPER", strides = [2,2]> (x, w) }'
        check(parse(IMAGE + same, w=(4, 8, 3, 3)), *SIZES, compiled_once=False)
        floats = """{ s = Shape (x)
          f = Cast <to = 1> (s)
          m = Mul (f, scale)
          t = Cast <to = 7> (m)
          y = Resize (x, "", "", t) }"""
        check(parse(IMAGE + floats, scale=F32([1, 1, 1.3, 0.6])), *SIZES, compiled_once=False)

    def test_a_dynamic_extent_of_1_is_broadcast(self):
        proto = parse("(float[N,3] a, float[M,3] b) => (float[] y) { y = Sub (a, b) }")
        check(proto, [draw((4, 3)), draw((4, 3))], [draw((4, 3)), draw((1, 3))])

    def test_a_slice_of_an_empty_tensor(self):
        text = IMAGE + "{ y = Slice (x, starts, ends, axes) }"
        check(parse(text, starts=[3, 1], ends=[3, 4], axes=[1, 2]), *SIZES)

    def test_nearest_keeps_aligned_corners(self):
        options = 'coordinate_transformation_mode = "align_corners", nearest_mode = "floor"'
        text = f'(float[1,1,8] x) => (float[] y) {{ y = Resize <{options}> (x, "", s) }}'
        check(parse(text, s=F32([1, 1, 3])), (1, 1, 8))

    def test_nearest_breaks_ties_as_a_division_does(self):
        options = 'coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"'
        text = f'(float[N] x, float[M] t) => (float[] y) {{ s = Shape (t) y = Resize <{options}> (x, "", "", s) }}'
        check(parse(text), *([draw(n), draw(m)] for n in (14, 26) for m in range(2, 50)))

    def test_a_transposed_convolution_grows_at_its_end(self):
        for size in range(6, 10):
            node = f"ConvTranspose <strides = [3], output_shape = [{size}]>"
            text = f"(float[1,1,2] x) => (float[] y) {{ y = {node} (x, w) }}"
            check(parse(text, w=(1, 1, 4)), (1, 1, 2))

    def test_a_window_that_leaves_no_results(self):
        check(parse(IMAGE + "{ y = MaxPool <kernel_shape = [3,3]> (x) }"), (1, 8, 2, 5))

    def test_an_empty_batch(self):
        check(parse(IMAGE + "{ y = Conv (x, w) }", w=(4, 8, 3, 3)), (0, 8, 5, 5))


class Constants(unittest.TestCase):
    def test_quantised_convolutions(self):
        text = """(uint8[N,8,9,9] x) => (uint8[] y, int32[] z) {
          y = QLinearConv <pads = [1,1,1,1], group = 2> (x, xs, xz, w, ws, wz, ys, xz, b)
          z = ConvInteger <strides = [2,2], pads = [0,1,2,1], group = 2> (x, w, xz, xz) }"""
        scales = dict(xs=F32(2**-6), ws=F32([2**-7, 2**-8] * 3), ys=F32(0.25))
        weights = dict(w=draw((6, 4, 3, 3), np.uint8), wz=np.uint8([120] * 6), xz=np.uint8(131))
        proto = parse(text, b=np.int32(draw(6) * 999), **scales, **weights)
        check(proto, [draw((2, 8, 9, 9), np.uint8)])

    def test_equal_unsigned_zero_points(self):
        text = IMAGE + "{ f = DequantizeLinear <axis = 0> (w, s, z) y = Conv (x, f) }"
        weights = dict(w=draw((4, 8, 3, 3), np.uint8), s=draw(4) / 99, z=np.uint8([200] * 4))
        check(parse(text, **weights), SIZES[0])

    def test_half_precision_norms_of_data_far_from_0(self):
        text = """(float16[2,8,6,50] x) => (float16[] y, float16[] z) {
          y = InstanceNormalization (x, s, s)
          z = LayerNormalization (x, t) }"""
        x = (draw((2, 8, 6, 50)) + 200).astype(np.float16)
        results = convnd.onnx.load(
            parse(text, s=np.ones(8, np.float16), t=np.ones(50, np.float16))
        )(x)
        for result, axes, bias in zip(results, [(2, 3), 3], [1, 0], strict=True):
            centred = x - x.mean(axes, np.float64, keepdims=True)
            expected = centred / np.sqrt((centred**2).mean(axes, keepdims=True) + 1e-5) + bias
            np.testing.assert_allclose(result, expected, atol=2e-3)

    def test_a_branch_on_a_shape_and_outputs_that_compute_nothing(self):
        text = """(float[2,1] x) => (float[] y, float[] z, float[] x, int64[] s) {
          s = Shape <start = 1> (x)
          c = Equal (s, one)
          y = If (c) <then_branch = a () => (float[] p) { p = Squeeze (x, one) },
                      else_branch = b () => (float[] q) { q = Neg (x) }>
          z = Identity (w) }"""
        check(parse(text, one=[1], w=(5, 5)), (2, 1))


unittest.main()
