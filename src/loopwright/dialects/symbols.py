"""Ops that are known by name, such as functions and globals, and the tables that hold them."""

from __future__ import annotations

from loopwright.ir.attributes import Attribute, StringAttr
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import VerifyError, note

from .base import Memo, Op

VISIBILITIES = ("public", "private", "nested")


class SymbolTable(Op):
    """An op within whose regions no two ops have the same symbol."""

    __slots__ = ()

    def lookup(self, symbol: str) -> Operation | None:
        return _symbols(self).get(symbol)

    def verify_context(self, memo: Memo) -> None:
        table = _symbols(self)
        for block in self.blocks():
            for op in block:
                if (symbol := symbol_of(op)) is not None and table[symbol] is not op:
                    first = note("see existing symbol definition here", table[symbol].location)
                    message = f"redefinition of symbol named '{symbol}'"
                    raise VerifyError(message, op.location, first)


def visibility(value: Attribute) -> bool:
    """The kind of the property `sym_visibility`."""
    return isinstance(value, StringAttr) and value.value in VISIBILITIES


def symbol_of(op: Operation) -> str | None:
    name = op.properties.get("sym_name") or op.attributes.get("sym_name")
    return name.value if isinstance(name, StringAttr) else None


def lookup_symbol(user: Operation, symbol: str, memo: Memo | None = None) -> Operation | None:
    """What `symbol` means to `user`: the op of that name in the nearest table around it."""
    memo = {} if memo is None else memo
    for op in user.ancestors():
        if isinstance(op, Op) and not isinstance(op, SymbolTable):
            continue
        if (_symbols, op) not in memo:
            memo[_symbols, op] = _symbols(op)
        table: dict[str, Operation] = memo[_symbols, op]
        if symbol in table or isinstance(op, SymbolTable):  # an unknown op may be a table or not
            return table.get(symbol)
    return None


def _symbols(table: Operation) -> dict[str, Operation]:
    found: dict[str, Operation] = {}
    for block in table.blocks():
        for op in block:
            if (symbol := symbol_of(op)) is not None:
                found.setdefault(symbol, op)
    return found
