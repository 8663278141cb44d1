"""Writing a nest as `affine` loops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod

import islpy as isl

from loopwright.analysis.nest import Leaf, Loop, Nest, leaves
from loopwright.analysis.statement import Expression, Temporary
from loopwright.analysis.storage import Storage
from loopwright.dialects import affine, memref, scf
from loopwright.ir.attributes import UNIT, IntegerAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Linear, Term
from loopwright.ir.types import MemRefType

from ..annotations import IN_BOUNDS, MODE, SCRATCH
from .full_tiles import version_full_tile
from .indices import IndexWriter, as_value, kind_of
from .scan import Scan
from .statements import StatementWriter, parameters_of, terms_of

ALIGNMENT = 64  # a cache line, and the widest vector
MAX_STACK_ELEMENTS = 64


def write_nest(builder: Builder, nest: Nest, storage: Mapping[Temporary, Storage]) -> list[Value]:
    """Write the loops, and return the values that stand for `nest.results`."""
    if not nest.body:
        return []
    scan = Scan(nest, {leaf: terms_of(leaf, storage) for leaf in leaves(*nest.body)})
    others = (value for leaf in leaves(*nest.body) for value in parameters_of(leaf))
    writer = _LoopWriter(nest, scan, storage, IndexWriter(nest.parameters, builder, others))
    with writer.allocated(builder, None):
        writer.write(builder, scan.tree)
        writer.separate_full_tiles()
        loads = [affine.Load.build(writer.buffers[home], []) for home in nest.results.values()]
        for load in loads:
            builder.add(load).attributes[IN_BOUNDS] = UNIT
    return [load.result for load in loads]


class _LoopWriter:
    def __init__(
        self, nest: Nest, scan: Scan, storage: Mapping[Temporary, Storage], indices: IndexWriter
    ) -> None:
        self.nest = nest
        self.scan = scan
        self.storage = storage
        self.indices = indices
        self.buffers: dict[Temporary, Value] = {}
        self.open_loops: dict[str, affine.For] = {}  # by isl's name for the variable
        self.written: dict[affine.For, Loop] = {}
        self.values: dict[object, dict[Expression, Sequence[Value]]] = {}

    def write(self, builder: Builder, node: isl.AstNode) -> None:
        writers = {
            "block": self._block,
            "for_": self._for,
            "if_": self._if,
            "mark": self._iteration,
            "user": self._statement,
        }
        writers[kind_of(node)](builder, node)

    def separate_full_tiles(self) -> None:
        sizes: dict[Operation, int] = {
            op: loop.tile_size for op, loop in self.written.items() if loop.tile_size
        }
        for op, loop in reversed(self.written.items()):
            if loop.core == "full tiles" and op in sizes:
                version_full_tile(op, sizes)

    @contextmanager
    def allocated(self, builder: Builder, owner: Loop | None) -> Iterator[None]:
        own = [temporary for temporary, room in self.storage.items() if room.owner is owner]
        for temporary in own:
            self.buffers[temporary] = self._allocate(builder, temporary)
        yield
        for temporary in own:
            if isinstance(self.buffers[temporary].op, memref.Alloc):
                builder.add(memref.Dealloc.build(self.buffers[temporary]))

    def _allocate(self, builder: Builder, temporary: Temporary) -> Value:
        sizes = [axis.size for axis in self.storage[temporary].axes]
        shape = [size if isinstance(size, int) else None for size in sizes]
        dynamic = [self.indices.piecewise(builder, s) for s in sizes if not isinstance(s, int)]
        type_ = MemRefType(
            tuple(shape), temporary.element, None, self.nest.memory_spaces.get(temporary)
        )
        op: Operation
        # A verbatim nest may stand in any loop, in which the stack would grow without end.
        if dynamic or self.nest.is_verbatim or prod(filter(None, shape)) > MAX_STACK_ELEMENTS:
            op = memref.Alloc.build(type_, [as_value(builder, size) for size in dynamic], ALIGNMENT)
        else:
            op = memref.Alloca.build(type_)
        op.attributes[SCRATCH] = UNIT
        op.result.name = temporary.name
        return builder.add(op).result

    def _block(self, builder: Builder, node: isl.AstNode) -> None:
        children = node.block_get_children()
        for i in range(children.n_ast_node()):
            self.write(builder, children.get_at(i))

    def _for(self, builder: Builder, node: isl.AstNode) -> None:
        name = node.for_get_iterator().get_id().get_name()
        if node.for_is_degenerate():
            self.indices.variables[name] = self.indices.form(builder, node.for_get_init())
            self.write(builder, node.for_get_body())
            return
        lower = self.indices.extremes(builder, node.for_get_init(), "max")
        upper = self.indices.upper_bounds(builder, node.for_get_cond())
        loop = builder.add(affine.For.build(lower, upper, node.for_get_inc().get_val().to_python()))
        self.indices.variables[name] = Linear.of(loop.iv)
        self.open_loops[name] = loop
        self._fill(loop.body, node.for_get_body(), loop)
        del self.open_loops[name]

    def _if(self, builder: Builder, node: isl.AstNode) -> None:
        branch = self.indices.branch(builder, [node.if_get_cond()], node.if_has_else_node())
        self._fill(branch.then_block, node.if_get_then_node(), branch)
        if branch.else_block:
            self._fill(branch.else_block, node.if_get_else_node(), branch)

    def _fill(self, block: Block, node: isl.AstNode, parent: Operation) -> None:
        builder = Builder(block, location=parent.location)
        self.write(builder, node)
        builder.add(scf.Yield.build() if isinstance(parent, scf.If) else affine.Yield.build())

    def _iteration(self, builder: Builder, node: isl.AstNode) -> None:
        """One iteration of one of the nest's loops, whether or not isl wrote a `for` around it."""
        loop = self.scan.nodes[node.mark_get_id().get_name()]
        assert isinstance(loop, Loop)
        op = self.open_loops.get(f"c{self.nest.depth(loop)}")
        if not op and self.nest.is_verbatim and loop.origins and loop.core != "steady state":
            op = builder.add(affine.For.build([Linear.of(0)], [Linear.of(1)]))
            op.finish()
            builder = Builder.before(op.body.terminator)
        if op:
            self.written[op] = loop
            op.iv.name, op.location = loop.name, loop.location
            for origin in loop.origins if self.nest.is_verbatim else ():
                op.attributes |= origin.attributes
            # Independence was proved so many steps ahead, and isl may have found longer steps.
            if loop.mode and (loop.mode.width is None or op.step <= loop.step):
                op.attributes[MODE + loop.mode.kind] = IntegerAttr(loop.mode.width or 0)
        with self.allocated(builder, loop):
            self.write(builder, node.mark_get_node())

    def _statement(self, builder: Builder, node: isl.AstNode) -> None:
        call = node.user_get_expr()
        leaf = self.scan.nodes[call.get_op_arg(0).get_id().get_name()]
        assert isinstance(leaf, Leaf)
        bindings: dict[Term, Linear] = {**self.indices.parameters}
        for i, term in enumerate(self.scan.terms[leaf], start=1 + len(leaf.times)):
            bindings[term] = self.indices.form(builder, call.get_op_arg(i))
        # Statements of one iteration of the source that are side by side again share their values.
        place = builder.block, *((each, bindings[each]) for each in leaf.domain.iterators)
        values = self.values.setdefault(place, {}) if self.nest.is_verbatim else {}
        StatementWriter(builder, leaf, bindings, self.storage, self.buffers).write(values)
