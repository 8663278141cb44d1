"""A Python function's text and syntax, and the names that it takes from outside."""

from __future__ import annotations

import ast
import inspect
import linecache
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from types import CellType, CodeType, FunctionType
from typing import Any, NamedTuple

from loopwright.ir.diagnostics import CompileError, Location, Source, UsageError

MISSING: Any = object()


class Capture(NamedTuple):
    """A value from outside. Code that was made with it is right while the name still has it."""

    namespace: Mapping[str, Any] | _Closure | Attributes
    name: str
    value: Any


class Attributes(NamedTuple):
    owner: object

    def get(self, name: str, default: object) -> Any:
        return getattr(self.owner, name, default)


class _Closure:
    def __init__(self, function: FunctionType) -> None:
        names, cells = function.__code__.co_freevars, function.__closure__ or ()
        self.cells: dict[str, CellType] = dict(zip(names, cells, strict=True))

    def get(self, name: str, default: object) -> Any:
        try:
            return self.cells[name].cell_contents
        except ValueError:  # not yet assigned
            return default


class Definition:
    """The text is read at once, as the file may have changed by the time of the first call."""

    def __init__(self, function: object, text: str | None = None) -> None:
        if not isinstance(function, FunctionType):
            kind = type(function).__name__
            raise UsageError(f"lw.jit takes a Python function, not {kind}; give options by keyword")
        self.function = function
        self.name = function.__code__.co_name
        self.source = Source(text or _read(function), function.__code__.co_filename)
        self.closure = _Closure(function)

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function, follow_wrapped=False)

    @cached_property
    def node(self) -> ast.FunctionDef | ast.Lambda:
        code = self.function.__code__
        found = [
            node
            for node in _functions(self.source.text, code.co_firstlineno)
            if _defines(node, code)
        ]
        if not found:
            raise CompileError(
                f"cannot find the def of {self.name} in {self.source.name}; "
                "if the file has changed, import it again"
            )
        if len(found) > 1:
            message = "cannot tell the lambdas on this line apart; write a def"
            raise CompileError(message, self.locate(found[0]))
        if found[0].args.kwarg:
            message = "**keywords are not supported; name each parameter"
            raise CompileError(message, self.locate(found[0].args.kwarg))
        return found[0]

    @property
    def body(self) -> list[ast.stmt]:
        if isinstance(self.node, ast.Lambda):
            return [ast.copy_location(ast.Return(self.node.body), self.node)]
        return self.node.body

    @cached_property
    def names(self) -> set[str]:
        """Those that stand by themselves in the text, unlike attributes."""
        return {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)}

    def locate(self, node: ast.expr | ast.stmt | ast.arg) -> Location:
        start = self._line_starts[node.lineno - 1]
        ahead = self.source.text[start : start + node.col_offset].encode()[: node.col_offset]
        return Location(self.source, start + len(ahead.decode()))  # `ast` counts bytes

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.source.text.split("\n"))]

    def capture(self, name: str) -> Capture:
        """What a name that is not local means now. It may be `MISSING`."""
        namespace = self.closure if name in self.closure.cells else self.function.__globals__
        return Capture(namespace, name, namespace.get(name, MISSING))


class StandIn(Definition):
    """One of our own functions, in one call. All that happens in it is blamed on that call."""

    def __init__(self, function: object, call: Location) -> None:
        super().__init__(function)
        self.name = self.name.lstrip("_")
        self._call = call

    def locate(self, node: ast.expr | ast.stmt | ast.arg) -> Location:
        return self._call


def _read(function: FunctionType) -> str:
    code = function.__code__
    linecache.checkcache(code.co_filename)
    if lines := linecache.getlines(code.co_filename, function.__globals__):
        return "".join(lines)
    with suppress(OSError):  # slower, but it knows where the newer REPLs keep their input
        return "".join(inspect.findsource(function)[0])
    raise CompileError(
        f"cannot read the source of {code.co_name}; define it in a file, in a notebook, "
        "or in the REPL of Python 3.13 or later"
    )


@lru_cache(maxsize=8)
def _parse(text: str) -> list[ast.stmt]:
    try:
        return ast.parse(text).body
    except SyntaxError:  # the file has been edited since Python read it
        return []


def _functions(text: str, line: int) -> list[ast.FunctionDef | ast.Lambda]:
    """At least those that start on a line."""
    later = [statement for statement in _parse(text) if (statement.end_lineno or line) >= line]
    near = later[:1] + [statement for statement in later[1:] if statement.lineno == line]
    nodes = (node for statement in near for node in ast.walk(statement))
    return [node for node in nodes if isinstance(node, ast.FunctionDef | ast.Lambda)]


def _defines(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        name, line = "<lambda>", node.lineno
    else:
        name, line = node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])
    parameters = tuple(each.arg for each in (*node.args.posonlyargs, *node.args.args))
    expected = code.co_name, code.co_firstlineno, code.co_varnames[: code.co_argcount]
    return (name, line, parameters) == expected
