"""What a `for` can run over: ranges, arrays, tuples, and those under enumerate, zip or reversed."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial, reduce

from loopwright.ir.frozen import frozen
from loopwright.ir.types import INDEX

from . import arrays
from .arithmetic import operate
from .code import Code, is_natural
from .items import (
    BOOL,
    INT,
    Array,
    Item,
    Scalar,
    Unreal,
    Unsupported,
    describe_item,
    is_constant,
)
from .merging import choose


@frozen
class Walk(Unreal):
    """A counter goes up from `start` by a constant step, short of `stop`; `at` gives the items."""

    start: Item
    stop: Item
    step: int
    at: Callable[[Item], Item]


def walk(code: Code, item: Item) -> Walk:
    if isinstance(item, Walk):
        return item
    if isinstance(item, range):
        return range_(code, item.start, item.stop, item.step)
    if isinstance(item, Array) and item.shape:
        return Walk(0, item.shape[0], 1, partial(arrays.read, code, item))
    if isinstance(item, tuple) and item:
        return Walk(0, len(item), 1, partial(_pick, code, item))
    found = describe_item(item)
    raise Unsupported(f"cannot loop over {found}; use a range, an array or a tuple")


def range_(code: Code, *items: Item) -> Walk:
    if not 1 <= len(items) <= 3:
        raise Unsupported(f"range takes 1 to 3 arguments, not {len(items)}")
    bounds = [_integer(code, item, "an argument of range") for item in items]
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    do = partial(operate, code)
    if is_constant(step) and step > 0:
        return Walk(start, stop, step, lambda counter: counter)
    if is_constant(step) and step < 0:
        return Walk(0, do(ast.Sub, start, stop), -step, partial(do, ast.Sub, start))
    code.require(do(ast.NotEq, step, 0), ValueError, "the step of a range must not be zero")
    count = do(ast.USub, do(ast.FloorDiv, do(ast.Sub, start, stop), step))
    return Walk(0, count, 1, lambda counter: do(ast.Add, start, do(ast.Mult, counter, step)))


def _integer(code: Code, item: Item, role: str) -> Item:
    value = code.index(item, role)
    return int(item) if is_constant(item) else Scalar(INT, value, is_natural(item))


def _from_zero(code: Code, item: Item) -> Walk:
    """The same items, under a counter that goes 0, 1, 2, ..."""
    old, do = walk(code, item), partial(operate, code)
    if is_constant(old.start) and (old.start, old.step) == (0, 1):
        return old
    count = do(ast.FloorDiv, do(ast.Add, do(ast.Sub, old.stop, old.start), old.step - 1), old.step)
    return Walk(0, count, 1, lambda k: old.at(do(ast.Add, old.start, do(ast.Mult, k, old.step))))


def enumerate_(code: Code, iterable: Item, start: Item = 0) -> Walk:
    inner, first = _from_zero(code, iterable), _integer(code, start, "the start")
    return Walk(0, inner.stop, 1, lambda k: (operate(code, ast.Add, k, first), inner.at(k)))


def reversed_(code: Code, sequence: Item, /) -> Walk:
    inner = _from_zero(code, sequence)
    last = operate(code, ast.Sub, inner.stop, 1)
    return Walk(0, inner.stop, 1, lambda k: inner.at(operate(code, ast.Sub, last, k)))


def zip_(code: Code, first: Item, /, *others: Item, strict: Item = False) -> Walk:
    walks = [_from_zero(code, item) for item in (first, *others)]
    zero = code.constant(0, INDEX)
    counts = [code.op("maxsi", code.convert(each.stop, INT), zero) for each in walks]
    for count in counts[1:] if strict is not False else ():
        is_equal = operate(code, ast.Eq, Scalar(INT, count), Scalar(INT, counts[0]))
        holds = choose(code, strict, partial(code.truth, is_equal), lambda: True)
        code.require(holds, ValueError, "the arguments of zip differ in length")
    least = reduce(partial(code.op, "minsi"), (code.convert(each.stop, INT) for each in walks))
    return Walk(0, Scalar(INT, least), 1, lambda k: tuple(each.at(k) for each in walks))


def element(code: Code, items: tuple[Item, ...], index: Item) -> Item:
    """`items[index]`."""
    if isinstance(index, slice):
        return items[index]
    code.index(index, "a subscript")
    if is_constant(index) and -len(items) <= index < len(items):
        return items[index]
    if is_constant(index) or not items:
        raise Unsupported(f"the subscript is out of range for a tuple of {len(items)}")
    position = Scalar(INT, arrays.wrapped(code, index, len(items)))
    is_inside = code.compare("ult", position.value, len(items))
    code.require(Scalar(BOOL, is_inside), IndexError, "tuple index out of range")
    return _pick(code, items, position)


def _pick(code: Code, items: tuple[Item, ...], position: Item, first: int = 0) -> Item:
    """A binary search for the item at a position that is in range."""
    if len(items) == 1:
        return items[0]
    half = len(items) // 2
    return choose(
        code,
        operate(code, ast.Lt, position, first + half),
        lambda: _pick(code, items[:half], position, first),
        lambda: _pick(code, items[half:], position, first + half),
    )
