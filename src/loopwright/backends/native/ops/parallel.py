"""Parallel loops. The body of one that runs on threads becomes a function for runtime/pool.ll."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice

from loopwright.dialects import affine, scf
from loopwright.dialects.base import types_of
from loopwright.dialects.reductions import identity
from loopwright.ir.core import Operation

from ..translator import CALL, DEPTH, Rule, Translator, invoke, is_running
from ..values import Descriptor, kind_of, number, stored
from ..writer import BYTE, POINTER, WORD, Operand, Span, Writer, listed, word
from .affine import apply_map
from .control import checked_span
from .general import accumulate

Parallel = affine.Parallel | scf.Parallel | scf.Forall
Reduce = Callable[[list[Operand], list[Operand]], list[Operand]]  # totals and terms to new totals


def _affine_parallel(code: Translator, op: affine.Parallel) -> None:
    lowers = iter(apply_map(code, op, op.lower_map, op.lower_operands))
    uppers = iter(apply_map(code, op, op.upper_map, op.upper_operands))
    spans = []
    for lower_forms, upper_forms, step in zip(op.lowers, op.uppers, op.steps, strict=True):
        lower = code.indices.greatest(*islice(lowers, len(lower_forms)))
        upper = code.indices.least(*islice(uppers, len(upper_forms)))
        spans.append(checked_span(code, op, (lower, upper, step)))

    def reduce(totals: list[Operand], terms: list[Operand]) -> list[Operand]:
        return [accumulate(code, *step) for step in zip(op.reductions, totals, terms, strict=True)]

    pairs = zip(op.reductions, types_of(op.results), strict=True)
    identities = [number(kind_of(type_), identity(kind, type_)) for kind, type_ in pairs]
    _parallel(code, op, spans, identities, reduce)


def _scf_parallel(code: Translator, op: scf.Parallel | scf.Forall) -> None:
    axes = zip(op.lower_bounds, op.upper_bounds, op.steps, strict=True)
    spans = [checked_span(code, op, list(map(code.index, axis))) for axis in axes]

    def reduce(totals: list[Operand], terms: list[Operand]) -> list[Operand]:
        triples = zip(op.body.terminator.blocks(), totals, terms, strict=False)
        return [code.block(block, [total, term])[0] for block, total, term in triples]

    _parallel(code, op, spans, code.parts(op.inits), reduce)


def _parallel(
    code: Translator, op: Parallel, spans: list[Span], inits: list[Operand], reduce: Reduce
) -> None:
    if code.program.threads > 1 and spans and not op.results:
        _on_threads(code, op, spans)
    else:
        code.bind(op.results, _in_order(code, op, spans, [], inits, reduce))


def _in_order(
    code: Translator,
    op: Parallel,
    spans: Sequence[Span],
    ivs: list[Operand],
    totals: list[Operand],
    reduce: Reduce | None = None,
) -> list[Operand]:
    """Row-major order, which fixes the result of a reduction."""
    if not spans:
        terms = code.block(op.body, ivs)
        return reduce(totals, terms) if reduce else []

    def body(iv: Operand, carried: list[Operand]) -> list[Operand]:
        carried = _in_order(code, op, spans[1:], [*ivs, iv], carried, reduce)
        if len(spans) > 1 or code.facts.must_poll(op):
            code.poll()
        return carried

    return code.loop(spans[0], body, totals)


def _on_threads(code: Translator, op: Parallel, spans: list[Span]) -> None:
    """The threads share out the outermost dimension."""
    captured = _captured(code, op, spans)
    symbol = f"lw.body.{next(code.unit.numbers)}"
    _define_body(code, op, spans, captured, symbol)
    task = _define_task(code, captured, symbol)
    fields = [CALL, DEPTH, *captured]
    context = code.slot(sum(map(_room, fields)))
    offset = 0
    for field in fields:
        code.do(f"store {field}, {code.advance(context, BYTE, offset)}, align 8")
        offset += _room(field)
    count = code.select(code.has_trips(spans[0]), code.trips(spans[0]), 0)
    code.unit.runtime.add("pool")
    was_short = Operand(POINTER, f"@{symbol}.was_short")
    code.unit.add(f"{was_short.text} = internal global i8 0")
    code.run("lw.parallel", task, context, count, word(code.program.threads), was_short)
    code.poll()


def _captured(code: Translator, op: Operation, spans: Sequence[Span]) -> list[Operand]:
    """What the body needs from the function around it."""
    parts = [part for span in spans for part in span]
    for value in op.inputs():
        held = code.values[value]
        if isinstance(held, Descriptor):
            parts += [held.base, held.first, held.end, *held.layout]
        else:
            parts.append(held)
    return list(dict.fromkeys(x for x in parts if isinstance(x, Operand) and x.is_local))


def _room(field: Operand) -> int:
    """Whole words, and enough of them."""
    if field.kind == POINTER:
        return 8
    return -(-stored(field.kind).width * max(field.kind.lanes, 1) // 64) * 8


def _define_body(
    outer: Translator, op: Parallel, spans: list[Span], captured: list[Operand], symbol: str
) -> None:
    """Runs some trips of the loop. Its parameters keep the names that they have outside."""
    code = Translator(outer.program, outer.values, ())
    begin, end = code.fresh(WORD), code.fresh(WORD)
    whole, *inner = spans
    lower = code.indices.dot(whole.lower, [begin], [whole.step])
    last = code.indices.dot(whole.lower, [code.indices.subtract(end, 1)], [whole.step])
    share = Span(lower, code.indices.add(last, 1), whole.step)
    _in_order(code, op, [share, *inner], [], [])
    code.finish(symbol, [*captured, begin, end], (), "noinline")


def _define_task(outer: Translator, captured: list[Operand], body: str) -> Operand:
    """What the pool calls: it unpacks the context for the body, unless the call has stopped."""
    code = Writer(outer.unit.numbers)
    context, begin, end = map(code.fresh, (POINTER, WORD, WORD))
    offset = 0
    for field in (CALL, DEPTH, *captured):
        code.do(f"{field.text} = load {field.kind}, {code.advance(context, BYTE, offset)}, align 8")
        offset += _room(field)
    with code.unless(code.all([is_running(code), code.compare("ne", begin, end)])):
        code.do("ret void")
    invoke(code, body, DEPTH, [*captured, begin, end], ())
    code.do("ret void")
    task = Operand(POINTER, f"@{body}.task")
    outer.unit.add(
        code.define(f"internal void {task.text}({listed([context, begin, end])}) nounwind")
    )
    return task


RULES: dict[str, Rule] = {
    "affine.parallel": _affine_parallel,
    **dict.fromkeys(("scf.parallel", "scf.forall"), _scf_parallel),
}
