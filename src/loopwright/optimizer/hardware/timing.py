"""The cycles that a piece of IR would take, from the schedules that its loops would really get."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.forms import Forms
from loopwright.analysis.queries import holds_loops, is_innermost
from loopwright.dialects import affine, scf
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear
from loopwright.scheduling.solve import solve
from loopwright.targets.operators import OperatorLibrary
from loopwright.transforms.draft import Trial
from loopwright.transforms.loopschedule.banks import split_memory
from loopwright.transforms.loopschedule.convert import check_pipelining
from loopwright.transforms.loopschedule.hardware import Hardware
from loopwright.transforms.loopschedule.model import model_of
from loopwright.transforms.loopschedule.straighten import straighten

TYPICAL_SIZE = 100  # assumed of a bound that is an argument
TYPICAL_ROW = 8  # assumed of a range that is read from memory
SAMPLES = 8  # of the iterations of a loop on which the ranges inside it depend

Point = Mapping[Value, Linear]  # the variables of the loops around
Cost = Callable[[Point], float]


@dataclass(frozen=True)
class Timer:
    memory: MemoryModel
    library: OperatorLibrary
    banks: Mapping[Value, Sequence[int]] = field(default_factory=dict)

    def cycles(self, op: Operation, assumed: Mapping[Value, float] | None = None) -> float:
        """Of all runs of `op`. `assumed` are those of one run of some loops, by their variables."""
        with Trial(op) as trial:
            for whole, counts in self.banks.items():
                self._split(trial.scope, trial.copies.get(whole, whole), counts)
            known = {trial.copies[iv]: cycles for iv, cycles in (assumed or {}).items()}
            return _in_all(op, self._of_block(trial.block, known))

    def _split(self, scope: Operation, whole: Value, counts: Sequence[int]) -> None:
        if users := [user for user in whole.users if scope.contains(user)]:
            first = scope.regions[0].blocks[0].first
            assert first
            is_own = whole.op and scope.defines(whole)
            place = Builder.after(whole.op) if whole.op and is_own else Builder.before(first)
            split_memory(whole, counts, users, place)

    def _of_block(self, block: Block, known: Mapping[Value, float]) -> Cost:
        """Straight code, of one cycle at least, stands ahead of each loop and branch."""
        costs, straight, fixed = list[Cost](), list[Operation](), 0
        for op in block.without_terminator():
            if holds_loops(op):
                fixed += self._of_straight_code(straight)
                costs.append(self._of_control(op, known))
                straight = []
            else:
                straight.append(op)
        fixed += self._of_straight_code(straight) if straight else 0
        return lambda point: fixed + sum(cost(point) for cost in costs)

    def _of_control(self, op: Operation, known: Mapping[Value, float]) -> Cost:
        if isinstance(op, ForLoop) and op.iv in known:
            return partial(_constant, known[op.iv])
        if isinstance(op, affine.For | scf.For) and is_innermost(op) and not check_pipelining(op):
            return self._of_pipeline(op)
        values = _Values(op) if isinstance(op, ForLoop) else None
        parts = [self._of_block(block, known) for block in op.blocks()]
        if values:
            return partial(values.total, cost=parts[0])
        if isinstance(op, scf.While):
            return lambda point: TYPICAL_ROW * sum(part(point) for part in parts)
        return lambda point: max(part(point) for part in parts)

    def _of_pipeline(self, loop: affine.For | scf.For) -> Cost:
        values = _Values(loop)
        problem = model_of(straighten(loop, self.memory), self.library).problem
        solution = solve(problem, use_exact=False)
        solution = solution if solution.is_ii_optimal else solve(problem)
        ii = solution.schedule.ii or 1

        def cost(point: Point) -> float:
            trips = len(values.at(point))
            return trips and (trips - 1) * ii + max(solution.latency, ii)

        return cost

    def _of_straight_code(self, ops: Sequence[Operation]) -> int:
        """Each op as soon as its operands and its port are free."""
        plain = [inner for op in ops for inner in op.walk()]
        hardware, ready, used = (
            Hardware(self.library, plain),
            dict[object, int](),
            Counter[object](),
        )
        length = 1
        for op in plain:
            start = max((ready.get(value, 0) for value in op.operands), default=0)
            task = hardware.task(op)
            if isinstance(op, MemoryAccess):
                start = max(start, ready.get(op.memref, 0))
            while task and any(used[each, start] >= each.limit for each in task.resources):
                start += 1
            used.update((each, start) for each in (task.resources if task else ()))
            end = start + (task.operator.latency if task else 0)
            is_store = isinstance(op, MemoryAccess) and op.is_write
            ready |= dict.fromkeys(op.operands[1:2] if is_store else op.results, end)
            length = max(length, end + (not is_store))
        return length


def is_data(value: Value) -> bool:
    """Whether a value in a bound is one that a loop computes, and so no size."""
    return value.op is not None and any(isinstance(op, ForLoop) for op in value.op.ancestors())


def runs(op: Operation) -> float:
    """How often an op runs in one call of its function."""
    return _in_all(op, partial(_constant, 1))


def mean_trips(loop: ForLoop) -> float:
    return runs(loop.body.terminator) / (runs(loop) or 1)


def _in_all(op: Operation, cost: Cost) -> float:
    for outer in op.ancestors():
        if isinstance(outer, ForLoop):
            cost = partial(_Values(outer).total, cost=cost)
    return cost({})


def _constant(cycles: float, point: Point) -> float:
    return cycles


class _Values:
    """Those of a loop's variable."""

    def __init__(self, loop: ForLoop) -> None:
        forms = Forms()
        self.variable, self.range = loop.iv, forms.range(loop)
        inside = (forms.range(op) for op in loop.walk()[1:] if isinstance(op, ForLoop))
        bounds = [form for each in inside if each for form in (*each.lower, *each.upper)]
        self.is_uniform = not any(loop.iv in form.values() for form in bounds)

    def at(self, point: Point) -> range:
        bounds = [*self.range.lower, *self.range.upper] if self.range else []
        unknown = [value for form in bounds for value in form.values() if value not in point]
        if not self.range or any(map(is_data, unknown)):
            return range(TYPICAL_ROW)
        known = {**dict.fromkeys(unknown, Linear.of(TYPICAL_SIZE)), **point}
        lower = max(form.substitute(known).constant for form in self.range.lower)
        upper = min(form.substitute(known).constant for form in self.range.upper)
        if unknown and upper <= lower:  # both are arguments
            upper = lower + TYPICAL_SIZE // self.range.step
        return range(lower, upper, self.range.step)

    def total(self, point: Point, cost: Cost) -> float:
        if not (values := self.at(point)):
            return 0
        count = 1 if self.is_uniform else min(len(values), SAMPLES)
        samples = [values[(2 * n + 1) * len(values) // (2 * count)] for n in range(count)]
        costs = [cost({**point, self.variable: Linear.of(value)}) for value in samples]
        return sum(costs) * len(values) / count
