"""Loop splitting: cutting a loop where a condition on its variable changes.

    for i in range(a, b):               for i in range(a, min(n, b)):
        if i < n: S(i)          ->          S(i)
        else:     T(i)                  for i in range(max(n, a), b):
                                            T(i)

Iterations keep their order, so no dependence can stand in the way.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import NamedTuple

from loopwright.analysis.forms import Forms
from loopwright.analysis.queries import outermost
from loopwright.dialects import affine
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX
from loopwright.transforms.legalize import legalize
from loopwright.transforms.refusal import Refusal

from .branches import LOGIC, decide, decide_constraints, decide_extremum, is_branch, under_if
from .conditions import Conditions, Edge, Stretch
from .cut import cut, cut_like_upstream
from .growth import Budget
from .invariants import ops_within
from .payoff import pays, threshold_of
from .scalars import EXTREMA, is_tile_op, name_of, with_numbers
from .wrapping import IV, Fit, Intervals, write_test

MAX_PIECES = 32  # of one loop
MAX_CONDITION_PARTS = 128  # of one branch; any beyond these are not looked at


class Test(NamedTuple):
    """A comparison, a min or max, or one constraint of an affine.if, and where it holds."""

    op: Operation
    stretch: Stretch
    number: int = 0  # of the constraint


@dataclass(frozen=True)
class Policy:
    threshold: int = 1  # see `payoff.pays`
    is_extended: bool = False  # whether cuda_tile loops get more than NVIDIA's pass gives them
    min_trips: int = 0  # a piece that is known to span less is not cut further
    max_window: int = 0  # see `conditions`

    def is_basic(self, loop: ForLoop) -> bool:
        """One cut, for an `if` on one inequality between the variable itself and a value."""
        return is_tile_op(loop, "For") and not self.is_extended

    def is_branch(self, op: Operation) -> bool:
        """Whether to cut for the choice that an op makes. A min or a max may count as one."""
        return is_branch(op)

    def objection(self, loop: ForLoop, branch: Operation, test: Test) -> str | None:
        """Why not to cut for a test that a branch depends on, though that is possible."""
        is_if = is_tile_op(branch, "If") and branch.operands[0].op is test.op
        is_plain = is_if and test.stretch.is_direct and len(test.stretch.points) == 1
        return "that takes the option 'extended'" if self.is_basic(loop) and not is_plain else None


class Remarks(NamedTuple):
    done: list[Diagnostic]
    refused: list[Diagnostic]


def split_loops(root: Operation, policy: Policy) -> Remarks:
    """Split all the loops inside `root`, from the outside in."""
    remarks = Remarks([], [])
    for nest in loops_in(root):
        pending, budget = deque([nest]), Budget(nest)
        while pending:
            pieces = Splitter(pending.popleft(), policy, budget, remarks).run()
            pending += [inner for piece in pieces for inner in loops_in(piece)]
    if remarks.done:
        legalize(root)
    return Remarks(*(list(dict.fromkeys(part)) for part in remarks))  # copies say the same


def loops_in(root: Operation) -> list[ForLoop]:
    found = outermost(root, lambda op: isinstance(op, ForLoop))
    return [op for op in found if isinstance(op, ForLoop)]


def check_split(conditions: Conditions, policy: Policy) -> tuple[list[Test], list[Refusal]]:
    """The tests that are worth cutting the loop for, and why the other conditions are not."""
    tests: dict[tuple[Operation, int], Test] = {}
    refusals = []
    for branch in filter(policy.is_branch, ops_within(conditions.loop)):
        for outcome in _tests_of(branch, conditions, policy):
            if isinstance(outcome, str):
                refusals.append(Refusal(outcome, branch.location))
            elif objection := policy.objection(conditions.loop, branch, outcome):
                refusals.append(Refusal(objection, branch.location))
            else:
                tests[outcome.op, outcome.number] = outcome
    return list(tests.values()), refusals


def _tests_of(branch: Operation, conditions: Conditions, policy: Policy) -> Iterable[Test | str]:
    """For each part of the branch's condition its test, or why there is none."""
    threshold = threshold_of(branch, conditions.loop, policy.threshold)
    if not threshold:
        return ["splitting is turned off"]
    if not pays(branch, threshold):
        return [f"each branch has fewer than {threshold} ops, and none that is heavy"]
    if isinstance(branch, affine.If):
        return _constraint_tests(conditions, branch)
    is_extremum = name_of(branch) in EXTREMA
    return _comparison_tests(conditions, branch.result if is_extremum else branch.operands[0])


