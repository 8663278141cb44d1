"""Making a failing case small: drop steps and ops, for as long as it fails in the same way."""

from dataclasses import replace

import loopwright as lw
from loopwright.dialects import parse, to_text, verify
from loopwright.dialects.base import is_pure
from loopwright.dialects.control import Conditional


def shrink(case, fails, attempts=300):
    """`fails(case)` says whether a candidate will do. It is asked at most `attempts` times."""
    position, misses = 0, 0
    while attempts and misses < len(edits := _edits(case)):
        candidate = edits[position % len(edits)]()
        attempts -= bool(candidate)
        if candidate and fails(candidate):
            case, misses = candidate, 0
        else:
            position, misses = position + 1, misses + 1
    return case


def _edits(case):
    steps, ops = case.steps or (), parse(case.program.text).walk()
    edits = [lambda i=i: replace(case, steps=steps[:i] + steps[i + 1 :]) for i in range(len(steps))]
    # Whole loops and stores go first, as much else goes with them.
    for i in sorted(range(len(ops)), key=lambda i: bool(ops[i].results and not ops[i].regions)):
        edits += [lambda i=i, edit=edit: _edited(case, i, edit) for edit in _ways(ops[i])]
    return edits


def _ways(op):
    if op.is_terminator or op.is_isolated:
        return
    if not any(result.is_used for result in op.results):
        yield lambda op: op.erase()
    if isinstance(op, Conditional):
        yield from (lambda op, side=side: _inline(op, side) for side in range(len([*op.blocks()])))
    elif op.regions and op.results:
        yield lambda op: op.replace(op.operands[-len(op.results) :])
    elif len(op.results) == 1 and str(op.result.type) != "index":
        for i, operand in enumerate(op.operands):
            if operand.type == op.result.type:
                yield lambda op, i=i: op.replace([op.operands[i]])


def _inline(branch, side):
    block = [*branch.blocks()][side]
    for op in block.without_terminator():
        branch.block.insert(op.detach(), branch)
    branch.replace(block.terminator.operands)


def _edited(case, position, edit):
    module = parse(case.program.text)
    try:
        edit(module.walk()[position])
        for op in reversed(module.walk()):
            is_idle = op.results and not any(result.is_used for result in op.results)
            if is_idle and (is_pure(op) or op.name.endswith(".load")):
                op.erase()
        verify(module)
    except (lw.LoopwrightError, ValueError):
        return None
    text = to_text(module, local_scope=True, keep_names=True)
    return replace(case, program=replace(case.program, text=text))
