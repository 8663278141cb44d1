"""If-conversion: a short branch on data becomes selects, which run in lanes and never mispredict.

if a[i] == b[j]:
    D[i, j] = x        ->       D[i, j] = x if a[i] == b[j] else y
else:
    D[i, j] = y
"""

from __future__ import annotations

from itertools import combinations

from loopwright.analysis.alias import is_variable
from loopwright.analysis.elements import Element, Elements, PlainAccess
from loopwright.analysis.nest import Nest, leaves
from loopwright.analysis.statement import Apply
from loopwright.dialects import arith, math, scf
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Value
from loopwright.ir.types import ScalarType

from .annotations import IN_BOUNDS
from .min_max import recognize_min_max
from .scalar_replace import forward_stores, load_like

MAX_OPS = 48  # in both branches; more would cost too much where the branch is seldom taken

Stores = dict[Element, PlainAccess]


def convert_branches(nest: Nest) -> bool:
    """Change the nest's source, if its branches allow. If so, the nest must be read anew."""
    nodes = (node for leaf in leaves(*nest.body) for node in leaf.statement.nodes)
    opaque = dict.fromkeys(node.op for node in nodes if isinstance(node, Apply))
    elements, has_changed = Elements(nest.memory), False
    for op in [op for root in opaque if root not in nest.source for op in reversed(root.walk())]:
        if isinstance(op, scf.If) and _is_short(op):
            forward_stores(op, nest.memory)
            if (stores := _deferrable_stores(op, elements)) is not None:
                _convert(op, stores)
            has_changed = True
    for root in nest.source if has_changed else ():
        forward_stores(root, nest.memory)
        recognize_min_max(root)
    return has_changed


def _is_short(branch: scf.If) -> bool:
    """Whether all that it does is cheap, and could not fail if it ran in the other case too."""
    ops = [op for block in branch.blocks() for op in block.without_terminator()]
    return (
        len(ops) <= MAX_OPS
        and all(isinstance(result.type, ScalarType) for result in branch.results)
        and all(
            _is_in_range(op)
            if isinstance(op, PlainAccess)
            else is_speculatable(op) and not op.regions and op.name not in math.CALLS
            for op in ops
        )
    )


def _is_in_range(op: PlainAccess) -> bool:
    return not op.lanes and (IN_BOUNDS in op.attributes or is_variable(op.memref))


def _deferrable_stores(branch: scf.If, elements: Elements) -> list[Stores] | None:
    """The stores of each block, if all can wait until after the branch and then run anyway."""
    found = [_stores(block, elements) for block in branch.blocks()]
    stores = [each for each in found if each is not None]
    if len(stores) < len(found):
        return None
    merged = {element: op for each in stores for element, op in each.items()}
    touches = [elements.touches(op)[0] for op in merged.values()]
    if any(elements.may_meet(*pair) for pair in combinations(touches, 2)):
        return None
    one_sided = [op for e, op in merged.items() if sum(e in each for each in stores) < 2]
    return stores if all(_is_accumulator(op, branch, elements) for op in one_sided) else None


def _stores(block: Block, elements: Elements) -> Stores | None:
    """None if a later access may touch what one of them wrote."""
    stores: Stores = {}
    for op in block:
        if not isinstance(op, PlainAccess):
            continue
        earlier = (elements.touches(store)[0] for store in stores.values())
        if elements.conflict(elements.touches(op)[0], earlier):
            return None
        if op.is_write:
            if not (element := elements.of(op)) or not isinstance(op.stored.type, ScalarType):
                return None
            stores[element] = op
    return stores


def _is_accumulator(store: PlainAccess, branch: scf.If, elements: Elements) -> bool:
    """Only there is it worth writing back an old value. Elsewhere a masked store does as well."""
    loop = next((op for op in branch.ancestors() if isinstance(op, ForLoop)), None)
    element = elements.of(store)
    assert element
    moves = any(loop and loop.iv in form.values() for form in element.coordinates)
    return is_variable(store.memref) or bool(loop and loop.defines(branch.condition) and not moves)


def _convert(branch: scf.If, stores: list[Stores]) -> None:
    out = Builder.before(branch)

    def select(then: Value, otherwise: Value) -> Value:
        return out.add(arith.Select.build(branch.condition, then, otherwise)).result

    def value_after(side: Stores, element: Element, store: PlainAccess) -> Value:
        return side[element].stored if element in side else out.add(load_like(store)).result

    for block in branch.blocks():
        for op in block.without_terminator():
            if not (isinstance(op, PlainAccess) and op.is_write):
                out.add(op)
    then, otherwise = [*stores, {}][:2]
    for element, store in (then | otherwise).items():
        value = select(*(value_after(side, element, store) for side in (then, otherwise)))
        out.add(store).set_operands([value, *store.operands[1:]])
    yielded = zip(*(block.terminator.operands for block in branch.blocks()), strict=True)
    branch.replace([select(*pair) for pair in yielded])
