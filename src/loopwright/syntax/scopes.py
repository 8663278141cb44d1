"""The names of values and blocks in the text. Either may be used before it is defined."""

from __future__ import annotations

from loopwright.ir.core import Block, Value
from loopwright.ir.diagnostics import note
from loopwright.ir.types import Type

from .attribute_printer import type_text
from .lexer import Lexer

Name = tuple[str, int]  # `%name` or `^name`, and its offset in the text


class ValueNames:
    """The values in scope. `%r#0` is filed under `%r`, and `%r#1` under `%r#1`."""

    def __init__(self, lexer: Lexer) -> None:
        self._lexer = lexer
        self._visible: dict[str, tuple[Value, int]] = {}
        self._scope_starts: list[int] = []
        self._awaited: dict[str, tuple[Value, int]] = {}  # stand-ins for values yet to be defined
        self._arrived: dict[Value, Value] = {}

    def open_scope(self) -> None:
        self._scope_starts.append(len(self._visible))

    def close_scope(self) -> None:
        forget_latest = self._visible.popitem
        for _ in range(len(self._visible) - self._scope_starts.pop()):
            forget_latest()

    def use(self, name: Name, type_: Type) -> Value:
        value, defined_at = self._visible.get(name[0]) or self._find_or_await(name, type_)
        if value.type is not type_ and value.type != type_:
            raise self._lexer.error(
                f"use of value '{name[0]}' expects different type than prior uses: "
                f"'{type_text(type_)}' vs '{type_text(value.type)}'",
                name[1],
                note("prior use here", self._lexer.location(defined_at)),
            )
        return value

    def _find_or_await(self, name: Name, type_: Type) -> tuple[Value, int]:
        key = name[0].removesuffix("#0")
        return self._visible.get(key) or self._awaited.setdefault(key, (Value(type_), name[1]))

    def define(self, name: Name, value: Value, number: int = 0) -> None:
        text, offset = name
        if "#" in text:
            raise self._lexer.error("a result number is allowed only where a value is used", offset)
        key = f"{text}#{number}" if number else text
        if key in self._visible:
            earlier = note("previously defined here", self._lexer.location(self._visible[key][1]))
            raise self._lexer.error(f"redefinition of SSA value '{text}'", offset, earlier)
        if not text[1].isdigit():
            value.name = text[1:]
        self._visible[key] = (value, offset)
        if self._awaited and key in self._awaited:
            stand_in, used_at = self._awaited.pop(key)
            self._arrived[stand_in] = self.use((key, used_at), stand_in.type)

    def finish(self) -> None:
        """Put each value in the place of its stand-in."""
        for key, (_, offset) in self._awaited.items():
            raise self._lexer.error(f"use of undeclared SSA value name '{key}'", offset)
        for op in dict.fromkeys(user for stand_in in self._arrived for user in stand_in.users):
            op.set_operands([self._arrived.get(operand, operand) for operand in op.operands])


class BlockNames:
    """The blocks of one region."""

    def __init__(self, lexer: Lexer) -> None:
        self._lexer = lexer
        self._blocks: dict[str, Block] = {}
        self._awaited: dict[str, int] = {}

    def use(self, name: Name) -> Block:
        label, offset = name
        if label not in self._blocks:
            self._blocks[label] = Block()
            self._awaited[label] = offset
        return self._blocks[label]

    def define(self, name: Name) -> Block:
        block = self.use(name)
        if self._awaited.pop(name[0], None) is None:
            raise self._lexer.error(f"redefinition of block '{name[0]}'", name[1])
        return block

    def finish(self) -> None:
        for label, offset in self._awaited.items():
            raise self._lexer.error(f"reference to an undefined block '{label}'", offset)
