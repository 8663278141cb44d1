"""linalg.generic, which pipelined loops often hold. The dialect's other ops pass through."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import ArrayAttr, Attribute, DictionaryAttr, OpaqueAttr, StringAttr
from loopwright.ir.core import ANY_EFFECT, Block, Effect, Value
from loopwright.ir.types import MemRefType, TensorType, Type
from loopwright.syntax.dialect import Dialect
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from .base import Op, types_of
from .control import Terminator, check_body
from .shape import ANY, SEGMENT_SIZES, Shape, array_of, segment_sizes

DIALECT = Dialect("linalg")

# The custom form spells an iterator type as a string, and the generic form as an attribute.
ITERATOR_TYPES: dict[Attribute, Attribute] = {
    StringAttr(word): OpaqueAttr(f"#linalg.iterator_type<{word}>")
    for word in ("parallel", "reduction")
}
_SPELLINGS = {attribute: word for word, attribute in ITERATOR_TYPES.items()}


@DIALECT.op("generic")
class Generic(Op):
    """A nest of loops. At each point the body maps an element of each operand to one per output."""

    __slots__ = ()

    shape = Shape(
        segments=(ANY, ANY),
        results=ANY,
        regions=1,
        properties={"indexing_maps": array_of(AffineMap), "iterator_types": ArrayAttr},
        optional={"doc": StringAttr, "library_call": StringAttr},
    )

    @property
    def ins(self) -> tuple[Value, ...]:
        return self.segment(0)

    @property
    def outs(self) -> tuple[Value, ...]:
        return self.segment(1)

    @property
    def maps(self) -> list[AffineMap]:
        """For each operand, from a point of the loops to its element."""
        maps = self.get("indexing_maps", ArrayAttr).elements
        return [map_ for map_ in maps if isinstance(map_, AffineMap)]

    @property
    def iterator_types(self) -> tuple[Attribute, ...]:
        return self.get("iterator_types", ArrayAttr).elements

    @property
    def body(self) -> Block:
        return self.regions[0].blocks[0]

    def effects(self) -> Sequence[Effect]:
        if "library_call" in self.properties:
            return ANY_EFFECT
        elements = zip(self.operands, self.body.arguments, strict=True)
        read = [operand for operand, element in elements if element.is_used]
        return [
            *(Effect("read", value) for value in read if isinstance(value.type, MemRefType)),
            *(Effect("write", value) for value in self.outs if isinstance(value.type, MemRefType)),
        ]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        offset, traits = parser.offset, parser.attribute()
        if not isinstance(traits, DictionaryAttr):
            raise parser.error("expected a dictionary of indexing maps and iterator types", offset)
        attributes = dict(traits.entries)
        if isinstance(words := attributes.get("iterator_types"), ArrayAttr):
            kinds = tuple(ITERATOR_TYPES.get(word, word) for word in words.elements)
            attributes["iterator_types"] = ArrayAttr(kinds)
        ins, outs = _parse_group(parser, "ins"), _parse_group(parser, "outs")
        if parser.accept("attrs"):
            parser.expect("=")
            attributes |= parser.attributes()
        body = parser.region()
        properties = segment_sizes(ins, outs)
        return cls(name, ins + outs, parser.arrow_types(), properties, attributes, [body])

    def print(self, printer: Printer) -> str:
        traits = {key: value for key, value in self.properties.items() if key != SEGMENT_SIZES}
        traits["iterator_types"] = ArrayAttr(tuple(_SPELLINGS[it] for it in self.iterator_types))
        text = f" {printer.dictionary(traits)}"
        for keyword, group in ("ins", self.ins), ("outs", self.outs):
            if group:
                text += f" {keyword}({printer.typed_values(group).lstrip()})"
        if self.attributes:
            text += f" attrs = {printer.attributes(self)}"
        text += f" {printer.region(self.regions[0])}"
        return text + printer.arrow_types(types_of(self.results))

    def verify(self) -> None:
        is_known = all(kind in _SPELLINGS for kind in self.iterator_types)
        self.require(is_known, "expects each iterator type to be 'parallel' or 'reduction'")
        self.require(len(self.maps) == len(self.operands), "expects a map for each operand")
        for number, (operand, map_) in enumerate(zip(self.operands, self.maps, strict=True)):
            is_over_loops = map_.dims == map_.inputs == len(self.iterator_types)
            self.require(is_over_loops, f"expects map #{number} to have a dim for each loop")
            is_fitting = len(map_.results) == _rank(operand.type)
            self.require(is_fitting, f"expects map #{number} to have a result for each axis")
        tensors = [type_ for type_ in types_of(self.outs) if isinstance(type_, TensorType)]
        self.require_types("results", self.results, tensors)
        elements = [_element(operand.type) for operand in self.operands]
        check_body(self, self.regions[0], elements, Yield, elements[len(self.ins) :])


@DIALECT.op("yield")
class Yield(Terminator):
    __slots__ = ()

    @property
    def fits_custom_form(self) -> bool:
        """mlir-opt 22 cannot read attributes where other terminators have them."""
        return not self.attributes

    def verify(self) -> None:
        is_inside = self.parent and self.parent.name.startswith("linalg.")
        self.require(is_inside, "expects its parent to be an op of linalg")


def _parse_group(parser: Parser, keyword: str) -> list[Value]:
    """`ins(%a, %b : f32, f32)`, or nothing."""
    if not parser.accept(keyword):
        return []
    parser.expect("(")
    values = parser.typed_values()
    parser.expect(")")
    return values


def _rank(type_: Type) -> int:
    """To linalg a vector is one element."""
    return len(type_.shape or ()) if isinstance(type_, MemRefType | TensorType) else 0


def _element(type_: Type) -> Type:
    return type_.element if isinstance(type_, MemRefType | TensorType) else type_
