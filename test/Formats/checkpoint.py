# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# RUN: %python %s
"""An optimiser resumes from a checkpoint of version 1."""

import numpy as np
from convnd.optim import Adam

mean, square = np.array([0.5, -0.25]), np.array([0.04, 0.09])
checkpoint = {"version": 1, "steps": 3, "state": [{"exp_avg": mean, "exp_avg_sq": square}]}

w, gradient = np.zeros(2), np.array([1.0, 2.0])
optimizer = Adam([w], lr=0.1)
optimizer.load_state_dict(checkpoint)
optimizer.step([gradient])

mean = (0.9 * mean + 0.1 * gradient) / (1 - 0.9**4)
square = (0.999 * square + 0.001 * gradient**2) / (1 - 0.999**4)
np.testing.assert_allclose(w, -0.1 * mean / (np.sqrt(square) + 1e-8), rtol=1e-10)
