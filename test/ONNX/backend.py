# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: onnx
# RUN: %python %s --sample
"""Runs the node tests of the installed `onnx` package whose ops the importer has."""

import argparse
import re
import sys
import warnings
from collections import Counter

import convnd.onnx
import numpy as np
import onnx
from convnd.onnx._node import HANDLERS
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnx_graphs import compare
from packaging.version import Version

# A sample has every test of these ops, and the first of each other one.
CENTRAL = "Conv|Pool|Resize|Upsample|^Pad|(Batch|Instance|Group)Norm|MatMul|^Softmax|PRelu|Where"
# The only reasons for which a test of a known op may be refused.
REFUSALS = r"type (U?INT[24]|FLOAT4E2M1|FLOAT8E8M0|FLOAT8\w+FNUZ|STRING)$|non-tensor|Dropout with"
# This test counts the taps by which a window overhangs the padding. ONNX Runtime and PyTorch do not.
DISPUTED = ["test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"]
# Before onnx 1.24, these aligned the corners of an extent that was not yet rounded down.
if Version(onnx.__version__) < Version("1.24"):
    DISPUTED += [f"test_resize_downsample_scales_{m}_align_corners" for m in ("linear", "cubic")]
# These function bodies, computed as they are written, are less exact than their tests ask.
INEXACT = "small_log_probability.*_expanded|attention.*fp16_expanded"


def to_array(value):
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def check(case, target):
    if case.name in DISPUTED:
        compare(case.model, convnd.onnx.load(case.model, target=target), *case.data_sets[0][0])
        return "agreed with ONNX Runtime instead"
    try:
        model = convnd.onnx.load(case.model, target=target, fallback=False)
        runs = [(model(*map(to_array, inputs)), outputs) for inputs, outputs in case.data_sets]
    except convnd.onnx.UnsupportedError as error:
        assert all(re.search(REFUSALS, feature) for feature in error.features), error
        return "refused for a type or for training"
    for results, outputs in runs:
        results = results if isinstance(results, tuple) else (results,)
        Runner.assert_similar_outputs([*map(to_array, outputs)], results, case.rtol, case.atol)
    return "passed"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pattern", nargs="?", default="", help="keep the tests whose names match")
parser.add_argument("--sample", action="store_true")
parser.add_argument("--expanded", action="store_true", help="also other ops' function bodies")
parser.add_argument("--target", default="cpu")
options = parser.parse_args()

warnings.simplefilter("ignore", RuntimeWarning)
outcomes, seen = Counter(), set()
for case in load_model_tests(kind="node"):
    ops = frozenset(node.op_type for node in case.model.graph.node)
    if not ops <= HANDLERS.keys() or not re.search(options.pattern, case.name):
        continue
    if "_expanded" in case.name and (not options.expanded or re.search(INEXACT, case.name)):
        continue
    if options.sample and ops in seen and not re.search(CENTRAL, min(ops)):
        continue
    seen.add(ops)
    try:
        outcomes[check(case, options.target)] += 1
    except Exception as error:
        outcomes["failed"] += 1
        print(f"FAIL {case.name}: {' '.join(str(error).split())[:400]}", flush=True)
print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()))
sys.exit(outcomes["failed"] > 0 or outcomes["passed"] == 0)
