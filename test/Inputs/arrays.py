# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""What the tests of the Python package share. The references use NumPy alone."""

import contextlib
import re

import numpy as np

rng = np.random.default_rng(0)


def draw(*shape, dtype=np.float32):
    return rng.uniform(-1, 1, shape).astype(dtype)


def close(actual, expected, tolerance=1e-5):
    assert actual.shape == expected.shape, (actual.shape, expected.shape)
    np.testing.assert_allclose(np.asarray(actual, np.float64), expected, tolerance, tolerance)


@contextlib.contextmanager
def raises(kind, pattern):
    try:
        yield
    except kind as error:
        assert re.search(pattern, str(error)), f"{pattern!r} is not in: {error}"
    else:
        raise AssertionError(f"no {kind.__name__} about {pattern!r}")


def _per_axis(value, rank):
    return [value] * rank if isinstance(value, int) else list(value)


def _pad(x, pairs):
    x = np.pad(x, [(0, 0)] * 2 + [(max(low, 0), max(high, 0)) for low, high in pairs])
    return x[..., *(slice(max(-low, 0), min(high, 0) or None) for low, high in pairs)]


def _taps(w, stride, padding, dilation, groups):
    """Gives the padding, and each group's tap as a matrix, with the window's first slices."""
    rank = w.ndim - 2
    pairs = [(p, p) if isinstance(p, int) else p for p in _per_axis(padding, rank)]
    stride, dilation = _per_axis(stride, rank), _per_axis(dilation, rank)
    reach = [(f - 1) * d for f, d in zip(w.shape[2:], dilation, strict=True)]
    taps = [
        (
            w[..., *tap].astype(np.float64).reshape(groups, -1, w.shape[1]),
            [
                slice(t * d, t * d - r or None, s)
                for t, d, r, s in zip(tap, dilation, reach, stride, strict=True)
            ],
        )
        for tap in np.ndindex(w.shape[2:])
    ]
    return pairs, stride, reach, taps


def _multiply(pattern, x, matrices):
    y = np.einsum(pattern, x.reshape(len(x), len(matrices), -1, *x.shape[2:]), matrices)
    return y.reshape(len(x), -1, *x.shape[2:])


def _add(y, bias):
    return y if bias is None else y + bias.astype(np.float64).reshape(-1, *[1] * (y.ndim - 2))


def conv(x, w, bias=None, stride=1, padding=0, dilation=1, groups=1):
    pairs, _, _, taps = _taps(w, stride, padding, dilation, groups)
    x = _pad(x.astype(np.float64), pairs)
    return _add(sum(_multiply("ngc...,gkc->ngk...", x[..., *at], m) for m, at in taps), bias)


def conv_transpose(x, w, bias=None, stride=1, padding=0, dilation=1, groups=1, output_padding=0):
    pairs, stride, reach, taps = _taps(w, stride, padding, dilation, groups)
    extents = [(e - 1) * s + r + 1 for e, s, r in zip(x.shape[2:], stride, reach, strict=True)]
    y = np.zeros((len(x), w.shape[1] * groups, *extents))
    for matrices, at in taps:
        y[..., *at] += _multiply("ngc...,gck->ngk...", x.astype(np.float64), matrices)
    extra = _per_axis(output_padding, len(pairs))
    return _add(_pad(y, [(-lo, e - hi) for (lo, hi), e in zip(pairs, extra, strict=True)]), bias)
