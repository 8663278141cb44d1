"""Where memory comes from: the stack, the call's heap in runtime/heap.ll, or a global."""

from __future__ import annotations

from collections.abc import Sequence

from loopwright.backends import calling
from loopwright.dialects import memref
from loopwright.ir.attributes import DenseElementsAttr, UnitAttr
from loopwright.ir.core import Operation
from loopwright.ir.types import MemRefType
from loopwright.transforms.annotations import SCRATCH

from ..indices import Saturating
from ..translator import CALL, Rule, Translator
from ..values import (
    Descriptor,
    UnsupportedError,
    constant,
    element_kind,
    memref_type,
    number,
    reach,
    row_major,
    settle_strides,
    static_layout,
    stored,
)
from ..writer import (
    BOOL,
    BYTE,
    FALSE,
    NULL,
    POINTER,
    WORD,
    Index,
    Operand,
    Span,
    listed,
    literal,
    word,
)
from .accesses import address, read, write

CACHE_LINE = 64
MAX_ALIGNMENT = 4096  # no op that we run can tell if it gets less than it asked for
MAX_GLOBAL_ELEMENTS = 1 << 26
MAX_LISTED_ELEMENTS = 1 << 22  # of a global that is not all zeros


def _lay_out(code: Translator, type_: MemRefType, sizes: Sequence[Index]) -> Descriptor:
    """A new buffer that has no base yet. If its size overflows, `end` is too large to allocate."""
    offset, *static = static_layout(type_)
    if any(part is not None and part < 0 for part in (offset, *static)):
        raise UnsupportedError("a new buffer cannot have a negative stride or offset")
    safe, offset = Saturating(code), offset or 0
    if type_.layout is None:
        strides, count = row_major(code.indices, sizes), safe.product(sizes)
    else:
        strides = settle_strides(safe, type_, sizes)
        count = safe.greatest(0, safe.add(reach(safe, offset, sizes, strides)[1], 1))
    buffer = Descriptor(element_kind(type_), NULL, 0, 0, offset, tuple(sizes), strides)
    return buffer._replace(end=safe.multiply(count, buffer.itemsize))


def _from_heap(
    code: Translator, op: Operation, buffer: Descriptor, alignment: int, is_zeroed: bool
) -> Descriptor:
    code.unit.runtime.add("heap")
    is_sane = code.all(code.indices.holds(0, "sle", size) for size in buffer.sizes)
    size = code.select(is_sane, word(buffer.end), -1)
    zeroed = literal(BOOL, int(is_zeroed))
    arguments = f"{CALL}, {size}, {word(alignment)}, {zeroed}"
    base = code.emit(POINTER, f"call align {alignment} ptr @lw.allocate({arguments})")
    code.check(code.compare("ne", base, NULL), op, calling.cannot_allocate, buffer.sizes)
    return buffer._replace(base=base)


def _free(code: Translator, buffer: Descriptor) -> Operand:
    code.unit.runtime.add("heap")
    return code.call(WORD, "lw.free", CALL, code.advance(buffer.base, BYTE, buffer.first))


def _allocate(code: Translator, op: memref.Alloc | memref.Alloca) -> Descriptor:
    type_ = memref_type(op.result)
    buffer = _lay_out(code, type_, code.sizes(type_, op.sizes))
    alignment, is_zeroed = _alignment(op), SCRATCH not in op.attributes
    is_local = isinstance(op, memref.Alloca) and not code.facts.may_escape(op.result)
    size = buffer.end if None not in type_.shape else None
    if is_local and isinstance(size, int) and size + alignment <= code.program.stack_left:
        code.program.stack_left -= size + alignment
        buffer = buffer._replace(base=code.slot(size, alignment))
        if is_zeroed:
            code.run("llvm.memset", buffer.base, literal(BYTE, 0), word(size), FALSE)
    else:
        buffer = _from_heap(code, op, buffer, alignment, is_zeroed)
        if is_local:
            code.at_end_of_block.append(lambda: _free(code, buffer))
    code.program.distinct.add(buffer.base)
    return buffer


def _alignment(op: memref.Alloc | memref.Alloca | memref.Realloc) -> int:
    return min(max(op.alignment or 0, CACHE_LINE), MAX_ALIGNMENT)


