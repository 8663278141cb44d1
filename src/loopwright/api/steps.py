"""The transformations as methods. Each takes its parameters and its help from the function."""

from __future__ import annotations

import inspect
import operator
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from types import MethodType, UnionType
from typing import TYPE_CHECKING, Any, Self, TypeVar, get_args, get_origin, get_type_hints

from loopwright.ir.diagnostics import UsageError

if TYPE_CHECKING:
    from loopwright.transforms.schedule import Directive, Step

Function = TypeVar("Function", bound="StepMethods")

MAX_NUMBER = 1 << 20  # so that products with loop bounds stay far from overflow


class StepMethod:
    """Stands for the function of its own name in `transforms`, imported on first use."""

    def __init__(self, module: str) -> None:
        self.module = module

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @property
    def transformation(self) -> Any:
        return getattr(import_module(f"loopwright.transforms.{self.module}"), self.name)

    def __get__(self, function: Function | None, owner: type[Function]) -> Callable[..., Function]:
        transformation = self.transformation

        def method(self: Function, /, *arguments: object, **keywords: object) -> Function:
            return self._then(_as_step(transformation, arguments, keywords))

        method.__name__ = method.__qualname__ = self.name
        method.__doc__ = transformation.__doc__
        _, *parameters = inspect.signature(transformation).parameters.values()
        first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
        vars(method)["__signature__"] = inspect.Signature([first, *parameters])
        return method if function is None else MethodType(method, function)


class StepMethods(ABC):
    """Each method checks its step, and returns a new function that takes it."""

    interchange = StepMethod("interchange")
    permute = StepMethod("interchange")
    reverse = StepMethod("interchange")
    sink = StepMethod("sink")
    sink_sequential = StepMethod("sink")
    skew = StepMethod("skew")
    shift = StepMethod("skew")

    strip_mine = StepMethod("tile")
    tile = StepMethod("tile")
    strip_mine_and_sink = StepMethod("tile")
    separate_full_tiles = StepMethod("tile")
    tile_elements = StepMethod("tile_elements")
    tile_time = StepMethod("tile_elements")

    fuse = StepMethod("fusion.fuse")
    distribute = StepMethod("distribute")
    distribute_fully = StepMethod("distribute")
    separate = StepMethod("index_sets")
    trim = StepMethod("index_sets")
    split_at_pivot = StepMethod("index_sets")

    expand = StepMethod("expand")
    pack = StepMethod("pack")

    parallelize = StepMethod("side_by_side")
    precompute = StepMethod("precompute")
    reindex = StepMethod("reindex")
    wavefront = StepMethod("wavefront")
    vectorize = StepMethod("side_by_side")
    vectorize_reduction = StepMethod("side_by_side")
    jam = StepMethod("side_by_side")

    unroll = StepMethod("rewrites")
    peel = StepMethod("rewrites")
    coalesce = StepMethod("rewrites")
    pipeline = StepMethod("rewrites")
    split = StepMethod("rewrites")
    unswitch = StepMethod("rewrites")

    @abstractmethod
    def _then(self, step: Step | Directive) -> Self: ...


def _as_step(
    transformation: Callable[..., Any], arguments: Sequence[object], keywords: Mapping[str, object]
) -> Step:
    """With plain values for arguments, spelled one way, as they are printed and go into keys."""
    from loopwright.transforms.schedule import Step

    _, *parameters = inspect.signature(transformation).parameters.values()
    signature, types = inspect.Signature(parameters), get_type_hints(transformation)
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    usage, last = f"{transformation.__name__}{bare}", parameters[-1].name
    if get_origin(types[last]) is Mapping and keywords and last not in keywords:
        arguments, keywords = (*arguments, keywords), {}  # as in tile(i=8, j=8)
    try:
        bound = signature.bind(*arguments, **keywords)
    except TypeError as error:
        advice = "; strip_mine cuts a loop into tiles" * (transformation.__name__ == "split")
        raise UsageError(f"cannot call {usage}: {error}{advice}") from None
    bound.apply_defaults()
    values: list[object] = []
    for parameter in parameters:
        given, is_many = bound.arguments[parameter.name], parameter.kind is parameter.VAR_POSITIONAL
        for value in (given or [None]) if is_many else [given]:
            try:
                values.append(_plain(value, types[parameter.name]))
            except TypeError:
                wanted = _describe(types[parameter.name])
                which = f"{'each of ' * is_many}'{parameter.name}'"
                found = (
                    "but there is none" if is_many and not given else f"not {reprlib.repr(value)}"
                )
                raise UsageError(f"in {usage}, {which} must be {wanted}, {found}") from None
    while len(values) <= len(parameters) and values[-1] == _plain_default(
        parameters[len(values) - 1]
    ):
        values.pop()
    return Step(transformation, tuple(values))


def _plain_default(parameter: inspect.Parameter) -> object:
    return list(parameter.default) if isinstance(parameter.default, tuple) else parameter.default


def _plain(value: Any, type_: Any) -> Any:
    """Raises a TypeError unless the value is of the type."""
    origin, parts = get_origin(type_), get_args(type_)
    if origin is UnionType:
        return None if value is None else _plain(value, parts[0])
    if origin is Mapping and isinstance(value, Mapping) and value:
        return {_plain(key, parts[0]): _plain(item, parts[1]) for key, item in value.items()}
    if origin is Sequence and isinstance(value, list | tuple) and value:
        return [_plain(item, parts[0]) for item in value]
    if type_ is int and not isinstance(value, bool) and abs(operator.index(value)) <= MAX_NUMBER:
        return operator.index(value)
    if type_ in (str, bool) and isinstance(value, type_):
        return type_(value)
    raise TypeError


def _describe(type_: Any) -> str:
    origin, parts = get_origin(type_), get_args(type_)
    if origin is UnionType:
        return _describe(parts[0])
    if origin is Mapping:
        return "a dict from one name or more to integers"
    if origin is Sequence:
        return f"a list of one {'name' if parts[0] is str else 'integer'} or more"
    return {str: "a name in quotes", int: "an integer within 2**20", bool: "True or False"}[type_]
