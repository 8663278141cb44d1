"""A nest as a tree of lines that read like Python."""

from __future__ import annotations

from collections.abc import Iterator

from loopwright.analysis.nest import Loop, Nest, Node, leaves, walk
from loopwright.ir.core import Value
from loopwright.ir.linear import Linear

from .document import Row, Tree
from .effort import if_quick
from .spelling import spell_form, spell_range, spell_statement, without_remainders

MAX_ROWS = 80
MODES = {"threads": "on threads", "vector": "in vectors of {}", "jam": "jammed by {}"}


def tree_of(nest: Nest) -> Tree:
    """Without the statements that only hand a value on to what follows the nest, as `s = s`."""
    rows = [
        row
        for row in rows_of(nest)
        if len(set(row.text.split(" = ", 1))) > 1 or " = " not in row.text
    ]
    if rest := rows[MAX_ROWS:]:
        rows[MAX_ROWS:] = [Row(rest[0].depth, False, "", f"... and {len(rest)} more lines")]
    return Tree(rows)


def rows_of(nest: Nest) -> list[Row]:
    return [_row(nest, node) for node in walk(nest.body)]


def _marks(loop: Loop) -> Iterator[str]:
    if loop.mode:
        yield MODES[loop.mode.kind].format(loop.mode.width)
    if loop.rewrite:
        yield loop.rewrite.label


def _row(nest: Nest, node: Node) -> Row:
    if not isinstance(node, Loop):
        return Row(nest.depth(node), False, node.statement.name, spell_statement(node.statement))
    range_ = if_quick(spell_range, nest, node) or "range(...)"
    return Row(nest.depth(node), True, node.name, range_, (*_meaning(nest, node), *_marks(node)))


def _meaning(nest: Nest, loop: Loop) -> Iterator[str]:
    """What a loop counts, where its name does not tell: if it is skewed, shifted or reversed."""
    time, *others = {leaf.times[nest.depth(loop)] for leaf in leaves(loop)}
    rest, remainders = without_remainders(time)
    variables = [term for term in rest.terms if isinstance(term, Value)]
    is_plain = not (variables or remainders) or time in map(Linear.of, variables)
    if not (others or is_plain or ".inner" in loop.name):
        yield f"counts {spell_form(time)}"
