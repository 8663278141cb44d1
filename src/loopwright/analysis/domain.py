"""Iteration domains: the values that loop variables take, as isl sets."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import islpy as isl

from loopwright.dialects import affine, scf
from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Block, Operation, Value
from loopwright.ir.linear import Constraint, Linear

from .forms import Forms, Range

PARAMETER, SET, INPUT, OUTPUT = (
    isl.dim_type.param,
    isl.dim_type.set,
    isl.dim_type.in_,
    isl.dim_type.out,
)

# A context of our own, so that our options and limits do not reach other users of isl.
ISL = isl.Context()
ISL.set_ast_build_scale_strides(0)
ISL.set_ast_build_group_coscheduled(1)  # an iteration stays in one piece, with its buffers
ISL.set_on_error(isl.on_error.CONTINUE)  # raise, without printing

MAX_PROOF_OPERATIONS = 1_000_000  # what takes isl longer counts as not proved
MAX_FACTS = 32  # that one condition adds; isl is slow over a guard with hundreds of parameters


def parse_map(text: str) -> isl.Map:
    return isl.Map.read_from_str(ISL, text)


def least(points: isl.Set, axis: int = 0) -> int | None:
    """The least coordinate along an axis, whatever the parameters. None if there is no least."""
    # Piece by piece: isl answers 0 for a union that begins with an empty piece.
    pieces = [piece.to_set() for piece in points.get_basic_sets() if not piece.is_empty()]
    values = [piece.dim_min_val(axis) for piece in pieces]
    if not (values and all(value.is_int() for value in values)):
        return None
    return min(int(value.to_python()) for value in values)


def greatest(points: isl.Set, axis: int = 0) -> int | None:
    opposite = least(points.neg(), axis)
    return None if opposite is None else -opposite


@contextmanager
def work_limit(operations: int) -> Iterator[None]:
    """Make isl raise `isl.Error` after so much work. Unlike a timer, it stops all runs alike.

    Within another limit, that one holds.
    """
    if ISL.get_max_operations():
        yield
        return
    ISL.reset_operations()
    ISL.set_max_operations(operations)
    try:
        yield
    except (TypeError, AttributeError):
        # Some of islpy's wrappers go on with the null that isl gave them, and trip over it.
        parse_map("{ [] -> [] }")  # raises `isl.Error` if that is the cause
        raise
    finally:
        ISL.set_max_operations(0)


class Parameters:
    """The names under which isl knows the values that stay fixed while a nest runs."""

    def __init__(self) -> None:
        self.names: dict[Value, str] = {}
        self.values: dict[str, Value] = {}

    def name(self, value: Value) -> str:
        if value not in self.names:
            self.names[value] = f"p{len(self.names)}"
            self.values[self.names[value]] = value
        return self.names[value]

    def only(self, is_kept: Callable[[Value], bool]) -> Parameters:
        """Some of them, under the same names. It is for reading sets, and can take no more."""
        some = Parameters()
        some.names = {value: name for value, name in self.names.items() if is_kept(value)}
        some.values = {name: value for value, name in some.names.items()}
        return some


class Domain:
    """A set of values of `iterators`. Any other value in a form counts as a parameter."""

    def __init__(
        self,
        parameters: Parameters,
        iterators: Sequence[Value] = (),
        points: isl.Set | None = None,
    ) -> None:
        self.parameters = parameters
        self.iterators = tuple(iterators)
        self.points = self._satisfying(()) if points is None else points
        self._maps: dict[tuple[Linear | None, ...], isl.Map] = {}

    def inside(self, iterator: Value, range_: Range) -> Domain:
        """The domain of the body of a loop that stands in this domain."""
        body = Domain(self.parameters, (*self.iterators, iterator), self.points.add_dims(SET, 1))
        variable = Linear.of(iterator)
        body = body.where(
            [Constraint(variable - lower) for lower in range_.lower]
            + [Constraint(upper - variable - 1) for upper in range_.upper]
        )
        if range_.step == 1:
            return body
        on_step = isl.Set.empty(body.points.get_space())
        for start in range_.lower:  # steps count from whichever lower bound is the greatest
            is_start = [Constraint(start - other) for other in range_.lower]
            on_step |= body._satisfying(
                [*is_start, Constraint((variable - start) % range_.step, is_equality=True)]
            )
        return body.restricted(body.points & on_step)

    def where(self, constraints: Sequence[Constraint]) -> Domain:
        return self.restricted(self.points & self._satisfying(constraints))

    def unless(self, constraints: Sequence[Constraint]) -> Domain:
        return self.restricted(self.points.subtract(self._satisfying(constraints)).coalesce())

    def restricted(self, points: isl.Set) -> Domain:
        return Domain(self.parameters, self.iterators, points)

    @property
    def is_empty(self) -> bool:
        return self.points.is_empty()

    def implies(self, *at_least_zero: Linear) -> bool:
        """Whether no form is negative anywhere in the domain."""
        unsettled = [Constraint(f) for f in at_least_zero if f.terms or f.constant < 0]
        return not unsettled or self.points.is_subset(self._satisfying(unsettled))

    def map(self, forms: Iterable[Linear | None]) -> isl.Map:
        """From each point to the values of `forms` there. None stands for any value."""
        key = tuple(forms)
        if key not in self._maps:
            head, spelled = self._spell(key)
            results = ", ".join(text or f"any{i}" for i, text in enumerate(spelled))
            self._maps[key] = parse_map(f"{head} -> [{results}] }}").intersect_domain(self.points)
        return self._maps[key]

    def extent(self, form: Linear) -> int | None:
        """The length of the interval that holds the form's values, whatever the parameters."""
        values = self.map([form]).range()
        if values.is_empty():
            return 0
        low, high = least(values), greatest(values)
        return None if low is None or high is None else high - low + 1

    def inequalities(self) -> list[Linear]:
        """Forms that are never negative in the domain, and bound it as well as forms can."""
        hull = (
            self.points.detect_equalities()
            .coalesce()
            .remove_divs()
            .simple_hull()
            .remove_redundancies()
        )
        forms = []
        for constraint in hull.get_constraints():
            form = Linear.of(constraint.get_constant_val().to_python())
            names = [hull.get_dim_name(PARAMETER, i) or "" for i in range(hull.dim(PARAMETER))]
            parameters = [self.parameters.values[name] for name in names]
            for kind, values in ((SET, self.iterators), (PARAMETER, parameters)):
                for i, value in enumerate(values):
                    form += Linear.of(value) * constraint.get_coefficient_val(kind, i).to_python()
            forms += [form, -form] if constraint.is_equality() else [form]
        return forms

    def _satisfying(self, constraints: Sequence[Constraint]) -> isl.Set:
        head, spelled = self._spell([constraint.form for constraint in constraints])
        relations = ["=" if constraint.is_equality else ">=" for constraint in constraints]
        tests = [f"{text} {relation} 0" for text, relation in zip(spelled, relations, strict=True)]
        return isl.Set.read_from_str(ISL, f"{head} : {' and '.join(tests)} }}")

    def _spell(self, forms: Sequence[Linear | None]) -> tuple[str, list[str | None]]:
        """The start of an isl set over the iterators, and the forms in its terms."""
        names = {iterator: f"i{i}" for i, iterator in enumerate(self.iterators)}
        variables = ", ".join(names.values())
        values = dict.fromkeys(v for form in forms if form for v in form.values() if v not in names)
        names |= {value: self.parameters.name(value) for value in values}
        head = f"[{', '.join(names[value] for value in values)}] -> {{ [{variables}]"
        return head, [form.spell(names.__getitem__) if form else None for form in forms]