def _constraint_tests(conditions: Conditions, op: affine.If) -> Iterator[Test | str]:
    for number, constraint in enumerate(op.constraints or ()):
        stretch = conditions.of_constraint(constraint)
        why_not = "the constraint does not bound the induction variable by loop-invariant values"
        yield Test(op, stretch, number) if stretch else why_not


def _comparison_tests(conditions: Conditions, condition: Value) -> Iterator[Test | str]:
    pending = [condition]
    for _ in range(MAX_CONDITION_PARTS):
        if not pending:
            return
        value = pending.pop()
        if value in conditions.invariants or not value.op:
            yield "the condition does not depend on the induction variable"
        elif name_of(value.op) in (*LOGIC, "select"):
            pending += reversed(value.op.operands)
        else:
            stretch = conditions.of_comparison(value.op)
            yield stretch if isinstance(stretch, str) else Test(value.op, stretch)


@dataclass(frozen=True)
class Piece:
    """A part of a loop's range, with what is known in it."""

    loop: ForLoop
    lows: tuple[Linear, ...]  # the variable is at least each of these
    highs: tuple[Linear, ...]  # and less than each of these
    fits: frozenset[Fit] = frozenset()  # those that a test ahead of the loop has shown

    def is_past(self, point: Linear) -> bool | None:
        """Whether the variable is at least `point`, if that is the same throughout."""
        if any(_is_at_least(low, point) for low in self.lows):
            return True
        return False if any(_is_at_least(point, high) for high in self.highs) else None

    def spans_less_than(self, length: int) -> bool:
        return any(_is_at_least(low + length - 1, high) for low in self.lows for high in self.highs)


def _is_at_least(left: Linear, right: Linear) -> bool:
    gap = (left - right).as_constant
    return gap is not None and gap >= 0


