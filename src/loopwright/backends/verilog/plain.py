"""Writes ops that have no circuit of their own in terms of those that have."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.backends import calling
from loopwright.dialects import affine, arith, func, llvm, math, memref, reductions, scf, ub
from loopwright.dialects.base import constant_int, types_of
from loopwright.dialects.scalars import libm
from loopwright.dialects.symbols import lookup_symbol
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX, ScalarType
from loopwright.transforms.parallel import make_sequential


def make_plain(function: func.Func) -> None:
    """Drop the ops that mean nothing in hardware, and write others as plainer ones."""
    make_sequential(function)
    for op in reversed(function.walk()[1:]):
        _simplify(op)


def _simplify(op: Operation) -> None:
    match op:
        case memref.Dealloc() | memref.Prefetch() | affine.Prefetch():
            op.erase()
        case memref.DistinctObjects():
            op.replace(op.operands)
        case ub.Poison() | llvm.Undef() if isinstance(op.result.type, ScalarType):
            op.replace([arith.constant(Builder.before(op), 0, op.result.type)])
        case memref.AllocaScope() | scf.ExecuteRegion() if len(op.regions[0].blocks) == 1:
            op.replace(_move(op.regions[0].blocks[0], Builder.before(op)))
        case scf.IndexSwitch():
            _switch_to_ifs(op)
        case func.Call():
            _call_to_op(op)
        case memref.AtomicRMW():
            _expand_update(op)
        case _ if op.name == "math.ipowi" and isinstance(op.result.type, ScalarType):
            op.replace([_power(Builder.before(op), *op.operands)])


def _move(block: Block, builder: Builder) -> Sequence[Value]:
    """Move the ops of a block, and return what it yields."""
    for op in block.without_terminator():
        builder.add(op)
    return block.terminator.operands


def _switch_to_ifs(switch: scf.IndexSwitch) -> None:
    default, *branches = switch.blocks()

    def choose(builder: Builder, number: int) -> Sequence[Value]:
        if number == len(branches):
            return _move(default, builder)
        case = arith.constant(builder, switch.cases[number], INDEX)
        test = builder.add(arith.CmpI.build("eq", switch.operands[0], case)).result
        choice = builder.add(scf.If.build(test, types_of(switch.results), has_else=True))
        then, otherwise = (Builder(block, location=switch.location) for block in choice.blocks())
        then.add(scf.Yield.build(_move(branches[number], then)))
        otherwise.add(scf.Yield.build(choose(otherwise, number + 1)))
        return choice.results

    switch.replace(choose(Builder.before(switch), 0))


def _call_to_op(call: func.Call) -> None:
    """A call to libm's `sqrt` is `math.sqrt`."""
    callee = lookup_symbol(call, call.callee)
    if not (isinstance(callee, func.Func) and callee.is_declaration and calling.is_libm(callee)):
        return
    type_ = call.result.type
    for name, stem in math.LIBM_NAMES.items():
        if libm.symbol(stem, type_) == call.callee:  # type: ignore[arg-type]
            op = math.DIALECT.ops[name](name, call.operands, [type_])
            op.normalize()
            call.replace(Builder.before(call).add(op).results)
            return


def _expand_update(op: memref.AtomicRMW) -> None:
    """Nothing else runs, so it is atomic as it is."""
    builder, (new, target, *subscripts) = Builder.before(op), op.operands
    old = builder.add(memref.Load.build(target, subscripts)).result
    if op.kind != "assign":
        new = arith.binary(builder, reductions.arith_op(op.kind).removeprefix("arith."), old, new)
    builder.add(memref.Store.build(new, target, subscripts))
    op.replace([old])


def _power(builder: Builder, base: Value, exponent: Value) -> Value:
    """By squaring: in a loop over the exponent's bits, unless that is a constant."""
    type_, known = base.type, constant_int(exponent)
    assert isinstance(type_, ScalarType)
    zero, one = (arith.constant(builder, number, type_) for number in (0, 1))
    if known is not None and known >= 0:
        power = one
        for digit in f"{known:b}":
            power = arith.binary(builder, "muli", power, power)
            power = arith.binary(builder, "muli", power, base) if digit == "1" else power
        return power

    def select(out: Builder, condition: Value, if_true: Value, if_false: Value) -> Value:
        return out.add(arith.Select.build(condition, if_true, if_false)).result

    is_negative = builder.add(arith.CmpI.build("slt", exponent, zero)).result
    inverse = arith.binary(builder, "divsi", one, select(builder, is_negative, base, one))
    bits = select(builder, is_negative, arith.binary(builder, "subi", zero, exponent), exponent)
    inits = [one, select(builder, is_negative, inverse, base), bits]
    loop = builder.add(affine.For.build([Linear.of(0)], [Linear.of(type_.width)], 1, inits))
    inside, (power, square, bits) = Builder(loop.body, location=loop.location), loop.iter_args
    is_odd = inside.add(arith.CmpI.build("ne", arith.binary(inside, "andi", bits, one), zero))
    power = arith.binary(inside, "muli", power, select(inside, is_odd.result, square, one))
    square = arith.binary(inside, "muli", square, square)
    loop.finish([power, square, arith.binary(inside, "shrui", bits, one)])
    return loop.results[0]
