"""Values, operations, blocks and regions.

In memory an op is exactly its generic form. Dialects subclass `Operation` to give names to its
parts and to say what it does; a plain `Operation` is an op that we know nothing about.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar, Literal, NamedTuple, Self

from .attributes import Attribute
from .diagnostics import Location, VerifyError
from .types import Type


class Value:
    """An op's result or a block's argument. `name` is a hint for printing, without the `%`."""

    __slots__ = ("_uses", "index", "name", "owner", "type")

    def __init__(
        self,
        type_: Type,
        owner: Operation | Block | None = None,
        index: int = 0,
        name: str | None = None,
    ) -> None:
        self.type = type_
        self.owner = owner
        self.index = index
        self.name = name
        self._uses: dict[Operation, None] = {}  # an ordered set

    @property
    def op(self) -> Operation | None:
        """The op whose result this is."""
        return self.owner if isinstance(self.owner, Operation) else None

    @property
    def block(self) -> Block | None:
        """The block in which the value is defined."""
        return self.owner.block if isinstance(self.owner, Operation) else self.owner

    @property
    def users(self) -> list[Operation]:
        return list(self._uses)

    @property
    def is_used(self) -> bool:
        return bool(self._uses)

    def replace_uses(self, new: Value) -> None:
        for user in self.users:
            user.set_operands([new if old is self else old for old in user.operands])

    def __repr__(self) -> str:
        return f"%{self.name or format(id(self), 'x')}"


class Effect(NamedTuple):
    """What an op does to a memref. With no memref, it may do so to any memory."""

    kind: Literal["read", "write", "allocate", "free"]
    memref: Value | None = None


ANY_EFFECT = (Effect("read"), Effect("write"))


class Operation:
    __slots__ = (
        "attributes",
        "block",
        "location",
        "name",
        "next",
        "operands",
        "previous",
        "properties",
        "regions",
        "results",
        "successors",
    )

    is_terminator: ClassVar[bool] = False
    is_isolated: ClassVar[bool] = False  # its regions see no value from outside

    def __init__(
        self,
        name: str,
        operands: Iterable[Value] = (),
        result_types: Iterable[Type] = (),
        properties: dict[str, Attribute] | None = None,
        attributes: dict[str, Attribute] | None = None,
        regions: Iterable[Region] = (),
        successors: Iterable[Block] = (),
        location: Location | None = None,
    ) -> None:
        self.name = name
        self.operands = operands = tuple(operands)  # change them through `set_operands`
        results: list[Value] = []
        for type_ in result_types:  # a comprehension would cost a call, for one result or none
            results.append(Value(type_, self, len(results)))
        self.results = tuple(results)
        self.properties = properties or {}  # `<{...}>`: part of the op's meaning
        self.attributes = attributes or {}  # `{...}`: annotations
        self.regions = regions = tuple(regions)
        self.successors = tuple(successors)
        self.location = location
        self.block: Block | None = None
        self.previous: Operation | None = None
        self.next: Operation | None = None
        for operand in operands:
            operand._uses[self] = None
        for region in regions:
            region.op = self

    # What dialects override

    def verify(self) -> None:
        """Raise `self.error(...)` if the op breaks one of its own rules."""

    def effects(self) -> Sequence[Effect]:
        """What the op does to memory, apart from what the ops in its regions do."""
        return ANY_EFFECT

    @property
    def may_fail(self) -> bool:
        """Whether the op can stop the program or never end, so must not run where it did not."""
        return True

    def fold(self) -> Sequence[Value | Attribute] | None:
        """For each result an existing value or a constant that it equals, if that is known."""
        return None

    # Reading

    @property
    def result(self) -> Value:
        (result,) = self.results
        return result

    @property
    def parent(self) -> Operation | None:
        region = self.block and self.block.region
        return region.op if region else None

    def ancestors(self) -> Iterator[Operation]:
        """The enclosing ops, innermost first."""
        op = self.parent
        while op:
            yield op
            op = op.parent

    def contains(self, op: Operation) -> bool:
        """Whether `op` is this op or lies inside it."""
        return op is self or self in op.ancestors()

    def defines(self, value: Value) -> bool:
        """Whether `value` is defined in this op's regions, at any depth."""
        parent = value.block.parent if value.block else None
        return parent is not None and self.contains(parent)

    def blocks(self) -> Iterator[Block]:
        for region in self.regions:
            yield from region.blocks

    def walk(self) -> list[Operation]:
        """This op and all inside it, in the order of the text."""
        found: list[Operation] = []
        pending = [self]
        while pending:
            op = pending.pop()
            found.append(op)
            if op.regions:
                pending += reversed([inner for block in op.blocks() for inner in block])
        return found

    def inputs(self) -> list[Value]:
        """The operands, and the values from outside that the regions use."""
        used = dict.fromkeys(value for op in self.walk() for value in op.operands)
        return [value for value in used if not (self.regions and self.defines(value))]

    def error(self, message: str) -> VerifyError:
        return VerifyError(f"'{self.name}' op {message}", self.location)

    # Changing

    def set_operands(self, operands: Iterable[Value]) -> None:
        old, self.operands = self.operands, tuple(operands)
        for operand in old:
            operand._uses.pop(self, None)
        for operand in self.operands:
            operand._uses[self] = None

    def detach(self) -> Self:
        """Take the op out of its block, to be inserted elsewhere."""
        if block := self.block:
            block._link(self.previous, self.next)
            self.block = self.previous = self.next = None
        return self

    def erase(self) -> None:
        for op in self.detach().walk():
            op.set_operands(())

    def replace(self, values: Iterable[Value]) -> None:
        """Let `values` stand for the results, and erase the op."""
        for result, value in zip(self.results, values, strict=True):
            result.replace_uses(value)
        self.erase()

    def clone(self, mapping: dict[Value, Value] | None = None) -> Self:
        """A detached deep copy. `mapping` replaces operands, and learns each value copied."""
        mapping = {} if mapping is None else mapping
        copy = self._clone(mapping, {})
        if any(len(region.blocks) > 1 for op in self.walk() for region in op.regions):
            for op in copy.walk()[1:]:  # a block may use a value of one that is written later
                op.set_operands([mapping.get(v, v) if self.defines(v) else v for v in op.operands])
        return copy

    def _clone(self, mapping: dict[Value, Value], blocks: dict[Block, Block]) -> Self:
        copy = type(self)(
            self.name,
            [mapping.get(operand, operand) for operand in self.operands],
            [result.type for result in self.results],
            dict(self.properties),
            dict(self.attributes),
            [region._clone(mapping, blocks) for region in self.regions],
            [blocks.get(block, block) for block in self.successors],
            self.location,
        )
        _map_values(self.results, copy.results, mapping)
        return copy

    def __repr__(self) -> str:
        return f"<{self.name} at {self.location or 'no location'}>"


