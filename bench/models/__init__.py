# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Times whole models beside PyTorch and ONNX Runtime: `python3 -m bench.models --help`."""
