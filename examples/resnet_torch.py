# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs a pretrained ResNet through torch.compile, and compares its logits with PyTorch's.

python examples/resnet_torch.py [timm/resnet50.a1_in1k]
"""

import sys

import timm
import torch

name = sys.argv[1] if len(sys.argv) > 1 else "timm/resnet18.a1_in1k"
network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
model = torch.compile(network, backend="convnd")

images = torch.randn(2, 3, 224, 224)
with torch.no_grad():
    logits, expected = model(images), network(images)
torch.testing.assert_close(logits, expected, rtol=1e-4, atol=1e-4)
print(f"{name}: the logits differ by at most {(logits - expected).abs().max():.1e}")
