"""Scalar replacement: keeping elements of memory in SSA values."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from itertools import islice

from loopwright.analysis.alias import MemoryModel, is_allocation, is_variable
from loopwright.analysis.elements import Element, Elements, PlainAccess, Touch
from loopwright.dialects import affine, memref, scf
from loopwright.dialects.base import is_registered, is_speculatable
from loopwright.dialects.control import Conditional
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.types import INDEX

from .annotations import MODE
from .hoist import MAX_ACCESSES, are_invariant
from .nonempty import run_only_if_not_empty
from .refusal import Refusal

WINDOW = 128  # how many elements we remember, and how far we look; it keeps time linear

Recent = dict[Element, Touch]  # the last access to each element
Users = dict[Element, list[PlainAccess]]


def replace_scalars(
    root: Operation, memory: MemoryModel, only: Container[Value] | None = None
) -> list[Refusal]:
    """Forward stores to loads, and carry an element that a loop keeps updating as an iter_arg.

    store 0, C[i]                       %sum = for k iter_args(%partial = 0):
    for k:                        ->        yield %partial + A[i, k]
        store C[i] + A[i, k], C[i]      store %sum, C[i]

    Works on all memrefs, or `only` those. Returns why updated elements had to stay in memory.
    """
    elements, refusals = Elements(memory, only=only), list[Refusal]()
    for op in reversed(root.walk()):  # inner loops first: what leaves one may leave the next
        if isinstance(op, ForLoop):
            refusals += _promote(op, elements)
    forward_stores(root, memory, only)
    return refusals


def forward_stores(
    root: Operation, memory: MemoryModel, only: Container[Value] | None = None
) -> None:
    """Only the first half of `replace_scalars`: nothing leaves a loop."""
    elements = Elements(memory, only=only)
    for block in root.blocks():
        _forward(block, {}, elements)


def carry_accumulators(
    loop: ForLoop, memory: MemoryModel, only: Container[Value] | None = None
) -> None:
    """Only the second half of `replace_scalars`, for one loop."""
    _promote(loop, Elements(memory, only=only))


def remove_unread_buffers(root: Operation) -> None:
    """Remove each allocation that is only stored to and freed, as forwarding leaves many."""

    def is_blind(user: Operation, buffer: Value) -> bool:
        is_store = isinstance(user, PlainAccess) and user.is_write and user.stored is not buffer
        return is_store or isinstance(user, memref.Dealloc)

    for buffer in [value for op in root.walk() for value in op.results if is_allocation(value)]:
        if buffer.op and all(is_blind(user, buffer) for user in buffer.users):
            for op in (*buffer.users, buffer.op):
                op.erase()


# Forwarding


def _forward(block: Block, known: Recent, elements: Elements) -> None:
    """Reuse the value last stored or loaded, and drop the stores that are overwritten unread."""
    unread: Recent = {}
    for op in block:
        element = elements.of(op)
        if element in known and op.results:
            op.replace([_moved(known[element].op)])
            continue
        if element in unread and not op.results:
            unread.pop(element).op.erase()
        if op.regions:
            _forward_into(op, known, elements)
        touches = elements.touches(op)
        known = _unaffected(known, [touch for touch in touches if touch.is_write], elements)
        unread = _unaffected(unread, [touch for touch in touches if _may_read(touch)], elements)
        if element:
            _remember(known, element, touches[0])
            if touches[0].is_write:
                _remember(unread, element, touches[0])


def _forward_into(op: Operation, known: Recent, elements: Elements) -> None:
    if op.is_isolated or not is_registered(op):
        known = {}
    elif known and not isinstance(op, Conditional):
        # In a loop, a write at the end of the body comes before a load at its start.
        writes = [touch for touch in elements.touches(op) if touch.is_write]
        known = _unaffected(known, writes, elements)
    for block in op.blocks():
        _forward(block, dict(known), elements)


def _unaffected(recent: Recent, touches: Sequence[Touch], elements: Elements) -> Recent:
    if not touches:
        return recent
    return {
        element: last
        for element, last in recent.items()
        if not any(elements.may_meet(last, touch) for touch in touches)
    }


def _remember(recent: Recent, element: Element, touch: Touch) -> None:
    recent[element] = touch
    if len(recent) > WINDOW:
        del recent[next(iter(recent))]


def _may_read(touch: Touch) -> bool:
    return not (touch.is_write and isinstance(touch.op, PlainAccess))


def _moved(access: Operation) -> Value:
    return access.result if access.results else access.operands[0]


# Promotion


def _promote(loop: ForLoop, elements: Elements) -> list[Refusal]:
    """Load ahead of the loop the elements that it only reads, and carry those that it writes."""
    address_ops, users = _fixed_accesses(loop, elements)
    touches = elements.touches(loop) if users else []
    if len(touches) > MAX_ACCESSES:
        return [Refusal(f"the loop has more than {MAX_ACCESSES} accesses", loop.location)]
    refusals = []
    for element, ops in list(users.items()):
        own = Touch(ops[0], _writes(ops), element.buffer, element)
        if rival := elements.conflict(own, (touch for touch in touches if touch.op not in ops)):
            del users[element]
            cause = f"a '{rival.op.name}' in the loop may touch it too"
            refusals += [Refusal(cause, ops[0].location)] if own.is_write else []
    for ops in _safe_outside(loop, users, elements):
        _hoist_address(loop, ops, address_ops)
        if _writes(ops):
            _carry(loop, ops)
        else:
            for op in ops:
                Builder.before(loop).add(op)
    return refusals


def _fixed_accesses(loop: ForLoop, elements: Elements) -> tuple[dict[Operation, None], Users]:
    """The body's invariant arithmetic, and its accesses whose addresses need no other."""
    invariant: dict[Operation, None] = {}
    users: Users = {}
    for op in loop.body.without_terminator():
        if isinstance(op, PlainAccess):
            if are_invariant(_address(op), loop, invariant) and (element := elements.of(op)):
                users.setdefault(element, []).append(op)
        elif not op.regions and are_invariant(op.operands, loop, invariant) and is_speculatable(op):
            invariant[op] = None
    return invariant, users


