# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Each launch goes to its caller's stream with its caller's sizes, whatever other threads do."""

# RUN: %cc -Wall -Werror -I %root/include -I %root/test/Inputs %S/Inputs/streams.c -pthread \
# RUN:   -L %libdir -Wl,-rpath,%libdir -lconvnd -L %libdir/../test/mock-cuda -lcuda -o %t
# RUN: %mock_cuda MOCK_CUDA_STREAMS=1 %python %s %t

import re
import subprocess
import sys
from collections import Counter

done = subprocess.run(sys.argv[1], capture_output=True, text=True)
assert done.returncode == 0, done.stderr[-2000:]
lengths = dict(line.split() for line in done.stdout.splitlines())
launches = re.findall(r"mock: launch (.*) stream=(\d+)", done.stderr)
assert Counter(stream for _, stream in launches) == dict.fromkeys(lengths, 100)
for arguments, stream in launches:
    assert set(arguments.split()) & set(lengths.values()) == {lengths[stream]}, arguments
assert done.stderr.endswith("mock: captured 1 launches\nmock: 0 objects leaked\n")
