"""Python functions made from text, at random or by hand, and their comparison with `lw.jit`."""

import copy
import linecache
import math
import random
from itertools import count

import numpy as np

import loopwright as lw

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
DTYPES = ["bool", *INTEGERS, "float32", "float64"]

_numbers = count()


def define(text, **names):
    """The function `f` of a text, which Python can find again as it can a notebook's cell."""
    file = f"<cell {next(_numbers)}>"
    linecache.cache[file] = len(text), None, text.splitlines(keepends=True), file
    names |= {"np": np, "math": math, "lw": lw}
    exec(compile(text, file, "exec"), names)
    return names["f"]


def assert_same(actual, expected):
    """Equal bit for bit, but for the payloads of NaNs. A number may be of a wider type."""
    if isinstance(expected, tuple | list):
        assert type(actual) is type(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, strict=True)
        is_zero = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[is_zero]), np.signbit(expected[is_zero]))
    else:
        actual, expected = (
            x.item() if isinstance(x, np.generic) else x for x in (actual, expected)
        )
        assert actual == expected or (actual != actual and expected != expected)


def agrees(function, *arguments, **keywords):
    """Check the result and the arrays against those of the plain function. Gives the result."""
    jitted = function if hasattr(function, "py_func") else lw.jit(function)
    theirs, ours = copy.deepcopy([arguments]), copy.deepcopy([arguments])
    with np.errstate(all="ignore"):
        expected = jitted.py_func(*theirs[0], **keywords)
    actual = jitted(*ours[0], **keywords)
    assert_same([actual, ours], [expected, theirs])
    return actual


class Undefined(Exception):
    """Python's result is one that compiled code does not promise."""


def small(number):
    if type(number) is int and abs(number) > 1 << 53:
        raise Undefined
    return number


class RandomFunction:
    """Loops, branches and jumps over `a` and `b` (vectors), `m` (a matrix) and `n` (an int)."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.is_integral = self.random.random() < 0.35
        kinds = INTEGERS[:-1] if self.is_integral else [*DTYPES[1:], *["float32", "float64"] * 4]
        self.dtypes = self.random.choices(kinds, k=3)
        self.counters = []
        self.lines = ["def f(a, b, m, n, out):"]
        self.lines += [f"    {name} = {self.constant()}" for name in "xyz"]
        for _ in range(self.random.randint(1, 2)):
            self.loop(1)
        self.lines.append("    return x, y + z")
        self.marked = "\n".join(self.lines) + "\n"

    def plain(self):
        return define(self.marked.replace("small(", "("))

    def watched(self):
        """It raises `Undefined` if a Python int grows large."""
        return define(self.marked, small=small)

    def arguments(self, seed):
        draw = np.random.default_rng(seed)
        size = int(draw.integers(7, 13))

        def array(dtype, *shape):
            values = draw.uniform(0 if dtype[0] == "u" else -20, 20, shape).astype(dtype)
            return values[::-1] if draw.random() < 0.1 else values

        a, b, m = self.dtypes
        out = np.zeros(size, "int64" if self.is_integral else "float64")
        return array(a, size), array(b, size), array(m, size, size), int(draw.integers(6)), out

    def pick(self, *choices):
        return self.random.choice(choices)

    def constant(self):
        return self.pick("0", "0", "1", "3", *() if self.is_integral else ("0.0", "0.1", "-2.5"))

    def subscript(self):
        i, j = (self.pick(*self.counters or ["n"]) for _ in range(2))
        return self.pick(
            i, i, i, f"{i} - 1", f"{i} - n", f"-1 - {i}", "-1", f"({i} - {j}) % 5", "n"
        )

    def element(self):
        vector, first, second = self.pick("a", "b"), self.subscript(), self.subscript()
        return self.pick(
            *[f"{vector}[{first}]"] * 2, f"m[{first}, {second}]", f"m[{first}][{second}]"
        )

    def value(self, depth=2):
        if not depth or self.random.random() < 0.25:
            simple = self.pick(self.constant(), "n", *self.counters)
            return self.pick(self.element(), self.element(), *"xyz", simple)
        p, q = self.value(depth - 1), self.value(depth - 1)
        forms = [f"{p} + {q}", f"{p} - {q}", f"{p} * {q}", f"{p} // 3", f"{p} % 7", f"abs({p})"]
        forms += [f"min({p}, {q})", f"max({p}, {q})", f"{p} if {self.test(depth - 1)} else {q}"]
        forms += [f"np.maximum({p}, 2)", f"-{p}", f"{p} + ({self.test(0)})"]
        if self.is_integral:
            forms += [f"{p} & {q}", f"{p} ^ {q}", f"{p} >> 1", f"{p} << 2", f"int({p})"]
        else:
            forms += [f"{p} / 3", f"{p} * 0.3", f"math.sqrt(abs({p}))", f"np.sqrt(abs({p}))"]
            forms += [f"np.float32({p})", f"float({p})", f"math.floor({p})"]
        return f"small({self.pick(*forms)})"

    def test(self, depth=1):
        plain = f"{self.value(depth)} {self.pick('<', '<=', '>', '==', '!=')} {self.value(depth)}"
        if depth and self.random.random() < 0.3:
            return f"({plain} {self.pick('and', 'or', 'and not')} {self.test(0)})"
        return plain

    def write(self, level, line):
        self.lines.append("    " * level + line)

    def loop(self, level):
        counter = "ijk"[len(self.counters)]
        if self.random.random() < 0.15:
            self.write(level, f"{counter} = 0")
            self.write(level, f"while {counter} < n:")
            self.write(level + 1, f"{counter} += 1")
        else:
            outer = self.pick("n", *self.counters)
            bounds = ["len(a)", "1, len(a)", outer, f"{outer}, len(a), 2", "len(a) - 1, -1, -1"]
            self.write(level, f"for {counter} in range({self.pick(*bounds, 'n - 3, 6, n + 1')}):")
        self.counters.append(counter)
        self.block(level + 1)
        self.counters.pop()

    def block(self, level):
        for _ in range(self.random.randint(1, 3 if level < 3 else 2)):
            chance = self.random.random()
            if chance < 0.2 and len(self.counters) < 3 and level < 4:
                self.loop(level)
            elif chance < 0.35 and level < 4:
                self.write(level, f"if {self.test()}:")
                self.block(level + 1)
                if self.random.random() < 0.5:
                    self.write(level, self.pick("else:", f"elif {self.test()}:"))
                    self.block(level + 1)
            elif chance < 0.42:
                self.write(level, f"if {self.test()}:")
                self.write(level + 1, self.pick("break", "continue", "continue", "return z, y"))
            else:
                self.write(level, self.assignment())

    def assignment(self):
        variable, value, out = self.pick(*"xyz"), self.value(), f"out[{self.subscript()}]"
        return self.pick(
            f"{variable} = {value}",
            f"{variable} = small({variable} + {value})",
            f"x, y = y, {value}",
            f"{out} = {value}",
            f"{out} += {value}",
            f"{self.element()} = {value}",
        )
