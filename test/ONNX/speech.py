# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: onnx, timm, hub
# RUN: rm -rf %t && env CONVND_CACHE_DIR=%t %python %s Piper
# RUN: %if large %{ %python %s Kokoro %}
"""Public text-to-speech models, without their noise, against ONNX Runtime."""

import os
import runpy
import sys
import tempfile
import unittest
import wave
from pathlib import Path
from unittest import mock

import convnd.onnx
import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download

RANDOM = np.random.default_rng(0)


def find_left(model):
    return {node.op for stage in model.stages if not stage.region for node in stage.nodes}


class Piper(unittest.TestCase):
    def test_the_example_speaks_and_its_model_matches(self):
        example = Path(__file__).parents[2] / "examples" / "piper_onnx.py"
        path = os.path.join(self.enterContext(tempfile.TemporaryDirectory()), "hello.wav")
        with mock.patch.object(sys, "argv", [example, path]):
            names = runpy.run_path(str(example))
        with wave.open(path) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), "<i2")
            self.assertTrue(2 < len(samples) / file.getframerate() < 6)
        self.assertGreater(samples.std(), 500)

        model = names["model"]
        self.assertFalse(find_left(model) & {"Conv", "ConvTranspose"})
        peer = onnxruntime.InferenceSession(hf_hub_download(names["REPOSITORY"], names["VOICE"]))
        for length in 1, 4, 33, len(names["ids"]):
            feeds = {
                "input": np.int64([names["ids"][:length]]),
                "input_lengths": np.int64([length]),
            }
            feeds["scales"] = np.float32([0, 1, 0])
            with self.assertNoLogs("convnd") if length > 1 else self.subTest():
                (audio,) = model.run(None, feeds)
            np.testing.assert_allclose(audio, *peer.run(None, feeds), atol=1e-3, strict=True)


class Kokoro(unittest.TestCase):
    def test_it_matches_with_its_source_fixed(self):
        """Its noise is the phase of nearly empty bins, which the last bit of a pitch changes."""
        source = "/decoder/decoder/generator/Concat_3_output_0"
        path = hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx")
        model, proto = convnd.onnx.load(path), onnx.load(path)
        self.assertFalse(find_left(model) & {"Conv", "ConvTranspose"})
        (fixed,) = (stage for stage in model.stages if source in stage.outputs)
        names = [*model.output_names, source, *fixed.inputs]
        for name in names[1:]:
            proto.graph.output.add(name=name)
        peer = onnxruntime.InferenceSession(proto.SerializeToString())
        for length in 8, 21:
            feeds = {
                "input_ids": np.int64([[0, *RANDOM.integers(43, 69, length), 0]]),
                "style": RANDOM.normal(0, 0.1, (1, 256)).astype(np.float32),
                "speed": np.float32([1]),
            }
            expected, values = dict(zip(names, peer.run(names, feeds), strict=True)), dict(feeds)
            for stage in model.stages:
                results = stage.run(*(values[name] for name in stage.inputs))
                values |= zip(stage.outputs, results, strict=True)
                values[source] = expected[source]
            for name, wanted in expected.items():
                np.testing.assert_allclose(values[name], wanted, atol=1e-3 * abs(wanted).max())
            self.assertEqual(model.run(None, feeds)[0].shape, expected["waveform"].shape)


unittest.main()
