"""Expanding a loop whose ops have stages into a prologue, a kernel and an epilogue."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal

from loopwright.analysis.alias import MemoryModel
from loopwright.dialects import arith, scf, ub
from loopwright.dialects.base import types_of
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear
from loopwright.ir.types import FloatType, IndexType, IntegerType, Type

from ..limits import within_limits
from ..refusal import ScheduleError
from .check import ACTION, check_stages
from .iterations import Iteration, Iterations, count_in_index, may_wrap
from .stages import Dataflow, Register, Stages

Part = Literal["prologue", "kernel", "epilogue"]
# Is shown each copy of an op, and a number: its iteration in the prologue, else its beat there.
Observer = Callable[[Operation, Part, int], None]


def pipeline(
    loop: ForLoop,
    stages: Stages,
    memory: MemoryModel,
    peel_epilogue: bool = True,
    observe: Observer | None = None,
) -> ForLoop:
    """Run each op as many iterations behind as its stage says. Returns the kernel.

                                    x = A[0]
    for i in range(n):              for i in range(n - 1):
        x = A[i]        # 0   ->        y = A[i + 1]
        B[i] = f(x)     # 1             B[i] = f(x); x = y
                                    B[n - 1] = f(x)

    Without `peel_epilogue` the kernel runs to the end, and skips the stages that have no work left.
    The new arithmetic is not folded, nor are affine ops legalized: both are for the caller to do.
    """
    with within_limits(loop, ACTION):
        if refusal := check_stages(loop, stages, memory):
            raise ScheduleError(ACTION, refusal)
    return expand(loop, stages, peel_epilogue, observe)


def expand(
    loop: ForLoop, stages: Stages, peel_epilogue: bool = True, observe: Observer | None = None
) -> ForLoop:
    """The rewrite alone, for stages that are known to be legal."""
    if may_wrap(loop):
        loop, stages = count_in_index(loop, stages)
    for op in loop.body:
        if isinstance(op, arith.Constant):
            Builder.before(loop).add(op)
    flow = Dataflow(loop, stages)
    iterations = Iterations(loop, flow.depth)
    inits = _prologue(flow, iterations, observe)
    kernel = _Kernel(flow, iterations, inits, peel_epilogue).write(observe)
    if peel_epilogue:
        loop.replace(_epilogue(flow, iterations, kernel, observe))
    else:
        loop.replace(kernel.results[: len(loop.results)])
    return kernel


def _prologue(flow: Dataflow, iterations: Iterations, observe: Observer | None) -> list[Value]:
    """Fill the pipeline, and return what the kernel's registers start with."""
    loop, ramp = flow.loop, _Ramp(flow)
    ramp.values |= {(arg, 0): init for arg, init in zip(loop.iter_args, loop.inits, strict=True)}
    for beat in range(flow.depth):
        ramp.iterations.append(iterations.first(ramp.builder, beat))
        for op, stage in flow.stages.items():
            if stage <= beat:
                copy = ramp.run(op, beat - stage)
                if observe:
                    observe(copy, "prologue", beat - stage)
    return [
        ramp.read(register.value, flow.iteration(register))
        if register.age
        else ramp.carried(register.value, range(flow.iteration(register)))
        for register in flow.registers
    ]


def _epilogue(
    flow: Dataflow, iterations: Iterations, kernel: ForLoop, observe: Observer | None
) -> list[Value]:
    """Finish the iterations that are under way, and return the loop's results."""
    loop, ramp = flow.loop, _Ramp(flow)
    ramp.iterations = iterations.last(ramp.builder)
    for register, result in zip(flow.registers, kernel.results, strict=True):
        ramp.values[register.value, flow.iteration(register)] = result
    # Once the kernel has run, it carries the invariants that the loop yields.
    has_run = (loop.constant_trips or 0) > flow.depth
    settled = {arg: new for arg, new in flow.yielded.items() if has_run and not loop.defines(new)}
    ramp.values |= {(arg, 0): new for arg, new in settled.items()}
    for beat in range(flow.depth):
        for op, stage in flow.stages.items():
            if stage > beat:
                copy = ramp.run(op, flow.depth + beat - stage)
                if observe:
                    observe(copy, "epilogue", beat)
    return [
        result
        if arg in settled
        else ramp.carried(arg, range(flow.depth - flow.homes[arg], flow.depth))
        for arg, result in zip(loop.iter_args, kernel.results, strict=False)
    ]


