"""What all dialects build on: the base of registered ops, and questions to ask of any op.

A dialect is a module with a `DIALECT`, named in `registry.py`. An op is a class:

    @DIALECT.op("dealloc")
    class Dealloc(Op):
        __slots__ = ()
        shape = Shape(operands=1)

        @classmethod
        def parse(cls, parser: Parser, name: str) -> Self:
            operand, attributes = parser.operand(), parser.attributes()
            return cls(name, [parser.resolve(operand, parser.colon_type())], (), {}, attributes)

        def print(self, printer: Printer) -> str:
            memref, type_ = printer.values(self.operands), printer.types_of(self.operands)
            return f" {memref}{printer.attributes(self)} : {type_}"

The verifier checks the `shape` of every op before it calls any `verify`, and the printer sees
only verified ops, so neither need doubt that a part is there.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar

from loopwright.ir.attributes import (
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    IntegerAttr,
    StringAttr,
)
from loopwright.ir.core import Block, Effect, Operation, Region, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import I64, INDEX, TensorType, Type, VectorType
from loopwright.syntax.attribute_printer import type_text, types_text
from loopwright.syntax.dialect import CustomOp

from .shape import SEGMENT_SIZES, Shape

SomeAttribute = TypeVar("SomeAttribute", bound=Attribute)
Memo = dict[Any, Any]  # what one run of the verifier has worked out, to keep its time linear

_TYPE = attrgetter("type")

DYNAMIC = -(2**63)  # in a list of constants, marks one that is given by an operand


class Op(CustomOp):
    """A registered op. Until it says otherwise, it may fail and may touch any memory."""

    __slots__ = ()

    shape: ClassVar[Shape]
    is_constant: ClassVar[bool] = False  # its one result is its property `value`
    is_affine_scope: ClassVar[bool] = False  # what its regions define is a valid affine symbol
    needs_terminators: ClassVar[bool] = True  # in the blocks of its regions
    has_early_exits: ClassVar[bool] = False  # a `continue` or a `break` may cut its blocks short

    @classmethod
    def create(
        cls,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        properties: dict[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
    ) -> Self:
        """A detached op under the class's own name, with defaults for the properties left out."""
        properties = {**cls.shape.defaults, **(properties or {})}
        return cls(cls.NAME, operands, result_types, properties, None, regions, successors)

    def normalize(self) -> None:
        """Properties may be written among the attributes, or left to their defaults."""
        shape = self.shape
        if self.attributes:
            for name in [name for name in self.attributes if name in shape.kinds]:
                self.properties.setdefault(name, self.attributes.pop(name))
        if defaults := shape.defaults:
            self.properties = {**defaults, **self.properties}

    def verify_context(self, memo: Memo) -> None:
        """Check the rules that reach beyond the op. Every op has passed `verify` by now."""

    # Reading properties

    def get(self, name: str, kind: type[SomeAttribute]) -> SomeAttribute:
        attribute = self.properties[name]
        assert isinstance(attribute, kind)
        return attribute

    def integer(self, name: str) -> int:
        return self.get(name, IntegerAttr).value

    def integers(self, name: str) -> tuple[int, ...]:
        return self.get(name, DenseArrayAttr).values

    def string(self, name: str) -> str:
        return self.get(name, StringAttr).value

    def segment(self, number: int) -> tuple[Value, ...]:
        """One group of operands, of an op whose shape has `segments`."""
        sizes = self.get(SEGMENT_SIZES, DenseArrayAttr).values
        start = sum(sizes[:number])
        return self.operands[start : start + sizes[number]]

    # Checks that many ops share

    def require(self, holds: object, message: str) -> None:
        if not holds:
            raise self.error(message)

    def require_indices(self, values: Iterable[Value], what: str = "indices") -> None:
        for value in values:
            if value.type is not INDEX and value.type != INDEX:
                raise self.error(f"{what} must have type 'index', not '{type_text(value.type)}'")

    def require_types(self, what: str, values: Iterable[Value], types: Iterable[Type]) -> None:
        actual, wanted = [*map(_TYPE, values)], [*types]
        if actual != wanted:
            raise self.error(
                f"{what} must have types {types_text(wanted)}, not {types_text(actual)}"
            )

    def require_mixed(self, what: str, constants: Sequence[int], values: Sequence[Value]) -> None:
        """Check that `join_mixed(constants, values)` makes sense."""
        if constants.count(DYNAMIC) != len(values):
            raise self.error(f"expected {constants.count(DYNAMIC)} dynamic {what}")
        self.require_indices(values, what)


