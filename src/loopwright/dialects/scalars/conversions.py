"""Conversions. Each takes a source and a target type, and returns a function for that pair."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from loopwright.ir.types import FloatType, IndexType, IntegerType
from loopwright.syntax.floats import from_bits, to_bits

from .floats import NEAREST, round_exact, rounder
from .integers import limits, reader, wrapper

Integer = IntegerType | IndexType


def resize(source: Integer, target: Integer, is_signed: bool) -> Callable[[int], int]:
    read, wrap = reader(source.width, is_signed), wrapper(target.width)
    return lambda value: wrap(read(value))


def to_float(source: Integer, target: FloatType, is_signed: bool) -> Callable[[int], float]:
    read = reader(source.width, is_signed)
    if source.width <= 53:  # a double holds it exactly, so the quick way rounds only once
        round_ = rounder(target)
        return lambda value: round_(float(read(value)))
    return lambda value: round_exact(read(value), 0, target)


def to_integer(source: FloatType, target: Integer, is_signed: bool) -> Callable[[float], int]:
    """Truncation toward zero that saturates, and takes NaN to 0."""
    wrap, (least, greatest) = wrapper(target.width), limits(target.width, is_signed)
    return lambda value: wrap(int(max(least, min(value, greatest)))) if value == value else 0


def reformat(source: FloatType, target: FloatType, mode: str = NEAREST) -> Callable[[float], float]:
    return rounder(target, mode)


def reinterpret(source: Integer | FloatType, target: Integer | FloatType) -> Callable[[Any], float]:
    read, wrap = reader(source.width, is_signed=False), wrapper(target.width)

    def convert(value: Any) -> float:
        bits = to_bits(value, source) if isinstance(source, FloatType) else read(value)
        return from_bits(bits, target) if isinstance(target, FloatType) else wrap(bits)

    return convert
