# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Times ConvNd beside its peers on a list of layers: `python3 -m bench --help`."""
