"""What a pass is told, and where it says what it has to say."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic

if TYPE_CHECKING:
    from loopwright.analysis.alias import MemoryModel
    from loopwright.transforms.refusal import Refusal


@dataclass(frozen=True)
class Context:
    """A pass that cannot go on raises a LoopwrightError; all else it says goes through here."""

    report: Callable[[Diagnostic], None]  # for what the user must always see, such as a warning
    show_remarks: bool = False
    pure_unknown_ops: bool = False
    fast_math: bool = False
    _models: dict[Operation, MemoryModel] = field(default_factory=dict, init=False)

    def remark(self, diagnostic: Diagnostic) -> None:
        """Say what was done to a loop or why it was skipped, if the user asked to hear it."""
        if self.show_remarks:
            self.report(diagnostic)

    def explain(self, action: str, refusals: Iterable[Refusal]) -> None:
        for refusal in refusals:
            self.remark(refusal.as_remark(action))

    @contextmanager
    def skipping_if_refused(self) -> Iterator[None]:
        """A transformation that is refused leaves its loop as it was, and a remark says why."""
        from loopwright.transforms.refusal import ScheduleError

        try:
            yield
        except ScheduleError as error:
            self.remark(error.as_remark())

    def memory_of(self, function: Operation) -> MemoryModel:
        """It depends on the callers, so it is worked out for the whole module, once."""
        from loopwright.analysis.alias import MemoryModel, memory_models

        if function not in self._models:
            *_, module = function, *function.ancestors()
            self._models.update(memory_models(module, self.pure_unknown_ops).items())
        return self._models.setdefault(function, MemoryModel(False, self.pure_unknown_ops))
