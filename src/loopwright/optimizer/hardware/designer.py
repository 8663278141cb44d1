"""Designs a function for an FPGA, nest by nest, the slowest first.

The model proposes and the scheduler decides: each design is built in a copy, and replaces what was
there only if its real schedule takes fewer cycles.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count, product
from math import inf

import islpy as isl

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import work_limit
from loopwright.analysis.extraction import extract
from loopwright.analysis.nest import loops
from loopwright.analysis.queries import outermost_loops
from loopwright.dialects import func
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError
from loopwright.targets.fpga import Fpga
from loopwright.transforms.canonicalize import canonicalize
from loopwright.transforms.cse import cse
from loopwright.transforms.draft import Trial
from loopwright.transforms.legalize import legalize
from loopwright.transforms.loop_names import name_loops
from loopwright.transforms.loopschedule.banks import split_memory
from loopwright.transforms.loopschedule.budget import within_budget
from loopwright.transforms.parallel import make_sequential
from loopwright.transforms.speculate import confine_loads, safely_read
from loopwright.transforms.wrapping import mark_wrapping

from ..normalize import normalize
from . import remarks
from .budget import limit_units
from .build import build
from .kernel import Kernel
from .model import Design, Model, cost_of
from .ports import Banks
from .shapes import AS_WRITTEN, Shape, is_kernel, kernels_in, reshape
from .timing import Timer, runs

MAX_ISL_OPERATIONS = 200_000_000  # for one nest, with all the designs that are tried for it
MAX_PAIRS = 5000  # of a store and an access to its memory, in one innermost loop
MAX_BUILDS = 4  # of one kernel, while the scheduler disappoints the model
TOLERANCE = 1.1  # by which it may do so
GAIN = 0.98  # a change must leave at most this share of the cycles, as they are an estimate


def design_for_fpga(function: func.Func, memory: MemoryModel, fpga: Fpga) -> list[Diagnostic]:
    """Change the function in place. The remarks say what was done to each nest."""
    make_sequential(function)
    name_loops(function)
    mark_wrapping(function)
    normalize(function, memory, is_circuit=True)
    limit_units(function, fpga)
    fpga = replace(fpga, library=within_budget(fpga.library, function))
    designer = _Designer(memory, fpga, _State(Banks(fpga.banks), 0))
    before = {loop: designer.timer(Banks(1)).cycles(loop) for loop in outermost_loops(function)}
    said = {loop: designer.design_nest(loop, before[loop]) for loop in _slowest_first(before)}

    counts = designer.state.banks.counts
    for whole, along in counts.items():
        top = Builder(function.body, function.body.first, function.location)
        split_memory(whole, along, whole.users, Builder.after(whole.op) if whole.op else top)
    legalize(function)
    canonicalize(function)
    cse(function)
    return [*(each for loop in before for each in said[loop]), *remarks.on_banks(function, counts)]


@dataclass(frozen=True)
class _State:
    """What has been settled so far."""

    banks: Banks
    cycles: float

    def after(self, design: Design, cycles: float) -> _State:
        return _State(self.banks.refined(design.splits), self.cycles + cycles)


@dataclass
class _Designer:
    memory: MemoryModel
    fpga: Fpga
    state: _State
    overread: Set[Value] = frozenset()  # what the nest in hand is proved to read only in range

    def timer(self, banks: Banks) -> Timer:
        return Timer(self.memory, self.fpga.library, banks.counts)

    def design_nest(self, loop: ForLoop, before: float) -> list[Diagnostic]:
        settled, location = self.state, loop.location
        self.overread = safely_read(loop, self.memory)
        is_tractable = _most_pairs(loop) <= MAX_PAIRS
        for shape in self._best_shapes(loop) if is_tractable else ():
            self.state = settled
            with _bounded(), Trial(loop) as trial:
                deeds = reshape(trial.scope, shape, self.memory, self.overread) or []
                roots = {root: _work(root) for root in kernels_in(trial.scope, self.memory)}
                done = {root: self._design_kernel(root) for root in _slowest_first(roots)}
                confine_loads(trial.scope, self.overread)
                after = self.timer(self.state.banks).cycles(trial.scope)
                if after <= GAIN * before:
                    self.state = replace(self.state, cycles=settled.cycles + after)
                    trial.adopt()
                    details = [each for root in roots for each in done[root]]
                    return [remarks.on_nest(location, before, after, deeds), *details]
        self.state = replace(settled, cycles=settled.cycles + before)
        return [remarks.left_alone(location, before if is_tractable else None)]

    def _best_shapes(self, loop: ForLoop) -> list[Shape]:
        """The one that the model likes best, and the nest's own to fall back on."""
        if is_kernel(loop):
            return [AS_WRITTEN]
        costs: dict[Shape, float] = {}
        for levels in count():
            for shape in (Shape(levels, *flags) for flags in product((False, True), repeat=2)):
                with _bounded(), Trial(loop) as trial:
                    if reshape(trial.scope, shape, self.memory, self.overread) is not None:
                        costs[shape] = self._predict(trial.scope)
            if AS_WRITTEN._replace(levels=levels) not in costs:
                break
        return list(dict.fromkeys([*sorted(costs, key=costs.__getitem__)[:1], AS_WRITTEN]))

    def _predict(self, scope: Operation) -> float:
        state, assumed, size = self.state, {}, 0
        roots = {root: _work(root) for root in kernels_in(scope, self.memory)}
        for root in _slowest_first(roots):
            for design in self._model(root, state).best_designs()[:1]:
                state = state.after(design, design.cycles * runs(root))
                assumed[root.iv] = design.cycles
                size += design.size
        return cost_of(self.state.cycles + self.timer(Banks(1)).cycles(scope, assumed), size)

    def _model(self, root: ForLoop, state: _State) -> Model:
        return Model(self._kernel(root), self.fpga, state.banks, state.cycles / (runs(root) or 1))

    def _kernel(self, root: ForLoop) -> Kernel:
        nest = extract([root], self.memory)
        return Kernel(nest, loops(*nest.body)[0], self.fpga.library)

    def _design_kernel(self, root: ForLoop) -> list[Diagnostic]:
        model, times = self._model(root, self.state), runs(root) or 1
        measured = self.timer(self.state.banks).cycles(root)
        least, best = inf, None
        with ExitStack() as trials:
            for design in model.best_designs()[:MAX_BUILDS]:
                if model.cost(design) * times * TOLERANCE > least:
                    break
                with _bounded():
                    trial = trials.enter_context(Trial(root))
                    assert isinstance(trial.copy, ForLoop)
                    nest = extract([trial.copy], self.memory)
                    build(trial.scope, nest, design.layout, self.overread)
                    cycles = self.timer(self.state.after(design, 0).banks).cycles(trial.scope)
                    cost = cost_of(self.state.cycles + cycles, design.size)
                    if cycles <= GAIN * measured and cost < least:
                        least, best = cost, (trial, design, cycles)
            if not best:
                self.state = replace(self.state, cycles=self.state.cycles + measured)
                return []
            trial, design, cycles = best
            trial.adopt()
        self.state = self.state.after(design, cycles)
        return [remarks.on_kernel(root.location, design)]


@contextmanager
def _bounded() -> Iterator[None]:
    """A trial that is refused, or that takes isl too long, is simply given up."""
    with suppress(LoopwrightError, isl.Error), work_limit(MAX_ISL_OPERATIONS):
        yield


def _most_pairs(root: ForLoop) -> int:
    def pairs(loop: ForLoop) -> int:
        accesses = [op for op in loop.walk() if isinstance(op, MemoryAccess)]
        uses = Counter(op.memref for op in accesses)
        return sum(uses[op.memref] for op in accesses if op.is_write)

    return max(
        pairs(op) for op in root.walk() if isinstance(op, ForLoop) and not outermost_loops(op)
    )


def _work(root: ForLoop) -> float:
    return sum(
        runs(op.body.terminator) * len(list(op.body))
        for op in root.walk()
        if isinstance(op, ForLoop)
    )


def _slowest_first(cycles: Mapping[ForLoop, float]) -> list[ForLoop]:
    return sorted(cycles, key=lambda loop: -cycles[loop])
