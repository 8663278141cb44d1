"""The functions of Python, of `math` and of NumPy that compiled code may call."""

from __future__ import annotations

import ast
import inspect
import itertools
import math
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from loopwright.dialects.math import LIBM_WITHOUT_OPS

from . import arrays, sequences
from .arithmetic import UFUNCS, apply, operate, python_result
from .code import Code, is_natural
from .items import (
    BOOL,
    FLOAT,
    INT,
    PYTHON_NUMBERS,
    Array,
    Item,
    Number,
    Scalar,
    Unreal,
    Unsupported,
    describe_item,
    is_constant,
    is_supported,
    number_of,
    require_number,
)
from .merging import choose

Rule = Callable[..., Item]  # takes the code, and then what the function takes

_ADVICE: dict[object, str] = {
    print: "return the value, and print it outside",
    **dict.fromkeys(
        (sum, math.fsum, math.prod, math.dist, np.sum, np.dot, np.mean), "accumulate in a loop"
    ),
    **dict.fromkeys((np.ndindex, np.ndenumerate, itertools.product), "nest loops over ranges"),
    **dict.fromkeys((any, all, np.any, np.all), "write a loop that returns early"),
    np.where: "write x if condition else y",
    **dict.fromkeys((list, np.array, np.arange), "fill an array from np.empty in a loop"),
}


def call(
    code: Code, function: Any, name: str, items: list[Item], keywords: dict[str, Item]
) -> Item:
    """`name` is how the source spells the function."""
    is_known = isinstance(function, Hashable) and function in _FUNCTIONS
    if is_known and function in _NUMERIC and is_constant((*items, *keywords.values())):
        with suppress(ArithmeticError, TypeError, ValueError):  # left until the line runs
            return function(*items, **keywords)
    if not is_known and not isinstance(function, Method):
        advice = "see the functions in docs/jit.md, or call it outside"
        if inspect.isfunction(function) and not function.__module__.startswith("numpy"):
            advice = "decorate it with @lw.jit"
        if isinstance(function, Hashable):
            advice = _ADVICE.get(function, advice)
        raise Unsupported(f"cannot call {name} from compiled code; {advice}")
    rule = _FUNCTIONS[function] if is_known else function
    try:
        inspect.signature(rule).bind(code, *items, **keywords)
    except TypeError as error:
        raise Unsupported(f"cannot call {name} like this in compiled code: {error}") from None
    return rule(code, *items, **keywords)


# Numbers


def _cast(to: Number) -> Rule:
    """NumPy's casts wrap NumPy's numbers round, but refuse Python's. `int` would be exact."""
    return lambda code, x, /: code.fit(x, to, lambda number: number.is_weak or to.is_weak)


def _extreme(beats: type[ast.cmpop], integer_op: str) -> Rule:
    """Python's min or max: of equals the first, and no special care for NaN."""

    def pair(code: Code, best: Item, rival: Item) -> Item:
        winner = choose(code, operate(code, beats, rival, best), lambda: rival, lambda: best)
        if not isinstance(winner, Scalar) or (kind := winner.kind).is_float:
            return winner
        if any(case.value for case in winner.others) or winner is best or winner is rival:
            return winner
        # The same value, in the form in which analyses read the bound of a loop
        name = integer_op + ("si" if kind.is_signed else "ui")
        value = code.op(name, code.convert(best, kind), code.convert(rival, kind))
        stays_natural = (any if integer_op == "max" else all)(map(is_natural, (best, rival)))
        return replace(winner, value=value, is_natural=stays_natural)

    def rule(code: Code, first: Item, /, *others: Item) -> Item:
        if not (others or (isinstance(first, tuple) and first)):
            raise Unsupported(f"{integer_op} takes numbers or a tuple; for an array, write a loop")
        return reduce(partial(pair, code), (first, *others) if others else first)

    return rule


def _to_whole(name: str) -> Rule:
    def rule(code: Code, x: Item, /) -> Item:
        if require_number(x).is_float:
            x = Scalar(FLOAT, code.op(f"math.{name}", code.convert(x, FLOAT)))
        return _cast(INT)(code, x)

    return rule


def _on_doubles(code: Code, ufunc: np.ufunc, *numbers: Item) -> Scalar:
    """A function of `math`, which takes any number as a float and gives one of Python's."""
    result = apply(code, ufunc, *(code.cast(number, FLOAT) for number in numbers))
    return Scalar(FLOAT if result.kind.is_float else BOOL, result.value)


