"""The gpu dialect's modules and functions, so that passes reach the loops in them.

Its other ops pass through in generic form.
"""

from __future__ import annotations

from typing import Self

from loopwright.ir.attributes import (
    UNIT,
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    IntegerAttr,
    StringAttr,
)
from loopwright.ir.core import Block, Value
from loopwright.ir.types import I64, MemRefType
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import Memo
from .control import Terminator
from .func import ANNOTATIONS, Function, is_function_type
from .shape import Shape
from .symbols import SymbolTable, symbol_of

DIALECT = Dialect("gpu")

_KERNEL, _WORKGROUP_COUNT = "gpu.kernel", "workgroup_attributions"
_MEMORIES = ("workgroup", "private")
_HINTS = ("known_block_size", "known_grid_size", "known_cluster_size")
_BUFFER_ANNOTATIONS = tuple(f"{memory}_attrib_attrs" for memory in _MEMORIES)


@DIALECT.op("module")
class Module(SymbolTable):
    """`gpu.module @name<handler> [targets] attributes {...} {...}`."""

    __slots__ = ()

    shape = Shape(
        regions=1,
        properties={"sym_name": StringAttr},
        optional={"targets": ArrayAttr, "offloadingHandler": Attribute},
    )
    is_isolated = True
    needs_terminators = False

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        properties: dict[str, Attribute] = {"sym_name": StringAttr(parser.symbol())}
        if parser.accept("<"):
            properties["offloadingHandler"] = parser.attribute()
            parser.expect(">")
        if parser.token == "[":
            properties["targets"] = parser.attribute()
        attributes, region = parser.keyword_attributes(), parser.region()
        if not region.blocks:
            region.append(Block())
        return cls(name, (), (), properties, attributes, [region])

    def print(self, printer: Printer) -> str:
        text = f" {printer.symbol(self.string('sym_name'))}"
        if "offloadingHandler" in self.properties:
            text += f"<{printer.attribute(self.properties['offloadingHandler'])}>"
        if "targets" in self.properties:
            text += f" {printer.attribute(self.properties['targets'])}"
        body = printer.region(self.regions[0], arguments=False)
        return f"{text}{printer.keyword_attributes(self)} {body}"

    def verify(self) -> None:
        blocks = self.regions[0].blocks
        is_plain = len(blocks) == 1 and not blocks[0].arguments
        self.require(is_plain, "expects one block, with no arguments")


@DIALECT.op("func")
class Func(Function):
    """After its arguments, the entry block takes buffers in workgroup and in private memory."""

    __slots__ = ()

    shape = Shape(
        regions=1,
        properties={"function_type": is_function_type},
        optional={
            **ANNOTATIONS,
            **dict.fromkeys(_HINTS, DenseArrayAttr),
            **dict.fromkeys(_BUFFER_ANNOTATIONS, ArrayAttr),
        },
    )

    @property
    def buffers(self) -> tuple[list[Value], list[Value]]:
        """Those in workgroup memory, and those in private memory."""
        count = self.attributes.get(_WORKGROUP_COUNT)
        shared = count.value if isinstance(count, IntegerAttr) else 0
        buffers = self.body.arguments[len(self.function_type.inputs) :]
        return buffers[:shared], buffers[shared:]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        attributes: dict[str, Attribute] = {"sym_name": StringAttr(parser.symbol())}
        properties, arguments = cls.parse_signature(parser)
        shared, private = (
            parser.delimited("()", parser.argument) if parser.accept(memory) else []
            for memory in _MEMORIES
        )
        attributes[_WORKGROUP_COUNT] = IntegerAttr(len(shared), I64)
        if parser.accept("kernel"):
            attributes[_KERNEL] = UNIT
        attributes |= parser.keyword_attributes()
        body = parser.region([*arguments, *shared, *private])
        return cls(name, (), (), properties, attributes, [body])

    def print(self, printer: Printer) -> str:
        text = f" {printer.symbol(symbol_of(self) or '')}{self.print_signature(printer)}"
        for memory, buffers in zip(_MEMORIES, self.buffers, strict=True):
            if buffers:
                named = (f"{printer.value(each)} : {printer.type(each.type)}" for each in buffers)
                text += f" {memory}({', '.join(named)})"
        text += " kernel" * (_KERNEL in self.attributes)
        shown = ("sym_name", "function_type", _KERNEL, _WORKGROUP_COUNT, *ANNOTATIONS)
        others = {k: v for k, v in (self.attributes | self.properties).items() if k not in shown}
        if others:
            text += f" attributes {printer.dictionary(others)}"
        return f"{text} {printer.region(self.regions[0], arguments=False)}"

    def verify(self) -> None:
        type_ = self.function_type
        self.require(isinstance(self.parent, Module), "expects parent op 'gpu.module'")
        self.require(symbol_of(self) is not None, "requires a string attribute 'sym_name'")
        self.require(not self.is_declaration, "expects a body with at least one block")
        self.require(not (type_.results and _KERNEL in self.attributes), "a kernel returns nothing")
        arguments = self.body.arguments[: len(type_.inputs)]
        self.require_types("entry block arguments", arguments, type_.inputs)
        are_memrefs = (isinstance(each.type, MemRefType) for part in self.buffers for each in part)
        self.require(all(are_memrefs), "expects workgroup and private buffers to be memrefs")
        super().verify()


@DIALECT.op("return")
class Return(Terminator):
    __slots__ = ()

    parents = ("gpu.func",)

    def verify_context(self, memo: Memo) -> None:
        assert isinstance(self.parent, Func)
        self.require_types("operands", self.operands, self.parent.function_type.results)
