"""Translates functions op by op, by the rules in ops/.

Every function takes the call's record and its depth ahead of its own arguments, and returns ahead
of its own results whether it got to the end. One that did not has left the reason in the record.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from loopwright.backends import calling
from loopwright.dialects import func, ub
from loopwright.dialects.base import is_registered, types_of
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.types import MemRefType, Type

from .facts import Facts
from .indices import Indices
from .unit import Failure, Unit
from .values import Descriptor, Held, UnsupportedError, part_kinds, put_together, take_apart
from .writer import (
    BOOL,
    POINTER,
    TRUE,
    WORD,
    Index,
    Kind,
    Label,
    Operand,
    Writer,
    listed,
    quote,
    word,
)

# A rule writes the code for an op, and returns its one result, or else a list of them, or None.
Rule = Callable[["Translator", Any], Held | Index | list[Any] | None]
Detail = Index | Sequence[Index] | str

CALL, DEPTH = Operand(POINTER, "%call"), Operand(WORD, "%depth")
STACK_BUDGET = 64 * 1024  # for all the buffers of a program together; the rest go on the heap


class Program:
    """An entry and all that it calls, written into a unit.

    With `is_disjoint`, no argument that is written shares memory with another or with itself.
    """

    def __init__(
        self,
        unit: Unit,
        rules: Mapping[str, Rule],
        entry: func.Func,
        threads: int,
        is_disjoint: bool,
    ) -> None:
        self.unit = unit
        self.rules = rules
        self.entry = entry
        self.threads = threads
        self.is_disjoint = is_disjoint
        self.facts = Facts(entry)
        self.stack_left = 0 if self.facts.is_recursive else STACK_BUDGET
        self.distinct: set[Operand] = set()  # bases of buffers that share no written memory
        self._number = next(unit.numbers)
        for function in self.facts.callers:
            if not function.is_declaration:
                with_place(function, self._define, function)

    def symbol(self, function: func.Func) -> str:
        name = f"mlir.{self._number}.{function.symbol}".replace("\0", "\\0")
        return quote(name.encode(errors="surrogateescape"))

    def _define(self, function: func.Func) -> None:
        type_ = function.function_type
        code = Translator(self, {}, kinds_of(type_.results))
        parameters = list(map(code.fresh, kinds_of(type_.inputs)))
        is_root = function is self.entry and not self.facts.callers[function]
        if is_root and self.is_disjoint:
            self.distinct.update(value for value in parameters if value.kind == POINTER)
        if self.facts.is_recursive:
            code.poll()
        results = code.region(function.regions[0], parameters, type_.results)
        code.finish(self.symbol(function), parameters, results, "noinline" if is_root else "")


def with_place(op: Operation, action: Callable[..., Any], *arguments: object) -> Any:
    """Do something on behalf of `op`, which takes the blame for what is not supported."""
    try:
        return action(*arguments)
    except UnsupportedError as error:
        raise ExecutionError(f"cannot compile '{op.name}': {error}", op.location) from None


def kinds_of(types: Iterable[Type]) -> list[Kind]:
    return [kind for type_ in types for kind in part_kinds(type_)]


def _outcome(results: Sequence[Kind]) -> str:
    return f"{{ {listed([BOOL, *results])} }}"


class Translator(Writer):
    """Writes one LLVM function. `values` says how each MLIR value is held."""

    def __init__(
        self, program: Program, values: dict[Value, Held], results: Sequence[Kind]
    ) -> None:
        super().__init__(program.unit.numbers)
        self.program = program
        self.unit = program.unit
        self.facts = program.facts
        self.values = values
        self.indices = Indices(self)
        self.labels: dict[Block, Label] = {}  # for the blocks that branches lead to
        self.at_end_of_block: list[Callable[[], object]] = []
        self._outcome = _outcome(results)
        self._details: dict[int, Operand] = {}
        self._give_up = self.label()
        with self.aside(self._give_up):
            self.do(f"ret {self._outcome} zeroinitializer")

    def finish(
        self, symbol: str, parameters: Sequence[Operand], results: Sequence[Operand], traits: str
    ) -> None:
        outcome = Operand(Kind(self._outcome), "poison")
        for position, value in enumerate([TRUE, *results]):
            outcome = self.emit(outcome.kind, f"insertvalue {outcome}, {value}, {position}")
        self.do(f"ret {outcome}")
        # Saying that one buffer is distinct is true only if all the others are known.
        pointers = {value for value in parameters if value.kind == POINTER}
        pointer = "ptr noalias" if pointers <= self.program.distinct else "ptr"
        formals = [f"{pointer} {p.text}" if p in pointers else str(p) for p in parameters]
        signature = listed([CALL, DEPTH, *formals])
        head = f"internal {self._outcome} @{symbol}({signature}) nounwind {traits}"
        self.unit.add(self.define(head))

    # Values

    def operand(self, value: Value) -> Operand:
        held = self.values[value]
        if not isinstance(held, Operand):
            raise UnsupportedError("it takes a memref in place of a number")
        return held

    def descriptor(self, value: Value) -> Descriptor:
        held = self.values[value]
        assert isinstance(held, Descriptor)
        return held

    def index(self, item: Value | int) -> Index:
        if isinstance(item, int):
            return item
        held = self.operand(item)
        return int(held.text) if held.kind == WORD and not held.is_local else held

    def sizes(self, type_: MemRefType, dynamic: Iterable[Value]) -> tuple[Index, ...]:
        given = iter(dynamic)
        return tuple(self.index(next(given)) if size is None else size for size in type_.shape)

    def parts(self, values: Iterable[Value]) -> list[Operand]:
        return [part for value in values for part in take_apart(value.type, self.values[value])]

    def bind(self, values: Iterable[Value], parts: Iterable[Operand]) -> None:
        remaining = iter(parts)
        for value in values:
            self.values[value] = put_together(value.type, remaining)

    # Ops, blocks and regions

    def op(self, op: Operation) -> None:
        rule = self.program.rules.get(op.name)
        if rule is None:
            if not is_registered(op):
                raise calling.cannot_run(op)
            raise ExecutionError(f"cannot compile '{op.name}' to native code", op.location)
        with_place(op, kinds_of, types_of(op.results))  # refuses types that we cannot hold
        results = with_place(op, rule, self, op)
        if results is not None:
            results = results if isinstance(results, list) else [results]
            for value, held in zip(op.results, results, strict=True):
                self.values[value] = word(held) if isinstance(held, int) else held

    def block(self, block: Block, arguments: Iterable[Operand]) -> list[Operand]:
        """Write all but the terminator, and return the parts of its operands."""
        self.bind(block.arguments, arguments)
        outer, self.at_end_of_block = self.at_end_of_block, []
        for op in block.without_terminator():
            self.op(op)
        for action in reversed(self.at_end_of_block):
            action()
        self.at_end_of_block = outer
        return self.parts(block.terminator.operands)

    def region(
        self, region: Region, arguments: Sequence[Operand], types: Iterable[Type]
    ) -> list[Operand]:
        """Write a region that may branch, and return the parts of what it yields."""
        if len(region.blocks) == 1 and not isinstance(region.blocks[0].last, ub.Unreachable):
            return self.block(region.blocks[0], arguments)
        for block in region.blocks:
            self.labels[block] = self.label(kinds_of(types_of(block.arguments)))
        done = self.label(kinds_of(types))
        self.jump(self.labels[region.blocks[0]], arguments)
        # In the order of a search, a block comes after all that dominate it.
        pending, written = [region.blocks[0]], set()
        while pending:
            if (block := pending.pop()) in written:
                continue
            written.add(block)
            yielded = self.block(block, self.start(self.labels[block]))
            if successors := block.terminator.successors:
                if written.intersection(successors):  # every cycle has such an edge
                    self.poll()
                self.op(block.terminator)
                pending += reversed(successors)
            elif isinstance(block.terminator, ub.Unreachable):
                self.fail(block.terminator, calling.unreachable)
            else:
                self.jump(done, yielded)
        return self.start(done)

    # Stopping

    def check(
        self, holds: Operand, op: Operation, error: Callable[..., ExecutionError], *details: Detail
    ) -> None:
        """Unless a condition holds, stop the call with `error(op, *details)`."""
        if holds is not TRUE:
            with self.unless(holds):
                self.fail(op, error, *details)

    def fail(self, op: Operation, error: Callable[..., ExecutionError], *details: Detail) -> None:
        forms: list[int | str | None] = []
        values: list[Index] = []
        for detail in details:
            if isinstance(detail, Operand | int):
                forms.append(None)
                values.append(detail)
            elif isinstance(detail, str):
                forms.append(detail)
            else:
                forms.append(len(detail))
                values += detail
        self.unit.failures.append(Failure(error, op.name, op.location, tuple(forms)))
        self._record(len(self.unit.failures), values)
        self.jump(self._give_up)

    def _record(self, status: int, values: Sequence[Index]) -> None:
        self.unit.runtime.add("status")
        self.unit.detail_count = max(self.unit.detail_count, len(values))
        size = 8 * len(values)
        if size not in self._details:
            self._details[size] = self.slot(size)
        for position, value in enumerate(values):
            self.store(self.resize(word(value), "i64"), self._details[size], 8 * position)
        self.run("lw.fail", CALL, word(status), self._details[size], word(size))

    def go_on_if(self, holds: Operand) -> None:
        """Otherwise give up, for a reason that the record already has."""
        with self.unless(holds):
            self.jump(self._give_up)

    def poll(self) -> None:
        """Give up if the call was interrupted, or another of its threads has failed."""
        self.unit.is_polled = True
        self.go_on_if(is_running(self))


def is_running(writer: Writer) -> Operand:
    return writer.compare("eq", writer.emit(WORD, f"load volatile i64, {CALL}"), 0)


def invoke(
    writer: Writer, symbol: str, depth: Index, arguments: Iterable[Operand], results: Sequence[Kind]
) -> list[Operand]:
    """Call a translated function. Returns whether it got to the end, and then its results."""
    outcome = writer.call(Kind(_outcome(results)), symbol, CALL, word(depth), *arguments)
    fields = enumerate([BOOL, *results])
    return [writer.emit(kind, f"extractvalue {outcome}, {position}") for position, kind in fields]
