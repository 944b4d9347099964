# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Turns a convolution into a function, its arguments and the results that it must give."""

import math
from dataclasses import dataclass, field

import numpy as np
from reference import DTYPES, Conv, is_float, rounded, ulp


@dataclass
class Program:
    conv: Conv
    # Pairs of a tensor (0 input, 1 filter) and a role whose extent is left to run time.
    dynamic: set = field(default_factory=set)
    # Of "scale", "residual" and "relu" on floats, or "requantise" on integers.
    epilogue: tuple = ()
    # Small whole numbers make every sum exact, so the result has to be the rounded sum.
    whole_numbers: bool = False
    flags: list = field(default_factory=list)


def tensor_type(shape, type_):
    return "tensor<" + "".join(f"{size}x" for size in shape) + type_ + ">"


def random_array(rng, shape, type_, scale=1.0, whole_numbers=False):
    # A huge array repeats with a prime period, so a wrong offset still finds another value.
    size = min(math.prod(shape), 16_777_213)
    if not is_float(type_):
        limits = np.iinfo(np.int16 if type_ == "i32" else DTYPES[type_])
        values = rng.integers(limits.min, limits.max + 1, size)
    elif whole_numbers:
        values = rng.integers(-3, 4, size).astype(np.float64)
    else:
        values = rng.uniform(-scale, scale, size)
    return np.resize(rounded(values, type_), shape)


def layout_text(layout):
    dims = (f"({', '.join(dim)})" if len(dim) > 1 else str(dim[0]) for dim in layout)
    return "[" + ", ".join(dims) + "]"


