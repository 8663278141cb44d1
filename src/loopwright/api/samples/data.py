"""Fills the arguments that a caller left out with data on which programs behave well."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from loopwright.backends.calling import (
    Argument,
    Array,
    argument_error,
    argument_name,
    check_argument,
    fits,
    parameter_dtype,
    spell_shape,
)
from loopwright.dialects import builtin, func
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType, UnrankedMemRefType

from .ranges import Size
from .sizes import HIGHEST, Choice, choose_sizes, sizes_in

MAX_ELEMENTS = 1 << 28

Shape = tuple[int, ...]


def complete_arguments(
    module: builtin.Module,
    function: func.Func,
    given: Mapping[Value, Argument | Shape],
    seed: int = 0,
    ceiling: int = HIGHEST,
    is_signed: bool = False,
) -> list[Argument]:
    """An argument for each parameter. A shape among those `given` asks for data of that shape.

    Open sizes stop at `ceiling`. With `is_signed`, half of the mere data in arrays is negative.
    """
    parameters = function.body.arguments
    checked = {parameter: _check(parameter, item) for parameter, item in given.items()}
    if len(checked) == len(parameters) and not any(isinstance(x, tuple) for x in checked.values()):
        return [checked[parameter] for parameter in parameters]  # type: ignore[misc]
    choice = choose_sizes(module, function, _given_sizes(checked), ceiling)
    arguments = []
    for parameter in parameters:
        item = checked.get(parameter)
        if item is None or isinstance(item, tuple):
            # A stream for each parameter, so that giving one argument leaves the others alone.
            random = np.random.default_rng([seed, parameter.index])
            item = check_argument(parameter, _make_up(parameter, item, choice, random))
            is_data = isinstance(item, np.ndarray) and Size(parameter) not in choice.levels
            if is_signed and is_data and np.asarray(item).dtype.kind in "fi":
                item *= random.choice(np.array([-1, 1], np.int8), np.shape(item))
        arguments.append(item)
    return arguments


def complete_sizes(
    module: builtin.Module, function: func.Func, given: Mapping[Value, Argument | Shape]
) -> dict[Value, Shape | int]:
    """The shapes, and the integers that are no mere data, that `complete_arguments` would give."""
    checked = {parameter: _check(parameter, item) for parameter, item in given.items()}
    choice = choose_sizes(module, function, _given_sizes(checked))
    sizes: dict[Value, Shape | int] = {}
    for parameter in function.body.arguments:
        item = checked.get(parameter)
        if not isinstance(parameter.type, MemRefType | UnrankedMemRefType):
            if isinstance(number := choice.levels.get(Size(parameter), item), int):
                sizes[parameter] = number
        elif item is None:
            sizes[parameter] = _shape(parameter, choice)
        else:
            sizes[parameter] = item if isinstance(item, tuple) else np.shape(item)
    return sizes


def spell_arguments(arguments: Iterable[tuple[Value, Argument]]) -> str:
    """As `run` would take them, with arrays as their shapes."""
    return " ".join(
        f"{argument_name(parameter)}={spell_shape(x.shape) if isinstance(x, np.ndarray) else x}"
        for parameter, x in arguments
    )


def _check(parameter: Value, item: Argument | Shape) -> Argument | Shape:
    if not isinstance(item, tuple):
        return check_argument(parameter, item)
    type_ = parameter.type
    if isinstance(type_, UnrankedMemRefType) or (
        isinstance(type_, MemRefType) and fits(item, type_)
    ):
        return item
    raise argument_error(parameter, f"cannot have shape {spell_shape(item)}")


def _given_sizes(given: Mapping[Value, Argument | Shape]) -> dict[Size, range]:
    sizes = {}
    for parameter, item in given.items():
        for size in sizes_in(parameter):
            if size.axis is not None:
                extent = (item if isinstance(item, tuple) else np.shape(item))[size.axis]
                sizes[size] = range(extent, extent + 1)
            elif not isinstance(item, tuple) and np.size(item):
                sizes[size] = range(int(np.min(item)), int(np.max(item)) + 1)
    return sizes


def _make_up(
    parameter: Value, shape: Shape | None, choice: Choice, random: np.random.Generator
) -> Argument:
    dtype = parameter_dtype(parameter)
    level = choice.levels.get(Size(parameter))
    if not isinstance(parameter.type, MemRefType | UnrankedMemRefType):
        return _data((), dtype, random) if level is None else level
    shape = _shape(parameter, choice) if shape is None else shape
    if np.prod(np.maximum(np.array(shape, dtype=object), 1)) > MAX_ELEMENTS:
        raise argument_error(parameter, f"is too large to make up, at {spell_shape(shape)}")
    if level is None:
        return _data(shape, dtype, random)
    least = int(Size(parameter) in choice.findings.dividing)
    subscripts = np.asarray(random.integers(least, max(level, least + 1), shape, dtype))
    if Size(parameter) in choice.findings.bounding and subscripts.ndim:
        subscripts.sort()  # as the row pointers of a sparse matrix are
    return subscripts


def _shape(parameter: Value, choice: Choice) -> Shape:
    if not isinstance(parameter.type, MemRefType):
        raise argument_error(parameter, "is unranked, so it needs an array or a shape")
    return tuple(
        choice.levels[Size(parameter, axis)] if extent is None else extent
        for axis, extent in enumerate(parameter.type.shape)
    )


def _data(shape: Shape, dtype: np.dtype[Any], random: np.random.Generator) -> Array:
    """Positive numbers, so that they serve as divisors and under roots and logarithms."""
    if dtype.kind == "b":
        return np.asarray(random.integers(0, 2, shape, dtype))
    if dtype.kind != "f":
        return np.asarray(random.integers(1, 10, shape, dtype))
    data = np.asarray(random.uniform(0.1, 1, shape))
    if len(shape) >= 2 and shape[-1] == shape[-2]:
        # With a dominant diagonal no pivot vanishes, and either triangle stands for a positive
        # definite matrix. The triangles differ, or a check could not see a swap of subscripts.
        diagonal = np.arange(shape[-1])
        data[..., diagonal, diagonal] += shape[-1]
    return data.astype(dtype, copy=False)
