"""Calls, branches, conditionals and sequential loops."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.backends import calling
from loopwright.dialects import affine, cf, func, scf
from loopwright.dialects.base import types_of
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation
from loopwright.transforms.annotations import FALLBACK

from ..translator import DEPTH, Rule, Translator, invoke, kinds_of
from ..writer import Index, Label, Operand, Span, literal
from .affine import apply_map, condition_of
from .floats import call_libm

# Calls


def _call(code: Translator, op: func.Call) -> None:
    callee, arguments = code.facts.callee(op), code.parts(op.operands)
    if callee.is_declaration:
        if not calling.is_libm(callee):
            raise calling.no_body(op, op.callee)
        code.bind(op.results, [call_libm(code, op.callee, arguments)])
        return
    code.check(code.compare("slt", DEPTH, calling.MAX_CALL_DEPTH), op, calling.too_deep)
    symbol, kinds = code.program.symbol(callee), kinds_of(types_of(op.results))
    has_ended, *results = invoke(code, symbol, code.indices.add(DEPTH, 1), arguments, kinds)
    code.go_on_if(has_ended)
    code.bind(op.results, results)


def _assert(code: Translator, op: cf.Assert) -> None:
    code.check(code.operand(op.operands[0]), op, calling.assertion_failed, op.message)


# Choices


def _dispatch(code: Translator, flag: Operand, cases: Sequence[int], count: int) -> list[Label]:
    """Go to one of `count` new blocks: the first unless `flag` is among the `cases` of the rest."""
    default, *labels = [code.label() for _ in range(count)]
    targets = dict(reversed(list(zip(cases, labels, strict=True))))  # the first of equal cases
    table = " ".join(
        f"{literal(flag.kind, n)}, label %{label.name}" for n, label in targets.items()
    )
    code.do(f"switch {flag}, label %{default.name} [{table}]")
    return [default, *labels]


def _fork(code: Translator, condition: Operand) -> list[Label]:
    then, otherwise = code.label(), code.label()
    code.branch(condition, (then, ()), (otherwise, ()))
    return [then, otherwise]


def _branch(code: Translator, op: cf.Branch) -> None:
    """Each edge gets a block of its own, since two may take different values to one place."""
    if isinstance(op, cf.Jump):
        code.jump(code.labels[op.successors[0]], code.parts(op.operands))
        return
    flag = code.operand(op.operands[0])
    if isinstance(op, cf.Switch):
        edges = _dispatch(code, flag, op.cases, len(op.successors))
    else:
        edges = _fork(code, flag)
    for edge, block, values in zip(edges, op.successors, op.successor_operands, strict=True):
        code.start(edge)
        code.jump(code.labels[block], code.parts(values))


def _alternatives(code: Translator, op: Operation, labels: Sequence[Label]) -> None:
    """Each region of an op starts at its label, and they meet again with the op's results."""
    types = types_of(op.results)
    done = code.label(kinds_of(types))
    for label, region in zip(labels, op.regions, strict=True):
        code.start(label)
        code.jump(done, code.region(region, (), types) if region.blocks else ())
    code.bind(op.results, code.start(done))


def _if(code: Translator, op: affine.If | scf.If) -> None:
    condition = condition_of(code, op) if isinstance(op, affine.If) else code.operand(op.condition)
    _alternatives(code, op, _fork(code, condition))


def _index_switch(code: Translator, op: scf.IndexSwitch) -> None:
    flag = code.operand(op.operands[0])
    _alternatives(code, op, _dispatch(code, flag, op.cases, len(op.regions)))


def _inline(code: Translator, op: Operation) -> None:
    code.bind(op.results, code.region(op.regions[0], (), types_of(op.results)))


# Loops


def checked_span(
    code: Translator, op: Operation, bounds: Sequence[Index], is_unsigned: bool = False
) -> Span:
    lower, upper, step = bounds
    if not (isinstance(step, int) and step > 0):
        is_positive = code.compare("ugt" if is_unsigned else "sgt", step, 0)
        code.check(is_positive, op, calling.bad_step, step)
    return Span(lower, upper, step, is_unsigned)


def _affine_for(code: Translator, op: affine.For) -> None:
    lower = code.indices.greatest(*apply_map(code, op, op.lower_map, op.lower_operands))
    upper = code.indices.least(*apply_map(code, op, op.upper_map, op.upper_operands))
    _for(code, op, Span(lower, upper, op.step))


def _scf_for(code: Translator, op: scf.For) -> None:
    bounds = [code.index(value) for value in (op.lower_bound, op.upper_bound, op.step)]
    _for(code, op, checked_span(code, op, bounds, op.is_unsigned))


def _for(code: Translator, op: ForLoop, span: Span) -> None:
    def body(iv: Operand, carried: list[Operand]) -> list[Operand]:
        yielded = code.block(op.body, [iv, *carried])
        if code.facts.must_poll(op):
            code.poll()
        return yielded

    is_rare = any(FALLBACK in each.attributes for each in (op, *op.ancestors()))
    code.bind(op.results, code.loop(span, body, code.parts(op.inits), is_rare))


def _while(code: Translator, op: scf.While) -> None:
    before, after = op.blocks()
    top, body = (code.label(kinds_of(types_of(block.arguments))) for block in (before, after))
    done = code.label(kinds_of(types_of(op.results)))
    code.jump(top, code.parts(op.operands))
    goes_on, *passed = code.block(before, code.start(top))
    code.branch(goes_on, (body, passed), (done, passed))
    yielded = code.block(after, code.start(body))
    code.poll()
    code.jump(top, yielded)
    code.bind(op.results, code.start(done))


RULES: dict[str, Rule] = {
    "func.call": _call,
    "cf.assert": _assert,
    **dict.fromkeys(("cf.br", "cf.cond_br", "cf.switch"), _branch),
    **dict.fromkeys(("affine.if", "scf.if"), _if),
    "scf.index_switch": _index_switch,
    **dict.fromkeys(("scf.execute_region", "memref.alloca_scope"), _inline),
    "affine.for": _affine_for,
    "scf.for": _scf_for,
    "scf.while": _while,
}
