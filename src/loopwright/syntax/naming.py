"""Chooses the names under which values and blocks are printed.

We follow mlir-opt, whose names people and FileCheck tests know. A region's own values are named
first. Each region inside it then counts on from there, so sibling regions share names; but in
generic form all names differ, and the last region counts first.
"""

from __future__ import annotations

import re
from functools import lru_cache

from loopwright.ir.core import Block, Operation, Region, Value

from .dialect import CustomOp

_NOT_IN_NAMES = re.compile(r"[^\w$.-]|^(?=\d)", re.ASCII)


@lru_cache(maxsize=1024)
def _legal_name(hint: str) -> str:
    return "%" + _NOT_IN_NAMES.sub("_", hint)


class _ValueNames(dict[Value, str]):
    def __missing__(self, value: Value) -> str:
        """Only a broken program, printed to see what is wrong with it, has such a value."""
        return "<<UNKNOWN SSA VALUE>>"


class Names:
    def __init__(self, root: Operation, *, generic: bool, keep_hints: bool) -> None:
        self.values = _ValueNames()
        self.results: dict[Operation, str] = {}  # what stands before the op, such as `%0:2 = `
        self.blocks: dict[Block, int] = {}
        self._generic = generic
        self._keep_hints = keep_hints
        self._taken: dict[str, None] = {}  # the names in scope, oldest first
        self._numbers = self._arguments = self._clashes = 0
        while not root.is_isolated and root.parent:
            root = root.parent
        if root.results:
            self._name_results(root)
        self._name_regions(list(root.regions))

    def _name_regions(self, regions: list[Region]) -> None:
        counters, taken = (self._numbers, self._arguments, self._clashes), len(self._taken)
        for region in reversed(regions):
            self._name_regions(self._name_own_values(region))
            if not self._generic:
                self._numbers, self._arguments, self._clashes = counters
            while len(self._taken) > taken:
                self._taken.popitem()

    def _name_own_values(self, region: Region) -> list[Region]:
        """Name what the region's blocks define, and give the regions directly inside them."""
        inner: list[Region] = []
        for number, block in enumerate(region.blocks):
            self.blocks[block] = number
            for argument in block.arguments:
                hint = argument.name if self._keep_hints else None
                if not hint and number == 0:
                    hint = f"arg{self._arguments}"
                    self._arguments += 1
                self.values[argument] = self._fresh(hint)
            for op in block:
                if op.results:
                    self._name_results(op)
                if op.regions:
                    inner += op.regions
        return inner

    def _name_results(self, op: Operation) -> None:
        results = op.results
        hint = results[0].name if self._keep_hints else None
        if not hint and not self._generic and isinstance(op, CustomOp):
            hint = op.result_name()
        if len(results) == 1:
            text = self.values[results[0]] = self._fresh(hint)
        elif self._keep_hints and len({result.name for result in results}) > 1:
            self.values |= {result: self._fresh(result.name) for result in results}
            text = ", ".join(self.values[result] for result in results)
        else:
            name = self._fresh(hint)
            self.values |= {result: f"{name}#{result.index}" for result in results}
            text = f"{name}:{len(results)}"
        self.results[op] = f"{text} = "

    def _fresh(self, hint: str | None) -> str:
        if not hint:
            self._numbers += 1
            return f"%{self._numbers - 1}"
        name = stem = _legal_name(hint)
        while name in self._taken:
            name = f"{stem}_{self._clashes}"
            self._clashes += 1
        self._taken[name] = None
        return name
