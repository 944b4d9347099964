# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Checks and times a model that runs in parts."""

import argparse
from collections.abc import Sequence

import torch

from . import lengths, streams, video
from .measure import Measure, Settings


def prepare(arguments: Sequence[str] | None = None) -> Measure:
    parser = argparse.ArgumentParser(prog="python3 -m bench.parts", description=__doc__)
    add = parser.add_argument
    add("case", choices=[*streams.MODELS, "video", "lengths"])
    add("--target", choices=["cpu", "cuda"], default="cpu")
    add("--ms", type=int, default=1000, help="timing budget of each route")
    add("--batch", type=int, default=1, help="of a stream")
    add("--latents", type=int, nargs=3, default=[3, 30, 52], help="a video's frames, height, width")
    add("--memory-limit", type=float, metavar="BYTES", help="of a video")
    options = parser.parse_args(arguments)
    if options.target == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    settings = Settings(options.target, options.ms / 1e3)
    if options.case == "video":
        return video.prepare(settings, options.latents, options.memory_limit)
    if options.case == "lengths":
        return lengths.prepare(settings)
    torch.backends.cudnn.benchmark = True
    return streams.prepare(settings, options.case, options.batch)


if __name__ == "__main__":
    print(prepare()())
