"""Trains a small classifier on scikit-learn's digits, with ConvNd's kernels alone.

    python examples/digits.py --target=vulkan

PyTorch describes the model, checks the first losses, and measures the accuracy.
"""

import argparse
import copy

import convnd
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn
from torch.nn.functional import cross_entropy

EPOCHS, BATCH, RATE, COMPARED = 4, 64, 1e-2, 20

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--target", default="cpu", choices=["cpu", "vulkan", "cuda", "hip"])
target = parser.parse_args().target
# PyTorch has no Vulkan tensors, so there the step copies what it needs to the device.
device = "cuda" if target in ("cuda", "hip") else "cpu"

digits = load_digits()
images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
x, test_x, y, test_y = train_test_split(images, torch.tensor(digits.target), random_state=0)

torch.manual_seed(0)
model = nn.Sequential(
    nn.Conv2d(1, 16, 3, padding=1, bias=False),
    nn.BatchNorm2d(16),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Conv2d(16, 32, 3, bias=False),
    nn.BatchNorm2d(32),
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(32 * 2 * 2, 10),
)
twin = copy.deepcopy(model)
twin_optimizer = torch.optim.Adam(twin.parameters(), RATE)

optimizer = convnd.optim.Adam(model.to(device).parameters(), RATE, target=target)
step = convnd.training.Step(model, optimizer, cross_entropy)

for epoch in range(EPOCHS):
    for batch in torch.randperm(len(x)).split(BATCH)[: len(x) // BATCH]:
        loss = step(x[batch].to(device), y[batch].to(device))

        if optimizer.steps <= COMPARED:
            twin_optimizer.zero_grad()
            expected = cross_entropy(twin(x[batch]), y[batch])
            expected.backward()
            twin_optimizer.step()
            print(f"step {optimizer.steps:2}: loss {loss:.6f}, PyTorch's {expected.item():.6f}")
    print(f"epoch {epoch + 1}: loss {loss:.4f}")
    optimizer.lr *= 0.6

accuracy = (model.cpu().eval()(test_x).argmax(1) == test_y).float().mean()
print(f"test accuracy on {target}: {accuracy:.2%}")
