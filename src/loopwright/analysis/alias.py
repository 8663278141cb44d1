"""Which memrefs may share memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from loopwright.dialects import affine, func, memref
from loopwright.dialects.base import is_registered
from loopwright.dialects.memref.layouts import layout_of
from loopwright.ir.attributes import ArrayAttr, Attribute, SymbolRefAttr
from loopwright.ir.core import Effect, Operation, Value
from loopwright.ir.types import MemRefType, ScalarType, UnrankedMemRefType


def root_of(value: Value) -> Value:
    """The memref that `value` is a view of, or itself."""
    while isinstance(value.op, memref.View):
        value = value.op.source
    return value


def is_allocation(value: Value) -> bool:
    return isinstance(value.op, memref.Alloc | memref.Alloca)


def is_variable(value: Value) -> bool:
    """Whether a memref is a local one with no axes, as a front end makes for a scalar.

    Its accesses may leave their branches, so no branch may decide whether it is freed.
    """
    if not (is_allocation(value) and isinstance(value.type, MemRefType)) or value.type.shape:
        return False
    frees = (user for user in value.users if isinstance(user, memref.Dealloc))
    return all(free.block is value.block for free in frees)


def is_argument(value: Value) -> bool:
    function = value.block.parent if value.block else None
    return isinstance(function, func.Func) and value.owner is function.body


@dataclass(frozen=True)
class MemoryModel:
    """What may be assumed about memory within one function. By default, nothing."""

    disjoint_arguments: bool = False  # no two overlap, and none overlaps itself or a global
    pure_unknown_ops: bool = False

    def effects(self, op: Operation) -> Sequence[Effect]:
        return () if self.pure_unknown_ops and not is_registered(op) else op.effects()

    def may_alias(self, first: Value | None, second: Value | None) -> bool:
        """Whether two memrefs may share an element. None stands for all of memory."""
        if first is None or second is None:
            return True
        first, second = root_of(first), root_of(second)
        if first is second or not (_has_known_origin(first) and _has_known_origin(second)):
            return True
        if is_allocation(first) or is_allocation(second):
            return False
        if isinstance(first.op, memref.GetGlobal) and isinstance(second.op, memref.GetGlobal):
            return first.op.symbol == second.op.symbol
        return not self.disjoint_arguments

    def has_distinct_elements(self, value: Value) -> bool:
        """Whether different subscripts always reach different memory."""
        type_ = value.type
        if not isinstance(type_, MemRefType):
            return False
        if type_.layout is None:
            return True
        layout = layout_of(type_)
        if layout is None:
            return False
        if _strides_nest(type_.shape, layout.strides):
            return True
        is_dynamic = None in layout.strides or None in type_.shape
        return is_dynamic and self.disjoint_arguments and is_argument(value)


def _has_known_origin(root: Value) -> bool:
    return is_allocation(root) or is_argument(root) or isinstance(root.op, memref.GetGlobal)


def _strides_nest(shape: Sequence[int | None], strides: Sequence[int | None]) -> bool:
    """Whether each stride steps over all that the smaller ones reach."""
    axes = [(stride, extent) for stride, extent in zip(strides, shape, strict=True) if extent != 1]
    reach: int | None = 0
    for stride, extent in sorted(axes, key=lambda axis: abs(axis[0] or 0)):
        if stride is None or reach is None or abs(stride) <= reach:
            return False
        reach = None if extent is None else reach + abs(stride) * max(extent - 1, 0)
    return True


def memory_models(
    module: Operation, pure_unknown_ops: bool = False
) -> dict[func.Func, MemoryModel]:
    """A model for each function. Its arguments are disjoint unless a caller may overlap them."""
    ops = module.walk()
    functions = [op for op in ops if isinstance(op, func.Func) and not op.is_declaration]
    calls: dict[Operation, list[func.Call]] = {function: [] for function in functions}
    overlapping: set[str] = set()
    for op in ops:
        if isinstance(op, func.Call):
            caller = next((parent for parent in op.ancestors() if parent in calls), module)
            calls.setdefault(caller, []).append(op)
        else:  # whoever holds a function's address can pass it anything
            overlapping.update(_symbols([*op.properties.values(), *op.attributes.values()]))

    def model(caller: Operation) -> MemoryModel:
        is_disjoint = isinstance(caller, func.Func) and caller.symbol not in overlapping
        return MemoryModel(is_disjoint, pure_unknown_ops)

    by_symbol: dict[str, list[Operation]] = {}
    for function in functions:
        by_symbol.setdefault(function.symbol, []).append(function)
    pending = list(calls)
    while pending:
        caller = pending.pop()
        for call in calls[caller]:
            if call.callee not in overlapping and _may_overlap(call.operands, model(caller)):
                overlapping.add(call.callee)
                pending += by_symbol.get(call.callee, [])
    return {function: model(function) for function in functions}


def _symbols(attributes: Sequence[Attribute]) -> Iterator[str]:
    for attribute in attributes:
        if isinstance(attribute, SymbolRefAttr):
            yield from (attribute.name, *attribute.nested)
        elif isinstance(attribute, ArrayAttr):
            yield from _symbols(attribute.elements)


def _may_overlap(arguments: Sequence[Value], model: MemoryModel) -> bool:
    memrefs = [v for v in arguments if isinstance(v.type, MemRefType | UnrankedMemRefType)]
    for value in memrefs:
        root = root_of(value)
        may_be_global = not (
            is_allocation(root) or (is_argument(root) and model.disjoint_arguments)
        )
        if may_be_global or not model.has_distinct_elements(value):
            return True
    return any(model.may_alias(first, second) for first, second in combinations(memrefs, 2))


def is_local_variable(op: Operation) -> bool:
    """Whether the op allocates a scalar that only plain loads and stores ever see."""
    if not isinstance(op, memref.Alloc | memref.Alloca):
        return False
    type_ = op.result.type
    assert isinstance(type_, MemRefType)
    plain = affine.Load | affine.Store | memref.Load | memref.Store
    return (
        is_variable(op.result)
        and isinstance(type_.element, ScalarType)
        and all(
            user.memref is op.result
            if isinstance(user, plain)
            else isinstance(user, memref.Dealloc)
            for user in op.result.users
        )
    )
