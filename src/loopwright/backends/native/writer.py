"""Writes LLVM IR as text, which is several times faster than building it from objects.

Blocks take parameters, as in MLIR, and become phis at the end. Intrinsics need no declaration and
no type suffix: LLVM's parser supplies both.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import NamedTuple

# LLVM's own bfloat rounds through libraries or flushes subnormals, so we hold its bits instead.
_SPELLINGS = {"f16": "half", "bf16": "i16", "f32": "float", "f64": "double"}


class Kind(NamedTuple):
    """An LLVM type: `ptr`, a scalar under its MLIR name, or a vector of `lanes` such scalars."""

    scalar: str
    lanes: int = 0

    @property
    def is_float(self) -> bool:
        return self.scalar in _SPELLINGS

    @property
    def width(self) -> int:
        return int(self.scalar.lstrip("bfi"))

    def of(self, scalar: str) -> Kind:
        """As many lanes of another scalar."""
        return Kind(scalar, self.lanes)

    def times(self, lanes: int) -> Kind:
        return Kind(self.scalar, lanes)

    def __str__(self) -> str:
        scalar = _SPELLINGS.get(self.scalar, self.scalar)
        return f"<{self.lanes} x {scalar}>" if self.lanes else scalar


BOOL, BYTE, INT, WORD, DOUBLE, POINTER = map(Kind, ("i1", "i8", "i32", "i64", "f64", "ptr"))


class Operand(NamedTuple):
    kind: Kind
    text: str

    @property
    def is_local(self) -> bool:
        return self.text.startswith("%")

    def __str__(self) -> str:
        return f"{self.kind} {self.text}"


Index = Operand | int  # a word, which is a Python int where it is known


def literal(kind: Kind, text: object) -> Operand:
    """A constant, the same in all lanes."""
    return Operand(kind, f"splat ({kind.times(0)} {text})" if kind.lanes else str(text))


def zero(kind: Kind) -> Operand:
    is_integer = not (kind.lanes or kind.is_float or kind == POINTER)
    return Operand(kind, "0" if is_integer else "zeroinitializer")


def vector_literal(kind: Kind, lanes: Iterable[object]) -> Operand:
    scalar = kind.times(0)
    return Operand(kind, f"<{', '.join(f'{scalar} {lane}' for lane in lanes)}>")


def word(index: Index) -> Operand:
    return Operand(WORD, str(index)) if isinstance(index, int) else index


def quote(data: bytes) -> str:
    """Any bytes as an LLVM string, or as the name of a symbol."""
    plain = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
    return f'"{"".join(plain)}"'


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


TRUE, FALSE, NULL = literal(BOOL, "true"), literal(BOOL, "false"), literal(POINTER, "null")


class Label:
    """A basic block."""

    __slots__ = ("edges", "lines", "name", "parameters")

    def __init__(self, name: str, parameters: list[Operand]) -> None:
        self.name = name
        self.parameters = parameters
        self.edges: list[tuple[Label, Sequence[Operand]]] = []
        self.lines: list[str] = []

    def text(self) -> str:
        phis = []
        for position, parameter in enumerate(self.parameters):
            pairs = listed(f"[{sent[position].text}, %{label.name}]" for label, sent in self.edges)
            definition = (
                f"phi {parameter.kind} {pairs}" if pairs else f"freeze {parameter.kind} undef"
            )
            phis.append(f"{parameter.text} = {definition}")
        return "\n  ".join([f"{self.name}:", *phis, *self.lines])


class Span(NamedTuple):
    """The values of an induction variable. The step is positive."""

    lower: Index
    upper: Index
    step: Index = 1
    is_unsigned: bool = False


Edge = tuple[Label, Sequence[Operand]]
LoopBody = Callable[[Operand, list[Operand]], Sequence[Operand]]


class Writer:
    """The body of one function. `numbers` names values; functions may share it."""

    def __init__(self, numbers: Iterator[int]) -> None:
        self._numbers = numbers
        self._slots = self.here = self.label()
        self._labels = [self._slots]
        self._first = self.label()
        self.start(self._first)

    def define(self, signature: str) -> str:
        self._slots.lines.append(f"br label %{self._first.name}")
        return "\n".join([f"define {signature} {{", *map(Label.text, self._labels), "}"])

    # Instructions

    def fresh(self, kind: Kind) -> Operand:
        return Operand(kind, f"%v{next(self._numbers)}")

    def do(self, instruction: str) -> None:
        self.here.lines.append(instruction)

    def emit(self, kind: Kind, instruction: str) -> Operand:
        result = self.fresh(kind)
        self.here.lines.append(f"{result.text} = {instruction}")
        return result

    def binary(self, opcode: str, left: Operand, right: Operand | int) -> Operand:
        right = literal(left.kind, right) if isinstance(right, int) else right
        return self.emit(left.kind, f"{opcode} {left}, {right.text}")

    def compare(self, predicate: str, left: Index, right: Operand | int) -> Operand:
        left = word(left)
        right = literal(left.kind, right) if isinstance(right, int) else right
        opcode = "fcmp" if left.kind.is_float else "icmp"
        return self.emit(left.kind.of("i1"), f"{opcode} {predicate} {left}, {right.text}")

    def select(self, condition: Operand, chosen: Operand, other: Operand | int) -> Operand:
        other = literal(chosen.kind, other) if isinstance(other, int) else other
        return self.emit(chosen.kind, f"select {condition}, {chosen}, {other}")

    def cast(self, opcode: str, value: Operand, kind: Kind) -> Operand:
        return self.emit(kind, f"{opcode} {value} to {kind}")

    def resize(self, value: Operand, scalar: str, extension: str = "sext") -> Operand:
        """An integer at another width."""
        kind = value.kind.of(scalar)
        if kind == value.kind:
            return value
        return self.cast(extension if kind.width > value.kind.width else "trunc", value, kind)

    def call(self, kind: Kind, callee: str, *arguments: Operand | str) -> Operand:
        return self.emit(kind, f"call {kind} @{callee}({listed(arguments)})")

    def run(self, callee: str, *arguments: Operand | str) -> None:
        self.do(f"call void @{callee}({listed(arguments)})")

    def all(self, conditions: Iterable[Operand]) -> Operand:
        open_ = [condition for condition in conditions if condition is not TRUE]
        return reduce(partial(self.binary, "and"), open_) if open_ else TRUE

    def any(self, conditions: Sequence[Operand]) -> Operand:
        return TRUE if TRUE in conditions else reduce(partial(self.binary, "or"), conditions)

    # Vectors

    def lane(self, vector: Operand, position: Index) -> Operand:
        return self.emit(vector.kind.times(0), f"extractelement {vector}, {word(position)}")

    def with_lane(self, vector: Operand, position: Index, value: Operand) -> Operand:
        return self.emit(vector.kind, f"insertelement {vector}, {value}, {word(position)}")

    def shuffle(
        self, lanes: Sequence[int], first: Operand, second: Operand | None = None
    ) -> Operand:
        """The given lanes of one vector, or of two of one length laid end to end."""
        order = vector_literal(INT.times(len(lanes)), lanes)
        second = second or Operand(first.kind, "poison")
        return self.emit(first.kind.times(len(lanes)), f"shufflevector {first}, {second}, {order}")

    def splat(self, value: Operand, lanes: int) -> Operand:
        if not value.is_local:
            return literal(value.kind.times(lanes), value.text)
        single = self.with_lane(Operand(value.kind.times(1), "poison"), 0, value)
        return self.shuffle([0] * lanes, single)

    # Memory

    def slot(self, size: int, alignment: int = 8) -> Operand:
        """Bytes in the function's frame. A loop that asks for them gets the same ones each time."""
        pointer = self.fresh(POINTER)
        self._slots.lines.append(f"{pointer.text} = alloca [{size} x i8], align {alignment}")
        return pointer

    def advance(self, pointer: Operand, kind: Kind, count: Index, flags: str = "") -> Operand:
        if count == 0:
            return pointer
        count = word(count)
        result = POINTER.times(count.kind.lanes)
        return self.emit(result, f"getelementptr {flags} {kind}, {pointer}, {count}")

    def load(self, kind: Kind, pointer: Operand, offset: int = 0) -> Operand:
        return self.emit(kind, f"load {kind}, {self.advance(pointer, BYTE, offset)}")

    def store(self, value: Operand, pointer: Operand, offset: int = 0) -> None:
        self.do(f"store {value}, {self.advance(pointer, BYTE, offset)}")

    # Control

    def label(self, kinds: Iterable[Kind] = ()) -> Label:
        return Label(f"b{next(self._numbers)}", list(map(self.fresh, kinds)))

    def start(self, label: Label) -> list[Operand]:
        self._labels.append(label)
        self.here = label
        return label.parameters

    @contextmanager
    def aside(self, label: Label) -> Iterator[None]:
        """Write another block, and come back."""
        here = self.here
        self.start(label)
        yield
        self.here = here

    def jump(self, target: Label, arguments: Sequence[Operand] = ()) -> None:
        target.edges.append((self.here, arguments))
        self.do(f"br label %{target.name}")

    def branch(self, condition: Operand, then: Edge, otherwise: Edge, hint: str = "") -> None:
        """The two edges lead to different blocks."""
        for target, arguments in (then, otherwise):
            target.edges.append((self.here, arguments))
        self.do(f"br {condition}, label %{then[0].name}, label %{otherwise[0].name}{hint}")

    @contextmanager
    def unless(self, condition: Operand) -> Iterator[None]:
        """Write the rare path, which must not come back, and go on with the usual one."""
        usual, rare = self.label(), self.label()
        self.branch(condition, (usual, ()), (rare, ()), ", !prof !0")
        self.start(rare)
        yield
        self.start(usual)

    def loop(
        self, span: Span, body: LoopBody, carried: Sequence[Operand] = (), is_rare: bool = False
    ) -> list[Operand]:
        """A loop that is tested at the bottom. It counts its trips, since an induction variable
        that steps past the bound may overflow."""
        lower, kinds = word(span.lower), [value.kind for value in carried]
        top, done = self.label([lower.kind, lower.kind, *kinds]), self.label(kinds)
        first = [self.trips(span), lower, *carried]
        self.branch(self.has_trips(span), (top, first), (done, carried))
        trips, iv, *carried = self.start(top)
        carried = body(iv, carried)
        following = self.binary("add nuw" if span.is_unsigned else "add nsw", iv, span.step)
        trips = self.binary("sub", trips, 1)
        if span.step == 1:
            again = self.has_trips(span._replace(lower=following))
        else:
            again = self.compare("ne", trips, 0)
        hint = ", !llvm.loop !1" * is_rare
        self.branch(again, (top, [trips, following, *carried]), (done, carried), hint)
        return self.start(done)

    def has_trips(self, span: Span) -> Operand:
        return self.compare("ult" if span.is_unsigned else "slt", span.lower, span.upper)

    def trips(self, span: Span) -> Operand:
        """How many iterations there are, if there are any."""
        distance = self.binary("sub", word(span.upper), span.lower)
        if span.step == 1:
            return distance
        return self.binary(
            "add", self.binary("udiv", self.binary("sub", distance, 1), span.step), 1
        )


# The second is for a loop that seldom runs, on which LLVM should spend no time.
METADATA = """\
!0 = !{!"branch_weights", i32 100000, i32 1}
!1 = distinct !{!1, !{!"llvm.loop.disable_nonforced"}}"""
