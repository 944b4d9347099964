# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# --threads comes before OMP_NUM_THREADS, which comes before the affinity mask. No bit changes.

# RUN: %python %s

import os

import numpy as np
from cli import call

# The filter gradient's long sum is split among tasks.
FLAGS = ["--problem=conv -n 8 -c 8 -H 40 -W 40 -k 8 -F 5", "--output=y.npy", "--output=dw.npy"]
results = set()


def count_threads(*flags, **env):
    """OpenMP's library prints a line for each thread that joins a team."""
    env |= {"OMP_DISPLAY_AFFINITY": "true", "OMP_AFFINITY_FORMAT": "team of %N"}
    lines = "".join(call(*FLAGS, *flags, env=env)).splitlines()
    results.add(np.load("y.npy").tobytes() + np.load("dw.npy").tobytes())
    return max([int(line.split()[-1]) for line in lines if line.startswith("team of")], default=1)


cores = sorted(os.sched_getaffinity(0))[:2]
os.sched_setaffinity(0, cores)
assert count_threads() == len(cores)
assert count_threads(OMP_NUM_THREADS="5") == 5
assert count_threads("--threads=3", OMP_NUM_THREADS="5") == 3
os.sched_setaffinity(0, cores[:1])
assert count_threads() == 1
assert len(results) == 1
