# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""A traced model as one MLIR function, which leaves nothing to PyTorch."""

import contextlib
import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.fx import GraphModule, Node
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .. import _graph as G
from .._elements import BY_MLIR
from .._function import Function, compile
from .._layout import Order, find_target, invert
from .._session import CompileError, Port
from . import _writes
from ._expand import Expander
from ._frozen import Frozen
from ._kind import TORCH
from ._lower import can_lower, get_tensors, lower_graph
from ._names import name_node
from ._partition import WRITE, extract, find_constants, find_inputs, reach
from ._prepare import drop_metadata_checks, prepare
from ._sizes import Sizes, is_dynamic
from ._strides import find_tensor_orders, get_example, get_order
from ._trace import split_off_draws


class _PlainAttention(TorchFunctionMode):
    """PyTorch's own formula widens every operand, which would keep it off tensor cores."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        options = [*args[3:], *kwargs.values()]
        is_plain = len(args) >= 3 and not any(isinstance(o, Tensor) or o for o in options)
        if func is not functional.scaled_dot_product_attention or not is_plain:
            return func(*args, **kwargs)
        query, key, value = args[:3]
        wide = torch.promote_types(query.dtype, torch.float32)
        scores = query.to(wide) @ key.to(wide).mT * query.shape[-1] ** -0.5
        return scores.softmax(-1).to(value.dtype) @ value


@contextlib.contextmanager
def attention_as_products() -> Iterator[None]:
    from torch.nn.attention import SDPBackend, sdpa_kernel

    with sdpa_kernel(SDPBackend.MATH), _PlainAttention():
        yield


def _is_size(node: Node) -> bool:
    return isinstance(node.meta.get("val"), torch.SymInt | torch.SymFloat | torch.SymBool | int)


def make_standalone(module: GraphModule, purpose: str) -> list[Node]:
    """Expands every op, and gives those that have a rule. The others must only make constants.

    `purpose` is for messages, as in "a stream".
    """
    graph, expander = module.graph, Expander()
    if graph.find_nodes(op="call_function", target=WRITE):
        raise CompileError(f"{purpose} cannot write to an input or a buffer; call eval() first")
    drop_metadata_checks(graph)
    expander.expand(module)
    prepare(module, expander)
    ops = [n for n in graph.nodes if n.op in ("call_function", "get_attr")]
    constants = find_constants(graph, set(ops))
    for node in ops:
        # What has a dynamic size cannot be made ahead of the call.
        is_early = node in constants and not any(map(is_dynamic, get_tensors([node])))
        if not (is_early or _is_size(node) or can_lower(node)):
            raise CompileError(f"{name_node(node)}: {purpose} cannot hold {node.target}")
    return [node for node in ops if can_lower(node)]


class Standalone:
    """Its arguments are the model's inputs, its weights, and then what `draw` gives."""

    def __init__(self, module: GraphModule, weight_count: int, purpose: str) -> None:
        """The graph takes the weights first."""
        make_standalone(module, purpose)
        graph = module.graph
        given = graph.find_nodes(op="placeholder")
        self._draw = split_off_draws(module)
        drawn = graph.find_nodes(op="placeholder")[len(given) :]
        self._placeholders = [*given[weight_count:], *given[:weight_count], *drawn]
        self.inputs = get_tensors(self._placeholders)
        self._outputs: Any = graph.output_node().args[0]
        self.results = [y for y in graph.output_node().all_input_nodes if get_tensors([y])]
        if not self.results:
            raise CompileError(f"{purpose} needs a model that gives a tensor")
        ops = {n for n in graph.nodes if n.op != "placeholder" and get_tensors([n])}
        needed = reach(self.results, ops, lambda node: node.all_input_nodes) & ops
        nodes = [node for node in graph.nodes if node in needed]
        self._sizes = [node for node in find_inputs(nodes) if node.op != "placeholder"]
        self._module = extract(nodes, self._placeholders + self._sizes, self.results)
        self.orders = [find_tensor_orders(x)[-1] for x in self.inputs]
        self.result_orders = [get_order(y) for y in get_tensors(self.results)]

    def draw(self) -> list[Tensor]:
        """The tensors that PyTorch makes from no input: constants, and random numbers."""
        return [*self._draw()] if self._draw else []

    def lower(self, frozen: Collection[int] = (), embedded: Sequence[Tensor] = ()) -> str:
        """Tensors are stored in `orders`. `embedded` holds the last arguments, as constants."""
        graph = G.Graph(chooses_layouts=True)
        sizes, traced = Sizes(graph), self.inputs
        inputs: list[Any] = [
            sizes.declare(x, x, order, is_constant=i in frozen)
            for i, (x, order) in enumerate(zip(traced, self.orders, strict=True))
            if i < len(traced) - len(embedded)
        ]
        inputs += [graph.constant(_to_numpy(tensor)) for tensor in embedded]
        try:
            for node in self._sizes:
                size = node.meta["val"]
                inputs.append(sizes.translate(size, get_example(size)))
            results = lower_graph(graph, self._module, inputs)
        except G.GraphError as error:
            raise CompileError(f"{graph.location}: {error}") from None
        stored = [y.permute(order) for y, order in zip(results, self.result_orders, strict=True)]
        return graph.finish(stored, embed_weights=True).text

    def get_outputs(self, stored: Sequence[Tensor]) -> list[Any]:
        """What the graph gives, from the function's results."""
        found = {
            node: y.permute(invert(order))
            for node, y, order in zip(self.results, stored, self.result_orders, strict=True)
        }
        return [found[y] if isinstance(y, Node) else y for y in self._outputs]


