"""Statements: what one iteration computes, as an expression with its memory accesses.

Expressions are immutable, shared, and compare by identity. They point at the ops that they were
read from but are no part of the IR, so a nest can be rewritten, and the rewrite dropped, for free.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from loopwright.dialects import arith, memref
from loopwright.ir.attributes import FloatAttr, IntegerAttr
from loopwright.ir.core import Effect, Operation, Value
from loopwright.ir.diagnostics import Location
from loopwright.ir.linear import Linear
from loopwright.ir.types import INDEX, FloatType, MemRefType, Type

from .alias import MemoryModel, is_allocation, root_of
from .domain import Domain
from .views import Coordinates


@dataclass(frozen=True, eq=False)
class Temporary:
    """A buffer of the nest's own, with a fresh element for every iteration that needs one.

    It has no size until loops are generated. Only then do we know how little of it is live at once.
    """

    name: str
    element: Type


@dataclass(frozen=True, eq=False)
class Access:
    """The memory that one op touches in one iteration."""

    op: Operation
    is_write: bool
    buffer: Value | Temporary | None  # None is all of memory
    coordinates: Coordinates | None = None  # None is anywhere in the buffer
    lanes: tuple[int, ...] = ()  # the extents of a vector, along the last axes
    is_certain: bool = True  # false if the op may not run, or may skip lanes

    @property
    def is_affine(self) -> bool:
        return self.coordinates is not None and None not in self.coordinates

    @property
    def is_exact(self) -> bool:
        return self.is_certain and self.is_affine

    def may_alias(self, other: Access, memory: MemoryModel) -> bool:
        if isinstance(self.buffer, Temporary) or isinstance(other.buffer, Temporary):
            return self.buffer is other.buffer
        return memory.may_alias(self.buffer, other.buffer)

    def is_private_to(self, loop: Operation) -> bool:
        """Whether each iteration of the loop allocates the buffer afresh."""
        root = root_of(self.buffer) if isinstance(self.buffer, Value) else None
        return root is not None and is_allocation(root) and loop.defines(root)

    @property
    def forms(self) -> tuple[Linear, ...]:
        """The coordinates that are known."""
        return tuple(form for form in self.coordinates or () if form)


@dataclass(frozen=True, eq=False)
class Index:
    form: Linear
    type: Type = INDEX


@dataclass(frozen=True, eq=False)
class Load:
    """`address` is the memref and its subscripts as written, or nothing for a temporary."""

    access: Access
    address: tuple[Expression, ...] = ()


@dataclass(frozen=True, eq=False)
class Store:
    access: Access
    value: Expression
    address: tuple[Expression, ...] = ()


@dataclass(frozen=True, eq=False)
class Apply:
    """Any other op, with an operand for each of its `inputs()`. It stands for its only result."""

    op: Operation
    operands: tuple[Expression, ...]
    accesses: tuple[Access, ...] = ()  # made by the op itself or in its regions
    places: tuple[int, ...] = ()  # where each of the op's own operands is among `operands`

    @property
    def as_written(self) -> Sequence[Expression]:
        """One for each of the op's own operands, which may repeat, as in `x * x`."""
        return [self.operands[place] for place in self.places] or self.operands


@dataclass(frozen=True, eq=False)
class Result:
    """One of the results of an op that has several."""

    source: Expression
    index: int


Expression = Value | Index | Load | Store | Apply | Result  # a Value comes from outside the nest


def load_temporary(temporary: Temporary, coordinates: Iterable[Linear], op: Operation) -> Load:
    return Load(Access(op, False, temporary, tuple(coordinates)))


def store_temporary(
    value: Expression, temporary: Temporary, coordinates: Iterable[Linear], op: Operation
) -> Store:
    return Store(Access(op, True, temporary, tuple(coordinates)), value)


def zero(type_: Type) -> Apply:
    number = FloatAttr(0.0, type_) if isinstance(type_, FloatType) else IntegerAttr(0, type_)
    return Apply(arith.Constant.build(number), ())


class Pin(Operation):
    """Uses a value, so that it outlives cleaning up. It writes to a buffer that nothing reads."""

    __slots__ = ()

    _sink = memref.Alloca.build(MemRefType((), INDEX)).result

    def effects(self) -> Sequence[Effect]:
        return [Effect("write", self._sink)]


