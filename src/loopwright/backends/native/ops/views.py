"""Views of memrefs. Each is checked as it is made, so that a subscript in range is always safe."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.backends import calling
from loopwright.dialects import memref
from loopwright.ir.core import Operation
from loopwright.ir.types import MemRefType

from ..indices import Indices, Saturating
from ..translator import Rule, Translator
from ..values import Descriptor, element_kind, memref_type, reach, row_major, static_layout
from ..writer import BYTE, TRUE, WORD, Index, Operand, Writer, word
from .accesses import address, read


def conform(writer: Writer, actual: Descriptor, type_: MemRefType) -> tuple[Descriptor, Operand]:
    """The memref with all that its type says put in, and whether that is the same memref."""
    indices = Indices(writer)
    pairs = zip(actual.layout, static_layout(type_), strict=True)
    typed = actual.with_layout([index if static is None else static for index, static in pairs])
    if type_.layout is None:
        typed = typed._replace(strides=row_major(indices, typed.sizes))
    shape = [indices.holds(a, "eq", b) for a, b in zip(actual.sizes, typed.sizes, strict=True)]
    places = [indices.holds(actual.offset, "eq", typed.offset)]
    for size, a, b in zip(typed.sizes, actual.strides, typed.strides, strict=True):
        places.append(writer.any([indices.holds(a, "eq", b), indices.holds(size, "eq", 1)]))
    return typed, writer.all([*shape, _is_empty_or(writer, typed.sizes, places)])


def _is_empty_or(writer: Writer, sizes: Sequence[Index], conditions: Sequence[Operand]) -> Operand:
    if (holds := writer.all(conditions)) is TRUE:
        return TRUE
    return writer.any([holds, *(Indices(writer).holds(size, "eq", 0) for size in sizes)])


def _checked(
    code: Translator, op: Operation, view: Descriptor, conditions: Sequence[Operand] = ()
) -> Descriptor:
    """The result of a view op, which must fit its type and meet the op's own conditions."""
    typed, fits = conform(code, view, memref_type(op.result))
    signs = (code.indices.holds(0, "sle", size) for size in view.sizes)
    source = code.descriptor(op.operands[0])
    holds = code.all([fits, *signs, *conditions])
    code.check(holds, op, calling.view_out_of_range, view.sizes, source.sizes)
    return typed


def _in_buffer(code: Translator, view: Descriptor) -> Operand:
    safe = Saturating(code)
    low, high = reach(safe, view.offset, view.sizes, view.strides)
    starts_inside = safe.holds(view.first, "sle", safe.multiply(low, view.itemsize))
    ends_inside = safe.holds(safe.multiply(safe.add(high, 1), view.itemsize), "sle", view.end)
    return _is_empty_or(code, view.sizes, [starts_inside, ends_inside])


def _subview(code: Translator, op: memref.SubView) -> Descriptor:
    source, safe = code.descriptor(op.source), Saturating(code)
    offsets, sizes, steps = (list(map(code.index, x)) for x in (op.offsets, op.sizes, op.strides))
    inside = []
    for offset, size, step, extent in zip(offsets, sizes, steps, source.sizes, strict=True):
        last = safe.dot(offset, [safe.subtract(size, 1)], [step])
        inside += [safe.holds(offset, "ult", extent), safe.holds(last, "ult", extent)]
    view = source._replace(
        offset=code.indices.dot(source.offset, offsets, source.strides),
        sizes=tuple(sizes[axis] for axis in op.kept_axes),
        strides=tuple(code.indices.multiply(steps[a], source.strides[a]) for a in op.kept_axes),
    )
    return _checked(code, op, view, [_is_empty_or(code, view.sizes, inside)])


def _reinterpret(code: Translator, op: memref.ReinterpretCast) -> Descriptor:
    layout = list(map(code.index, (*op.offsets, *op.sizes, *op.strides)))
    view = code.descriptor(op.source).with_layout(layout)
    return _checked(code, op, view, [_in_buffer(code, view)])


def _view_bytes(code: Translator, op: memref.ByteView) -> Descriptor:
    source, type_, safe = code.descriptor(op.source), memref_type(op.result), Saturating(code)
    shift, sizes = code.index(op.shift), code.sizes(type_, op.sizes)
    base = code.advance(source.base, BYTE, shift)
    first, end = (code.indices.subtract(edge, shift) for edge in (source.first, source.end))
    view = Descriptor(element_kind(type_), base, first, end, 0, sizes, row_major(safe, sizes))
    stop = safe.add(shift, safe.product([view.itemsize, *sizes]))
    inside = [safe.holds(0, "sle", shift), safe.holds(stop, "sle", source.sizes[0])]
    return _checked(code, op, view, inside)