def _like(ufunc: np.ufunc) -> Rule:
    if ufunc.nin == 1:
        return lambda code, x, /: _on_doubles(code, ufunc, x)
    return lambda code, x, y, /: _on_doubles(code, ufunc, x, y)


def _libm(name: str) -> Rule:
    return lambda code, x, /: Scalar(FLOAT, code.op(f"math.{name}", code.convert(x, FLOAT)))


def _libm_pow(code: Code, x: Item, y: Item, /) -> Scalar:
    return Scalar(FLOAT, code.op("math.powf", code.convert(x, FLOAT), code.convert(y, FLOAT)))


def _external(symbol: str) -> Rule:
    def rule(code: Code, *numbers: Item) -> Scalar:
        return Scalar(FLOAT, code.call_libm(symbol, *(code.convert(x, FLOAT) for x in numbers)))

    if LIBM_WITHOUT_OPS[symbol] == 1:
        return lambda code, x, /: rule(code, x)
    return lambda code, x, y, /: rule(code, x, y)


def _frexp(code: Code, x: Item, /) -> tuple[Item, Item]:
    power = _external("logb")(code, x)  # which is not finite for 0, the infinities and NaN
    is_usual = _on_doubles(code, np.isfinite, power)
    exponent = choose(
        code, is_usual, lambda: operate(code, ast.Add, code.cast(power, INT), 1), lambda: 0
    )
    return _external("scalb")(code, x, operate(code, ast.USub, exponent)), exponent


def _log(code: Code, x: Item, base: Item = None, /) -> Item:
    log = _libm("log")
    return log(code, x) if base is None else operate(code, ast.Div, log(code, x), log(code, base))


def _ufunc(ufunc: np.ufunc) -> Rule:
    return lambda code, *items: apply(code, ufunc, *items)


def _clip(code: Code, a: Item, a_min: Item, a_max: Item) -> Item:
    """A bound that is None, or a Python int that the type cannot reach, does nothing."""
    kind = require_number(a)
    for ufunc, bound, end in (np.maximum, a_min, "min"), (np.minimum, a_max, "max"):
        if number_of(bound) == INT and kind.dtype.kind in "iu" and not kind.is_weak:
            limit = getattr(np.iinfo(kind.dtype), end)
            pick = _FUNCTIONS[max if end == "min" else min]
            bound = pick(code, bound, limit) if INT.holds(limit) else bound
        a = a if bound is None else apply(code, ufunc, a, bound)
    return a


def _round_even(code: Code, a: Item) -> Item:
    return apply(code, np.rint if require_number(a).is_float else np.positive, a)


def _limits(function: Callable[[Any], object]) -> Rule:
    def rule(code: Code, dtype: Item, /) -> object:
        try:
            return function(_element(dtype).dtype)
        except ValueError:
            raise Unsupported("np.iinfo is for integer types, and np.finfo for floats") from None

    return rule


# Arrays


def _length(code: Code, item: Item, /) -> Item:
    if isinstance(item, tuple):
        return len(item)
    if isinstance(item, Array) and item.shape:
        return item.shape[0]
    raise Unsupported(f"len takes an array or a tuple, not {describe_item(item)}")


def _element(dtype: Item) -> Number:
    with suppress(TypeError, ValueError):
        if is_constant(dtype) and is_supported(np.dtype(dtype)):
            return Number(np.dtype(dtype))
    raise Unsupported("the dtype must be bool, an integer type or a float type, such as a.dtype")


def _or(given: Item, default: Item) -> Item:
    return default if given is None else given


def _full(code: Code, shape: Item, fill_value: Item, dtype: Item = None) -> Array:
    element = _element(_or(dtype, require_number(fill_value).dtype))
    extents = shape if isinstance(shape, tuple) else (shape,)
    array = code.allocate(element, [code.index(extent, "a size") for extent in extents])
    if not (isinstance(fill_value, int) and fill_value == 0):
        value = code.fit(fill_value, element, lambda number: number == INT)
        arrays.fill(code, array, lambda indices: value)
    return array


def _full_like(code: Code, a: Item, fill_value: Item, dtype: Item = None) -> Array:
    if not isinstance(a, Array):
        raise Unsupported(f"expected an array, not {describe_item(a)}")
    return _full(code, a.shape, fill_value, _or(dtype, a.kind.element.dtype))


