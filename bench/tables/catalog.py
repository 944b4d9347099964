# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The tables of the page, and the benchmark behind each."""

from dataclasses import dataclass
from typing import Literal

#: A table of models, of classes of layers, one row of a table of variants, or a command's output.
Form = Literal["models", "classes", "row", "text"]


@dataclass(frozen=True)
class Table:
    form: Form
    #: What follows `python3 -m`.
    commands: tuple[str, ...]
    has_chart: bool = False


def _models(flags: str, has_chart: bool = False) -> Table:
    return Table("models", (f"bench.models {flags}",), has_chart)


def _classes(flags: str, has_chart: bool = False) -> Table:
    return Table("classes", (f"bench {flags}",), has_chart)


def _row(flags: str) -> Table:
    return Table("row", (f"bench {flags}",))


def _text(*commands: str) -> Table:
    return Table("text", commands)


_GPU, _CPU = "--target cuda --ms 5", "--ms 50 --rounds 3"
_HELD_OUT = "bench/held-out-layers.json"
_GPU_MODELS = "--target cuda --ms 240 --routes torch.compile eager"
_TEN_MODELS = (
    "resnet50 efficientnet_b0 convnext_tiny densenet121 deeplabv3 sd_vae flux2_vae hifigan dac "
    "nnunet"
)
_HELD_OUT_MODELS = "regnety_032 cspdarknet53 inception_v3 mobilenetv3_large_100 r2plus1d_18"
_CPU_MODELS = "--ms 1000 --routes convnd.onnx convnd.torch-freeze onnxruntime openvino"
_CPU_TRAINING = "bench.models --modes train --ms 500 --routes convnd.torch eager"
_BATCHED = "resnet50 efficientnet_b0 convnext_tiny hifigan nnunet"
_PARTS = "bench.parts --target cuda"

TABLES = {
    "gpu-inference": _models(
        f"{_GPU_MODELS} convnd.torch-freeze --models {_TEN_MODELS}", has_chart=True
    ),
    "gpu-video-model": _models(f"{_GPU_MODELS} convnd.torch-freeze convnd.whole --models wan_vae"),
    "gpu-held-out-models": _models(
        f"{_GPU_MODELS} convnd.torch-freeze --models {_HELD_OUT_MODELS}"
    ),
    "gpu-training": _models(f"{_GPU_MODELS} convnd.torch --modes train"),
    "gpu-held-out-training": _models(
        f"{_GPU_MODELS} convnd.torch --modes train --models {_HELD_OUT_MODELS}"
    ),
    "cpu-inference": _models(f"{_CPU_MODELS} --models {_TEN_MODELS} wan_vae"),
    "cpu-held-out-models": _models(f"{_CPU_MODELS} --models {_HELD_OUT_MODELS}"),
    "cpu-training": Table(
        "models",
        (
            f"{_CPU_TRAINING} --batch 4 --models {_BATCHED}",
            f"{_CPU_TRAINING} --batch 1 --models sd_vae",
        ),
    ),
    "cpu-held-out-training": Table(
        "models", (f"{_CPU_TRAINING} --batch 4 --models {_HELD_OUT_MODELS}",)
    ),
    "gpu-held-out-layers": _classes(f"{_HELD_OUT} {_GPU} --alone", has_chart=True),
    "gpu-layers": _classes(_GPU, has_chart=True),
    "gpu-held-out-back-to-back": _row(f"{_HELD_OUT} {_GPU}"),
    "gpu-fitted-alone": _row(f"{_GPU} --alone"),
    "gpu-other-shapes": _row(f"bench/other-layers.json {_GPU}"),
    "gpu-bf16": _row(f"{_GPU} --dtype bf16"),
    "gpu-tf32": _row(f"{_GPU} --dtype f32 --fast-math"),
    "gpu-input-grad": _row(f"{_GPU} --direction input-grad --set quick-gradients"),
    "gpu-filter-grad": _row(f"{_GPU} --direction filter-grad --set quick-gradients"),
    "gpu-i8": _row(f"{_GPU} --layout last --dtype i8 --narrow --set compute-bound"),
    "gpu-f8": _row(f"{_GPU} --layout last --dtype f8 --narrow --set compute-bound"),
    "gpu-fused": _row(f"{_GPU} --layout last --fused --class dense2d"),
    "gpu-dynamic": _row(f"{_GPU} --layout last --dynamic --class dense2d"),
    "gpu-sm80": _classes(f"{_GPU} --layout last --runner-flag=--chip=sm_80"),
    "gpu-sm120": _row(
        f"{_GPU} --layout last --runner-flag=--chip=sm_90a+mma_sync+shared99 --set dense"
    ),
    "gpu-vulkan": _row("--target vulkan --ms 10 --layout last --set dense"),
    "gpu-f32": _row(f"{_GPU} --layout last --dtype f32 --set dense"),
    "cpu-held-out-layers": _classes(f"{_HELD_OUT} {_CPU}"),
    "cpu-layers": _classes(_CPU),
    "cpu-input-grad": _row("--ms 40 --direction input-grad --set short"),
    "cpu-filter-grad": _row("--ms 40 --direction filter-grad --set short"),
    "cpu-no-prepacking": _row("--ms 40 --pack-on-clock --peers torch"),
    "cpu-winograd": _row("--ms 40 --fast-math --set winograd"),
    "cpu-dynamic": _row("--ms 40 --rounds 2 --layout last --dynamic --class dense2d"),
    "cpu-scaling": _row("--ms 40 --rounds 2 --layout last --scaling --set large"),
    "cpu-fusions": _text("bench.fusions"),
    "cpu-int8": _text("bench.onnx_models"),
    "gpu-int8": _text("bench.onnx_models --target cuda --models resnet50 --batches 64 256 512"),
    "streams": _text(f"{_PARTS} mimi", f"{_PARTS} mimi --batch 32", f"{_PARTS} mamba --batch 32"),
    "videos": _text(f"{_PARTS} video", f"{_PARTS} video --latents 21 60 104"),
    "memory-limits": _text(
        *(
            f"{_PARTS} video --latents 5 60 104 {limit}".strip()
            for limit in ("", "--memory-limit 2.5e9", "--memory-limit 1e9")
        )
    ),
    "compiled-steps": _text("bench.training --target cuda", "bench.training"),
    "optimizers": _text("bench.optimizers --target cuda", "bench.optimizers"),
    "calls": _text("bench.calls"),
    "growth": _text("bench.growth"),
    "lowered": _text(
        "bench.lowered --rounds 3 --ms 60 --set sample",
        "bench.lowered --rounds 3 --ms 60 --set sample --constant",
    ),
}