class Facts:
    """What the enclosing loops and conditions prove about the values at a place in the IR."""

    def __init__(self) -> None:
        self.forms = Forms()
        self._outside = Domain(Parameters())
        self._domains: dict[Block, Domain] = {}

    def proves(self, block: Block | None, *at_least_zero: Linear | None) -> bool:
        """Whether no form is negative whenever `block` runs."""
        forms = [form for form in map(self.forms.expand, at_least_zero) if form]
        if len(forms) < len(at_least_zero):
            return False
        unsettled = [form for form in forms if form.terms or form.constant < 0]
        try:
            with work_limit(MAX_PROOF_OPERATIONS):
                return not unsettled or self.domain(block).implies(*unsettled)
        except isl.Error:
            return False

    def never_runs(self, loop: ForLoop) -> bool:
        return self.proves(loop.body, Linear.of(-1))

    def runs_once_at_least(self, loop: ForLoop) -> bool:
        range_ = self.forms.range(loop)
        return range_ is not None and self.proves(
            loop.block, *(upper - lower - 1 for lower in range_.lower for upper in range_.upper)
        )

    def domain(self, block: Block | None) -> Domain:
        """A set that holds all the values of the enclosing loops' variables at `block`."""
        if block is None or (op := block.parent) is None or op.is_isolated:
            return self._outside
        if block not in self._domains:
            self._domains[block] = self._narrowed(self.domain(op.block), op, block)
        return self._domains[block]

    def _narrowed(self, domain: Domain, op: Operation, block: Block) -> Domain:
        if isinstance(op, ForLoop) and (range_ := self.forms.range(op)):
            return domain.inside(op.iv, range_)
        if isinstance(op, affine.If | scf.If) and (tests := self.forms.condition(op)) is not None:
            if block is op.then_block:
                return domain.where(tests[:MAX_FACTS])
            return domain.unless(tests) if len(tests) <= MAX_FACTS else domain
        return domain
