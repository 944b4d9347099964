# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s
"""convnd.conv and convnd.conv_transpose on NumPy's arrays."""

import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import arrays
import convnd
import ml_dtypes
import numpy as np
from arrays import close, draw, raises
from convnd import _native

compilations = []
compile_ = _native.compile
_native.compile = lambda *arguments: compilations.append(0) or compile_(*arguments)


def check(name, x, w, *arguments, spelled=None, tolerance=1e-5, **options):
    y = getattr(convnd, name)(x, w, *arguments, **options)
    if spelled:
        options["padding"] = spelled
    close(y, getattr(arrays, name)(x, w, *arguments, **options), tolerance)
    return y


def test_arguments():
    check("conv", draw(3, 5), draw(4, 5), draw(4))
    check("conv", draw(2, 4, 9, 8), draw(6, 2, 3, 2), draw(6), [2, 1], [(2, -1), 1], (1, 2), 2)
    check("conv", draw(1, 2, 4, 5, 4, 3), draw(3, 2, 2, 3, 2, 1), padding=1)
    check(
        "conv_transpose",
        draw(2, 4, 5, 4),
        draw(4, 3, 3, 2),
        draw(6),
        (2, 3),
        [(0, 2), 1],
        (2, 1),
        2,
        (1, 2),
    )
    x, w = draw(2, 3, 10), draw(3, 3, 4)
    check("conv", x, w, padding="same", spelled=[(1, 2)])
    check("conv", x, w, stride=3, padding="same", spelled=[(1, 2)])
    check("conv", x, w, dilation=2, padding="causal", spelled=[(6, 0)])
    assert check("conv_transpose", x, w, stride=2, padding="same", spelled=[(1, 1)]).shape[2] == 20
    assert (
        check("conv_transpose", x, w, stride=5, padding="causal", spelled=[(0, -1)]).shape[2] == 50
    )
    close(convnd.conv(x[0], w, padding="valid"), arrays.conv(x, w)[0])
    assert convnd.conv(x[:0], w).shape == (0, 3, 7)


def test_types():
    x, w = draw(1, 4, 7), draw(3, 4, 2)
    for dtype, tolerance in (np.float64, 1e-12), (np.float16, 1e-3), (ml_dtypes.bfloat16, 1e-2):
        assert check("conv", x.astype(dtype), w.astype(dtype), tolerance=tolerance).dtype == dtype
    y = check("conv", (x * 99 + 99).astype(np.uint8), (w * 99).astype(np.int8), np.int32([1, 2, 3]))
    assert y.dtype == np.int32
    check("conv", x.astype(ml_dtypes.float8_e4m3fn), w.astype(ml_dtypes.float8_e5m2))
    check("conv", x.astype(">f4"), w)


def test_strides():
    w = draw(5, 3, 2, 2)
    last = draw(2, 6, 7, 3).transpose(0, 3, 1, 2)
    assert check("conv", last, w).transpose(0, 2, 3, 1).flags.c_contiguous
    assert check("conv", np.asfortranarray(last), np.asfortranarray(w)).flags.f_contiguous
    assert (
        check("conv", draw(2, 8, 13, 5)[:, 1:7, ::2, 1:4].transpose(0, 3, 1, 2), w).strides[1] == 4
    )
    x = draw(2, 3, 6, 7)
    x.flags.writeable = False
    check("conv", x, w)
    check("conv", x[:, ::-1], w[..., ::-1], draw(10)[::2])
    check("conv", np.broadcast_to(x[:1, :, :1], x.shape), w)
    check("conv", np.frombuffer(b"." + x.tobytes(), np.float32, offset=1).reshape(x.shape), w)


def test_dense_arrays_are_not_copied():
    x, w = draw(1, 256, 256, 16).transpose(0, 3, 1, 2), draw(1, 16, 1, 1)
    convnd.conv(x, w)
    tracemalloc.start()
    references = sys.getrefcount(x)
    convnd.conv(x, w)
    assert tracemalloc.get_traced_memory()[1] < x.nbytes / 4 and sys.getrefcount(x) == references
    tracemalloc.stop()


def test_changed_weights():
    x, w = draw(1, 16, 12), draw(16, 16, 3)
    for _ in range(3):
        check("conv", x, w)
        w += 1


def test_sizes_share_kernels():
    w = draw(4, 2, 3, 3)
    compilations.clear()
    for size in range(3, 40):
        for _ in range(2):
            check("conv", draw(1 + size % 3, 2, size, 45 - size), w)
    assert len(compilations) == 2, compilations
    for _ in range(50):
        check("conv", draw(2, 2, 7, 7), w)
    assert len(compilations) == 3, compilations


def test_threads():
    w = draw(8, 3, 5)
    inputs = [draw(2, 3, 5 + i % 7) for i in range(400)]
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(lambda x: convnd.conv(x, w), inputs), strict=True):
            close(y, arrays.conv(x, w))


def test_other_libraries():
    class Array:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

        def __array_namespace__(self):
            return Array

        @staticmethod
        def from_dlpack(array):
            return Array(array)

    x, w = draw(2, 3, 10), draw(3, 3, 4)
    y = convnd.conv(Array(x), Array(w[::-1]))
    assert isinstance(y, Array)
    close(np.from_dlpack(y), arrays.conv(x, w[::-1]))
    y = convnd.conv(convnd.to_device(x, "simulator"), convnd.to_device(w, "simulator"))
    close(y.numpy(), arrays.conv(x, w))
    with raises(ValueError, "w is on cpu, but x is on simulator"):
        convnd.conv(y, w)


def test_errors():
    good = {"x": draw(1, 4, 5, 5), "w": draw(4, 4, 3, 3)}
    for kind, name, value in [
        (TypeError, "x", [[1.0]]),
        (TypeError, "x", good["x"].astype(np.complex64)),
        (TypeError, "x", good["x"].astype(np.int64)),
        (TypeError, "x", good["x"].astype(object)),
        (TypeError, "w", good["w"].astype(np.float64)),
        (TypeError, "w", None),
        (TypeError, "bias", np.zeros(4)),
        (TypeError, "stride", 1.5),
        (TypeError, "padding", {1}),
        (TypeError, "groups", "2"),
        (ValueError, "x", draw(4, 5)),
        (ValueError, "x", draw(1, 3, 5, 5)),
        (ValueError, "x", draw(1, 4, 2, 5)),
        (ValueError, "w", draw(4, 4, 0, 3)),
        (ValueError, "bias", draw(3)),
        (ValueError, "stride", 0),
        (ValueError, "stride", 2**40),
        (ValueError, "dilation", (1, 1, 1)),
        (ValueError, "padding", -1),
        (ValueError, "padding", "full"),
        (ValueError, "padding", [(1, 2, 3), 1]),
        (ValueError, "groups", 3),
    ]:
        with raises(kind, rf"\b{name}\b"):
            convnd.conv(**good | {name: value})
    with raises(ValueError, "output_padding"):
        convnd.conv_transpose(**good, stride=2, output_padding=2)
    with raises(ValueError, "padding leaves nothing"):
        convnd.conv_transpose(**good, padding=4)


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
assert "torch" not in sys.modules
