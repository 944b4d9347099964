# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Models that run in parts: streams, videos under a memory limit, and signals of any length."""
