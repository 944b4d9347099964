# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Each elementwise opcode against NumPy, and then within --verify's tolerance of a kernel."""

# RUN: %python %s --target=interpreter --no-verify
# RUN: %python %s --target=cpu

import math
import operator
import warnings
from functools import partial

import harness
import numpy as np
from reference import DTYPES, is_float, rounded, ulp

options = harness.make_parser(__doc__).parse_args()
rng = np.random.default_rng(options.seed)
warnings.simplefilter("ignore", RuntimeWarning)
SIZE = 256

SAME_NAME = (
    "exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan sinh cosh tanh floor ceil trunc"
)
INVERTED = "sin cos tan sinh cosh tanh"
FLOAT_OPS = {
    **{f"math.{name} %a": getattr(np, name) for name in SAME_NAME.split()},
    **{f"math.a{f} %a": getattr(np, "arc" + f) for f in INVERTED.split()},
    "math.erf %a": np.vectorize(math.erf),
    "math.erfc %a": np.vectorize(math.erfc),
    "math.rsqrt %a": lambda a: 1 / np.sqrt(a),
    "math.absf %a": np.abs,
    "math.round %a": lambda a: np.trunc(a + np.copysign(0.5, a)),
    "math.roundeven %a": np.rint,
    "math.atan2 %a, %b": np.arctan2,
    "math.powf %a, %b": np.power,
    "math.copysign %a, %b": np.copysign,
    "math.fma %a, %a, %b": lambda a, b: a * np.longdouble(a) + b,
    "arith.negf %a": np.negative,
    "arith.addf %a, %b": np.add,
    "arith.subf %a, %b": np.subtract,
    "arith.mulf %a, %b": np.multiply,
    "arith.divf %a, %b": np.divide,
    "arith.remf %a, %b": np.fmod,
    "arith.maximumf %a, %b": np.maximum,
    "arith.minimumf %a, %b": np.minimum,
    "arith.maxnumf %a, %b": np.fmax,
    "arith.minnumf %a, %b": np.fmin,
}


def unsigned(function):
    return lambda *operands: function(*(x.view(f"u{x.itemsize}") for x in operands))


def ceil_divide(a, b):
    return a // b + (a % b != 0)


INTEGER_OPS = {
    "math.absi %a": np.abs,
    "math.ipowi %a, %n": np.power,
    "arith.addi %a, %b": np.add,
    "arith.subi %a, %b": np.subtract,
    "arith.muli %a, %b": np.multiply,
    "arith.divsi %a, %b": lambda a, b: (a - np.fmod(a, b)) // b,
    "arith.divui %a, %b": unsigned(np.floor_divide),
    "arith.floordivsi %a, %b": np.floor_divide,
    "arith.ceildivsi %a, %b": ceil_divide,
    "arith.ceildivui %a, %b": unsigned(ceil_divide),
    "arith.remsi %a, %b": np.fmod,
    "arith.remui %a, %b": unsigned(np.mod),
    "arith.andi %a, %b": np.bitwise_and,
    "arith.ori %a, %b": np.bitwise_or,
    "arith.xori %a, %b": np.bitwise_xor,
    "arith.shli %a, %n": np.left_shift,
    "arith.shrsi %a, %n": np.right_shift,
    "arith.shrui %a, %n": unsigned(np.right_shift),
    "arith.maxsi %a, %b": np.maximum,
    "arith.minsi %a, %b": np.minimum,
    "arith.maxui %a, %b": unsigned(np.maximum),
    "arith.minui %a, %b": unsigned(np.minimum),
}


def check(type_, inputs, ops):
    """`ops` are triples of an op on %a, %b and %n, its result's element type, and its values."""
    types = [f"tensor<{SIZE}x{result}>" for _, result, _ in ops]
    own = f"tensor<{SIZE}x{type_}>"
    text = f"func.func @f({', '.join(f'%{name}: {own}' for name in inputs)}) -> ({', '.join(types)}) {{\n"
    for i, (op, result, _) in enumerate(ops):
        is_cast = result != type_ and "cmp" not in op
        text += f"%{i} = {op} : {own}" + f" to {types[i]}" * is_cast + "\n"
    text += f"return {', '.join(f'%{i}' for i in range(len(ops)))} : {', '.join(types)}\n}}"
    results = harness.run(options, text, list(inputs.values()), results=len(ops))
    if options.target != "interpreter":
        return
    for (op, result, values), actual in zip(ops, results, strict=True):
        expected = rounded(values, result)
        # Two libraries may round an f64 function differently.
        slack = 4 * ulp(expected, result) if result == "f64" else 0
        same = (actual == expected) | ((actual != actual) & (expected != expected))
        if is_float(result):
            same |= np.abs(actual - expected) <= slack
        if not same.all():
            raise harness.Failure(f"{op} on {type_}: got {actual[~same]}, not {expected[~same]}")


def apply(table, type_, inputs):
    return [
        (op, type_, function(*(value for name, value in inputs.items() if "%" + name in op)))
        for op, function in table.items()
    ]


def check_floats(type_):
    special = [0.0, -0.0, np.inf, -np.inf, np.nan, 0.5, -2.5, 1.0]
    pairs = np.repeat(special, 8), np.tile(special, 8)
    a, b = (rounded(np.append(pair, rng.normal(0, 2, SIZE - 64)), type_) for pair in pairs)
    wide = {"a": a.astype(np.float64), "b": b.astype(np.float64)}
    ops = apply(FLOAT_OPS, type_, wide)
    ordered = (a == a) & (b == b)
    for name in ("lt", "le", "eq", "ne", "ge", "gt"):
        holds = getattr(operator, name)(a, b) & ordered
        ops.append((f"arith.cmpf o{name}, %a, %b", "i1", holds))
        ops.append((f"arith.cmpf u{name}, %a, %b", "i1", holds | ~ordered))
    if type_ == "f32":
        narrow = ("f16", "bf16", "f8E5M2", "f8E4M3FN")
        ops += [("arith.truncf %a", result, a) for result in narrow]
        ops += [("arith.extf %a", "f64", a), ("arith.bitcast %b", "i32", b.view(np.int32))]
    check(type_, {"a": a, "b": b}, ops)


def check_integers(type_):
    limit = np.iinfo(DTYPES[type_]).max
    a, b = (
        rounded(rng.integers(-limit, limit, SIZE) >> rng.integers(0, 8, SIZE), type_) for _ in "ab"
    )
    b[:8] = a[:8]
    inputs = {"a": a, "b": np.where(b == 0, 1, b), "n": rounded(rng.integers(0, 8, SIZE), type_)}
    ops = apply(INTEGER_OPS, type_, inputs)
    for name in ("lt", "le", "ge", "gt"):
        compare = getattr(operator, name)
        table = {
            f"arith.cmpi s{name}, %a, %b": compare,
            f"arith.cmpi u{name}, %a, %b": unsigned(compare),
        }
        ops += apply(table, "i1", inputs)
    positive = a.view(f"u{a.itemsize}")
    ops += [("arith.sitofp %a", "f32", a), ("arith.uitofp %a", "f32", positive)]
    ops += [("arith.trunci %a", "i1", a & 1), ("arith.extsi %a", "i64", a)]
    check(type_, inputs, [*ops, ("arith.extui %a", "i64", positive)])


cases = [partial(check_floats, type_) for type_ in ("f64", "f32", "f16", "bf16")]
cases += [partial(check_integers, type_) for type_ in ("i8", "i32")]
harness.run_cases(options, dict(enumerate(cases)))
