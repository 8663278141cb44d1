"""Running the rows of a recurrence in lanes, each row a few columns behind the one above.

    row 0   h h h v v v v v v v         h, t: the corners, which run one element at a time
    row 1   h h v v v v v v v t         v: a slanted vector moves along the strip
    row 2   h v v v v v v v t t
    row 3   v v v v v v v t t t

What a lane needs from its own row or from the row above is still in a register.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.domain import Facts
from loopwright.dialects import affine, arith
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import INDEX

from ..canonicalize import canonicalize
from ..generation.indices import as_value
from ..refusal import Refusal, ScheduleError
from ..remainder import linear_bounds, peel_remainder
from .columns import ROW_BITS, Access, find_blocks, unroll_along_rows
from .lanes import Lanes, is_vector_element
from .loop import widen_loop
from .widen import LANE_ABOVE

MAX_DELAY = ROW_BITS // 8  # a store has left its block after so many columns, whatever its type


def vectorize_wave(outer: affine.For, width: int, lag: int, memory: MemoryModel) -> None:
    """The caller knows that with this lag no lane waits for another within a step.

    It also knows that each array has one store, whose value only its own row and the next read.
    """
    inner = outer.body.terminator.previous
    if not isinstance(inner, affine.For) or not _is_plain(outer, inner):
        refusal = Refusal("it is not a rectangle of plain arithmetic", outer.location)
        raise ScheduleError(f"vectorize {outer.iv.name} as a wave", refusal)
    (start,), (end,) = linear_bounds(inner)
    full = start + lag * (width - 1)  # when the last lane joins
    strips, _ = peel_remainder(outer, width)
    builder = Builder(strips.body, location=outer.location)

    def corner(at: Builder, lower: Linear | None, upper: Linear | None) -> None:
        rows, columns = _copy_strip(at, outer, strips.iv, width)
        delay = Linear.of(rows.iv) * lag
        columns.set_range([lower - delay if lower else start], [upper - delay if upper else end])

    is_long = Constraint(end - full - MAX_DELAY)
    branch = builder.add(affine.If.build([is_long], has_else=True))
    long, short = (Builder(block, location=outer.location) for block in branch.blocks())
    corner(long, None, full)
    lanes, steps = _copy_strip(long, outer, strips.iv, width)
    steps.set_range([full], [end])
    _slant(steps, Linear.of(lanes.iv) * lag)
    corner(long, end, None)
    corner(short, None, None)
    for side in (long, short):
        side.add(affine.Yield.build([]))
    strips.finish([])

    _keep_in_registers(lanes, steps, full)
    unroll_along_rows(Lanes(lanes, may_scatter=True), width, memory)
    found = Lanes(lanes, may_scatter=True)
    widen_loop(found, width, Facts(), (), find_blocks(found, width, memory))


def _is_plain(outer: affine.For, inner: affine.For) -> bool:
    def is_plain(op: Operation) -> bool:
        if isinstance(op, arith.Elementwise):
            return not op.may_fail
        if isinstance(op, Access):
            is_fixed = not outer.defines(op.memref) and is_vector_element(op.moved_type)
            return is_fixed and is_even(op, op.subscripts)
        is_index = isinstance(op, affine.Apply) and is_even(op, op.forms)
        return is_index or op is inner or op.is_terminator or isinstance(op, arith.Constant)

    def is_even(op: Operation, forms: Sequence[Linear | None]) -> bool:
        ivs = outer.iv, inner.iv
        return all(
            form
            and all(form.stride(iv) is not None for iv in ivs)
            and all(value in ivs or not outer.defines(value) for value in form.values())
            for form in forms
        )

    stores = [op for op in outer.walk() if isinstance(op, affine.Store)]
    return (
        outer.step == inner.step == len(inner.lower) == len(inner.upper) == 1
        and not (outer.inits or inner.inits or any(map(outer.defines, inner.operands)))
        and None not in (*outer.lower, *outer.upper, *inner.lower, *inner.upper)
        and all(op.block is inner.body for op in stores)
        and all(map(is_plain, outer.walk()[1:]))
    )


def _copy_strip(
    builder: Builder, outer: affine.For, first_row: Value, height: int
) -> tuple[affine.For, affine.For]:
    rows = builder.add(affine.For.build([Linear.of(0)], [Linear.of(height)], 1, []))
    rows.location = outer.location
    inside = Builder(rows.body, location=outer.location)
    copies = {outer.iv: as_value(inside, Linear.of(first_row) + Linear.of(rows.iv))}
    *_, columns = (inside.add(op.clone(copies)) for op in outer.body.without_terminator())
    rows.finish([])
    assert isinstance(columns, affine.For)
    return rows, columns


def _slant(steps: affine.For, delay: Linear) -> None:
    users = list(steps.iv.users)
    column = as_value(Builder(steps.body, steps.body.first), Linear.of(steps.iv) - delay)
    for user in users:
        user.set_operands([column if value is steps.iv else value for value in user.operands])


def _keep_in_registers(lanes: affine.For, steps: affine.For, start: Linear) -> None:
    """Feed each load of a recent result from a shift register, which memory fills at the start."""
    canonicalize(lanes)
    lane, step = Linear.of(lanes.iv), Linear.of(steps.iv)
    accesses = [op for op in steps.body if isinstance(op, Access)]

    def place(op: Access, at_lane: Linear, at_step: Linear) -> tuple[Linear, ...]:
        moved = {lanes.iv: at_lane, steps.iv: at_step}
        return tuple(form.substitute(moved) for form in op.subscripts if form)

    def load_at(builder: Builder, op: Access, at_lane: Linear, at_step: Linear) -> Value:
        load = builder.add(affine.Load.build(op.memref, place(op, at_lane, at_step)))
        load.location, load.attributes = op.location, dict(op.attributes)
        return load.result

    recent = {
        (store.memref, place(store, lane - above, step - delay)): (store, above, delay)
        for store in accesses
        if store.is_write
        for above in (0, 1)
        for delay in range(1, MAX_DELAY)
    }
    for load in [op for op in accesses if not op.is_write]:
        if not (found := recent.get((load.memref, place(load, lane, step)))):
            continue
        (store, above, delay), here = found, Builder.before(load)
        value = store.stored
        if above:
            end = Builder.before(steps.body.terminator)
            value = end.add(Operation(LANE_ABOVE, [value, lanes.iv], [value.type])).result
        for ahead in reversed(range(delay)):
            value = steps.delayed(value, load_at(Builder.before(steps), load, lane, start + ahead))
        if above:  # the first lane's neighbour is in the last strip
            is_first = here.add(arith.CmpI.build("eq", lanes.iv, arith.constant(here, 0, INDEX)))
            edge = load_at(here, load, Linear.of(0), step)
            value = here.add(arith.Select.build(is_first.result, edge, value)).result
        load.replace([value])
