"""Canonicalization: the rewrites that always help, applied until none is left to apply.

    %c = arith.constant 4
    %j = affine.apply (i + %c)          ->      affine.load A[i + 4]
    affine.load A[%j]

No rule changes a floating-point result, or deletes or merges an op that we do not know.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from loopwright.dialects import arith
from loopwright.dialects.affine.dialect import AffineOp
from loopwright.dialects.arith.laws import commutes
from loopwright.dialects.base import constant_of, is_pure, is_registered
from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Operation, Value

from .dead_code import remove_dead_code
from .simplify.control_flow import simplify_if, simplify_loop, simplify_parallel, simplify_region
from .simplify.maps import MapComposer, simplify_extremum
from .simplify.worklist import Worklist

Rule = Callable[[Any, Worklist], None]

# What to try on an op that does not fold, once its affine maps are composed.
RULES: dict[str, Rule] = {
    "affine.min": simplify_extremum,
    "affine.max": simplify_extremum,
    "affine.for": simplify_loop,
    "scf.for": simplify_loop,
    "affine.parallel": simplify_parallel,
    "affine.if": simplify_if,
    "scf.if": simplify_if,
    "scf.execute_region": simplify_region,
}


def canonicalize(root: Operation) -> None:
    """Simplify all inside `root`. The op itself stays as it is, and nothing leaves it."""
    worklist = Worklist(root)
    constants, maps = _ConstantPool(worklist), MapComposer(worklist)
    for op in worklist:
        if isinstance(op, AffineOp):
            maps.compose(op)
        if isinstance(op, arith.Constant):
            constants.adopt(op)
        elif not _fold(op, worklist) and op.name in RULES:
            RULES[op.name](op, worklist)
    # No rule asks whether a value is used, so removing dead code gives none of them more to do.
    remove_dead_code(root)


def fold_constants(root: Operation) -> None:
    """The light cleanup that MLIR gives a rewrite. Loops, ifs and affine maps keep their shape."""
    worklist = Worklist(root)
    constants = _ConstantPool(worklist)
    for op in worklist:
        if isinstance(op, arith.Constant):
            constants.adopt(op)
        elif not _fold(op, worklist) and isinstance(op, arith.Elementwise):
            _put_constant_last(op)
    for op in reversed(root.walk()[1:]):
        if not op.regions and is_pure(op) and not any(value.is_used for value in op.results):
            op.erase()


def _put_constant_last(op: arith.Elementwise) -> None:
    if [constant_of(operand) is not None for operand in op.operands] != [True, False]:
        return
    if isinstance(op, arith.CmpI):
        op.swap_operands()
    elif commutes(op):
        op.set_operands(op.operands[::-1])


def _fold(op: Operation, worklist: Worklist) -> bool:
    def as_value(folded: Value | Attribute) -> Value:
        if isinstance(folded, Value):
            return folded
        return worklist.insert(arith.Constant.build(folded), before=op).result

    results = op.fold()
    if results is None:
        return False
    worklist.replace(op, [as_value(folded) for folded in results])
    return True


class _ConstantPool:
    """Keeps one op for each constant, as far out as it can go, in order of first appearance."""

    def __init__(self, worklist: Worklist) -> None:
        self.worklist = worklist
        self.known: dict[Hashable, Value] = {}
        self.newest: dict[Block, Operation] = {}

    def adopt(self, constant: arith.Constant) -> None:
        home = self._home(constant)
        key = home, constant.value, frozenset(constant.attributes.items())
        if key in self.known:
            self.worklist.replace(constant, [self.known[key]])
            return
        constant.detach()
        home.insert(constant, self.newest[home].next if home in self.newest else home.first)
        self.newest[home] = constant
        self.known[key] = constant.result

    def _home(self, op: Operation) -> Block:
        """The entry of the outermost region from which `op` can take a value."""
        for parent in op.ancestors():
            # An op that we do not know may be isolated too.
            if parent is self.worklist.root or parent.is_isolated or not is_registered(parent):
                break
            op = parent
        assert op.block
        assert op.block.region
        return op.block.region.blocks[0]
