"""Two's complement arithmetic of any width, on Python ints held signed (i1 holds 0 or 1).

Each meaning takes a width and returns a function specialised to it. Where MLIR leaves a result
undefined we fix one: overflow wraps, and a shift by the width or more shifts everything out.
"""

from __future__ import annotations

from collections.abc import Callable

Unary = Callable[[int], int]
Binary = Callable[[int, int], int]


def wrapper(width: int) -> Unary:
    """The function that keeps the low `width` bits of any integer, in the form that we hold."""
    mask = (1 << width) - 1
    if width <= 1:
        return mask.__and__
    half = 1 << (width - 1)
    return lambda value: ((value + half) & mask) - half


def wrap(value: int, width: int) -> int:
    return wrapper(width)(value)


def reader(width: int, is_signed: bool) -> Unary:
    """The function that reads a held integer as signed, where true is -1, or as unsigned."""
    if not is_signed:
        return ((1 << width) - 1).__and__
    return int.__neg__ if width == 1 else int


def limits(width: int, is_signed: bool) -> tuple[int, int]:
    """The least and the greatest integer of a width."""
    least = -((1 << width) // 2) if is_signed else 0
    return least, least + (1 << width) - 1


def wrapping(function: Binary) -> Callable[[int], Binary]:
    """An operation whose low bits do not depend on how its operands are read."""

    def specialise(width: int) -> Binary:
        wrap = wrapper(width)
        return lambda a, b: wrap(function(a, b))

    return specialise


def signed(function: Binary) -> Callable[[int], Binary]:
    return lambda width: _reading(function, width, is_signed=True)


def unsigned(function: Binary) -> Callable[[int], Binary]:
    return lambda width: _reading(function, width, is_signed=False)


def _reading(function: Binary, width: int, is_signed: bool) -> Binary:
    wrap, read = wrapper(width), reader(width, is_signed)
    return lambda a, b: wrap(function(read(a), read(b)))


def shift(function: Binary, is_signed: bool) -> Callable[[int], Binary]:
    def specialise(width: int) -> Binary:
        wrap, read, count = wrapper(width), reader(width, is_signed), reader(width, False)
        return lambda a, b: wrap(function(read(a), min(count(b), width)))

    return specialise


def add_with_carry(width: int) -> Callable[[int, int], tuple[int, int]]:
    wrap, read = wrapper(width), reader(width, is_signed=False)
    return lambda a, b: (wrap(a + b), (read(a) + read(b)) >> width)


def full_product(width: int, is_signed: bool) -> Callable[[int, int], tuple[int, int]]:
    """The low and the high half of a product."""
    wrap, read = wrapper(width), reader(width, is_signed)
    return lambda a, b: (wrap(a * b), wrap(read(a) * read(b) >> width))


def power(width: int) -> Binary:
    wrap, read = wrapper(width), reader(width, is_signed=True)

    def raise_to(a: int, b: int) -> int:
        base, exponent = read(a), read(b)
        if exponent < 0:
            base = truncating_divide(1, base)
        return wrap(pow(base, abs(exponent), 1 << width))

    return raise_to


def absolute(width: int) -> Unary:
    wrap = wrapper(width)
    return lambda a: wrap(abs(a))


def bit_counter(count: Binary) -> Callable[[int], Unary]:
    """An operation that `count`s something in the bits of its operand, given those and a width."""

    def specialise(width: int) -> Unary:
        wrap, read = wrapper(width), reader(width, is_signed=False)
        return lambda a: wrap(count(read(a), width))

    return specialise


def leading_zeros(bits: int, width: int) -> int:
    return width - bits.bit_length()


def trailing_zeros(bits: int, width: int) -> int:
    return (bits & -bits).bit_length() - 1 if bits else width


def truncating_divide(a: int, b: int) -> int:
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def truncating_remainder(a: int, b: int) -> int:
    return a - b * truncating_divide(a, b)


def ceiling_divide(a: int, b: int) -> int:
    return -(-a // b)
