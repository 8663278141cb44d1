"""Removing the branches that a known condition decides, and putting two versions under an `if`."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from loopwright.dialects import affine, scf
from loopwright.dialects.base import is_speculatable, types_of
from loopwright.dialects.control import Conditional
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint

from .scalars import boolean, is_tile, is_tile_op, name_of, number_of, width_of

LOGIC = ("andi", "ori", "xori")


def is_branch(op: Operation) -> bool:
    """Whether the op is an `if`, or a select with one condition for all lanes."""
    return isinstance(op, Conditional) or (
        name_of(op) == "select" and width_of(op.operands[0]) == 1
    )


def decide(comparison: Operation, truth: bool, only: Collection[Operation] | None = None) -> None:
    """Make a comparison a constant, and fold what follows from that, or else `only` these ifs."""
    constant = boolean(Builder.before(comparison), truth, comparison.result.type)
    inputs = comparison.operands
    comparison.replace([constant])
    _fold_users([constant], only)
    _sweep(inputs)


def decide_extremum(op: Operation, is_first: bool) -> None:
    inputs = op.operands
    op.replace([inputs[0 if is_first else 1]])
    _sweep(inputs)


def assume(loop: Operation, condition: Value, truth: bool) -> None:
    """Fold what follows inside a loop from the truth of a condition from outside."""
    constant = boolean(Builder.before(loop), truth, condition.type)
    for user in condition.users:
        if loop.contains(user):
            user.set_operands([constant if v is condition else v for v in user.operands])
    _fold_users([constant])


def decide_constraints(op: affine.If, truths: Sequence[bool | None]) -> None:
    """Drop the constraints whose truth is known, and the `if` with them if that decides it."""
    inputs = op.operands
    if False in truths or None not in truths:
        _fold_users(_take_branch(op, False not in truths))
    else:
        pairs = zip(op.constraints or (), truths, strict=True)
        simpler = affine.If.build([constraint for constraint, truth in pairs if truth is None])
        op.properties = simpler.properties
        op.set_operands(simpler.operands)
        simpler.erase()
    _sweep(inputs)


def under_if(loop: Operation, condition: Value | Sequence[Constraint]) -> Operation:
    """Run the loop if the condition holds, and otherwise a copy of it, which is returned."""
    types = types_of(loop.results)
    branch: Conditional
    if not isinstance(condition, Value):
        branch = affine.If.build(condition, types, True)
    elif is_tile(condition.type):
        from loopwright.dialects import cuda_tile

        branch = cuda_tile.If.build(condition, types, True)
    else:
        branch = scf.If.build(condition, types, True)
    Builder.before(loop).add(branch)
    for old, new in zip(loop.results, branch.results, strict=True):
        old.replace_uses(new)
    copy = loop.clone()
    for block, version in zip(branch.blocks(), (loop, copy), strict=True):
        inside = Builder(block, location=loop.location)
        inside.add(version)
        inside.add(branch.yield_op.build(version.results))
    return copy


def _fold_users(values: Iterable[Value], only: Collection[Operation] | None = None) -> None:
    pending = list(values)
    while pending:
        value = pending.pop()
        if width_of(value) != 1 or (truth := number_of(value)) is None:
            continue
        for user in value.users:
            # A user has no operands left if it was erased along with an earlier one.
            if value in user.operands and (only is None or user in only):
                inputs = user.operands
                pending += _fold(user, value, bool(truth))
                _sweep(inputs)
        _sweep([value])


def _fold(op: Operation, known: Value, truth: bool) -> Sequence[Value]:
    """Replace an op that a known operand decides. Returns the values that stand for it."""
    if isinstance(op, Conditional):
        return _take_branch(op, truth)
    name, (first, *others) = name_of(op), op.operands
    if name == "select" and first is known:
        result = others[0 if truth else 1]
    elif name in LOGIC:
        other = others[0] if first is known else first
        if name != "xori":
            result = other if truth == (name == "andi") else known
        elif (number := number_of(other)) is not None:
            result = boolean(Builder.before(op), truth != number, known.type)
        elif truth:
            return ()
        else:
            result = other
    else:
        return ()
    op.replace([result])
    return [result]


def _take_branch(op: Conditional, truth: bool) -> Sequence[Value]:
    """Put one branch in the place of the `if`. Returns the values that it yields."""
    block = op.then_block if truth else op.else_block
    builder = Builder.before(op)
    for inner in block.without_terminator() if block else ():
        builder.add(inner)
    if block and is_tile_op(block.terminator, "Exit"):
        exit_ = builder.add(block.terminator)
        while exit_.next:  # never reached now
            exit_.next.erase()
        return ()
    yielded = block.terminator.operands if block else ()
    op.replace(yielded)
    return yielded


def _sweep(values: Iterable[Value]) -> None:
    """Erase the arithmetic that served only what has just gone."""
    pending = list(values)
    while pending:
        op = pending.pop().op
        if not (op and op.block) or op.regions or any(result.is_used for result in op.results):
            continue
        if is_speculatable(op):
            pending += op.operands
            op.erase()
