# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s 11
# RUN: %if large %{ %python %s 1 %}
"""Every named convolution and pool of linalg, imported, against upstream's own lowering."""

import re
import sys

import harness
import numpy as np
import stock
from program import random_array, tensor_type

CONVOLUTIONS = """
    conv_1d conv_2d conv_3d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d_nchw_fchw conv_2d_nchw_fchw_q
    conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc
    conv_2d_nhwc_fhwc_q conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc
    conv_2d_nhwgc_gfhwc_q conv_3d_ncdhw_fcdhw conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q
    depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc depthwise_conv_1d_nwc_wcm
    depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q
    depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q depthwise_conv_3d_ncdhw_cdhw
    depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ndhwc_dhwcm
"""
POOLS = """
    nchw_max nchw_sum ncw_max ncw_sum ndhwc_max ndhwc_min ndhwc_sum nhwc_max nhwc_max_unsigned
    nhwc_min nhwc_min_unsigned nhwc_sum nwc_max nwc_max_unsigned nwc_min nwc_min_unsigned nwc_sum
"""
CHANNELS = {"n": 2, "g": 2, "c": 3, "f": 4, "m": 2}
# Taps, stride, dilation and windows.
AXES = {"d": (2, 1, 2, 2), "h": (3, 2, 1, 3), "w": (2, 3, 2, 4)}


def get_layouts(name):
    """The letters of the input, the filter and the result."""
    if plain := re.fullmatch(r"conv_(\d)d", name):
        return ["dhw"[-int(plain[1]) :]] * 3
    if name.startswith("pooling"):
        x = name.split("_")[1]
        return x, re.sub("[nc]", "", x), x
    x, w = re.search(r"\dd_([a-z]+)_([a-z]+)", name).groups()
    return x, w, x.replace("c", "f") if "f" in w else x + "m" * ("m" in w)


def make_case(name, storage, rng):
    layouts = get_layouts(name)
    axes = {letter: AXES[letter] for letter in layouts[0] if letter in AXES}
    attributes = ""
    if name[-1] == "d" and name[-2].isdigit():
        axes = {letter: (taps, 1, 1, count) for letter, (taps, _, _, count) in axes.items()}
    else:
        lists = [
            f"dense<{[a[i] for a in axes.values()]}> : tensor<{len(axes)}xi64>" for i in (1, 2)
        ]
        attributes = "{{strides = {}, dilations = {}}}".format(*lists)
    extents = {a: ((o - 1) * s + (t - 1) * d + 1, t, o) for a, (t, s, d, o) in axes.items()}
    shapes = [
        [extents[letter][i] if letter in axes else CHANNELS[letter] for letter in layout]
        for i, layout in enumerate(layouts)
    ]
    elements = ["i8", "i8", "i32"] if name.endswith("_q") else ["f32"] * 3
    elements = ["i32"] * 3 if name.endswith("unsigned") else elements
    arguments = [random_array(rng, *pair) for pair in zip(shapes, elements, strict=True)]
    if storage == "dynamic":
        for i in (0, 2):
            shapes[i] = [
                "?" if a in "ndhw" else s for a, s in zip(layouts[i], shapes[i], strict=True)
            ]
    x, w, y = (tensor_type(*pair) for pair in zip(shapes, elements, strict=True))
    result = f"-> {y}"
    if storage == "memref":
        x, w, y = (type_.replace("tensor", "memref") for type_ in (x, w, y))
        result = ""
    points = (", %zx, %zw", ", i32, i32") if name.endswith("_q") else ("", "")
    text = f"""
func.func @main(%x: {x}, %w: {w}, %y: {y}, %zx: i32, %zw: i32) -> {y} {{
  {"%0 = " * bool(result)}linalg.{name} {attributes}
    ins(%x, %w{points[0]} : {x}, {w}{points[1]}) outs(%y : {y}) {result}
  return {"%0" if result else "%y"} : {y}
}}"""
    return f"{name} on {storage}", text, [*arguments, 3, -7]


rng = np.random.default_rng(0)
names = CONVOLUTIONS.split() + [f"pooling_{name}" for name in POOLS.split()]
cases = [make_case(n, storage, rng) for n in names for storage in ("static", "dynamic", "memref")]
text = stock.join(case[1] for case in cases)
imported = stock.opt(text, "--linalg-to-convnd")
assert len(re.findall(r"convnd\.(conv|pool) ", imported)) == len(cases)
assert imported == stock.opt(text, "--linalg-generalize-named-ops", "--linalg-to-convnd")

upstream = stock.Module(stock.opt(text))
ours = stock.Module(stock.opt(imported, "--convnd-to-linalg"))
for number, (label, _, arguments) in enumerate(cases):
    results = [module.call(f"case{number}", arguments)[0] for module in (ours, upstream)]
    np.testing.assert_allclose(*results, 0, 1e-5, err_msg=label, strict=True)

# Every nth case also gets ConvNd's kernels, in the runner and in its own module.
chosen = list(enumerate(cases))[:: int(sys.argv[1])]
some = stock.join(case[1] for _, case in chosen)
modules = [
    stock.Module(stock.opt(some, *flags, "--convnd-lower-convs", *rest))
    for flags, rest in [([], []), (["--linalg-to-convnd"], ["--convnd-to-linalg"])]
]
options = harness.make_parser(__doc__).parse_args([])
for index, (number, (label, source, arguments)) in enumerate(chosen):
    (expected,) = upstream.call(f"case{number}", arguments)
    results = harness.run(options, source, [*arguments[:3], *np.int32(arguments[3:])])
    for actual in results + [module.call(f"case{index}", arguments)[0] for module in modules]:
        np.testing.assert_allclose(actual, expected, 0, 1e-5, err_msg=label, strict=True)
