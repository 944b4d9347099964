# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A convolution and the convolution, pool or norm after it, in one kernel, against NumPy.

The cases take each way of running a pair. The draws have random sizes, and any listed schedule.
"""

# RUN: %python %s --target=simulator --flags=--chip=sm_90a --no-verify --draws=3
# RUN: %python %s --target=simulator --flags=--chip=sm_120a --no-verify --only=4
# RUN: %python %s --target=simulator --family=staged --no-verify --draws=2
# RUN: %if vulkan %{ %python %s --target=vulkan --family=staged --no-verify --chips=generic \
# RUN:   --wrap=%root/test/Inputs/validated %}
# RUN: %if wgpu && vulkan %{ %python %s --target=vulkan --host=wgpu --family=staged --chips=generic \
# RUN:   --only=2 %}
# RUN: %if ptxas %{ %python %s --target=cuda --assemble --only=1 %}
# RUN: %if cuda %{ %python %s --target=cuda --twice --draws=40 %}
# RUN: %if cuda %{ %python %s --target=cuda --family=staged --chips=sm_80 --twice --draws=20 %}

import random
from dataclasses import replace
from functools import partial

import harness
from layer_pairs import Pair, check


def draw_pair(rng):
    rank = rng.choice([1, 2, 2, 3])
    longest = [900, 40, 12][rank - 1]
    pair = Pair(
        "",
        sizes=tuple(rng.randint(8, longest) for _ in range(rank)),
        n=rng.randint(1, 5),
        c=rng.choice([3, 16, 24, 64, 80]),
        k=rng.choice([16, 24, 48, 64, 136]),
        outputs=rng.choice([5, 16, 40, 64, 200]),
        taps=rng.choice([1, 3]),
        stride=rng.choice([1, 1, 2]),
        type=rng.choice(["f16", "bf16"]),
        has_prologue=rng.random() < 0.3,
    )
    if rng.random() < 0.25:
        pair.groups, pair.c, pair.k = rng.choice([(48, 1, 1), (4, 8, 8), (3, 16, 32)])
    if rng.random() < 0.6:
        pair.window, pair.pads = rng.choice([(2, (0, 0)), (2, (1, 0)), (3, (1, 1)), (3, (0, 1))])
        pair.follower = rng.choice(["conv", "conv", "max", "average"])
        if pair.follower != "conv":
            pair.next_stride = rng.choice([1, 2])
        elif rank == 1:
            pair.dilation = rng.choice([1, 2])
    elif rng.random() < 0.4:
        pair.follower = "norm"
    if pair.follower == "conv" and rng.random() < 0.25:
        pair.dynamic = 1 + rank
    return pair


def draw_staged_pair(rng, chips):
    """The family also takes more types, layouts and counts of channels."""
    pair = draw_pair(rng)
    pair.chip = rng.choice(chips)
    pair.type = rng.choice([pair.type, "f16", "f32"])
    pair.input_is_first = rng.random() < 0.25
    pair.result_is_first = pair.follower == "conv" and rng.random() < 0.25
    if pair.groups == 1 and rng.random() < 0.3:
        pair.k = rng.choice([6, 10, 20, 36])
    return pair


Unit = partial(Pair, window=3, pads=(1, 1))
Pool = partial(Pair, follower="max", window=3, next_stride=2, pads=(1, 1))
WGMMA_CASES = [
    # A bottleneck, whose second layer has two tiles of columns.
    Pair("next_c = 32, next_k = 32, im2col = 1, next_resident = 0"),
    Pair("next_c = 16, next_resident = 1, resident = 1, taps = 9, k = 48", k=88, type="bf16"),
    # A perceptron, with an odd number of rounds and several turns for a block.
    Pair(
        "next_c = 32, interleave = 1, k = 32, prologue = 1, consumers = 1, blocks = 1, ctas = 1",
        sizes=(4400,),
        taps=1,
        c=16,
        k=96,
        outputs=16,
        has_prologue=True,
    ),
    Pair("next_c = 32, merge = 16, g = 2, interleave = 1", groups=48, c=1, k=1, stride=2),
    Unit("next_c = 32, next_taps = 3, consumers = 2"),
    Unit("next_c = 16, k = 16, interleave = 1", (300,), dilation=3, pads=(6, 0), dynamic=2),
    Pool("next_c = 32, fold0 = 2, fold1 = 2", (45, 38), c=3, taps=7, stride=2),
    Pool("next_c = 16, k = 16", (9, 8, 10), follower="average", window=2, pads=(0, 0), taps=1, n=1),
    Pair("k = 48, taps = 9, blocks = 2, resident = 1", k=96, c=16, follower="norm"),
    Pair("im2col = 1", (70,), k=24, follower="norm"),
]
NARROW = "pixels = 64, k = 16, pixel_warps = 2, k_warps = 1"
SMALL = "pixels = 32, k = 32, depth = 8, pixel_warps = 1, k_warps = 2"
STAGED_CASES = [
    # A bottleneck with a halo. Both layers have two tiles of channels, of which one is not full.
    Pair("taps = 3, pixels = 64, k = 32, next_k = 32, interleave = 0, pack = 1", k=40),
    # A perceptron, and a depthwise layer with its projection.
    Pair(f"{NARROW}, interleave = 1, prologue = 1", (150,), taps=1, k=42, has_prologue=True),
    Pair("merge = 16, interleave = 1, taps = 3", groups=48, c=1, k=1, type="bf16"),
    Pair("pack_input = 0", (9, 8), input_is_first=True, result_is_first=True, dynamic=3),
    Unit("next_c = 32, stages = 3", k=24),
    Unit(f"{NARROW}, interleave = 1", (150,), dilation=3, pads=(6, 0), dynamic=2),
    Pool("fold0 = 2, fold1 = 2, k = 32", (45, 38), c=3, k=40, taps=7, stride=2),
    Pair("taps = 3, k = 32", k=72, c=16, follower="norm"),
    # The other instructions.
    Unit("pixels = 64", (9, 11), c=16, chip="sm_75"),
    Pair(f"{NARROW}, taps = 3, interleave = 1", (9, 11), c=16, chip="gfx942"),
    Pair(NARROW, (70,), c=16, k=24, follower="norm", chip="gfx1100"),
    Pool(NARROW, (9, 8, 10), follower="average", window=2, pads=(0, 0), taps=1, chip="gfx1201"),
    Unit(f"{SMALL}, interleave = 1", (9, 11), c=8, k=36, outputs=20, type="f32", chip="sm_70"),
    Pair(SMALL, (9, 11), c=8, k=20, chip="generic", dynamic=3),
    Pair(SMALL, (9, 11), c=8, k=40, follower="norm", chip="generic"),
    Pool(SMALL, (9, 11), c=8, k=38, chip="generic"),
]

parser = harness.make_parser(__doc__)
parser.add_argument("--family", choices=["wgmma", "staged"], default="wgmma")
parser.add_argument("--chips", default="sm_80,sm_75,sm_70,gfx942,gfx1100,gfx1201", help="of staged")
parser.add_argument("--draws", type=int, default=0)
parser.add_argument("--assemble", action="store_true", help="only check what ptxas says")
options = parser.parse_args()
chips = options.chips.split(",")
generators = [random.Random(f"{options.seed} {i}") for i in range(options.draws)]
if options.family == "wgmma":
    pairs = WGMMA_CASES + [draw_pair(rng) for rng in generators]
else:
    pairs = [replace(pair, chip=pair.chip or "sm_80") for pair in STAGED_CASES]
    pairs = [pair for pair in pairs if pair.chip in chips]
    pairs += [draw_staged_pair(rng, chips) for rng in generators]
cases = {
    i: partial(check, options, replace(pair, family=options.family), i, options.assemble)
    for i, pair in enumerate(pairs)
}
harness.run_cases(options, cases)
