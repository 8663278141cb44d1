"""What the ops of structured control flow share: terminators, bodies, and the two-way `if`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import ClassVar, Self

from loopwright.ir.core import Block, Region, Value
from loopwright.ir.types import Type
from loopwright.syntax.parser import Argument, Parser
from loopwright.syntax.printer import Printer

from .base import Op, PureOp, types_of
from .shape import ANY, Shape


class Terminator(PureOp):
    """An op that hands its operands to the op around it: `name %a, %b : f32, i32`."""

    __slots__ = ()

    is_terminator = True
    shape = Shape(operands=ANY)
    parents: ClassVar[tuple[str, ...]]  # the names of the ops that it may end a block of

    @classmethod
    def build(cls, values: Iterable[Value] = ()) -> Self:
        return cls.create(values)

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        attributes = parser.attributes()
        return cls(name, parser.typed_values(), (), None, attributes)

    def print(self, printer: Printer) -> str:
        return printer.attributes(self) + printer.typed_values(self.operands)

    def verify(self) -> None:
        if (parent := self.parent) is None or parent.name not in self.parents:
            names = ", ".join(f"'{name}'" for name in self.parents)
            raise self.error(f"expects parent op {'to be one of ' * (',' in names)}{names}")


def empty_body(argument_types: Iterable[Type] = ()) -> Region:
    return Region([Block(argument_types)])


def parse_body(
    parser: Parser, terminator: type[Terminator], arguments: Sequence[Argument] = ()
) -> Region:
    """A region whose terminator may be left out, in which case it is of this class."""
    region = parser.region(arguments)
    if not region.blocks:
        region.append(Block())
    block = region.blocks[-1]
    if not (block.last and block.last.is_terminator):
        block.insert(implied := terminator.build())
        implied.location = parser.location(parser.previous_end - 1)
    return region


def print_body(printer: Printer, region: Region) -> str:
    """A region that `parse_body` reads, whose arguments the op has named."""
    return printer.region(region, arguments=False, terminator=False)


def check_body(
    op: Op,
    region: Region,
    argument_types: Iterable[Type],
    terminator: type[Op],
    yielded_types: Iterable[Type] | None = None,
) -> None:
    """Check that the region is one block, with these arguments, that ends as it should."""
    op.require(len(region.blocks) == 1, "expects a region with one block")
    block = region.blocks[0]
    op.require_types("region arguments", block.arguments, argument_types)
    last = block.terminator
    if not isinstance(last, terminator):
        raise op.error(f"expects its region to end with '{terminator.NAME}', not '{last.name}'")
    if yielded_types is not None:
        last.require_types("operands", last.operands, yielded_types)


class Conditional(PureOp):
    """The base of affine.if and scf.if, which differ only in how they state the condition."""

    __slots__ = ()

    yield_op: ClassVar[type[Terminator]]

    @property
    def then_block(self) -> Block:
        return self.regions[0].blocks[0]

    @property
    def else_block(self) -> Block | None:
        return next(iter(self.regions[1].blocks), None)

    @staticmethod
    def empty_branches(has_else: bool) -> list[Region]:
        return [empty_body(), empty_body() if has_else else Region()]

    @classmethod
    def parse_branches(cls, parser: Parser) -> list[Region]:
        then = parse_body(parser, cls.yield_op)
        return [
            then,
            parse_body(parser, cls.yield_op) if parser.accept("else") else Region(),
        ]

    def print_branches(self, printer: Printer) -> str:
        branches = [print_body(printer, region) for region in self.regions if region.blocks]
        return " else ".join(branches) + printer.attributes(self)

    def verify(self) -> None:
        has_else = self.else_block is not None
        self.require(has_else or not self.results, "must have an else block if defining values")
        for region in self.regions[: 1 + has_else]:
            check_body(self, region, (), self.yield_op, types_of(self.results))
