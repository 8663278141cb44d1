"""One walk over a function, with ranges for integers, that notes what its accesses demand."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from loopwright.dialects import affine, arith, builtin, func, memref, scf
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.ir.affine import AffineMap, evaluate
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import IndexType, IntegerType, MemRefType, Type

from .ranges import Quantity, Ranges, Size, sizes_of

MAX_CALLS = 1000  # a walk follows no more, so that a tree of calls cannot take exponential time
MAX_CALLERS = 8

_OPERATIONS: dict[str, Callable[[Ranges, Quantity, Quantity], Quantity]] = {
    name: operation
    for names, operation in [
        ("+ arith.addi", lambda _, a, b: a + b),
        ("arith.subi", lambda _, a, b: a - b),
        ("* arith.muli", Ranges.product),
        ("floordiv arith.divsi arith.divui arith.floordivsi", Ranges.quotient),
        ("ceildiv arith.ceildivsi arith.ceildivui", Ranges.ceiling),
        ("mod arith.remsi arith.remui", Ranges.remainder),
        ("arith.minsi arith.minui affine.min", Ranges.minimum),
        ("arith.maxsi arith.maxui affine.max", Ranges.maximum),
        ("arith.andi", Ranges.mask),
        ("arith.shli", Ranges.shifted_left),
        ("arith.shrsi arith.shrui", Ranges.shifted_right),
    ]
    for name in names.split()
}
_DIVISIONS = (Ranges.quotient, Ranges.ceiling, Ranges.remainder)
_CASTS = {"arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "arith.trunci"}
_SAME_SHAPE = {"memref.cast", "memref.assume_alignment", "memref.memory_space_cast"}


class Axis(NamedTuple):
    extent: Quantity
    size: Size | None = None  # set if this is a parameter's `?`


@dataclass
class Buffer:
    """What is known of a memref."""

    axes: list[Axis]
    elements: Quantity | None = None  # for integers; None until something is stored


class Demand(NamedTuple):
    """The subscripts that an op puts on an axis."""

    op: Operation
    axis: Axis
    least: float
    most: float
    sizes: frozenset[Size]


@dataclass
class Findings:
    demands: list[Demand] = field(default_factory=list)
    controlling: set[Size] = field(default_factory=set)  # sizes behind subscripts, bounds, shapes
    bounding: set[Size] = field(default_factory=set)  # sizes behind loop bounds
    dividing: set[Size] = field(default_factory=set)  # sizes behind divisors
    idleness: int = 0  # the iterations that loops lack, if each should have two
    iterations: float = 0  # of all loops together


def survey(module: builtin.Module, function: func.Func, values: Mapping[Size, range]) -> Findings:
    """What `function` does when each of its sizes has these possible `values`."""
    surveyor = _Surveyor(module)
    parameters = function.body.arguments
    surveyor.call(function, [surveyor.parameter(parameter, values) for parameter in parameters])
    return surveyor.findings


def is_integer(type_: Type) -> bool:
    """Whether a value of this type can count things, as an i1 cannot."""
    return isinstance(type_, IndexType) or (isinstance(type_, IntegerType) and type_.width > 1)


class _Surveyor:
    def __init__(self, module: builtin.Module) -> None:
        self.module = module
        self.ranges = Ranges()
        self.findings = Findings()
        self.known: dict[Value, Any] = {}  # a Quantity or a Buffer
        self.facts: list[Quantity] = []  # the enclosing conditions, as things not negative
        self.repeats: float = 1  # how often the op at hand runs
        self.callers: list[func.Func] = []
        self.calls = 0

    # Values

    def parameter(self, parameter: Value, values: Mapping[Size, range]) -> Quantity | Buffer:
        def chosen(size: Size) -> Quantity:
            if size not in values:
                return self.ranges.unknown()
            least, most = values[size].start, values[size].stop - 1
            number = Quantity.of(least) if least == most else self.ranges.between(least, most)
            return Quantity(number.form, frozenset([size]))

        if not isinstance(parameter.type, MemRefType):
            return chosen(Size(parameter))
        axes = [
            Axis(chosen(Size(parameter, axis)), Size(parameter, axis))
            if extent is None
            else Axis(Quantity.of(extent))
            for axis, extent in enumerate(parameter.type.shape)
        ]
        return Buffer(axes, chosen(Size(parameter)))

    def number(self, value: Value | int) -> Quantity:
        if isinstance(value, int):
            return Quantity.of(value)
        known = self.known.get(value)
        if known is None:
            known = self.known[value] = self.ranges.unknown()
        return known if isinstance(known, Quantity) else self.ranges.unknown()

    def buffer(self, value: Value) -> Buffer:
        if not isinstance(known := self.known.get(value), Buffer):
            known = self.known[value] = self.fresh_buffer(value.type, ())
        return known

    def fresh_buffer(self, type_: Type, dynamic: Iterable[Value]) -> Buffer:
        extents = map(self.number, dynamic)
        shape = type_.shape if isinstance(type_, MemRefType) else ()
        return Buffer(
            [
                Axis(next(extents, self.ranges.unknown()) if n is None else Quantity.of(n))
                for n in shape
            ]
        )

    def operate(self, name: str, a: Quantity, b: Quantity) -> Quantity:
        if _OPERATIONS[name] in _DIVISIONS:
            self.findings.dividing |= b.sizes
        return _OPERATIONS[name](self.ranges, a, b)

    def apply(self, map_: AffineMap, operands: Sequence[Value]) -> list[Quantity]:
        numbers = [self.number(operand) for operand in operands]
        return [evaluate(e, numbers, map_.dims, Quantity.of, self.operate) for e in map_.results]

    def form(self, form: Linear | None) -> Quantity:
        if form is None:
            return self.ranges.unknown()
        total = Quantity.of(form.constant)
        for term, scale in form.terms.items():
            if isinstance(term, Value):
                number = self.number(term)
            else:
                number = self.ranges.quotient(self.form(term.dividend), Quantity.of(term.divisor))
            total += self.ranges.product(number, Quantity.of(scale))
        return total

    def implied_by(self, condition: Value, holds: bool = True) -> list[Quantity]:
        """What is not negative where a condition holds, or where it fails."""
        op = condition.op
        if op and op.name == ("arith.andi" if holds else "arith.ori"):
            inner = [part for part in op.operands if isinstance(part.op, arith.CmpI)]
            return [fact for part in inner for fact in self.implied_by(part, holds)]
        if not isinstance(op, arith.CmpI):
            return []
        a, b = map(self.number, op.operands)
        fact = {"lt": b - a - 1, "le": b - a, "gt": a - b - 1, "ge": a - b}.get(op.predicate[1:])
        if fact is None:
            return []
        return [fact if holds else -fact - 1]

    # Ops

    def visit(self, op: Operation) -> None:
        match op:
            case MemoryAccess():
                self.access(op)
            case ForLoop():
                self.for_loop(op)
            case affine.Parallel():
                self.affine_parallel(op)
            case scf.Parallel():
                self.scf_parallel(op)
            case scf.While():
                self.while_loop(op)
            case scf.If():
                self.block(op.then_block, self.implied_by(op.condition))
                self.block(op.else_block, self.implied_by(op.condition, holds=False))
            case affine.If():
                self.block(op.then_block, [self.form(c.form) for c in op.constraints or ()])
                self.block(op.else_block)
            case func.Call():
                self.call_op(op)
            case memref.Allocation():
                self.findings.controlling |= sizes_of(map(self.number, op.sizes))
                self.known[op.result] = self.fresh_buffer(op.result.type, op.sizes)
            case affine.DelinearizeIndex():
                self.delinearize(op)
            case memref.Copy():
                self.same_shape(op, *map(self.buffer, op.operands))
            case memref.View():
                self.known[op.result] = self.view(op)
            case _ if len(op.results) == 1 and is_integer(op.result.type) and not op.regions:
                self.known[op.result] = self.integer(op)
            case _:
                for block in op.blocks():
                    self.block(block)

    def block(self, block: Block | None, facts: Sequence[Quantity] = (), trips: float = 1) -> None:
        outer = self.facts, self.repeats
        self.facts, self.repeats = [*self.facts, *facts], self.repeats * trips
        for op in block or ():
            self.visit(op)
        self.facts, self.repeats = outer

    def integer(self, op: Operation) -> Quantity:
        if (constant := constant_int(op.result)) is not None:
            return Quantity.of(constant)
        if isinstance(op, affine.Apply | affine.Min | affine.Max):
            return reduce(lambda a, b: self.operate(op.name, a, b), self.apply(op.map, op.operands))
        if isinstance(op, memref.Dim):
            axes = dict(enumerate(self.buffer(op.memref).axes))
            axis = axes.get(self.number(op.axis).form.constant)
            return axis.extent if axis else self.ranges.unknown()
        operands = [self.number(operand) for operand in op.operands]
        if op.name in _CASTS:
            return operands[0]
        if op.name in _OPERATIONS:
            return self.operate(op.name, *operands)
        if isinstance(op, arith.Select):
            return self.ranges.either(*operands[1:])
        if isinstance(op, affine.LinearizeIndex):
            return self.linearize(op)
        return self.ranges.unknown(*operands)

    def linearize(self, op: affine.LinearizeIndex) -> Quantity:
        total, *digits = map(self.number, op.indices)
        for digit, extent in zip(digits, op.basis[len(op.basis) - len(digits) :], strict=True):
            total = self.ranges.product(total, self.number(extent)) + digit
        return total

    def delinearize(self, op: affine.DelinearizeIndex) -> None:
        rest = self.number(op.operands[0])
        for digit, extent in zip(op.results[:0:-1], map(self.number, op.basis[::-1]), strict=False):
            self.known[digit] = self.operate("mod", rest, extent)
            rest = self.operate("floordiv", rest, extent)
        self.known[op.results[0]] = rest

    # Control

    def induction(
        self, iv: Value, lowers: Sequence[Quantity], uppers: Sequence[Quantity], step: Quantity
    ) -> float:
        """Give a loop's variable its range, and estimate the number of trips."""
        ranges = self.ranges
        sizes = sizes_of([*lowers, *uppers, step])
        self.findings.controlling |= sizes
        self.findings.bounding |= sizes
        self.findings.dividing |= step.sizes
        lower = max(lowers, key=ranges.least)
        span = min(ranges.most(upper - lower) for upper in uppers)
        stride = int(max(ranges.least(step), 1))
        trips = 1 if math.isinf(span) else max(math.ceil(span / stride), 0)
        if trips and stride > 1 and math.isfinite(span):
            uppers = [lower + (trips - 1) * stride + 1, *uppers]
        self.known[iv] = ranges.variable(lowers, [upper - 1 for upper in uppers])
        self.findings.idleness += max(2 - trips, 0)
        return float(trips)

    def loop_body(self, body: Block, trips: float) -> None:
        self.findings.iterations += self.repeats * trips
        if trips:
            self.block(body, trips=trips)

    def for_loop(self, op: ForLoop) -> None:
        for argument, init in zip(op.iter_args, op.inits, strict=True):
            self.carry(argument, init)
        step = self.number(op.step if isinstance(op, scf.For) else op.constant_step or 1)
        lowers, uppers = (list(map(self.form, forms)) for forms in (op.lower, op.upper))
        self.loop_body(op.body, self.induction(op.iv, lowers, uppers, step))

    def affine_parallel(self, op: affine.Parallel) -> None:
        trips = [
            self.induction(
                iv, [*map(self.form, lower)], [*map(self.form, upper)], Quantity.of(step)
            )
            for iv, lower, upper, step in zip(op.ivs, op.lowers, op.uppers, op.steps, strict=True)
        ]
        self.loop_body(op.body, math.prod(trips))

    def scf_parallel(self, op: scf.Parallel) -> None:
        axes = zip(op.ivs, op.lower_bounds, op.upper_bounds, op.steps, strict=True)
        trips = [
            self.induction(iv, [self.number(lower)], [self.number(upper)], self.number(step))
            for iv, lower, upper, step in axes
        ]
        self.loop_body(op.body, math.prod(trips))

    def while_loop(self, op: scf.While) -> None:
        before, after = op.blocks()
        for argument, init in zip(before.arguments, op.operands, strict=True):
            self.carry(argument, init)
        self.block(before)
        condition, *passed = before.terminator.operands
        self.pass_on(passed, after.arguments)
        facts = self.implied_by(condition)
        self.findings.controlling |= sizes_of(facts)
        self.block(after, facts)

    def carry(self, argument: Value, init: Value) -> None:
        if isinstance(init.type, MemRefType):
            self.known[argument] = self.buffer(init)
        else:
            self.known[argument] = self.ranges.unknown(self.number(init))

    def pass_on(self, sources: Sequence[Value], targets: Sequence[Value]) -> None:
        for source, target in zip(sources, targets, strict=True):
            self.known[target] = self.known.get(source)

    def call_op(self, op: func.Call) -> None:
        callee = self.module.lookup(op.callee)
        if not isinstance(callee, func.Func) or callee.is_declaration or callee in self.callers:
            return
        if self.calls < MAX_CALLS and len(self.callers) < MAX_CALLERS:
            self.call(callee, [self.known.get(operand) for operand in op.operands])
            if isinstance(callee.body.terminator, func.Return):
                self.pass_on(callee.body.terminator.operands, op.results)

    def call(self, function: func.Func, arguments: Sequence[object]) -> None:
        self.calls += 1
        self.callers.append(function)
        self.known.update(zip(function.body.arguments, arguments, strict=True))
        for block in function.blocks():
            self.block(block)
        self.callers.pop()

    # Memory

    def demand(self, op: Operation, axis: Axis, first: Quantity, last: Quantity) -> None:
        least, most = self.ranges.least(first, self.facts), self.ranges.most(last, self.facts)
        self.findings.demands.append(Demand(op, axis, least, most, first.sizes | last.sizes))
        self.findings.controlling |= first.sizes | last.sizes

    def access(self, op: MemoryAccess) -> None:
        buffer = self.buffer(op.memref)
        if isinstance(op, affine.Access):
            subscripts = self.apply(op.map, op.map_operands)
        else:
            subscripts = [self.form(form) for form in op.subscripts]
        lanes = [*[1] * len(subscripts), *(() if op.mask else op.lanes)][-len(subscripts) :]
        for axis, subscript, width in zip(buffer.axes, subscripts, lanes, strict=False):
            self.demand(op, axis, subscript, subscript + (width - 1))
        if not op.is_write:
            held = buffer.elements  # two loads may give two numbers, so each gets a variable
            self.known[op.result] = held and self.ranges.either(held, held)
        elif is_integer(op.stored.type) and not self.is_parameter(buffer):
            stored = self.number(op.stored)
            held = buffer.elements
            buffer.elements = self.ranges.either(held, stored) if held else stored

    def is_parameter(self, buffer: Buffer) -> bool:
        """Parameters are taken to keep the range that they start with."""
        return any(self.known[value] is buffer for value in self.callers[0].body.arguments)

    def same_shape(self, op: Operation, first: Buffer, second: Buffer) -> None:
        for a, b in zip(first.axes, second.axes, strict=False):
            self.demand(op, a, Quantity.of(0), b.extent - 1)
            self.demand(op, b, Quantity.of(0), a.extent - 1)

    def view(self, op: memref.View) -> Buffer:
        source, result = self.buffer(op.source), self.fresh_buffer(op.result.type, ())
        if op.name in _SAME_SHAPE:
            self.same_shape(op, source, result)
            return source
        if isinstance(op, memref.SubView):
            axes = self.subview(op, source)
        elif isinstance(op, memref.ReinterpretCast):
            axes = self.reinterpreted(op, source)
        elif isinstance(op, memref.Transpose):
            axes = [source.axes[position] for position in op.order]
        else:
            axes = self.reshaped(op, source)
        return Buffer(axes, source.elements)

    def reach(self, size: Value | int, stride: Value | int) -> Quantity:
        """How far the last of `size` elements lies from the first."""
        return self.ranges.product(self.number(size) - 1, self.number(stride))

    def subview(self, op: memref.SubView, source: Buffer) -> list[Axis]:
        slices = zip(source.axes, op.offsets, op.sizes, op.strides, strict=True)
        for axis, offset, size, stride in slices:
            first = self.number(offset)
            self.demand(op, axis, first, first + self.reach(size, stride))
        return [Axis(self.number(op.sizes[axis])) for axis in op.kept_axes]

    def reinterpreted(self, op: memref.ReinterpretCast, source: Buffer) -> list[Axis]:
        first = self.number(op.offsets[0])
        if len(source.axes) == 1:
            self.demand(
                op, source.axes[0], first, sum(map(self.reach, op.sizes, op.strides), first)
            )
        return [Axis(self.number(size)) for size in op.sizes]

    def reshaped(self, op: memref.View, source: Buffer) -> list[Axis]:
        """Follows the usual reshapes: those to and from one axis."""

        def count(buffer: Buffer) -> Quantity:
            extents = [axis.extent for axis in buffer.axes]
            return reduce(self.ranges.product, extents, Quantity.of(1))

        if op.name == "memref.expand_shape":
            result = self.fresh_buffer(op.result.type, op.operands[1:])
            if len(source.axes) == 1:
                self.demand(op, source.axes[0], Quantity.of(0), count(result) - 1)
            return result.axes
        result = self.fresh_buffer(op.result.type, ())
        if op.name == "memref.collapse_shape" and len(result.axes) == 1:
            self.findings.controlling |= count(source).sizes
            return [Axis(count(source))]
        return result.axes
