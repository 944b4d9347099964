# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch, onnx
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s cpu
# RUN: %python -c "import convnd; print(*convnd.get_c_flags())" > flags
# RUN: %cc %S/Inputs/exported.c model.o -I . @flags -o exported
# RUN: ./exported x.bin y.bin
"""A model exports to an object for C, and ConvNd's modules to ONNX."""

import signal
import sys

import convnd.torch
import onnxruntime
import torch
from arrays import raises
from convnd.torch import ConvNd, ConvTransposeNd
from torch import nn
from two_regions import Model, close

device = sys.argv[1]
torch.manual_seed(0)
torch.set_grad_enabled(False)


class Scaled(nn.Sequential):
    def forward(self, x):
        return super().forward(x * torch.tensor([1.0, 2.0, 3.0], device=device)[:, None, None])


model = Scaled(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.GELU(), nn.Conv2d(8, 4, 3))
model[1].running_mean.normal_()
model.to(device, memory_format=torch.channels_last).eval()
x = torch.randn(2, 3, 9, 9, device=device).to(memory_format=torch.channels_last)
# Writing files must leave the process its signals.
signals = []
signal.signal(signal.SIGUSR1, lambda number, _: signals.append(number))
convnd.torch.export(model, x, path="model.o")
signal.raise_signal(signal.SIGUSR1)
assert signals == [signal.SIGUSR1]
x.contiguous().cpu().numpy().tofile("x.bin")
model(x).contiguous().cpu().numpy().tofile("y.bin")
with raises(convnd.CompileError, "cannot hold aten.cumsum"):
    convnd.torch.export(Model().to(device).eval(), x, path="scan.o")
with raises(convnd.CompileError, "cannot write to an input or a buffer"):
    convnd.torch.export(model.train(), x, path="training.o")
with raises(convnd.CompileError, "cannot draw random numbers"):
    convnd.torch.export(lambda x: x + torch.rand(9, device=device), x, path="noise.o")


class Each(nn.ModuleList):
    def forward(self, *inputs):
        return [layer(inputs[len(layer.kernel_size) - 1]) for layer in self]


layers = Each(
    [
        ConvNd(4, 6, (3,), 2, "causal", 2, groups=2),
        ConvNd(4, 6, (3, 2), padding=[(2, -1), (1, 1)]),
        ConvNd(4, 6, (2, 3, 3), padding=1, padding_mode="reflect"),
        ConvTransposeNd(4, 6, (3,), 2, 1, 1, groups=2),
        ConvTransposeNd(4, 6, (3, 2), (2, 3), "same"),
        ConvTransposeNd(4, 6, (3, 3, 1), 2, "causal"),
    ]
).eval()
inputs = tuple(torch.randn(2, 4, *[7] * rank) for rank in (1, 2, 3))
proto = torch.onnx.export(layers, inputs, verbose=False).model_proto
kinds = [node.op_type for node in proto.graph.node]
assert kinds.count("Conv") == kinds.count("ConvTranspose") == 3, kinds
session = onnxruntime.InferenceSession(proto.SerializeToString())
feeds = {port.name: x.numpy() for port, x in zip(session.get_inputs(), inputs, strict=True)}
close([torch.from_numpy(y) for y in session.run(None, feeds)], layers(*inputs))
