# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""torch.compile(model, backend="convnd"), which an entry point of the package registers."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from ._partition import partition
from ._region import Region
from ._rules import RULES

_OPTIONS = ("fast_math", "freeze")


def _find_weights(module: GraphModule) -> set[Node]:
    """The placeholders of parameters and buffers."""
    context = torch._guards.TracingContext.try_get()
    indices = context.fw_metadata.static_input_indices if context and context.fw_metadata else []
    placeholders = module.graph.find_nodes(op="placeholder")
    return {placeholders[index] for index in indices}


@contextlib.contextmanager
def _keeping_resizes() -> Iterator[None]:
    """Tracing would break them into gathers, which are slow here and in eager PyTorch alike."""
    keys = torch._C.DispatchKey.Autograd, torch._C.DispatchKey.CompositeImplicitAutograd
    packets = [getattr(torch.ops.aten, n.split(".")[1]) for n in RULES if "upsample" in n]
    saved = {op: dict(op.py_kernels) for p in packets for op in (p.default, p.vec)}
    try:
        for op in saved:
            for key in keys:
                op.py_kernels.pop(key, None)
            op._dispatch_cache.clear()
        yield
    finally:
        for op, kernels in saved.items():
            op.py_kernels.update(kernels)
            op._dispatch_cache.clear()


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`options` may set `fast_math` and `freeze`. `mode` is Inductor's, and is ignored."""
    # These take a second to import, which users of the ops alone need not wait for.
    from torch._dynamo.backends.common import aot_autograd
    from torch._functorch.aot_autograd import make_boxed_func

    options = options or {}
    if unknown := sorted(set(options) - set(_OPTIONS)):
        raise ValueError(f"options has {unknown}, but the convnd backend knows only {_OPTIONS}")
    fast_math = bool(options.get("fast_math"))

    def get_compiler(freezes: bool) -> Callable[..., Any]:
        def compile_graph(graph: GraphModule, _: Sequence[Any]) -> Any:
            weights = _find_weights(graph) if freezes else set()

            def wrap(region: GraphModule, inputs: list[Node]) -> Region:
                return Region(
                    region, {i for i, node in enumerate(inputs) if node in weights}, fast_math
                )

            return make_boxed_func(partition(graph, wrap).forward)

        return compile_graph

    compiler = aot_autograd(
        fw_compiler=get_compiler(freezes=False),
        inference_compiler=get_compiler(freezes=bool(options.get("freeze"))),
    )
    with _keeping_resizes():
        return compiler(module, example_inputs)
