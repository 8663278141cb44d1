"""Writes types and attributes as mlir-opt does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from loopwright.ir.affine import AffineMap, IntegerSet
from loopwright.ir.attributes import (
    ArrayAttr,
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    DictionaryAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    ResourceElementsAttr,
    StridedLayout,
    StringAttr,
    SymbolRefAttr,
    TypeAttr,
    UnitAttr,
)
from loopwright.ir.types import (
    F64,
    I1,
    I64,
    Extent,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    OpaqueType,
    TensorType,
    Type,
    UnrankedMemRefType,
    VectorType,
)

from .affine_printer import map_text, set_text
from .dialect import CustomAttr, CustomShapedType, CustomType
from .floats import float_text
from .lexer import is_bare_name

_NEEDS_ESCAPE = re.compile(r"[^ !#-\[\]-~]")
_RESOURCE_SECTION = "\n{-#\n  dialect_resources: {\n    builtin: {\n%s\n    }\n  }\n#-}\n"


class AttributePrinter:
    def __init__(self, use_aliases: bool = False) -> None:
        self._use_aliases = use_aliases
        self._aliases: dict[str, dict[str, str]] = {"map": {}, "set": {}}  # text to name
        self._blobs: dict[str, bytes] = {}
        # By identity, as hashing a type or an attribute costs as much as printing it. Holding it
        # keeps its id from being used again.
        self._texts: dict[int, tuple[str, Type | Attribute]] = {}

    def alias_definitions(self) -> str:
        """A line for each alias used so far."""
        groups = self._aliases.values()
        return "".join(f"{name} = {text}\n" for group in groups for text, name in group.items())

    def resource_section(self) -> str:
        """The data of each resource used so far, or nothing."""
        if not self._blobs:
            return ""
        lines = (f'      {_name(name)}: "0x{x.hex().upper()}"' for name, x in self._blobs.items())
        return _RESOURCE_SECTION % ",\n".join(lines)

    def _alias(self, kind: str, text: str) -> str:
        if not self._use_aliases:
            return text
        names = self._aliases[kind]
        return names.setdefault(text, f"#{kind}{len(names) or ''}")

    # Types

    def type(self, type_: Type) -> str:
        known = self._texts.get(id(type_))
        if known is None:
            known = self._texts[id(type_)] = (self._new_type(type_), type_)
        return known[0]

    def types(self, types: Iterable[Type]) -> str:
        return ", ".join(map(self.type, types))

    def result_types(self, types: Sequence[Type]) -> str:
        """One type, or a list in parentheses."""
        is_bare = len(types) == 1 and not isinstance(types[0], FunctionType)
        return self.type(types[0]) if is_bare else f"({self.types(types)})"

    def arrow_types(self, types: Sequence[Type]) -> str:
        """` -> result types`, or nothing."""
        return f" -> {self.result_types(types)}" if types else ""

    def _new_type(self, type_: Type) -> str:
        match type_:
            case IndexType():
                return "index"
            case IntegerType(width, signedness):
                return f"{signedness}i{width}"
            case FloatType(text) | OpaqueType(text):
                return text
            case MemRefType(shape, element, layout, space):
                return self._shaped("memref", shape, element, layout, space)
            case UnrankedMemRefType(element, space):
                return self._shaped("memref", None, element, space)
            case TensorType(shape, element, encoding):
                return self._shaped("tensor", shape, element, encoding)
            case VectorType(shape, element, scalable):
                sizes = [f"[{n}]x" if i in scalable else f"{n}x" for i, n in enumerate(shape)]
                return f"vector<{''.join(sizes)}{self.type(element)}>"
            case FunctionType(inputs, results):
                return f"({self.types(inputs)}) -> {self.result_types(results)}"
        assert isinstance(type_, CustomType)
        return type_.print(self)

    def _shaped(
        self, kind: str, shape: Sequence[Extent] | None, element: Type, *extras: Attribute | None
    ) -> str:
        sizes = "*x" if shape is None else "".join(f"{_extent(size)}x" for size in shape)
        rest = "".join(f", {self._short_attribute(extra)}" for extra in extras if extra)
        return f"{kind}<{sizes}{self.type(element)}{rest}>"

    # Attributes

    def attribute(self, attribute: Attribute) -> str:
        known = self._texts.get(id(attribute))
        if known is None:
            known = self._texts[id(attribute)] = (self._new_attribute(attribute), attribute)
        return known[0]

    def _new_attribute(self, attribute: Attribute) -> str:
        match attribute:
            case AffineMap():
                return self._alias("map", f"affine_map<{map_text(attribute)}>")
            case IntegerAttr(_, type_) | FloatAttr(_, type_):
                text = number_text(attribute)
                return text if type_ == I1 else f"{text} : {self.type(type_)}"
            case IntegerSet():
                return self._alias("set", f"affine_set<{set_text(attribute)}>")
            case StringAttr(value):
                return quoted(value)
            case SymbolRefAttr(name, nested):
                return "::".join(map(self.symbol, (name, *nested)))
            case TypeAttr(type_):
                return self.type(type_)
            case UnitAttr():
                return "unit"
            case ArrayAttr(elements):
                return f"[{', '.join(map(self._short_attribute, elements))}]"
            case DictionaryAttr(entries):
                return self.dictionary(dict(entries))
            case DenseArrayAttr(element, values):
                items = ", ".join(number_text(IntegerAttr(value, element)) for value in values)
                return f"array<{self.type(element)}{items and ': '}{items}>"
            case DenseElementsAttr(type_):
                return f"{self.elements(attribute)} : {self.type(type_)}"
            case StridedLayout(strides, offset):
                rest = "" if offset == 0 else f", offset: {_extent(offset)}"
                return f"strided<[{', '.join(map(_extent, strides))}]{rest}>"
            case OpaqueAttr(text):
                return text
        assert isinstance(attribute, CustomAttr)
        return attribute.print(self)

    def elements(self, dense: DenseElementsAttr) -> str:
        """Without the type."""
        if not isinstance(dense, ResourceElementsAttr):
            return dense_text(dense)
        self._blobs[dense.name] = dense.blob
        return resource_text(dense.name)

    def _short_attribute(self, attribute: Attribute) -> str:
        """In arrays and types, a number leaves out the type that it would be read with anyway."""
        if isinstance(attribute, IntegerAttr | FloatAttr) and attribute.type in (I64, F64):
            text = number_text(attribute)
            if not text.startswith("0x"):
                return text
        return self.attribute(attribute)

    def dictionary(self, entries: Mapping[str, Attribute]) -> str:
        parts = [
            _name(name) + ("" if isinstance(value, UnitAttr) else f" = {self.attribute(value)}")
            for name, value in sorted(entries.items())
        ]
        return f"{{{', '.join(parts)}}}"

    def symbol(self, name: str) -> str:
        return f"@{_name(name)}"


def type_text(type_: Type) -> str:
    """A type as a message would quote it."""
    return AttributePrinter().type(type_)


def types_text(types: Iterable[Type]) -> str:
    return f"({AttributePrinter().types(types)})"


def attribute_text(attribute: Attribute) -> str:
    return AttributePrinter().attribute(attribute)


def number_text(number: IntegerAttr | FloatAttr) -> str:
    """A number without its type."""
    if isinstance(number, FloatAttr):
        return float_text(number.value, number.type)
    return str(bool(number.value)).lower() if number.type == I1 else str(number.value)


def dense_text(dense: DenseElementsAttr) -> str:
    """`dense<[[1, 2], [3, 4]]>`, without the type."""
    items = list(map(number_text, dense.elements))
    if len(items) > 1:
        assert isinstance(dense.type, VectorType | TensorType | MemRefType | CustomShapedType)
        for extent in reversed(dense.type.shape or ()):
            assert extent
            items = [f"[{', '.join(items[i : i + extent])}]" for i in range(0, len(items), extent)]
    return f"dense<{''.join(items)}>"


def resource_text(name: str) -> str:
    return f"dense_resource<{_name(name)}>"


def quoted(text: str) -> str:
    return f'"{_NEEDS_ESCAPE.sub(_escape, text)}"'


def _escape(match: re.Match[str]) -> str:
    if match[0] == "\\":
        return "\\\\"
    return "".join(f"\\{byte:02X}" for byte in match[0].encode(errors="surrogateescape"))


def _name(name: str) -> str:
    return name if is_bare_name(name) else quoted(name)


def _extent(extent: Extent) -> str:
    return "?" if extent is None else str(extent)
