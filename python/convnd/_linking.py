# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Where the package keeps what a C program needs to run an exported object."""

from pathlib import Path

from . import _native


def get_c_flags() -> list[str]:
    """The compiler's flags for the headers and the runtime. They go after the object."""
    folder = Path(_native.__file__).parent
    search = f"-I{folder / 'include'}", f"-L{folder}", f"-Wl,-rpath,{folder}"
    return [*search, "-lconvnd-runtime", "-l:libomp.so.5", "-lm"]
