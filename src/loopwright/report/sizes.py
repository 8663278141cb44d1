"""Estimating how many points a set has, without counting them."""

from __future__ import annotations

from collections.abc import Mapping

import islpy as isl

from loopwright.analysis.domain import PARAMETER, SET, Parameters
from loopwright.ir.core import Value


def at_sizes(points: isl.Set, parameters: Parameters, sizes: Mapping[Value, int]) -> isl.Set:
    """The set when its parameters have these values."""
    count = points.dim(PARAMETER)
    for i in range(count):
        value = parameters.values[points.get_dim_name(PARAMETER, i) or ""]
        points = points.fix_val(PARAMETER, i, sizes[value])
    return points.project_out(PARAMETER, 0, count)


def span(points: isl.Set, axis: int) -> range:
    """From the least coordinate along an axis to the greatest. Empty if there is no such pair."""
    low, high = points.dim_min_val(axis), points.dim_max_val(axis)
    if not (low.is_int() and high.is_int()):
        return range(0)
    return range(low.to_python(), high.to_python() + 1, points.get_stride(axis).to_python() or 1)


def volume(points: isl.Set) -> int:
    """By the midpoint rule, which is exact for boxes and close for triangles."""
    total = int(not points.is_empty())
    for axis in range(points.dim(SET)):
        if not (values := span(points, axis)):
            return 0
        count = (values.stop - values.start - 1) // values.step + 1
        total *= count
        onwards = points.lower_bound_val(SET, axis, _val(points, values[count // 2]))
        points = points.fix_val(SET, axis, onwards.dim_min_val(axis))
    return total


def within(points: isl.Set, axis: int, values: range) -> isl.Set:
    first, last = _val(points, values.start), _val(points, values.stop - 1)
    return points.lower_bound_val(SET, axis, first).upper_bound_val(SET, axis, last)


def _val(points: isl.Set, number: int) -> isl.Val:
    return isl.Val.read_from_str(points.get_ctx(), str(number))
