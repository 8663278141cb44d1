"""Instances of operators. Steps that never start in the same cycle share one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from loopwright.dialects import arith
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import IntegerType
from loopwright.syntax.attribute_printer import type_text

from . import operators
from .netlist import Number, Section, Signal, choice
from .plan import Datapath, Step
from .ranges import signedness, width_of
from .values import Values


@dataclass(eq=False)
class Instance:
    steps: list[Step] = field(default_factory=list)
    unit: operators.Unit = field(init=False)
    input_widths: list[int] = field(init=False)
    name: str = ""
    outputs: list[Signal] = field(default_factory=list)
    uses: list[tuple[str, list[str]]] = field(default_factory=list)  # when, and with what


class Units:
    def __init__(self, values: Values, datapaths: Sequence[Datapath], outputs: Section) -> None:
        self.values, self.netlist = values, values.netlist
        self._bound: dict[Operation, Instance] = {}
        pools: dict[object, list[Instance]] = {}
        for datapath in datapaths:  # one runs at a time
            busy = Counter[object]()
            for step in (step for step in datapath.steps if step.unit):
                # Sharing what has no register inside could close a combinational loop.
                kind = step.unit if step.ready > step.start else step.op
                pool, slot = pools.setdefault(kind, []), (kind, datapath.slot(step))
                pool += [Instance()] * (busy[slot] == len(pool))
                self._bound[step.op] = pool[busy[slot]]
                pool[busy[slot]].steps.append(step)
                busy[slot] += 1
        self.instances = [instance for pool in pools.values() for instance in pool]
        for instance in self.instances:
            self._declare(instance, outputs)

    def counts(self) -> dict[str, int]:
        """How many there are of each kind, such as `mulf f32`."""
        ops = [instance.steps[0].op for instance in self.instances]
        return dict(Counter(f"{_mnemonic(op)} {type_text(op.operands[0].type)}" for op in ops))

    def start(self, step: Step, valid: str, operands: Sequence[Number]) -> list[Signal]:
        """Feed a step's unit when `valid` holds. Its outputs have the results in `step.ready`."""
        instance, op = self._bound[step.op], step.op
        read = [
            number.reading(width_of(value), signedness(op)).bits(width)
            for number, value, width in zip(
                operands, op.operands, instance.input_widths, strict=True
            )
        ]
        instance.uses.append((valid, read))
        return instance.outputs

    def connect(self, section: Section) -> None:
        for instance in self.instances:
            unit, ports = instance.unit, {"clk": "clk"}
            for number, port in enumerate(unit.inputs):
                ports[port] = choice((valid, read[number]) for valid, read in instance.uses)
            ports |= {
                port: wire.name for port, wire in zip(unit.outputs, instance.outputs, strict=True)
            }
            parameters = ", ".join(f".{name}({value})" for name, value in unit.parameters)
            connections = ", ".join(f".{port}({value})" for port, value in ports.items())
            section.statements += [
                f"{unit.module} #({parameters}) {instance.name} (",
                f"  {connections});",
            ]

    def _declare(self, instance: Instance, section: Section) -> None:
        first = instance.steps[0]
        op = self._narrowed(instance)
        unit = operators.unit_for(op, first.ready - first.start)
        assert unit
        instance.unit, instance.input_widths = unit, list(map(width_of, op.operands))
        instance.name = self.netlist.names.fresh(f"{_mnemonic(op)}_unit")
        for port, result in zip(unit.outputs, op.results, strict=True):
            hint = f"{instance.name}_{port}"
            instance.outputs.append(self.netlist.declare(section, "wire", hint, width_of(result)))

    def _narrowed(self, instance: Instance) -> Operation:
        """An op like the instance's, on the fewest bits that serve all of its steps."""
        ops = [step.op for step in instance.steps]
        first = ops[0]
        if first.name != "arith.muli" and first.name not in arith.DIVISIONS:
            return first
        type_ = IntegerType(min(max(map(self._bits_needed, ops)), width_of(first.result)))
        return type(first)(first.name, [Value(type_), Value(type_)], [type_])

    def _bits_needed(self, op: Operation) -> int:
        if (is_signed := signedness(op)) is None:
            return self.values.width(op.result)
        ranges = (self.values.ranges.read(each, is_signed) for each in (*op.operands, op.result))
        return max(each.bits + (is_signed and not each.is_signed) for each in ranges)


def _mnemonic(op: Operation) -> str:
    return op.name.partition(".")[2]
