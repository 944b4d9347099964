# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Shards random networks over two and three processes, which talk over gloo on loopback."""

# REQUIRES: torch
# RUN: %python %s --draws=4
# RUN: %if cuda %{ %python %s --draws=4 --target=cuda --large %}

import os
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "Inputs"))

import harness
import network_routes
import torch
from convnd.torch._shard import Shard
from torch import distributed


def exchange_on_host(self, sends, receives, exchange=Shard._exchange):
    """Several processes cannot share a GPU under NCCL, and gloo sends only the host's memory."""
    copies = [(tensor.cpu(), peer) for tensor, peer in receives]
    exchange(self, [(tensor.cpu(), peer) for tensor, peer in sends], copies)
    for (tensor, _), (copy, _) in zip(receives, copies, strict=True):
        tensor.copy_(copy)


def run(rank, options, store):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", store, timedelta(seconds=options.timeout), 3, rank)
    if options.target == "cuda":
        Shard._exchange = exchange_on_host
    # The ranks within the smaller group differ from the global ones.
    groups = [distributed.new_group([1, 2]), distributed.group.WORLD]
    for number in range(options.draws) if options.only is None else [options.only]:
        options.group = groups[number % 2]
        if rank or number % 2:
            network_routes.check(options, number)
        distributed.barrier()


if __name__ == "__main__":
    options = harness.make_network_parser(__doc__).parse_args()
    options.routes = ["shards"]
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as folder:
        arguments = options, f"file://{folder}/store"
        torch.multiprocessing.start_processes(run, arguments, 3, start_method="fork")
    print(f"{options.draws} draws passed")
