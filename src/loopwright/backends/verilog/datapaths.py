"""Writes the steps of a datapath, cycle by cycle."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial

from loopwright.dialects import cf
from loopwright.dialects.base import MemoryAccess
from loopwright.ir.core import Operation, Value

from .expressions import expression
from .netlist import Number, Signal
from .plan import Datapath, Step
from .rams import Rams, Use
from .units import Units
from .values import Moment, Stages, Values


class Datapaths:
    def __init__(self, values: Values, units: Units, rams: Rams) -> None:
        self.values, self.units, self.rams = values, units, rams
        self.checks: list[tuple[Operation, str]] = []  # each assertion, and when it fails

    def write(self, datapath: Datapath, stages: Stages) -> None:
        starting: dict[int, list[Step]] = defaultdict(list)
        for step in datapath.steps:
            starting[step.start].append(step)
        arriving: dict[int, list[tuple[Value, Signal]]] = defaultdict(list)
        lines = stages.section.statements
        for cycle in range(datapath.length):
            moment, top = Moment(stages, cycle), len(lines)
            for value, output in arriving[cycle]:
                self._take(value, output, moment)
            for step in starting[cycle]:
                for value, output in zip(step.op.results, self._start(step, moment), strict=False):
                    if step.ready > cycle:
                        arriving[step.ready].append((value, output))
                    else:
                        self._take(value, output, moment)
            if (deeds := _deeds(starting[cycle])) or len(lines) > top:
                lines.insert(top, f"// cycle {cycle}{': ' * bool(deeds)}{deeds}")

    def _start(self, step: Step, moment: Moment) -> list[Signal]:
        """Returns the outputs of the unit or the RAM, if it takes one."""
        op, read = step.op, partial(self.values.read, moment=moment)
        enable = moment.valid + (f" & {read(step.predicate).bits(1)}" if step.predicate else "")
        if isinstance(op, cf.Assert):
            self.checks.append((op, f"{enable} & ~{read(op.operands[0]).bits(1)}"))
            return []
        if isinstance(op, MemoryAccess):
            data = read(op.stored) if op.is_write else None
            return self.rams.access(op, Use(moment.valid, enable, read(op.operands[-1]), data))
        operands = list(map(read, op.operands))
        if step.unit:
            return self.units.start(step, moment.valid, operands)
        for value in op.results:
            name = partial(self._intermediate, value, moment)
            self._define(
                value, expression(op, operands, value.index, self.values.width(value), name), moment
            )
        return []

    def _take(self, value: Value, output: Signal, moment: Moment) -> None:
        self._define(value, output.bits(0, self.values.width(value)), moment)

    def _define(self, value: Value, text: str, moment: Moment) -> None:
        values = self.values
        wire = values.netlist.wire(
            moment.stages.section, values.hint(value), values.width(value), text
        )
        values.on_wire(value, wire, moment)

    def _intermediate(self, value: Value, moment: Moment, text: str, width: int) -> Number:
        hint = f"{self.values.hint(value)}_all"
        return Number(self.values.netlist.wire(moment.stages.section, hint, width, text), width)


def _deeds(steps: list[Step]) -> str:
    """What starts in a cycle, and shows on none of its wires."""
    shown = (
        step.op for step in steps if step.unit or isinstance(step.op, MemoryAccess | cf.Assert)
    )
    counts = Counter(op.name.partition(".")[2] for op in shown)
    return ", ".join(f"{count} x {name}" if count > 1 else name for name, count in counts.items())
