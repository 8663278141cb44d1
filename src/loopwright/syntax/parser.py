"""Reads ops, blocks and regions, and binds the names of values.

An op's `parse` method calls the public methods here and those inherited: tokens and lists from
`Lexer`, types from `TypeParser`, attributes from `AttributeParser`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from loopwright.ir.attributes import Attribute, DictionaryAttr
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.diagnostics import Location, ParseError, Source, note
from loopwright.ir.types import INDEX, Type

from .attribute_parser import AttributeParser
from .dialect import CustomOp, FindDialect
from .outdated import cure_for_op
from .scopes import BlockNames, Name, ValueNames

Argument = tuple[Name, Type]  # of a region's entry block, when the op's syntax declares it

# The upstream passes that turn other dialects into ours
_LOWERINGS = {
    "linalg": "--convert-linalg-to-affine-loops",
    "tensor": "--one-shot-bufferize=bufferize-function-boundaries",
}

_new_tuple = tuple.__new__  # a named tuple's own constructor is written in Python


class Parser(AttributeParser):
    def __init__(
        self,
        source: Source,
        find_dialect: FindDialect,
        allow_unregistered: bool = True,
        start: int = 0,
        end: int | None = None,
    ) -> None:
        super().__init__(source, find_dialect, allow_unregistered, start, end)
        self._values = ValueNames(self)
        # The value of a name, which must have the given type. It may be defined further on.
        self.resolve: Callable[[Name, Type], Value] = self._values.use
        self._blocks = BlockNames(self)
        self._default_dialect = "builtin"
        self._groups: Sequence[tuple[Name, int]] = ()  # the results named ahead of this op
        self._classes: dict[tuple[str, str], tuple[str, type[CustomOp]]] = {}  # by dialect and word
        # The ops met so far that are named in full and set no default dialect: nearly all.
        self._plain_classes: dict[str, type[CustomOp]] = {}

    def file(self) -> Block:
        """All of the input: ops, among definitions of aliases."""
        block = Block()
        while self.token:
            if self.token[0] in "#!":
                self.alias_definition()
            elif self.token == "{-#":
                self.resources.section()
            else:
                block.insert(self._operation())
        self._blocks.finish()
        self._values.finish()
        self.resources.finish()
        return block

    # Operands. Most syntax names them before their types, so they are resolved in a second step.

    @property
    def at_operand(self) -> bool:
        return self.token[:1] == "%"

    def operand(self) -> Name:
        token = self.token
        if len(token) < 2 or token[0] != "%":
            raise self.expected("a value such as '%name'")
        offset = self._match.start(1)
        self._match = match = next(self._matches)
        self.token = match[1]
        return token, offset

    def operands(self) -> list[Name]:
        """`%a, %b`, or nothing."""
        return self.operand_list() if self.token[:1] == "%" else []

    def operand_list(self) -> list[Name]:
        """`%a, %b`: at least one. Such lists are a third of all tokens, so it steps by itself."""
        names, matches, match, token = [], self._matches, self._match, self.token
        while len(token) > 1 and token[0] == "%":
            names.append((token, match.start(1)))
            match = next(matches)
            if (token := match[1]) != ",":
                self._match, self.token = match, token
                return names
            match = next(matches)
            token = match[1]
        self._match, self.token = match, token
        raise self.expected("a value such as '%name'")

    def resolve_all(self, names: Sequence[Name], types: Sequence[Type]) -> list[Value]:
        if len(names) != len(types):
            offset = names[0][1] if names else self.previous_end
            raise self.error(f"{len(names)} operands are given, but {len(types)} types", offset)
        return list(map(self.resolve, names, types))

    def value(self, type_: Type) -> Value:
        """An operand whose type is already known."""
        return self.resolve(self.operand(), type_)

    def index(self) -> Value:
        return self.resolve(self.operand(), INDEX)

    def indices(self, brackets: str = "[]") -> list[Value]:
        """`[%i, %j]`, all of type index."""
        self.expect(brackets[0])
        names = [] if self.token == brackets[1] else self.operand_list()
        self.expect(brackets[1])
        return [self.resolve(name, INDEX) for name in names]

    def typed_values(self) -> list[Value]:
        """`%a, %b : f32, i32`, or nothing."""
        names = self.operands()
        return self.resolve_all(names, self.colon_types()) if names else []

    def mixed_indices(self, brackets: str = "[]") -> list[int | Value]:
        """`[%i, 4]`: index values and integers."""
        return self.delimited(brackets, lambda: self.index() if self.at_operand else self.integer())

    # Regions and blocks

    def argument(self) -> Argument:
        """`%name: type`."""
        name = self.operand()
        self.expect(":")
        return name, self.type()

    def assignments(self) -> tuple[list[Name], list[Name]]:
        """`(%a = %x, %b = %y)`: the names that a region binds, and their first values."""
        pairs = self.delimited("()", self._assignment)
        return [bound for bound, _ in pairs], [initial for _, initial in pairs]

    def _assignment(self) -> tuple[Name, Name]:
        bound = self.operand()
        self.expect("=")
        return bound, self.operand()

    def region(self, arguments: Sequence[Argument] = ()) -> Region:
        """`{ ... }`. With no arguments, `{}` is a region of no blocks."""
        self.enter()
        self.expect("{")
        self._values.open_scope()
        outer_blocks, self._blocks = self._blocks, BlockNames(self)
        region = Region()
        if arguments and self.token[:1] == "^":
            raise self.error("the entry block takes no label, for the op names its arguments")
        if arguments or self.token[:1] not in ("}", "^"):
            region.append(entry := Block())
            for name, type_ in arguments:
                self._values.define(name, entry.add_argument(type_))
            self._block_body(entry)
        while not self.accept("}"):
            region.append(self._block_header())
            self._block_body(region.blocks[-1])
        self._blocks.finish()
        self._blocks = outer_blocks
        self._values.close_scope()
        self.leave()
        return region

    def successor(self) -> Block:
        """`^label`."""
        return self._blocks.use(self._label())

    def _label(self) -> Name:
        if len(self.token) < 2 or self.token[0] != "^":
            raise self.expected("a block such as '^name'")
        offset = self.offset
        return self.advance(), offset

    def _block_header(self) -> Block:
        block = self._blocks.define(self._label())
        if self.token == "(":
            self.delimited("()", lambda: self._block_argument(block))
        self.expect(":")
        return block

    def _block_argument(self, block: Block) -> None:
        name, type_ = self.argument()
        self._values.define(name, block.add_argument(type_))
        self.skip_location()

    def _block_body(self, block: Block) -> None:
        while (token := self.token) != "}" and token[:1] != "^":
            block.insert(self._operation())

    def skip_location(self) -> None:
        """Pass over a `loc(...)`. Our messages point into the text that we were given."""
        if self.token == "loc":
            self.advance()
            if self.token != "(":
                raise self.expected("'('")
            self.bracketed_text(has_comments=True)

    # Ops

    @property
    def result_count(self) -> int:
        """How many results the text names, for an op whose syntax has no other way to say."""
        return sum(count for _, count in self._groups)

    def _operation(self) -> Operation:
        groups: Sequence[tuple[Name, int]] = ()
        if self.token[:1] == "%":
            first = self.operand()
            groups = ((first, 1),) if self.accept("=") else self._result_groups(first)
        self._groups = groups
        location = _new_tuple(Location, (self.source, self._match.start(1)))
        if cls := self._plain_classes.get(self.token):
            op: Operation = cls.parse(self, self.advance())
        else:
            op = self._generic_op() if self.token[:1] == '"' else self._custom_op()
        op.location = location
        if isinstance(op, CustomOp):
            op.normalize()
        if self.token == "loc":
            self.skip_location()
        if len(groups) == 1 and groups[0][1] == len(results := op.results) == 1:
            self._values.define(groups[0][0], results[0])
        elif groups:
            self._bind_results(groups, op)
        return op

    def _result_groups(self, name: Name) -> list[tuple[Name, int]]:
        """`%a, %b:2 =`, after the first name: each name, and how many results it stands for."""
        groups = []
        while True:
            groups.append((name, self._result_count() if self.token == ":" else 1))
            if self.accept("="):
                return groups
            if not self.accept(","):
                raise self.expected("'='")
            name = self.operand()

    def _result_count(self) -> int:
        self.expect(":")
        offset, count = self.offset, self.natural()
        if not count:
            raise self.error("a name must stand for at least one result", offset)
        return count

    def _bind_results(self, groups: Sequence[tuple[Name, int]], op: Operation) -> None:
        named = sum(count for _, count in groups)
        if named != len(op.results):
            message = f"operation defines {len(op.results)} results, but {named} are named"
            raise self.error(message, groups[0][0][1])
        results = iter(op.results)
        for name, count in groups:
            for number in range(count):
                self._values.define(name, next(results), number)

    def _find_class(self, name: str) -> type[CustomOp] | None:
        dialect = self.find_dialect(name.partition(".")[0])
        return dialect.ops.get(name) if dialect else None

    def _custom_op(self) -> Operation:
        key = self._default_dialect, self.token
        if key not in self._classes:
            self._classes[key] = self._look_up_custom_op()
        name, cls = self._classes[key]
        if self.advance() == name and not cls.default_dialect:
            self._plain_classes[name] = cls
        outer = self._default_dialect
        self._default_dialect = cls.default_dialect or outer
        op = cls.parse(self, name)
        self._default_dialect = outer
        return op

    def _look_up_custom_op(self) -> tuple[str, type[CustomOp]]:
        word = self.token
        for name in (word, f"{self._default_dialect}.{word}", f"builtin.{word}"):
            if cls := self._find_class(name):
                return name, cls
        raise self._unknown_op(word) if word[:1].isalpha() else self.expected("an operation")

    def _unknown_op(self, word: str) -> ParseError:
        cure = cure_for_op(word, self._find_class) or (
            "ops that loopwright does not know pass through in generic form: "
            "print the file with `mlir-opt --mlir-print-op-generic`"
        )
        if lowering := _LOWERINGS.get(word.partition(".")[0]):
            cure += f"; to optimize or run this one, lower it first with `mlir-opt {lowering}`"
        return self.error(f"custom op '{word}' is unknown", None, note(cure))

    def _generic_op(self) -> Operation:
        """`"name"(operands) [successors] <{properties}> (regions) {attributes} : type`."""
        offset = self.offset
        name = self.string()
        if not name:
            raise self.error("an operation's name cannot be empty", offset)
        dialect = name.partition(".")[0]
        if dialect == "std" and not self.allow_unregistered:
            cure = (
                cure_for_op(name, self._find_class) or "its ops are in arith, func, memref and cf"
            )
            raise self.error("MLIR no longer has the 'std' dialect", offset, note(cure))
        self.require_dialect(dialect, f"operation '{name}'", offset)
        names = self.delimited("()", self.operand)
        successors = self.delimited("[]", self.successor) if self.token == "[" else []
        properties = self._properties()
        regions = self.delimited("()", self.region) if self.token == "(" else []
        attributes = self.attributes()
        self.expect(":")
        type_ = self.function_type()
        operands = self.resolve_all(names, type_.inputs)
        cls = self._find_class(name) or Operation
        return cls(name, operands, type_.results, properties, attributes, regions, successors)

    def _properties(self) -> dict[str, Attribute]:
        if not self.accept("<"):
            return {}
        offset = self.offset
        properties = self.attribute()
        if not isinstance(properties, DictionaryAttr):
            raise self.error("expected a dictionary of properties", offset)
        self.expect(">")
        return dict(properties.entries)