def _deallocate(code: Translator, op: Operation) -> None:
    answer = _free(code, code.descriptor(op.operands[0]))
    for fault, error in enumerate((calling.use_after_free, calling.bad_free), 1):
        code.check(code.compare("ne", answer, fault), op, error)


def _reallocate(code: Translator, op: memref.Realloc) -> Descriptor:
    old, type_ = code.descriptor(op.source), memref_type(op.result)
    new = _lay_out(code, type_, code.sizes(type_, op.operands[1:]))
    new = _from_heap(code, op, new, _alignment(op), is_zeroed=True)
    kept = code.indices.multiply(code.indices.least(*old.sizes, *new.sizes), new.itemsize)
    code.run("llvm.memmove", new.base, old.base, word(kept), FALSE)
    _deallocate(code, op)
    return new


# Globals


def _get_global(code: Translator, op: memref.GetGlobal) -> Descriptor:
    type_ = memref_type(op.result)
    buffer = _lay_out(code, type_, code.sizes(type_, ()))
    if op.symbol not in code.unit.globals:
        code.unit.globals[op.symbol] = _define_global(code, op.symbol, buffer)
    return buffer._replace(base=code.unit.globals[op.symbol])


def _define_global(code: Translator, symbol: str, buffer: Descriptor) -> Operand:
    assert isinstance(buffer.end, int)
    kind, count = stored(buffer.element), buffer.end // buffer.itemsize
    match code.facts.symbols[symbol].properties.get("initial_value"):
        case UnitAttr():
            elements = []
        case DenseElementsAttr(_, values):
            elements = [f"{kind} {constant(value).text}" for value in values]
        case _:
            raise UnsupportedError(f"@{symbol} is not defined, or not by dense elements")
    is_zero = set(elements) <= {str(number(kind, 0))}
    if count > (most := MAX_GLOBAL_ELEMENTS if is_zero else MAX_LISTED_ELEMENTS):
        raise UnsupportedError(f"a global like @{symbol} may have at most {most} elements")
    if not is_zero and buffer.layout != (0, *buffer.sizes, *row_major(code.indices, buffer.sizes)):
        raise UnsupportedError(f"the layout of @{symbol} is not row-major")
    contents = "zeroinitializer" if is_zero else f"[{listed(elements * (count // len(elements)))}]"
    storage = "global" if code.facts.may_write_global(symbol) else "constant"
    name = f"@global.{len(code.unit.globals)}"
    code.unit.add(f"{name} = internal {storage} [{count} x {kind}] {contents}, align {CACHE_LINE}")
    return Operand(POINTER, name)


# Copies


def _copy(code: Translator, op: memref.Copy) -> None:
    """As if the whole source were read before anything is written."""
    source, target = map(code.descriptor, op.operands)
    pairs = zip(source.sizes, target.sizes, strict=True)
    is_alike = code.all(code.indices.holds(a, "eq", b) for a, b in pairs)
    code.check(is_alike, op, calling.shapes_differ, source.sizes, target.sizes)
    types = list(map(memref_type, op.operands))
    if all(type_.layout is None for type_ in types):
        size = code.indices.product([source.itemsize, *source.sizes])
        code.run("llvm.memmove", target.base, source.base, word(size), FALSE)
    elif len({source.base, target.base} & code.program.distinct) == 2:
        _copy_elements(code, source, target)
    else:
        dense = _lay_out(code, MemRefType(types[0].shape, types[0].element), source.sizes)
        between = _from_heap(code, op, dense, CACHE_LINE, is_zeroed=False)
        _copy_elements(code, source, between)
        _copy_elements(code, between, target)
        _free(code, between)


def _copy_elements(
    code: Translator, source: Descriptor, target: Descriptor, subscripts: Sequence[Index] = ()
) -> None:
    if len(subscripts) == len(source.sizes):
        value = read(code, source.element, address(code, source, subscripts))
        write(code, value, address(code, target, subscripts))
        return

    def body(iv: Operand, carried: list[Operand]) -> list[Operand]:
        _copy_elements(code, source, target, [*subscripts, iv])
        return carried

    code.loop(Span(0, source.sizes[len(subscripts)]), body)


RULES: dict[str, Rule] = {
    **dict.fromkeys(("memref.alloc", "memref.alloca"), _allocate),
    "memref.dealloc": _deallocate,
    "memref.realloc": _reallocate,
    "memref.get_global": _get_global,
    "memref.copy": _copy,
}
