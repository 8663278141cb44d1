"""Inlining: a call gives way to the body of the function that it calls."""

from __future__ import annotations

from loopwright.dialects import func
from loopwright.dialects.symbols import lookup_symbol
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import LoopwrightError

MAX_OPS = 200_000  # a tree of calls can grow exponentially


def inline_calls(function: func.Func) -> None:
    """Inline, at any depth, each call to a function whose body is one block."""
    pending = [(op, frozenset[Operation]({function})) for op in function.walk()]
    size = len(pending)
    while pending:
        call, callers = pending.pop()
        if not isinstance(call, func.Call):
            continue
        callee = lookup_symbol(call, call.callee)
        if not isinstance(callee, func.Func) or len(callee.regions[0].blocks) != 1:
            continue
        if callee in callers:
            message = f"cannot inline @{call.callee}: it is recursive; write it as a loop"
            raise LoopwrightError(message, call.location)
        copies = _inline(call, callee)
        pending += [(op, callers | {callee}) for op in copies]
        if (size := size + len(copies)) > MAX_OPS:
            message = f"inlining the calls of @{function.symbol} takes more than {MAX_OPS} ops"
            raise LoopwrightError(message, function.location)


def _inline(call: func.Call, callee: func.Func) -> list[Operation]:
    """Returns the new ops, and those inside them."""
    builder = Builder.before(call)
    mapping = dict(zip(callee.body.arguments, call.operands, strict=True))
    copies = [builder.add(op.clone(mapping)) for op in callee.body.without_terminator()]
    call.replace([mapping[value] for value in callee.body.terminator.operands])
    return [op for copy in copies for op in copy.walk()]
