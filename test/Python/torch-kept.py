# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s cpu
# RUN: %python %s cpu load
"""A compiled model is saved, and runs in a new process. It is also copied."""

import copy
import pickle
import sys
from unittest import mock

import convnd.torch
import torch
from arrays import raises
from two_regions import Model, close

device = sys.argv[1]
torch.manual_seed(0)
model = Model().to(device, memory_format=torch.channels_last).eval()
model.blocks[1].running_mean.normal_()
x, larger = torch.randn(3, 3, 12, 12, device=device), torch.randn(3, 3, 12, 17, device=device)
torch.set_grad_enabled(False)

if sys.argv[2:]:
    with (
        mock.patch.object(convnd._native, "compile", side_effect=AssertionError),
        mock.patch.object(convnd.torch._whole.CompiledModel, "_trace", side_effect=AssertionError),
    ):
        frozen, dynamic = convnd.load("frozen"), convnd.load("dynamic")
        close(frozen(x[:2], scale=2.0), model(x[:2], 2.0))
        # These have another offset, and other strides.
        close(frozen(x[1:], scale=2.0), model(x[1:], 2.0))
        close(frozen(x[:2].mT, scale=2.0), model(x[:2].mT, 2.0))
        close(pickle.loads(pickle.dumps(frozen))(x[:2], scale=2.0), model(x[:2], 2.0))
        frozen.save("again")
        close(convnd.load("again")(x[:2], scale=2.0), model(x[:2], 2.0))
        for arguments, scale in (x, 2.0), (x[:2], 3.0), (x[:2].double(), 2.0):
            with raises(ValueError, "not saved for a call like this"):
                frozen(arguments, scale=scale)
        close(dynamic(larger), model(larger))
    explanation = frozen.explain(x[:2], scale=2.0)
    assert [region.name for region in explanation.regions] == ["stem to blocks.0", "head"]
    assert "aten.cumsum.default" in [op.op for op in explanation.left], explanation
    sys.exit()

compiled = convnd.torch.compile(model, freeze=True)
with raises(ValueError, "call it before saving"):
    compiled.save("frozen")
compiled(x[:2], scale=2.0)
compiled.save("frozen")
convnd.torch.compile(model, x, dynamic=[3]).save("dynamic")

layer = convnd.torch.compile(model.stem, x)
expected, copies = model.stem(x), [copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))]
model.stem.weight.zero_()
for other in copies:
    close(other(x), expected)