class Block:
    """A list of ops, doubly linked so that a rewrite costs the same anywhere in it."""

    __slots__ = ("arguments", "first", "last", "region")

    def __init__(self, argument_types: Iterable[Type] = ()) -> None:
        self.arguments = [Value(type_, self, i) for i, type_ in enumerate(argument_types)]
        self.region: Region | None = None
        self.first: Operation | None = None
        self.last: Operation | None = None

    @property
    def parent(self) -> Operation | None:
        return self.region.op if self.region else None

    @property
    def terminator(self) -> Operation:
        assert self.last, "a verified block ends in a terminator"
        return self.last

    def __iter__(self) -> Iterator[Operation]:
        """The ops as they stand now, so the caller may change the block as it goes."""
        ops = []
        op = self.first
        while op:
            ops.append(op)
            op = op.next
        return iter(ops)

    def without_terminator(self) -> list[Operation]:
        return [op for op in self if not op.is_terminator]

    def add_argument(self, type_: Type, name: str | None = None) -> Value:
        self.arguments.append(Value(type_, self, len(self.arguments), name))
        return self.arguments[-1]

    def insert(self, op: Operation, before: Operation | None = None) -> None:
        """Put a detached op ahead of `before`, or last."""
        op.block = self
        if before is None and (last := self.last):
            op.previous = last
            last.next = self.last = op
        else:
            self._link(before.previous if before else None, op)
            self._link(op, before)

    def _link(self, first: Operation | None, second: Operation | None) -> None:
        if first:
            first.next = second
        else:
            self.first = second
        if second:
            second.previous = first
        else:
            self.last = first


class Region:
    __slots__ = ("blocks", "op")

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self.op: Operation | None = None
        self.blocks: list[Block] = []
        for block in blocks:
            self.append(block)

    def append(self, block: Block) -> None:
        block.region = self
        self.blocks.append(block)

    def _clone(self, mapping: dict[Value, Value], blocks: dict[Block, Block]) -> Region:
        for block in self.blocks:
            blocks[block] = Block(argument.type for argument in block.arguments)
            _map_values(block.arguments, blocks[block].arguments, mapping)
        for block in self.blocks:
            for op in block:
                blocks[block].insert(op._clone(mapping, blocks))
        return Region(blocks[block] for block in self.blocks)


def _map_values(olds: Sequence[Value], news: Sequence[Value], mapping: dict[Value, Value]) -> None:
    for old, new in zip(olds, news, strict=True):
        new.name = old.name
        mapping[old] = new
