# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The ways to run a model. Each takes it and its input, and gives a function of the input."""

import copy
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

Run = Callable[[Tensor], Tensor]

OURS = "convnd"


def list_routes(target: str, is_training: bool, rank: int) -> list[str]:
    """Ours come first. On a GPU a route is channels last unless its name says otherwise."""
    frozen = ["convnd.torch-freeze", "convnd.whole", "convnd.onnx"]
    routes = ["convnd.torch"] + frozen * (not is_training)
    if target == "cuda":
        return [*routes, "torch.compile", "eager"] + ["eager-channels-first"] * (rank > 3)
    routes += ["onnxruntime", "openvino"] * (not is_training)
    return [*routes, "eager"] + ["eager-channels-last"] * (rank > 3)


def is_channels_last(route: str, target: str) -> bool:
    return route.endswith("-last") or (target == "cuda" and not route.endswith("-first"))


def to_channels_last(x: Tensor) -> Tensor:
    orders = {4: torch.channels_last, 5: torch.channels_last_3d}
    return x.contiguous(memory_format=orders.get(x.ndim, torch.contiguous_format))


def prepare(route: str, model: nn.Module, x: Tensor, exported: Path) -> Run:
    """The routes that start from ONNX share the file `exported`."""
    if route.startswith("eager"):
        return model
    if route == "torch.compile":
        from torch._inductor import config

        # Dynamo reads this too, which an option of the backend would not reach.
        config.freezing = not model.training
        return torch.compile(model, dynamic=False)
    if route == "convnd.whole":
        import convnd.torch

        return convnd.torch.compile(model, x, freeze=True)
    if route.startswith("convnd.torch"):
        from convnd.torch import backend

        options: dict[str, Any] = {"freeze": route.endswith("freeze")}
        return torch.compile(model, backend=backend, dynamic=False, options=options)
    if not exported.exists():
        _export(model, x, exported)
    return {"convnd.onnx": _convnd, "onnxruntime": _onnx_runtime, "openvino": _openvino}[route](
        exported, x
    )


class _ChannelsLast(nn.Module):
    """ONNX has no strides, so a channels-last model transposes at both ends."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.model(x.movedim(-1, 1))
        return y.movedim(1, -1)


def _export(model: nn.Module, x: Tensor, path: Path) -> None:
    """If `x` is channels last, so are the exported input and output."""
    model = copy.deepcopy(model).cpu()
    if not x.is_contiguous():
        model, x = _ChannelsLast(model), x.movedim(1, -1)
    program = torch.onnx.export(model.eval(), (x.cpu(),), dynamo=True, verbose=False)
    assert program is not None
    # Another job may be exporting it too.
    own = path.with_suffix(f".{os.getpid()}")
    own.write_bytes(program.model_proto.SerializeToString())
    own.replace(path)


def _convnd(path: Path, x: Tensor) -> Run:
    import convnd.onnx

    model = convnd.onnx.load(path, target=x.device.type)
    return model if x.is_contiguous() else lambda x: model(x.movedim(1, -1)).movedim(-1, 1)


def _onnx_runtime(path: Path, _: Tensor) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda x: torch.from_numpy(session.run(None, {name: x.numpy()})[0])


def _openvino(path: Path, _: Tensor) -> Run:
    import openvino

    settings = {
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda x: torch.from_numpy(
        request.infer([x.numpy()], share_inputs=True, share_outputs=True)[0]
    )
