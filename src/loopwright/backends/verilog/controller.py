"""The state machine that starts a plan's datapaths, with its loops' counters and registers.

It is one-hot. A part is started by an expression that holds in the cycle before
its first, and ends with one that holds in its last; that starts the next part.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from loopwright.dialects import scf
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Operation, Value

from .carried import Carried
from .datapaths import Datapaths
from .expressions import comparison
from .netlist import Number, Section, Signal, any_of, concatenation
from .plan import Branch, Datapath, Loop, Run, While
from .ranges import Range, width_of
from .values import Moment, Stages


class End(NamedTuple):
    signal: str  # holds in the last cycle
    moment: Moment | None  # that cycle, if it is a datapath's


class Controller:
    def __init__(self, datapaths: Datapaths) -> None:
        self.datapaths = datapaths
        self.values, self.netlist = datapaths.values, datapaths.values.netlist
        self.states: list[
            tuple[Signal, str]
        ] = []  # each register of valid bits, and its next value

    def run(self, run: Run, go: str, name: str) -> End:
        end = End(go, None)
        for part in run:
            match part:
                case Datapath():
                    end = self._straight(part, end.signal, name)
                case Loop():
                    end = End(self._loop(part, end), None)
                case Branch():
                    end = End(self._branch(part, end), None)
                case While():
                    end = End(self._while(part, end), None)
        return end

    def load(
        self, section: Section, registers: Sequence[Signal], values: Sequence[Value], end: End
    ) -> None:
        for register, value in zip(registers, values, strict=True):
            section.load(
                register, self.values.read(value, end.moment).bits(register.width), end.signal
            )

    # Datapaths

    def _stages(self, datapath: Datapath, title: str, hint: str) -> Stages:
        section = self.netlist.section(title)
        valid = self.netlist.declare(section, "reg", hint, datapath.length)
        return Stages(section, valid, datapath.ii)

    def _advance(self, valid: Signal, go: str) -> None:
        older = [valid.bits(0, valid.width - 1)] if valid.width > 1 else []
        self.states.append((valid, concatenation([*older, go])))

    def _straight(self, datapath: Datapath, go: str, name: str) -> End:
        cycles = f"{datapath.length} cycle{'s' * (datapath.length > 1)}"
        where = _place(datapath.steps[0].op) if datapath.steps else ""
        stages = self._stages(datapath, f"In {name}{where}: {cycles}", f"{name}_state")
        self._advance(stages.valid, go)
        self.datapaths.write(datapath, stages)
        last = Moment(stages, datapath.length - 1)
        return End(last.valid, last)

    # Control

    def _registers(self, section: Section, *kin: Sequence[Value]) -> list[Signal]:
        """A register for each value of the first list, which its fellows in the others share."""
        registers = []
        for first, *others in zip(*kin, strict=True):
            hint, width = self.values.hint(first), self.values.width(first)
            registers.append(self.netlist.declare(section, "reg", hint, width))
            for value in first, *others:
                self.values.in_register(value, registers[-1])
        return registers

    def _loop(self, loop: Loop, entry: End) -> str:
        op, wire = loop.op, self.netlist.wire
        head = self.netlist.section("")
        op.iv.name = op.iv.name or "i"
        (counter,) = self._registers(head, [op.iv])
        carried, name = self._registers(head, op.iter_args, op.results), counter.name
        head.title = f"Loop {name}{_place(op)}"
        following, more = self._count(op, counter, head)
        runs = self.values.read(loop.runs, entry.moment).bits(1) if loop.runs else None
        again = self.netlist.declare(head, "wire", f"{name}_again", 1)
        go = f"{entry.signal}{f' & {runs}' if runs else ''} | {again}"

        if isinstance(loop.body, Datapath):
            tail, latch, finish = self._pipeline(op, loop.body, go, counter, carried, more)
        else:
            end = self.run(loop.body, go, name)
            tail, latch = self.netlist.section(f"End of loop {name}"), end.signal
            self.load(tail, carried, op.yielded, end)
            finish = f"{latch} & ~{more}"
        tail.assign(again, f"{latch} & {more}")
        tail.load(counter, following, latch)
        self.load(tail, [counter, *carried], [op.lower_bound, *op.inits], entry)
        skipped = f" | {entry.signal} & ~{runs}" if runs else ""
        return str(wire(tail, f"{name}_done", 1, finish + skipped))

    def _count(self, op: scf.For, counter: Signal, section: Section) -> tuple[str, str]:
        """The variable's next value, and whether the loop goes on to it."""
        is_signed, name = not op.is_unsigned, counter.name
        now, upper, step = (
            self.values.read(value).reading(width_of(value), is_signed)
            for value in (op.iv, op.upper_bound, op.step)
        )
        taken, steps = (self.values.ranges.read(value, is_signed) for value in (op.iv, op.step))
        if op.constant_trips is not None:
            last = Number(taken.greatest, Range.around(taken.greatest).bits, taken.greatest < 0)
            following = f"{counter} + {step.bits(counter.width)}"
            test = comparison("ne", now, last)
        else:  # wide enough not to wrap round
            reach = Range.around(*taken, taken.greatest + steps.greatest)
            total = f"{now.bits(reach.bits)} + {step.bits(reach.bits)}"
            signal = self.netlist.wire(section, f"{name}_next", reach.bits, total)
            next_ = Number(signal, reach.bits, reach.is_signed)
            following = next_.bits(counter.width)
            test = comparison("ne" if constant_int(op.step) == 1 else "lt", next_, upper)
        return following, str(self.netlist.wire(section, f"{name}_more", 1, test))

    def _pipeline(
        self,
        op: scf.For,
        body: Datapath,
        go: str,
        counter: Signal,
        carried: list[Signal],
        more: str,
    ) -> tuple[Section, str, str]:
        """Returns its section, when the counter moves on, and when the last iteration ends."""
        ii, length, name = body.ii, body.length, counter.name
        assert ii
        title = f"Pipeline of loop {name}: II {ii}, {length} cycle{'s' * (length > 1)} an iteration"
        stages = self._stages(body, title, f"{name}_valid")
        section, valid = stages.section, stages.valid
        self._advance(valid, go)
        self.values.in_register(op.iv, counter, Moment(stages, ii - 1))
        registers = Carried(self.values, op, body, stages, carried)
        self.datapaths.write(body, stages)
        registers.load()

        # Iterations follow without a gap, so the last is the one with no other behind it.
        is_followed = valid[length - 1 - ii] if length > ii else more
        return section, valid[ii - 1], f"{valid[length - 1]} & ~{is_followed}"

    def _branch(self, branch: Branch, entry: End) -> str:
        op = branch.op
        results = self._registers(
            self.netlist.section(f"Results of the if{_place(op)}"), op.results
        )
        condition = self.values.read(op.condition, entry.moment).bits(1)
        starts = [f"{entry.signal} & {condition}", f"{entry.signal} & ~{condition}"]
        ends = list(map(self.run, branch.sides, starts, ("then", "else")))
        tail = self.netlist.section(f"End of the if{_place(op)}")
        for block, end in zip(op.blocks(), ends, strict=True):
            self.load(tail, results, block.terminator.operands, end)
        exits = [end.signal for end in ends] + starts[len(ends) :]
        return str(self.netlist.wire(tail, "if_done", 1, any_of(exits)))

    def _while(self, loop: While, entry: End) -> str:
        op, head = loop.op, self.netlist.section(f"While loop{_place(loop.op)}")
        tested = self._registers(head, op.before.arguments)
        passed = self._registers(head, op.results, op.after.arguments)
        again = self.netlist.declare(head, "wire", "while_again", 1)
        test = self.run(loop.before, f"{entry.signal} | {again}", "test")
        goes_on, *handed = op.before.terminator.operands
        condition = self.values.read(goes_on, test.moment).bits(1)
        end = self.run(loop.after, f"{test.signal} & {condition}", "body")
        tail = self.netlist.section(f"End of the while loop{_place(op)}")
        tail.assign(again, end.signal)
        self.load(tail, tested, op.operands, entry)
        self.load(tail, passed, handed, test)
        self.load(tail, tested, op.after.terminator.operands, end)
        return str(self.netlist.wire(tail, "while_done", 1, f"{test.signal} & ~{condition}"))


def _place(op: Operation) -> str:
    return f", line {op.location.line}" if op.location else ""