def _expand(code: Translator, op: memref.ExpandShape) -> Descriptor:
    source, safe = code.descriptor(op.source), Saturating(code)
    sizes, strides, conditions = list(map(code.index, op.output_shape)), [], []
    for group, size, stride in zip(op.reassociation, source.sizes, source.strides, strict=True):
        parts = [sizes[axis] for axis in group]
        strides += [code.indices.multiply(stride, n) for n in row_major(code.indices, parts)]
        conditions.append(safe.holds(safe.product(parts), "eq", size))
    view = source._replace(sizes=tuple(sizes), strides=tuple(strides or [1] * len(sizes)))
    return _checked(code, op, view, conditions)


def _collapse(code: Translator, op: memref.CollapseShape) -> Descriptor:
    source = code.descriptor(op.source)
    axes = [_merge(code, source, group) for group in op.reassociation]
    sizes, strides, conditions = zip(*axes, strict=True) if axes else ((), (), ())
    view = source._replace(sizes=sizes, strides=strides)
    return _checked(code, op, view, [_is_empty_or(code, sizes, conditions)])


def _merge(
    code: Translator, source: Descriptor, group: Sequence[int]
) -> tuple[Index, Index, Operand]:
    """The size and stride of some axes as one, and whether they do follow on from each other."""
    indices, conditions = code.indices, []
    size, stride = source.sizes[group[-1]], source.strides[group[-1]]
    for axis in reversed(group[:-1]):
        outer_size, outer_stride = source.sizes[axis], source.strides[axis]
        if not isinstance(size, int):  # the stride of an axis with one element means nothing
            stride = code.select(code.compare("eq", size, 1), word(outer_stride), word(stride))
        elif size == 1:
            stride = outer_stride
        follows = indices.holds(outer_stride, "eq", indices.multiply(size, stride))
        conditions.append(code.any([follows, indices.holds(outer_size, "eq", 1)]))
        size = indices.multiply(size, outer_size)
    return size, stride, code.all(conditions)


def _transpose(code: Translator, op: memref.Transpose) -> Descriptor:
    source = code.descriptor(op.source)
    sizes, strides = (tuple(parts[a] for a in op.order) for parts in (source.sizes, source.strides))
    return _checked(code, op, source._replace(sizes=sizes, strides=strides))


def _reshape(code: Translator, op: memref.Reshape) -> Descriptor:
    source, extents, safe = (
        code.descriptor(op.source),
        code.descriptor(op.extents),
        Saturating(code),
    )
    places = (address(code, extents, [axis]) for axis in range(memref_type(op.result).rank))
    sizes = tuple(code.resize(read(code, extents.element, place), "i64") for place in places)
    view = source._replace(sizes=sizes, strides=row_major(code.indices, sizes))
    return _checked(
        code, op, view, [safe.holds(safe.product(sizes), "eq", safe.product(source.sizes))]
    )


def _metadata(code: Translator, op: Operation) -> list[Descriptor | Index]:
    source = code.descriptor(op.operands[0])
    base = source.with_layout([0])
    if not all(isinstance(u, memref.ReinterpretCast | memref.Dealloc) for u in op.results[0].users):
        code.check(_in_buffer(code, base), op, calling.view_out_of_range, (), source.sizes)
    return [base, *source.layout]


def _cast(code: Translator, op: memref.View) -> Descriptor:
    source = code.descriptor(op.source)
    typed, fits = conform(code, source, memref_type(op.result))
    code.check(fits, op, calling.view_out_of_range, typed.sizes, source.sizes)
    return typed


def _dim(code: Translator, op: memref.Dim) -> Index:
    sizes, axis = code.descriptor(op.memref).sizes, code.index(op.axis)
    if isinstance(axis, int) and 0 <= axis < len(sizes):
        return sizes[axis]
    code.check(code.compare("ult", axis, len(sizes)), op, calling.no_such_axis, axis, len(sizes))
    chosen = word(0)
    for position, size in enumerate(sizes):
        chosen = code.select(code.compare("eq", axis, position), word(size), chosen)
    return chosen


def _base_address(code: Translator, op: memref.ExtractAlignedPointer) -> Index:
    return code.emit(WORD, f"ptrtoint {code.descriptor(op.operands[0]).base} to i64")


RULES: dict[str, Rule] = {
    "memref.subview": _subview,
    "memref.reinterpret_cast": _reinterpret,
    "memref.view": _view_bytes,
    "memref.expand_shape": _expand,
    "memref.collapse_shape": _collapse,
    "memref.transpose": _transpose,
    **dict.fromkeys(("memref.cast", "memref.memory_space_cast", "memref.assume_alignment"), _cast),
    "memref.reshape": _reshape,
    "memref.extract_strided_metadata": _metadata,
    "memref.distinct_objects": lambda code, op: list(map(code.descriptor, op.operands)),
    "memref.extract_aligned_pointer_as_index": _base_address,
    "memref.dim": _dim,
    "memref.rank": lambda code, op: len(code.descriptor(op.operands[0]).sizes),
}
