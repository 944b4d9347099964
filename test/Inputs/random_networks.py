# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Random networks of 5 to 15 layers, each written both in PyTorch and in ONNX's text format.

A value is a name. Its tensor has a batch, channels, and one to three axes.
"""

import math
import re

import torch
from torch.nn import functional


@torch.library.custom_op("networks::flip", mutates_args=())
def flip_in_pytorch(x: torch.Tensor) -> torch.Tensor:
    """No rule will ever take this op, so it cuts a graph into regions."""
    return x.flip(2).contiguous()


flip_in_pytorch.register_fake(lambda x: x.new_empty(x.shape))
flip_in_pytorch.register_autograd(lambda _, dy: flip_in_pytorch(dy))

NAMESPACE = {"torch": torch, "F": functional, "flip_in_pytorch": flip_in_pytorch}
# In PyTorch and in ONNX.
ACTIVATIONS = [
    ("F.relu({})", "Relu"),
    ("F.relu({})", "Relu"),
    ("F.leaky_relu({}, 0.25)", "LeakyRelu <alpha = 0.25>"),
    ("F.gelu({})", "Gelu"),
    ("F.gelu({}, approximate='tanh')", 'Gelu <approximate = "tanh">'),
    ("F.hardswish({})", "HardSwish"),
    ("F.elu({})", "Elu"),
    ("F.mish({})", "Mish"),
    ("F.softplus({})", "Softplus"),
    ("torch.tanh({})", "Tanh"),
    ("torch.sigmoid({})", "Sigmoid"),
]
OPERATORS = {"+": "Add", "-": "Sub", "*": "Mul"}


class Misfit(Exception):
    """The layer that was drawn does not suit its input."""


def require(condition):
    if not condition:
        raise Misfit


class Builder:
    """Holds both texts, and runs each line as it comes, which shows its shape and whether it fits."""

    def __init__(self, generator, shapes, max_elements):
        self.generator, self.max_elements = generator, max_elements
        # By the name of their results.
        self.python, self.onnx = {}, {}
        # The constants are ONNX's arrays of integers, and its scales.
        self.weights, self.constants = {}, {}
        self.inputs = [self.draw(shape) for shape in shapes]
        self.samples = [{"x": x} for x in self.inputs]
        self.results = []

    def get_source(self, wrap="{}"):
        """A function of x and the weights, in which each line's expression is put into `wrap`."""
        lines = [f"def forward({', '.join(['x', *self.weights])}):"]
        lines += [f"{name} = {wrap.format(text)}" for name, text in self.python.items()]
        return "\n    ".join([*lines, f"return [{', '.join(self.results)}]"])

    def get_function(self, wrap="{}", **names):
        exec(self.get_source(wrap), scope := NAMESPACE | names)
        return scope["forward"]

    def is_read(self, x):
        return any(re.search(rf"\b{x}\b(?!\.shape)", text) for text in self.python.values())

    def draw(self, shape):
        return torch.randn(shape, generator=self.generator)

    def weight(self, shape, scale=0.3, is_positive=False, prefix="w"):
        name, values = f"{prefix}{len(self.weights)}", self.draw(shape) * scale
        self.weights[name] = values.exp() if is_positive else values
        return name

    def constant(self, values):
        self.constants[name := f"c{len(self.constants)}"] = values
        return name

    def shape(self, x):
        return list(self.samples[0][x].shape)

    def axes(self, x):
        return range(len(self.shape(x)) - 2)

    def node(self, text):
        """An ONNX node that has no line of its own in PyTorch."""
        self.onnx[name := f"t{len(self.onnx)}"] = text
        return name

    def emit(self, python, onnx):
        name = f"v{len(self.python)}"
        for sample in self.samples:
            weights = {key: w.clone() for key, w in self.weights.items() if key in python}
            try:
                y = sample[name] = eval(python, NAMESPACE | weights | sample)
            except (RuntimeError, ValueError):
                raise Misfit from None
            require(0 < y.numel() <= self.max_elements)
            require(y.abs().max() < 200 and y.square().mean() > 1e-4)
        # A graph fixes which extents are broadcast.
        require(len({tuple(n == 1 for n in sample[name].shape) for sample in self.samples}) == 1)
        self.python[name], self.onnx[name] = python, onnx
        return name

    def permute(self, x, order):
        return self.emit(f"{x}.permute({order})", f"Transpose <perm = {order}> ({x})")

    def sizes(self, extents):
        """In both texts. An extent is a number, or a value and one of its dimensions."""
        python, onnx = [], []
        for extent in extents:
            if isinstance(extent, int):
                python.append(str(extent))
                onnx.append(self.constant([extent]))
            else:
                x, dim = extent
                python.append(f"{x}.shape[{dim}]")
                onnx.append(self.node(f"Shape <start = {dim}, end = {dim + 1}> ({x})"))
        return f"[{', '.join(python)}]", self.node(f"Concat <axis = 0> ({', '.join(onnx)})")

    def reshape(self, x, extents):
        python, onnx = self.sizes(extents)
        return self.emit(f"{x}.reshape({python})", f"Reshape ({x}, {onnx})")

    def slice(self, x, dim, start, end, step=1):
        bounds = ", ".join(self.constant([n]) for n in (start, end or 1 << 62, dim, step))
        return self.emit(f"{x}[{':, ' * dim}{start}:{end}:{step}]", f"Slice ({x}, {bounds})")

    def binary(self, a, operator, b):
        return self.emit(f"{a} {operator} {b}", f"{OPERATORS[operator]} ({a}, {b})")

    def sigmoid(self, x):
        return self.emit(f"{x}.sigmoid()", f"Sigmoid ({x})")

    def reduce(self, kind, x, dims):
        onnx = f"Reduce{kind.title()} ({x}, {self.constant(dims)})"
        return self.emit(f"{x}.{kind}({dims}, keepdim=True)", onnx)