class Splitter:
    """Cuts one loop again and again, until no piece holds a test that is worth a cut."""

    def __init__(self, loop: ForLoop, policy: Policy, budget: Budget, remarks: Remarks) -> None:
        self.loop = loop
        self.policy = policy
        self.budget = budget
        self.remarks = remarks
        self._forms = Forms()
        self._intervals = Intervals(loop)
        self._count = 1

    def run(self) -> list[ForLoop]:
        """Returns the pieces."""
        loop = self.loop
        conditions = Conditions(loop, self.policy.max_window)
        tests, refusals = check_split(conditions, self.policy)
        if tests and loop.constant_step is not None and loop.constant_step <= 0:
            tests, refusals = [], [Refusal("its step is not positive", loop.location)]
        if not tests:
            for refusal in refusals:
                self._refuse(refusal)
            return [loop]
        if self.policy.is_basic(loop):
            pieces = self._cut_once(conditions, tests[0])
        else:
            pieces = self._cut_everywhere()
        if len(pieces) > 1:
            self.remarks.done.append(_remark(f"split into {len(pieces)} loops", loop))
        return pieces

    def _cut_once(self, conditions: Conditions, test: Test) -> list[ForLoop]:
        loop, (point,) = self.loop, test.stretch.points
        if not self._may_copy(loop):
            return [loop]
        conditions.invariants.hoist(point.values())
        place = loop.walk().index(test.op)
        pieces = [cut_like_upstream(loop, point), loop]
        for piece, is_past in zip(pieces, (False, True), strict=True):
            ifs = {op for op in piece.body if is_tile_op(op, "If")}
            decide(piece.walk()[place], is_past == bool(test.stretch.start), only=ifs)
        return pieces

    def _cut_everywhere(self) -> list[ForLoop]:
        lows, highs = (
            tuple(self._known(form) for form in bound if form)
            for bound in (self.loop.lower, self.loop.upper)
        )
        pending, done = deque([Piece(self.loop, lows, highs)]), []
        while pending:
            piece = pending.popleft()
            if refined := self._refine(piece):
                pending += refined
            else:
                done.append(piece.loop)
        return done

    def _refine(self, piece: Piece) -> list[Piece]:
        """Take one step, and return the pieces to go on with. With none, this one is finished."""
        conditions = Conditions(piece.loop, self.policy.max_window)

        def doubts(test: Test) -> list[Fit]:
            unproved = filterfalse(self._intervals.proves, test.stretch.needs)
            return [fit for fit in unproved if fit not in piece.fits]

        tests, _ = check_split(conditions, self.policy)
        doubtful = list(dict.fromkeys(fit for test in tests for fit in doubts(test)))
        if doubtful and not piece.fits and self._may_copy(piece.loop):
            return [self._guard(piece, conditions, doubtful)]
        tests = [test for test in tests if not doubts(test)]
        if self._settle(piece, tests):
            return [piece]
        if piece.spans_less_than(self.policy.min_trips):
            return []
        for _, stretch, _ in tests:
            for point in stretch.points:
                if piece.is_past(self._known(point)) is None:
                    conditions.invariants.hoist(point.values())
                    return self._cut(piece, point, stretch.is_direct)
        return []

    def _guard(self, piece: Piece, conditions: Conditions, fits: list[Fit]) -> Piece:
        """Leave the runs in which something would wrap round to a copy that stays whole."""
        conditions.invariants.hoist(v for fit in fits for v in fit.form.values() if v is not IV)
        if is_safe := write_test(piece.loop, fits):
            under_if(piece.loop, is_safe)
            self.remarks.done.append(_remark("kept a copy for when arithmetic wraps", self.loop))
        return replace(piece, fits=frozenset(fits))

    def _settle(self, piece: Piece, tests: list[Test]) -> bool:
        """Fold the tests that come out the same throughout the piece. Were there any?"""
        known: dict[Operation, dict[int, bool]] = {}
        for op, stretch, number in tests:
            if (truth := self._truth(piece, stretch)) is not None:
                known.setdefault(op, {})[number] = truth
        for op, truths in known.items():
            if not piece.loop.contains(op):
                continue  # it went with a branch that is not taken
            if isinstance(op, affine.If):
                decide_constraints(op, [truths.get(n) for n in range(len(op.constraints or ()))])
            elif name_of(op) in EXTREMA:
                decide_extremum(op, truths[0])
            else:
                decide(op, truths[0])
        if known and self._count == 1:
            self.remarks.done.append(_remark("removed a test that the range decides", self.loop))
        return bool(known)

    def _truth(self, piece: Piece, stretch: Stretch) -> bool | None:
        has_started = self._is_past(piece, stretch.start) if stretch.start else True
        has_stopped = self._is_past(piece, stretch.stop) if stretch.stop else False
        if has_started is False or has_stopped:
            return stretch.is_negated
        return None if None in (has_started, has_stopped) else not stretch.is_negated

    def _is_past(self, piece: Piece, edge: Edge) -> bool | None:
        if piece.is_past(self._known(edge.late)):
            return True
        return False if piece.is_past(self._known(edge.early)) is False else None

    def _cut(self, piece: Piece, point: Linear, is_direct: bool) -> list[Piece]:
        if not self._may_copy(piece.loop):
            return []
        first, known = cut(piece.loop, point, is_direct), self._known(point)
        return [
            replace(piece, loop=first, highs=(*piece.highs, known)),
            replace(piece, lows=(*piece.lows, known)),
        ]

    def _known(self, form: Linear) -> Linear:
        """The form in a spelling that shows which others are a constant away from it."""
        is_signed = not self.loop.is_unsigned
        form = with_numbers(form, is_signed)
        indices = [value for value in form.values() if value.type == INDEX and is_signed]
        return form.substitute({value: self._forms.of(value) for value in indices})

    def _may_copy(self, loop: ForLoop) -> bool:
        if self._count >= MAX_PIECES:
            self._refuse(
                Refusal(f"it would fall into more than {MAX_PIECES} pieces", loop.location)
            )
            return False
        if refusal := self.budget.pay_for_copy(loop):
            self._refuse(refusal)
            return False
        self._count += 1
        return True

    def _refuse(self, refusal: Refusal) -> None:
        self.remarks.refused.append(refusal.as_remark("split the loop"))


def _remark(message: str, loop: ForLoop) -> Diagnostic:
    return Diagnostic("remark", message, loop.location)
