"""Dealing out the steps of a function's schedule to its nests, by the names of their loops."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from loopwright.analysis.nest import Nest, loops
from loopwright.dialects import scf
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.transforms.loop_names import name_loops
from loopwright.transforms.refusal import Refusal, ScheduleError
from loopwright.transforms.schedule import Directive, Step

from .record import NestRecord


class Agenda:
    """The steps that no nest has taken yet, and the names that loops have."""

    def __init__(self, function: Operation, steps: Sequence[Step | Directive]) -> None:
        self.function = function
        self.pending = list(steps)
        self.last = steps[-1] if steps else None
        self.names = name_loops(function)

    def source_from(self, loop: ForLoop) -> list[Operation]:
        """`loop`, and the ops up to any later loop that a step names along with it, as fusion does.

        Those that need not wait for the loops move ahead of them.
        """
        source: list[Operation] = [loop]
        while (last := self._partner(source)) is not None:
            between = takewhile(lambda op: op is not last, _following(source[-1]))
            for op in [*between, last]:
                is_free = is_speculatable(op) and not op.regions
                if is_free and not any(value.op in source for value in op.operands):
                    Builder.before(loop).add(op)
                else:
                    source.append(op)
        return source

    def _partner(self, source: Sequence[Operation]) -> Operation | None:
        own = _loop_names(*source)
        named = {name for step in self._steps_about(own) for name in _stems(step)} - own
        later = _following(source[-1]) if named else ()
        return next((op for op in later if isinstance(op, ForLoop) and op.iv.name in named), None)

    def reserve_names(self, nest: Nest) -> Nest:
        """Keep the nest's steps from giving a loop a name that is in use elsewhere."""
        return replace(nest, reserved=frozenset(self.names - _loop_names(*nest.source)))

    def steps_for(self, record: NestRecord) -> Iterator[Step | Directive]:
        """The steps about the loops of `record.after`, as it is when each one's turn comes."""

        def present() -> set[str]:
            return {loop.name for loop in loops(*record.after.body)} if record.after else set()

        for step in list(self.pending):
            if isinstance(step, Directive):
                yield step
            elif step.loops[0] in present():
                self.pending.remove(step)
                self._require_names(step, record)
                yield step
        self.names |= present()

    def mentions(self, loop: str) -> bool:
        return bool(self._steps_about({loop}))

    def require_done(self, records: Sequence[NestRecord]) -> None:
        for step in self.pending:
            if isinstance(step, Step):
                nests = [record.after for record in records if record.after]
                known = [loop.name for nest in nests for loop in loops(*nest.body)]
                cause = _no_such(step.loops[0], "the function", known)
                if any(isinstance(op, scf.While) for op in self.function.walk()):
                    cause += "; a while loop, or one with a break or a return, takes no steps"
                raise ScheduleError(f"find {step.loops[0]}", Refusal(cause, self.function.location))

    def _require_names(self, step: Step, record: NestRecord) -> None:
        assert record.after
        own = [loop.name for loop in loops(*record.after.body)]
        for name in step.loops:
            if step.arguments.count(name) > 1:
                refusal = Refusal(f"it names {name} twice", record.location)
                raise ScheduleError(f"take the step {step}", refusal)
            if name in own:
                continue
            if name in self.names and not any(each.startswith(f"{name}.") for each in own):
                cause = f"it is not in one nest with {step.loops[0]}, which has {', '.join(own)}"
            else:
                cause = _no_such(name, f"the nest of {step.loops[0]}", own)
            raise ScheduleError(f"find {name}", Refusal(cause, record.location))

    def _steps_about(self, names: set[str]) -> list[Step]:
        steps = [step for step in self.pending if isinstance(step, Step)]
        return [step for step in steps if not names.isdisjoint(_stems(step))]


def _no_such(name: str, owner: str, known: Sequence[str]) -> str:
    if heirs := [each for each in known if each.startswith(f"{name}.")]:
        return f"an earlier step has made it into {' and '.join(heirs)}"
    return f"there is no such loop; {owner} has {', '.join(known) or 'none'}"


def _stems(step: Step) -> set[str]:
    """The loops of the source that a step is about: `i`, for `i.outer`."""
    return {stem for name in step.loops for stem in (name, name.partition(".")[0])}


def _loop_names(*roots: Operation) -> set[str]:
    return {op.iv.name or "" for root in roots for op in root.walk() if isinstance(op, ForLoop)}


def _following(op: Operation) -> Iterator[Operation]:
    while op.next:
        op = op.next
        yield op
