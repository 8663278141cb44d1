"""Rewriting a loop's body to run one group of iterations, each in a lane."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from loopwright.analysis.domain import Facts
from loopwright.dialects import affine, arith, scf, vector
from loopwright.dialects.affine.counter import extreme
from loopwright.dialects.base import is_speculatable
from loopwright.dialects.vector.transfers import Line
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import I1, INDEX, MemRefType, Type, VectorType

from ..generation.indices import as_value
from ..remainder import linear_bounds
from .columns import Columns, columns_to_rows, rows_to_columns, shuffle
from .lanes import MAX_STRIDE, Branch, Lanes, PlainAccess

LANE_ABOVE = "loopwright.lane_above"  # an op that stands for its operand in the lane before


class Widener:
    """Writes the body once, for the `width` iterations from `start`."""

    def __init__(
        self,
        lanes: Lanes,
        width: int,
        start: Linear,
        facts: Facts,
        blocks: Mapping[Operation, Columns],
    ) -> None:
        self.lanes = lanes
        self.width = width
        self.start = start
        self.facts = facts
        self.scalars: dict[Value, Value] = {}  # uniform values, and lane 0 of those that step
        self.vectors: dict[Value, Value] = {}
        self.blocks = blocks
        self.counts: dict[Value | None, Linear] = {None: Linear.of(width)}  # of leading lanes on

    def write(self, builder: Builder, mask: Value | None, carried: Sequence[Value]) -> list[Value]:
        """`mask` says which lanes are active, unless all are. At least one must be.

        Each lane carries values of its own. Returns those that the group leaves.
        """
        loop = self.lanes.loop
        self.scalars[loop.iv] = as_value(builder, self.start)
        self.vectors |= zip(loop.iter_args, carried, strict=True)
        yielded = self._block(builder, loop.body, mask)
        if not mask:
            return yielded
        choices = zip(yielded, carried, strict=True)
        return [builder.add(arith.Select.build(mask, *choice)).result for choice in choices]

    def vector_of(self, type_: Type) -> VectorType:
        return VectorType((self.width,), type_)

    def negated(self, builder: Builder, mask: Value) -> Value:
        return arith.binary(builder, "xori", mask, arith.constant(builder, 1, mask.type))

    def _block(self, builder: Builder, block: Block, mask: Value | None) -> list[Value]:
        """Returns what the block yields, as vectors."""
        for op in block.without_terminator():
            builder.location = op.location
            is_stepping = len(op.results) == 1 and self.lanes.stride(op.result) is not None
            if is_stepping or not self.lanes.varies(op):
                builder.add(op.clone(self.scalars))
            elif op in self.blocks and mask in self.counts:
                if op is self.blocks[op].leader:
                    self._columns(builder, self.blocks[op], self.counts[mask])
            else:
                self.vectors |= zip(op.results, self._widen(builder, op, mask), strict=True)
        return self._vectors(builder, block.terminator.operands)

    def _widen(self, builder: Builder, op: Operation, mask: Value | None) -> Sequence[Value]:
        if op.name == LANE_ABOVE:
            (value,), picks = self._vectors(builder, op.operands[:1]), [0, *range(self.width - 1)]
            return [shuffle(builder, value, value, picks)]
        if isinstance(op, PlainAccess):
            if self.lanes.walk(op) == "slanted":
                return self._lane_by_lane(builder, op)
            if stride := self._short_stride(op, mask):
                return self._strided(builder, op, stride, self.counts[mask])
            access = self._access(builder, op, mask)
            access.attributes = dict(op.attributes)
            return builder.add(access).results
        if isinstance(op, affine.For):
            return self._loop(builder, op, mask)
        if isinstance(op, Branch):
            write = self._both_branches if self.lanes.diverges(op) else self._one_branch
            return write(builder, op, mask)
        types = [self.vector_of(result.type) for result in op.results]
        operands = self._vectors(builder, op.operands)
        return builder.add(type(op)(op.name, operands, types, dict(op.properties))).results

    # Values

    def _vectors(self, builder: Builder, values: Sequence[Value]) -> list[Value]:
        return [
            self.vectors.get(value)
            or self._spread(builder, self.scalars.get(value, value), self.lanes.stride(value) or 0)
            for value in values
        ]

    def _spread(self, builder: Builder, first: Value, stride: int) -> Value:
        """The vector of `first`, `first + stride`, and so on."""
        type_ = self.vector_of(first.type)
        spread = builder.add(vector.Broadcast.build(type_, first)).result
        if not stride:
            return spread
        steps = builder.add(vector.Step.build(self.vector_of(INDEX))).result
        if first.type != INDEX:
            steps = arith.cast(builder, "index_cast", steps, type_)
        steps = arith.binary(builder, "muli", steps, arith.constant(builder, stride, type_))
        return arith.binary(builder, "addi", spread, steps)

    def _at_first_lane(self, form: Linear | None) -> Linear:
        assert form
        return form.substitute({v: Linear.of(self.scalars.get(v, v)) for v in form.values()})

    # Memory

    def _access(self, builder: Builder, op: PlainAccess, mask: Value | None) -> Operation:
        subscripts = [self._at_first_lane(form) for form in op.subscripts]
        stored = self._vectors(builder, [op.stored])[0] if op.is_write else None
        type_ = self.vector_of((op.stored if op.is_write else op.result).type)
        if (walk := self.lanes.walk(op)) == "scattered":
            return self._scattered(builder, op, stored, mask)
        if walk == "column":
            indices = [as_value(builder, form) for form in subscripts]
            line = Line(op.memref, indices, self.lanes.axis(op) or 0, mask)
            if stored:
                return vector.TransferWrite.along(stored, line)
            return vector.TransferRead.along(type_, arith.constant(builder, 0, type_.element), line)
        if mask and not stored and self._all_lanes_are_in_range(op):
            mask = None
        if not mask and isinstance(op, affine.Load | affine.Store):
            if stored:
                return affine.VectorStore.build(stored, op.memref, subscripts)
            return affine.VectorLoad.build(type_, op.memref, subscripts)
        indices = [as_value(builder, form) for form in subscripts]
        if mask and stored:
            return vector.MaskedStore.build(stored, op.memref, indices, mask)
        if mask:
            return vector.MaskedLoad.build(
                op.memref, indices, mask, arith.constant(builder, 0, type_)
            )
        if stored:
            return vector.Store.build(stored, op.memref, indices)
        return vector.Load.build(type_, op.memref, indices)

    def _columns(self, builder: Builder, block: Columns, count: Linear) -> None:
        """Lanes that are off repeat the last row. It is stored last, so its own value stays."""
        first, places = block.first, self._places(builder, block.first, count)
        accesses: list[Operation]
        if first.is_write:
            stored = self._vectors(builder, [op.stored for op in block.members])
            pairs = zip(columns_to_rows(builder, stored), places, strict=True)
            accesses = [affine.VectorStore.build(v, first.memref, at) for v, at in pairs]
            accesses.reverse()
        else:
            type_ = VectorType((block.depth,), first.moved_type)
            accesses = [affine.VectorLoad.build(type_, first.memref, at) for at in places]
        for access in accesses:
            builder.add(access).attributes = dict(first.attributes)
        if not first.is_write:
            columns = rows_to_columns(builder, [load.result for load in accesses], block.depth)
            self.vectors |= {op.result: columns[i] for op, i in block.members.items()}

    def _places(self, builder: Builder, op: PlainAccess, count: Linear) -> list[list[Linear]]:
        """The subscripts of each lane. Those from `count` on repeat the last."""
        axes = [(self._at_first_lane(f), self.lanes.stride(f) or 0) for f in op.subscripts]
        lanes = [extreme(builder, "min", [Linear.of(i), count - 1]) for i in range(self.width)]
        return [[start + lane * stride for start, stride in axes] for lane in lanes]

    def _lane_by_lane(self, builder: Builder, op: PlainAccess) -> Sequence[Value]:
        places, accesses = self._places(builder, op, Linear.of(self.width)), list[Operation]()
        for lane, place in enumerate(places):
            if op.is_write:
                (stored,) = self._vectors(builder, [op.stored])
                element = builder.add(vector.Extract.build(stored, [lane])).result
                accesses.append(builder.add(affine.Store.build(element, op.memref, place)))
            else:
                accesses.append(builder.add(affine.Load.build(op.memref, place)))
            accesses[-1].attributes = dict(op.attributes)
        if op.is_write:
            return ()
        type_, elements = self.vector_of(op.result.type), [load.result for load in accesses]
        return builder.add(vector.FromElements.build(type_, elements)).results

    def _short_stride(self, op: PlainAccess, mask: Value | None) -> int | None:
        if mask not in self.counts or self.lanes.walk(op) != "scattered":
            return None
        stride = self.lanes.stride(op.subscripts[-1]) or 0
        return stride if (0 if mask else -MAX_STRIDE) <= stride <= MAX_STRIDE else None

    def _strided(
        self, builder: Builder, op: PlainAccess, stride: int, count: Linear
    ) -> Sequence[Value]:
        """Move the row between the outermost lanes' elements, with the lanes spread out over it."""
        gap, length = abs(stride), self.width * abs(stride)
        places = range(0, length, gap)[:: 1 if stride > 0 else -1]
        *row, first = map(self._at_first_lane, op.subscripts)
        start = [as_value(builder, form) for form in (*row, first - places[0])]

        def first_lanes(size: int, end: Linear) -> Value:
            mask = vector.CreateMask.build(VectorType((size,), I1), [as_value(builder, end)])
            return builder.add(mask).result

        if op.is_write:
            (stored,) = self._vectors(builder, [op.stored])
            off = arith.constant(builder, 0, self.vector_of(I1))
            picks = [places.index(at) if at in places else self.width for at in range(length)]
            mask = shuffle(builder, first_lanes(self.width, count), off, picks)
            spread = shuffle(builder, stored, stored, picks)
            store = builder.add(vector.MaskedStore.build(spread, op.memref, start, mask))
            store.attributes = dict(op.attributes)
            return ()
        mask = first_lanes(length, (count - 1) * gap + 1)
        zeros = arith.constant(builder, 0, VectorType((length,), op.result.type))
        load = builder.add(vector.MaskedLoad.build(op.memref, start, mask, zeros))
        load.attributes = dict(op.attributes)
        return [shuffle(builder, load.result, load.result, places)]

    def _scattered(
        self, builder: Builder, op: PlainAccess, stored: Value | None, mask: Value | None
    ) -> Operation:
        *row, last = op.subscripts
        assert last
        if isinstance(value := last.as_term, Value):
            (offsets,) = self._vectors(builder, [value])
        else:
            first = as_value(builder, self._at_first_lane(last))
            offsets = self._spread(builder, first, self.lanes.stride(last) or 0)
        start = [as_value(builder, self._at_first_lane(form)) for form in (*row, Linear.of(0))]
        mask = mask or arith.constant(builder, 1, self.vector_of(I1))
        if stored:
            return vector.Scatter.build(stored, op.memref, start, offsets, mask)
        zeros = arith.constant(builder, 0, self.vector_of(op.result.type))
        return vector.Gather.build(op.memref, start, offsets, mask, zeros)

    def _all_lanes_are_in_range(self, op: PlainAccess) -> bool:
        """Then a load needs no mask, and rows with different masks can share it."""
        assert isinstance(op.memref.type, MemRefType)
        extent, last = op.memref.type.shape[-1], self.facts.forms.expand(op.subscripts[-1])
        under_mask = (a for a in op.ancestors() if self.lanes.loop.contains(a))
        if extent is None or last is None:
            return False
        if any(isinstance(parent, Branch) and self.lanes.diverges(parent) for parent in under_mask):
            return False
        first = last.substitute({self.lanes.loop.iv: self.start})
        return self.facts.proves(op.block, first, -first + (extent - self.width))

    # Control flow

    def _loop(self, builder: Builder, op: affine.For, mask: Value | None) -> Sequence[Value]:
        lower, upper = ([*map(self._at_first_lane, forms)] for forms in linear_bounds(op))
        loop = builder.add(
            affine.For.build(lower, upper, op.step, self._vectors(builder, op.inits))
        )
        loop.attributes = dict(op.attributes)
        for old, new in zip(op.body.arguments, loop.body.arguments, strict=True):
            new.name = old.name
            (self.scalars if old is op.iv else self.vectors)[old] = new
        inside = Builder(loop.body, location=op.location)
        inside.add(affine.Yield.build(self._block(inside, op.body, mask)))
        return loop.results

    def _one_branch(self, builder: Builder, op: Branch, mask: Value | None) -> Sequence[Value]:
        types, has_else = [self.vector_of(r.type) for r in op.results], op.else_block is not None
        branch: Branch
        if isinstance(op, scf.If):
            branch = scf.If.build(self.scalars.get(op.condition, op.condition), types, has_else)
        else:
            tests = [Constraint(self._at_first_lane(f), equal) for f, equal in op.constraints or ()]
            branch = affine.If.build(tests, types, has_else)
        builder.add(branch)
        for old, new in zip(op.blocks(), branch.blocks(), strict=True):
            inside = Builder(new, location=op.location)
            inside.add(op.yield_op.build(self._block(inside, old, mask)))
        return branch.results

    def _both_branches(self, builder: Builder, op: Branch, mask: Value | None) -> Sequence[Value]:
        """Run each branch with only its own lanes active, and choose between their results."""
        taken = self._condition(builder, op)
        results = []
        for block, active in zip(op.blocks(), (taken, self.negated(builder, taken)), strict=False):
            both = arith.binary(builder, "andi", mask, active) if mask else active
            results.append(self._for_some_lanes(builder, block, both))
        choices = zip(*results, strict=True)
        return [builder.add(arith.Select.build(taken, *choice)).result for choice in choices]

    def _for_some_lanes(self, builder: Builder, block: Block, mask: Value) -> list[Value]:
        """What all lanes share has no mask. If it could fail, it runs only if some lane is on."""
        ops = [op for root in block.without_terminator() for op in root.walk()]
        if all(self.lanes.varies(op) or op.is_terminator or is_speculatable(op) for op in ops):
            return self._block(builder, block, mask)
        types = [self.vector_of(value.type) for value in block.terminator.operands]
        is_needed = builder.add(vector.Reduction.build("or", mask)).result
        branch = builder.add(scf.If.build(is_needed, types, has_else=bool(types)))
        inside = Builder(branch.then_block, location=builder.location)
        inside.add(scf.Yield.build(self._block(inside, block, mask)))
        if branch.else_block:
            idle = Builder(branch.else_block, location=builder.location)
            idle.add(scf.Yield.build([arith.constant(idle, 0, type_) for type_ in types]))
        return list(branch.results)

    def _condition(self, builder: Builder, op: Branch) -> Value:
        if isinstance(op, scf.If):
            return self._vectors(builder, [op.condition])[0]
        zero, tests = arith.constant(builder, 0, self.vector_of(INDEX)), []
        for form, is_equality in op.constraints or ():
            first = as_value(builder, self._at_first_lane(form))
            values = self._spread(builder, first, self.lanes.stride(form) or 0)
            compare = arith.CmpI.build("eq" if is_equality else "sge", values, zero)
            tests.append(builder.add(compare).result)
        everywhere = arith.constant(builder, 1, self.vector_of(I1))
        return reduce(lambda a, b: arith.binary(builder, "andi", a, b), tests, everywhere)
