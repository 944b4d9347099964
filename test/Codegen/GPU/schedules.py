# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Takes each path of the wgmma and direct families, and each rewrite in every family.

In the simulator, and on a GPU, results are compared with NumPy. The wgmma kernels also
must assemble with no spill and no serialised wgmma.
"""

# RUN: %python %s --target=simulator --flags=--chip=sm_90a
# RUN: %if ptxas %{ %python %s --target=cuda --family=wgmma --assemble %}
# RUN: %if cuda %{ %python %s --target=cuda %}

from functools import partial

import harness
import numpy as np
from program import Function, Program
from reference import Axis, is_float, layer


def same(size, taps=3, **clauses):
    axis = Axis(size, taps, **clauses)
    axis.lo = axis.hi = (taps - 1) * axis.dilation // 2
    return axis


def case(schedule, axes=None, direction="forward", last=True, n=3, c=64, k=72, **more):
    conv = layer(direction, last, n, c, k, more.pop("groups", 1), axes or [same(13), same(20)])
    x, w, y = [*more.pop("types", "f16").split(), "", ""][:3]
    conv.types = (x, w or x, y or ("i32" if not is_float(x) else "f32" if "f8" in x else x))
    conv.bias = True
    program = Program(conv, more.pop("dynamic", set()), more.pop("epilogue", ()))
    program.flags = [f"--schedule={schedule}"]
    for name, value in more.items():
        setattr(conv, name, value)
    return program


ANY_SIZE = {(0, "n"), (0, 0), (0, 1)}
BOTH = "transpose_x = 1, transpose_w = 1"
POINTWISE = [Axis(12, 1), Axis(18, 1)]
DOUBLING = [Axis(9, 2, stride=2), Axis(20, 2, stride=2)]
CASES = [
    # The loaders, at each swizzle.
    case("wgmma(im2col = 1, c = 64)", types="bf16"),
    case("wgmma(im2col = 1, c = 32)", [same(9, stride=2), same(8), same(7, dilation=2)]),
    # Most tiles skip a row of taps, and some span two images.
    case(
        "wgmma(im2col = 1, consumers = 1, blocks = 1, split = 2)",
        [same(19, dilation=12), same(23)],
        c=16,
        k=16,
    ),
    *(case(f"wgmma(taps = 9, c = {c})") for c in (16, 32)),
    case("wgmma(taps = 3, c = 64, resident = 1, consumers = 3, k = 32)"),
    case("wgmma(taps = 9, c = 16)", [same(21, stride=2), same(30, stride=3)]),
    case("wgmma(taps = 5, blocks = 2, consumers = 2, c = 32)", [same(700, 5, stride=4)]),
    case("wgmma(taps = 9, c = 16)", [same(3), same(4), same(9), same(10)], c=16, k=16),
    *(
        case("wgmma", [same(1), same(2), same(3), same(4), same(5)], c=3, k=8, dynamic=sizes)
        for sizes in (set(), ANY_SIZE)
    ),
    # Gathered inputs: pairs and single pixels, in boxes and in runs.
    case("wgmma(gather = 1, taps = 9, c = 32)", last=False, c=40),
    case(
        "wgmma(gather = 1, taps = 9, c = 16)", [same(9, stride=2), same(30, stride=2)], last=False
    ),
    case("wgmma(gather = 1, taps = 5)", [same(333, 5, stride=3, dilation=2)], last=False, c=37),
    case("wgmma(gather = 1, im2col = 1, c = 64)", [Axis(7, 1), Axis(14, 1)], last=False, c=400),
    case("wgmma(gather = 1, im2col = 1)", [same(15, stride=2)] * 2, "input gradient", last=False),
    case("wgmma(gather = 1, merge = 4, g = 2, c = 16, k = 16)", last=False, c=96, k=96, groups=24),
    case("wgmma(gather = 1, c = 32)", last=False, types="ui8 i8", dynamic=ANY_SIZE),
    case("wgmma(gather = 1, merge = 16)", last=False, c=32, k=32, groups=32, dynamic=ANY_SIZE),
    # Transposed operands, in place and copied.
    case("wgmma(transpose_x = 1)", POINTWISE, last=False),
    case("wgmma(transpose_w = 1)", direction="input gradient"),
    case("wgmma(transpose_w = 1)", c=15, k=6, groups=3),
    case(f"wgmma({BOTH})", direction="filter gradient"),
    case(f"wgmma({BOTH})", direction="filter gradient", last=False),
    case(f"wgmma(split = 3, {BOTH})", direction="filter gradient", last=False),
    # Outputs that slide over one load, in pieces of 64, 32 and 16 rows.
    *(
        case(
            f"wgmma(slide = {slide}, taps = {taps}, c = {64 // taps}, {BOTH})",
            axes,
            "filter gradient",
            c=c,
        )
        for slide, taps, c, axes in [
            (3, 16, 80, [same(13), same(40)]),
            (4, 32, 24, [same(5), same(4), same(30, dilation=2)]),
            (8, 64, 5, [same(100, 11)]),
            (4, 32, 1, [same(5), same(4), same(30)]),
            (1, 32, 16, [same(3), same(4), same(3), same(40, stride=2)]),
        ]
    ),
    # Foldings.
    case("wgmma(fold0 = 2, fold1 = 2)", [same(30, 7, stride=2)] * 2, c=3),
    case("wgmma(merge = 4, g = 4, c = 16, k = 16)", c=128, k=128, groups=32),
    case("wgmma(unfold1 = 4, fold1 = 6)", [same(9), same(50)], last=False, c=1, k=8),
    case("wgmma(unfold0 = 2, unfold1 = 2)", DOUBLING, "transposed", last=False),
    case("wgmma(unfold0 = 8)", [Axis(11, 16, stride=8, lo=4, hi=4)], "transposed"),
    case(
        "wgmma(unfold1 = 2)", [same(15, stride=2), same(22, stride=2)], "input gradient", last=False
    ),
    case(
        "wgmma(unfold1 = 3)",
        [Axis(6, 1, stride=2), Axis(7, 1, stride=3)],
        "transposed",
        last=False,
        dynamic=ANY_SIZE,
    ),
    # Tiles of columns that start inside a channel's run.
    case("wgmma(unfold0 = 5, k = 64)", [Axis(23, 10, stride=5)], "transposed", last=False),
    # Phases, of which some have no taps.
    case("wgmma(im2col = 1)", [Axis(5, 2, stride=2), Axis(6, 1, stride=3)], "transposed"),
    case("wgmma(im2col = 0, split = 2)", [same(15, stride=2)] * 2, "input gradient"),
    # Epilogues: late, along rows, misaligned, and after a split.
    case("wgmma", epilogue=("scale", "residual", "relu"), k=37),
    case("wgmma(blocks = 4, k = 32)", last=False, epilogue=("residual",)),
    case("wgmma(blocks = 2)", [same(333)], last=False),
    case("wgmma(split = 5)", epilogue=("relu",)),
    # Other types, padding and sizes.
    case("wgmma", types="ui8 i8", epilogue=("requantise",)),
    case("wgmma", types="i8", epilogue=("requantise",), last=False),
    case("wgmma", types="f8E4M3FN f8E5M2"),
    case("wgmma(taps = 9, c = 64, blocks = 2, k = 48)", types="f8E4M3FN f8E5M2 f8E4M3FN"),
    case("wgmma(im2col = 1)", types="f8E5M2 f8E4M3FN f16", epilogue=("residual",)),
    case("wgmma", [same(13, mode="reflect"), same(20, repeat=2)], padding_value=2.0),
    *(case(f"wgmma({mode})", dynamic=ANY_SIZE) for mode in ("im2col = 1", "taps = 9")),
    # With few tiles a run is split, and with many it is not.
    *(
        case(
            "wgmma(split = 3, k = 8)",
            [same(size)],
            k=k,
            dynamic={(0, "n"), (0, 0)},
            epilogue=("residual",),
        )
        for size, k in [(20, 16), (200, 200)]
    ),
    # The direct family.
    *(
        case(f"direct({tile})", c=8, k=8, groups=8, last=last)
        for tile, last in [("g = 4, o0 = 2, o1 = 3, unroll = 2, pack = 1", True), ("o1 = 8", False)]
    ),
    case("direct(n = 2, k = 4, c = 2, unroll = 1)", c=5, k=6, types="i8", zero_points=[3, -2]),
    case("direct(k = 2, pack = 1)", c=5, k=6, types="f16 f16 f64"),
    case("direct(k = 2, unroll = 2)", [same(7, stride=2)] * 2, "input gradient", c=4, k=3),
    case(
        "direct(o0 = 3, o1 = 3, unroll = 2, taps = 7, split = 5)", None, "filter gradient", c=2, k=2
    ),
    case(
        "direct(o1 = 3, unroll = 1, taps = 8, split = 32)",
        None,
        "filter gradient",
        last=False,
        c=4,
        k=4,
        groups=4,
    ),
    case("direct(unroll = 0, split = 170)", None, "filter gradient", c=2, k=2, epilogue=("relu",)),
    case("direct(o1 = 4, unroll = 1)", c=2, k=2, dynamic=ANY_SIZE, epilogue=("residual",)),
    # Foldings in the families that only fold when told to.
    *(
        case(f"{family}({folding})", *arguments, **{"k": 8, "c": 8, **more})
        for family in ("staged", "direct")
        for folding, arguments, more in [
            ("fold0 = 2, fold1 = 2, pack = 1", [[same(14, 7, stride=2)] * 2], {"c": 3}),
            ("merge = 4", [], {"c": 16, "k": 16, "groups": 8, "types": "i8"}),
            ("merge = 8", [], {"c": 16, "k": 16, "groups": 16}),
            ("fold0 = 8", [[Axis(40, 8, stride=8)]], {"c": 1}),
            ("unfold1 = 4, fold1 = 6", [[same(5), same(21)]], {"c": 1, "last": False}),
            ("unfold0 = 3, split = 2", [], {"epilogue": ("residual",), "types": "f32"}),
            ("unfold0 = 2, unfold1 = 2", [DOUBLING, "transposed"], {"epilogue": ("scale",)}),
            ("unfold1 = 2", [[same(9, stride=2)] * 2, "input gradient"], {"dynamic": ANY_SIZE}),
        ]
    ),
]


def assemble(options, program, number):
    text = Function(program, np.random.default_rng(number)).text
    harness.assemble(options, text, program.flags)


parser = harness.make_parser(__doc__)
parser.add_argument("--family", default="", help="run only its cases")
parser.add_argument("--assemble", action="store_true", help="only check what ptxas says")
options = parser.parse_args()
check = assemble if options.assemble else harness.check_program
harness.run_cases(
    options,
    {
        number: partial(check, options, program, number)
        for number, program in enumerate(CASES)
        if program.flags[0].startswith(f"--schedule={options.family}")
    },
)
