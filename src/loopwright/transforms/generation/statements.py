"""Writing one instance of a statement as ops."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from loopwright.analysis.nest import Leaf
from loopwright.analysis.statement import (
    Apply,
    Expression,
    Index,
    Load,
    Result,
    Store,
    Temporary,
    forms_of,
)
from loopwright.analysis.storage import Storage
from loopwright.dialects import affine, arith, memref
from loopwright.ir.attributes import UNIT
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Linear, Quotient, Term
from loopwright.ir.types import INDEX

from ..annotations import IN_BOUNDS
from .indices import as_value


def terms_of(leaf: Leaf, storage: Mapping[Temporary, Storage]) -> list[Term]:
    """The iterators, and the quotients of them that the statement computes."""
    terms: dict[Term, None] = dict.fromkeys(leaf.domain.iterators)
    for node in leaf.statement.nodes:
        for form in _forms(node, leaf, storage):
            terms |= {term: None for term in form.terms if isinstance(term, Quotient)}
    return list(terms)


def parameters_of(leaf: Leaf) -> list[Value]:
    """The values from outside the nest that the statement's forms hold."""
    forms = (form for node in leaf.statement.nodes for form in forms_of(node))
    return [
        value for form in forms for value in form.values() if value not in leaf.domain.iterators
    ]


def _forms(node: Expression, leaf: Leaf, storage: Mapping[Temporary, Storage]) -> Sequence[Linear]:
    if isinstance(node, Load | Store) and isinstance(node.access.buffer, Temporary):
        return storage[node.access.buffer].subscripts(node.access, leaf.times)
    return forms_of(node)


@dataclass
class StatementWriter:
    builder: Builder
    leaf: Leaf
    bindings: Mapping[Term, Linear]  # for the leaf's terms and the parameters
    storage: Mapping[Temporary, Storage]
    buffers: Mapping[Temporary, Value]

    def write(self, values: dict[Expression, Sequence[Value]]) -> None:
        """`values` has the nodes that are written already, and learns the others."""
        for node in self.leaf.statement.nodes:
            if node not in values:
                values[node] = self._write(node, values)

    def _write(
        self, node: Expression, values: Mapping[Expression, Sequence[Value]]
    ) -> Sequence[Value]:
        match node:
            case Value():
                return [node]
            case Index(form, type_):
                index = as_value(self.builder, form.substitute(self.bindings))
                is_index = type_ == INDEX
                return [index if is_index else arith.cast(self.builder, "index_cast", index, type_)]
            case Result(source, number):
                return [values[source][number]]
            case Apply(op, operands):
                inputs = zip(op.inputs(), operands, strict=True)
                return self.builder.add(op.clone({v: values[e][0] for v, e in inputs})).results
        stored = values[node.value][0] if isinstance(node, Store) else None
        access = self._access(node, stored, [values[part][0] for part in node.address])
        access.location = node.access.op.location
        is_own = isinstance(node.access.buffer, Temporary)
        access.attributes = {IN_BOUNDS: UNIT} if is_own else dict(node.access.op.attributes)
        for new, old in zip(access.results, () if is_own else node.access.op.results, strict=False):
            new.name = old.name
        return self.builder.add(access).results

    def _access(self, node: Load | Store, stored: Value | None, address: list[Value]) -> Operation:
        if isinstance(node.access.buffer, Temporary):
            buffer = self.buffers[node.access.buffer]
            forms = _forms(node, self.leaf, self.storage)
        else:
            buffer, *indices = address
            forms = [part.form for part in node.address[1:] if isinstance(part, Index)]
            if len(forms) < len(indices):
                if stored:
                    return memref.Store.build(stored, buffer, indices)
                return memref.Load.build(buffer, indices)
        subscripts = [form.substitute(self.bindings) for form in forms]
        if stored:
            return affine.Store.build(stored, buffer, subscripts)
        return affine.Load.build(buffer, subscripts)
