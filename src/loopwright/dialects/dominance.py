"""The dominator tree of a region, by Cooper, Harvey and Kennedy's iteration."""

from __future__ import annotations

from functools import reduce

from loopwright.ir.core import Block, Region


def dominator_tree(region: Region) -> dict[Block, list[Block]]:
    """For each block, those that it immediately dominates. Unreachable blocks stand alone."""
    children: dict[Block, list[Block]] = {block: [] for block in region.blocks}
    order = reverse_postorder(region)
    for number, parent in _immediate_dominators(order).items():
        if number:
            children[order[parent]].append(order[number])
    return children


def reverse_postorder(region: Region) -> list[Block]:
    """The reachable blocks, each after all that dominate it."""
    entry = region.blocks[0]
    finished, seen = [], {entry}
    path = [(entry, iter(entry.terminator.successors))]
    while path:
        block, successors = path[-1]
        if successor := next((other for other in successors if other not in seen), None):
            seen.add(successor)
            path.append((successor, iter(successor.terminator.successors)))
        else:
            finished.append(block)
            path.pop()
    return finished[::-1]


def _immediate_dominators(order: list[Block]) -> dict[int, int]:
    """Blocks go by their place in `order`."""
    numbers = {block: number for number, block in enumerate(order)}
    predecessors: list[list[int]] = [[] for _ in order]
    for block in reversed(order):  # the latest first, so that `meet` climbs each path once
        for successor in block.terminator.successors:
            predecessors[numbers[successor]].append(numbers[block])
    parents = {0: 0}

    def meet(a: int, b: int) -> int:
        while a != b:
            a, b = (parents[a], b) if a > b else (a, parents[b])
        return a

    before = None
    while parents != before:
        before = dict(parents)
        for number in range(1, len(order)):
            parents[number] = reduce(meet, [p for p in predecessors[number] if p in parents])
    return parents
