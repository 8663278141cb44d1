"""Pipelines, cycle by cycle, with their iterations overlapped.

An op takes effect in the cycle of its stage, and within a cycle older iterations go first. Whether
hardware could keep those times is for `--verify-loopschedule` to say.
"""

from __future__ import annotations

from heapq import heappop, heappush
from typing import Any

from loopwright.dialects.loopschedule import Pipeline
from loopwright.ir.core import Value
from loopwright.ir.diagnostics import ExecutionError

from .machine import Frame, Machine, Step, assign, prepares, read
from .memory import zero

TEST = -1  # in place of a stage's number: the test of the condition


class _Iteration(Frame):
    """The values of one iteration. It finds its iter_args, when it needs them, in `handed`."""

    def __init__(self, op: Pipeline, outer: Frame, handed: Frame) -> None:
        self.op = op
        self.outer = outer
        self.handed = handed
        self.registers: Frame = {}  # those that it hands on, by the iter_args that they become

    def __missing__(self, value: Value) -> Any:
        if value.op or not value.block or value.block.parent is not self.op:
            return self.outer[value]
        if (argument := self.op.body.arguments[value.index]) not in self.handed:
            message = f"iter_arg #{value.index} is read before the stage that makes it has run"
            raise ExecutionError(message, self.op.location)
        return self.handed[argument]


@prepares("loopschedule.pipeline")
def pipeline(op: Pipeline, machine: Machine) -> Step:
    if op.ii < 1:
        raise ExecutionError(f"a pipeline cannot run with an II of {op.ii}", op.location)
    stages, arguments = op.stages, op.body.arguments
    condition = machine.body(op.regions[0])
    bodies = [machine.body(stage.regions[0]) for stage in stages]
    passed = list(zip(arguments, op.end.passed, strict=True))
    passed_by = [[pair for pair in passed if pair[1].op is stage] for stage in stages]

    def goes_on(iteration: _Iteration) -> Any:
        tested = [iteration[each] if each.is_used else None for each in op.condition.arguments]
        return condition(iteration, tested)[0]

    def run_stage(number: int, iteration: _Iteration) -> None:
        stage = stages[number]
        if stage.when is None or iteration[stage.when]:
            assign(iteration, stage.results, bodies[number](iteration, ()))
        else:
            assign(iteration, stage.results, [zero(result.type) for result in stage.results])
        iteration.registers |= {argument: iteration[value] for argument, value in passed_by[number]}

    def run(frame: Frame) -> None:
        inits = read(frame, op.operands)
        # With no iteration, a result is the first value of the iter_arg that shares its register.
        last = dict(zip(op.end.passed, inits, strict=True))
        first = _Iteration(op, frame, dict(zip(arguments, inits, strict=True)))
        events, cycles = [(0, 0, TEST, first)], 1
        while events:
            cycle, k, number, iteration = heappop(events)
            if number != TEST:
                run_stage(number, iteration)
                cycles = cycle + 1
            elif goes_on(iteration):
                last, following = iteration, _Iteration(op, frame, iteration.registers)
                heappush(events, (cycle + op.ii, k + 1, TEST, following))
                for number, stage in enumerate(stages):
                    heappush(events, (cycle + stage.start, k, number, iteration))
        machine.cycles += cycles
        assign(frame, op.results, [last.get(each, zero(each.type)) for each in op.end.returned])

    return run
