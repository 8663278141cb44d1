"""Writes the ops of one function, each pure one only once, and converts between types."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from loopwright.dialects import arith, func, memref
from loopwright.dialects.registry import find_dialect
from loopwright.ir.attributes import Attribute, StringAttr, SymbolRefAttr, TypeAttr
from loopwright.ir.builder import Builder, Op
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.diagnostics import Location
from loopwright.ir.types import I1, I64, INDEX, FunctionType, IndexType, IntegerType, Type

from .items import (
    BOOL,
    FLOAT,
    INT,
    Array,
    ArrayKind,
    Fit,
    Item,
    Number,
    Scalar,
    Unreal,
    Unsupported,
    number_of,
    require_number,
)

MAX_OPS = 200_000  # calls are inlined, so a short text can ask for any number


class Hazard(NamedTuple):
    """An operation whose result may not fit its type, where Python's would be exact or an error.

    See `overflow.py`.
    """

    ufunc: np.ufunc | None  # none for a conversion
    operands: list[Scalar]
    to: Number
    only_if: list[tuple[Value, Value]]  # it came from branches, taken if these are equal


class Code:
    def __init__(self, entry: Block, location: Location) -> None:
        self.entry = self.block = entry
        self.location = location
        self.externals: dict[str, func.Func] = {}
        self.hazards: dict[Operation, Hazard] = {}
        self.moduli: dict[Value, Value] = {}  # the divisor of each remainder
        self.new_arrays: list[Array] = []
        self._count = 0
        self._constants: dict[Hashable, Value] = {}
        self._known: ChainMap[Hashable, Value] = ChainMap()
        self._stores = 0  # a load can be used again while this stays the same

    # Ops

    def add(self, op: Op) -> Op:
        self._count += 1
        if self._count > MAX_OPS:
            raise Unsupported(f"the function needs more than {MAX_OPS} operations; split it up")
        return Builder(self.block, location=self.location).add(op)

    @contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        outer, self.block, self._known = self.block, block, self._known.new_child()
        try:
            yield
        finally:
            self.block, self._known = outer, self._known.parents

    @contextmanager
    def ahead_of(self, anchor: Operation) -> Iterator[None]:
        """For adding to what is finished."""
        known, self._known = self._known, ChainMap()
        with self.inside(block := Block()):
            yield
        self._known = known
        for op in block:
            Builder.before(anchor).add(op)

    def _once(self, op: Operation, version: Hashable = 0) -> Value:
        """Ops of different versions stay apart."""
        key = op.name, op.operands, op.result.type, *op.properties.values(), version
        if key in self._known:
            op.erase()
        else:
            self._known[key] = self.add(op).result
        return self._known[key]

    def op(
        self, name: str, *operands: Value, to: Type | None = None, version: Hashable = 0
    ) -> Value:
        """An op of arith, unless the name says otherwise. By default it keeps the type."""
        name = name if "." in name else f"arith.{name}"
        op = _class_of(name)(name, operands, [to or operands[0].type])
        op.normalize()  # type: ignore[attr-defined]
        return self._once(op, version)

    def call_libm(self, symbol: str, *operands: Value) -> Value:
        """One of its functions that is no op."""
        types = tuple(operand.type for operand in operands)
        if symbol not in self.externals:
            properties: dict[str, Attribute] = {
                "sym_name": StringAttr(symbol),
                "sym_visibility": StringAttr("private"),
                "function_type": TypeAttr(FunctionType(types, types[:1])),
            }
            self.externals[symbol] = func.Func.create((), (), properties, [Region()])
        return self._once(func.Call.create(operands, types[:1], {"callee": SymbolRefAttr(symbol)}))

    def constant(self, number: float, type_: Type) -> Value:
        key = repr(number + 0 if isinstance(number, bool) else number), type_
        if key not in self._constants:
            at_entry = Builder(self.entry, self.entry.first, self.location)
            self._constants[key] = arith.constant(at_entry, number, type_)
        return self._constants[key]

    def compare(
        self, predicate: str, left: Value, right: Value | float, *, version: Hashable = 0
    ) -> Value:
        right = right if isinstance(right, Value) else self.constant(right, left.type)
        comparison = arith.CmpI if isinstance(left.type, IndexType | IntegerType) else arith.CmpF
        return self._once(comparison.build(predicate, left, right), version)

    def select(self, condition: Value, chosen: Value, other: Value) -> Value:
        if chosen is other:
            return chosen
        if chosen.type == I1 and other is self.constant(0, I1):  # analyses read conjunctions
            return self.op("andi", condition, chosen)
        return self._once(arith.Select.build(condition, chosen, other))

    def require(self, holds: Item, error: type[Exception], message: str) -> None:
        """Stop with a built-in exception unless a condition holds."""
        if (truth := self.truth(holds)) is not True:
            reason = StringAttr(f"{error.__name__}: {message}")
            operands = [self.convert(truth, BOOL)]
            self.add(_class_of("cf.assert")("cf.assert", operands, (), {"msg": reason}))

    # Memory

    def array(self, kind: ArrayKind, value: Value) -> Array:
        """The sizes of an argument are read at the entry, wherever it is first met."""
        sizes = []
        for axis in range(kind.rank):
            number = self.constant(axis, INDEX)
            dim = memref.Dim.build(value, number)
            at_entry = value.owner is self.entry and number.op
            sizes.append((Builder.after(at_entry) if at_entry else self).add(dim).result)
        return Array(kind, value, tuple(sizes))

    def allocate(self, element: Number, sizes: Sequence[Value]) -> Array:
        """A new array, which reads as zeros."""
        kind = ArrayKind.contiguous(element, len(sizes))
        value = self.add(memref.Alloc.build(kind.type, sizes)).result
        self.new_arrays.append(Array(kind, value, tuple(sizes)))
        return self.new_arrays[-1]

    def load(self, array: Array, indices: Sequence[Value]) -> Scalar:
        value = self._once(memref.Load.build(array.value, indices), self._stores)
        return Scalar(array.kind.element, value)

    def store(self, item: Item, array: Array, indices: Sequence[Value]) -> None:
        self.add(memref.Store.build(self.convert(item, array.kind.element), array.value, indices))
        self.forget_loads()

    def forget_loads(self) -> None:
        self._stores += 1

    # Conversions

    def truth(self, item: Item) -> Scalar | bool:
        if isinstance(item, Array):
            raise Unsupported("an array is neither true nor false; test an element, or its size")
        if isinstance(item, Unreal):
            raise Unsupported("a range, an iterator or a method cannot be tested; compare numbers")
        return self.cast(item, BOOL) if isinstance(item, Scalar) else bool(item)

    def cast(self, item: Item, to: Number) -> Scalar:
        return Scalar(to, self.convert(item, to), to == INT and is_natural(item))

    def convert(self, item: Item, to: Number) -> Value:
        """As NumPy's `astype` does."""
        kind = require_number(item)
        if not isinstance(item, Scalar):
            return self._convert_constant(item, to)
        value = self._convert_value(item.value, kind, to)
        for case in item.others if to.dtype != kind.dtype else ():
            if case.value:
                exact = self._convert_value(case.value, case.number, to)
                value = self.select(case.holds, exact, value)
        return value

    def fit(self, item: Item, to: Number, is_strict: Callable[[Number], bool]) -> Scalar:
        """A cast. A number of a strict type is an error if it is out of an integer type's range."""
        cast = self.cast(item, to)
        if to.is_float or to.is_bool:
            return cast
        if not isinstance(item, Scalar):
            if isinstance(item, np.generic) and is_strict(require_number(item)):
                return self.cast(item.item(), to)
            return cast
        types = [item.kind, *(case.number for case in item.others if case.fit is not Fit.ZERO)]
        strict = list(filter(is_strict, types))
        are_alike = strict == types and not any(case.value for case in item.others)
        for number in types[:1] if are_alike else strict:
            if not np.can_cast(number.dtype, to.dtype):
                only_if = [] if are_alike else [(self.has_type(item, number), self.true)]
                source = self.viewed_as(item, number)
                # An op of its own, as the same conversion may also stand where it is no hazard
                zero, key = self.constant(0, to.type), (source.value, number, to, *only_if)
                value = self.op("addi", cast.value, zero, version=key)
                assert value.op
                self.hazards.setdefault(value.op, Hazard(None, [source], to, only_if))
                cast = Scalar(to, value, cast.is_natural)
        return cast

    def has_type(self, item: Item, number: Number) -> Value:
        """Whether a number is of that type on the path that was taken."""
        flags = {c.number: c.holds for c in item.others} if isinstance(item, Scalar) else {}
        if flags and number == item.kind:
            return self.op("xori", reduce(partial(self.op, "ori"), flags.values()), self.true)
        return flags.get(number) or self.constant(int(number_of(item) == number), I1)

    def viewed_as(self, item: Scalar, number: Number) -> Scalar:
        """The scalar, where it is known to have that type."""
        exact = next((case.value for case in item.others if case.number == number), None)
        return Scalar(number, exact or self._convert_value(item.value, item.kind, number))

    @property
    def true(self) -> Value:
        return self.constant(1, I1)

    def _convert_value(self, value: Value, kind: Number, to: Number) -> Value:
        if value.type == to.type:
            return value
        if to.is_bool:
            return self.compare("une" if kind.is_float else "ne", value, 0)
        if kind.is_float and to.is_float:
            return self.op("extf" if kind.width < to.width else "truncf", value, to=to.type)
        if kind.is_float:
            whole = self.op("fptosi", value, to=I64)
            if to.dtype == "uint64":  # negative numbers wrap, as they do for the narrower types
                is_large = self.compare("ogt", value, 0)
                whole = self.select(is_large, self.op("fptoui", value, to=I64), whole)
            return self.resize(whole, to.type, is_signed=True)
        if to.is_float and kind == INT:  # NumPy makes it a double first, and so rounds twice
            double = self.op("sitofp", self.resize(value, I64, is_signed=True), to=FLOAT.type)
            return self._convert_value(double, FLOAT, to)
        if to.is_float:
            return self.op("sitofp" if kind.is_signed else "uitofp", value, to=to.type)
        return self.resize(value, to.type, kind.is_signed)

    def _convert_constant(self, number: Item, to: Number) -> Value:
        try:
            if isinstance(number, int) and to == INT and not to.holds(number):
                raise Unsupported(
                    f"{number} does not fit a signed 64-bit int; write a float, or np.uint64(...)"
                )
            return self.constant(to.dtype.type(number).item(), to.type)
        except (OverflowError, ValueError) as error:  # only if the line runs
            self.require(False, type(error), str(error))
            return self.constant(0, to.type)

    def resize(self, value: Value, to: Type, is_signed: bool) -> Value:
        """An integer of another width."""
        if value.type == to:
            return value
        if INDEX in (value.type, to):
            return self.op("index_cast" if is_signed else "index_castui", value, to=to)
        assert isinstance(value.type, IntegerType)
        assert isinstance(to, IntegerType)
        widen = "extsi" if is_signed else "extui"
        return self.op(widen if value.type.width < to.width else "trunci", value, to=to)

    def index(self, item: Item, role: str) -> Value:
        kind = require_number(item)
        if kind.is_float or kind.is_bool:
            raise Unsupported(f"{role} must be an integer, not {kind}; write int(...), or // for /")
        return self.convert(item, INT)


def is_pythons(number: Number) -> bool:
    return number.is_weak


def is_natural(item: Item) -> bool:
    """Whether a number is plainly not negative."""
    if isinstance(item, Scalar):
        return item.is_natural or item.kind.dtype.kind in "bu"
    return bool(item >= 0)


def _class_of(name: str) -> type[Operation]:
    dialect = find_dialect(name.partition(".")[0])
    assert dialect
    return dialect.ops[name]
