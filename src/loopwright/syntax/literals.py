"""Reads numbers, alone and in dense arrays. A number's type follows it, and decides its value."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import NamedTuple, TypeGuard

from loopwright.ir.attributes import (
    Attribute,
    DenseArrayAttr,
    DenseElementsAttr,
    FloatAttr,
    IntegerAttr,
    OpaqueAttr,
    ResourceElementsAttr,
)
from loopwright.ir.types import (
    F64,
    I1,
    I64,
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    ScalarType,
    TensorType,
    Type,
    VectorType,
)

from .attribute_printer import resource_text, type_text
from .dialect import CustomShapedType
from .floats import FRACTION_BITS, from_bits, to_bits
from .resources import ALIGNMENT_BYTES
from .type_parser import TypeParser

Number = IntegerAttr | FloatAttr
Shaped = VectorType | TensorType | MemRefType | CustomShapedType

MAX_CONSTANT_WIDTH = 2048  # bits; wider integers pass through as text

_TYPED_NUMBER = re.compile(r"[\w.+-]+ : [\w$.]+")
_HEX_BYTES = re.compile(r"0x(?:[0-9a-fA-F]{2})*")


class Literal(NamedTuple):
    magnitude: int | float  # a bool for `true` and `false`
    is_negative: bool
    is_hexadecimal: bool
    offset: int


def number(parser: TypeParser) -> Attribute:
    """`1`, `-2.5 : f32` or `true`."""
    return parser.recall(_TYPED_NUMBER, lambda: _new_number(parser))


def _new_number(parser: TypeParser) -> Attribute:
    start = parser.offset
    literal = _literal(parser)
    if isinstance(literal.magnitude, bool):
        return _value(parser, literal, I1)
    text = parser.text[start : parser.previous_end]
    default = F64 if isinstance(literal.magnitude, float) else I64
    type_ = parser.type() if parser.accept(":") else default
    if is_held(type_):
        return _value(parser, literal, type_)
    if not isinstance(type_, ScalarType):
        raise parser.error(f"a number cannot have type '{type_text(type_)}'", start)
    return OpaqueAttr(f"{text} : {type_text(type_)}")


def integer(parser: TypeParser, type_: IntegerType | IndexType) -> int:
    """An integer whose type is already known."""
    return _integer(parser, _literal(parser), type_)


def dense_array(parser: TypeParser) -> Attribute:
    """`<i32: 1, 2>`, after `array`."""
    start = parser.offset
    parser.expect("<")
    element = parser.type()
    if not (is_held(element) and isinstance(element, IntegerType)):
        parser.seek(start)
        return OpaqueAttr("array" + parser.bracketed_text())
    values = parser.separated(lambda: integer(parser, element)) if parser.accept(":") else []
    parser.expect(">")
    return DenseArrayAttr(element, tuple(values))


def typed_elements(parser: TypeParser, read: Callable[[TypeParser, Type], Attribute]) -> Attribute:
    """`<[1, 2]> : type`. The type is read first, since it gives the meaning."""
    start = parser.offset
    if parser.token != "<":
        raise parser.expected("'<'")
    parser.bracketed_text(has_comments=True)
    type_ = parser.colon_type()
    end = parser.previous_end
    parser.seek(start)
    attribute = read(parser, type_)
    parser.seek(end)
    return attribute


def dense_literal(parser: TypeParser, type_: Type, opening: str = "<") -> Attribute:
    """`<[1, 2]>`, where the type is already known. `opening` is the token before the elements."""
    element, shape = _element_and_shape(parser, type_)
    if not is_held(element):
        return OpaqueAttr(f"dense{parser.bracketed_text(has_comments=True)} : {type_text(type_)}")
    parser.expect(opening)
    if parser.at_string:
        numbers = _from_bytes(parser, element, math.prod(shape))
    elif parser.token == "[":
        numbers = [_value(parser, item, element) for item in _nested_literals(parser, shape)]
    elif parser.token == ">" and 0 in shape:
        numbers = []
    else:
        numbers = [_value(parser, _literal(parser), element)]
    parser.expect(">")
    is_splat = all(number == numbers[0] for number in numbers)
    return DenseElementsAttr(type_, tuple(numbers[:1] if is_splat else numbers))


def resource_literal(parser: TypeParser, type_: Type) -> Attribute:
    """`<name>`, after `dense_resource`, where the type is already known."""
    start = parser.offset
    parser.expect("<")
    name = parser.name_or_string()
    parser.expect(">")
    blob = parser.resources.take(name)
    if blob is None:
        return OpaqueAttr(f"{resource_text(name)} : {type_text(type_)}")
    (element, shape), data = _element_and_shape(parser, type_), blob[ALIGNMENT_BYTES:]
    if not is_held(element):
        raise parser.error(f"a resource of '{type_text(element)}' is not supported", start)
    if len(data) != _size(element) * math.prod(shape):
        raise parser.error(f"resource '{name}' is not of the size that the type needs", start)
    return ResourceElementsAttr(type_, tuple(_unpacked(data, element)), name, blob)


def _element_and_shape(parser: TypeParser, type_: Type) -> tuple[Type, list[int]]:
    if not isinstance(type_, Shaped) or type_.shape is None or None in type_.shape:
        raise parser.error("dense elements need a type with a static shape")
    return type_.element, [extent or 0 for extent in type_.shape]


def is_held(type_: Type) -> TypeGuard[ScalarType]:
    """Whether we hold constants of this type as numbers."""
    if isinstance(type_, IntegerType | IndexType):
        return 0 < type_.width <= MAX_CONSTANT_WIDTH
    return type_ in FRACTION_BITS


def _nested_literals(parser: TypeParser, shape: list[int]) -> list[Literal]:
    if not shape:
        return [_literal(parser)]
    offset, inner = parser.offset, shape[1:]
    parser.enter()
    rows = parser.delimited("[]", lambda: _nested_literals(parser, inner))
    parser.leave()
    if len(rows) != shape[0]:
        raise parser.error(f"the type needs {shape[0]} elements here, not {len(rows)}", offset)
    return [literal for row in rows for literal in row]


def _from_bytes(parser: TypeParser, element: ScalarType, count: int) -> list[Number]:
    """`"0x..."`: little-endian elements, all of them or one that stands for all."""
    offset, text = parser.offset, parser.string()
    if _HEX_BYTES.fullmatch(text):
        data, size = bytes.fromhex(text[2:]), _size(element)
        if element.width > 1:
            if len(data) in (size, size * count):
                return _unpacked(data, element)
        elif data in (b"\x00", b"\xff"):
            return _unpacked(data, element)
        elif len(data) == -(-count // 8):  # single bits go eight to a byte
            return _unpacked(bytes(data[i // 8] >> i % 8 & 1 for i in range(count)), element)
    raise parser.error("expected hexadecimal data of the size that the type needs", offset)


def _size(element: ScalarType) -> int:
    return -(-element.width // 8)


def _unpacked(data: bytes, element: ScalarType) -> list[Number]:
    size = _size(element)
    words = (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))
    if isinstance(element, FloatType):
        return [FloatAttr(from_bits(word, element), element) for word in words]
    return [IntegerAttr(_wrapped(word, element), element) for word in words]


def _literal(parser: TypeParser) -> Literal:
    offset = parser.offset
    if parser.token in ("true", "false"):
        return Literal(parser.advance() == "true", False, False, offset)
    is_negative = parser.accept("-")
    if not parser.at_number:
        raise parser.expected("a number")
    is_hexadecimal = parser.token.startswith("0x")
    magnitude = float(parser.advance()) if "." in parser.token else parser.natural()
    return Literal(magnitude, is_negative, is_hexadecimal, offset)


def _value(parser: TypeParser, literal: Literal, type_: ScalarType) -> Number:
    if not isinstance(type_, FloatType):
        return IntegerAttr(_integer(parser, literal, type_), type_)
    magnitude, is_negative, is_hexadecimal, offset = literal
    if isinstance(magnitude, float):
        bits = to_bits(-magnitude if is_negative else magnitude, type_)
    elif not is_hexadecimal:
        raise parser.error("a float needs a decimal point, as in '1.0'", offset)
    elif is_negative or magnitude.bit_length() > type_.width:
        raise parser.error(f"these are not the bits of an '{type_.name}'", offset)
    else:
        bits = magnitude
    return FloatAttr(from_bits(bits, type_), type_)


def _integer(parser: TypeParser, literal: Literal, type_: IntegerType | IndexType) -> int:
    magnitude, is_negative, _, offset = literal
    if isinstance(magnitude, float) or (isinstance(magnitude, bool) and type_.width != 1):
        raise parser.error(f"expected an integer of type '{type_text(type_)}'", offset)
    if not type_.width:
        raise parser.error("an integer of no bits cannot be written here", offset)
    value, half = -magnitude if is_negative else magnitude, 1 << (type_.width - 1)
    signedness = type_.signedness if isinstance(type_, IntegerType) else "s"
    if not (0 if signedness == "u" else -half) <= value < (half if signedness == "s" else 2 * half):
        raise parser.error(f"integer constant out of range for '{type_text(type_)}'", offset)
    return _wrapped(value, type_)


def _wrapped(value: int, type_: IntegerType | IndexType) -> int:
    """The number that an `IntegerAttr` holds for these bits."""
    is_unsigned = isinstance(type_, IntegerType) and (type_.signedness == "u" or type_ == I1)
    bias = 0 if is_unsigned else 1 << (type_.width - 1)
    return (value + bias) % (1 << type_.width) - bias
