# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Element types, as MLIR, DLPack and the array libraries spell them."""

from typing import Any, NamedTuple

import numpy as np


class Element(NamedTuple):
    mlir: str
    # NumPy, ml_dtypes and PyTorch agree on it.
    name: str
    # DLPack's code in the high byte, and its bits in the low.
    code: int

    @property
    def size(self) -> int:
        return (self.code & 0xFF) // 8

    def to_numpy(self) -> np.dtype[Any]:
        if hasattr(np, self.name):
            return np.dtype(self.name)
        try:
            import ml_dtypes
        except ImportError:
            raise TypeError(f"a NumPy array of {self.name} needs the ml_dtypes package") from None
        scalar: type[np.generic] = getattr(ml_dtypes, self.name)
        return np.dtype(scalar)


_ELEMENTS = [
    *(Element(f"i{bits}", f"int{bits}", bits) for bits in (8, 16, 32, 64)),
    *(Element(f"ui{bits}", f"uint{bits}", 0x100 | bits) for bits in (8, 16, 32, 64)),
    *(Element(f"f{bits}", f"float{bits}", 0x200 | bits) for bits in (16, 32, 64)),
    Element("bf16", "bfloat16", 0x410),
    Element("i1", "bool", 0x608),
    Element("f8E4M3FN", "float8_e4m3fn", 0xA08),
    Element("f8E5M2", "float8_e5m2", 0xC08),
]
BY_CODE = {element.code: element for element in _ELEMENTS}
BY_NAME = {element.name: element for element in _ELEMENTS}
BY_MLIR = {element.mlir: element for element in _ELEMENTS}
BY_MLIR |= {f"si{bits}": BY_MLIR[f"i{bits}"] for bits in (8, 16, 32, 64)}
BY_MLIR["index"] = BY_MLIR["i64"]


def get_element(code: int, argument: str) -> Element:
    if code not in BY_CODE:
        raise TypeError(f"{argument} has an element type that ConvNd does not support")
    return BY_CODE[code]
