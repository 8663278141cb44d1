"""A Python function, for arguments of given kinds, as a module with one function."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from loopwright.dialects import builtin, func
from loopwright.ir.attributes import StringAttr, TypeAttr
from loopwright.ir.core import Block, Region
from loopwright.ir.diagnostics import CompileError, note
from loopwright.ir.types import FunctionType

from .code import Code
from .items import (
    Array,
    ArrayKind,
    Constant,
    Either,
    Fit,
    Item,
    Kind,
    Number,
    Unreal,
    Unsupported,
    is_supported,
    kind_of,
    leaves,
    types_of_kind,
)
from .lifetimes import free_arrays
from .merging import RESULT, flatten, unflatten
from .overflow import Hazards
from .scratch import reuse_arrays
from .source import Capture, Definition
from .statements import Statements

Protect = Callable[[Hazards], None]  # writes the checks for overflow


class Translation(NamedTuple):
    """The function takes the arguments' numbers and arrays, in order, and then `arrays`."""

    module: builtin.Module
    arrays: list[np.ndarray[Any, Any]]  # from globals and closures
    captures: list[Capture]
    result: Any  # a kind, in which a position stands for that argument, returned as it came
    hazards: Hazards


def translate(definition: Definition, kinds: Sequence[Kind], protect: Protect) -> Translation:
    """There is a kind for each parameter."""
    try:
        with np.errstate(all="ignore"):  # constants are folded by NumPy
            return _Program(definition).translate(kinds, protect)
    except RecursionError:
        message = "the function is nested too deeply; split it into shorter statements"
        raise CompileError(message, definition.locate(definition.node)) from None


def array_kind(array: np.ndarray[Any, Any]) -> ArrayKind:
    if not is_supported(array.dtype):
        raise Unsupported(
            f"holds {array.dtype}; convert it with astype to a bool, int or float type"
        )
    if array.flags.c_contiguous:
        return ArrayKind.contiguous(Number(array.dtype), array.ndim)
    return ArrayKind(Number(array.dtype), array.ndim, False, unit_axis(array))


def unit_axis(array: np.ndarray[Any, Any]) -> int | None:
    strides = array.strides
    return strides.index(array.itemsize) if array.itemsize in strides else None


class _Program:
    def __init__(self, definition: Definition) -> None:
        self._active = [definition]  # the calls that are being translated
        self._captures: dict[tuple[int, str], Capture] = {}
        self._arrays: dict[int, tuple[np.ndarray[Any, Any], Array]] = {}
        self._function = func.Func.build(definition.name.strip("<>"), FunctionType((), ()))
        self._function.location = definition.locate(definition.node)
        self.code = Code(self._function.body, self._function.location)

    def translate(self, kinds: Sequence[Kind], protect: Protect) -> Translation:
        definition, function = self._active[0], self._function
        named = dict(zip(definition.signature.parameters, kinds, strict=True))
        types = types_of_kind((*kinds,))
        arguments = unflatten(self.code, map(function.body.add_argument, types), named)
        statements = Statements(self, definition, arguments)
        result = statements.run()
        with statements.at(definition.body[-1]):
            template = self._template(result)
            kind = tuple(Constant(None) if isinstance(k, int) else k for k in leaves(template))
            values = flatten(self.code, {RESULT: tuple(leaves(result))}, {RESULT: kind})
            self.code.add(func.Return.build(values))
        inputs, outputs = ((*(v.type for v in vs),) for vs in (function.body.arguments, values))
        function.properties["function_type"] = TypeAttr(FunctionType(inputs, outputs))
        protect(hazards := Hazards(self.code))
        reuse_arrays(self.code)
        free_arrays(self.code)
        module = builtin.Module.create(regions=[Region([Block()])])
        for op in function, *self.code.externals.values():
            module.body.insert(op)
        if function.symbol in self.code.externals:
            function.properties["sym_name"] = StringAttr(f"{function.symbol}_")
        outer = [array for array, _ in self._arrays.values()]
        return Translation(module, outer, list(self._captures.values()), template, hazards)

    def _template(self, result: Item) -> Any:
        if isinstance(result, tuple):
            return tuple(map(self._template, result))
        if isinstance(result, Array) and result.value.owner is self.code.entry and not result.row:
            return result.value.index
        if isinstance(result, Unreal):
            raise Unsupported("only numbers, arrays, tuples and constants can be returned")
        kind = kind_of(result)
        if isinstance(kind, Either) and Fit.ROUNDED not in dict(kind.others).values():
            return kind.common  # an equal number, for which no loop need carry a flag
        return kind

    def adopt(self, value: object, name: str, capture: Capture | None = None) -> Item:
        if capture:
            self._captures[id(capture.namespace), capture.name] = capture
        if type(value) is tuple:
            return tuple(self.adopt(part, name) for part in value)
        if isinstance(value, list | dict | set):
            kind = type(value).__name__
            raise Unsupported(
                f"'{name}' is a {kind}, which may change; make it a tuple or an array"
            )
        return self._outer_array(value, name) if isinstance(value, np.ndarray) else value

    def _outer_array(self, array: np.ndarray[Any, Any], name: str) -> Array:
        """It becomes one more argument, so the code sees what it holds at each call."""
        if id(array) not in self._arrays:
            try:
                kind = array_kind(array)
            except Unsupported as error:
                raise Unsupported(f"'{name}' {error}") from None
            value = self.code.entry.add_argument(kind.type, name)
            self._arrays[id(array)] = array, self.code.array(kind, value)
        return self._arrays[id(array)][1]

    def inline(self, callee: Definition, items: list[Item], keywords: dict[str, Item]) -> Item:
        if callee in self._active:
            raise Unsupported(f"{callee.name} calls itself; write the recursion as a loop")
        try:
            bound = callee.signature.bind(*items, **keywords)
        except TypeError as error:
            raise Unsupported(f"cannot call {callee.name}: {error}") from None
        given, call = set(bound.arguments), self.code.location
        bound.apply_defaults()
        arguments = {n: v if n in given else self.adopt(v, n) for n, v in bound.arguments.items()}
        self._active.append(callee)
        try:
            result = Statements(self, callee, arguments).run()
        except CompileError as error:
            found = error.diagnostic
            caller = [note(f"{callee.name} is called here", call)] * (found.location != call)
            raise CompileError(found.message, found.location, *found.notes, *caller) from None
        self._active.pop()
        return result
