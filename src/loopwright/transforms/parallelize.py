"""Finding the loops whose iterations are independent, and making them `affine.parallel`."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.carried import reduction_in
from loopwright.analysis.dependence import Dependence, carried_dependences
from loopwright.analysis.domain import Domain, Facts
from loopwright.analysis.queries import outermost_loops
from loopwright.analysis.statement import Access, Temporary
from loopwright.dialects import affine, arith, scf
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.reductions import identity
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic
from loopwright.ir.linear import Constraint
from loopwright.ir.types import FloatType, IntegerType

from .draft import drafted
from .limits import within_limits
from .parallel import make_parallel
from .refusal import Refusal, ScheduleError, carrying
from .reschedule import named_bounds, read_loop
from .scalar_replace import replace_scalars

ACTION = "parallelize this loop"

# MLIR 22 rejects an affine.parallel that reduces arith's types by any other kind.
PORTABLE_KINDS = ("addi", "muli", "andi", "ori", "addf", "mulf", "maximumf", "minimumf")


class Parallelizer:
    """`max_nested` limits how many parallel loops may stand one inside the other.

    %sum = for i iter_args(%s = %start):        %total = parallel i reduce("addi"):
        yield %s + A[i]                   ->        yield A[i]
                                                %sum = %start + %total
    """

    def __init__(self, memory: MemoryModel, reductions: bool, max_nested: int | None) -> None:
        self.memory = memory
        self.allows_reductions = reductions
        self.max_nested = max_nested
        self.facts = Facts()

    def run(self, root: Operation, nested: int = 0) -> Iterator[Diagnostic]:
        """Convert the loops in `root`, and say why each of the others has to stay."""
        for loop in outermost_loops(root):
            around = sum(isinstance(outer, affine.Parallel) for outer in loop.ancestors())
            if self.max_nested is not None and nested + around >= self.max_nested:
                continue
            with named_bounds(loop):
                yield from self._visit(loop, nested)

    def is_independent(self, loop: ForLoop) -> bool:
        """Whether no iteration depends on another through memory. Nothing changes."""
        try:
            with within_limits(loop, ACTION):
                return not any(self._dependences(loop))
        except ScheduleError:
            return False

    def _visit(self, loop: ForLoop, nested: int) -> Iterator[Diagnostic]:
        proved = None
        try:
            if isinstance(loop, affine.For):
                proved = self._prove(loop)
        except ScheduleError as error:
            yield error.as_remark()
        # Inner loops are judged first, while the range of this one still tells about them.
        yield from self.run(proved or loop, nested + bool(proved))
        if proved:
            _convert(proved)

    def _prove(self, loop: affine.For) -> affine.For:
        """The loop, or a version that carries in values what it accumulated in memory."""
        if refusal := self._check_carried_values(loop):
            raise ScheduleError(ACTION, refusal)
        totals = set()
        with within_limits(loop, ACTION):
            for found in self._dependences(loop):
                if not (self.allows_reductions and _is_total(found, loop)):
                    raise _refused(found, loop)
                totals.update(_memrefs(found))
            return self._with_totals_carried(loop, totals) if totals else loop

    def _with_totals_carried(self, loop: affine.For, totals: set[Value]) -> affine.For:
        with drafted([loop], loop.results) as block:
            builder = Builder(block, location=loop.location)
            copy = builder.add(loop.clone())
            builder.add(scf.Yield.build(copy.results))
            assert block.parent
            replace_scalars(block.parent, self.memory, only=totals)
            if refusal := self._check_carried_values(copy):
                raise ScheduleError(ACTION, refusal)
            for found in self._dependences(copy):
                raise _refused(found, copy)
        return copy

    def _check_carried_values(self, loop: affine.For) -> Refusal | None:
        if loop.inits and not self.allows_reductions:
            return Refusal("it carries a value, and reductions were not asked for", loop.location)
        for slot, carried in enumerate(loop.iter_args):
            name = carried.name or "a carried value"
            if not (reduction := reduction_in(loop, slot)):
                cause = f"{name} is not a reduction whose terms may come in any order"
                return Refusal(cause, loop.location)
            is_scalar = isinstance(carried.type, IntegerType | FloatType)
            if reduction.kind not in PORTABLE_KINDS or not is_scalar:
                cause = f"an affine.parallel cannot reduce {name} by {reduction.kind} on its type"
                return Refusal(cause, reduction.steps[0].location)
        return None

    def _dependences(self, loop: ForLoop) -> Iterator[Dependence]:
        """Those that the loop carries through memory that its iterations share."""
        nest, root = read_loop(loop, self.memory, ACTION)
        known = [Constraint(form) for form in self.facts.domain(loop.block).inequalities()]
        context = Domain(nest.parameters).where(known).points.params()
        for found in carried_dependences(nest, root):
            if _is_private(found.source_access, loop) or _is_private(found.target_access, loop):
                continue
            if possible := found.restricted(found.pairs.intersect_params(context)):
                yield possible


def _is_private(access: Access, loop: ForLoop) -> bool:
    """Temporaries hold carried values, which are checked apart, or else one iteration's values."""
    return isinstance(access.buffer, Temporary) or access.is_private_to(loop)


def _is_total(found: Dependence, loop: affine.For) -> bool:
    """Whether the dependence is through one element that all iterations add to."""
    return found.is_reduction and not any(
        loop.defines(value) for form in found.source_access.forms for value in form.values()
    )


def _memrefs(found: Dependence) -> list[Value]:
    ops = found.source_access.op, found.target_access.op
    return [op.memref for op in ops if isinstance(op, MemoryAccess)]


def _refused(found: Dependence, loop: affine.For) -> ScheduleError:
    return ScheduleError(ACTION, carrying(found, loop.iv.name or "it", loop.location))


def _convert(loop: affine.For) -> None:
    """Each iteration starts from the identity, and the initial values come in after the loop."""
    kinds, ahead = [], Builder.before(loop)
    for slot, (carried, result) in enumerate(zip(loop.iter_args, loop.results, strict=True)):
        reduction = reduction_in(loop, slot)
        assert reduction
        kind, (first, *_) = reduction
        kinds.append(kind)
        total = Builder.after(loop).add(first.clone())
        result.replace_uses(total.result)
        total.set_operands([loop.inits[slot], result])
        if carried in first.operands:
            first.replace([operand for operand in first.operands if operand is not carried])
        if carried.is_used:
            start = identity(kind, carried.type)
            carried.replace_uses(arith.constant(ahead, start, carried.type))
    make_parallel(loop, kinds)
