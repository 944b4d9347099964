# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
"""Evaluates the numbers of a launch description."""

import operator

OPERATORS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": lambda a, b: int(a / b),
    "rem": lambda a, b: a - int(a / b) * b,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "select": lambda condition, a, b: a if condition else b,
}


def resolve(plan, inputs):
    """A function that gives the value of any of the plan's numbers, for these arrays."""
    values = []

    def number(spelled):
        return values[spelled["expression"]] if isinstance(spelled, dict) else spelled

    for expression in plan["expressions"]:
        if expression["op"] == "extent":
            values.append(inputs[expression["input"]].shape[expression["dimension"]])
        elif expression["op"] == "scalar":
            values.append(int(inputs[expression["input"]]))
        else:
            values.append(int(OPERATORS[expression["op"]](*map(number, expression["operands"]))))
    return number
