"""Unswitching: testing a loop-invariant condition once, ahead of the loop.

for i in range(n):                  if c:
    if c: S(i)              ->          for i in range(n): S(i)
    else: T(i)                      else:
                                        for i in range(n): T(i)
"""

from __future__ import annotations

from collections import deque

from loopwright.analysis.queries import outermost
from loopwright.dialects import affine, scf
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic
from loopwright.transforms.legalize import legalize

from .branches import assume, decide_constraints, under_if
from .growth import Budget
from .invariants import Invariants, ops_within
from .scalars import is_tile_op

LOOPS = (ForLoop, affine.Parallel, scf.Parallel, scf.While)


def unswitch_loops(root: Operation) -> list[Diagnostic]:
    """Move each `if` inside `root` out of all the loops that its condition does not depend on."""
    remarks: dict[Diagnostic, None] = {}
    for nest in list(outermost(root, _is_loop)):
        remarks |= dict.fromkeys(unswitch_nest(nest))
    legalize(root)
    return list(remarks)


def unswitch_nest(nest: Operation) -> list[Diagnostic]:
    remarks, pending, budget = [], deque([nest]), Budget(nest)
    while pending:
        loop = pending.popleft()
        invariants = Invariants(loop)
        branch = find_invariant_branch(invariants)
        if branch is None:
            pending += outermost(loop, _is_loop)
        elif refusal := budget.pay_for_copy(loop):
            remarks.append(refusal.as_remark("unswitch the loop"))
        else:
            remarks.append(Diagnostic("remark", "moved this test out of a loop", branch.location))
            pending += _unswitch(invariants, branch)
    return remarks


def find_invariant_branch(invariants: Invariants) -> Conditional | None:
    for op in ops_within(invariants.loop):
        if isinstance(op, Conditional):
            inputs = _inputs(op)
            if inputs is not None and all(value in invariants for value in inputs):
                return op
    return None


def _inputs(op: Conditional) -> list[Value] | None:
    """What the condition depends on. A set may have operands that it does not use."""
    if not isinstance(op, affine.If):
        return list(op.operands)
    constraints = op.constraints
    return None if constraints is None else [v for c in constraints for v in c.form.values()]


def _unswitch(invariants: Invariants, branch: Conditional) -> list[Operation]:
    """Returns the versions of the loop that have anything left to do."""
    loop = invariants.loop
    invariants.hoist(_inputs(branch) or ())
    condition = branch.constraints or [] if isinstance(branch, affine.If) else branch.operands[0]
    versions = [loop, under_if(loop, condition)]
    for version, truth in zip(versions, (True, False), strict=True):
        if isinstance(condition, Value):
            assume(version, condition, truth)
            continue
        for op in list(ops_within(version)):
            if isinstance(op, affine.If) and version.contains(op) and op.constraints == condition:
                decide_constraints(op, [truth])
    otherwise = versions[1].block
    assert otherwise
    assert otherwise.region
    busy = [version for version in versions if not _erase_if_idle(version)]
    if not otherwise.without_terminator():
        otherwise.region.blocks.clear()
    return busy


def _erase_if_idle(loop: Operation) -> bool:
    """Erase a nest of loops with nothing in them."""
    is_idle = not loop.results and all(
        not op.may_fail and not op.effects() and (op.is_terminator or _is_loop(op))
        for op in loop.walk()
    )
    if is_idle:
        loop.erase()
    return is_idle


def _is_loop(op: Operation) -> bool:
    return isinstance(op, LOOPS) or is_tile_op(op, "Loop")
