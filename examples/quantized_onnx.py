# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Quantises a pretrained ResNet with ONNX Runtime, and classifies photographs in 8 bits.

python examples/quantized_onnx.py [timm/resnet50.a1_in1k]
"""

import sys
import tempfile
from pathlib import Path

import convnd.onnx
import numpy as np
import onnxruntime
import timm
import torch
from onnxruntime import quantization
from sklearn.datasets import load_sample_images
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

name = sys.argv[1] if len(sys.argv) > 1 else "timm/resnet18.a1_in1k"
network = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()

photos = (
    np.stack(load_sample_images().images) / 255 - IMAGENET_DEFAULT_MEAN
) / IMAGENET_DEFAULT_STD
crops = [photos[:, top : top + 224, left : left + 224] for top in (50, 150) for left in (100, 200)]
images = np.concatenate(crops).transpose(0, 3, 1, 2).astype(np.float32, order="C")


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    feeds = iter([{"x": images}])

    def get_next(self) -> object:
        return next(self.feeds, None)


with tempfile.TemporaryDirectory() as folder:
    floats, integers = Path(folder) / "f32.onnx", Path(folder) / "int8.onnx"
    torch.onnx.export(network, (torch.from_numpy(images),), floats, input_names=["x"], dynamo=False)
    quantization.quantize_static(floats, integers, Calibration(), per_channel=True)
    model = convnd.onnx.load(integers)
    options = onnxruntime.SessionOptions()
    # Otherwise its sums saturate on a processor without VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(integers, options)

for side, runner in ("ConvNd", model), ("ONNX Runtime", session):
    (logits,) = runner.run(None, {"x": images})
    print(f"{side} finds the classes {logits.argmax(1).tolist()}")
