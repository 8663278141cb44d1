"""The registers in which a pipeline carries values from one iteration to the next.

Each is loaded in the cycle in which its next value is made. An op that needs the value in that
very cycle reads it through a bypass, and one that needs it later, from a line of registers.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from loopwright.dialects import scf
from loopwright.ir.core import Value
from loopwright.transforms.loopschedule.straighten import COPY

from .netlist import Signal
from .plan import Datapath
from .values import Moment, Stages, Values


class Carried:
    def __init__(
        self,
        values: Values,
        loop: scf.For,
        body: Datapath,
        stages: Stages,
        registers: Sequence[Signal],
    ) -> None:
        self.values, self.loop, self.section = values, loop, stages.section
        self.registers = dict(zip(loop.iter_args, registers, strict=True))
        self.nexts = dict(zip(loop.iter_args, loop.yielded, strict=True))
        ready = {result: step.ready for step in body.steps for result in step.op.results}
        self.made = {each: Moment(stages, ready[value]) for each, value in self.nexts.items()}
        self.bypasses: dict[Value, Signal] = {}
        for argument, register in self.registers.items():
            values.in_register(
                argument, register, self.made[argument], partial(self._bypass, argument)
            )
        self.shifted = self._shift_registers()
        for source, follower in self.shifted.items():
            values.follow(source, follower)

    def load(self) -> None:
        """To be called once the body has been written."""
        followers = set(self.shifted.values())
        for argument, register in self.registers.items():
            made = self.made[argument]
            next_ = self.values.read(self.nexts[argument], made).bits(register.width)
            self.section.load(
                register, next_, made.onwards if argument in followers else made.valid
            )
            if argument in self.bypasses:
                self.section.assign(self.bypasses[argument], f"{made.valid} ? {next_} : {register}")

    def _bypass(self, argument: Value) -> Signal:
        register = self.registers[argument]
        hint = f"{register.name}_now"
        self.bypasses[argument] = self.values.netlist.declare(
            self.section, "wire", hint, register.width
        )
        return self.bypasses[argument]

    def _shift_registers(self) -> dict[Value, Value]:
        """Pairs of which the second takes over the first's value, and so can serve as its line.

        It must then go on shifting while the pipeline drains, so its last value must not matter.
        """
        found = {}
        kinds = {each: (self.made[each], self.registers[each].width) for each in self.registers}
        for follower, result in zip(self.loop.iter_args, self.loop.results, strict=True):
            copy = self.nexts[follower].op
            source = copy.operands[0] if copy and copy.name == COPY else None
            if source and not result.is_used and kinds.get(source) == kinds[follower]:
                found[source] = follower
        return found
