"""Taking the work that waits for nothing off a loop's chain of dependences."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import replace

from loopwright.analysis.dependence import carried_dependences
from loopwright.analysis.nest import Leaf, Nest, Node
from loopwright.analysis.statement import (
    Access,
    Apply,
    Expression,
    Statement,
    Temporary,
    accesses_of,
    load_temporary,
    postorder,
    store_temporary,
    type_of,
    variables,
)
from loopwright.dialects.base import is_pure
from loopwright.ir.types import ScalarType

from .refusal import Refusal, ScheduleError


def precompute(nest: Nest, loop: str) -> Nest:
    """Give what does not need an earlier iteration a statement of its own, to distribute later.

    for j:                          for j:
        s += x[j] / y[j]     ->         term[j] = x[j] / y[j]
                                        s += term[j]
    """
    old, names = nest.loop(loop), nest.names()
    chained = [found for found in carried_dependences(nest, old) if found.kind == "flow"]
    waiting = {(found.target_access.buffer, found.target_access.coordinates) for found in chained}
    body: list[Node] = []
    for node in old.body:
        if not isinstance(node, Leaf) or all(found.target is not node for found in chained):
            body.append(node)
            continue
        statement, loads = node.statement, dict[Expression, Expression]()
        for term in _terms(node, waiting):
            element = type_of(term)
            assert element
            temporary = Temporary("term", element)
            store = store_temporary(term, temporary, node.times, term.op)
            early = Statement(names.numbered("S"), statement.domain, (store,), term.op.location)
            body.append(replace(node, statement=early))
            loads[term] = load_temporary(temporary, node.times, term.op)
        body.append(replace(node, statement=statement.rewritten(loads)))
    if len(body) == len(old.body):
        cause = "it has no chain with other work on it"
        raise ScheduleError(f"precompute in {loop}", Refusal(cause, old.location))
    return nest.replaced(old, replace(old, body=tuple(body)))


def _terms(leaf: Leaf, waiting: Container[object]) -> list[Apply]:
    """The largest parts of a statement that change with the loop, and read nothing that waits."""
    if len(leaf.statement.roots) > 1:
        return []
    used, iterator = variables(leaf.statement.roots), leaf.iterator(len(leaf.times) - 1)
    found: list[Apply] = []

    def waits(access: Access) -> bool:
        return (access.buffer, access.coordinates) in waiting

    def take(node: Expression) -> bool:
        if not isinstance(node, Apply) or not isinstance(type_of(node), ScalarType):
            return False
        parts = list(postorder([node]))
        if any(isinstance(part, Apply) and not is_pure(part.op) for part in parts):
            return False
        if iterator not in used[node] or any(waits(a) for p in parts for a in accesses_of(p)):
            return False
        found.append(node)
        return True

    for _ in postorder(leaf.statement.roots, is_leaf=take):
        pass
    return found
