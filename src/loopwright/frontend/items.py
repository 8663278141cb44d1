"""What a Python expression stands for while it is translated, and the kinds of those things.

An *item* is a `Scalar`, an `Array`, a tuple of items, or any other object, which stands for itself:
a constant, a module, a function. Its *kind* is all that is known of it before the code runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from enum import IntEnum
from typing import Any

import numpy as np

from loopwright.ir.attributes import StridedLayout
from loopwright.ir.core import Value
from loopwright.ir.frozen import frozen
from loopwright.ir.types import I1, INDEX, FloatType, IntegerType, MemRefType, Type

Item = Any
Dtype = np.dtype[Any]


class Unsupported(Exception):
    """Says what cannot be translated, and what to write. The translator adds the place."""


@frozen
class Number:
    """A NumPy scalar type, or Python's own, which is *weak*: it gives way to NumPy's (NEP 50)."""

    dtype: Dtype
    is_weak: bool = False

    @property
    def is_float(self) -> bool:
        return self.dtype.kind == "f"

    @property
    def is_bool(self) -> bool:
        return self.dtype.kind == "b"

    @property
    def is_signed(self) -> bool:
        return self.dtype.kind == "i"

    @property
    def width(self) -> int:
        return 1 if self.is_bool else 8 * self.dtype.itemsize

    @property
    def type(self) -> Type:
        if self.is_float:
            return FloatType(f"f{self.width}", self.width)
        return I1 if self.is_bool else INDEX if self.is_weak else IntegerType(self.width)

    def holds(self, number: float) -> bool:
        """Whether a constant is within range. Floats round, so they hold any."""
        if self.is_float or self.is_bool:
            return self.is_float or number in (0, 1)
        return np.iinfo(self.dtype).min <= number <= np.iinfo(self.dtype).max

    def __str__(self) -> str:
        return self.dtype.name.rstrip("64") if self.is_weak else f"np.{self.dtype.name}"


BOOL, INT, FLOAT = (Number(np.dtype(name), is_weak=True) for name in ("bool", "int64", "float64"))
PYTHON_NUMBERS = {bool: BOOL, int: INT, float: FLOAT}


def is_supported(dtype: Dtype) -> bool:
    return dtype.kind in "biuf" and dtype.itemsize <= 8 and dtype.isnative


class Fit(IntEnum):
    """What becomes of a number when it is converted to the common type of an `Either`."""

    ZERO = 0
    EXACT = 1
    ROUNDED = 2


@frozen
class Either:
    """The kind of a number whose type depends on the path taken. See `mixing.py`."""

    common: Number
    others: tuple[tuple[Number, Fit], ...]

    def __str__(self) -> str:
        return " or ".join(map(str, [self.common, *dict(self.others)]))


@frozen
class ArrayKind:
    element: Number
    rank: int
    is_contiguous: bool
    unit_axis: int | None  # along which elements are neighbours

    @staticmethod
    def contiguous(element: Number, rank: int) -> ArrayKind:
        return ArrayKind(element, rank, True, rank - 1)

    @property
    def type(self) -> MemRefType:
        strides = tuple(1 if axis == self.unit_axis else None for axis in range(self.rank))
        layout = None if self.is_contiguous else StridedLayout(strides, None)
        return MemRefType((None,) * self.rank, self.element.type, layout)

    def __str__(self) -> str:
        return f"a {self.rank}-dimensional array of {self.element.dtype.name}"


@frozen
class Constant:
    """The kind of an item that stands for itself."""

    value: Any

    def _key(self) -> object:
        is_value = number_of(self.value) or isinstance(self.value, str | np.dtype)
        return (type(self.value), repr(self.value)) if is_value else id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        is_plain = self.value is None or isinstance(self.value, str) or number_of(self.value)
        return repr(self.value) if is_plain else f"a {type(self.value).__name__}"


Kind = Number | Either | ArrayKind | Constant | tuple["Kind", ...]
UNBOUND = Constant(object())  # the kind of a variable that has no value yet


@frozen
class Case:
    """Another type that a scalar may really have."""

    number: Number
    fit: Fit
    holds: Value
    value: Value | None = None  # if it is rounded


@frozen
class Scalar:
    kind: Number
    value: Value
    is_natural: bool = False  # plainly not negative, so as a subscript it does not wrap round
    others: tuple[Case, ...] = ()  # at most one holds


@frozen
class Array:
    """A memref, or the part of one whose first subscripts are `row`, as `a[i]` is."""

    kind: ArrayKind
    value: Value
    sizes: tuple[Value, ...]
    row: tuple[Value, ...] = ()

    @property
    def shape(self) -> tuple[Scalar, ...]:
        return tuple(Scalar(INT, size, is_natural=True) for size in self.sizes[len(self.row) :])


class Unreal:
    """Stands for an object that compiled code never makes: an iterator, or a bound method."""


def is_constant(item: Item) -> bool:
    return not any(isinstance(leaf, Scalar | Array | Unreal) for leaf in leaves(item))


def leaves(tree: Any) -> Iterator[Any]:
    """All within an item, or a kind, that is no tuple."""
    if isinstance(tree, tuple):
        for part in tree:
            yield from leaves(part)
    else:
        yield tree


def number_of(item: Item) -> Number | None:
    """The type of a number, constant or not."""
    if isinstance(item, Scalar):
        return item.kind
    if isinstance(item, np.generic):
        return Number(item.dtype) if is_supported(item.dtype) else None
    return next((kind for type_, kind in PYTHON_NUMBERS.items() if isinstance(item, type_)), None)


def require_number(item: Item) -> Number:
    if number := number_of(item):
        return number
    hint = "; loop over its elements" if isinstance(item, Array) else ""
    raise Unsupported(f"expected a number, not {describe_item(item)}{hint}")


def kind_of(item: Item) -> Kind:
    if isinstance(item, tuple):
        return tuple(map(kind_of, item))
    if isinstance(item, Scalar) and item.others:
        others = sorted(((case.number, case.fit) for case in item.others), key=str)
        return Either(item.kind, tuple(others))
    return item.kind if isinstance(item, Scalar | Array) else Constant(item)


def describe(kind: Kind) -> str:
    return f"a tuple of {len(kind)}" if isinstance(kind, tuple) else str(kind)


def describe_item(item: Item) -> str:
    if isinstance(item, Array):  # a row has fewer dimensions than its kind
        return str(ArrayKind.contiguous(item.kind.element, len(item.shape)))
    if isinstance(item, Unreal):
        return "a range, an iterator or a method"
    return "'...'" if item is ... else describe(kind_of(item))


def types_of_kind(kind: Kind) -> Iterator[Type]:
    """The values that it takes to hold an item."""
    for leaf in leaves(kind):
        if isinstance(leaf, Either):
            yield leaf.common.type
            for number, fit in leaf.others:
                yield from (I1, number.type) if fit is Fit.ROUNDED else (I1,)
        elif not isinstance(leaf, Constant):
            yield leaf.type
