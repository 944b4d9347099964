# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""The ways to run a model. Each takes it and its input, and gives a call that runs it."""

import copy
from collections.abc import Callable

import convnd.onnx
import onnx
import torch
from torch import Tensor, nn

Call = Callable[[], Tensor]


def to_channels_last(model: nn.Module, x: Tensor) -> tuple[nn.Module, Tensor]:
    order = torch.channels_last if x.ndim == 4 else torch.channels_last_3d
    model = copy.deepcopy(model).to(memory_format=order)
    return model, x.contiguous(memory_format=order)


class _ChannelsLast(nn.Module):
    """ONNX has no strides, so a channels-last model transposes at both ends."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.model(x.movedim(-1, 1))
        return y.movedim(1, -1)


def export(model: nn.Module, x: Tensor) -> onnx.ModelProto:
    """If `x` is channels last, so are the exported input and output."""
    model = copy.deepcopy(model).cpu()
    if not x.is_contiguous():
        model, x = _ChannelsLast(model), x.movedim(1, -1)
    program = torch.onnx.export(model.eval(), (x.cpu(),), dynamo=True, verbose=False)
    assert program is not None
    proto: onnx.ModelProto = program.model_proto
    return proto


def eager(model: nn.Module, x: Tensor) -> Call:
    return lambda: model(x)


def inductor(model: nn.Module, x: Tensor) -> Call:
    compiled = torch.compile(model)
    return lambda: compiled(x)


def convnd_torch(model: nn.Module, x: Tensor, freeze: bool) -> Call:
    compiled = torch.compile(model, backend="convnd", dynamic=False, options={"freeze": freeze})
    return lambda: compiled(x)


def onnx_runtime(proto: onnx.ModelProto, x: Tensor) -> Call:
    import onnxruntime  # type: ignore[import-untyped]

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(
        proto.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    feed = {proto.graph.input[0].name: x.numpy()}
    return lambda: torch.from_numpy(session.run(None, feed)[0])


def convnd_onnx(proto: onnx.ModelProto, x: Tensor) -> Call:
    model = convnd.onnx.load(proto, target=x.device.type)
    if x.is_contiguous():
        return lambda: model(x)
    stored = x.movedim(1, -1)
    return lambda: model(stored).movedim(-1, 1)
