# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Writes a convolution with the layer after it, and checks their one kernel against NumPy."""

from dataclasses import dataclass

import harness
import numpy as np
import spatial
from reference import rounded

TEMPLATE = """
#all = affine_map<({pixel}, c) -> ({pixel}, c)>
#pixel = affine_map<({pixel}, c) -> ({pixel})>
#channel = affine_map<({pixel}, c) -> (c)>
#first = affine_map<({pixel}, c) -> (n, c, {point})>
func.func @main(%x: {x}, %w: {w}, %bias: {b}, %inner: {h}, %v: {v}, %outer: {y}) -> ({results}) {{
  %a = math.absf %x : {x}
  %c = convnd.conv {input}, %w layout {input_layout} x [(g, k), {axes}, c] -> [n, {axes}, (g, k)]
      groups {groups} strides {strides} padding {padding} : ({x}, {w}) -> {h}
  %h = linalg.generic {{iterator_types = {parallel}, indexing_maps = [#all, #channel, #all, #all]}}
      ins(%c, %bias, %inner : {h}, {b}, {h}) outs(%c : {h}) {{
  ^bb0(%in: {type}, %b: {wide}, %r: {type}, %old: {type}):
    %0 = {extend} %in : {type} to {wide}
    %quotient = arith.divf %0, %b : {wide}
    %sine = math.sin %quotient : {wide}
    %1 = arith.addf {activation}, %b : {wide}
    %plain = {truncate} %1 : {wide} to {type}
    %sum = arith.addf %plain, %r : {type}
    linalg.yield {between} : {type}
  }} -> {h}
  {follower}
  %sum = arith.addf %f, %outer : {y}
  {ending}
}}
"""
CONV = """%f = convnd.conv %h, %v layout [n, {axes}, (g, c)] x [(g, k), {axes}, c] -> {result_layout}
      groups {next_groups} strides {next_strides} dilations {dilations} padding {pads}
      : ({h}, {v}) -> {y}"""
POOL = """%f = convnd.pool {kind} %h layout [n, {axes}, c] window {window} strides {next_strides}
      padding {pads} : ({h}) -> {y}"""
NORM = """%mean, %variance = convnd.moments %h over [{last}] : {h}
  %empty = tensor.empty() : {y}
  %f = linalg.generic {{iterator_types = {parallel},
      indexing_maps = [#all, #pixel, #pixel, {result_map}]}}
      ins(%h, %mean, %variance : {h}, {of_pixels}, {of_pixels}) outs(%empty : {y}) {{
  ^bb0(%in: {type}, %m: f32, %s: f32, %old: {type}):
    %0 = {extend} %in : {type} to f32
    %1 = arith.subf %0, %m : f32
    %2 = math.rsqrt %s : f32
    %3 = arith.mulf %1, %2 : f32
    %4 = {truncate} %3 : f32 to {type}
    linalg.yield %4 : {type}
  }} -> {y}"""
RETURN = "return {result} : {y}"
MOMENTS = """%m, %s = convnd.moments {result} over {image} : {y}
  return {result}, %m, %s : {results}"""
# A sum on the edge of two values between the layers may round the other way.
TOLERANCES = {"bf16": 2**-6, "f16": 2**-9, "f32": 2**-16, "f64": 2**-40}


def convolve(x, w, groups, stride, dilation, pads):
    """Channels last, with the same window on each axis."""
    x = np.pad(x, [(0, 0), *[pads] * (x.ndim - 2), (0, 0)])
    span = (w.shape[1] - 1) * dilation

    def multiply(x, w, tap):
        sizes = zip(tap, x.shape[1:-1], strict=True)
        window = (slice(t * dilation, t * dilation + size - span, stride) for t, size in sizes)
        return x[:, *window] @ w[:, *tap].T

    parts = zip(np.split(x, groups, -1), np.split(w, groups), strict=True)
    taps = list(np.ndindex(w.shape[1:-1]))
    return np.concatenate([sum(multiply(*part, tap) for tap in taps) for part in parts], -1)


