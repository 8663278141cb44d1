"""Reading ops as a nest of statements.

Each op with an effect becomes a statement, and takes with it the loads and arithmetic that feed it.
A value that cannot move like that (a carried value, or a load that a store overtakes) goes through
a temporary instead. Whatever is not affine stays whole, inside one statement.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from loopwright.dialects import affine, memref, scf
from loopwright.dialects.base import MemoryAccess, is_pure
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear
from loopwright.ir.types import INDEX, MemRefType, ScalarType, Type, VectorType

from .accesses import AccessReader
from .alias import MemoryModel, is_allocation, is_local_variable
from .domain import Domain, Parameters
from .forms import Range
from .nest import Leaf, Loop, Names, Nest, Node, Site
from .queries import holds_loops
from .statement import (
    Access,
    Apply,
    Expression,
    Index,
    Load,
    Result,
    Statement,
    Store,
    Temporary,
    accesses_of,
    load_temporary,
    pinned,
    postorder,
    rewrite,
    zero,
)


def extract(
    source: Sequence[Operation],
    memory: MemoryModel,
    verbatim: bool = False,
    parameters: Parameters | None = None,
    any_range: bool = False,
) -> Nest:
    """The nest that adjacent ops make up. The IR does not change.

    A `verbatim` nest is for a pass, which is to change the loops and nothing else. It keeps unused
    ops, empty loops and attributes, and its loads and stores stay where the schedule puts them.
    Nests that are to be joined share their `parameters`. With `any_range`, a loop whose bounds or
    step are not linear is taken to run over all integers: good for dependences, not for new loops.
    """
    return _Extractor(tuple(source), memory, verbatim, any_range).nest(parameters or Parameters())


@dataclass(eq=False)
class _Scope:
    """A place in the source: within these loops, under the conditions of `domain`."""

    domain: Domain
    loops: tuple[_SourceLoop, ...]
    body: list[_SourceLoop | _Event]

    @property
    def iteration(self) -> tuple[Linear, ...]:
        return tuple(map(Linear.of, self.domain.iterators))

    def under(self, domain: Domain) -> _Scope:
        return _Scope(domain, self.loops, self.body)


@dataclass(eq=False)
class _SourceLoop:
    op: ForLoop
    step: int
    body: list[_SourceLoop | _Event] = field(default_factory=list)
    end: int = 0  # the position just after its last event


@dataclass(eq=False)
class _Event:
    """Something that the source does. It becomes a statement if it has roots."""

    op: Operation
    scope: _Scope
    position: int
    roots: tuple[Expression, ...]


class _Extractor:
    def __init__(
        self, source: tuple[Operation, ...], memory: MemoryModel, verbatim: bool, any_range: bool
    ) -> None:
        self.source = source
        self.is_verbatim = verbatim
        self.takes_any_range = any_range
        self.reader = AccessReader(source, memory)
        self.expressions: dict[Value, Expression] = {}
        self.events: list[_Event] = []
        self.origins: dict[Expression, tuple[_Event, Value]] = {}  # of loads and pure ops
        self.homes: dict[Value, Load] = {}  # the temporary that holds a carried value
        self.scalars: dict[Value, Load] = {}  # the temporary that stands for a local variable
        self.writes: list[tuple[int, Access]] = []
        self.sites: list[Site] = []
        self.obstacle: Operation | None = None
        self.names = Names()

    def nest(self, parameters: Parameters) -> Nest:
        top = _Scope(Domain(parameters), (), [])
        self._read(self.source, top)
        results = {}
        for op in self.source:
            for result in op.results:
                if any(not any(o.contains(user) for o in self.source) for user in result.users):
                    results[result] = self._spill(result, self._expression(result), op, top)
        body = self._tree(top.body, self._values_to_keep())
        found = results, (*self.sites,), self.obstacle
        return Nest(self.source, body, self.reader.memory, parameters, *found, self.is_verbatim)

    # Reading ops

    def _read(self, ops: Sequence[Operation], scope: _Scope) -> None:
        for op in ops:
            if isinstance(op, ForLoop) and (range_ := self._range(op)):
                self._loop(op, range_, scope)
            elif isinstance(op, affine.If | scf.If) and (tests := self._condition(op)) is not None:
                self._branches(op, tests, scope)
            elif isinstance(op, MemoryAccess):
                self._access(op, scope)
            elif is_local_variable(op):
                self._declare(op.result, scope)
            elif not (isinstance(op, memref.Dealloc) and op.operands[0] in self.scalars):
                self._other(op, scope)
            if self.is_verbatim:
                self._pin_if_unused(op, scope)

    def _pin_if_unused(self, op: Operation, scope: _Scope) -> None:
        if any(result.is_used for result in op.results):
            return
        for result in op.results:
            if result in (self.homes if isinstance(op, ForLoop) else self.expressions):
                self._event(op, scope, pinned(self.expressions[result], result.type))

    def _range(self, loop: ForLoop) -> Range | None:
        range_ = self.reader.forms.range(loop)
        if not range_ and self.takes_any_range and not loop.is_unsigned:
            return Range((), (), 1) if all(map(self.reader.affine, loop.control)) else None
        return range_ if range_ and self.reader.is_affine(*range_.lower, *range_.upper) else None

    def _condition(self, op: affine.If | scf.If) -> list[Constraint] | None:
        tests = None if self.is_verbatim and op.attributes else self.reader.forms.condition(op)
        return tests if tests and self.reader.is_affine(*(test.form for test in tests)) else None

    def _loop(self, op: ForLoop, range_: Range, scope: _Scope) -> None:
        slots = []  # of the carried values that change
        for i, (init, carried) in enumerate(zip(op.inits, op.iter_args, strict=True)):
            if op.yielded[i] is carried:
                self.expressions[carried] = self.expressions[op.results[i]] = self._expression(init)
            else:
                slots.append(i)
        homes = [self._home_for(op, i, scope) for i in slots]
        self._assign(homes, [op.inits[i] for i in slots], op, scope)
        loop = _SourceLoop(op, range_.step)
        scope.body.append(loop)
        self.reader.iterators.add(op.iv)
        self.expressions[op.iv] = Index(Linear.of(op.iv), op.iv.type)
        inner = _Scope(scope.domain.inside(op.iv, range_), (*scope.loops, loop), loop.body)
        self._recall([op.iter_args[i] for i in slots], homes, op, inner)
        self._read(op.body.without_terminator(), inner)
        self._assign(homes, [op.yielded[i] for i in slots], op.body.terminator, inner)
        if self.is_verbatim and not op.body.without_terminator():
            self._event(op.body.terminator, inner, pinned(self.expressions[op.iv], op.iv.type))
        loop.end = len(self.events)
        self._recall([op.results[i] for i in slots], homes, op, scope)

    def _home_for(self, loop: ForLoop, index: int, scope: _Scope) -> Load:
        """A sum that is threaded through several loops is one sum, and keeps one temporary."""
        init, outer = loop.inits[index], loop.parent
        if isinstance(outer, ForLoop) and init in outer.iter_args and init in self.homes:
            is_threaded = outer.yielded[outer.iter_args.index(init)] is loop.results[index]
            if is_threaded and init.users == [loop] and loop.operands.count(init) == 1:
                return self.homes[init]
        return self._temporary(loop.iter_args[index], loop, scope)

    def _branches(self, op: affine.If | scf.If, tests: list[Constraint], scope: _Scope) -> None:
        homes = [self._temporary(result, op, scope) for result in op.results]
        self._block(op.then_block, homes, scope.under(scope.domain.where(tests)))
        if op.else_block:
            self._block(op.else_block, homes, scope.under(scope.domain.unless(tests)))
        self._recall(op.results, homes, op, scope)

    def _block(self, block: Block, homes: list[Load], scope: _Scope) -> None:
        self._read(block.without_terminator(), scope)
        self._assign(homes, block.terminator.operands, block.terminator, scope)

    def _declare(self, variable: Value, scope: _Scope) -> None:
        assert isinstance(variable.type, MemRefType)
        assert variable.op
        element = variable.type.element
        home = self._temporary(Value(element, name=variable.name), variable.op, scope)
        self.scalars[variable] = home
        self._event(variable.op, scope, _store(zero(element), home, variable.op))

    def _access(self, op: MemoryAccess, scope: _Scope) -> None:
        self._note_site(op, scope, is_certain=True)
        if op.memref in self.scalars:
            home = self.scalars[op.memref]
            if op.is_write:
                self._assign([home], [op.stored], op, scope)
            else:
                self._define(op.result, _load(home, op), op, scope)
        elif (address := self._address(op)) is None:
            self._other(op, scope)
        elif op.is_write:
            store = Store(self.reader.access(op), self._expression(op.stored), address)
            self._event(op, scope, store)
        else:
            self._define(op.result, Load(self.reader.access(op), address), op, scope)

    def _note_site(self, op: MemoryAccess, scope: _Scope, is_certain: bool) -> None:
        forms = map(self.reader.affine, op.subscripts)
        subscripts = tuple(f if f and self.reader.is_affine(f) else None for f in forms)
        if (any(subscripts) or not subscripts) and not op.mask:
            self.sites.append(Site(op, subscripts, scope.domain, is_certain))

    def _address(self, op: MemoryAccess) -> tuple[Expression, ...] | None:
        if not isinstance(op, affine.Load | affine.Store | memref.Load | memref.Store):
            return None
        if self.is_verbatim and isinstance(op, memref.Load | memref.Store) and op.properties:
            return None
        address = [self._expression(op.memref)]
        for subscript in op.subscripts:
            if form := self.reader.affine(subscript):
                address.append(Index(form))
            elif subscript and isinstance(value := subscript.as_term, Value):
                address.append(self._expression(value))
            else:
                return None
        return tuple(address)

    def _other(self, op: Operation, scope: _Scope) -> None:
        if len(op.results) == 1 and op.result.type == INDEX:
            form = self.reader.affine(op.result)
            if form:
                self.expressions[op.result] = Index(form)
                return
        for inner in op.walk() if isinstance(op, scf.If) else ():
            if isinstance(inner, MemoryAccess):
                self._note_site(inner, scope, is_certain=False)
        operands = tuple(map(self._expression, op.inputs()))
        places = tuple(map(op.inputs().index, op.operands))
        node = Apply(op, operands, tuple(self.reader.accesses(op)), places)
        values = [Result(node, i) if len(op.results) > 1 else node for i in range(len(op.results))]
        hides_variable = any(value in self.scalars for value in op.inputs())
        hides_loops = not self.is_verbatim and holds_loops(op)  # the optimizer looks inside
        if hides_variable or hides_loops or any(map(is_allocation, op.results)):
            self.obstacle = self.obstacle or op
        if is_pure(op):
            for result, value in zip(op.results, values, strict=True):
                self._define(result, value, op, scope)
            return
        used = [result for result in op.results if result.is_used]
        homes = [self._temporary(result, op, scope) for result in used]
        stores = [_store(values[r.index], home, op) for r, home in zip(used, homes, strict=True)]
        self._event(op, scope, *stores if stores else [node])
        self._recall(used, homes, op, scope)

    # Values

    def _expression(self, value: Value) -> Expression:
        return self.expressions.get(value, value)

    def _event(self, op: Operation, scope: _Scope, *roots: Expression) -> _Event:
        event = _Event(op, scope, len(self.events), roots)
        self.events.append(event)
        scope.body.append(event)
        for node in postorder(roots, is_leaf=self.origins.__contains__):
            self.writes += [(event.position, each) for each in accesses_of(node) if each.is_write]
        return event

    def _define(self, value: Value, node: Expression, op: Operation, scope: _Scope) -> None:
        self.expressions[value] = node
        self.origins[node] = self._event(op, scope), value

    def _temporary(self, value: Value, op: Operation, scope: _Scope) -> Load:
        """A place for `value` in each iteration."""
        if not _can_store(value.type):
            self.obstacle = self.obstacle or op
        return load_temporary(Temporary(value.name or "carried", value.type), scope.iteration, op)

    def _assign(
        self, homes: Sequence[Load], values: Sequence[Value], op: Operation, scope: _Scope
    ) -> None:
        for home, value in zip(homes, values, strict=True):
            if self.homes.get(value) is not home:
                self._event(op, scope, _store(self._expression(value), home, op))

    def _recall(
        self, values: Sequence[Value], homes: Sequence[Load], op: Operation, scope: _Scope
    ) -> None:
        for value, home in zip(values, homes, strict=True):
            self.homes[value] = home
            self._define(value, _load(home, op), op, scope)

    def _spill(self, value: Value, node: Expression, op: Operation, scope: _Scope) -> Temporary:
        home = self._temporary(value, op, scope)
        self._event(op, scope, _store(node, home, op))
        assert isinstance(home.access.buffer, Temporary)
        return home.access.buffer

    # Forming statements

    def _values_to_keep(self) -> dict[Expression, Load]:
        """The nodes to compute where they stand and not where they are used, with their places."""
        kept: dict[Expression, Load] = {}
        for event in reversed(self.events):  # keeping a node makes its origin a user of others

            def keep(node: Expression, user: _Event = event) -> bool:
                origin, value = self.origins.get(node, (user, None))
                if origin is user or value is None:
                    return False
                if node not in kept and not self._can_move(node, value, origin, user):
                    kept[node] = self._temporary(value, origin.op, origin.scope)
                    origin.roots = (_store(node, kept[node], origin.op),)
                return node in kept

            for _ in postorder(event.roots, is_leaf=keep):
                pass
        return kept

    def _can_move(self, node: Expression, value: Value, origin: _Event, user: _Event) -> bool:
        entered = user.scope.loops[len(origin.scope.loops) :]
        if not isinstance(node, Load):
            return not (entered and is_costly(origin.op) and _can_store(value.type))
        end = entered[0].end if entered else user.position
        overtaking = (write for position, write in self.writes if origin.position < position < end)
        return not any(self._may_overwrite(write, node.access) for write in overtaking)

    def _may_overwrite(self, write: Access, read: Access) -> bool:
        """Whether they can collide within one iteration of the loops around `read`."""
        if write.buffer is read.buffer and write.coordinates and read.coordinates:
            pairs = zip(write.coordinates, read.coordinates, strict=True)
            return bool(write.lanes) or not any(a and b and (a - b).as_constant for a, b in pairs)
        return write.may_alias(read, self.reader.memory)

    def _tree(
        self, body: list[_SourceLoop | _Event], kept: dict[Expression, Load]
    ) -> tuple[Node, ...]:
        nodes: list[Node] = []
        for item in body:
            if isinstance(item, _SourceLoop):
                name = self.names.fresh(item.op.iv.name or "i")
                if inner := self._tree(item.body, kept):
                    nodes.append(Loop(name, inner, item.op.location, item.step, origins=(item.op,)))
            elif item.roots and not item.scope.domain.is_empty:
                elsewhere = {n: home for n, home in kept.items() if self.origins[n][0] is not item}
                roots, domain = rewrite(item.roots, elsewhere), item.scope.domain
                name = self.names.numbered("S")
                statement = Statement(name, domain, roots, item.op.location, item.op)
                nodes.append(Leaf(statement, domain, item.scope.iteration))
        return tuple(nodes)


def _load(home: Load, op: Operation) -> Load:
    return Load(Access(op, False, home.access.buffer, home.access.coordinates))


def _store(value: Expression, home: Load, op: Operation) -> Store:
    return Store(Access(op, True, home.access.buffer, home.access.coordinates), value)


def _can_store(type_: Type) -> bool:
    return isinstance(type_, ScalarType | VectorType)


def is_costly(op: Operation) -> bool:
    """Whether running the op more often than the source does could cost more than keeping it."""
    is_slow = op.name.startswith("math.") or op.name in ("arith.divf", "arith.remf")
    return is_slow or op.may_fail
