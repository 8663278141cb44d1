"""Rules for affine maps: what is known of their operands moves into them.

    %j = affine.apply (i -> 2 * i + 1)          ->      affine.load A[i]
    affine.load A[%j floordiv 2]

A map is read as linear forms and written out afresh, which also drops its unused operands. An op
with a map that is not linear is left as it is.
"""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.analysis.forms import if_small
from loopwright.dialects import affine
from loopwright.dialects.affine.counter import deciding
from loopwright.dialects.affine.dialect import AffineOp
from loopwright.dialects.affine.dma import Dma
from loopwright.dialects.affine.validity import Validity
from loopwright.dialects.base import constant_int
from loopwright.ir.core import Operation, Value
from loopwright.ir.linear import Constraint, Linear, apply_map, to_map

from .ranges import interval_of, truth_of, without_fixed_quotients
from .worklist import Worklist


class MapComposer:
    def __init__(self, worklist: Worklist) -> None:
        self.worklist = worklist
        # Its answers stay good, because no rule makes a symbol cease to be one.
        self.is_symbol = Validity(None).is_symbol

    def compose(self, op: AffineOp) -> None:
        maps = _composed_maps(op)
        if maps is None:
            return
        match op:
            case affine.For():
                op.set_bounds(_greatest(maps[0]), _least(maps[1]))
            case affine.Parallel():
                _set_parallel_bounds(op, *maps)
            case affine.If():
                _set_condition(op, maps[0])
            case Dma():
                self._set_elements(op, maps)
            case affine.Min():
                self._set_map(op, _least(maps[0]))
            case affine.Max():
                self._set_map(op, _greatest(maps[0]))
            case affine.Apply():
                if op.forms != maps[0]:
                    self.worklist.revisit_users(op.result)
                self._set_map(op, maps[0])
            case _:
                self._set_map(op, maps[0])

    def _set_map(self, op: AffineOp, forms: Sequence[Linear]) -> None:
        """For an op with one map, whose operands come last."""
        ((old_map, _),) = op.applications()
        op.properties["map"], operands = to_map(forms, self.is_symbol)
        op.set_operands([*op.operands[: len(op.operands) - old_map.inputs], *operands])

    def _set_elements(self, op: Dma, maps: Sequence[Sequence[Linear]]) -> None:
        operands, sizes = [], op.sizes
        for name, element, forms in zip(op.map_names, op.elements, maps, strict=True):
            op.attributes[name], indices = to_map(forms, self.is_symbol)
            operands += [element.memref, *indices]
        op.set_operands([*operands, *sizes])


def simplify_extremum(op: affine.Min | affine.Max, worklist: Worklist) -> None:
    """The least or the greatest of one thing is that thing, which can be composed further."""
    if len(op.map.results) == 1 and (form := op.forms[0]):
        apply = affine.Apply.build(form)
        apply.attributes, apply.result.name = op.attributes, op.result.name
        worklist.replace(op, worklist.insert(apply, before=op).results)


def _composed_maps(op: AffineOp) -> list[list[Linear]] | None:
    """The results of each of the op's maps, unless one is not linear or has grown too large."""
    maps = []
    for map_, operands in op.applications():
        forms = list(filter(None, map(if_small, apply_map(map_, map(_definition, operands)))))
        if len(forms) < len(map_.results):
            return None
        maps.append([without_fixed_quotients(form) for form in forms])
    return maps


def _definition(value: Value) -> Linear:
    """One step is enough: an apply is composed before its users are."""
    if isinstance(value.op, affine.Apply):
        return if_small(value.op.forms[0]) or Linear.of(value)
    constant = constant_int(value)
    return Linear.of(value if constant is None else constant)


def _least(forms: list[Linear]) -> list[Linear]:
    """Those of the forms that are needed to find their minimum."""
    if len(forms) == 1:
        return forms
    rivals = {form: interval_of(form) for form in deciding("min", forms)}
    best = min(rivals, key=lambda form: rivals[form].greatest)
    return [form for form in rivals if form is best or rivals[form].least < rivals[best].greatest]


def _greatest(forms: list[Linear]) -> list[Linear]:
    return [-form for form in _least([-form for form in forms])]


def _set_parallel_bounds(op: affine.Parallel, lower: list[Linear], upper: list[Linear]) -> None:
    lower_forms, upper_forms = iter(lower), iter(upper)
    lowers = [_greatest([next(lower_forms) for _ in group]) for group in op.lowers]
    uppers = [_least([next(upper_forms) for _ in group]) for group in op.uppers]
    op.set_ranges(lowers, uppers, op.steps)


def _set_condition(op: affine.If, forms: list[Linear]) -> None:
    constraints = dict.fromkeys(map(Constraint, forms, op.condition.equalities))
    _take_header(op, affine.If.build([each for each in constraints if not truth_of(each)]))


def _take_header(op: Operation, model: Operation) -> None:
    """Give `op` the operands and properties of `model`, which is then thrown away."""
    op.properties |= model.properties
    op.set_operands(model.operands)
    model.erase()