class _Ramp:
    """Straight-line code for some stages of the first iterations, or of the last."""

    def __init__(self, flow: Dataflow) -> None:
        self.flow = flow
        self.builder = Builder.before(flow.loop)
        self.iterations: list[Iteration] = []
        self.values: dict[tuple[Value, int], Value] = {}  # by the place in `iterations`

    def run(self, op: Operation, number: int) -> Operation:
        inputs = {value: self.read(value, number) for value in op.inputs()}
        copy, results = _copy(self.builder, op, inputs, self.iterations[number].exists)
        self.values |= {(old, number): new for old, new in zip(op.results, results, strict=True)}
        return copy

    def read(self, value: Value, number: int) -> Value:
        """A value in an iteration. If there is no such iteration, it is anything."""
        while value in self.flow.yielded and (value, number) not in self.values:
            value, number = self.flow.yielded[value], number - 1
        if value is self.flow.loop.iv:
            return self.iterations[number].variable
        return self.values[value, number] if value in self.flow.homes else value

    def carried(self, arg: Value, numbers: range) -> Value:
        """A carried value after those of these iterations that exist."""
        value = self.values[arg, numbers.start]
        for number in numbers:
            new = self.read(self.flow.yielded[arg], number)
            value = _choose(self.builder, self.iterations[number].exists, new, value)
        return value


class _Kernel:
    """The loop that runs one beat at a time. Its variable is that of the last stage."""

    def __init__(
        self, flow: Dataflow, iterations: Iterations, inits: list[Value], stops_short: bool
    ) -> None:
        self.flow = flow
        self.iterations = iterations
        ahead, depth = Builder.before(flow.loop), flow.depth
        upper = [iterations.stop_short(ahead, depth)] if stops_short else None
        self.loop = loop = flow.loop.like(ahead, upper=upper, inits=inits)
        self.builder = Builder(loop.body, location=loop.location)
        self.values = dict(zip(flow.registers, loop.iter_args, strict=True))
        self.has_work = {
            stage: iterations.has_more(self.builder, loop.iv, depth - stage)
            for stage in range(0 if stops_short else depth)
        }

    def write(self, observe: Observer | None) -> ForLoop:
        for op, stage in self.flow.stages.items():
            inputs = {value: self._read(value, stage) for value in op.inputs()}
            copy, results = _copy(self.builder, op, inputs, self.has_work.get(stage))
            for old, new in zip(op.results, results, strict=True):
                self.values[Register(old, 0)] = new
            if observe:
                observe(copy, "kernel", 0)
        self.loop.finish([self._next(register) for register in self.flow.registers])
        return self.loop

    def _read(self, value: Value, stage: int) -> Value:
        flow = self.flow
        value, stage = flow.source(value, stage)
        if value is flow.loop.iv:
            return self.iterations.ahead(self.builder, Linear.of(self.loop.iv), flow.depth - stage)
        if value not in flow.homes:
            return value
        return self.values[Register(value, stage - flow.homes[value])]

    def _next(self, register: Register) -> Value:
        value, age = register
        if age:
            return self.values[Register(value, age - 1)]
        home = self.flow.homes[value]
        new = self._read(self.flow.yielded[value], home)
        return _choose(self.builder, self.has_work.get(home), new, self.values[register])


def _copy(
    builder: Builder, op: Operation, inputs: Mapping[Value, Value], condition: Value | None
) -> tuple[Operation, tuple[Value, ...]]:
    """A copy of `op` that runs only if `condition` holds, and what stands for its results."""
    copy = op.clone(dict(inputs))
    if condition is None:
        return copy, builder.add(copy).results
    types = types_of(op.results)
    guard = builder.add(scf.If.build(condition, types, has_else=True))
    then, otherwise = (Builder(block, location=op.location) for block in guard.blocks())
    then.add(scf.Yield.build(then.add(copy).results))
    otherwise.add(scf.Yield.build([_placeholder(otherwise, type_) for type_ in types]))
    return copy, guard.results


def _placeholder(builder: Builder, type_: Type) -> Value:
    """The result of an op that did not run. Only ops that do not run either will get it."""
    is_signless = isinstance(type_, IntegerType) and not type_.signedness
    if is_signless or isinstance(type_, IndexType | FloatType):
        return arith.constant(builder, 0, type_)
    return builder.add(ub.Poison.create(result_types=[type_])).result


def _choose(builder: Builder, condition: Value | None, then: Value, otherwise: Value) -> Value:
    if condition is None:
        return then
    return builder.add(arith.Select.build(condition, then, otherwise)).result
