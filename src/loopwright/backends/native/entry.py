"""The way into compiled code, from Python and from C.

Both doors make descriptors of their arguments, test them for overlap, run the version of the
program that is right for them, hand over its results, and free all else that it allocated.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

from loopwright.backends import calling
from loopwright.dialects.base import types_of
from loopwright.ir.core import Value
from loopwright.ir.types import MemRefType, Type

from .indices import Indices
from .interface import PYTHON_ENTRY, result_words
from .ops.accesses import address, write
from .ops.floats import convert
from .ops.general import to_plain
from .ops.views import conform
from .translator import CALL, Program, invoke, kinds_of
from .unit import DETAILS, Status, Unit
from .values import (
    Descriptor,
    Held,
    UnsupportedError,
    element_kind,
    kind_of,
    put_together,
    reach,
    row_major,
    static_layout,
    stored,
    take_apart,
)
from .writer import (
    BOOL,
    BYTE,
    DOUBLE,
    FALSE,
    INT,
    NULL,
    POINTER,
    WORD,
    Index,
    Kind,
    Operand,
    Writer,
    listed,
    literal,
    word,
)

MAX_PARAMETERS = 1000  # ctypes has a limit

# The fields of an array, in bytes from its Python header. NumPy's C macros make them a stable ABI.
_DATA, _RANK, _SHAPE, _STRIDES, _FLAGS = (object.__basicsize__ + 8 * i for i in (0, 1, 2, 3, 6))
_ALIGNED, _WRITEABLE = 0x100, 0x400


class Versions(NamedTuple):
    """At least one is there."""

    optimized: Program | None  # right only for arguments that do not overlap
    in_order: Program | None

    @property
    def any(self) -> Program:
        program = self.optimized or self.in_order
        assert program
        return program

    @property
    def written(self) -> set[Value]:
        """The parameters through which memory may be written."""
        return set(filter(self.any.facts.may_write, self.any.entry.body.arguments))


class _Door(Writer):
    def __init__(self, versions: Versions) -> None:
        self.unit: Unit = versions.any.unit
        super().__init__(self.unit.numbers)
        self.versions = versions
        self.function = versions.any.entry
        self.indices = Indices(self)
        self.written = versions.written
        for type_ in self.function.function_type.results:
            if isinstance(type_, MemRefType) and calling.find_dtype(type_.element) is None:
                raise UnsupportedError("it returns a memref of a type that NumPy lacks")

    def require(self, holds: Operand, parameter: Value) -> None:
        with self.unless(holds):
            self.store(word(parameter.index), CALL, 8 * DETAILS)
            self.do(f"ret i64 {Status.MISFIT}")

    def memref(
        self, parameter: Value, data: Operand, sizes: Sequence[Index], strides: Sequence[Index]
    ) -> Descriptor:
        """The descriptor of an array whose first element is at `data`."""
        type_ = parameter.type
        assert isinstance(type_, MemRefType)
        element, offset = element_kind(type_), static_layout(type_)[0] or 0
        base = self.advance(data, stored(element), -offset)
        given = Descriptor(element, base, 0, 0, offset, tuple(sizes), tuple(strides))
        array, fits = conform(self, given, type_)
        self.require(fits, parameter)
        if type_.layout is None:
            return array._replace(end=self.indices.product([array.itemsize, *array.sizes]))
        low, high = reach(self.indices, offset, array.sizes, array.strides)
        has_elements = self.compare("ne", self.indices.product(array.sizes), 0)
        first, end = (
            self.select(has_elements, word(self.indices.multiply(edge, array.itemsize)), 0)
            for edge in (low, self.indices.add(high, 1))
        )
        return array._replace(first=first, end=end)

    def choose(self, arguments: Sequence[Held]) -> Operand:
        """Whether the optimized version may run. If none may, leave."""
        pairs = zip(self.function.body.arguments, arguments, strict=True)
        arrays = {parameter: held for parameter, held in pairs if isinstance(held, Descriptor)}
        conditions = [
            self._are_apart(arrays[a], arrays[b])
            for a, b in combinations(arrays, 2)
            if a in self.written or b in self.written
        ]
        for parameter, array in arrays.items():
            assert isinstance(parameter.type, MemRefType)
            if parameter in self.written and parameter.type.layout is not None:
                conditions += self._strides_nest(array)
        is_disjoint = self.all(conditions)
        if not self.versions.in_order:
            with self.unless(is_disjoint):
                self.do(f"ret i64 {Status.OVERLAP}")
        return is_disjoint

    def _are_apart(self, *arrays: Descriptor) -> Operand:
        (a_first, a_end), (b_first, b_end) = (
            [self.advance(array.base, BYTE, edge) for edge in (array.first, array.end)]
            for array in arrays
        )
        return self.any([self.compare("ule", a_end, b_first), self.compare("ule", b_end, a_first)])

    def _strides_nest(self, array: Descriptor) -> list[Operand]:
        """For each axis, whether its stride steps over all that the other, no larger ones reach."""
        steps = [self.call(WORD, "llvm.abs", word(stride), FALSE) for stride in array.strides]
        conditions = []
        for axis, (step, size) in enumerate(zip(steps, array.sizes, strict=True)):
            covered: Index = 0
            for other in set(range(len(steps))) - {axis}:
                span = self.indices.multiply(
                    steps[other], self.indices.subtract(array.sizes[other], 1)
                )
                is_inner = self.compare("ule", steps[other], step)
                covered = self.indices.add(covered, self.select(is_inner, word(span), 0))
            conditions.append(
                self.any([self.compare("sle", size, 1), self.compare("sgt", step, covered)])
            )
        return conditions

    def execute(self, arguments: Sequence[Held], is_disjoint: Operand) -> list[Held]:
        """The results, which mean nothing unless the status is still zero."""
        type_ = self.function.function_type
        pairs = zip(type_.inputs, arguments, strict=True)
        parts = [part for pair in pairs for part in take_apart(*pair)]
        programs = [program for program in self.versions if program]
        labels, kinds = [self.label() for _ in programs], kinds_of(type_.results)
        if len(programs) == 2:
            self.branch(is_disjoint, (labels[0], ()), (labels[1], ()))
        else:
            self.jump(labels[0])
        done = self.label(kinds)
        for label, program in zip(labels, programs, strict=True):
            self.start(label)
            self.jump(done, invoke(self, program.symbol(program.entry), 0, parts, kinds)[1:])
        results = iter(self.start(done))
        return [put_together(result, results) for result in type_.results]

    def leave(self, deliver: Callable[[], object]) -> None:
        status, delivery, done = self.load(WORD, CALL), self.label(), self.label()
        self.branch(self.compare("eq", status, Status.OK.value), (delivery, ()), (done, ()))
        self.start(delivery)
        deliver()
        self.jump(done)
        self.start(done)
        if "heap" in self.unit.runtime:
            self.run("lw.release", CALL)
        self.do(f"ret {status}")

    def export(self, result: Held, place: Operand) -> None:
        """A memref is the block to free (or null), its first element's address, sizes, strides."""
        if isinstance(result, Operand):
            write(self, result, place)
            return
        block = NULL
        if "heap" in self.unit.runtime:
            block = self.call(
                POINTER, "lw.disown", CALL, self.advance(result.base, BYTE, result.first)
            )
        data = address(self, result, [0] * len(result.sizes), is_inside=False)
        for position, field in enumerate([block, data, *result.sizes, *result.strides]):
            self.store(word(field), place, 8 * position)


