"""Time stencils that test for their boundaries beside twins whose loops were split by hand.

Each time is the least of several interleaved runs. Results must equal -O0's bit for bit.
"""

import argparse
from dataclasses import dataclass
from itertools import count

import numpy as np
from contractions import least_times

import loopwright as lw

SLACK = 1.10  # a stencil may take this many times as long as its twin


@dataclass(frozen=True)
class Stencil:
    """B is the sum of A's neighbours inside the array, and a copy of A on its faces."""

    shape: tuple[int, ...]
    style: str  # how the program tells a face from the inside
    dialect: str = "affine"
    is_dynamic: bool = False

    def arguments(self):
        return [np.random.default_rng(0).uniform(-1, 1, self.shape), np.zeros(self.shape)]

    def mlir(self, is_split=False):
        return _Writer(self).function(is_split)


CASES = {
    "1-D, if on the edge": Stencil((20_000,), "edge"),
    "2-D, affine.if": Stencil((150, 300), "set"),
    "2-D, if inside": Stencil((150, 300), "inside", "scf"),
    "2-D, if on the edge": Stencil((150, 300), "edge", "scf"),
    "2-D, if not on the edge": Stencil((150, 300), "not edge"),
    "2-D, if on the edge, any size": Stencil((150, 300), "edge", "scf", is_dynamic=True),
    "2-D, affine.if, any size": Stencil((150, 300), "set", is_dynamic=True),
    "2-D, clamped by select": Stencil((150, 300), "clamp", "scf"),
    "2-D, large": Stencil((2000, 2000), "edge", "scf"),
    "3-D, if on the edge": Stencil((16, 24, 120), "edge"),
}

# For each style, the tests against the first and the last index, and what joins them.
TESTS = {
    "inside": ("sgt", "slt", "andi"),
    "not edge": ("ne", "ne", "andi"),
    "edge": ("eq", "eq", "ori"),
    "clamp": ("eq", "eq", "ori"),
}


class _Writer:
    def __init__(self, stencil):
        self.stencil = stencil
        self.axes = range(len(stencil.shape))
        self.ivs = [f"%i{axis}" for axis in self.axes]
        self.lines, self.numbers = [], count()
        extents = ["?" if stencil.is_dynamic else str(extent) for extent in stencil.shape]
        self.type = f"memref<{'x'.join(extents)}xf64>"

    def add(self, text):
        name = f"%v{next(self.numbers)}"
        self.lines.append(f"{name} = {text}")
        return name

    def function(self, is_split):
        self.zero, self.one = (self.add(f"arith.constant {n} : index") for n in (0, 1))
        self.sizes = [
            self.add(f"memref.dim %A, {self.add(f'arith.constant {axis} : index')} : {self.type}")
            for axis in self.axes
        ]
        self.lasts = [self.add(f"arith.subi {size}, {self.one} : index") for size in self.sizes]
        if is_split:
            self.split_loops(0)
        else:
            self.whole_loops(0, self.tested)
        body = "\n".join(self.lines)
        return f"func.func @f(%A: {self.type}, %B: {self.type}) {{\n{body}\nreturn\n}}"

    def loop(self, axis, lower, upper, body):
        step = f" step {self.one}" * (self.stencil.dialect == "scf")
        self.lines.append(f"{self.stencil.dialect}.for %i{axis} = {lower} to {upper}{step} {{")
        body()
        self.lines.append("}")

    def whole_loops(self, axis, body):
        if axis not in self.axes:
            return body()
        return self.loop(
            axis, self.zero, self.sizes[axis], lambda: self.whole_loops(axis + 1, body)
        )

    def split_loops(self, axis):
        if axis not in self.axes:
            return self.inside()

        def face():
            self.whole_loops(axis + 1, self.face)

        self.loop(axis, self.zero, self.one, face)
        self.loop(axis, self.one, self.lasts[axis], lambda: self.split_loops(axis + 1))
        return self.loop(axis, self.lasts[axis], self.sizes[axis], face)

    def tested(self):
        style = self.stencil.style
        if style == "clamp":
            is_face = self.condition(*TESTS[style])
            total = self.total(
                lambda iv, moved: self.add(f"arith.select {is_face}, {iv}, {moved} : index")
            )
            return self.store(
                self.add(f"arith.select {is_face}, {self.load(self.ivs)}, {total} : f64")
            )
        if style == "set":
            dims, symbols = (", ".join(f"{kind}{axis}" for axis in self.axes) for kind in "ds")
            bounds = ", ".join(f"d{a} - 1 >= 0, s{a} - d{a} - 2 >= 0" for a in self.axes)
            operands = f"({', '.join(self.ivs)})[{', '.join(self.sizes)}]"
            head = f"affine.if affine_set<({dims})[{symbols}] : ({bounds})>{operands}"
        else:
            head = f"scf.if {self.condition(*TESTS[style])}"
        then, otherwise = (self.face, self.inside) if style == "edge" else (self.inside, self.face)
        self.lines.append(f"{head} {{")
        then()
        self.lines.append("} else {")
        otherwise()
        return self.lines.append("}")

    def condition(self, low, high, join):
        condition, *others = (
            self.add(f"arith.cmpi {predicate}, {iv}, {bound} : index")
            for iv, last in zip(self.ivs, self.lasts, strict=True)
            for predicate, bound in ((low, self.zero), (high, last))
        )
        for other in others:
            condition = self.add(f"arith.{join} {condition}, {other} : i1")
        return condition

    def face(self):
        self.store(self.load(self.ivs))

    def inside(self):
        self.store(self.total(lambda iv, moved: moved))

    def total(self, choose):
        total = self.load(self.ivs)
        for axis, iv in enumerate(self.ivs):
            for move in "subi", "addi":
                place = list(self.ivs)
                place[axis] = choose(iv, self.add(f"arith.{move} {iv}, {self.one} : index"))
                total = self.add(f"arith.addf {total}, {self.load(place)} : f64")
        return total

    def load(self, place):
        return self.add(f"memref.load %A[{', '.join(place)}] : {self.type}")

    def store(self, value):
        self.lines.append(f"memref.store {value}, %B[{', '.join(self.ivs)}] : {self.type}")


def result_of(kernel, stencil):
    arguments = stencil.arguments()
    kernel(*arguments)
    return arguments[1].tobytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases whose names hold one of these")
    words = parser.parse_args().words
    print(f"{'microseconds':32}{'-O0':>10}{'with ifs':>10}{'by hand':>10}{'ratio':>10}")
    ratios = []
    for name, stencil in CASES.items():
        if words and not any(word in name for word in words):
            continue
        kernels = {
            "-O0": lw.compile(stencil.mlir(), optimize=False),
            "with ifs": lw.compile(stencil.mlir(), threads=1),
            "by hand": lw.compile(stencil.mlir(is_split=True), threads=1),
        }
        if len({result_of(kernel, stencil) for kernel in kernels.values()}) > 1:
            raise SystemExit(f"{name}: the results differ")
        rounds = max(30, 20_000_000 // np.prod(stencil.shape))
        times = least_times(kernels, stencil.arguments(), rounds)
        ratios.append(times["with ifs"] / times["by hand"])
        cells = "".join(f"{seconds * 1e6:10.1f}" for seconds in times.values())
        print(f"{name:32}{cells}{ratios[-1]:10.2f}", flush=True)
    verdict = "within" if max(ratios) <= SLACK else "NOT within"
    print(f"worst ratio {max(ratios):.2f}: {verdict} {SLACK - 1:.0%} of the hand-split twin")


if __name__ == "__main__":
    main()
