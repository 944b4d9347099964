# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: onnx, torch
# RUN: %python %s
"""Models that ONNX Runtime runs in part: what goes where, and that the results are its own."""

import sys
import unittest
from unittest import mock

import convnd.onnx
import numpy as np
import onnx
import torch
from onnx_graphs import compare, draw, parse, run_in_onnx_runtime

SIGNAL = "(float[N,4,L] x) => (float[] y)"
SUMS = SIGNAL + "{ a = Conv (x, w) r = Relu (a) s = CumSum (r, two) y = Conv (s, w) }"
SIZES = [(1, 4, 9), (3, 4, 30), (2, 4, 17)]


def build(text, opset=18, **weights):
    proto = parse(text, opset, w=(4, 4, 3), zero=0, two=2, **weights)
    proto.opset_import.add(domain="com.microsoft", version=1)
    proto.opset_import.add(domain="ai.onnx.ml", version=3)
    return proto


def list_stages(model):
    """The ops of each stage. Those that ONNX Runtime runs are in brackets."""
    stages = ((stage.region, " ".join(node.op for node in stage.nodes)) for stage in model.stages)
    return " ".join(ops if region else f"[{ops}]" for region, ops in stages)


class Partition(unittest.TestCase):
    def check(self, proto, stages, *calls):
        model = convnd.onnx.load(proto.SerializeToString())
        self.assertEqual(list_stages(model), stages)
        # A compilation would be logged.
        with self.assertNoLogs("convnd"):
            for call in calls or SIZES:
                arrays = [draw(call)] if isinstance(call, tuple) else call
                compare(proto, model, *arrays, tolerance=1e-4)

    def test_sizes_that_depend_on_data(self):
        text = """(float[1,4,L] x) => (float[] y) {
          a = Conv (x, w)
          m = ReduceMax <keepdims = 0> (a, axes)
          k = Greater (m, low)
          c = Compress <axis = 2> (a, k)
          r = Relu (c)
          y = Conv (r, w) }"""
        proto = build(text, axes=[0, 1], low=np.float32(0.5))
        stages = "Conv ReduceMax Greater [Compress] Relu Conv"
        self.check(proto, stages, *[(1, 4, 40)] * 3, (1, 4, 77))

    def test_a_size_that_is_an_input(self):
        text = """(float[1,4,30] x, int64[1] end) => (float[] y) {
          a = Conv (x, w) s = Slice (a, start, end, axis) y = Conv (s, w) }"""
        calls = ([draw((1, 4, 30)), np.int64([end])] for end in (9, 20, 11))
        self.check(build(text, start=[1], axis=[2]), "Conv [Slice] Conv", *calls)

    def test_a_recurrent_layer(self):
        text = """{ a = Conv (x, w)
          t = Transpose <perm = [2,0,1]> (a)
          h = GRU <hidden_size = 4> (t, u, u)
          s = Squeeze (h, one)
          b = Transpose <perm = [1,2,0]> (s)
          y = Conv (b, w) }"""
        proto = build(SIGNAL + text, u=(1, 12, 4), one=[1])
        self.check(proto, "Conv Transpose [GRU] Squeeze Transpose Conv")

    def test_control_flow_reads_values_from_outside(self):
        text = """{ a = Conv (x, w)
          n = Neg (a)
          l = Loop (two, "", a) <body = b (int64 i, bool c, float[] v) => (bool d, float[] u) {
            d = Identity (c)
            u = Mul (v, n) }>
          m = ReduceMean <keepdims = 0> (l)
          k = Greater (m, low)
          f = If (k) <then_branch = t () => (float[] p) { p = Add (l, a) },
                      else_branch = e () => (float[] q) { q = Neg (l) }>
          y = Conv (f, w) }"""
        proto = build(SIGNAL + text, low=np.float32(0))
        self.check(proto, "Conv Neg [Loop ReduceMean Greater If] Conv")

    def test_other_domains(self):
        text = """{ a = Conv (x, w)
          g = com.microsoft.QuickGelu (a)
          b = Conv (g, w)
          y = ai.onnx.ml.Binarizer (b) }"""
        stages = "Conv [com.microsoft.QuickGelu] Conv [ai.onnx.ml.Binarizer]"
        self.check(build(SIGNAL + text), stages)

    def test_branches_share_a_stage(self):
        text = """{ a = Conv (x, w) b = Conv (x, v)
          s = CumSum (a, two) t = CumSum (b, zero)
          c = Conv (s, w) d = Conv (t, v)
          y = Add (c, d) }"""
        self.check(build(SIGNAL + text, v=(4, 4, 3)), "Conv Conv [CumSum CumSum] Conv Conv Add")

    def test_a_shape_crosses_stages(self):
        text = """{ s = Shape (x)
          f = Flatten (x)
          c = CumSum (f, zero)
          r = Reshape (c, s)
          y = Conv (r, w) }"""
        self.check(build(SIGNAL + text), "[Flatten CumSum] Reshape Conv")

    def test_outputs_that_compute_nothing_or_are_read_again(self):
        text = """(float[N,4,L] x) => (float[] y, float[] a, float[] x, float[] w, int64[] s) {
          a = Conv (x, w) s = Shape (a) unused = Hardmax (x) y = CumSum (a, two) }"""
        self.check(build(text), "Conv Shape [CumSum]")

    def test_sequences_and_strings(self):
        text = """(seq(float[1,4,L]) q, string[2] t) => (seq(float[]) r, string[] u) {
          x = SequenceAt (q, zero) y = Conv (x, w) r = SequenceInsert (q, y) u = Identity (t) }"""
        proto, feeds = build(text), {"q": [draw(SIZES[0])], "t": np.array(["a", "b"], object)}
        (parts, words), expected = (
            convnd.onnx.load(proto).run(None, feeds),
            run_in_onnx_runtime(proto, feeds),
        )
        np.testing.assert_allclose(parts[1], expected[0][1], atol=1e-5)
        self.assertEqual(words.tolist(), ["a", "b"])

    def test_a_large_weight_of_onnx_runtime(self):
        text = "(int64[2,1] i) => (float[] y) { g = GatherND (table, i) y = Conv (g, w) }"
        self.check(build(text, table=(70000, 4, 4)), "[GatherND] Conv", [np.int64([[3], [69999]])])

    def test_fixed_shapes_reach_the_regions(self):
        model = convnd.onnx.load(proto := build(SUMS), shapes={"x": SIZES[0]})
        self.assertEqual(model.stages[2].region.function.inputs[0].shape, (1, 4, 7))
        compare(proto, model, draw(SIZES[0]))
        self.assertRaisesRegex(
            ValueError, r"'x' must have shape \[1, 4, 9\]", model, draw(SIZES[1])
        )


