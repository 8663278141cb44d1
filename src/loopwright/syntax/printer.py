"""Writes ops, blocks and regions as mlir-opt does.

An op's `print` method joins the strings that the methods here return. Those for optional parts
bring their own leading space, and give "" when there is nothing to say.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from loopwright.ir.attributes import Attribute
from loopwright.ir.core import Block, Operation, Region, Value

from .attribute_printer import AttributePrinter, quoted
from .dialect import CustomOp
from .naming import Names

INDENT = "  "


class Printer(AttributePrinter):
    def __init__(
        self,
        root: Operation,
        *,
        generic: bool = False,
        local_scope: bool = False,
        keep_names: bool = False,
    ) -> None:
        super().__init__(use_aliases=not local_scope and root.block is None)
        self._root = root
        self._generic = generic
        self._names = Names(root, generic=generic, keep_hints=keep_names)
        self.value: Callable[[Value], str] = self._names.values.__getitem__  # `%a`
        self._default_dialect = "builtin"
        self.newline = "\n"  # with the indentation of the op being printed

    def text(self) -> str:
        """The root op, after the definitions of the aliases that it uses."""
        body = self.operation(self._root)
        return f"{self.alias_definitions()}{body}\n{self.resource_section()}"

    # Values

    def values(self, values: Iterable[Value]) -> str:
        """`%a, %b`."""
        return ", ".join(map(self.value, values))

    def types_of(self, values: Iterable[Value]) -> str:
        """`f32, i32`."""
        return ", ".join([self.type(value.type) for value in values])

    def typed_values(self, values: Sequence[Value]) -> str:
        """` %a, %b : f32, i32`, or nothing."""
        return f" {self.values(values)} : {self.types_of(values)}" if values else ""

    def mixed_indices(self, items: Iterable[int | Value]) -> str:
        """`%i, 4`."""
        return ", ".join(
            self.value(item) if isinstance(item, Value) else str(item) for item in items
        )

    def argument(self, value: Value) -> str:
        """`%a: f32`."""
        return f"{self.value(value)}: {self.type(value.type)}"

    def assignments(self, bound: Iterable[Value], initial: Iterable[Value]) -> str:
        """`(%a = %x, %b = %y)`."""
        pairs = zip(bound, initial, strict=True)
        return f"({', '.join(f'{self.value(a)} = {self.value(x)}' for a, x in pairs)})"

    def signature(self, op: Operation) -> str:
        """`(operand types) -> result types`."""
        results = self.result_types([result.type for result in op.results])
        return f"({self.types_of(op.operands)}) -> {results}"

    # Attributes

    def attributes(self, op: Operation, *properties: str) -> str:
        """` {...}`: the op's attributes, and those of the named properties that it has."""
        entries: Mapping[str, Attribute] = op.attributes
        for name in properties:
            if name in op.properties:
                entries = {**entries, name: op.properties[name]}
        return f" {self.dictionary(entries)}" if entries else ""

    def keyword_attributes(self, op: Operation, *properties: str) -> str:
        """` attributes {...}`, or nothing."""
        text = self.attributes(op, *properties)
        return text and f" attributes{text}"

    # Regions

    def region(self, region: Region, *, arguments: bool = True, terminator: bool = True) -> str:
        """`{ ... }`.

        Pass `arguments=False` if the op's syntax has named the entry block's arguments, and
        `terminator=False` to leave out a terminator that holds nothing.
        """
        outer = self.newline, self._default_dialect
        self.newline += INDENT
        self._default_dialect = region.op.default_dialect if isinstance(region.op, CustomOp) else ""
        predecessors = _predecessors(region) if len(region.blocks) > 1 else {}
        parts = ["{"]
        for block in region.blocks:
            ops = list(block)
            if block is not region.blocks[0]:
                parts.append(outer[0] + self._label(block) + self._note(predecessors[block]))
            elif arguments and (block.arguments or not ops):
                parts.append(outer[0] + self._label(block))
            if not terminator and ops and _is_implicit(ops[-1]):
                ops.pop()
            if ops:
                parts += (self.newline, self.newline.join(map(self.operation, ops)))
        self.newline, self._default_dialect = outer
        return "".join([*parts, self.newline, "}"])

    def successor(self, block: Block) -> str:
        return f"^bb{self._names.blocks[block]}"

    def _label(self, block: Block) -> str:
        arguments = ", ".join(map(self.argument, block.arguments))
        return (
            f"{self.successor(block)}({arguments}):" if arguments else f"{self.successor(block)}:"
        )

    def _note(self, predecessors: list[Block]) -> str:
        names = ", ".join(map(self.successor, predecessors))
        if len(predecessors) > 1:
            return f"  // {len(predecessors)} preds: {names}"
        return f"  // pred: {names}" if names else "  // no predecessors"

    # Ops

    def operation(self, op: Operation) -> str:
        results = self._names.results.get(op, "")
        if self._generic or not (isinstance(op, CustomOp) and op.fits_custom_form):
            return results + self._generic_op(op)
        name = op.name
        if self._default_dialect and name.startswith(self._default_dialect):
            prefix, _, rest = name.partition(".")
            name = rest if prefix == self._default_dialect and "." not in rest else name
        return f"{results}{name}{op.print(self)}"

    def _generic_op(self, op: Operation) -> str:
        # mlir-opt numbers the aliases in the regions first.
        regions = f" ({', '.join(map(self.region, op.regions))})" if op.regions else ""
        signature = self.signature(op)
        text = f"{quoted(op.name)}({self.values(op.operands)})"
        if op.successors:
            text += f"[{', '.join(map(self.successor, op.successors))}]"
        if op.properties:
            text += f" <{self.dictionary(op.properties)}>"
        return f"{text}{regions}{self.attributes(op)} : {signature}"


def _is_implicit(op: Operation) -> bool:
    if not op.is_terminator or op.operands or op.attributes:
        return False
    return not any(block.first for block in op.blocks())


def _predecessors(region: Region) -> dict[Block, list[Block]]:
    found: dict[Block, list[Block]] = {block: [] for block in region.blocks}
    for block in region.blocks:
        for successor in block.last.successors if block.last else ():
            found[successor].append(block)
    return found
