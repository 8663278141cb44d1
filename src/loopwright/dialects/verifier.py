"""Checks a program, in stages that each rely on the ones before.

First every op has the parts of its shape, blocks end well and definitions dominate their uses;
then each op keeps its own rules; last come the rules that look far from the op.
"""

from __future__ import annotations

from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.diagnostics import VerifyError, note

from .base import Memo, Op
from .dominance import dominator_tree


def verify(root: Operation) -> None:
    """Raise a VerifyError if `root`, or anything in it, breaks a rule."""
    memo: Memo = {}
    if isinstance(root, Op):
        root.shape.check(root)
    _verify_inside(root, set() if root.is_isolated else set(root.inputs()), memo)


def _verify_inside(root: Operation, visible: set[Value], memo: Memo) -> None:
    """Isolated ops, such as functions, take turns, so that each stays in the processor's cache."""
    ops: list[Op] = []
    _check_regions(root, visible, ops)
    own = [op for op in ops if not op.is_isolated]
    if isinstance(root, Op):
        own.insert(0, root)
    for op in own:
        op.verify()
    for op in own:
        op.verify_context(memo)
    for op in ops:
        if op.is_isolated:
            _verify_inside(op, set(), memo)


def _check_regions(op: Operation, visible: set[Value], ops: list[Op]) -> None:
    """Check shapes, endings and dominance, and add the registered ops met to `ops`."""
    for region in op.regions:
        for block in region.blocks:
            _check_ending(op, region, block)
        if len(region.blocks) == 1:
            visible.difference_update(_check_block(region.blocks[0], visible, ops))
        elif region.blocks:
            _check_dominance(region, visible, ops)


def _check_ending(owner: Operation, region: Region, block: Block) -> None:
    """An op that we do not know may be a terminator, and may need none in a lone block."""
    last = block.last
    if len(region.blocks) > 1 or (isinstance(owner, Op) and owner.needs_terminators):
        if last is None:
            raise owner.error("has an empty block: expect at least a terminator")
        if isinstance(last, Op) and not last.is_terminator:
            raise last.error("ends a block with no terminator")
    for successor in last.successors if last else ():
        if successor.region is not region or successor is region.blocks[0]:
            assert last
            raise last.error("may only branch within its region, and not to the entry block")


def _check_dominance(region: Region, visible: set[Value], ops: list[Op]) -> None:
    """Walk down the dominator tree, with the values defined on the way in `visible`."""
    children = dominator_tree(region)
    pending: list[Block | list[Value]] = [region.blocks[0]]
    while pending:
        item = pending.pop()
        if isinstance(item, Block):
            pending += (_check_block(item, visible, ops), *children.pop(item))
        else:
            visible.difference_update(item)
    if children:
        _check_unreachable(region, list(children), visible, ops)


def _check_unreachable(
    region: Region, blocks: list[Block], visible: set[Value], ops: list[Op]
) -> None:
    """Every block dominates one that cannot be reached."""
    reached = set(region.blocks).difference(blocks)
    defined = [value for block in reached for value in block.arguments]
    defined += [value for block in reached for op in block for value in op.results]
    visible.update(defined)
    for block in blocks:
        defined += _check_block(block, visible, ops)
    visible.difference_update(defined)


def _check_block(block: Block, visible: set[Value], ops: list[Op]) -> list[Value]:
    """Check the ops in order. What the block defines becomes visible, and is returned."""
    defined = list(block.arguments)
    visible.update(defined)
    for op in block:
        if isinstance(op, Op):
            op.shape.check(op)
            ops.append(op)
        if not visible.issuperset(op.operands):
            _check_early_uses(op, visible)
        if (op.is_terminator or op.successors) and op.next:
            raise op.error("must be the last operation in the parent block")
        if op.regions and not op.is_isolated:
            _check_regions(op, visible, ops)
        if results := op.results:
            visible.update(results)
            defined += results
    return defined


def _check_early_uses(op: Operation, visible: set[Value]) -> None:
    for number, value in enumerate(op.operands):
        if value in visible:
            continue
        isolated = next((outer for outer in op.ancestors() if outer.is_isolated), None)
        if isolated and value.block and not isolated.defines(value):
            message = f"'{op.name}' op using value defined outside the region"
            raise VerifyError(message, op.location, note("isolated by this op", isolated.location))
        if not _is_graph_edge(value, op):
            definer = value.op or (value.block and value.block.parent)
            where = note("operand defined here", definer.location if definer else None)
            raise VerifyError(f"operand #{number} does not dominate this use", op.location, where)


def _is_graph_edge(value: Value, user: Operation) -> bool:
    """Whether this is a use ahead of the definition, in a region where order has no meaning.

    MLIR allows those in a module and in an unknown op. We do unless we know both ops, so that no
    analysis can meet a cycle of definitions.
    """
    region = value.block.region if value.block else None
    if region is None or len(region.blocks) > 1:
        return False
    if isinstance(region.op, Op) and region.op.needs_terminators:
        return False
    is_inside = any(op.block is value.block for op in (user, *user.ancestors()))
    return is_inside and not (isinstance(user, Op) and isinstance(value.op, Op))
