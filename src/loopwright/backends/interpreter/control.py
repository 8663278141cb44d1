"""Calls, branches and structured control flow: the func, cf and scf dialects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from loopwright.backends import calling
from loopwright.dialects import cf, func, scf
from loopwright.dialects.scalars import integers
from loopwright.dialects.symbols import lookup_symbol
from loopwright.ir.core import Operation
from loopwright.ir.types import IndexType, IntegerType

from .machine import Body, Frame, Jump, Machine, Step, assign, prepares, read, runs


def iterations(op: Operation, lower: int, upper: int, step: int) -> range:
    if step <= 0:
        raise calling.bad_step(op, step)
    return range(lower, upper, step)


def points(axes: Sequence[range]) -> Iterator[tuple[int, ...]]:
    """A parallel loop runs in row-major order, which fixes the order of its reductions."""
    if not axes:
        yield ()
    elif all(axes):
        yield from ((first, *rest) for first in axes[0] for rest in points(axes[1:]))


def run_loop(
    op: Operation, body: Body, frame: Frame, ivs: Iterable[int], carried: list[Any]
) -> None:
    for iv in ivs:
        carried = body(frame, (iv, *carried))
    assign(frame, op.results, carried)


# func and cf


@prepares("func.call")
def call(op: func.Call, machine: Machine) -> Step:
    callee = lookup_symbol(op, op.callee, machine.symbols)
    assert isinstance(callee, func.Func)
    return lambda frame: assign(
        frame, op.results, machine.call(callee, read(frame, op.operands), op)
    )


@prepares("func.constant")
def function_value(op: func.Constant, machine: Machine) -> Step:
    function = lookup_symbol(op, op.symbol, machine.symbols)
    return lambda frame: assign(frame, op.results, [function])


@prepares("func.call_indirect")
def call_indirect(op: Operation, machine: Machine) -> Step:
    def run(frame: Frame) -> None:
        callee, *arguments = read(frame, op.operands)
        assign(frame, op.results, machine.call(callee, arguments, op))

    return run


@prepares("cf.br", "cf.cond_br", "cf.switch")
def branch(op: cf.Branch, machine: Machine) -> Step:
    ways = list(zip(op.successors, op.successor_operands, strict=True))
    # The first way is the default. A condition is a switch with the one case, false.
    cases = op.cases if isinstance(op, cf.Switch) else [0] * isinstance(op, cf.CondBranch)

    def run(frame: Frame) -> Jump:
        flag = frame[op.operands[0]] if cases else None
        block, operands = ways[1 + cases.index(flag) if flag in cases else 0]
        return block, read(frame, operands)

    return run


@runs("ub.unreachable")
def unreachable(op: Operation, frame: Frame) -> None:
    raise calling.unreachable(op)


@runs("cf.assert")
def assert_(op: cf.Assert, frame: Frame) -> None:
    if not frame[op.operands[0]]:
        raise calling.assertion_failed(op, op.message)


# scf


@prepares("scf.for")
def for_(op: scf.For, machine: Machine) -> Step:
    body = machine.body(op.regions[0])
    assert isinstance(op.iv.type, IntegerType | IndexType)
    width = op.iv.type.width
    number, wrap = integers.reader(width, not op.is_unsigned), integers.wrapper(width)

    def run(frame: Frame) -> None:
        bounds = map(number, read(frame, (op.lower_bound, op.upper_bound, op.step)))
        run_loop(op, body, frame, map(wrap, iterations(op, *bounds)), read(frame, op.inits))

    return run


@prepares("scf.while")
def while_(op: scf.While, machine: Machine) -> Step:
    before, after = map(machine.body, op.regions)

    def run(frame: Frame) -> None:
        goes_on, *passed = before(frame, read(frame, op.operands))
        while goes_on:
            goes_on, *passed = before(frame, after(frame, passed))
        assign(frame, op.results, passed)

    return run


@prepares("scf.if")
def if_(op: scf.If, machine: Machine) -> Step:
    then, otherwise = map(machine.body, op.regions)

    def run(frame: Frame) -> None:
        body = then if frame[op.condition] else otherwise
        assign(frame, op.results, body(frame, ()))

    return run


@prepares("scf.index_switch")
def index_switch(op: scf.IndexSwitch, machine: Machine) -> Step:
    default, *bodies = map(machine.body, op.regions)
    cases = dict(zip(op.cases, bodies, strict=True))

    def run(frame: Frame) -> None:
        body = cases.get(frame[op.operands[0]], default)
        assign(frame, op.results, body(frame, ()))

    return run


@prepares("scf.execute_region")
def execute_region(op: Operation, machine: Machine) -> Step:
    body = machine.body(op.regions[0])
    return lambda frame: assign(frame, op.results, body(frame, ()))


@prepares("scf.parallel", "scf.forall")
def parallel(op: scf.Parallel | scf.Forall, machine: Machine) -> Step:
    body = machine.body(op.regions[0])
    is_reducing = isinstance(op, scf.Parallel)
    reducers = [machine.body(region) for region in op.body.terminator.regions if is_reducing]

    def run(frame: Frame) -> None:
        if op.results and not is_reducing:
            raise calling.cannot_run(op)  # its results are tensors
        bounds = (read(frame, items) for items in (op.lower_bounds, op.upper_bounds, op.steps))
        totals = read(frame, op.inits) if is_reducing else []
        for point in points([iterations(op, *axis) for axis in zip(*bounds, strict=True)]):
            pairs = zip(reducers, totals, body(frame, point), strict=True)
            totals = [reduce(frame, (total, term))[0] for reduce, total, term in pairs]
        assign(frame, op.results, totals)

    return run
