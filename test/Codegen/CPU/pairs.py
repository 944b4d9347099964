# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A convolution and the layer after it, band by band in one kernel, against NumPy.

The cases take each kind of follower and of band. The draws have random sizes and bands, and any
schedule that is listed for the leader.
"""

# RUN: %python %s --flags=--guard-pages --draws=6
# RUN: %python %s --flags=--chip=native+cores16 --twice --only=1

import random
from functools import partial

import harness
import layer_pairs

Pair = partial(
    layer_pairs.Pair,
    family="along_k",
    type="f32",
    c=8,
    taps=1,
    outputs=24,
    has_inner_residual=True,
    has_outer_residual=False,
)


def draw_pair(rng):
    rank = rng.choice([1, 2, 2, 3])
    pair = Pair(
        "",
        sizes=tuple(rng.randint(7, [3000, 70, 12][rank - 1]) for _ in range(rank)),
        n=rng.randint(1, 4),
        c=rng.choice([3, 16, 24]),
        k=rng.choice([5, 16, 40, 64]),
        outputs=rng.choice([5, 16, 40]),
        taps=rng.choice([1, 3]),
        follower=rng.choice(["conv"] * 3 + ["max", "average", "norm"]),
        has_prologue=rng.random() < 0.3,
        has_long_epilogue=rng.random() < 0.3,
    )
    if rng.random() < 0.25:
        pair.groups, pair.c, pair.k = rng.choice([(48, 1, 1), (4, 8, 8), (12, 2, 2)])
    if pair.follower in ("max", "average") or (pair.follower == "conv" and rng.random() < 0.7):
        pair.window, pair.pads = rng.choice([(2, (0, 0)), (2, (1, 0)), (3, (1, 1)), (3, (0, 2))])
        pair.next_stride = rng.choice([1, 1, 2, 3])
    if pair.follower == "conv":
        pair.dilation = rng.choice([1, 1, 2])
        pair.type = rng.choice(["f32", "f32", "bf16", "f64"])
        pair.dynamic = rng.choice([0, 0, 1, 2])
        if rng.random() < 0.4:
            pair.next_groups, pair.outputs = pair.groups * pair.k, rng.choice([1, 1, 2])
        pair.has_moments = pair.type == "f32" and rng.random() < 0.3
    if pair.follower in ("conv", "norm") and not pair.dynamic and not pair.has_moments:
        pair.result_is_first = rng.random() < 0.3
    return pair


Windowed = partial(Pair, window=3, pads=(1, 1))
Depthwise = partial(Windowed, next_groups=32, outputs=1)
CASES = [
    # An inverted residual block: an expansion with its depthwise layer and a global pool.
    Depthwise("band_o0 = 4", (70, 66), next_stride=2, has_long_epilogue=True, has_moments=True),
    # A depthwise layer with its projection. The last band is short.
    Pair("band_o0 = 5", family="along_g", groups=32, c=1, k=1, taps=3, result_is_first=True),
    Pair("band_n = 2", (5, 6), n=5, taps=3, has_prologue=True, type="bf16"),
    Pair("band_o1 = 12", (3, 31), dynamic=3),
    # The leader's blocks, of 5 rows and of Winograd's 2, do not start where the windows do.
    Windowed("band_o0 = 24, k = 16, o0 = 5", (203,), dilation=3, pads=(6, 0), dynamic=2),
    Windowed("band_o0 = 4", (18, 16), family="winograd", c=16, taps=3, outputs=32),
    # Some windows hold only padding, and some rows are in none.
    Pair("band_o0 = 2", (9, 7), next_stride=3, pads=(4, 7)),
    Windowed("band_o0 = 3", c=3, taps=7, next_stride=2, follower="max"),
    Pair("band_n = 1", (6, 8, 10), window=2, next_stride=2, follower="average"),
    Pair("band_o0 = 4", family="along_g", groups=24, c=1, k=1, taps=3, follower="norm"),
    Pair("band_o1 = 12", follower="norm", result_is_first=True),
]

parser = harness.make_parser(__doc__)
parser.add_argument("--draws", type=int, default=0)
options = parser.parse_args()
pairs = CASES + [draw_pair(random.Random(f"{options.seed} {i}")) for i in range(options.draws)]
cases = {i: partial(layer_pairs.check, options, pair, i) for i, pair in enumerate(pairs)}
harness.run_cases(options, cases)
