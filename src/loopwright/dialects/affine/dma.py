"""Transfers between memories that run while the program goes on."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Self

from loopwright.ir.affine import AffineMap
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import ANY_EFFECT, Effect, Value
from loopwright.ir.linear import Linear
from loopwright.syntax.affine_parser import subscripts as parse_subscripts
from loopwright.syntax.parser import Parser
from loopwright.syntax.printer import Printer

from ..shape import Shape, at_least
from .accesses import check_subscripts
from .dialect import DIALECT, Application, InlineMapOp, print_element, to_map
from .validity import Validity

Place = tuple[Value, Sequence[Linear]]  # a memref and its subscripts


class Element(NamedTuple):
    memref: Value
    map: AffineMap
    operands: tuple[Value, ...]


class Dma(InlineMapOp):
    """`%A[%i], %tag[0], %count : types`: some elements of memrefs, then some sizes.

    Unlike other ops these keep their maps among the attributes, as they do in MLIR 22.
    """

    __slots__ = ()

    shape = Shape(operands=at_least(2))
    map_names: ClassVar[tuple[str, ...]]  # one for each element
    size_counts: ClassVar[tuple[int, ...]]

    @property
    def elements(self) -> list[Element]:
        elements, start = [], 0
        for name in self.map_names:
            map_ = self.attributes.get(name)
            if not isinstance(map_, AffineMap) or start + map_.inputs >= len(self.operands):
                raise self.error(f"requires an affine map '{name}', and operands for it")
            memref, *operands = self.operands[start : start + 1 + map_.inputs]
            elements.append(Element(memref, map_, tuple(operands)))
            start += 1 + map_.inputs
        return elements

    @property
    def sizes(self) -> tuple[Value, ...]:
        """The number of elements; then, if it is strided, the stride and the number in each."""
        return self.operands[sum(1 + len(element.operands) for element in self.elements) :]

    @classmethod
    def build(cls, places: Sequence[Place], sizes: Sequence[Value]) -> Self:
        dma = cls.create()
        dma.set_places(places, sizes)
        return dma

    def set_places(self, places: Sequence[Place], sizes: Sequence[Value]) -> None:
        operands: list[Value] = []
        for name, (memref, subscripts) in zip(self.map_names, places, strict=True):
            self.attributes[name], indices = to_map(subscripts)
            operands += [memref, *indices]
        self.set_operands([*operands, *sizes])

    def applications(self) -> Sequence[Application]:
        return [(element.map, element.operands) for element in self.elements]

    @classmethod
    def parse(cls, parser: Parser, name: str) -> Self:
        maps: dict[str, Attribute] = {}
        memrefs, subscripts = [], []
        for key in cls.map_names:
            memrefs.append(parser.operand())
            maps[key], indices = parse_subscripts(parser)
            subscripts.append(indices)
            parser.expect(",")
        sizes = [parser.index()]
        while parser.accept(",") and parser.at_operand:  # mlir-opt lets a comma end the list
            sizes.append(parser.index())
        attributes = parser.attributes()
        pairs = zip(parser.resolve_all(memrefs, parser.colon_types()), subscripts, strict=True)
        operands = [value for memref, indices in pairs for value in (memref, *indices)]
        return cls(name, operands + sizes, (), None, attributes | maps)

    def print(self, printer: Printer) -> str:
        """Like mlir-opt's, this form has no place for other attributes."""
        elements = ", ".join(print_element(printer, *element) for element in self.elements)
        types = printer.types_of(element.memref for element in self.elements)
        return f" {elements}, {printer.values(self.sizes)} : {types}"

    @property
    def fits_custom_form(self) -> bool:
        return len(self.attributes) == len(self.map_names) and super().fits_custom_form

    def verify(self) -> None:
        super().verify()
        for element in self.elements:
            check_subscripts(self, element.memref, element.map)
        self.require(len(self.sizes) in self.size_counts, "has an incorrect number of operands")
        self.require_indices(self.sizes, "sizes")

    def misused_operand(self, validity: Validity) -> str | None:
        if all(validity.is_dim(value) for element in self.elements for value in element.operands):
            return None
        return "index must be a valid dimension or symbol identifier"


@DIALECT.op("dma_start")
class DmaStart(Dma):
    __slots__ = ()

    map_names = ("src_map", "dst_map", "tag_map")
    size_counts = (1, 3)

    def effects(self) -> Sequence[Effect]:
        return (*ANY_EFFECT, Effect("write", self.elements[1].memref))


@DIALECT.op("dma_wait")
class DmaWait(Dma):
    __slots__ = ()

    map_names = ("tag_map",)
    size_counts = (1,)