class Interface(unittest.TestCase):
    def test_the_explanation_says_what_went_where(self):
        text = SIGNAL + "{ a = Conv (x, w) s = CumSum (a, two) y = Relu (s) }"
        explanation = convnd.explain(convnd.onnx.load(build(text)), draw(SIZES[0]))
        self.assertEqual([kernel.modules for kernel in explanation.kernels], [("a",)])
        expected = [
            ("s", "CumSum", "it is not supported"),
            ("y", "Relu", "no supported ops connect it to a convolution"),
        ]
        self.assertEqual([(op.name, op.op, op.reason) for op in explanation.left], expected)

    def test_refusal(self):
        with self.assertRaises(convnd.onnx.UnsupportedError) as caught:
            convnd.onnx.load(build(SUMS), fallback=False)
        self.assertEqual(caught.exception.features, ("CumSum",))
        missing = mock.patch.dict(sys.modules, onnxruntime=None)
        with missing, self.assertRaises(convnd.onnx.UnsupportedError) as caught:
            convnd.onnx.load(build(SUMS))
        self.assertIn("pip install onnxruntime", caught.exception.__notes__[0])

    def test_it_is_called_as_a_session_is(self):
        text = "(float[N,4,9] x) => (float[N,4,7] y, float[] z) {{ y = Conv (x, w) z = {} }}"
        for last in "Neg (y)", "CumSum (y, two)":
            proto, x = build(text.format(last)), draw(SIZES[0])
            model, expected = convnd.onnx.load(proto), run_in_onnx_runtime(proto, {"x": x})
            np.testing.assert_allclose(model.run(None, {"x": x}), expected, atol=1e-5)
            np.testing.assert_allclose(model.run(["z"], {"x": x.tolist()}), expected[1:], atol=1e-5)
            self.assertEqual(model.get_inputs(), [("x", "tensor(float)", ["N", 4, 9])])
            self.assertEqual([port.name for port in model.get_outputs()], ["y", "z"])
            self.assertRaisesRegex(ValueError, "no output is named 'a'", model.run, ["a"], {"x": x})
            self.assertRaisesRegex(TypeError, r"takes \['x'\]", model.run, None, {"v": x})
            self.assertRaisesRegex(TypeError, "must be float32", model, x.astype(np.float64))

    def test_results_are_of_the_inputs_library(self):
        model, x = convnd.onnx.load(build(SUMS)), draw(SIZES[1])
        y = model(torch.from_numpy(x).mT.contiguous().mT.requires_grad_())
        torch.testing.assert_close(y, torch.from_numpy(model(x)))

    def test_an_op_that_nobody_knows(self):
        proto = build(SIGNAL + "{ a = Conv (x, w) y = com.example.Odd (a) }")
        proto.opset_import.append(onnx.helper.make_opsetid("com.example", 1))
        with self.assertRaisesRegex(convnd.onnx.UnsupportedError, "com.example.Odd") as caught:
            convnd.onnx.load(proto)
        self.assertIn("ONNX Runtime refuses it too", caught.exception.__notes__[0])


unittest.main()
