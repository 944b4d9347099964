# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Describes the installed package."""

from importlib import metadata, resources
from pathlib import Path

import convnd
import numpy as np

print(*{line for line in Path("/proc/self/maps").read_text().split() if "libconvnd" in line})
print(convnd.conv(np.float32([[1, 2, 3]]), np.float32([[[1, 10]]]))[0].tolist())
print("required:", [name for name in metadata.requires("convnd") if "extra" not in name])
print(metadata.entry_points(group="torch_dynamo_backends")["convnd"].value)
print("typed:", resources.files("convnd").joinpath("py.typed").is_file())