# From Python


def define_python_entry(versions: Versions) -> int:
    """It takes the record, whether to watch for Ctrl-C, and NumPy arrays, int64s and doubles.

    Returns the word of the record at which it leaves the results.
    """
    door = _Door(versions)
    parameters, unit = door.function.body.arguments, door.unit
    if len(parameters) > MAX_PARAMETERS:
        raise UnsupportedError(f"Python can pass at most {MAX_PARAMETERS} arguments")
    is_watched, *formals = map(door.fresh, [BOOL, *map(_python_kind, types_of(parameters))])
    arguments = [_from_python(door, *pair) for pair in zip(parameters, formals, strict=True)]
    is_disjoint = door.choose(arguments) if versions.optimized else FALSE
    if unit.is_polled:
        unit.runtime.add("interrupt")
        door.run("lw.watch", CALL, is_watched)
    results = door.execute(arguments, is_disjoint)
    if unit.is_polled:
        door.run("lw.unwatch", is_watched)
    first = DETAILS + max(unit.detail_count, 1)

    def deliver() -> None:
        position = first
        for type_, result in zip(door.function.function_type.results, results, strict=True):
            plain = result if isinstance(result, Descriptor) else to_plain(door, result, type_)
            door.export(plain, door.advance(CALL, WORD, position))
            position += result_words(type_)

    door.leave(deliver)
    signature = listed([CALL, is_watched, *formals])
    unit.add(door.define(f"i64 @{PYTHON_ENTRY}({signature}) nounwind"))
    return first