class Network(Builder):
    """Each `add_` method appends a layer to the value `x`, and gives the layer's result.

    All but `add_foreign_op` keep to the ops that a region of torch.compile takes at inference.
    Weights whose names start with `s` are running statistics.
    """

    # How many times longer the last axis is than the others.
    stretch = 1

    def __init__(self, r, is_large, max_work, is_dynamic, is_training):
        self.r, self.is_large, self.is_training = r, is_large, is_training
        self.max_work = max_work
        rank = r.choices([1, 2, 3], [2, 5, 2])[0]
        side = round((r.choice([300, 600, 1500]) if is_large else 60) ** (1 / rank))
        shape = [r.randint(1 + is_dynamic, 3), self.draw_channels()]
        shape += [r.randint(max(3, side // 2), side + 2) for _ in range(rank)]
        shape[-1] *= self.stretch
        other = [size + r.randint(1, 3) * (dim != 1) for dim, size in enumerate(shape)]
        generator = torch.Generator().manual_seed(r.getrandbits(32))
        super().__init__(generator, [shape, other][: 1 + is_dynamic], 2e6 if is_large else 4e4)

        layers = [name for name in dir(self) if name.startswith("add_")]
        layers += ["add_conv"] * 3 + ["add_activation", "add_norm"] * 2
        self.ends, count = [], r.randint(5, 15)
        while len(self.ends) < count:
            self.attempt(r.choice(layers) if self.ends else "add_conv")
        self.results = [x for x in self.ends if not self.is_read(x) or r.random() < 0.05]

    def attempt(self, layer):
        r, before = self.r, (dict(self.python), dict(self.onnx), dict(self.weights))
        x = "x" if not self.ends else self.ends[-1] if r.random() < 0.85 else r.choice(self.ends)
        try:
            self.ends.append(getattr(self, layer)(x))
        except Misfit:
            self.python, self.onnx, self.weights = before

    def draw_channels(self):
        return 8 * self.r.randint(1, 8) if self.is_large else self.r.choice([1, 3, 4, 6, 8, 8, 16])

    def draw_divisor(self, number):
        return self.r.choice([n for n in range(1, number + 1) if number % n == 0])

    def draw_partner(self, x, fits):
        """An earlier value whose extents suit those of `x`, as `fits(dim, ours, theirs)` says."""

        def suits(y):
            pairs = [(sample[x].shape, sample[y].shape) for sample in self.samples]
            return all(len(a) == len(b) and all(map(fits, range(9), a, b)) for a, b in pairs)

        others = [y for y in ["x", *self.ends] if y != x and suits(y)]
        return self.r.choice(others or [x])

    def per_axis(self, x, choices):
        if self.r.random() < 0.7:
            return [self.r.choice(choices)] * len(self.axes(x))
        return [self.r.choice(choices) for _ in self.axes(x)]

    def conv(self, x, k, taps, strides=None, is_transposed=False):
        """Without `strides`, the result has the extents of `x`."""
        r, c = self.r, self.shape(x)[1]
        groups = r.choice([1, 1, 1, math.gcd(c, k), self.draw_divisor(math.gcd(c, k))])
        dilations = self.per_axis(x, [1, 1, 1, 2])
        pads = [(n - 1) * dilation // 2 for n, dilation in zip(taps, dilations, strict=True)]
        if strides and r.random() < 0.3:
            pads = [r.randrange(n) for n in taps]
        strides = strides or [1] * len(taps)
        require(self.samples[-1][x].numel() * k // groups * math.prod(taps) <= self.max_work)
        channels = [c, k // groups] if is_transposed else [k, c // groups]
        operands = f"{x}, {self.weight(channels + taps, (c / groups * math.prod(taps)) ** -0.5)}"
        if r.random() < 0.6:
            operands += f", {self.weight([k])}"
        python = f"stride={strides}, padding={pads}, dilation={dilations}, groups={groups}"
        onnx = f"strides = {strides}, pads = {pads * 2}, dilations = {dilations}, group = {groups}"
        if not is_transposed:
            return self.emit(
                f"F.conv{len(taps)}d({operands}, {python})", f"Conv <{onnx}> ({operands})"
            )
        extra = [r.randrange(stride) for stride in strides]
        return self.emit(
            f"F.conv_transpose{len(taps)}d({operands}, {python}, output_padding={extra})",
            f"ConvTranspose <{onnx}, output_padding = {extra}> ({operands})",
        )

    def add_conv(self, x, is_transposed=False):
        k = self.shape(x)[1] if self.r.random() < 0.4 else self.draw_channels()
        taps = self.per_axis(x, [1, 2, 3, 3, 3, 5][: 8 - len(self.axes(x))])
        strides = self.per_axis(x, [1, 2, 2] if is_transposed else [1, 1, 1, 2])
        return self.conv(x, k, taps, strides, is_transposed)

    def add_conv_transpose(self, x):
        return self.add_conv(x, is_transposed=True)

    def add_residual(self, x):
        y = self.conv(x, self.shape(x)[1], self.per_axis(x, [1, 3, 3]))
        y = self.r.choice([self.add_activation, self.add_norm, lambda y: y])(y)
        return self.binary(y, "+", x)

    def add_activation(self, x):
        python, onnx = self.r.choice(ACTIVATIONS)
        return self.emit(python.format(x), f"{onnx} ({x})")

    def add_norm(self, x):
        r, shape, rank = self.r, self.shape(x), len(self.shape(x))
        kind, c = r.choice(["batch", "batch", "group", "instance", "layer"]), shape[1]
        # The variance of a few elements may be near 0, where rounding decides the result.
        require((c if kind == "layer" else math.prod(shape[2:])) >= 6)
        affine = f"{self.weight([c], is_positive=True)}, {self.weight([c])}"
        if kind == "batch":
            mean, variance = (self.weight([c], is_positive=b, prefix="s") for b in (False, True))
            is_training = self.is_training and r.random() < 0.8
            return self.emit(
                f"F.batch_norm({x}, {mean}, {variance}, {affine}, {is_training})",
                f"BatchNormalization ({x}, {affine}, {mean}, {variance})",
            )
        if kind == "group":
            groups = self.draw_divisor(c)
            return self.emit(
                f"F.group_norm({x}, {groups}, {affine})",
                f"GroupNormalization <num_groups = {groups}> ({x}, {affine})",
            )
        if kind == "instance":
            python = f"F.instance_norm({x}, None, None, {affine})"
            return self.emit(python, f"InstanceNormalization ({x}, {affine})")
        y = self.permute(x, [0, *range(2, rank), 1])
        y = self.emit(f"F.layer_norm({y}, [{c}], {affine})", f"LayerNormalization ({y}, {affine})")
        return self.permute(y, [0, rank - 1, *range(1, rank - 1)])

    def add_linear(self, x):
        c, k, rank = self.shape(x)[1], self.draw_channels(), len(self.shape(x))
        y = self.permute(x, [0, *range(2, rank), 1])
        w, b = self.weight([c, k], c**-0.5), self.weight([k])
        # A product of dense operands is no batched one.
        python = f"F.linear({y}.contiguous(), {w}.t(), {b})"
        y = self.emit(python, f"Add ({self.node(f'MatMul ({y}, {w})')}, {b})")
        return self.permute(y, [0, rank - 1, *range(1, rank - 1)])

    def add_pool(self, x):
        r, window, strides = self.r, self.per_axis(x, [2, 3]), self.per_axis(x, [1, 2, 2])
        pads = [r.randint(0, n // 2) for n in window]
        python = f"pool{len(window)}d({x}, {window}, {strides}, {pads}"
        onnx = f"kernel_shape = {window}, strides = {strides}, pads = {pads * 2}"
        require(all(n >= taps for n, taps in zip(self.shape(x)[2:], window, strict=True)))
        if r.random() < 0.5:
            return self.emit(f"F.max_{python})", f"MaxPool <{onnx}> ({x})")
        counts = r.randrange(2)
        return self.emit(
            f"F.avg_{python}, count_include_pad={bool(counts)})",
            f"AveragePool <{onnx}, count_include_pad = {counts}> ({x})",
        )

    def add_resize(self, x):
        r, axes = self.r, self.axes(x)
        python, onnx = "", 'mode = "nearest", nearest_mode = "floor"'
        coordinates = r.choice(["asymmetric", "half_pixel", "align_corners"])
        if coordinates != "asymmetric":
            mode, onnx = ["linear", "bilinear", "trilinear"][len(axes) - 1], 'mode = "linear"'
            python = f", mode='{mode}', align_corners={coordinates == 'align_corners'}"
        onnx = f'Resize <{onnx}, coordinate_transformation_mode = "{coordinates}"> ({x}, ""'
        if python and r.random() < 0.5:
            like = self.draw_partner(x, lambda *_: True)
            sizes = self.sizes([(x, 0), (x, 1), *((like, 2 + i) for i in axes)])[1]
            python = f"F.interpolate({x}, size={like}.shape[2:]{python})"
            return self.emit(python, f'{onnx}, "", {sizes})')
        scales = self.per_axis(x, [1.0, 2.0, 2.0, 3.0])
        python = f"F.interpolate({x}, scale_factor={scales}{python})"
        return self.emit(python, f"{onnx}, {self.constant([1.0, 1.0, *scales])})")

    def add_pad(self, x):
        mode = self.r.choice(["constant", "constant", "reflect", "replicate"])
        low, high = (self.per_axis(x, [0, 1, 1, 2]) for _ in range(2))
        amounts = [n for pair in reversed([*zip(low, high, strict=True)]) for n in pair]
        pads = self.constant([0, 0, *low, 0, 0, *high])
        return self.emit(
            f"F.pad({x}, {amounts}, '{mode}')",
            f'Pad <mode = "{mode.replace("replicate", "edge")}"> ({x}, {pads})',
        )

    def add_concat(self, x):
        dim = self.r.choice([1, 1, 1, 0, 2])
        parts = [x, self.draw_partner(x, lambda i, a, b: i == dim or a == b)]
        parts = ", ".join(self.r.sample(parts, 2))
        return self.emit(f"torch.cat([{parts}], {dim})", f"Concat <axis = {dim}> ({parts})")

    def add_slice(self, x):
        r, c = self.r, self.shape(x)[1]
        if r.random() < 0.5:
            unit = 8 if c % 8 == 0 and self.is_large else 1
            return self.slice(x, 1, *sorted(r.sample(range(0, c + 1, unit), 2)))
        dim = 2 + r.choice(self.axes(x))
        return self.slice(x, dim, r.randint(0, 2), r.choice([None, -1]), r.randint(1, 2))

    def add_transpose(self, x):
        require(len(self.axes(x)) > 1)
        return self.permute(
            x, [0, 1, *(2 + i for i in self.r.sample(self.axes(x), len(self.axes(x))))]
        )

    def add_change_of_rank(self, x):
        axes, c = [(x, 2 + i) for i in self.axes(x)], self.shape(x)[1]
        if len(axes) < 3 and self.r.random() < 0.5:
            depth = self.r.choice([n for n in (1, 2, 4) if c % (n * 8**self.is_large) == 0] or [1])
            return self.reshape(x, [(x, 0), c // depth, depth, *axes])
        require(len(axes) > 1)
        if self.r.random() < 0.5:
            return self.reshape(x, [(x, 0), c, *axes[:-2], -1])
        y = self.permute(x, [0, 2, 1, *range(3, 2 + len(axes))])
        return self.reshape(y, [-1, c, *axes[1:]])

    def add_channel_shuffle(self, x):
        axes, c = [(x, 2 + i) for i in self.axes(x)], self.shape(x)[1]
        groups = self.draw_divisor(c)
        y = self.reshape(x, [(x, 0), groups, c // groups, *axes])
        y = self.permute(y, [0, 2, 1, *range(3, 3 + len(axes))])
        return self.reshape(y, [(x, 0), c, *axes])

    def add_repeat(self, x):
        """A broadcast, which a reshape merges with the dimension on either side of it."""
        shape = [(x, dim) for dim in range(len(self.shape(x)))]
        dim = self.r.randrange(len(shape))
        new = dim + self.r.randrange(2)
        y = self.reshape(x, [*shape[:new], 1, *shape[new:]])
        python, onnx = self.sizes([*shape[:new], 2, *shape[new:]])
        y = self.emit(f"{y}.expand({python})", f"Expand ({y}, {onnx})")
        shape[1] = self.shape(x)[1] * (1 + (dim == 1))
        return self.reshape(y, [-1 if i == dim != 1 else e for i, e in enumerate(shape)])

    def add_scale_or_shift(self, x):
        shape = [self.shape(x)[1], *(1 for _ in self.axes(x))]
        w = self.weight(self.r.choice([shape, shape, [1, *shape], []]), is_positive=True)
        return self.binary(x, self.r.choice([*OPERATORS]), w)

    def add_binary(self, x):
        y = self.draw_partner(x, lambda _, a, b: a == b or 1 in (a, b))
        return self.binary(x, self.r.choice([*OPERATORS]), y)

    def add_reduction(self, x):
        rank = len(self.shape(x))
        dims = sorted(self.r.sample(range(rank), self.r.randint(1, rank - 1)))
        y = self.reduce(self.r.choice(["mean", "mean", "sum"]), x, dims)
        return y if self.r.random() < 0.3 else self.binary(x, self.r.choice("+-"), y)

    def add_softmax(self, x):
        dim = self.r.choice([1, -1])
        python, onnx = self.r.choice([("softmax", "Softmax"), ("log_softmax", "LogSoftmax")])
        return self.emit(f"{x}.{python}({dim})", f"{onnx} <axis = {dim}> ({x})")

    def add_squeeze_and_excitation(self, x):
        y = self.reduce("mean", x, [2 + i for i in self.axes(x)])
        y = self.conv(y, self.shape(x)[1], [1 for _ in self.axes(x)])
        return self.binary(x, "*", self.sigmoid(y))

    def add_gated_conv(self, x):
        k = self.draw_channels()
        y = self.conv(x, 2 * k, self.per_axis(x, [1, 3]))
        return self.binary(self.slice(y, 1, 0, k), "*", self.sigmoid(self.slice(y, 1, k, None)))

    def add_foreign_op(self, x):
        require(self.r.random() < 0.5)
        bounds = ", ".join(self.constant([n]) for n in (-1, -(1 << 62), 2, -1))
        return self.emit(f"flip_in_pytorch({x})", f"Slice ({x}, {bounds})")


class LongNetwork(Network):
    """For tiles and shards. It has more kinds of edges, and is not written in ONNX."""

    stretch = 3

    def add_foreign_op(self, x):
        raise Misfit

    def add_padded_conv(self, x):
        r, taps = self.r, self.per_axis(x, [2, 3, 4])
        mode = r.choice(["constant", "reflect", "replicate", "circular"])
        amounts = [n for k in reversed(taps) for n in r.choice([(k - 1, 0), (k // 2, k // 2)])]
        if r.random() < 0.3:
            x = self.emit(f"F.interpolate({x}, scale_factor=2)", "")
        value = ", 0.5" * (mode == "constant" and r.random() < 0.3)
        y = self.emit(f"F.pad({x}, {amounts}, '{mode}'{value})", "")
        w = self.weight([self.draw_channels(), self.shape(x)[1], *taps], 0.2)
        return self.emit(f"F.conv{len(taps)}d({y}, {w}, None, {self.per_axis(x, [1, 1, 3])})", "")

    def add_ceil_pool(self, x):
        r, taps = self.r, self.r.choice([2, 3, 4])
        window = f"{taps}, {r.randint(1, 3)}, {r.randint(0, taps // 2)}, ceil_mode=True"
        kind, counts = r.choice([("max", ""), ("avg", ""), ("avg", ", count_include_pad=False")])
        return self.emit(f"F.{kind}_pool{len(self.axes(x))}d({x}, {window}{counts})", "")


class LocalNetwork(LongNetwork):
    """For streams: no layer needs the whole of the last axis."""

    WHOLE = r"(group|instance)_norm|softmax\(-1|align_corners=True|size=|circular"

    def emit(self, python, onnx):
        require(not re.search(self.WHOLE, python))
        name = super().emit(python, onnx)
        require(self.shape(name)[-1] > 1)
        return name

    def reduce(self, kind, x, dims):
        require(len(self.shape(x)) - 1 not in dims)
        return super().reduce(kind, x, dims)

    def add_concat(self, x):
        y = super().add_concat(x)
        require(self.shape(y)[-1] == self.shape(x)[-1])
        return y

    def add_repeat(self, x):
        return self.emit(f"{x}.repeat_interleave(2, {self.r.choice([1, -1])})", "")

    add_transpose = add_change_of_rank = LongNetwork.add_foreign_op