@dataclass
class Pair:
    # Its parameters besides `pair`. Without any, one of the listed schedules is drawn.
    schedule: str
    sizes: tuple = (19, 21)
    n: int = 2
    type: str = "f16"
    # How many of the first dimensions, short of the channels.
    dynamic: int = 0
    family: str = ""
    chip: str = ""

    # The leader, with its channels in a group before and after it.
    c: int = 32
    k: int = 32
    groups: int = 1
    taps: int = 3
    stride: int = 1
    input_is_first: bool = False
    has_prologue: bool = False
    has_long_epilogue: bool = False
    has_inner_residual: bool = False

    # The follower: "conv", "max", "average" or "norm". `outputs` are those of a group.
    follower: str = "conv"
    outputs: int = 40
    next_groups: int = 1
    window: int = 1
    next_stride: int = 1
    dilation: int = 1
    pads: tuple = (0, 0)
    result_is_first: bool = False
    has_outer_residual: bool = True
    has_moments: bool = False

    @property
    def wide(self):
        return "f64" if self.type == "f64" else "f32"

    def follow(self, h, v):
        if self.follower == "conv":
            return convolve(h, v, self.next_groups, self.next_stride, self.dilation, self.pads)
        if self.follower == "norm":
            return (h - h.mean(-1, keepdims=True)) / h.std(-1, keepdims=True)
        windows = [spatial.Window(self.window, self.next_stride, 1, *self.pads)] * len(self.sizes)
        return np.moveaxis(spatial.pool(np.moveaxis(h, -1, 1), self.follower, windows), 1, -1)

    def write(self, x, w, h, v, y):
        """Takes the shapes, channels last. The compiler drops the ops that a case does not use."""
        rank = len(self.sizes)
        axes, point = ", ".join(map(str, range(rank))), ", ".join("hij"[:rank])

        def tensor(shape, dynamic=self.dynamic, is_first=False, type_=self.type):
            sizes = ["?" if i < dynamic else size for i, size in enumerate(shape[:-1])]
            sizes.insert(1 if is_first else len(sizes), shape[-1])
            return f"tensor<{'x'.join(map(str, [*sizes, type_]))}>"

        def layout(channels, is_first):
            return f"[n, {channels}, {axes}]" if is_first else f"[n, {axes}, {channels}]"

        result = tensor(y, is_first=self.result_is_first)
        totals = [tensor((self.n, y[-1]), type_="f32")] * 2 * self.has_moments
        is_wide = self.type == self.wide
        names = {
            "x": tensor(x, is_first=self.input_is_first),
            "w": tensor(w, 0),
            "b": tensor(h[-1:], type_=self.wide),
            "h": tensor(h),
            "v": tensor(v, 0),
            "y": result,
            "of_pixels": tensor(h[:-1], type_="f32"),
            "results": ", ".join([result, *totals]),
            "type": self.type,
            "wide": self.wide,
            "extend": "arith.bitcast" if is_wide else "arith.extf",
            "truncate": "arith.bitcast" if is_wide else "arith.truncf",
            "axes": axes,
            "point": point,
            "pixel": f"n, {point}",
            "parallel": ["parallel"] * (rank + 2),
            "last": rank + 1,
            "image": list(range(1, rank + 1)),
            "input": "%a" if self.has_prologue else "%x",
            "input_layout": layout("(g, c)", self.input_is_first),
            "groups": self.groups,
            "strides": [self.stride] * rank,
            "padding": [[self.taps // 2] * 2] * rank,
            "activation": "%sine" if self.has_long_epilogue else "%quotient",
            "between": "%sum" if self.has_inner_residual else "%plain",
            "kind": self.follower,
            "next_groups": self.next_groups,
            "window": [self.window] * rank,
            "next_strides": [self.next_stride] * rank,
            "dilations": [self.dilation] * rank,
            "pads": [list(self.pads)] * rank,
            "result_layout": layout("(g, k)", self.result_is_first),
            "result_map": "#first" if self.result_is_first else "#all",
            "result": "%sum" if self.has_outer_residual else "%f",
        }
        follower = {"conv": CONV, "norm": NORM}.get(self.follower, POOL).format(**names)
        ending = (MOMENTS if self.has_moments else RETURN).format(**names)
        return TEMPLATE.format(follower=follower, ending=ending, **names).replace("'", '"')


def evaluate(pair, rng):
    """Gives the function, its arguments, and for each result its value and its terms' size."""
    rank, channels = len(pair.sizes), pair.groups * pair.k

    def round_(array):
        return rounded(array, pair.type).astype(np.float64)

    def draw(*shape, scale=1):
        return round_(rng.normal(size=shape) * scale)

    def draw_filter(outputs, taps, inputs):
        return draw(outputs, *[taps] * rank, inputs, scale=(taps**rank * inputs) ** -0.5)

    x = draw(pair.n, *pair.sizes, pair.groups * pair.c)
    w = draw_filter(channels, pair.taps, pair.c)
    v = draw_filter(pair.next_groups * pair.outputs, pair.window, channels // pair.next_groups)
    # So the epilogue gives neither 0 for padding, nor a finite number past the last channel.
    bias = rounded(rng.uniform(1, 2, channels), pair.wide)
    source = np.abs(x) if pair.has_prologue else x
    h = round_(convolve(source, w, pair.groups, pair.stride, 1, (pair.taps // 2,) * 2)) / bias
    inner = draw(*h.shape)
    h = round_((np.sin(h) if pair.has_long_epilogue else h) + bias)
    f = pair.follow(round_(h + inner * pair.has_inner_residual), v)
    outer = draw(*f.shape) * pair.has_outer_residual

    text = pair.write(x.shape, w.shape, h.shape, v.shape, f.shape)
    if pair.input_is_first:
        x = np.moveaxis(x, -1, 1)
    if pair.result_is_first:
        f, outer = np.moveaxis(f, -1, 1), np.moveaxis(outer, -1, 1)
    results = [(f + outer, np.abs(f) + np.abs(outer))]
    if pair.has_moments:
        image = tuple(range(1, rank + 1))
        results += [(m, np.abs(m)) for m in ((f + outer).mean(image), (f + outer).var(image))]
    x, w, inner, v, outer = (rounded(array, pair.type) for array in (x, w, inner, v, outer))
    return text, [x, w, bias, inner, v, outer], results


def check(options, pair, number, only_assembles=False):
    text, arguments, results = evaluate(pair, np.random.default_rng([options.seed, number]))
    flags = [f"--chip={pair.chip}"] * bool(pair.chip)
    flags += ["--fast-math"] * (pair.family == "winograd")
    parameters = ", ".join(filter(None, ["pair = 1", pair.schedule]))
    schedule = [f"--schedule={pair.family}({parameters})"]
    if only_assembles:
        return harness.assemble(options, text, schedule)
    if not pair.schedule:
        with harness.make_folder(options) as folder:
            (folder / "case.mlir").write_text(text)
            schedule = harness.draw_schedule(options, folder / "case.mlir", schedule + flags)
        # On a GPU, no tile may fit.
        if not schedule and options.target != "cpu":
            return None
        if not schedule:
            raise harness.Failure(f"no schedule is listed for {pair}")
    try:
        found = harness.run(options, text, arguments, schedule + flags, len(results))
        for ours, (expected, size) in zip(found, results, strict=True):
            error = np.abs(ours.view(arguments[0].dtype).astype(np.float64) - expected)
            if not (error <= TOLERANCES[pair.type] * (size + 1)).all():
                raise harness.Failure(f"off by {error.max():.2g}")
    except harness.Failure as failure:
        raise harness.Failure(f"{failure}\n    {pair} {schedule}") from None
