"""Python's objects on their way into a jitted function, and its results on their way out."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from loopwright.backends.calling import ArgumentError
from loopwright.frontend.items import (
    INT,
    ArrayKind,
    Constant,
    Either,
    Fit,
    Kind,
    Number,
    Unsupported,
    leaves,
    number_of,
    types_of_kind,
)
from loopwright.frontend.source import Definition
from loopwright.frontend.translate import array_kind, unit_axis

_STAND_FOR_THEMSELVES = (
    type(None),
    str,
    type,
    np.dtype,
    np.ufunc,
    BuiltinFunctionType,
    FunctionType,
)
_PLAIN = (np.ndarray, bool, int, float, type(None))
_LEAST, _GREATEST = -(1 << 63), (1 << 63) - 1
_ndarray = np.ndarray


def looks(arguments: Sequence[Any]) -> Hashable:
    """Quick to find, and the same only for arguments of the same kinds, if they go straight in."""
    found: list[object] = []
    for argument in arguments:
        type_ = type(argument)
        if type_ is _ndarray:
            layout = argument.flags.c_contiguous or (unit_axis(argument),)
            found += argument.dtype, argument.ndim, layout
        else:
            found.append(None if type_ is int and not _LEAST <= argument <= _GREATEST else type_)
    return tuple(found)


def go_straight_in(arguments: Sequence[Any]) -> bool:
    """Whether compiled code takes these very objects, but for any None."""
    return all(
        type(argument) in _PLAIN or isinstance(argument, np.number) for argument in arguments
    )


class Binder:
    """Matches a call's arguments with a function's parameters, far sooner than `inspect` would."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        code = definition.function.__code__
        self._is_variadic = bool(code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS))
        # A call with so many arguments, and no keywords, has them in order already.
        self.arity = None if self._is_variadic or code.co_kwonlyargcount else code.co_argcount
        # For each form of call that has passed, the remaining parameters and their defaults
        self._remaining: dict[Hashable, list[tuple[str, Any]]] = {}

    def bind(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> tuple[Any, ...]:
        """A value for each parameter."""
        form = len(arguments), *keywords
        if (remaining := self._remaining.get(form)) is not None:
            return *arguments, *[keywords.get(name, default) for name, default in remaining]
        definition = self._definition
        try:
            bound = definition.signature.bind(*arguments, **keywords)
        except TypeError as error:
            place = definition.locate(definition.node)
            raise ArgumentError(f"cannot call {definition.name}: {error}", place) from None
        if not self._is_variadic:
            parameters = [*definition.signature.parameters.values()][len(arguments) :]
            self._remaining[form] = [(each.name, each.default) for each in parameters]
        bound.apply_defaults()
        return tuple(bound.arguments.values())


Apart = tuple[tuple[Kind, ...], list[Any], list[Any]]


def take_apart(
    definition: Definition, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Apart:
    """The kind of each parameter; the numbers and arrays to pass; the objects that those were."""
    return take_bound_apart(definition, Binder(definition).bind(arguments, keywords))


def take_bound_apart(definition: Definition, values: Sequence[Any]) -> Apart:
    parts: list[Any] = []
    originals: list[Any] = []

    def kind_of(argument: object) -> Kind:
        if isinstance(argument, tuple):
            return tuple(map(kind_of, argument))
        if isinstance(argument, _STAND_FOR_THEMSELVES) or hasattr(argument, "py_func"):
            return Constant(argument)
        kind, part = _number_or_array(argument)
        parts.append(part)
        originals.append(argument)
        return kind

    kinds = []
    for name, argument in zip(definition.signature.parameters, values, strict=True):
        try:
            kinds.append(kind_of(argument))
        except Unsupported as problem:
            message = f"argument '{name}' of {definition.name} {problem}"
            raise ArgumentError(message, definition.locate(definition.node)) from None
    return tuple(kinds), parts, originals


def _number_or_array(argument: Any) -> tuple[Kind, Any]:
    if number := number_of(argument):
        if number == INT and not number.holds(argument):
            raise Unsupported("needs more than 64 bits; pass a float, or an np.uint64")
        return number, float(argument) if number.is_float else int(argument)
    array = _as_array(argument)
    return array_kind(array), array


def _as_array(argument: Any) -> np.ndarray[Any, Any]:
    """An array on the argument's own memory."""
    if isinstance(argument, np.ndarray):
        if type(argument).__getitem__ not in (np.ndarray.__getitem__, np.memmap.__getitem__):
            kind = type(argument).__name__
            raise Unsupported(f"is a {kind}, whose subscripts differ; pass np.asarray of it")
        return np.asarray(argument)
    if hasattr(argument, "__dlpack__"):
        try:
            return np.from_dlpack(argument)
        except (BufferError, RuntimeError, TypeError, ValueError) as error:
            raise Unsupported(f"cannot be shared through DLPack: {error}") from None
    if not isinstance(argument, np.generic):
        with suppress(TypeError, ValueError):
            return np.asarray(memoryview(argument))
    kind = type(argument).__name__
    advice = "convert it with np.asarray" if hasattr(argument, "__len__") else "pass its parts"
    raise Unsupported(f"is a {kind}, not a real number, an array or a tuple; {advice}")


def result_builder(template: Any) -> Callable[[Any, Sequence[Any]], Any] | None:
    """From what the code returned, and the arguments, to the function's result, unless None."""
    if template == Constant(None):
        return None
    is_single = (
        sum(len([*types_of_kind(k)]) for k in leaves(template) if not isinstance(k, int)) == 1
    )
    build = _builder(template)
    return lambda returned, given: build(iter((returned,) if is_single else returned or ()), given)


def _builder(template: Any) -> Callable[[Iterator[Any], Sequence[Any]], Any]:
    """Compiled code knows no signs, so its integers are read again."""
    match template:
        case tuple():
            parts = list(map(_builder, template))
            return lambda values, given: tuple([part(values, given) for part in parts])
        case int():
            return lambda values, given: given[template]
        case Constant(value):
            return lambda values, given: value
        case Either():
            return partial(_either, template)
        case ArrayKind(element) if element.dtype.kind == "u":
            return lambda values, given: next(values).view(element.dtype)
        case Number(dtype) if dtype.kind == "u":
            return lambda values, given: dtype.type(next(values) % (1 << template.width))
        case Number(dtype, is_weak) if template.is_bool or not is_weak:
            convert = bool if is_weak else dtype.type
            return lambda values, given: convert(next(values))
    return lambda values, given: next(values)


def _either(kind: Either, values: Iterator[Any], given: Sequence[Any]) -> Any:
    result = _builder(kind.common)(values, given)
    for number, fit in kind.others:
        holds = next(values)
        exact = _builder(number)(values, given) if fit is Fit.ROUNDED else result
        if holds:
            result = number.dtype.type(exact).item() if number.is_weak else number.dtype.type(exact)
    return result
