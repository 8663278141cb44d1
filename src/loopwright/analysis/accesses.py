"""What an op does to memory, in terms of the loop variables around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from loopwright.dialects.base import MemoryAccess
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear

from .alias import MemoryModel
from .forms import Forms, are_tractable
from .statement import Access
from .views import locate


class AccessReader:
    """Describes the accesses in `scope`: adjacent ops, during which outer values are fixed."""

    def __init__(self, scope: Sequence[Operation], memory: MemoryModel) -> None:
        self.memory = memory
        self.forms = Forms()
        self.iterators: set[Value] = set()
        self._inner = {
            value
            for root in scope
            for op in root.walk()
            for values in (op.results, *(block.arguments for block in op.blocks()))
            for value in values
        }

    def is_outer(self, value: Value) -> bool:
        return value not in self._inner

    def is_affine(self, *forms: Linear) -> bool:
        """Whether expanded forms hold only iterators and values that stay fixed, and are
        simple enough to analyse together."""
        if not are_tractable(forms):
            return False
        return all(self.is_outer(v) or v in self.iterators for f in forms for v in f.values())

    def affine(self, item: Linear | Value | None) -> Linear | None:
        form = self.forms.expand(Linear.of(item) if item else None)
        return form if form and self.is_affine(form) else None

    def access(self, op: MemoryAccess, is_certain: bool = True) -> Access:
        subscripts = [self.affine(subscript) for subscript in op.subscripts]
        buffer, coordinates = locate(op.memref, subscripts, self.affine)
        # A view may step through its source, so there a vector's lanes need not be neighbours.
        is_located = (
            self.is_outer(buffer)
            and self.is_affine(*filter(None, coordinates))
            and self.memory.has_distinct_elements(buffer)
            and not (op.lanes and (buffer is not op.memref or len(op.lanes) > len(coordinates)))
        )
        if not is_located:
            return Access(op, op.is_write, buffer)
        return Access(op, op.is_write, buffer, coordinates, op.lanes, is_certain and not op.mask)

    def accesses(self, root: Operation) -> Iterator[Access]:
        """Those of an op and of the ops in its regions, which may or may not run."""
        for op in root.walk():
            if isinstance(op, MemoryAccess):
                yield self.access(op, is_certain=op is root)
                continue
            for kind, memref in self.memory.effects(op):
                if kind != "allocate":
                    yield Access(op, kind != "read", memref)
