# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# REQUIRES: torch
# RUN: %python %s cpu
# RUN: %if cuda %{ %python %s cuda %}
"""An ordinary loop under torch.compile and DDP learns digits as eager PyTorch does."""

import copy
import sys
import warnings

import torch
from sklearn.datasets import load_digits
from torch import distributed, nn
from torch.nn import functional as F

device = sys.argv[1]
on_gpu = device == "cuda"
torch.manual_seed(0)
warnings.filterwarnings("error", "ConvNd falls back")
distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)


def make_layer(inputs, outputs, taps, groups=1):
    conv = nn.Conv2d(inputs, outputs, taps, padding="same", groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU())


class Network(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = make_layer(1, 32, 3)
        self.block = nn.Sequential(make_layer(32, 32, 3, groups=32), make_layer(32, 32, 3))
        self.head = nn.Sequential(nn.Linear(32, 8192), nn.Tanh(), nn.Linear(8192, 10))

    def forward(self, x):
        x = self.stem(x)
        return self.head((x + self.block(x)).mean((2, 3)))


digits = load_digits()
images = torch.tensor(digits.images / 16, dtype=torch.float32, device=device).unsqueeze(1)
labels = torch.tensor(digits.target, device=device)
batches = torch.randint(len(labels), (100, 64), device=device)


def train(model, run):
    optimizer, losses = torch.optim.AdamW(model.parameters(), 2e-3), []
    for batch in batches:
        with torch.autocast(device, torch.bfloat16, on_gpu):
            loss = F.cross_entropy(run(images[batch]), labels[batch])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return torch.tensor(losses).view(-1, 10).mean(1)


theirs = Network().to(device)
ours = copy.deepcopy(theirs)
# The head fills a bucket. Dynamo cuts the graph there, so that it is sent during the backward pass.
shared = nn.parallel.DistributedDataParallel(ours, bucket_cap_mb=1)
found, expected = train(ours, torch.compile(shared, backend="convnd")), train(theirs, theirs)
print(found, expected, sep="\n")
assert expected[-1] < 0.1 * expected[0], "the task is learnt"
torch.testing.assert_close(found, expected, rtol=0.05 if on_gpu else 0.01, atol=0.005)