def pinned(node: Expression, type_: Type) -> Apply:
    return Apply(Pin("loopwright.pin", [Value(type_)]), (node,))


def operands_of(node: Expression) -> tuple[Expression, ...]:
    match node:
        case Load():
            return node.address
        case Store():
            return (node.value, *node.address)
        case Apply():
            return node.operands
        case Result():
            return (node.source,)
    return ()


def type_of(node: Load | Apply) -> Type | None:
    """The type of the node's value, if it has just one."""
    if isinstance(node, Load) and isinstance(node.access.buffer, Temporary):
        return node.access.buffer.element
    op = node.access.op if isinstance(node, Load) else node.op
    return op.result.type if len(op.results) == 1 else None


def accesses_of(node: Expression) -> tuple[Access, ...]:
    if isinstance(node, Load | Store):
        return (node.access,)
    return node.accesses if isinstance(node, Apply) else ()


def postorder(
    roots: Sequence[Expression], is_leaf: Callable[[Expression], bool] = lambda _: False
) -> Iterator[Expression]:
    """Each node once, after its operands."""
    seen: set[Expression] = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            if not is_leaf(node):
                pending += [(operand, False) for operand in reversed(operands_of(node))]


def rewrite(
    roots: Sequence[Expression], replacements: Mapping[Expression, Expression]
) -> tuple[Expression, ...]:
    """Put other nodes in the place of some. The operands of a replacement are rewritten too."""
    new: dict[Expression, Expression] = {}
    for node in postorder(roots):
        target = replacements.get(node, node)
        operands = tuple(new.get(operand, operand) for operand in operands_of(target))
        new[node] = target if operands == operands_of(target) else _with(target, operands)
    return tuple(new[root] for root in roots)


def substitute(
    roots: Sequence[Expression], values: Mapping[Value, Linear]
) -> tuple[Expression, ...]:
    """With forms in the place of iterators. No op among the nodes may touch memory itself."""
    new: dict[Expression, Expression] = {}
    for node in postorder(roots):
        if isinstance(node, Index):
            new[node] = replace(node, form=node.form.substitute(values))
        elif isinstance(node, Load | Store) and node.access.coordinates:
            coordinates = tuple(f and f.substitute(values) for f in node.access.coordinates)
            new[node] = replace(node, access=replace(node.access, coordinates=coordinates))
    return rewrite(roots, new)


def _with(node: Expression, operands: tuple[Expression, ...]) -> Expression:
    match node:
        case Load():
            return replace(node, address=operands)
        case Store():
            return replace(node, value=operands[0], address=operands[1:])
        case Apply():
            return replace(node, operands=operands)
        case Result():
            return replace(node, source=operands[0])
    return node


def forms_of(node: Expression) -> tuple[Linear, ...]:
    """The forms that the node itself computes."""
    if isinstance(node, Index):
        return (node.form,)
    return node.access.forms if isinstance(node, Load | Store) and not node.address else ()


def variables(roots: Sequence[Expression]) -> dict[Expression, frozenset[Value]]:
    """For each node, the iterators and parameters that it is computed from."""
    found: dict[Expression, frozenset[Value]] = {}
    for node in postorder(roots):
        own = frozenset(value for form in forms_of(node) for value in form.values())
        found[node] = own.union(*(found[operand] for operand in operands_of(node)))
    return found


@dataclass(frozen=True, eq=False)
class Statement:
    """`roots` are evaluated in order, once for each point of `domain`."""

    name: str
    domain: Domain
    roots: tuple[Expression, ...]
    location: Location | None
    origin: Operation | None = None  # the op of the source at whose place it stood

    @cached_property
    def nodes(self) -> tuple[Expression, ...]:
        return tuple(postorder(self.roots))

    @cached_property
    def accesses(self) -> tuple[Access, ...]:
        return tuple(access for node in self.nodes for access in accesses_of(node))

    @cached_property
    def temporaries(self) -> tuple[Temporary, ...]:
        buffers = dict.fromkeys(access.buffer for access in self.accesses)
        return tuple(buffer for buffer in buffers if isinstance(buffer, Temporary))

    def rewritten(self, replacements: Mapping[Expression, Expression]) -> Statement:
        return replace(self, roots=rewrite(self.roots, replacements))
