"""Writing isl's integer expressions and conditions as forms, or else as ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

import islpy as isl

from loopwright.analysis.domain import Parameters
from loopwright.dialects import affine, arith, scf
from loopwright.ir.builder import Builder
from loopwright.ir.core import Value
from loopwright.ir.linear import Constraint, Linear, Term, combine
from loopwright.ir.types import I1, INDEX, Type

# Each comparison `a ? b` holds when `sign * (a - b) + shift` is at least zero.
COMPARISONS = {
    "eq": (1, 0),
    "ge": (1, 0),
    "gt": (1, -1),
    "le": (-1, 0),
    "lt": (-1, -1),
}
QUOTIENTS = ("div", "fdiv_q", "pdiv_q")
REMAINDERS = ("pdiv_r", "zdiv_r")  # isl only ever compares the second kind with zero


def kind_of(item: isl.AstNode | isl.AstExpr | isl.ScheduleNode) -> str:
    """isl's name for a node's type, or for an expression's operator."""
    kind: Any = item.get_type()  # an enum, though islpy declares an int
    if isinstance(item, isl.AstExpr) and kind.name == "op":
        kind = item.get_op_type()
    return str(kind.name)


def as_value(builder: Builder, form: Linear) -> Value:
    if isinstance(term := form.as_term, Value):
        return term
    if form.as_constant is not None:
        return arith.constant(builder, form.constant, INDEX)
    return builder.add(affine.Apply.build(form)).result


def as_index(builder: Builder, form: Linear) -> Value:
    """Of a form that may hold integers of other types."""
    narrow = (value for value in form.values() if value.type != INDEX)
    casts = {value: Linear.of(arith.cast(builder, "index_cast", value, INDEX)) for value in narrow}
    return as_value(builder, form.substitute(casts))


class IndexWriter:
    def __init__(
        self, parameters: Parameters, builder: Builder, others: Iterable[Value] = ()
    ) -> None:
        """`builder` stands ahead of the nest, where narrow parameters are widened to `index`.

        `others` are parameters too, though isl may never have seen them.
        """
        self.parameters: dict[Term, Linear] = {
            value: Linear.of(
                value if value.type == INDEX else arith.cast(builder, "index_cast", value, INDEX)
            )
            for value in dict.fromkeys([*parameters.names, *others])
        }
        self.variables = {name: self.parameters[v] for name, v in parameters.values.items()}

    def form(self, builder: Builder, expr: isl.AstExpr) -> Linear:
        if kind_of(expr) == "int":
            return Linear.of(expr.get_val().to_python())
        if kind_of(expr) == "id":
            return self.variables[expr.get_id().get_name()]
        kind, arguments = kind_of(expr), _arguments(expr)
        if kind in ("cond", "select"):
            choices = [as_value(builder, self.form(builder, each)) for each in arguments[1:]]
            select = arith.Select.build(self._truth(builder, arguments[0]), *choices)
            return Linear.of(builder.add(select).result)
        forms = [self.form(builder, argument) for argument in arguments]
        if kind in ("min", "max"):
            extreme = affine.Min.build(forms) if kind == "min" else affine.Max.build(forms)
            return Linear.of(builder.add(extreme).result)
        return _arithmetic(kind, forms[0], forms[-1])

    def piecewise(self, builder: Builder, function: isl.PwAff) -> Linear:
        """A function of the parameters."""
        build = isl.AstBuild.from_context(isl.Set.universe(function.get_domain_space()))
        return self.form(builder, build.expr_from_pw_aff(function))

    def extremes(self, builder: Builder, expr: isl.AstExpr, kind: str) -> list[Linear]:
        """Forms whose min (or max) is `expr`."""
        return [self.form(builder, part) for part in _flattened(expr, (kind,))]

    def upper_bounds(self, builder: Builder, condition: isl.AstExpr) -> list[Linear]:
        """isl writes a loop's test as `i < bound` or `i <= bound`."""
        bounds = self.extremes(builder, condition.get_op_arg(1), "min")
        return [bound + int(kind_of(condition) == "le") for bound in bounds]

    def branch(
        self,
        builder: Builder,
        conditions: Sequence[isl.AstExpr],
        has_else: bool,
        types: Sequence[Type] = (),
    ) -> affine.If | scf.If:
        """An `if` on all the conditions, with empty blocks."""
        tests = [test for each in conditions for test in _flattened(each, ("and_", "and_then"))]
        if all(kind_of(test) in COMPARISONS for test in tests):
            constraints = dict.fromkeys(self._constraint(builder, test) for test in tests)
            return builder.add(affine.If.build(list(constraints), types, has_else))
        return builder.add(scf.If.build(self._joined(builder, "andi", tests), types, has_else))

    def _constraint(self, builder: Builder, test: isl.AstExpr) -> Constraint:
        left, right = (self.form(builder, side) for side in _arguments(test))
        sign, shift = COMPARISONS[kind_of(test)]
        return Constraint((left - right) * sign + shift, kind_of(test) == "eq")

    def _truth(self, builder: Builder, test: isl.AstExpr) -> Value:
        if kind_of(test) == "int":
            return arith.constant(builder, int(not test.get_val().is_zero()), I1)
        if kind_of(test) in COMPARISONS:
            form, is_equality = self._constraint(builder, test)
            sides = as_value(builder, form), arith.constant(builder, 0, INDEX)
            return builder.add(arith.CmpI.build("eq" if is_equality else "sge", *sides)).result
        name = "andi" if kind_of(test) in ("and_", "and_then") else "ori"
        return self._joined(builder, name, _arguments(test))

    def _joined(self, builder: Builder, name: str, tests: Sequence[isl.AstExpr]) -> Value:
        truths = [self._truth(builder, test) for test in tests]
        return reduce(lambda a, b: arith.binary(builder, name, a, b), truths)


def _arithmetic(kind: str, left: Linear, right: Linear) -> Linear:
    if kind == "minus":
        return -left
    if kind in ("add", "sub"):
        return left + right if kind == "add" else left - right
    if kind in QUOTIENTS:
        return left // right.constant
    if kind in REMAINDERS:
        return left % right.constant
    product = combine("*", left, right)
    assert kind == "mul"
    assert product, "isl multiplies only by constants"
    return product


def _arguments(expr: isl.AstExpr) -> list[isl.AstExpr]:
    return [expr.get_op_arg(i) for i in range(expr.get_op_n_arg())]


def _flattened(expr: isl.AstExpr, kinds: tuple[str, ...]) -> list[isl.AstExpr]:
    if kind_of(expr) not in kinds:
        return [expr]
    return [part for argument in _arguments(expr) for part in _flattened(argument, kinds)]
