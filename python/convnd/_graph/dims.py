# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Extents that are known only at run time, in a form in which equal ones compare equal."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias


@dataclass(frozen=True)
class Atom:
    """A symbol, which is never negative, or an `arith` op on two extents."""

    name: str
    operands: tuple[Extent, ...] = ()

    @cached_property
    def text(self) -> str:
        return f"{self.name}{self.operands}" if self.operands else self.name


Monomial: TypeAlias = tuple[Atom, ...]


@dataclass(frozen=True, repr=False)
class Dim:
    """A polynomial in atoms that is not constant, with the leading term first."""

    terms: tuple[tuple[Monomial, int], ...]

    def __repr__(self) -> str:
        return " + ".join(
            "*".join([str(factor)] * (factor != 1 or not atoms) + [a.text for a in atoms])
            for atoms, factor in self.terms
        )

    def __add__(self, other: Extent) -> Extent:
        return _collect([*self.terms, *_terms(other)])

    def __mul__(self, other: Extent) -> Extent:
        return _collect((a + b, x * y) for a, x in self.terms for b, y in _terms(other))

    def __radd__(self, other: int) -> Extent:
        return self + other

    def __rmul__(self, other: int) -> Extent:
        return self * other

    def __neg__(self) -> Extent:
        return self * -1

    def __sub__(self, other: Extent) -> Extent:
        return self + -other

    def __rsub__(self, other: int) -> Extent:
        return -self + other

    def __floordiv__(self, other: Extent) -> Extent:
        quotient = exact_quotient(self, other)
        if quotient is not None:
            return quotient
        if isinstance(other, Dim):
            return _atom("floordivsi", self, other)
        if other < 0:
            return -self // -other
        whole = _collect((atoms, factor // other) for atoms, factor in self.terms)
        rest = self - whole * other
        if isinstance(rest, int):
            return whole
        common = math.gcd(other, *(factor for atoms, factor in rest.terms if atoms))
        rest = _collect((atoms, factor // common) for atoms, factor in rest.terms)
        return whole + _atom("floordivsi", rest, other // common)

    def __rfloordiv__(self, other: int) -> Extent:
        return _atom("floordivsi", other, self) if other else 0

    def __mod__(self, other: Extent) -> Extent:
        return self - self // other * other

    def __rmod__(self, other: int) -> Extent:
        return other - other // self * self


Extent: TypeAlias = int | Dim


def _terms(extent: Extent) -> tuple[tuple[Monomial, int], ...]:
    return extent.terms if isinstance(extent, Dim) else (((), int(extent)),)


def _collect(terms: Iterable[tuple[Monomial, int]]) -> Extent:
    sums: Counter[Monomial] = Counter()
    for atoms, factor in terms:
        sums[tuple(sorted(atoms, key=lambda atom: atom.text))] += factor
    kept = [term for term in sums.items() if term[1]]
    if not any(atoms for atoms, _ in kept):
        return sums[()]
    return Dim(tuple(sorted(kept, key=lambda term: (-len(term[0]), [a.text for a in term[0]]))))


def _atom(name: str, *operands: Extent) -> Dim:
    return Dim((((Atom(name, operands),), 1),))


def symbol(name: str) -> Dim:
    return _atom(name)


def exact_quotient(dividend: Extent, divisor: Extent) -> Extent | None:
    """Long division, or None if it leaves a remainder."""
    quotient: Extent = 0
    lead, scale = _terms(divisor)[0]
    while dividend != 0:
        atoms, factor = _terms(dividend)[0]
        if factor % scale or not Counter(lead) <= Counter(atoms):
            return None
        step = _collect([(tuple((Counter(atoms) - Counter(lead)).elements()), factor // scale)])
        quotient, dividend = quotient + step, dividend - step * divisor
    return quotient


def is_natural(extent: Extent) -> bool:
    """Whether `extent` is sure not to be negative."""

    def holds(atom: Atom) -> bool:
        return (any if atom.name == "maxsi" else all)(map(is_natural, atom.operands))

    return all(factor >= 0 and all(map(holds, atoms)) for atoms, factor in _terms(extent))


def min_extent(a: Extent, b: Extent) -> Extent:
    return a if is_natural(b - a) else b if is_natural(a - b) else _atom("minsi", a, b)


def max_extent(a: Extent, b: Extent) -> Extent:
    return b if is_natural(b - a) else a if is_natural(a - b) else _atom("maxsi", a, b)


def product(extents: Iterable[Extent]) -> Extent:
    result: Extent = 1
    for extent in extents:
        result = result * extent
    return result
