"""The element that each statement works towards."""

from __future__ import annotations

from loopwright.ir.linear import Linear

from .nest import Leaf, Loop, leaves
from .statement import Temporary


def owned_elements(loop: Loop) -> dict[Leaf, tuple[Linear, ...]] | None:
    """What each statement writes or, if that is a temporary, what its reader goes on to write.

    None if some statement has no one such element.
    """
    elements: dict[Leaf, tuple[Linear, ...]] = {}
    destinations: dict[Temporary, tuple[Linear, ...]] = {}
    for leaf in reversed(leaves(loop)):
        writes = [access for access in leaf.statement.accesses if access.is_write]
        if len(writes) != 1 or not writes[0].is_exact:
            return None
        buffer = writes[0].buffer
        element = destinations.get(buffer) if isinstance(buffer, Temporary) else writes[0].forms
        known = {*leaf.domain.iterators, *leaf.domain.parameters.names}
        if not element or not all(known.issuperset(form.values()) for form in element):
            return None
        elements[leaf] = element
        for temporary in leaf.statement.temporaries:
            destinations.setdefault(temporary, element)
    return elements
