"""Helpers for tests of nests: reading one, and running a program before and after a change."""

import numpy as np

from loopwright.analysis.alias import memory_models
from loopwright.analysis.extraction import extract
from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse, to_text, verify
from loopwright.dialects.loops import ForLoop
from loopwright.transforms.generation.generate import generate
from loopwright.transforms.legalize import legalize

MATRIX, ROW = "memref<24x24xf64>", "memref<24xf64>"
# Empty, reversed, one-trip, odd and lopsided ranges.
SIZES = [(0, 4), (5, -3), (1, 1), (3, 7), (19, 2), (17, 21)]


def function(body):
    """`body` in a function of matrices A, B, C, rows x, y and sizes n, m."""
    arrays = ", ".join([*(f"%{name}: !M" for name in "ABC"), *(f"%{name}: !R" for name in "xy")])
    head = f"!M = {MATRIX}\n!R = {ROW}\nfunc.func @f({arrays}, %n: index, %m: index) {{"
    return f"{head}\n{body}\nreturn\n}}\n"


def arguments(n, m):
    draw = np.random.default_rng(0)
    return [*(draw.uniform(-1, 1, (24,) * rank) for rank in (2, 2, 2, 1, 1)), n, m]


def first_nest(module, name="f", pure_unknown_ops=False):
    owner = module.lookup(name)
    loop = next(op for op in owner.walk() if isinstance(op, ForLoop))
    return extract([loop], memory_models(module, pure_unknown_ops)[owner])


def nest_of(body, **options):
    return first_nest(parse(function(body)), **options)


def outcome(module, values, entry="f"):
    """The bits of all results and arrays after a run in the interpreter."""
    results = interpret(module, entry, values)
    return [np.asarray(value).tobytes() for value in (*results, *values)]


def rescheduled(body, schedule):
    """The text after `schedule`, a function of the nest, having checked that results stay."""
    before, after = parse(function(body)), parse(function(body))
    assert generate(schedule(first_nest(after))) == []
    legalize(after)
    verify(after)
    for sizes in SIZES:
        assert outcome(after, arguments(*sizes)) == outcome(before, arguments(*sizes)), sizes
    return to_text(after, local_scope=True, keep_names=True)
