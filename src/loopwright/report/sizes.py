"""The sizes that figures are given for, and how many points a set then has, without counting."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import islpy as isl

from loopwright.analysis.domain import PARAMETER, SET, Parameters, greatest, least
from loopwright.analysis.nest import Leaf, Nest, leaves
from loopwright.dialects import arith, func, memref
from loopwright.ir.core import Value
from loopwright.optimizer.cost import TYPICAL_EXTENT

Sizes = Mapping[Value, int]
Given = Mapping[int, int | Sequence[int]]  # an argument's value or shape, by its position


def choose_sizes(nest: Nest, function: func.Func, given: Given) -> Sizes:
    """A parameter that the arguments leave open is typical, or 1 if that gives more work.

    So `range(first, last)` is not empty.
    """
    known = {value: _evaluate(value, function, given) for value in nest.parameters.names}
    sizes = {value: TYPICAL_EXTENT if size is None else size for value, size in known.items()}

    def work(trial: Sizes) -> int:
        return sum(instances(leaf, trial) for leaf in leaves(*nest.body))

    for value in bounding(nest):
        if known[value] is None:
            sizes = max(sizes, sizes | {value: 1}, key=work)
    return sizes


def bounding(nest: Nest) -> list[Value]:
    """The parameters that decide which iterations there are."""
    sets = [leaf.domain.points.drop_unused_params() for leaf in leaves(*nest.body)]
    used = {each.get_dim_name(PARAMETER, i) for each in sets for i in range(each.dim(PARAMETER))}
    return [value for name, value in nest.parameters.values.items() if name in used]


def _evaluate(value: Value, function: func.Func, given: Given) -> int | None:
    while isinstance(value.op, arith.Cast) and value.op.operands:
        value = value.op.operands[0]
    op = value.op
    argument, axis = (op.memref, op.constant_axis) if isinstance(op, memref.Dim) else (value, None)
    fact = given.get(argument.index) if argument.owner is function.body else None
    if isinstance(fact, Sequence):
        return fact[axis] if axis is not None and 0 <= axis < len(fact) else None
    return fact


def at_sizes(points: isl.Set, parameters: Parameters, sizes: Sizes) -> isl.Set:
    """The set when its parameters have these values."""
    count = points.dim(PARAMETER)
    for i in range(count):
        value = parameters.values[points.get_dim_name(PARAMETER, i) or ""]
        points = points.fix_val(PARAMETER, i, _val(points, sizes.get(value, TYPICAL_EXTENT)))
    return points.project_out(PARAMETER, 0, count)


def instances(leaf: Leaf, sizes: Sizes) -> int:
    return volume(at_sizes(leaf.domain.points, leaf.domain.parameters, sizes))


def span(points: isl.Set, axis: int) -> range:
    """From the least coordinate along an axis to the greatest. Empty if there is no such pair."""
    low, high = least(points, axis), greatest(points, axis)
    if low is None or high is None:
        return range(0)
    # Alone, as isl's stride may start from an offset that moves with the other axes.
    line = points.project_out(SET, axis + 1, points.dim(SET) - axis - 1).project_out(SET, 0, axis)
    return range(low, high + 1, line.get_stride(0).to_python() or 1)


def length(values: range) -> int:
    """`len` fails on more than 63 bits."""
    return (values[-1] - values[0]) // values.step + 1 if values else 0


def volume(points: isl.Set) -> int:
    """By the midpoint rule, which is exact for boxes and close for triangles."""
    total = int(not points.is_empty())
    for axis in range(points.dim(SET)):
        if not (values := span(points, axis)):
            return 0
        total *= length(values)
        middle = span(within(points, axis, values[length(values) // 2 :]), axis)[:1]
        points = within(points, axis, middle)
    return total


def within(points: isl.Set, axis: int, values: range) -> isl.Set:
    first, last = _val(points, values[0]), _val(points, values[-1])
    return points.lower_bound_val(SET, axis, first).upper_bound_val(SET, axis, last)


def _val(points: isl.Set, number: int) -> isl.Val:
    return isl.Val.read_from_str(points.get_ctx(), str(number))
