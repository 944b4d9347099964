# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Speaks a sentence with Piper, a text-to-speech model, and writes it as a .wav file.

python examples/piper_onnx.py hello.wav ["$(espeak-ng -q --ipa -v en-us 'Any other text.')"]
"""

import json
import sys
import wave
from pathlib import Path

import convnd.onnx
import numpy as np
from huggingface_hub import hf_hub_download

REPOSITORY, VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

path = sys.argv[1] if len(sys.argv) > 1 else "hello.wav"
phonemes = sys.argv[2] if len(sys.argv) > 2 else "həlˈoʊ! ðɪs vˈɔɪs ɪz mˈeɪd ʌv kˌɑːnvəlˈuːʃənz."

model = convnd.onnx.load(hf_hub_download(REPOSITORY, VOICE))
voice = json.loads(Path(hf_hub_download(REPOSITORY, f"{VOICE}.json")).read_bytes())
ours = sum(len(stage.nodes) for stage in model.stages if stage.region)
print(f"ConvNd runs {ours} of {sum(len(stage.nodes) for stage in model.stages)} nodes")

# Piper marks the start and the end, and puts a pad after each phoneme.
numbers, settings = voice["phoneme_id_map"], voice["inference"]
known = [phoneme for phoneme in " ".join(phonemes.split()) if phoneme in numbers]
ids = [number for symbol in "_".join(["^", *known, "$"]) for number in numbers[symbol]]
scales = [settings["noise_scale"], settings["length_scale"], settings["noise_w"]]
(audio,) = model.run(None, {"input": [ids], "input_lengths": [len(ids)], "scales": scales})

rate = voice["audio"]["sample_rate"]
with wave.open(path, "wb") as file:
    file.setparams((1, 2, rate, 0, "NONE", ""))
    file.writeframes((np.clip(audio, -1, 1) * 32767).astype("<i2").tobytes())
print(f"wrote {audio.size / rate:.1f} s of speech to {path}")