def _safe_outside(loop: ForLoop, users: Users, elements: Elements) -> list[list[PlainAccess]]:
    """Outside a loop that does not run, subscripts may be out of range. A test may be added."""
    if not users or elements.facts.runs_once_at_least(loop):
        return list(users.values())
    nearby = set(map(elements.of, _neighbours(loop)))
    safe, unsafe = list[list[PlainAccess]](), list[list[PlainAccess]]()
    for element, ops in users.items():
        is_own = is_variable(element.buffer) and not _is_shared(element.buffer, loop)
        (safe if is_own or element in nearby else unsafe).append(ops)
    pays = any(_writes(ops) or _is_subscript(ops[0]) for ops in unsafe)
    return safe + unsafe if pays and run_only_if_not_empty(loop, elements.facts) else safe


def _is_shared(variable: Value, loop: ForLoop) -> bool:
    """Whether other threads see it. Writing back an old value could then undo their work."""
    return any(
        isinstance(op, affine.Parallel | scf.Parallel | scf.Forall)
        or MODE + "threads" in op.attributes
        for op in loop.ancestors()
        if not op.defines(variable)
    )


def _is_subscript(load: Operation) -> bool:
    """Then the check of the access that it leads to can leave the loop as well."""
    users = (user for result in load.results for user in result.users)
    return any(result.type == INDEX for user in users for result in user.results)


def _neighbours(op: Operation) -> Iterator[Operation]:
    def onwards(direction: str) -> Iterator[Operation]:
        current = op
        while current := getattr(current, direction):
            yield current

    for direction in ("previous", "next"):
        yield from islice(onwards(direction), WINDOW)


def _hoist_address(
    loop: ForLoop, accesses: Sequence[PlainAccess], invariant: dict[Operation, None]
) -> None:
    needed = {value for op in accesses for value in _address(op)}
    chain = []
    for op in reversed(invariant):
        if op.block is loop.body and not needed.isdisjoint(op.results):
            needed.update(op.operands)
            chain.append(op)
    for op in reversed(chain):
        Builder.before(loop).add(op)


def _carry(loop: ForLoop, users: Sequence[PlainAccess]) -> None:
    *_, store = (op for op in users if op.is_write)
    first = Builder.before(loop).add(load_like(users[0]))
    value, result = loop.carry(first.result)
    value.name = store.memref.name and f"{store.memref.name}_element"
    for op in users:
        if not op.is_write:
            op.replace([value])
            continue
        value = op.stored
        if op is not store:
            op.erase()
    loop.body.terminator.set_operands([*loop.yielded, value])
    Builder.after(loop).add(store).set_operands([result, *_address(store)])


def load_like(op: PlainAccess) -> Operation:
    """A load of the element that `op` touches."""
    load: Operation
    if isinstance(op, memref.Load | memref.Store):
        load = memref.Load.build(op.memref, op.indices)
    else:
        kind = affine.VectorLoad if op.lanes else affine.Load
        load = kind.create(_address(op), [op.moved_type], {"map": op.map})
    load.location, load.attributes = op.location, dict(op.attributes)
    return load


def _address(op: PlainAccess) -> tuple[Value, ...]:
    return op.operands[op.is_write :]


def _writes(ops: Sequence[PlainAccess]) -> bool:
    return any(op.is_write for op in ops)
