# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Element types, spelled as in MLIR, and their literals."""

from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = str


class GraphError(ValueError):
    """The operands of an op do not fit together."""


_FROM_NUMPY = {
    "bool": "i1",
    "bfloat16": "bf16",
    "float8_e4m3fn": "f8E4M3FN",
    "float8_e5m2": "f8E5M2",
    **{f"float{n}": f"f{n}" for n in (16, 32, 64)},
    **{f"int{n}": f"i{n}" for n in (8, 16, 32, 64)},
    **{f"uint{n}": f"ui{n}" for n in (8, 16, 32, 64)},
}
_TO_NUMPY = {ours: theirs for theirs, ours in _FROM_NUMPY.items()}


def dtype_of(dtype: object) -> DType:
    """Our name for a NumPy or PyTorch dtype."""
    name = dtype.name if isinstance(dtype, np.dtype) else str(dtype).removeprefix("torch.")
    if name not in _FROM_NUMPY:
        raise GraphError(f"the element type {name} is not supported")
    return _FROM_NUMPY[name]


def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    """NumPy knows bf16 and f8 only once `ml_dtypes` has been imported."""
    return np.dtype(_TO_NUMPY[dtype])


def is_float(dtype: DType) -> bool:
    return dtype.startswith(("f", "bf"))


def is_unsigned(dtype: DType) -> bool:
    return dtype.startswith("ui") or dtype == "i1"


def bits(dtype: DType) -> int:
    if dtype == "index":
        return 64
    return 8 if dtype.startswith("f8") else int(dtype.lstrip("bfui"))


def signless(dtype: DType) -> DType:
    return dtype.removeprefix("u")


def compute_type(dtype: DType) -> DType:
    """Narrow floats are computed in f32."""
    return "f32" if is_float(dtype) and dtype != "f64" else dtype


def limits(dtype: DType) -> tuple[float, float]:
    if is_float(dtype):
        return -np.inf, np.inf
    if is_unsigned(dtype):
        return 0, (1 << bits(dtype)) - 1
    return -(1 << bits(dtype) - 1), (1 << bits(dtype) - 1) - 1


def literal(value: float, dtype: DType) -> str:
    """A typed attribute. A float type must be f32 or f64."""
    if dtype == "i1":
        return "true" if value else "false"
    if not is_float(dtype):
        half = 1 << bits(dtype) - 1
        return f"{(int(value) + half) % (2 * half) - half} : {signless(dtype)}"
    with np.errstate(over="ignore"):
        rounded = np.array(value, numpy_dtype(dtype))
    if np.isfinite(rounded):
        return f"{np.format_float_scientific(rounded.flat[0], trim='0')} : {dtype}"
    return f"0x{int(rounded.view(f'u{rounded.itemsize}')):X} : {dtype}"


def quote(text: str) -> str:
    """A string literal that holds `text`, whatever is in it."""
    data = text.encode(errors="replace")
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
    return f'"{"".join(plain)}"'
