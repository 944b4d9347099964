# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A norm and an activation before a convolution, and a reduction after it, against NumPy.

The schedules take each way in which a GPU kernel runs those itself. On another target the same
blocks run with the cost model's schedules, or on the CPU with staging that runs the prologue.
"""

# RUN: %python %s --target=simulator --flags=--chip=sm_90a
# RUN: %python %s --target=simulator --flags=--chip=sm_80 --unscheduled=3
# RUN: %python %s --target=simulator --flags=--chip=sm_80 --family=staged
# RUN: %python %s --target=simulator --flags=--chip=gfx942 --family=staged --only=0
# RUN: %python %s --target=simulator --flags=--chip=sm_120a --only=0
# RUN: %python %s --target=simulator --flags=--chip=sm_100a+tcgen05 --only=0
# RUN: %if vulkan %{ %python %s --target=vulkan --family=staged --only=1 %}
# RUN: %python %s --target=cpu --unscheduled=4
# RUN: %python %s --target=cpu --staged=along_k --flags=--guard-pages
# RUN: %if ptxas %{ %python %s --target=cuda --assemble %}
# RUN: %if cuda %{ %python %s --target=cuda --twice %}

from dataclasses import dataclass, replace
from functools import partial

import harness
import numpy as np
from networks import NumPyLayers
from reference import rounded

MOMENTS = "%r0, %r1 = convnd.moments %y over {dims} : !y"
SUM_AND_MAX = """
  %zeros = arith.constant dense<0.0> : !r
  %lows = arith.constant dense<0xFF800000> : !r
  %r0, %r1 = linalg.generic {{indexing_maps = [#all, #kept, #kept], iterator_types = {loops}}}
      ins(%y : !y) outs(%zeros, %lows : !r, !r) {{
  ^bb0(%v: {type}, %s: f32, %m: f32):
    %wide = arith.extf %v : {type} to f32
    %sum = arith.addf %s, %wide : f32
    %max = arith.maximumf %m, %wide : f32
    linalg.yield %sum, %max : f32, f32
  }} -> (!r, !r)
"""
# The two sums of a norm's gradient, each in an op of its own.
SUM_AND_DOT = """
  %zeros = arith.constant dense<0.0> : !r
  %r0 = linalg.generic {{indexing_maps = [#all, #kept], iterator_types = {loops}}}
      ins(%y : !y) outs(%zeros : !r) {{
  ^bb0(%v: {type}, %s: f32):
    %wide = arith.extf %v : {type} to f32
    %sum = arith.addf %s, %wide : f32
    linalg.yield %sum : f32
  }} -> !r
  %r1 = linalg.generic {{indexing_maps = [#all, #all, #kept], iterator_types = {loops}}}
      ins(%y, %residual : !y, !y) outs(%zeros : !r) {{
  ^bb0(%u: {type}, %v: {type}, %s: f32):
    %a0 = arith.extf %u : {type} to f32
    %a1 = arith.extf %v : {type} to f32
    %product = arith.mulf %a0, %a1 : f32
    %sum = arith.addf %s, %product : f32
    linalg.yield %sum : f32
  }} -> !r
"""
TEMPLATE = """
!x = {x}
!w = {w}
!y = {y}
!r = {r}
!s = {s}
!b = {b}
#all = affine_map<{point} -> {point}>
#kept = affine_map<{point} -> ({kept})>
func.func @main(%x: !x, %scale: !s, %shift: !b, %w: !w, %residual: !y) -> (!y, !r, !r) {{
  %a = linalg.generic {{iterator_types = {parallel}, indexing_maps = [
      #all, affine_map<{point} -> ({scaled})>, affine_map<{point} -> (c)>, #all]}}
      ins(%x, %scale, %shift : !x, !s, !b) outs(%x : !x) {{
  ^bb0(%v: {type}, %s: f32, %b: f32, %old: {type}):
    %zero = arith.constant 0.0 : f32
    %0 = arith.extf %v : {type} to f32
    %1 = math.fma %0, %s, %b : f32
    %2 = arith.maximumf %1, %zero : f32
    %3 = arith.truncf %2 : f32 to {type}
    linalg.yield %3 : {type}
  }} -> !x
  %c = convnd.conv %a, %w layout [n, {axes}, (g, c)] x [(g, k), {axes}, c] -> [n, {axes}, (g, k)]
      groups {groups} strides {strides} input_dilations {spacings} padding {padding} : (!x, !w) -> !y
  %y = arith.addf %c, %residual : !y
  {reduction}
  return %y, %r0, %r1 : !y, !r, !r
}}
"""


@dataclass
class Block:
    schedule: str
    sizes: tuple = (34, 32)
    n: int = 2
    c: int = 40
    k: int = 32
    taps: int = 3
    stride: int = 1
    spacing: int = 1
    groups: int = 1
    type: str = "f16"
    # What the scale runs along: the channels, the images too, or the pixels.
    scaled: str = "n, c"
    by_image: bool = True
    reduction: str = MOMENTS
    is_dynamic: bool = False
    family: str = "wgmma"

    def convolve(self, a, w):
        rank = len(self.sizes)
        spaced = np.zeros((self.n, *((s - 1) * self.spacing + 1 for s in self.sizes), a.shape[-1]))
        spaced[:, *[slice(None, None, self.spacing)] * rank] = a
        pairs = zip(np.split(spaced, self.groups, -1), np.split(w, self.groups), strict=True)
        parts = [NumPyLayers.conv(np.moveaxis(x, -1, 1), np.moveaxis(f, -1, 1)) for x, f in pairs]
        return np.moveaxis(np.concatenate(parts, 1), 1, -1)[
            :, *[slice(None, None, self.stride)] * rank
        ]

    def write(self, arguments, reduced):
        rank = len(self.sizes)
        names = ["n", *"hij"[:rank], "c"]
        kept = [name for dim, name in enumerate(names) if dim not in reduced]
        y = dict(zip(names, arguments[-1].shape, strict=True))

        def tensor(shape, along, type_):
            unknown = set(names[:-1]) if self.is_dynamic else set()
            sizes = ["?" if name in unknown else s for s, name in zip(shape, along, strict=True)]
            return f"tensor<{'x'.join(map(str, [*sizes, type_]))}>"

        x, scale, shift, w, residual = (array.shape for array in arguments)
        loops = ["reduction" if dim in reduced else "parallel" for dim in range(rank + 2)]
        return TEMPLATE.format(
            x=tensor(x, names, self.type),
            w=tensor(w, "w" * len(w), self.type),
            y=tensor(residual, names, self.type),
            r=tensor([y[name] for name in kept], kept, "f32"),
            s=tensor(scale, self.scaled.split(", "), "f32"),
            b=tensor(shift, "c", "f32"),
            point=f"({', '.join(names)})",
            kept=", ".join(kept),
            scaled=self.scaled,
            parallel=["parallel"] * (rank + 2),
            type=self.type,
            axes=", ".join(map(str, range(rank))),
            groups=self.groups,
            strides=[self.stride] * rank,
            spacings=[self.spacing] * rank,
            padding=[[self.taps // 2] * 2] * rank,
            reduction=self.reduction.format(dims=reduced, loops=loops, type=self.type),
        ).replace("'", '"')


def check(options, block, number):
    rng, rank = np.random.default_rng([options.seed, number]), len(block.sizes)
    x = rounded(rng.normal(size=(block.n, *block.sizes, block.groups * block.c)), block.type)
    names, along = ["n", *"hij"[:rank], "c"], block.scaled.split(", ")
    spread = [size if name in along else 1 for name, size in zip(names, x.shape, strict=True)]
    scale = rng.uniform(0.5, 2, spread).astype(np.float32)
    # The prologue of 0 is not 0, so padding that passed through it would show.
    shift = rng.uniform(0.5, 1, x.shape[-1]).astype(np.float32)
    shape = (block.groups * block.k, *[block.taps] * rank, block.c)
    w = rounded(rng.normal(size=shape) * np.prod(shape[1:]) ** -0.5, block.type)

    a = rounded(np.maximum(x.astype(np.float64) * scale + shift, 0), block.type)
    sums = block.convolve(a.astype(np.float64), w.astype(np.float64))
    # Each image has a mean of its own, far from 0.
    offset = 20 * np.arange(1, block.n + 1).reshape(-1, *[1] * (rank + 1))
    residual = rounded(rng.normal(size=sums.shape) + offset, block.type)
    reduced = list(range(block.by_image, rank + 1))
    scale = scale.reshape([x.shape[names.index(name)] for name in along])
    arguments = [x, scale, shift, w, residual]
    text = block.write(arguments, reduced)
    flags = [] if options.unscheduled else [f"--schedule={block.family}({block.schedule})"]
    if options.staged:
        flags = [f"--schedule={options.staged}(prologue = 1)"]
    if options.assemble:
        return harness.assemble(options, text, flags) if block.family == "wgmma" else None

    y, *totals = harness.run(options, text, arguments, flags, results=3)
    y = y.view(x.dtype).astype(np.float64)
    step = 2**-7 if block.type == "bf16" else 2**-10
    expected = [sums + residual.astype(np.float64)]
    # The terms are the rounded results, so those give a tight reference.
    reductions = {
        MOMENTS: (np.mean, np.var),
        SUM_AND_MAX: (np.sum, np.max),
        SUM_AND_DOT: (np.sum, lambda y, axes: np.sum(y * residual.astype(np.float64), axes)),
    }[block.reduction]
    expected += [reduce(y, tuple(reduced)) for reduce in reductions]
    for got, want, tolerance in zip([y, *totals], expected, [step, 1e-5, 1e-5], strict=True):
        if not np.allclose(got, want, rtol=tolerance, atol=0):
            raise harness.Failure(f"{block}: off by {np.abs(got / want - 1).max():.2g}")


BOTH = "prologue = 1, combine = 1"
Depthwise = partial(Block, family="direct", groups=12, c=1, k=1)
CASES = [
    Block(f"{BOTH}, taps = 9, c = 32", type="bf16", k=96),
    Block(f"{BOTH}, taps = 3, blocks = 2", is_dynamic=True, sizes=(13, 21)),
    Block(
        f"{BOTH}, im2col = 1, c = 64", sizes=(19, 21), n=3, by_image=False, reduction=SUM_AND_MAX
    ),
    Block(f"{BOTH}, im2col = 1, blocks = 1", sizes=(1088,), taps=1, k=8, scaled="n, h"),
    Block(f"{BOTH}, taps = 9, c = 16", c=16, reduction=SUM_AND_DOT),
    # No term is masked.
    Block("prologue = 2, combine = 1, taps = 9, blocks = 2, consumers = 2", (32, 32), c=16, k=128),
    Block(f"{BOTH}, taps = 9, c = 16", sizes=(65, 64), stride=2, c=16, n=1, scaled="c"),
    Block(f"{BOTH}, taps = 27, resident = 1, c = 16", sizes=(9, 10, 12), c=16, k=16),
    Block(f"{BOTH}, g = 2, c = 16, k = 16", groups=4, c=16, k=16),
    Block(f"{BOTH}, g = 1, c = 32", groups=2, c=24, k=24),
    # Phases of unequal length, as tiles and as columns.
    Block(f"{BOTH}, unfold0 = 1, unfold1 = 1", sizes=(17, 18), spacing=2, c=16),
    Block(f"{BOTH}, unfold0 = 2, unfold1 = 2", sizes=(17, 18), spacing=2, c=16),
    Block("combine = 1, merge = 2", groups=4, c=8, k=8),
    Block("prologue = 1, split = 3", sizes=(6, 7)),
    Depthwise(f"{BOTH}, g = 2, o0 = 4, o1 = 3, unroll = 2"),
    Depthwise(f"{BOTH}, g = 4, n = 2, o1 = 4", n=3, by_image=False, reduction=SUM_AND_DOT),
    Depthwise(f"{BOTH}, g = 2, n = 2, o0 = 2", sizes=(17, 18), n=3, spacing=2, scaled="n, h"),
    Depthwise(f"{BOTH}, g = 8, o0 = 2, o1 = 2", stride=2, is_dynamic=True, type="bf16"),
]
STAGED_CASES = [
    Block(f"{BOTH}, taps = 3", type="bf16", k=96),
    Block(BOTH, sizes=(19, 21), n=3, k=20, by_image=False, reduction=SUM_AND_MAX),
    Block(BOTH, is_dynamic=True, sizes=(13, 21)),
    Block(BOTH, sizes=(1088,), taps=1, k=8, scaled="n, h"),
    Block(BOTH, groups=2, c=6, k=24, sizes=(65, 64), stride=2, n=1, scaled="c"),
    # The last phase has a tile less than the first.
    Block(f"{BOTH}, pixels = 64, k = 32", sizes=(17, 18), spacing=2, c=16),
    Block("combine = 1, merge = 2", groups=4, c=8, k=8),
    Block("prologue = 1, split = 3", sizes=(6, 7)),
]

parser = harness.make_parser(__doc__)
parser.add_argument("--unscheduled", type=int, metavar="N", help="run N cases, with no schedule")
parser.add_argument("--staged", metavar="FAMILY", help="the family of the CPU's schedules")
parser.add_argument("--family", choices=["staged"], help="run that family's cases instead")
parser.add_argument("--assemble", action="store_true", help="only check what ptxas says")
options = parser.parse_args()
if options.family == "staged":
    CASES = [replace(block, family="staged") for block in STAGED_CASES]
cases = enumerate(CASES[: options.unscheduled])
harness.run_cases(options, {i: partial(check, options, block, i) for i, block in cases})