class PureOp(Op):
    """An op that touches no memory and always ends, whatever the ops in its regions do."""

    __slots__ = ()

    def effects(self) -> Sequence[Effect]:
        return ()

    @property
    def may_fail(self) -> bool:
        return False


class MemoryAccess(Op):
    """A load or a store, of one element or of a vector of them."""

    __slots__ = ()

    is_write: ClassVar[bool] = False

    @property
    def memref(self) -> Value:
        raise NotImplementedError

    @property
    def subscripts(self) -> list[Linear | None]:
        """Where the access starts on each axis, or None where that is not a linear form."""
        raise NotImplementedError

    @property
    def stored(self) -> Value:
        """The value that a store writes."""
        return self.operands[0]

    @property
    def lanes(self) -> tuple[int, ...]:
        """The shape of the vector moved, or () for one element."""
        return ()

    @property
    def mask(self) -> Value | None:
        return None

    def effects(self) -> Sequence[Effect]:
        return (Effect("write" if self.is_write else "read", self.memref),)


# Questions to ask of any op or value


def is_registered(op: Operation) -> bool:
    return isinstance(op, Op)


def all_effects(op: Operation) -> list[Effect]:
    """What the op and everything in it do to memory."""
    return [effect for inner in op.walk() for effect in inner.effects()]


def is_pure(op: Operation) -> bool:
    """Whether the op only computes its results, so may go if they are not used."""
    if op.is_terminator or op.effects():
        return False
    return not (op.regions and any(inner.effects() for inner in op.walk()))


def is_speculatable(op: Operation) -> bool:
    """Whether the op may also run where it did not."""
    return is_pure(op) and not any(inner.may_fail for inner in op.walk())


def constant_of(value: Value) -> Attribute | None:
    op = value.owner
    return op.properties["value"] if isinstance(op, Op) and op.is_constant else None


def constant_int(value: Value) -> int | None:
    constant = constant_of(value)
    return constant.value if isinstance(constant, IntegerAttr) else None


def types_of(values: Iterable[Value]) -> list[Type]:
    return [*map(_TYPE, values)]


def dense_integers(type_: VectorType | TensorType, numbers: Sequence[int]) -> DenseElementsAttr:
    """A list of integers, as a constant of a one-dimensional type."""
    distinct = numbers[:1] if len(set(numbers)) == 1 else numbers
    return DenseElementsAttr(
        type_, tuple(IntegerAttr(number, type_.element) for number in distinct)
    )


def integers_in(dense: DenseElementsAttr) -> list[int]:
    """The list that `dense_integers` was given."""
    assert isinstance(dense.type, VectorType | TensorType)
    (count,) = dense.type.shape or ()
    numbers = [int(element.value) for element in dense.elements]
    return numbers * (count or 0) if len(numbers) == 1 else numbers


# Lists that mix constants and values are stored as an array of constants, and operands


def split_mixed(items: Sequence[int | Value]) -> tuple[DenseArrayAttr, list[Value]]:
    constants = tuple(DYNAMIC if isinstance(item, Value) else item for item in items)
    return DenseArrayAttr(I64, constants), [item for item in items if isinstance(item, Value)]


def join_mixed(constants: Iterable[int], values: Iterable[Value]) -> list[int | Value]:
    remaining = iter(values)
    return [next(remaining) if constant == DYNAMIC else constant for constant in constants]