def _python_kind(type_: Type) -> Kind:
    if isinstance(type_, MemRefType):
        return POINTER
    return DOUBLE if kind_of(type_).is_float else WORD


def _from_python(door: _Door, parameter: Value, formal: Operand) -> Held:
    type_ = parameter.type
    if not isinstance(type_, MemRefType):
        kind = kind_of(type_)
        return (
            convert(door, formal, kind.scalar)
            if kind.is_float
            else door.resize(formal, kind.scalar)
        )
    flags = _ALIGNED | (_WRITEABLE if parameter in door.written else 0)
    has_flags = door.compare("eq", door.binary("and", door.load(INT, formal, _FLAGS), flags), flags)
    has_rank = door.compare("eq", door.load(INT, formal, _RANK), type_.rank)
    door.require(door.all([has_flags, has_rank]), parameter)
    sizes, byte_strides = (
        [door.load(WORD, door.load(POINTER, formal, field), 8 * axis) for axis in range(type_.rank)]
        for field in (_SHAPE, _STRIDES)
    )
    itemsize = stored(element_kind(type_)).width // 8
    strides = [door.indices.combine("floordiv", stride, itemsize) for stride in byte_strides]
    return door.memref(parameter, door.load(POINTER, formal, _DATA), sizes, strides)


# From C


def open_extents(type_: MemRefType) -> tuple[list[int], list[int]]:
    """The axes whose sizes, and those whose strides, a caller in C passes after the pointer."""
    sizes = [axis for axis, size in enumerate(type_.shape) if size is None]
    strides = enumerate(static_layout(type_)[1 + type_.rank :])
    return sizes, [axis for axis, stride in strides if stride is None and type_.layout is not None]


def define_c_entry(versions: Versions, symbol: str) -> None:
    """It takes the arguments and a pointer for each result, as header.py declares them."""
    door = _Door(versions)
    size = 8 * (DETAILS + max(door.unit.detail_count, 1))
    door.do(f"{CALL.text} = alloca [{size} x i8], align 64")
    door.run("llvm.memset", CALL, literal(BYTE, 0), word(size), FALSE)
    formals: list[Operand] = []
    arguments = [_from_c(door, parameter, formals) for parameter in door.function.body.arguments]
    results = door.execute(arguments, door.choose(arguments) if versions.optimized else FALSE)
    places = [door.fresh(POINTER) for _ in results]

    def deliver() -> None:
        for result, place in zip(results, places, strict=True):
            door.export(result, place)

    door.leave(deliver)
    door.unit.add(door.define(f"i64 @{symbol}({listed([*formals, *places])}) nounwind"))


def _from_c(door: _Door, parameter: Value, formals: list[Operand]) -> Held:
    def take(kind: Kind) -> Operand:
        formals.append(door.fresh(kind))
        return formals[-1]

    type_ = parameter.type
    if not isinstance(type_, MemRefType):
        return take(kind_of(type_))
    data = take(POINTER)
    sizes = [take(WORD) if size is None else size for size in type_.shape]
    door.require(door.all(door.indices.holds(0, "sle", size) for size in sizes), parameter)
    if type_.layout is None:
        return door.memref(parameter, data, sizes, row_major(door.indices, sizes))
    static = static_layout(type_)[1 + type_.rank :]
    return door.memref(parameter, data, sizes, [take(WORD) if s is None else s for s in static])
