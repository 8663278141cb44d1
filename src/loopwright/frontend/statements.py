"""Translates statements. Variables are SSA values, which ifs yield and loops carry."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from loopwright.dialects import scf
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.ir.types import I1, INDEX

from . import arrays, sequences
from .arithmetic import operate
from .code import is_natural
from .expressions import Expressions, bound_flag, unsupported
from .flow import Liveness, Loop, assigned, without_jumps
from .items import (
    BOOL,
    INT,
    UNBOUND,
    Array,
    Item,
    Kind,
    Scalar,
    Unsupported,
    describe_item,
)
from .merging import (
    RESULT,
    Variables,
    branch,
    flatten,
    give_name,
    join_all,
    kinds_of,
    types_for,
    unflatten,
)
from .sequences import Walk

Kinds = dict[str, Kind]


class Statements(Expressions):
    def run(self) -> Item:
        """Translate the whole function, and give what it returns."""
        self._liveness = Liveness()
        self._block(without_jumps(self.definition.body), {RESULT})
        result = self.variables.get(RESULT, UNBOUND.value)
        return None if result is UNBOUND.value else result

    def _block(self, body: Sequence[ast.stmt], live: set[str]) -> None:
        """`live` holds the variables that may be read afterwards."""
        lives = [live]
        for node in reversed(body[1:]):
            lives.append(self._liveness.before([node], lives[-1]))
        for node in body:
            with self.at(node):
                self._statement(node, lives.pop())

    def _statement(self, node: ast.stmt, live: set[str]) -> None:
        match node:
            case ast.Assign(targets, value):
                item = self.evaluate(value)
                for target in targets:
                    self._assign(target, item)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self._assign(target, self.evaluate(value))
            case ast.AugAssign():
                self._update(node)
            case ast.Expr(value):
                self.evaluate(value)
            case ast.If():
                self._if(node, live)
            case Loop():
                self._loop(node, live)
            case ast.Assert(test, message):
                self.code.require(self.test(test), AssertionError, self._text(message))
            case ast.Raise(ast.expr() as exception):
                self._raise(exception)
            case ast.Pass() | ast.AnnAssign():
                pass
            case _:
                raise unsupported(node)

    # Assignments

    def _assign(self, target: ast.expr, item: Item) -> None:
        with self.at(target):
            match target:
                case ast.Name(name):
                    if isinstance(item, Scalar | Array):
                        give_name(item.value, name)
                    self.variables |= {name: item, bound_flag(name): True}
                case ast.Tuple(parts) | ast.List(parts):
                    if any(isinstance(part, ast.Starred) for part in parts):
                        raise Unsupported("cannot unpack into *; name each part, or take a slice")
                    if isinstance(item, Array) and item.shape:
                        item = arrays.unpack(self.code, item, len(parts))
                    if not (isinstance(item, tuple) and len(item) == len(parts)):
                        found = describe_item(item)
                        raise Unsupported(f"cannot unpack {found} into {len(parts)} variables")
                    for part, value in zip(parts, item, strict=True):
                        self._assign(part, value)
                case ast.Subscript(owner, subscript):
                    arrays.write(self.code, self._array(owner), self.evaluate(subscript), item)
                case _:
                    raise Unsupported("only variables and elements of arrays can be assigned")

    def _array(self, node: ast.expr) -> Array:
        if not isinstance(item := self.evaluate(node), Array):
            raise Unsupported(f"cannot assign to a part of {describe_item(item)}; use an array")
        return item

    def _update(self, node: ast.AugAssign) -> None:
        match node.target:
            case ast.Subscript(owner, subscript):
                array, place = self._array(owner), self.evaluate(subscript)
                old = self.element(array, place)
                new = self.binary(node.op, old, self.evaluate(node.value))
                arrays.write(self.code, array, place, new)
            case target:
                old = self.evaluate(target)
                self._assign(target, self.binary(node.op, old, self.evaluate(node.value)))

    # Errors

    def _raise(self, node: ast.expr) -> None:
        called, arguments = (node.func, node.args) if isinstance(node, ast.Call) else (node, [])
        error: Item = self.evaluate(called)
        is_built_in = getattr(builtins, getattr(error, "__name__", ""), None) is error
        if (
            not (is_built_in and isinstance(error, type) and issubclass(error, Exception))
            or arguments[1:]
        ):
            raise Unsupported("only a built-in exception can be raised, with at most a message")
        self.code.require(False, error, self._text(arguments[0] if arguments else None))

    def _text(self, node: ast.expr | None) -> str:
        is_formatted = isinstance(node, ast.JoinedStr)
        if is_formatted or not isinstance(text := self.evaluate(node) if node else "", str):
            raise Unsupported("a message must be a constant string")
        return text

    # Branches

    def _changing(self, names: Iterable[str], live: set[str]) -> list[str]:
        """The variables that an if must yield, or a loop carry."""
        kept = [name for name in names if name in live]
        return kept + [bound_flag(name) for name in kept if name.isidentifier()]

    def _current(self, names: Iterable[str]) -> Variables:
        unset = {name: False if name.startswith("?") else UNBOUND.value for name in names}
        return {name: self.variables.get(name, default) for name, default in unset.items()}

    def _if(self, node: ast.If, live: set[str]) -> None:
        names, before = self._changing(assigned(node), live), self.variables

        def path(body: list[ast.stmt]) -> Variables:
            self.variables = dict(before)
            self._block(body, live)
            return self._current(names)

        test = self.test(node.test)
        merged = branch(self.code, test, partial(path, node.body), partial(path, node.orelse))
        self.variables = before | merged

    # Loops

    def _loop(self, node: Loop, live: set[str]) -> None:
        """What a loop carries depends on what its body makes of it: try until the two agree."""
        walk = (
            sequences.walk(self.code, self.evaluate_parts(node.iterable)) if node.iterable else None
        )
        live = live | self._liveness.around(node)
        before = self.variables
        initial = self._current(self._changing(assigned(node), live))
        kinds = kinds_of(initial)

        def iterate(carried: Iterable[Value], counter: Value | None) -> Kinds:
            self.code.forget_loads()
            self.variables = before | unflatten(self.code, iter(carried), kinds)
            if walk and node.target and counter:
                give_name(counter, next(iter(assigned(node.target)), ""))
                self._assign(node.target, walk.at(Scalar(INT, counter, is_natural(walk.start))))
            self._block(node.body, live)
            return join_all(kinds, kinds_of(self._current(kinds)))

        write = self._while if node.test else self._for
        while True:
            op, found = write(node, walk, flatten(self.code, initial, kinds), kinds, iterate)
            if found == kinds:
                break
            op.erase()
            self.variables, kinds = before, found
        self.variables = before | unflatten(self.code, self._results(op), kinds)

    def _results(self, op: Operation) -> Iterator[Value]:
        """A flag that every iteration sets alike need not be carried to be known afterwards."""
        if not isinstance(op, scf.For):
            yield from op.results
            return
        lower, upper, _, *inits = op.operands
        for result, init, last in zip(op.results, inits, op.body.terminator.operands, strict=True):
            if last.type == I1 and not op.defines(last):
                yield self.code.select(self.code.compare("slt", lower, upper), last, init)
            else:
                yield result

    def _for(
        self, node: Loop, walk: Walk | None, inits: list[Value], kinds: Kinds, iterate: Iterate
    ) -> tuple[Operation, Kinds]:
        assert walk
        lower, upper, step = (self.code.convert(x, INT) for x in (walk.start, walk.stop, walk.step))
        op = self.code.add(scf.For.build(lower, upper, step, inits=inits))
        with self.code.inside(op.body):
            if (found := iterate(op.iter_args, op.iv)) == kinds:
                self.code.add(scf.Yield.build(flatten(self.code, self._current(kinds), kinds)))
        return op, found

    def _while(
        self, node: Loop, walk: Walk | None, inits: list[Value], kinds: Kinds, iterate: Iterate
    ) -> tuple[Operation, Kinds]:
        """The counter of a `for` that may end early is the last value carried."""
        code, types = self.code, types_for(kinds) + [INDEX] * bool(walk)
        inits = [*inits, code.convert(walk.start, INT)] if walk else inits
        head, body = Block(types), Block(types)
        op = code.add(scf.While.create(inits, types, None, [Region([head]), Region([body])]))
        with code.inside(head):
            code.forget_loads()
            self.variables = self.variables | unflatten(code, iter(head.arguments), kinds)
            assert node.test
            goes_on = self.test(node.test)
            if walk:
                is_inside = operate(code, ast.Lt, Scalar(INT, head.arguments[-1]), walk.stop)
                goes_on = operate(code, ast.BitAnd, goes_on, is_inside)
            code.add(scf.Condition.create([code.convert(goes_on, BOOL), *head.arguments]))
        with code.inside(body):
            counter = body.arguments[-1] if walk else None
            if (found := iterate(body.arguments, counter)) == kinds:
                values = flatten(code, self._current(kinds), kinds)
                if walk and counter:
                    values.append(code.op("addi", counter, code.convert(walk.step, INT)))
                code.add(scf.Yield.build(values))
        return op, found


Iterate = Callable[[Iterable[Value], Value | None], Kinds]
