# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s --target=cpu
"""Runs each of examples/, and compares it with the same network in NumPy."""

import functools

import harness
import networks
import numpy as np


def check(options, network):
    text, arguments = networks.load(network)
    (actual,) = harness.run(options, text, arguments)
    expected = network(networks.NumPyLayers, *(a.astype(np.float64) for a in arguments))
    error = np.abs(actual - expected).max() / np.abs(expected).max()
    print(f"{network.__name__}: the largest error is {error:.1e} of the largest result")
    if not error < 1e-5:
        raise harness.Failure(f"{network.__name__} is wrong")


options = harness.make_parser(__doc__).parse_args()
cases = [functools.partial(check, options, network) for network in networks.NETWORKS]
harness.run_cases(options, dict(enumerate(cases)))
