# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Runs a pretrained ResNet through ONNX, and compares its logits with PyTorch's.

python examples/resnet_onnx.py [timm/resnet50.a1_in1k]
"""

import sys
import tempfile
from pathlib import Path

import convnd.onnx
import timm
import torch

name = sys.argv[1] if len(sys.argv) > 1 else "timm/resnet18.a1_in1k"
network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
images = torch.randn(2, 3, 224, 224)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "resnet.onnx"
    any_size = torch.export.Dim.DYNAMIC
    dynamic = ({0: any_size, 2: any_size, 3: any_size},)
    torch.onnx.export(network, (images,), path, dynamic_shapes=dynamic, verbose=False)
    model = convnd.onnx.load(path)

for batch in (images, torch.randn(1, 3, 160, 200)):
    with torch.no_grad():
        expected = network(batch)
    logits = model(batch)
    torch.testing.assert_close(logits, expected, rtol=1e-4, atol=1e-4)
    print(
        f"{list(batch.shape)}: the logits differ by at most {(logits - expected).abs().max():.1e}"
    )
