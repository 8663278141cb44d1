"""What translation needs to know about a program as a whole."""

from __future__ import annotations

import math
from graphlib import CycleError, TopologicalSorter

from loopwright.dialects import affine, builtin, func, memref
from loopwright.dialects.base import MemoryAccess
from loopwright.dialects.loops import ForLoop
from loopwright.dialects.symbols import symbol_of
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import MemRefType

# Counted in ops. A loop need not poll if it makes few trips, or one pass over memory, with a
# small body. That covers the loops that LLVM may vectorize, which a poll would prevent.
SMALL_BODY = 2000
FEW_TRIPS = 1 << 20


class Facts:
    """The functions that an entry reaches, where its memrefs flow, and how long its loops run."""

    def __init__(self, entry: func.Func) -> None:
        module = entry.parent
        assert isinstance(module, builtin.Module)
        self.symbols = {symbol_of(op): op for op in module.body}
        self.callers: dict[func.Func, list[func.Call]] = {entry: []}
        self._global_uses: dict[str, list[Value]] = {}
        self._work: dict[Operation, float] = {}
        try:
            callees_first = list(TopologicalSorter(self._explore(entry)).static_order())
        except CycleError:
            callees_first = []
        self.is_recursive = not callees_first
        for function in callees_first:
            self._estimate(function)

    def callee(self, call: func.Call) -> func.Func:
        function = self.symbols[call.callee]
        assert isinstance(function, func.Func)
        return function

    def _explore(self, entry: func.Func) -> dict[func.Func, list[func.Func]]:
        callees: dict[func.Func, list[func.Func]] = {}
        pending = [entry]
        while pending:
            callees[function := pending.pop()] = []
            for op in function.walk():
                if isinstance(op, memref.GetGlobal):
                    self._global_uses.setdefault(op.symbol, []).append(op.result)
                elif isinstance(op, func.Call):
                    callees[function].append(callee := self.callee(op))
                    if callee not in self.callers:
                        pending.append(callee)
                    self.callers.setdefault(callee, []).append(op)
        return callees

    # Memory

    def may_write(self, *roots: Value) -> bool:
        """Whether anything may be written through these memrefs."""
        return any(
            effect.kind == "write" and effect.memref is value
            for value in self._flow(*roots)
            for user in value.users
            for effect in user.effects()
        )

    def may_write_global(self, symbol: str) -> bool:
        return self.may_write(*self._global_uses[symbol])

    @property
    def has_state(self) -> bool:
        """Whether one call can leave something behind for the next."""
        return any(map(self.may_write_global, self._global_uses))

    def may_escape(self, root: Value) -> bool:
        """Whether a memref may be used after control has left the block that defines it."""
        return any(
            user.is_terminator or self._is_elsewhere(user, root)
            for value in self._flow(root)
            for user in value.users
        )

    @staticmethod
    def _is_elsewhere(user: Operation, root: Value) -> bool:
        """Whether `user` lies in another block of the region that defines `root`."""
        home = root.block
        if not (home and home.region and len(home.region.blocks) > 1):
            return False
        blocks = (op.block for op in (user, *user.ancestors()))
        return any(block and block.region is home.region and block is not home for block in blocks)

    def _flow(self, *roots: Value) -> set[Value]:
        """Every memref that may be one of `roots`, or a view of one."""
        found, pending = set(roots), list(roots)
        while pending:
            value = pending.pop()
            for user in value.users:
                for target in self._targets(user, value):
                    if isinstance(target.type, MemRefType) and target not in found:
                        found.add(target)
                        pending.append(target)
        return found

    def _targets(self, user: Operation, value: Value) -> list[Value]:
        """The values to which an op may pass one of its operands."""
        positions = [i for i, operand in enumerate(user.operands) if operand is value]
        if isinstance(user, func.Call):
            callee = self.callee(user)
            return [] if callee.is_declaration else [callee.body.arguments[i] for i in positions]
        if isinstance(user, func.Return):
            assert isinstance(user.parent, func.Func)
            return [call.results[i] for call in self.callers[user.parent] for i in positions]
        if user.successors:
            return [argument for block in user.successors for argument in block.arguments]
        owner = user.parent if user.is_terminator and user.parent else user
        return [*owner.results, *(value for block in owner.blocks() for value in block.arguments)]

    # Time

    def must_poll(self, loop: Operation) -> bool:
        """Whether a loop may run so long that it has to look for the order to stop."""
        if not isinstance(loop, ForLoop):
            return True
        if sum(map(self._estimate, loop.body)) > SMALL_BODY:
            return True
        return _most_trips(loop) > FEW_TRIPS and not _walks_memory(loop)

    def _estimate(self, op: Operation) -> float:
        """A bound on the ops that `op` executes, which may be infinite."""
        if isinstance(op, func.Call):
            return self._work.get(self.callee(op), math.inf)
        if isinstance(op, memref.Copy | memref.Alloc | memref.Alloca):
            type_ = (op.results or op.operands)[0].type
            shape = type_.shape if isinstance(type_, MemRefType) else (None,)
            return math.prod(math.inf if size is None else size + 1.0 for size in shape)
        if isinstance(op, affine.DmaStart | memref.DmaStart):
            return math.inf
        if not op.regions:
            return 1
        if op not in self._work:
            body = 1 + sum(self._estimate(inner) for block in op.blocks() for inner in block)
            self._work[op] = body * _most_trips(op)
        return self._work[op]


_RUN_ONCE = {"func.func", "affine.if", "scf.if", "scf.index_switch", "scf.execute_region"}


def _most_trips(op: Operation) -> float:
    """A bound, of one at least, on how often an op runs its regions."""
    if not isinstance(op, ForLoop):
        is_straight = all(len(region.blocks) <= 1 for region in op.regions)
        return 1 if op.name in _RUN_ONCE and is_straight else math.inf
    spans = [
        (upper - lower).as_constant for lower in op.lower if lower for upper in op.upper if upper
    ]
    span = min((span for span in spans if span is not None), default=math.inf)
    return max(1, span / max(op.constant_step or 1, 1))


def _walks_memory(loop: ForLoop) -> bool:
    return any(
        subscript and subscript.stride(loop.iv)
        for op in loop.walk()
        if isinstance(op, MemoryAccess)
        for subscript in op.subscripts
    )
