"""Clearing boundary conditions out of loops, so that the bulk of a nest has no branch.

for i in range(n):                      for i in range(1): B[i] = A[i]
    if i == 0 or i == n - 1:    ->      for i in range(1, n - 1): B[i] = A[i - 1] + A[i + 1]
        B[i] = A[i]                     for i in range(n - 1, n): B[i] = A[i]
    else:
        B[i] = A[i - 1] + A[i + 1]
"""

from __future__ import annotations

from loopwright.analysis.forms import Forms
from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.types import INDEX
from loopwright.transforms.hoist import hoist_invariants
from loopwright.transforms.split.scalars import EXTREMA, name_of
from loopwright.transforms.split.split import Policy, Test, split_loops

MIN_TRIPS = 8  # a shorter loop is all boundary
MAX_WINDOW = 16  # the longest inner loop, such as one over a filter, whose offsets we see through


def clear_boundaries(function: Operation) -> list[Diagnostic]:
    """Split the loops of a function whose invariants have been hoisted."""
    remarks = split_loops(function, _Boundaries(min_trips=MIN_TRIPS, max_window=MAX_WINDOW)).done
    if remarks:
        hoist_invariants(function)  # the new bounds
    return remarks


class _Boundaries(Policy):
    def is_branch(self, op: Operation) -> bool:
        """A min or a max that clamps a subscript is a boundary condition too."""
        if name_of(op) in EXTREMA and op.result.type == INDEX:
            return not any(isinstance(user, ForLoop) for user in op.result.users)
        return super().is_branch(op)

    def objection(self, loop: ForLoop, branch: Operation, test: Test) -> str | None:
        if _only_narrows_the_domain(branch):
            return "planning removes this condition anyway"
        # Pieces that are not rectangles would keep outer loops from running side by side.
        *_, nest = (op for op in (loop, *loop.ancestors()) if isinstance(op, ForLoop))
        if any(nest.defines(value) for point in test.stretch.points for value in point.values()):
            return "the cut would move with an outer loop"
        return None


def _only_narrows_the_domain(branch: Operation) -> bool:
    if not isinstance(branch, affine.If | scf.If) or branch.else_block:
        return False
    return Forms().condition(branch) is not None
