"""Compares what two runs gave: bit for bit, unless the program allows fast math."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from loopwright.backends.calling import Array, dtype_of, spell_shape
from loopwright.dialects import arith, builtin, func, vector
from loopwright.ir.types import MemRefType, UnrankedMemRefType, element_type

from .run import Outcome

# Under fast math an error may be this fraction of an output's largest finite element, by the
# bytes of its type: reassociating a sum errs in proportion to the terms, not to the total.
TOLERANCES = {2: 1e-1, 4: 1e-3, 8: 1e-9}


@dataclass(frozen=True)
class Verdict:
    difference: str | None  # the first
    compared: int  # how many numbers
    nans: dict[str, int]  # for each output that has any
    tolerance: float  # the widest that was allowed; zero is bit for bit


def allows_fast_math(module: builtin.Module) -> bool:
    """Whether any op has flags that let its result change."""
    return any(
        isinstance(op, arith.Elementwise | vector.Reduction) and op.fastmath for op in module.walk()
    )


def result_arrays(function: func.Func, outcome: Outcome) -> Iterator[Array]:
    """The results as arrays of their own types; those of scalars have no axes."""
    for type_, result in zip(function.function_type.results, outcome.results, strict=True):
        scalar = type_.element if isinstance(type_, MemRefType | UnrankedMemRefType) else type_
        yield np.asarray(result, dtype_of(element_type(scalar), function.location))


def compare(
    function: func.Func,
    actual: Outcome,
    expected: Outcome,
    *,
    exact: bool,
    where: str = "without optimization",
) -> Verdict:
    """`where` follows an expected value in a message."""
    ours, theirs = _outputs(function, actual), _outputs(function, expected)
    ours = {name: ours[name] for name in ours if name in theirs}  # a run may not use every global
    floats = {name: array for name, array in ours.items() if array.dtype.kind == "f"}
    tolerances = {name: 0 if exact else TOLERANCES[x.itemsize] for name, x in floats.items()}
    differences = (
        _first_difference(name, ours[name], theirs[name], tolerances.get(name, 0), where)
        for name in ours
    )
    return Verdict(
        next(filter(None, differences), None),
        sum(array.size for array in ours.values()),
        {name: count for name, x in floats.items() if (count := int(np.isnan(x).sum()))},
        max(tolerances.values(), default=0),
    )


def _outputs(function: func.Func, outcome: Outcome) -> dict[str, Array]:
    results = {f"result {i}": x for i, x in enumerate(result_arrays(function, outcome))}
    arrays = {f"%{name}": array for name, array in outcome.arrays.items()}
    return results | arrays | {f"@{name}": array for name, array in outcome.globals.items()}


def _first_difference(
    name: str, actual: Array, expected: Array, tolerance: float, where: str
) -> str | None:
    if actual.shape != expected.shape:
        ours, theirs = spell_shape(actual.shape), spell_shape(expected.shape)
        return f"{name} has shape {ours}, but {theirs} {where}"
    wrong = differing(actual, expected, tolerance)
    if not wrong.any():
        return None
    first = np.unravel_index(wrong.argmax(), wrong.shape)
    place = f"{name}{list(map(int, first))}" if first else name
    difference = f"{place} is {actual[first]!s}, but {expected[first]!s} {where}"
    return f"{difference} ({wrong.sum()} of {wrong.size} elements differ)" if first else difference


def differing(actual: Array, expected: Array, tolerance: float = 0) -> Array:
    """Where two arrays differ. All NaNs are alike; the two zeros are not."""
    if actual.dtype.kind != "f":
        return np.asarray(actual != expected)
    with np.errstate(all="ignore"):
        same = (actual == expected) & (np.signbit(actual) == np.signbit(expected))
        same |= np.isnan(actual) & np.isnan(expected)
        if tolerance:
            scale = np.max(np.abs(expected), where=np.isfinite(expected), initial=0)
            same |= np.abs(actual - expected) <= tolerance * scale
    return np.asarray(~same)