def _filled(number: int) -> Rule:
    return lambda code, shape, dtype=None: _full(code, shape, number, _or(dtype, float))


def _filled_like(number: int) -> Rule:
    return lambda code, a, dtype=None: _full_like(code, a, number, dtype)


def _copy(code: Code, a: Item, dtype: Item = None) -> Array:
    copy = _full_like(code, a, 0, dtype)
    arrays.fill(code, copy, lambda indices: code.load(a, (*a.row, *indices)))
    return copy


def _fill(code: Code, a: Array, value: Item, /) -> None:
    arrays.write(code, a, (), value)


class Method(Unreal):
    """A method of an array, bound to it."""

    def __init__(self, array: Array, rule: Rule) -> None:
        self._array, self._rule = array, rule
        parameters = list(inspect.signature(rule).parameters.values())
        self.__signature__ = inspect.Signature([parameters[0], *parameters[2:]])

    def __call__(self, code: Code, *items: Item, **keywords: Item) -> Item:
        return self._rule(code, self._array, *items, **keywords)


_METHODS: dict[str, Rule] = {"copy": lambda code, a: _copy(code, a), "astype": _copy, "fill": _fill}


def attribute(code: Code, item: Scalar | Array, name: str) -> Item:
    if isinstance(item, Array) and name in arrays.ATTRIBUTES:
        return arrays.ATTRIBUTES[name](code, item)
    if isinstance(item, Array) and name in _METHODS:
        return Method(item, _METHODS[name])
    if (number := number_of(item)) and not number.is_weak and name == "dtype":
        return number.dtype
    known = ", ".join([*arrays.ATTRIBUTES, *_METHODS])
    advice = f"write a loop; arrays have {known}" if isinstance(item, Array) else "use a function"
    raise Unsupported(f"'.{name}' is not supported on {describe_item(item)}; {advice}")


_AS_IN_NUMPY = "sin cos tan sinh cosh tanh asin acos atan atan2 asinh acosh atanh exp exp2 expm1"
_AS_IN_NUMPY += " log2 log10 log1p sqrt cbrt fabs fmod copysign degrees radians"
_AS_IN_NUMPY += " isnan isinf isfinite"
_SCALAR_TYPES = [np.dtype(letter) for letter in "?bhilqBHILQefd"]

# Given constants, these are simply called.
_NUMERIC: dict[object, Rule] = {
    **{type_: _cast(kind) for type_, kind in PYTHON_NUMBERS.items()},
    **{dtype.type: _cast(Number(dtype)) for dtype in _SCALAR_TYPES},
    **{getattr(math, name): _like(getattr(np, name)) for name in _AS_IN_NUMPY.split()},
    **{getattr(math, name): _to_whole(name) for name in ("floor", "ceil", "trunc")},
    **{getattr(math, name): _libm(name) for name in ("erf", "erfc")},
    **{ufunc: _ufunc(ufunc) for ufunc in UFUNCS},
    math.gamma: _external("tgamma"),
    math.lgamma: _external("lgamma"),
    math.nextafter: _external("nextafter"),
    math.remainder: _external("remainder"),
    math.ldexp: _external("scalb"),
    math.frexp: _frexp,
    math.log: _log,
    math.pow: _libm_pow,
    np.clip: _clip,
    np.round: _round_even,
    np.dtype: lambda code, dtype, /: _element(dtype).dtype,
    np.iinfo: _limits(np.iinfo),
    np.finfo: _limits(np.finfo),
    abs: lambda code, x, /: python_result(code, np.absolute, x),
    round: _to_whole("roundeven"),
    min: _extreme(ast.Lt, "min"),
    max: _extreme(ast.Gt, "max"),
}
_FUNCTIONS: dict[object, Rule] = {
    **_NUMERIC,
    pow: lambda code, base, exp: operate(code, ast.Pow, base, exp),
    divmod: lambda code, x, y, /: tuple(operate(code, op, x, y) for op in (ast.FloorDiv, ast.Mod)),
    len: _length,
    range: sequences.range_,
    enumerate: sequences.enumerate_,
    reversed: sequences.reversed_,
    zip: sequences.zip_,
    np.empty: _filled(0),
    np.zeros: _filled(0),
    np.ones: _filled(1),
    np.full: _full,
    np.empty_like: _filled_like(0),
    np.zeros_like: _filled_like(0),
    np.ones_like: _filled_like(1),
    np.full_like: _full_like,
    np.copy: _METHODS["copy"],
}
