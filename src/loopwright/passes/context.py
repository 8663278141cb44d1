"""What a pass is told, and where it says what it has to say."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from loopwright.ir.diagnostics import Diagnostic


class Context(NamedTuple):
    """A pass that cannot go on raises a LoopwrightError; all else it says goes through here."""

    report: Callable[[Diagnostic], None]  # for what the user must always see, such as a warning
    show_remarks: bool = False
    pure_unknown_ops: bool = False
    fast_math: bool = False

    def remark(self, diagnostic: Diagnostic) -> None:
        """Say what was done to a loop or why it was skipped, if the user asked to hear it."""
        if self.show_remarks:
            self.report(diagnostic)
