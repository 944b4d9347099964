# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# Arrays give the same result however NumPy saved them, and bad ones are named.

# RUN: %python %s

import ml_dtypes
import numpy as np
from cli import call, refuses, save, write


def identity(element, shape="2x3x4x"):
    t = f"tensor<{shape}{element}>"
    text = f"func.func @main(%x: {t}) -> {t} {{ return %x : {t} }}"
    return write("f.mlir", text), "--target=interpreter", "--output=out.npy"


def round_trip(element, array, **shape):
    _, err = call(*identity(element, **shape), *save(array))
    return np.load("out.npy"), err


x = np.random.default_rng(0).standard_normal((2, 3, 4)).astype(np.float32)

for variant in (x, np.asfortranarray(x), x.astype(">f4"), np.asfortranarray(x.astype(">f4"))):
    y, err = round_trip("f32", variant)
    assert y.dtype == np.float32 and np.array_equal(y, x) and not err

for version in (1, 2, 3):
    with open("v.npy", "wb") as file:
        np.lib.format.write_array(file, x, version=(version, 0))
    call(*identity("f32"), "--input=v.npy")
    assert np.array_equal(np.load("out.npy"), x)

y, err = round_trip("f16", x.astype(np.float64))
assert np.array_equal(y, x.astype(np.float16)) and "note: 'in0.npy' holds f64" in err

narrow = {
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
}
for element, dtype in narrow.items():
    y, err = round_trip(element, x)
    assert y.dtype == np.float32 and np.array_equal(y, x.astype(dtype).astype(np.float32))
    assert not err

counts = np.arange(24).reshape(2, 3, 4)
for element, array in {
    "i8": (counts - 12).astype(np.int8),
    "ui8": (counts + 200).astype(np.uint8),
    "i32": counts.astype(np.int32),
    "i1": counts % 3 == 0,
}.items():
    for saved in (array, array.astype(np.int64)):
        y, _ = round_trip(element, saved)
        assert y.dtype == array.dtype and np.array_equal(y, array)

assert round_trip("f32", np.float32(1.5), shape="")[0] == 1.5
assert round_trip("f32", x[:0], shape="?x3x4x")[0].shape == (0, 3, 4)

refuses(*identity("f32"), *save(x[:1]), says="the shape is 1x3x4, but argument 0 needs 2x3x4")
refuses(*identity("f32"), *save(x, x), says="takes 1 arguments, but --input names 2")
refuses(*identity("f32"), *save(x.astype(np.complex64)), says="its elements are '<c8'")
refuses(*identity("f32"), *save(np.zeros(2, "f4,i4")), says="structured type")
refuses(*identity("i8"), *save(x), says="it holds f32, but integers (i8) are needed")
refuses(*identity("i8"), *save(counts * 10), says="element 13 is 130, which i8 cannot hold")
refuses(*identity("ui8"), *save(-counts), says="element 1 is -1, which ui8 cannot hold")

with open("v.npy", "rb") as file:
    good = file.read()
huge = good.replace(b"(2, 3, 4), }" + b" " * 20, b"(4611686018427387904, 3, 4), }".ljust(32))
for contents, message in {
    good[:-1]: "needs 96 bytes, but 95 follow",
    good[:20]: "header is damaged",
    good[:6] + b"\x09" + good[7:]: "version 9",
    huge: "overflows 64 bits",
    b"": "not a .npy file",
    b"PK\x03\x04": ".npz archive",
}.items():
    refuses(*identity("f32"), f"--input={write('bad.npy', contents)}", says=message)
