"""The affine dialect. Maps are evaluated as written, so semi-affine ones run too."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from operator import itemgetter

from loopwright.dialects import affine
from loopwright.dialects.reductions import identity
from loopwright.dialects.scalars import integers
from loopwright.ir.affine import INTEGER_OPERATORS, AffineMap, Operator, evaluate
from loopwright.ir.core import Value

from .arith import reducer
from .control import iterations, points, run_loop
from .machine import Frame, Machine, Step, assign, prepares, read, runs

Expression = Callable[[Frame], int]

_wrap = integers.wrapper(64)


def applied(map_: AffineMap, operands: Sequence[Value]) -> Callable[[Frame], list[int]]:
    """The function from a frame to the results of a map."""

    def constant(number: int) -> Expression:
        return lambda frame: number

    def combine(name: Operator, left: Expression, right: Expression) -> Expression:
        operator = INTEGER_OPERATORS[name]
        return lambda frame: _wrap(operator(left(frame), right(frame)))

    leaves: list[Expression] = [itemgetter(operand) for operand in operands]
    results = [evaluate(result, leaves, map_.dims, constant, combine) for result in map_.results]
    return lambda frame: [result(frame) for result in results]


@prepares("affine.apply", "affine.min", "affine.max")
def apply(op: affine.Apply | affine.Min | affine.Max, machine: Machine) -> Step:
    results, choose = applied(op.map, op.operands), max if isinstance(op, affine.Max) else min
    return lambda frame: frame.__setitem__(op.result, choose(results(frame)))


@prepares("affine.for")
def for_(op: affine.For, machine: Machine) -> Step:
    body, step, inits = machine.body(op.regions[0]), op.step, op.inits
    lower = applied(op.lower_map, op.lower_operands)
    upper = applied(op.upper_map, op.upper_operands)

    def run(frame: Frame) -> None:
        ivs = iterations(op, max(lower(frame)), min(upper(frame)), step)
        run_loop(op, body, frame, ivs, read(frame, inits))

    return run


@prepares("affine.if")
def if_(op: affine.If, machine: Machine) -> Step:
    then, otherwise = map(machine.body, op.regions)
    results, equalities = applied(op.condition.map, op.operands), op.condition.equalities

    def run(frame: Frame) -> None:
        pairs = zip(results(frame), equalities, strict=True)
        holds = all(x == 0 if is_equality else x >= 0 for x, is_equality in pairs)
        assign(frame, op.results, (then if holds else otherwise)(frame, ()))

    return run


@prepares("affine.parallel")
def parallel(op: affine.Parallel, machine: Machine) -> Step:
    body = machine.body(op.regions[0])
    lower = applied(op.lower_map, op.lower_operands)
    upper = applied(op.upper_map, op.upper_operands)
    groups = [
        (len(a), len(b), step) for a, b, step in zip(op.lowers, op.uppers, op.steps, strict=True)
    ]
    kinds = [(kind, result.type) for kind, result in zip(op.reductions, op.results, strict=True)]
    reducers = [reducer(*kind) for kind in kinds]

    def run(frame: Frame) -> None:
        lowers, uppers = iter(lower(frame)), iter(upper(frame))
        axes = [
            iterations(op, max(islice(lowers, m)), min(islice(uppers, n)), step)
            for m, n, step in groups
        ]
        totals = [identity(*kind) for kind in kinds]
        for point in points(axes):
            terms = zip(reducers, totals, body(frame, point), strict=True)
            totals = [reduce(total, term) for reduce, total, term in terms]
        assign(frame, op.results, totals)

    return run


@prepares("affine.delinearize_index")
def delinearize(op: affine.DelinearizeIndex, machine: Machine) -> Step:
    count = len(op.results)
    inner = op.basis[len(op.basis) - count + 1 :]  # the outermost extent is only a hint

    def run(frame: Frame) -> None:
        rest, digits = frame[op.operands[0]], []
        for extent in reversed(read(frame, inner)):
            rest, digit = divmod(rest, extent)
            digits.append(digit)
        assign(frame, op.results, [rest, *reversed(digits)])

    return run


@runs("affine.linearize_index")
def linearize(op: affine.LinearizeIndex, frame: Frame) -> int:
    total, *digits = read(frame, op.indices)
    inner = read(frame, op.basis[len(op.basis) - len(digits) :])
    for digit, extent in zip(digits, inner, strict=True):
        total = total * extent + digit
    return _wrap(total)
