"""What the optimizer did, as data. Remarks, `.schedule` and `explain` are all made from it."""

from __future__ import annotations

from dataclasses import dataclass, field

from loopwright.analysis.nest import Nest
from loopwright.dialects import func
from loopwright.ir.diagnostics import Diagnostic, Location
from loopwright.transforms.refusal import ScheduleError
from loopwright.transforms.schedule import Directive, Step, Steps


@dataclass
class NestRecord:
    """The story of one outermost loop. It has no trees if it could not be read as a nest."""

    name: str
    location: Location | None
    before: Nest | None = None
    after: Nest | None = None
    steps: list[Step] = field(default_factory=list)
    refusals: list[ScheduleError] = field(default_factory=list)  # of steps that a planner tried
    dropped_marks: list[Diagnostic] = field(default_factory=list)  # refused during generation
    idle_steps: list[Step] = field(default_factory=list)  # that made those marks, and no more
    excuse: Diagnostic | None = None  # why the loop stays as it is

    def leave_alone(self, cause: str, *notes: Diagnostic) -> None:
        message = f"left this loop as it is: {cause}"
        self.after, self.steps = self.before, []
        self.excuse = Diagnostic("remark", message, self.location, notes)

    @property
    def remarks(self) -> list[Diagnostic]:
        steps = "".join(f"\n  .{step}" for step in self.steps)
        done = Diagnostic("remark", f"optimized with these steps:{steps}", self.location)
        refused = [error.as_remark() for error in self.refusals]
        return [self.excuse or done, *refused, *self.dropped_marks]


@dataclass
class FunctionRecord:
    function: func.Func
    splits: list[Diagnostic] = field(default_factory=list)  # of loops, to clear their boundaries
    shared: list[Diagnostic] = field(default_factory=list)  # loops that are no nests, on threads
    nests: list[NestRecord] = field(default_factory=list)

    @property
    def steps(self) -> Steps:
        """A schedule that leads to the same code, and leaves nothing to the optimizer."""
        first = [Directive.CLEAR_BOUNDARIES] if self.splits else []
        first += [Directive.PARALLELIZE_IRREGULAR] if self.shared else []
        taken = (step for nest in self.nests for step in nest.steps if step not in nest.idle_steps)
        return (*first, *taken)

    @property
    def remarks(self) -> list[Diagnostic]:
        return [
            *self.splits,
            *self.shared,
            *(remark for nest in self.nests for remark in nest.remarks),
        ]
