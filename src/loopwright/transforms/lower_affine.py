"""Lowering the affine dialect: maps become arithmetic, and the ops that held them take its results.

affine.for %i = 0 to %n {                   scf.for %i = %c0 to %n step %c1 {
  affine.load %A[%i mod 4]          ->        %j = arith.andi %i, %c3
}                                             memref.load %A[%j]
                                            }
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from itertools import islice
from typing import Any

from loopwright.dialects import affine, arith, memref, reductions, scf
from loopwright.dialects.affine.dma import Dma
from loopwright.dialects.base import types_of
from loopwright.dialects.control import empty_body
from loopwright.ir.affine import AffineMap, Operator, evaluate
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Region, Value
from loopwright.ir.linear import Linear, to_map
from loopwright.ir.types import I1, INDEX, Type

Index = int | Value  # a constant gets an op only once something needs it as an operand


def lower_affine(root: Operation) -> None:
    """Lower every affine op inside `root`."""
    for op in root.walk()[1:]:
        if op.name in _LOWERINGS:
            lower_op(op)


def lower_op(op: Operation) -> None:
    """Lower one affine op, and not those in its regions. What it becomes keeps its attributes."""
    lowered = _LOWERINGS[op.name](Builder.before(op), op)
    if isinstance(lowered, Operation):
        maps = op.map_names if isinstance(op, Dma) else ()
        lowered.attributes = {key: value for key, value in op.attributes.items() if key not in maps}
        lowered = Builder.before(op).add(lowered).results
    for result, value in zip(op.results, lowered, strict=True):
        if not value.is_used:  # so it is new, and not one of the op's operands
            value.name = result.name
    op.replace(lowered)


def materialize(builder: Builder, form: Linear) -> Value:
    """Emit the arithmetic that computes `form`."""
    (value,) = _apply(builder, *to_map([form], is_symbol=lambda value: False))
    return value


# Arithmetic


def _apply(builder: Builder, map_: AffineMap, operands: Sequence[Index]) -> list[Value]:
    combine = partial(_combine, builder)
    results = (evaluate(result, operands, map_.dims, int, combine) for result in map_.results)
    return [_as_value(builder, result) for result in results]


def _combine(builder: Builder, operator: Operator, left: Index, right: Index) -> Index:
    """Affine division rounds down, as a shift and a mask do, and as `divsi` and `remsi` do not."""
    left = _as_value(builder, left)
    if isinstance(right, int) and right > 0 and right.bit_count() == 1:
        if operator == "floordiv":
            return _binary(builder, "shrsi", left, right.bit_length() - 1)
        if operator == "mod":
            return _binary(builder, "andi", left, right - 1)
    right = _as_value(builder, right)
    if operator == "mod":
        multiple = _binary(builder, "muli", _binary(builder, "floordivsi", left, right), right)
        return _binary(builder, "subi", left, multiple)
    return _binary(builder, _MNEMONICS[operator], left, right)


_MNEMONICS = {"+": "addi", "*": "muli", "floordiv": "floordivsi", "ceildiv": "ceildivsi"}


def _binary(builder: Builder, mnemonic: str, left: Value, right: Index) -> Value:
    return arith.binary(builder, mnemonic, left, _as_value(builder, right))


def _as_value(builder: Builder, index: Index) -> Value:
    return index if isinstance(index, Value) else arith.constant(builder, index, INDEX)


def _chain(builder: Builder, mnemonic: str, values: Iterable[Value]) -> Value:
    return reduce(partial(arith.binary, builder, mnemonic), values)


def _map_op(builder: Builder, op: affine.Apply | affine.Min | affine.Max) -> list[Value]:
    mnemonic = "maxsi" if isinstance(op, affine.Max) else "minsi"
    return [_chain(builder, mnemonic, _apply(builder, op.map, op.operands))]


def _delinearize(builder: Builder, op: affine.DelinearizeIndex) -> list[Value]:
    rest: Index = op.operands[0]
    digits: list[Index] = []
    for extent in islice(reversed(op.basis), len(op.results) - 1):
        digits.append(_combine(builder, "mod", rest, extent))
        rest = _combine(builder, "floordiv", rest, extent)
    return [_as_value(builder, digit) for digit in (rest, *reversed(digits))]


def _linearize(builder: Builder, op: affine.LinearizeIndex) -> list[Value]:
    total, *digits = op.indices
    for digit, extent in zip(digits, op.basis[len(op.basis) - len(digits) :], strict=True):
        total = _binary(builder, "addi", _binary(builder, "muli", total, extent), digit)
    return [total]


# Memory


def _access(builder: Builder, op: affine.Access) -> Operation:
    indices = _apply(builder, op.map, op.map_operands)
    if not op.is_vector:
        if op.is_write:
            return memref.Store.build(op.stored, op.memref, indices)
        return memref.Load.build(op.memref, indices)
    from loopwright.dialects import vector  # most programs need not load it

    if op.is_write:
        return vector.Store.build(op.stored, op.memref, indices)
    return vector.Load.build(op.moved_type, op.memref, indices)  # type: ignore[arg-type]


def _prefetch(builder: Builder, op: affine.Prefetch) -> Operation:
    indices = _apply(builder, *op.applications()[0])
    hints = {name: value for name, value in op.properties.items() if name != "map"}
    return memref.Prefetch.create([op.operands[0], *indices], (), hints)


def _dma(builder: Builder, op: Dma) -> Operation:
    places = [[each.memref, *_apply(builder, each.map, each.operands)] for each in op.elements]
    count, *striding = op.sizes
    if isinstance(op, affine.DmaWait):
        return memref.DmaWait.create([*places[0], count])
    source, target, tag = places
    return memref.DmaStart.create([*source, *target, count, *tag, *striding])


# Control flow


def _for(builder: Builder, loop: affine.For) -> Operation:
    lower = _chain(builder, "maxsi", _apply(builder, loop.lower_map, loop.lower_operands))
    upper = _chain(builder, "minsi", _apply(builder, loop.upper_map, loop.upper_operands))
    new = scf.For.build(lower, upper, _as_value(builder, loop.step), loop.inits)
    return _take_regions(new, loop, scf.Yield.build)


def _if(builder: Builder, op: affine.If) -> Operation:
    values = _apply(builder, op.condition.map, op.operands)
    zero = _as_value(builder, 0)
    tests = [
        builder.add(arith.CmpI.build("eq" if is_equality else "sge", value, zero)).result
        for value, is_equality in zip(values, op.condition.equalities, strict=True)
    ]
    condition = _chain(builder, "andi", tests) if tests else arith.constant(builder, 1, I1)
    return _take_regions(scf.If.build(condition, types_of(op.results)), op, scf.Yield.build)


def _parallel(builder: Builder, loop: affine.Parallel) -> Operation:
    lower = iter(_apply(builder, loop.lower_map, loop.lower_operands))
    upper = iter(_apply(builder, loop.upper_map, loop.upper_operands))
    lowers = [_chain(builder, "maxsi", islice(lower, len(group))) for group in loop.lowers]
    uppers = [_chain(builder, "minsi", islice(upper, len(group))) for group in loop.uppers]
    steps = [_as_value(builder, step) for step in loop.steps]
    if not steps:  # it runs once, but an scf.parallel must have a dimension
        lowers, uppers, steps = ([_as_value(builder, number)] for number in (0, 1, 1))
        loop.body.add_argument(INDEX)

    kinds = list(zip(loop.reductions, types_of(loop.results), strict=True))
    if not all(reductions.is_reducible(type_) for _, type_ in kinds):
        raise loop.error("cannot be lowered: arith reduces only floats and signless integers")
    inits = [arith.constant(builder, reductions.identity(*kind), kind[1]) for kind in kinds]
    combiners = [_combiner(*kind, loop) for kind in kinds]
    new = scf.Parallel.build(lowers, uppers, steps, inits)
    return _take_regions(new, loop, lambda values: scf.Reduce.create(values, regions=combiners))


def _combiner(kind: str, type_: Type, loop: Operation) -> Region:
    """The region of an scf.reduce, which joins the total so far with one more term."""
    region = empty_body([type_, type_])
    builder = Builder(region.blocks[0], location=loop.location)
    total = reductions.combine(builder, kind, *builder.block.arguments)
    builder.add(scf.ReduceReturn.build([total]))
    return region


def _take_regions(
    new: Operation, old: Operation, terminator: Callable[[Sequence[Value]], Operation]
) -> Operation:
    """Move the bodies of `old` into `new`, each ended by a `terminator` of the same values."""
    new.regions, old.regions = old.regions, ()
    for region in new.regions:
        region.op = new
    for block in new.blocks():
        end = block.terminator
        Builder.before(end).add(terminator(end.operands)).attributes = end.attributes
        end.erase()
    return new


# Each gives the op that takes the place of the affine one, or else the values of its results.
_LOWERINGS: dict[str, Callable[[Builder, Any], Operation | Sequence[Value]]] = {
    "affine.apply": _map_op,
    "affine.min": _map_op,
    "affine.max": _map_op,
    "affine.delinearize_index": _delinearize,
    "affine.linearize_index": _linearize,
    "affine.load": _access,
    "affine.store": _access,
    "affine.vector_load": _access,
    "affine.vector_store": _access,
    "affine.prefetch": _prefetch,
    "affine.dma_start": _dma,
    "affine.dma_wait": _dma,
    "affine.for": _for,
    "affine.if": _if,
    "affine.parallel": _parallel,
}
