"""Where paths meet: items travel as flat lists of values, through selects, ifs and loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from loopwright.dialects import memref, scf
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.math import CALLS
from loopwright.ir.core import Block, Value
from loopwright.ir.types import I1, INDEX, MemRefType, Type

from .code import Code
from .items import (
    UNBOUND,
    ArrayKind,
    Case,
    Constant,
    Either,
    Fit,
    Item,
    Kind,
    Number,
    Scalar,
    Unsupported,
    describe,
    kind_of,
    require_number,
    types_of_kind,
)
from .joining import join

MAX_SPECULATED_OPS = 24  # a branch with no more, and no effects, always runs, so loops vectorize
RESULT = ".result"  # the variable that holds what a function returns

Variables = dict[str, Item]


def kinds_of(variables: Variables) -> dict[str, Kind]:
    return {name: kind_of(item) for name, item in variables.items()}


def join_all(first: Mapping[str, Kind], second: Mapping[str, Kind]) -> dict[str, Kind]:
    kinds = {}
    for name in first:
        if (kind := join(first[name], second[name])) is None:
            subject = "the result" if name == RESULT else f"'{name}'"
            raise Unsupported(
                f"{subject} is {describe(first[name])} on one path and {describe(second[name])} "
                "on another; give it one type"
            )
        kinds[name] = kind
    return kinds


def types_for(kinds: Mapping[str, Kind]) -> list[Type]:
    return list(types_of_kind((*kinds.values(),)))


def flatten(code: Code, variables: Variables, kinds: Mapping[str, Kind]) -> list[Value]:
    """The values of the variables, converted to these kinds."""
    return [value for name in kinds for value in _parts(code, variables[name], kinds[name])]


def _parts(code: Code, item: Item, kind: Kind) -> Iterator[Value]:
    is_unbound = item is UNBOUND.value  # any value will do, as nothing reads it
    if isinstance(kind, tuple):
        for position, part in enumerate(kind):
            yield from _parts(code, item if is_unbound else item[position], part)
    elif isinstance(kind, Number):
        yield code.convert(0 if is_unbound else item, kind)
    elif isinstance(kind, Either):
        yield from _cases(code, kind.common.dtype.type(0) if is_unbound else item, kind)
    elif isinstance(kind, ArrayKind):
        if is_unbound:
            item = code.allocate(kind.element, [code.constant(0, INDEX)] * kind.rank)
        if item.row:
            raise Unsupported("a row cannot outlive its loop or branch, or be returned; copy() it")
        is_same = item.kind == kind
        yield item.value if is_same else code.add(memref.Cast.build(item.value, kind.type)).result


def _cases(code: Code, item: Item, kind: Either) -> Iterator[Value]:
    if not isinstance(item, Scalar) and not kind.common.holds(item):  # which is no error here
        item = code.cast(item, require_number(item))
    yield code.convert(item, kind.common)
    for number, fit in kind.others:
        yield code.has_type(item, number)
        if fit is Fit.ROUNDED and isinstance(item, Scalar):
            yield code.viewed_as(item, number).value
        elif fit is Fit.ROUNDED:
            yield code.convert(item if require_number(item) == number else 0, number)


def unflatten(code: Code, values: Iterator[Value], kinds: Mapping[str, Kind]) -> Variables:
    def case(number: Number, fit: Fit) -> Case:
        return Case(number, fit, next(values), next(values) if fit is Fit.ROUNDED else None)

    def item(name: str, kind: Kind) -> Item:
        if isinstance(kind, tuple):
            return tuple(item(name, part) for part in kind)
        if isinstance(kind, Constant):
            return kind.value
        value = next(values)
        give_name(value, name)
        if isinstance(kind, Either):
            return Scalar(kind.common, value, others=tuple(case(*each) for each in kind.others))
        return Scalar(kind, value) if isinstance(kind, Number) else code.array(kind, value)

    return {name: item(name, kind) for name, kind in kinds.items()}


def give_name(value: Value, name: str) -> None:
    """A value keeps the first of the user's names that it gets."""
    if not value.name and name.isidentifier():
        value.name = name


def branch(code: Code, test: Item, *paths: Callable[[], Variables]) -> Variables:
    """Write two paths, of which a test picks one. Each gives the same variables."""
    truth = code.truth(test)
    if not isinstance(truth, Scalar):
        return paths[not truth]()
    blocks, ends = [Block(), Block()], []
    for block, path in zip(blocks, paths, strict=True):
        with code.inside(block):
            ends.append(path())
    same = {name: item for name, item in ends[0].items() if item is ends[1][name]}
    kinds = join_all(*(kinds_of({n: end[n] for n in end if n not in same}) for end in ends))
    yielded = []
    for block, end in zip(blocks, ends, strict=True):
        with code.inside(block):
            yielded.append(flatten(code, end, kinds))
    types = types_for(kinds)
    if all(map(_is_cheap, blocks)) and not any(isinstance(each, MemRefType) for each in types):
        for block, outcome in zip(blocks, (1, 0), strict=True):
            for op in block:
                if hazard := code.hazards.get(code.add(op)):
                    hazard.only_if.append((truth.value, code.constant(outcome, I1)))
        values = [code.select(truth.value, *pair) for pair in zip(*yielded, strict=True)]
        return same | unflatten(code, iter(values), kinds)
    choice = code.add(scf.If.build(truth.value, types, bool(types or blocks[1].first)))
    for target, block, values in zip(choice.blocks(), blocks, yielded, strict=False):
        with code.inside(target):
            for op in *block, scf.Yield.build(values):
                code.add(op)
    return same | unflatten(code, iter(choice.results), kinds)


def _is_cheap(block: Block) -> bool:
    ops = list(block)
    return len(ops) <= MAX_SPECULATED_OPS and all(
        not op.regions and op.name not in CALLS and is_speculatable(op) for op in ops
    )


def choose(code: Code, test: Item, chosen: Callable[[], Item], other: Callable[[], Item]) -> Any:
    """`chosen() if test else other()`."""
    return branch(code, test, lambda: {RESULT: chosen()}, lambda: {RESULT: other()})[RESULT]
