# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: onnx
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s cpu
# RUN: %python %s cpu load
"""An ONNX model is explained, tuned, copied and saved, also where ONNX Runtime runs a part of it."""

import copy
import os
import pickle
import sys
import zipfile
from unittest import mock

import convnd.onnx
import numpy as np
import onnx.parser
import onnxruntime
from arrays import close, draw, raises

target = sys.argv[1]
os.environ["CONVND_TUNING_DB"] = "tuned.jsonl"


def parse(signature, body, **weights):
    proto = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": 17]> g {signature} {{ {body} }}'
    )
    for node in proto.graph.node:
        node.name = f"/{node.output[0]}/{node.op_type}"
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(w, n) for n, w in weights.items())
    return proto


def check(model, proto, *inputs):
    session = onnxruntime.InferenceSession(proto.SerializeToString())
    feeds = dict(zip(model.input_names, inputs, strict=True))
    close(model(*inputs), session.run(None, feeds)[0], 1e-4)


x, shape = draw(3, 4, 20), np.int64([3, 4, 20])
staged = parse(
    "(float[N,4,20] x) => (float[N,2,14] y)",
    """stem = Conv(x, w1) act = Relu(stem) mix = Conv(act, w2) odd = Hardmax(mix)
       sum = Add(odd, mix) y = Conv(sum, w3)""",
    w1=draw(8, 4, 3),
    w2=draw(8, 8, 3),
    w3=draw(2, 8, 3),
)
# It is compiled for each value of `shape`.
pinned = parse(
    "(float[240] x, int64[3] shape) => (float[N,K,L] y)",
    "r = Reshape(x, shape) y = Conv(r, w)",
    w=draw(8, 4, 3),
)

if sys.argv[2:]:
    with mock.patch.object(convnd._native, "compile", side_effect=AssertionError):
        convnd.load("staged").save("again")
        check(convnd.load("again"), staged, x[:2])
        check(loaded := convnd.load("pinned"), pinned, x.ravel(), shape)
    check(loaded, pinned, x.ravel(), np.int64([6, 4, 10]))
    sys.exit()

model = convnd.onnx.load(staged, target=target)
explanation = model.explain(x)
print(explanation)
assert [region.name for region in explanation.regions] == ["stem to mix", "y"]
assert [(op.name, op.op) for op in explanation.left] == [("/odd/Hardmax", "Hardmax")]
products = [kernel for kernel in explanation.kernels if kernel.key]
assert {"stem", "act"} <= set(products[0].modules)
# The batch is dynamic, and the work is this call's.
assert products[1].operations == 2 * (3 * 8 * 16) * (8 * 3) and products[1].floor_us > 0

tuning = convnd.tune(model, x, candidates=2)
assert [layer.key for layer in tuning.layers] == [kernel.key for kernel in products]
assert {kernel.schedule_source for kernel in model.explain(x).kernels if kernel.key} == {"tuning"}
for other in model, copy.deepcopy(model), pickle.loads(pickle.dumps(model)):
    check(other, staged, x)
model.save("staged")

model = convnd.onnx.load(pinned, target=target)
check(model, pinned, x.ravel(), shape)
model.save("pinned")
chip = explanation.regions[0].device.partition("(")[2].rstrip(")").encode()
with zipfile.ZipFile("pinned") as original, zipfile.ZipFile("other", "w") as other:
    for name in original.namelist():
        other.writestr(name, original.read(name).replace(chip, b"z" * len(chip), 1))
with raises(ValueError, rf"cannot load 'other': it was compiled for {target} \(z+\)"):
    convnd.load("other")
