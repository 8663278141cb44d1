"""Statements and the ranges of loops, as Python would spell them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

import islpy as isl

from loopwright.analysis.domain import Domain
from loopwright.analysis.nest import Loop, Nest, leaves
from loopwright.analysis.statement import (
    Access,
    Apply,
    Expression,
    Index,
    Load,
    Result,
    Statement,
    Store,
    Temporary,
)
from loopwright.dialects import arith, func, memref, scf
from loopwright.dialects.base import MemoryAccess, constant_of
from loopwright.frontend.overflow import is_check
from loopwright.ir.attributes import FloatAttr, IntegerAttr
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear, Quotient
from loopwright.ir.types import INDEX
from loopwright.transforms.refusal import value_name
from loopwright.transforms.unwrap import as_wrap

_NUMBERED = re.compile(r"(%\d+) = $")

MAX_NESTING = 12  # of an expression; shared parts would otherwise be spelled without end
MAX_ORIGINS = 4  # how far back a value with no name is traced
MAX_BOUNDS = 28  # characters, in a min or a max
MAX_LENGTH = 320

CHOICE, COMPARISON, SUM, PRODUCT, ATOM = range(5)  # how tightly each binds
OPERATORS = {
    **dict.fromkeys(["addf", "addi"], ("+", SUM)),
    **dict.fromkeys(["subf", "subi"], ("-", SUM)),
    **dict.fromkeys(["mulf", "muli"], ("*", PRODUCT)),
    "divf": ("/", PRODUCT),
    "floordivsi": ("//", PRODUCT),
}
FUNCTIONS = {
    **dict.fromkeys(["maxsi", "maxui", "maximumf", "maxnumf"], "max"),
    **dict.fromkeys(["minsi", "minui", "minimumf", "minnumf"], "min"),
    **dict.fromkeys(["absi", "absf"], "abs"),
    **dict.fromkeys(["sitofp", "uitofp"], "float"),
    **dict.fromkeys(["fptosi", "fptoui"], "int"),
}
WIDENINGS = {"arith.index_cast", "arith.extsi", "arith.extui", "arith.extf"}
RELATIONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


def spell_statement(statement: Statement) -> str:
    text = "; ".join(_spell(root, CHOICE, MAX_NESTING) for root in statement.roots)
    return text if len(text) <= MAX_LENGTH else f"{text[:MAX_LENGTH]}..."


def spell_range(nest: Nest, loop: Loop) -> str:
    """The bounds of the least convex range that holds the loop's iterations."""
    path = (*nest.path(loop), loop)
    ticks = [Value(INDEX, name=each.name) for each in path]
    times = reduce(isl.Set.union, (leaf.schedule(len(path)).range() for leaf in leaves(loop)))
    lower, upper = list[Linear](), list[Linear]()
    for bound in Domain(nest.parameters, ticks, times.detect_equalities()).inequalities():
        scale = bound.terms.get(ticks[-1], 0)
        rest = bound - Linear.of(ticks[-1]) * scale
        if scale > 0:
            lower.append((-rest).ceildiv(scale))
        elif scale < 0:
            upper.append(rest // -scale + 1)
    parts = [_extreme("max", lower), _extreme("min", upper)]
    if loop.step != 1:
        parts.append(str(loop.step))
    elif parts[0] == "0":
        del parts[0]
    return f"range({', '.join(parts)})"


def spell_form(form: Linear, room: int = MAX_ORIGINS) -> str:
    """With the terms that are added first, as in `n - i`."""
    if isinstance(value := form.as_term, Value):
        return _bare(spell_value(value, room))
    form, remainders = without_remainders(form)
    terms = [
        (
            spell_value(term, room) if isinstance(term, Value) else _division(term, "//", scale),
            scale,
        )
        for term, scale in form.terms.items()
    ]
    terms += [(_division(term, "%", scale), scale) for term, scale in remainders.items()]
    terms.sort(key=lambda item: item[1] < 0)
    parts = [{1: text, -1: f"-{text}"}.get(scale, f"{scale} * {text}") for text, scale in terms]
    if form.constant or not parts:
        is_first = form.constant > 0 and all(scale < 0 for _, scale in terms)
        parts.insert(0 if is_first else len(parts), str(form.constant))
    return " + ".join(parts).replace("+ -", "- ")


def without_remainders(form: Linear) -> tuple[Linear, dict[Quotient, int]]:
    """Forms hold `a % n` as `a - n * (a // n)`. Returns the rest, and the multiple of each such."""
    remainders = {}
    for term in list(form.terms):
        if isinstance(term, Quotient) and (scale := -form.terms.get(term, 0) // term.divisor):
            rest = form - (term.dividend - Linear.of(term) * term.divisor) * scale
            if len(rest.terms) == len(form.terms) - len(term.dividend.terms) - 1:
                form, remainders[term] = rest, scale
    return form, remainders


def _bare(text: str) -> str:
    return text[1:-1] if text.startswith("(") else text


def _division(term: Quotient, symbol: str, scale: int) -> str:
    dividend = spell_form(term.dividend, 1)
    text = f"{f'({dividend})' if ' ' in dividend else dividend} {symbol} {term.divisor}"
    return text if scale == 1 else f"({text})"


def spell_value(value: Value, room: int = MAX_ORIGINS) -> str:
    """A value from outside a nest: by its name or, if it has none, by where it comes from."""
    op = value.op
    if (number := _number(value)) is not None:
        return number
    if value.name or not op or not op.operands or room <= 0:
        return value.name or _number_in_text(value)
    if wrap := as_wrap(op):
        return spell_value(wrap.written, room)
    operands = [spell_value(operand, room - 1) for operand in op.operands]
    if isinstance(op, memref.Dim):
        return f"{operands[0]}.shape[{operands[1]}]"
    if isinstance(op, MemoryAccess):
        subscripts = [spell_form(form, room - 1) if form else "?" for form in op.subscripts]
        return f"{spell_value(op.memref, room - 1)}[{', '.join(subscripts)}]"
    if isinstance(op, arith.Cast) or is_check(op):
        return operands[0]
    if infix := OPERATORS.get(spell_op(op)):
        return f"({f' {infix[0]} '.join(operands)})"
    is_plain = isinstance(op, arith.Elementwise)
    return f"{spell_op(op)}({', '.join(operands)})" if is_plain else _number_in_text(value)


def _number_in_text(value: Value) -> str:
    """The parser keeps no name such as `%5`, but it stands just ahead of the op's place."""
    place = value.op and value.op.location
    found = place and _NUMBERED.search(place.source.text, max(place.offset - 32, 0), place.offset)
    return found[1] if found else value_name(value)


def spell_op(op: Operation) -> str:
    if isinstance(op, func.Call):
        return f"@{op.callee}"
    mnemonic = op.name.removeprefix("arith.").removeprefix("math.")
    return FUNCTIONS.get(mnemonic, mnemonic)


def spell_element(node: Load | Store) -> str:
    return _element(node.access, node.address, MAX_NESTING // 2)


def _extreme(kind: str, forms: Sequence[Linear]) -> str:
    """Of too long a list only the shortest stays, which is the one for a full tile."""
    parts = list(map(spell_form, forms)) or ["..."]
    if len(parts) > 1 and sum(map(len, parts)) > MAX_BOUNDS:
        parts = [min(parts, key=len), "..."]
    return f"{kind}({', '.join(parts)})" if len(parts) > 1 else parts[0]


def _spell(node: Expression, context: int, room: int) -> str:
    """In brackets, if it binds less tightly than its `context`."""
    while isinstance(node, Apply) and (place := _place_of_same(node.op)) is not None:
        node = node.as_written[place]
    is_cut = room <= 0 and not isinstance(node, Value | Index)
    text, strength = ("...", ATOM) if is_cut else _spell_bare(node, room - 1)
    return f"({text})" if strength < context else text


def _place_of_same(op: Operation) -> int | None:
    """Of the operand in which the user sees the same number, or the same subscript."""
    return 0 if op.name in WIDENINGS or is_check(op) else -1 if as_wrap(op) else None


def _spell_bare(node: Expression, room: int) -> tuple[str, int]:
    match node:
        case Value():
            return spell_value(node), ATOM
        case Index(form):
            return spell_form(form), ATOM if form.as_term or not form.terms else SUM
        case Load(access, address):
            return _element(access, address, room), ATOM
        case Store(access, value, address):
            return f"{_element(access, address, room)} = {_spell(value, CHOICE, room)}", ATOM
        case Result(source, index):
            return f"{_spell(source, ATOM, room)}[{index}]", ATOM
        case Apply():
            return _application(node, room)


def _application(node: Apply, room: int) -> tuple[str, int]:
    op = node.op
    if isinstance(op, arith.Constant):
        return _number(op.result) or "constant", ATOM
    if isinstance(op, arith.Select):
        test, first, second = (_spell(each, COMPARISON, room - 1) for each in node.as_written)
        return f"{first} if {test} else {second}", CHOICE
    if isinstance(op, scf.If):
        return _branch(node, room), CHOICE
    if op.name == "arith.negf":
        return f"-{_spell(node.as_written[0], ATOM, room)}", PRODUCT
    mnemonic = spell_op(op)
    infix = OPERATORS.get(mnemonic)
    if isinstance(op, arith.CmpI | arith.CmpF) and op.predicate[-2:] in RELATIONS:
        infix = RELATIONS[op.predicate[-2:]], COMPARISON
    if infix and len(node.as_written) == 2:
        (symbol, strength), (left, right) = infix, node.as_written
        text = f"{_spell(left, strength, room)} {symbol} {_spell(right, strength + 1, room)}"
        return text, strength
    return f"{mnemonic}({_listed(node.as_written, room)})", ATOM


def _branch(node: Apply, room: int) -> str:
    """A condition on data keeps its body whole, so we can only say what that writes."""
    buffers = dict.fromkeys(each.buffer for each in node.accesses if each.is_write)
    names = ", ".join(spell_value(each) for each in buffers if isinstance(each, Value))
    test = _spell(node.as_written[0], CHOICE, room)
    return f"if {test}: write to {names}" if names else f"... if {test} else ..."


def _element(access: Access, address: Sequence[Expression], room: int) -> str:
    if isinstance(access.buffer, Temporary):
        return access.buffer.name
    array, *subscripts = address
    return f"{_spell(array, ATOM, room)}[{_listed(subscripts, room) or '()'}]"


def _listed(nodes: Sequence[Expression], room: int) -> str:
    share = room - max(len(nodes) - 2, 0)
    return ", ".join(_spell(node, CHOICE, share) for node in nodes)


def _number(value: Value) -> str | None:
    constant = constant_of(value)
    if isinstance(constant, FloatAttr):
        return repr(float(f"{constant.value:.7g}"))
    return str(constant.value) if isinstance(constant, IntegerAttr) else None


def source_name(nest: Nest, loop: Loop) -> str:
    """The name of the source's loop that a loop came from, unless it counts several at once."""
    leaf, depth = leaves(loop)[0], nest.depth(loop)
    moving = [each for each in leaf.domain.iterators if each in leaf.times[depth].values()]
    return (moving[0].name if len(moving) == 1 else None) or loop.name


def spell_count(number: float) -> str:
    for size, word in (1e12, "trillion"), (1e9, "billion"), (1e6, "million"):
        if number >= size:
            return f"{number / size:.3g} {word}"
    return f"{number:,.0f}"


def spell_bytes(count: int) -> str:
    for size, unit in (1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB"):
        if count >= size:
            return f"{count / size:.3g} {unit}"
    return f"{count} bytes"