def _to_numpy(tensor: Tensor) -> Any:
    data = tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
    return data.view(G.numpy_dtype(G.dtype_of(tensor.dtype))).reshape(tensor.shape)


def find_frozen(weights: Sequence[Tensor], first: int) -> dict[int, Tensor]:
    """The weights whose changes can be seen, by their positions from `first` on."""
    return {i: weight for i, weight in enumerate(weights, first) if _writes.watch(weight)}


def read_attribute(text: str, name: str) -> list[dict[str, Any]]:
    """The integers and lists in each dictionary of that name that a pass has written."""
    return [
        {key: json.loads(value) for key, value in re.findall(r"(\w+) = (\d+|\[[][\d, ]*\])", body)}
        for body in re.findall(rf"{re.escape(name)} = \{{(.*?)\}}", text)
    ]


class Launcher:
    """A compiled function on tensors, which packs its frozen arguments only when they change."""

    def __init__(
        self,
        text: str,
        device: torch.device,
        weights: dict[int, Tensor],
        orders: dict[int, Order],
        **options: Any,
    ) -> None:
        """`orders` says how the function stores an argument, unless that is row-major."""
        self._orders, self._positions = orders, list(weights)
        where = TORCH.view(torch.empty(1, device=device))[1][0]

        def arrange(tensors: Sequence[Tensor]) -> dict[int, Tensor]:
            return {i: self._store(i, w) for i, w in zip(self._positions, tensors, strict=True)}

        def build(constants: dict[int, Tensor]) -> Function:
            with TORCH.select(where):
                target = str(find_target(where))
                self.function = compile(text, target, constants=constants, **options)
            return self.function

        self._frozen = Frozen(build, arrange, [*weights.values()]) if weights else None
        if not weights:
            build({})
        self._given = [i for i in range(len(self.function.inputs)) if i not in weights]

    def _store(self, position: int, argument: Any) -> Any:
        return argument.permute(self._orders[position]) if position in self._orders else argument

    def __call__(self, arguments: Sequence[Any]) -> list[Tensor]:
        given = [self._store(i, arguments[i]) for i in self._given]
        if not self._frozen:
            results = self.function(*given)
        elif (results := self._frozen([arguments[i] for i in self._positions], given)) is None:
            raise RuntimeError("new weights need a call outside the capture of a CUDA graph")
        return [results] if isinstance(results, Tensor) else list(results)


def make_zeros(port: Port, device: torch.device) -> Tensor:
    """For an argument or a result whose shape is static."""
    shape: Any = port.shape
    return torch.zeros(shape, dtype=getattr(torch, BY_MLIR[port.element_type].name), device=device)
