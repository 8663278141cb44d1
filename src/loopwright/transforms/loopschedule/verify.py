"""Checks a pipeline against an operator library: its II, latencies, delays, units and ports.

The pipeline is read back as a problem with a solution, for the scheduling library's verifier.
Memory dependences are not among its rules: the order of a pipeline's accesses is what it means.
"""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.dialects import loopschedule, scf
from loopwright.dialects.base import is_speculatable
from loopwright.ir.core import Block, Operation, Value
from loopwright.scheduling.chaining import with_offsets
from loopwright.scheduling.problem import Dependence, Problem, Schedule, Task, check
from loopwright.scheduling.verify import verify
from loopwright.targets.operators import OperatorLibrary

from .hardware import Hardware, wire


def verify_pipeline(pipeline: loopschedule.Pipeline, library: OperatorLibrary) -> None:
    """Raise a LoopwrightError if the library's hardware could not keep the pipeline's times."""
    reader = _Reader(pipeline, Hardware(library, pipeline.walk()))
    problem = Problem(
        list(reader.starts),
        list(dict.fromkeys(reader.dependences())),
        repeats=True,
        clock_period=library.clock_period,
        location=pipeline.location,
    )
    check(problem)
    verify(problem, with_offsets(problem, Schedule(reader.starts, pipeline.ii)))


class _Reader:
    def __init__(self, pipeline: loopschedule.Pipeline, hardware: Hardware) -> None:
        self.pipeline = pipeline
        self.hardware = hardware
        self.starts: dict[Task, int] = {}
        self.tasks: dict[Operation, Task] = {}
        self.reads: list[tuple[Value, Task]] = []
        # Registers and ifs only route values, which may still be in flight. Their origins:
        self.routes: dict[Value, list[Value]] = {}
        self.passed = pipeline.next_values

        self._add(pipeline, test := wire("loop test", pipeline), 0)
        self.reads += [(tested, test) for tested in pipeline.condition.arguments if tested.is_used]
        for stage in pipeline.stages:
            self._read_control(stage, wire(f"stage {stage.start}", stage), stage.start)

    def dependences(self) -> Iterator[Dependence]:
        for value, reader in self.reads:
            for source, distance in self._sources(value):
                yield Dependence.of_value(source, reader, distance)
        # Even to pass an iter_arg on, the stage that makes it must have run.
        for argument, register in self.passed.items():
            for user in argument.users:
                owner = user if user in self.tasks else user.parent
                assert register.op
                assert owner
                yield Dependence(self.tasks[register.op], self.tasks[owner], latency=0, distance=1)

    def _add(self, op: Operation, task: Task, start: int) -> None:
        self.tasks[op], self.starts[task] = task, start

    def _read_control(self, op: Operation, task: Task, start: int, *outer: Value) -> None:
        """Read a stage or an if. All that is in it waits for its condition and the outer ones."""
        conditions = (*outer, *op.operands)
        self._add(op, task, start)
        self.reads += [(condition, task) for condition in conditions]
        for block in op.blocks():
            self._read_block(block, start, conditions)
        for i, result in enumerate(op.results):
            handed = [block.terminator.operands[i] for block in op.blocks()]
            self.routes[result] = list(dict.fromkeys(o for v in handed for o in self._origins(v)))

    def _read_block(self, block: Block, start: int, conditions: tuple[Value, ...]) -> None:
        for op in block.without_terminator():
            if isinstance(op, scf.If):
                self._read_control(op, wire("if", op), start, *conditions)
            elif task := self.hardware.task(op):
                self._add(op, task, start)
                self.reads += [(value, task) for value in (*conditions, *op.operands)]
            elif op.operands or op.regions or not is_speculatable(op):  # a constant is free
                raise op.error("is not in the operator library")

    def _origins(self, value: Value) -> list[Value]:
        return self.routes.get(value, [value])

    def _sources(self, value: Value) -> Iterator[tuple[Task, int]]:
        """The tasks whose result `value` may be, and how many iterations earlier they ran."""
        values, distance, seen = [value], 0, set[Value]()
        while values:
            origins = [o for each in values for o in self._origins(each) if o not in seen]
            seen.update(origins)
            yield from ((self.tasks[o.op], distance) for o in origins if o.op in self.tasks)
            values, distance = [self.passed[o] for o in origins if o in self.passed], distance + 1
