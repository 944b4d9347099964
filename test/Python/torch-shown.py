# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s cpu
"""A compiled model shows its work, to `explain` and the profiler, and is tuned."""

import json
import os
import sys
from pathlib import Path

import convnd.torch
import torch
from arrays import raises
from two_regions import Model, close

device = sys.argv[1]
os.environ["CONVND_TUNING_DB"] = "tuned.jsonl"
torch.manual_seed(0)
model, x = Model().to(device).eval(), torch.randn(2, 3, 12, 12, device=device)
torch.set_grad_enabled(False)

compiled = torch.compile(model, backend="convnd", options={"freeze": True})
for explanation in convnd.torch.explain(model, x), convnd.torch.explain(compiled, x):
    print(explanation)
    assert [region.name for region in explanation.regions] == ["stem to blocks.0", "head"]
    products = [kernel for kernel in explanation.kernels if kernel.key]
    assert [kernel.modules[0] for kernel in products] == ["stem", "blocks.0", "head"]
    assert "blocks.2" in products[1].modules
    reasons = {op.op: op.reason for op in explanation.left}
    assert "no rule" in reasons["aten.cumsum.default"], reasons

with torch.profiler.profile() as profile:
    compiled(x)
    convnd.conv(x, model.stem.weight)
names = {event.name for event in profile.events()}
assert {"convnd: stem to blocks.0", "convnd: head", "convnd::conv"} <= names, names
if device == "cuda":
    assert {name for kernel in products for name in kernel.names} <= names, names
    assert products[0].names[0].startswith("stem_")

# A product that no region holds still counts for the floor.
a = torch.randn(64, 64, device=device)
apart = convnd.torch.explain(lambda x, w, a: (torch.conv2d(x, w), a @ a), x, model.stem.weight, a)
(left,) = apart.left
assert (left.op, left.operations, left.bytes) == ("aten.mm.default", 2 * 64**3, 3 * a.nbytes)
assert "nothing connects" in left.reason

attend = torch.nn.functional.scaled_dot_product_attention
left = convnd.torch.explain(attend, *[x[..., :8].contiguous()] * 3).left
assert any("fused" in op.reason for op in left), left
with raises(Exception, "mode is 'reduce-overhead'"):
    torch.compile(model.head, backend="convnd", mode="reduce-overhead")(x[:, [0] * 8])

tuning = convnd.tune(compiled, x, candidates=2)
assert [layer.key for layer in tuning.layers] == [kernel.key for kernel in products]
close(compiled(x), model(x))

layer = torch.nn.Conv1d(3, 5, 2).to(device)
with torch.enable_grad():
    convnd.torch._region._TUNING_BUDGET = 300, 2
    tuned = torch.compile(layer, backend="convnd", mode="max-autotune")
    step = convnd.explain(lambda: tuned(x[0].detach().view(4, 3, 36)).sum().backward())
keys = {json.loads(line)["key"] for line in Path("tuned.jsonl").read_text().splitlines()}
products = [kernel for kernel in step.kernels if kernel.key]
assert len(step.regions) == len(products) == 2, step
assert all(kernel.key in keys and kernel.schedule_source == "tuning" for kernel in products)
close(tuned(x[0].view(4, 3, 36)), layer(x[0].view(4, 3, 36)))
