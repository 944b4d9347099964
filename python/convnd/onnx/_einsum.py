# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Einsum, as one batched matrix product after another."""

from collections.abc import Sequence

from .. import _graph as G
from ._node import Node, handles

#: A tensor, with a letter for each dimension. Those under an ellipsis get digits.
_Term = tuple[G.Tensor, list[str]]


def _label(text: str, hidden: int) -> list[str]:
    before, dots, after = text.partition("...")
    return [*before, *(map(str, range(-hidden, 0)) if dots else ()), *after]


def _take_diagonals(x: G.Tensor, labels: list[str]) -> _Term:
    if len(labels) != x.rank:
        raise ValueError(f"the equation does not fit {x.type}")
    distinct = list(dict.fromkeys(labels))
    if distinct == labels:
        return x, labels
    for label, extent in zip(labels, x.shape, strict=True):
        x.graph.require_equal(extent, x.shape[labels.index(label)], "the extents of a diagonal")
    diagonal = G.tabulate(
        x.graph,
        [x.shape[labels.index(label)] for label in distinct],
        lambda body, at: x.at(body, [at[distinct.index(label)] for label in labels]),
        x.dtype,
    )
    return diagonal, distinct


def _arrange(term: _Term, wanted: Sequence[str]) -> G.Tensor:
    """Sums over the other labels."""
    x, labels = term
    x = G.reduce("sum", x, [i for i, label in enumerate(labels) if label not in wanted])
    kept = [label for label in labels if label in wanted]
    return x.permute([kept.index(label) for label in wanted])


def _contract(a: _Term, b: _Term, later: set[str]) -> _Term:
    shared = [label for label in a[1] if label in b[1]]
    batch = [label for label in shared if label in later]
    inner = [label for label in shared if label not in later]
    rows, columns = ([s for s in t[1] if s in later and s not in shared] for t in (a, b))
    left, right = _arrange(a, batch + rows + inner), _arrange(b, batch + inner + columns)
    first, middle, last = len(batch), len(batch + rows), len(batch + inner)
    depth = G.broadcast_shapes(left.graph, [left.shape[middle:], right.shape[first:last]])
    height, width = left.shape[first:middle], right.shape[last:]

    def as_matrices(x: G.Tensor, one: Sequence[G.Extent], two: Sequence[G.Extent]) -> G.Tensor:
        x = x.broadcast_to([*x.shape[:first], *one, *two])
        return G.reshape(x, [*x.shape[:first], G.product(one), G.product(two)])

    y = G.matmul(as_matrices(left, height, depth), as_matrices(right, depth, width))
    return G.reshape(y, [*y.shape[:first], *height, *width]).to(left.dtype), batch + rows + columns


@handles("Einsum")
def _einsum(node: Node) -> G.Tensor:
    operands, arrow, result = node.attribute("equation").replace(" ", "").partition("->")
    terms, hidden = [], 0
    for i, text in zip(range(len(node.inputs)), operands.split(","), strict=True):
        count = node[i].rank - len(text.replace("...", ""))
        terms.append(_take_diagonals(node[i], _label(text, count)))
        hidden = max(hidden, count)
    once = sorted(s for s in operands if s.isalpha() and operands.count(s) == 1)
    wanted = _label(result if arrow else "..." + "".join(once), hidden)
    term = terms.pop(0)
    while terms:
        other = terms.pop(0)
        term = _contract(term, other, {*wanted, *(s for _, labels in terms for s in labels)})
    return _arrange(term, wanted)
