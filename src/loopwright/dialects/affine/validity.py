"""Which values may be the symbols and the dims of an affine map.

A symbol has one value throughout an affine scope, such as a function. A dim is an affine function
of symbols and of the induction variables of affine loops.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import IndexType, MemRefType

from ..base import Op, constant_int, is_pure
from ..registry import find_dialect

# A rule gives the values that must hold for a value to hold, or None if it does not.
Rule = Callable[[Value], Sequence[Value] | None]

_INDEX_ARITHMETIC = ("affine.apply", "affine.delinearize_index", "affine.linearize_index")
_DIVISIONS = ("arith.divsi", "arith.divui", "arith.ceildivsi", "arith.ceildivui")


def is_valid_symbol(value: Value, at: Operation) -> bool:
    return Validity(scope_of(at)).is_symbol(value)


def is_valid_dim(value: Value, at: Operation) -> bool:
    return Validity(scope_of(at)).is_dim(value)


def scope_of(op: Operation) -> Operation | None:
    return next(filter(_is_scope, op.ancestors()), None)


class Validity:
    """MLIR 22's rules within one scope. It remembers its answers, so do not change the program.

    MLIR knows ops that we do not, and some of them are pure. To read all that it reads, the
    verifier gives those the benefit of the doubt: it is `trusting`. Transformations are not.
    """

    def __init__(self, scope: Operation | None, *, trusting: bool = False) -> None:
        self._scope = scope
        self._trusting = trusting
        self._symbols: dict[Value, bool] = {}
        self._dims: dict[Value, bool] = {}

    def is_symbol(self, value: Value) -> bool:
        return self._symbols.get(value) or _solve(value, self._symbol_rule, self._symbols)

    def is_dim(self, value: Value) -> bool:
        return self._dims.get(value) or _solve(value, self._dim_rule, self._dims)

    def _symbol_rule(self, value: Value) -> Sequence[Value] | None:
        if not isinstance(value.type, IndexType):
            return None
        if self._is_top_level(value):
            return ()
        op = value.op
        if op is None or op.regions:
            return None
        if not isinstance(op, Op):
            is_trusted = self._trusting and find_dialect(op.name.partition(".")[0])
            return [x for x in op.operands if not self._is_top_level(x)] if is_trusted else None
        if op.name == "memref.dim":
            return () if self._is_top_level(op.operands[0]) else _extent_sources(op)
        may_trap = op.name in _DIVISIONS and op.may_fail
        return op.operands if is_pure(op) and not may_trap else None

    def _dim_rule(self, value: Value) -> Sequence[Value] | None:
        if _is_induction_variable(value) or self.is_symbol(value):
            return ()
        op = value.op
        return op.operands if op and op.name in _INDEX_ARITHMETIC else None

    def _is_top_level(self, value: Value) -> bool:
        if (block := value.block) and _is_scope(block.parent):
            return True
        scope = self._scope
        return scope is not None and not scope.is_isolated and not scope.defines(value)


def _solve(goal: Value, rule: Rule, known: dict[Value, bool]) -> bool:
    """Chains of definitions can be long, so this keeps its own stack."""
    pending = [goal]
    while pending:
        value = pending.pop()
        if value in known:
            continue
        needs = rule(value)
        if not needs:
            known[value] = needs is not None
        elif open_ := [need for need in needs if need not in known]:
            pending += (value, *open_)
        else:
            known[value] = all(known[need] for need in needs)
    return known[goal]


def _is_scope(op: Operation | None) -> bool:
    return isinstance(op, Op) and op.is_affine_scope


def _is_induction_variable(value: Value) -> bool:
    loop = value.owner.parent if isinstance(value.owner, Block) else None
    if loop is None:
        return False
    return loop.name == "affine.parallel" or (loop.name == "affine.for" and value.index == 0)


def _extent_sources(dim: Operation) -> Sequence[Value] | None:
    """The value, if it is not a constant, that gave a memref the extent that `dim` asks for."""
    maker, axis = dim.operands[0].op, constant_int(dim.operands[1])
    while maker and maker.name == "memref.cast":
        maker = maker.operands[0].op
    if maker is None or maker.name not in ("memref.alloc", "memref.view", "memref.subview"):
        return None
    type_ = maker.result.type
    if not isinstance(type_, MemRefType) or axis is None or not 0 <= axis < type_.rank:
        return None
    if type_.shape[axis] is not None:
        return ()
    assert isinstance(maker, Op)
    if maker.name == "memref.view":
        sizes = maker.operands[2:]
    else:
        sizes = maker.segment(2 if maker.name == "memref.subview" else 0)
    position = type_.shape[:axis].count(None)
    return sizes[position : position + 1]
