"""Lowers a function to what has a circuit: scf, arith, assertions and accesses to RAMs.

Each `if` that holds no loop is straightened, so that control flow is left only round loops.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from loopwright.analysis.alias import MemoryModel
from loopwright.analysis.distances import Ordering, orderings
from loopwright.analysis.queries import holds_loops, is_innermost
from loopwright.dialects import affine, arith, cf, func, memref, scf, ub
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.dialects.loops import ForLoop
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.diagnostics import ExecutionError
from loopwright.ir.linear import Linear
from loopwright.ir.types import MemRefType, ScalarType
from loopwright.transforms.annotations import SCRATCH
from loopwright.transforms.canonicalize import canonicalize, fold_constants
from loopwright.transforms.cse import cse
from loopwright.transforms.dead_code import remove_dead_code
from loopwright.transforms.hoist import hoist_invariants
from loopwright.transforms.loopschedule.counters import count_digits
from loopwright.transforms.loopschedule.straighten import accesses_in, convert_if
from loopwright.transforms.lower_affine import lower_affine, lower_op

from .accesses import Placer, lower_access
from .arithmetic import fold_ranges, reduce_strength
from .checks import Checks
from .memories import Memory, Ram, find_memories, memory_returned
from .plain import make_plain
from .support import check_supported, no_circuit

SEPARATE_RAMS = MemoryModel(disjoint_arguments=True)


class Lowered(NamedTuple):
    function: func.Func
    scalars: list[Value]  # the arguments that are no memrefs
    results: list[Memory | None]  # None stands for the next of the scalars that are returned
    memories: list[Memory]
    orderings: dict[Block, list[Ordering]]  # for the body of each loop that is to be a pipeline
    failures: dict[Operation, ExecutionError]


def lower(function: func.Func) -> Lowered:
    """The function is changed in place, and is of no use to anything else afterwards."""
    make_plain(function)
    canonicalize(function)
    check_supported(function)
    scalars = [value for value in function.body.arguments if isinstance(value.type, ScalarType)]
    by_root, checks = find_memories(function), Checks(function)
    results = list(_export_results(function, by_root))
    memories = list(dict.fromkeys(by_root.values()))
    accesses = _hoist_allocations(function, memories)
    ordered = _lower_accesses(function, accesses, Placer(by_root), checks)

    for op in function.walk():
        if isinstance(op, affine.For):
            _count_in_digits(op)
    lower_affine(function)
    checks.add_for_arithmetic(function)
    _tidy(function)
    reduce_strength(function)
    _straighten(function)
    return Lowered(function, scalars, results, memories, ordered, checks.failures)


def _export_results(function: func.Func, memories: dict[Value, Memory]) -> Iterator[Memory | None]:
    """A buffer that is returned lies outside the module, as an argument does."""
    end = function.body.terminator
    for number, value in enumerate(end.operands):
        memory = None
        if isinstance(value.type, MemRefType):
            if not (memory := memory_returned(value, memories)):
                raise no_circuit(end, " of a view or a global; copy it into a new buffer")
            if memory.kind == "local":
                memory.kind, memory.name = "result", f"result{number}"
        yield memory
    end.set_operands(value for value in end.operands if isinstance(value.type, ScalarType))


def _hoist_allocations(function: func.Func, memories: list[Memory]) -> list[MemoryAccess]:
    """Make the RAMs. An allocation only clears its own, so all its iterations share them.

    Returns the accesses that are still to memrefs.
    """
    for op in accesses_in(function):
        if None in op.subscripts:
            lower_op(op)
    accesses, top = accesses_in(function), Builder(function.body, None, function.location)
    for memory in memories:
        type_ = MemRefType((memory.depth,), memory.element)
        for bank in product(*(axis.occupied for axis in memory.axes)):
            top.anchor = function.body.first
            if memory.is_external:
                value = function.body.add_argument(type_)
            else:
                value = top.add(memref.Alloca.build(type_)).result
            memory.rams[bank] = Ram(memory, bank, value)
            value.name = memory.rams[bank].name
        if isinstance(fresh := memory.value.op, memref.Allocation):
            accesses += _clear(fresh, memory) if SCRATCH not in fresh.attributes else []
            function.body.insert(fresh.detach(), function.body.first)
    return accesses


def _clear(allocation: Operation, memory: Memory) -> list[MemoryAccess]:
    """Fresh memory is zero. One word takes a plain store, which can be part of a pipeline."""
    builder = Builder.before(allocation)
    zero = arith.constant(builder, 0, memory.element)
    if all(extent == 1 for extent in memory.shape):
        origin = [Linear.of(0)] * len(memory.shape)
        return [builder.add(affine.Store.build(zero, memory.value, origin))]
    loop = builder.add(affine.For.build([Linear.of(0)], [Linear.of(memory.depth)]))
    loop.iv.name = f"clear_{memory.name}"
    for ram in memory.rams.values():
        inside = Builder(loop.body, location=loop.location)
        inside.add(memref.Store.build(zero, ram.value, [loop.iv]))
    loop.finish()
    return []


def _lower_accesses(
    function: func.Func, accesses: list[MemoryAccess], placer: Placer, checks: Checks
) -> dict[Block, list[Ordering]]:
    """Dependences are read first, while subscripts are still affine."""
    places = {op: placer.place(op) for op in accesses}
    reached = {op: set(place.rams) for op, place in places.items()}

    def share_a_ram(first: MemoryAccess, second: MemoryAccess) -> bool:
        return first in reached and not reached[first].isdisjoint(reached.get(second, ()))

    found = {
        loop.body: list(orderings(loop, SEPARATE_RAMS, share_a_ram))
        for loop in function.walk()
        if isinstance(loop, ForLoop) and is_innermost(loop)
    }
    # Backwards, since a place may name the result of an earlier load.
    lowered = {op: lower_access(op, places[op], checks) for op in reversed(places)}
    return {
        body: [
            Ordering(access, lowered[target][ram], distance)
            for source, target, distance in each
            for ram, access in lowered[source].items()
            if ram in lowered[target]
        ]
        for body, each in found.items()
    }


def _count_in_digits(loop: affine.For) -> None:
    """A flattened loop gets counters. The masks change nothing, but tell their ranges."""
    for digit, count in count_digits(loop).items():
        if count:
            top, users = Builder(loop.body, loop.body.first, loop.location), digit.users
            mask = arith.constant(top, (1 << (count - 1).bit_length()) - 1, digit.type)
            masked = arith.binary(top, "andi", digit, mask)
            digit.name = masked.name = f"{loop.iv.name or 'i'}_digit"
            for user in users:
                user.set_operands([masked if each is digit else each for each in user.operands])


def _straighten(function: func.Func) -> None:
    """Tidying may take the last loop out of an `if`, or the one op out of a guard, so repeat."""
    crooked = list(_plain_ifs(function.body))
    while True:
        for op in crooked:
            convert_if(op, Builder.before(op), None)
        guards = set(_plain_ifs(function.body))
        _remove_poison(function)
        _tidy(function)
        ifs = _plain_ifs(function.body)
        crooked = [op for op in ifs if op not in guards or not op.then_block.without_terminator()]
        if not crooked:
            return


def _plain_ifs(block: Block) -> Iterator[scf.If]:
    """The outermost of those that hold no loop."""
    for op in block:
        if holds_loops(op):
            for inner in op.blocks():
                yield from _plain_ifs(inner)
        elif isinstance(op, scf.If):
            yield op


def _remove_poison(function: func.Func) -> None:
    """It stands for a load that failed its check, so any value will do."""
    for op in function.walk():
        if isinstance(op, ub.Poison):
            for user in op.result.users:
                if isinstance(user, arith.Select) and user.operands[2] is op.result:
                    user.replace([user.operands[1]])
            op.replace([arith.constant(Builder.before(op), 0, op.result.type)])


def _tidy(function: func.Func) -> None:
    """Nothing here moves an op into another loop, so the orderings stay true."""
    size = None
    while size != (size := len(function.walk())):
        fold_constants(function)
        fold_ranges(function)
        for op in reversed(function.walk()):
            _settle(op)
        hoist_invariants(function)
        cse(function, SEPARATE_RAMS)
        remove_dead_code(function)


def _settle(op: Operation) -> None:
    """Remove an assertion that holds, and an `if` whose condition is constant."""
    if not isinstance(op, cf.Assert | scf.If) or (holds := constant_int(op.operands[0])) is None:
        return
    taken = (op.then_block if holds else op.else_block) if isinstance(op, scf.If) else None
    if taken:
        for inner in taken.without_terminator():
            Builder.before(op).add(inner)
        op.replace(taken.terminator.operands)
    elif holds or isinstance(op, scf.If):
        op.erase()