class Function:
    """`text` and `arguments` to run, and `check` for what comes back."""

    def __init__(self, program, rng):
        self.program, self.conv, self.rng = program, program.conv, rng
        self.signature, self.arguments, self.body = [], [], []
        conv, whole = self.conv, program.whole_numbers
        x = random_array(rng, conv.shape(0), conv.types[0], 1, whole)
        w = random_array(rng, conv.shape(1), conv.types[1], 2 / math.sqrt(conv.terms + 1), whole)
        b = random_array(rng, [conv.g * conv.k], conv.bias_type, 1, whole) if conv.bias else None
        self.add_conv(x, w, b)

        self.pixels = conv.choose_pixels(rng)
        self.expected, sizes = conv.sums(x, w, b, self.pixels)
        self.tolerance = conv.tolerance(self.expected, sizes)
        if whole and not program.epilogue and sizes.max(initial=0) < 2**13:
            self.expected = rounded(self.expected, self.type).astype(np.float64)
            self.tolerance = np.zeros_like(sizes)
        for step in program.epilogue:
            getattr(self, "add_" + step)()

    @property
    def text(self):
        result = tensor_type(self.shape, self.type)
        lines = [*self.body, f"return {self.value} : {result}"]
        body = "".join(f"  {line}\n" for line in lines)
        return f"func.func @main({', '.join(self.signature)}) -> {result} {{\n{body}}}\n"

    def argument(self, array, type_):
        name = f"%arg{len(self.arguments)}"
        self.signature.append(f"{name}: {type_}")
        self.arguments.append(array)
        return name

    def declared_shape(self, tensor):
        def is_dynamic(role):
            sources = [tensor] if tensor < 2 else [0, 1]
            given = (
                tensor == 2 and isinstance(role, int) and self.conv.axes[role].extent is not None
            )
            return any((source, role) in self.program.dynamic for source in sources) or given

        layout, shape = self.conv.layouts[tensor], self.conv.shape(tensor)
        return ["?" if any(map(is_dynamic, d)) else s for d, s in zip(layout, shape, strict=True)]

    def zero_point(self, point, types):
        if np.ndim(point):
            types.append(tensor_type(point.shape, self.conv.types[1]))
            return self.argument(rounded(point, self.conv.types[1]), types[-1])
        if self.rng.random() < 0.5:
            return str(point)
        types.append(["i32", "tensor<i32>", "tensor<1xi32>"][self.rng.integers(3)])
        return self.argument(np.full([1] * types[-1].count("1x"), point, np.int32), types[-1])

    def clauses(self, types):
        """Each clause that is needed, and now and then one that spells out its default."""
        conv, axes = self.conv, self.conv.axes
        lists = {
            "strides": ([a.stride for a in axes], 1),
            "dilations": ([a.dilation for a in axes], 1),
            "padding": ([[a.lo, a.hi] for a in axes], [0, 0]),
            "input_dilations": ([a.input_dilation for a in axes], 1),
            "input_repeats": ([a.repeat for a in axes], 1),
            "padding_modes": ([a.mode for a in axes], "constant"),
        }
        for name, (values, default) in lists.items():
            if any(value != default for value in values) or self.rng.random() < 0.1:
                yield f"{name} [{', '.join(map(str, values))}]"
        is_implied = conv.g == 1 or any(("g",) in layout for layout in conv.layouts[:2])
        if not is_implied or self.rng.random() < 0.3:
            yield f"groups {conv.g}"
        if any(a.reverse for a in axes):
            yield f"reverse {[i for i, a in enumerate(axes) if a.reverse]}"
        if conv.padding_value:
            yield f"padding_value {conv.padding_value}"
        if any(np.any(point) for point in conv.zero_points):
            yield f"zero_points [{', '.join(self.zero_point(p, types) for p in conv.zero_points)}]"
        if any(a.extent is not None for a in axes):
            values = (self.argument(np.int64(a.extent), "index") for a in axes)
            yield f"extents [{', '.join(values)}]"

    def add_conv(self, x, w, b):
        conv = self.conv
        types = [tensor_type(self.declared_shape(i), conv.types[i]) for i in (0, 1)]
        operands = [self.argument(x, types[0]), self.argument(w, types[1])]
        if b is not None:
            size = "?" if (1, "k") in self.program.dynamic else len(b)
            types.append(tensor_type([size], conv.bias_type))
            operands.append(self.argument(b, types[2]))
        clauses = list(self.clauses(types))
        self.rng.shuffle(clauses)
        self.value, self.shape, self.type = "%y", self.declared_shape(2), conv.types[2]
        layouts = "{} x {} -> {}".format(*map(layout_text, conv.layouts))
        self.op = " ".join(["convnd.conv", ", ".join(operands), "layout", layouts, *clauses])
        self.op += f" : ({', '.join(types)}) -> {tensor_type(self.shape, self.type)}"
        self.body.append(f"%y = {self.op}")

    def add_generic(self, lines, extra=None, dims=None, type_=None):
        """An elementwise op whose `lines` make %r from %a, and from %e, an element of `extra`."""
        name, type_ = f"%v{len(self.body)}", type_ or self.type
        every, own = range(len(self.shape)), tensor_type(self.shape, self.type)
        sizes = []
        for dim in (dim for dim in every if self.shape[dim] == "?"):
            sizes.append(f"{name}_size{dim}")
            self.body.append(f"{name}_dim{dim} = arith.constant {dim} : index")
            self.body.append(f"{sizes[-1]} = tensor.dim {self.value}, {name}_dim{dim} : {own}")
        result = tensor_type(self.shape, type_)
        self.body.append(f"{name}_init = tensor.empty({', '.join(sizes)}) : {result}")

        inputs, types, used, block = [self.value], [own], [every], [f"%a: {self.type}"]
        if extra is not None:
            types.append(tensor_type([self.shape[dim] for dim in dims], self.type))
            inputs.append(self.argument(extra, types[-1]))
            used.append(dims)
            block.append(f"%e: {self.type}")
        names = [", ".join(f"d{dim}" for dim in dims) for dims in [*used, every]]
        maps = ", ".join(f"affine_map<({names[0]}) -> ({results})>" for results in names)
        iterators = ", ".join('"parallel"' for _ in every)
        self.body += [
            f"{name} = linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}",
            f"    ins({', '.join(inputs)} : {', '.join(types)}) outs({name}_init : {result}) {{",
            f"^bb0({', '.join(block)}, %unused: {type_}):",
            *(f"  {line}" for line in lines),
            f"  linalg.yield %r : {type_}",
            f"}} -> {result}",
        ]
        self.value, self.type = name, type_

    def add_binary(self, op, dims):
        """Combines the result with a new argument that spans `dims`, and gives its elements."""
        shape = self.conv.shape(2)
        extra = random_array(self.rng, [shape[dim] for dim in dims], self.type)
        self.add_generic([f"%r = arith.{op} %a, %e : {self.type}"], extra, dims)
        spread = extra.reshape([size if dim in dims else 1 for dim, size in enumerate(shape)])
        return self.conv.at_pixels(np.broadcast_to(spread, shape), self.pixels).astype(np.float64)

    def add_scale(self):
        dims = [i for i, dim in enumerate(self.conv.layouts[2]) if "g" in dim or "k" in dim]
        scale = self.add_binary("mulf", dims)
        self.expected = self.expected * scale
        self.tolerance = self.tolerance * np.abs(scale) + ulp(self.expected, self.type)

    def add_residual(self):
        self.expected = self.expected + self.add_binary("addf", range(len(self.shape)))
        self.tolerance = self.tolerance + ulp(self.expected, self.type)

    def add_relu(self):
        zero = f"%zero = arith.constant 0.0 : {self.type}"
        self.add_generic([zero, f"%r = arith.maximumf %a, %zero : {self.type}"])
        self.expected = np.maximum(self.expected, 0)

    def add_requantise(self):
        # A power of two leaves one right answer.
        scale = 2.0 ** -round(7 + math.log2(self.conv.terms + 1) / 2)
        lines = [
            f"%scale = arith.constant {scale:.20f} : f32",
            "%least = arith.constant -128.0 : f32",
            "%most = arith.constant 127.0 : f32",
            "%0 = arith.sitofp %a : i32 to f32",
            "%1 = arith.mulf %0, %scale : f32",
            "%2 = math.roundeven %1 : f32",
            "%3 = arith.maximumf %2, %least : f32",
            "%4 = arith.minimumf %3, %most : f32",
            "%r = arith.fptosi %4 : f32 to i8",
        ]
        self.add_generic(lines, type_="i8")
        self.expected = np.clip(np.rint(self.expected.astype(np.float32) * scale), -128, 127)

    def check(self, result):
        """What is wrong with a result, if anything."""
        shape, dtype = self.conv.shape(2), rounded(0, self.type).dtype
        if (result.shape, result.dtype) != (shape, dtype):
            return f"got {result.dtype}{list(result.shape)}, expected {dtype}{list(shape)}"
        actual = self.conv.at_pixels(result, self.pixels).astype(np.float64)
        excess = np.nan_to_num(np.abs(actual - self.expected) - self.tolerance, nan=np.inf)
        if not (excess > 0).any():
            return None
        worst = pixel, g, k = np.unravel_index(excess.argmax(), excess.shape)
        n, *o = self.pixels[:, pixel].tolist()
        return (
            f"{(excess > 0).sum()} of {excess.size} wrong; at n={n} g={g} k={k} o={o} got "
            f"{actual[worst]:.9g}, expected {self.expected[worst]:.9g} "
            f"within {self.tolerance[worst]:.3g}"
        )
