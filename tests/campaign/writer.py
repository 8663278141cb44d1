"""Writing a whole function: its arrays in odd layouts, accesses to them, and totals.

An array is no larger than its accesses need, so a read that strays is out of range.
"""

import re
from contextlib import contextmanager
from dataclasses import dataclass, replace
from math import prod

from .control import Control
from .program import Index, Parameter, Program
from .values import FLOATS, INTEGERS, Value, listed


@dataclass(frozen=True)
class Array:
    """How a family's subscripts lie in a memref."""

    name: str
    type: str
    element: str
    extents: tuple[Index, ...] = ()
    halo: int = 0  # subscripts may stray by so much
    strides: tuple[int, ...] = ()  # negative for an axis that is stored backwards
    order: tuple[int, ...] = ()
    pitches: tuple[int, ...] = ()  # if it is flattened to one axis
    row_length: Index | None = None  # the same, if only a run knows it


def memref(extents, element, layout=""):
    shape = "".join(f"{'?' if each.terms else max(each.constant, 0)}x" for each in extents)
    return f"memref<{shape}{element}{layout}>"


class Writer(Control):
    def __init__(self, draw, runs, is_portable):
        super().__init__(draw, is_portable)
        self.views = {}  # by a subview's name: its parent, shape and border
        self.arrays, self.parameters, self.results, self.ending = [], [], [], []
        is_static = self.chance(0.3)
        fixed = {name: size for name, size in runs[0].items() if is_static or self.chance(0.08)}
        self.sizes = [Index.of(fixed.get(name, name)) for name in runs[0]]
        runs = runs[:2] if is_static else runs
        self.runs = [{name: run[name] for name in run if name not in fixed} for run in runs]
        self.dims.update(self.runs[0])

    def finish(self, family):
        for step in self.ending:
            step()
        formals = [f"{each.name}: {each.type}" for each in self.parameters]
        formals += [f"{name}: index" for name in self.runs[0]]
        types = tuple(each.type for each in self.results)
        returned = f"return {listed(self.results)} : {listed(types)}" if types else "return"
        head = f"func.func @f({listed(formals)}) -> ({listed(types)}) {{"
        text = "\n".join([*self.helpers, head, *self.lines, returned, "}\n"])
        return Program(family, text, tuple(self.parameters), types, tuple(self.runs))

    # Arrays, which are declared ahead of the loops

    def parameter(self, extents, element, **contents):
        extents = tuple(map(Index.of, extents))
        made = Parameter(self.fresh("A"), memref(extents, element), element, extents, **contents)
        self.parameters.append(made)
        return Value(made.name, made.type)

    def plain(self, *extents, element=None, **contents):
        element, rank = element or self.type, len(extents)
        name, type_ = self.parameter(extents, element, **contents)
        return Array(name, type_, element, extents, 0, (1,) * rank, tuple(range(rank)))

    def indices(self, extent, limit, is_sorted=False):
        element = self.pick("i32 i32 i64")
        return self.plain(extent, element=element, limit=Index.of(limit), is_sorted=is_sorted)

    def array(self, *extents):
        extents, rank = tuple(map(Index.of, extents)), len(extents)
        alike = [each for each in self.arrays if each.extents == extents]
        if alike and self.mutates(0.1):
            return self.draw.choice(alike)
        if (views := [each for each in alike if each.name in self.views]) and self.chance(0.6):
            name, type_ = self._view(*self.views[views[0].name], views[0].element)
            return replace(views[0], name=name, type=type_)
        element = self.type
        if self.mutates(0.12):
            element = self.draw.choice(FLOATS if self.type in FLOATS else INTEGERS)
        halo = self.draw.choice([1, 1, 2]) if self.mutates(0.15) else 0
        strides = [self.draw.choice([2, 3, -1, -1]) if self.mutates(0.06) else 1 for _ in extents]
        order = self.draw.sample(range(rank), rank) if self.mutates(0.15) else range(rank)
        shape = [(extents[a] + (2 * halo - 1)) * abs(strides[a]) + 1 for a in order]
        if rank and self.strays(0.015):
            shape[-1] -= 1
        pitches = ()
        if rank > 1 and not any(each.terms for each in shape[1:]) and self.mutates(0.15):
            pitches = tuple(prod(max(e.constant, 0) for e in shape[a + 1 :]) for a in range(rank))
            shape = [shape[0] * pitches[0]]
        length = shape[1] if len(shape) == 2 and shape[1].terms and self.mutates(0.1) else None
        name, type_ = (self._flat if length else self._storage)(shape, element)
        layout = halo, tuple(strides), tuple(order), pitches, length
        made = Array(name, type_, element, extents, *layout)
        self.arrays.append(made)
        return made

    def _storage(self, shape, element):
        if shape and self.mutates(0.08):
            return self._subview(shape, element)
        is_table = len(shape) == 2 and all(not e.terms and e.constant > 0 for e in shape)
        if (is_table or len(shape) == 1) and self.mutates(0.04):
            return self._reshaped(shape, element)
        whole = self.parameter(shape, element)
        if shape and self.mutates(0.03):
            type_ = memref([Index.of("%any")] * len(shape), element)
            return self.define(f"memref.cast {whole} : {whole.type} to {type_}", type_)
        return self._copy(whole, shape) if self.mutates(0.05) else whole

    def _subview(self, shape, element):
        border = self.draw.choice([1, 2])
        whole = self.parameter([each + border for each in shape], element)
        view = self._view(whole, shape, border, element)
        self.views[view.name] = whole, shape, border
        return view

    def _view(self, whole, shape, border, element):
        """Of a parent that is larger by `border` along each axis. Two views of one may overlap."""
        pitches, starts = [], [self.draw.randint(0, border) for _ in shape]
        for axis in range(len(shape)):
            rest = [each + border for each in shape[axis + 1 :]]
            pitches.append("?" if any(e.terms for e in rest) else prod(e.constant for e in rest))
        parts = [(start, pitch) for start, pitch in zip(starts, pitches, strict=True) if start]
        offset = "?" if any(pitch == "?" for _, pitch in parts) else sum(map(prod, parts))
        type_ = memref(shape, element, f", strided<[{listed(pitches)}], offset: {offset}>")
        sizes = listed(self.index(each) if each.terms else max(each.constant, 0) for each in shape)
        box = f"[{listed(starts)}] [{sizes}] [{listed([1] * len(shape))}]"
        return self.define(f"memref.subview {whole}{box} : {whole.type} to {type_}", type_)

    def _flat(self, shape, element):
        whole, type_ = self.parameter(shape, element), f"memref<?x{element}>"
        text = f"memref.collapse_shape {whole} [[0, 1]] : {whole.type} into {type_}"
        return self.define(text, type_)

    def _reshaped(self, shape, element):
        """Two axes that are one in the argument, or one that is two."""
        if len(shape) == 1:
            whole, name, ending = self.parameter([shape[0], 1], element), "collapse", ""
        else:
            whole, name = self.parameter([shape[0].constant * shape[1].constant], element), "expand"
            ending = f" output_shape [{listed(shape)}]"
        type_ = memref(shape, element)
        text = f"memref.{name}_shape {whole} [[0, 1]]{ending} : {whole.type} into {type_}"
        return self.define(text, type_)

    def _copy(self, whole, shape):
        """A buffer of the function's own, which is copied in and out."""
        type_ = whole.type
        axes = [self.index(axis) for axis, extent in enumerate(shape) if extent.terms]
        sizes = [self.define(f"memref.dim {whole}, {axis} : {type_}", "index") for axis in axes]
        kind = self.pick("alloc" if sizes else "alloc global")
        if kind == "global":
            symbol = "@" + self.fresh("buffer")[1:]
            self.helpers.append(f'memref.global "private" {symbol} : {type_} = uninitialized')
            own = self.define(f"memref.get_global {symbol} : {type_}", type_)
        else:
            own = self.define(f"memref.alloc({listed(sizes)}) : {type_}", type_)
        self.emit(f"memref.copy {whole}, {own} : {type_} to {type_}")
        if self.chance(0.7):
            self.ending.append(
                lambda: self.emit(f"memref.copy {own}, {whole} : {type_} to {type_}")
            )
        if kind == "alloc":
            self.ending.append(lambda: self.emit(f"memref.dealloc {own} : {type_}"))
        return own

    def variable(self, value):
        type_ = memref([], value.type)
        made = Array(self.define(f"memref.alloca() : {type_}", type_).name, type_, value.type)
        if not self.strays(0.1):
            self.store(value, made)
        return made

    @contextmanager
    def scratch(self, extent):
        """A row of the function's own, which starts as zeros."""
        type_, sizes = memref([extent], self.type), [self.index(extent)] if extent.terms else []
        kind = self.pick("alloc alloca")
        name = self.define(f"memref.{kind}({listed(sizes)}) : {type_}", type_).name
        row = Array(name, type_, self.type, (extent,), 0, (1,), (0,))
        if not self.strays(0.3):
            self.loop(0, extent, lambda i: self.store(self.zero(), row, i), is_exact=True)
        yield row
        if kind == "alloc":
            self.emit(f"memref.dealloc {name} : {type_}")

    # Accesses

    def address(self, array, subscripts):
        """The dialect that can spell it, and the spelling."""
        places = []
        for axis in array.order:
            place, stride = Index.of(subscripts[axis]), array.strides[axis]
            if array.halo and self.chance(0.2):
                place += self.draw.randint(-array.halo, array.halo)
            if stride < 0:
                place = array.extents[axis] - 1 - place
            places.append((place + array.halo) * abs(stride))
        if array.pitches:
            places = [sum(map(Index.__mul__, places, array.pitches), Index())]
        if array.row_length:
            row, length, column = (
                self.integer(each, self.index_type)
                for each in (places[0], array.row_length, places[1])
            )
            places = [self.as_index(self.add(self.mul(row, length), column))]
        if self.is_affine(*places):
            return "affine", f"{array.name}[{listed(places)}] : {array.type}"
        return "memref", f"{array.name}[{listed(map(self.index, places))}] : {array.type}"

    def raw_load(self, array, *subscripts):
        return self.define("{}.load {}".format(*self.address(array, subscripts)), array.element)

    def load(self, array, *subscripts):
        return self.convert(self.raw_load(array, *subscripts), self.type)

    def load_index(self, array, *subscripts):
        return self.as_index(self.raw_load(array, *subscripts))

    def store(self, value, array, *subscripts):
        value = self.convert(value, array.element)
        dialect, address = self.address(array, subscripts)
        if not self.mutates(0.01):
            return self.emit(f"{dialect}.store {value}, {address}")
        names = [value.name, *dict.fromkeys(re.findall(r"%\w+", address))]
        types = [value.type, array.type, *["index"] * (len(names) - 2)]
        formals, symbol = listed(map("{}: {}".format, names, types)), self.fresh("put")[1:]
        body = f"{dialect}.store {value}, {address}\nreturn"
        self.helpers.append(f"func.func private @{symbol}({formals}) {{\n{body}\n}}")
        return self.emit(f"func.call @{symbol}({listed(names)}) : ({listed(types)}) -> ()")

    def assign(self, value, array, *subscripts):
        """A store that may depend on the data."""
        if not self.mutates(0.05):
            return self.store(value, array, *subscripts)
        test = self.test(value, self.load(array, *subscripts) if self.chance(0.5) else self.zero())
        return self.branch(test, lambda: self.store(value, array, *subscripts))

    def update(self, verb, value, array, *subscripts):
        self.assign(self.combine(verb, self.load(array, *subscripts), value), array, *subscripts)

    # Totals

    def zero(self):
        return self.constant(0)

    def step(self, verb, total, term):
        if not self.mutates(0.12):
            return self.combine(verb, total, term)
        test = self.test(term, total if self.chance(0.3) else self.zero())
        if self.chance(0.5):
            return self.op("arith.select", test, self.apply(verb, total, term), total)
        other = self.draw.choice([lambda: total, lambda: self.apply(verb, total, self.constant(1))])
        return self.choose(test, lambda: self.apply(verb, total, term), other)

    def total(self, verb, start, ranges, term):
        """`start` and the terms, kept in carried values or in a local variable."""
        if self.chance(0.25):
            kept = self.variable(start)
            self.nest(ranges, lambda *ks: self.update(verb, term(*ks), kept))
            return self.load(kept)

        def level(total, *ks):
            if len(ks) == len(ranges):
                return self.step(verb, total, term(*ks))
            return self.fold(*ranges[len(ks)], [total], lambda k, t: [level(t, *ks, k)])[0]

        return level(start)

    def gather(self, verb, place, ranges, term):
        """Take the terms into an element: in memory, or by way of a `total`."""
        if self.chance(0.5):
            self.nest(ranges, lambda *ks: self.update(verb, term(*ks), *place))
        else:
            start = self.load(*place) if self.chance(0.7) else self.zero()
            self.assign(self.total(verb, start, ranges, term), *place)
