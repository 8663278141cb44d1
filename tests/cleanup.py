"""Before-and-after cases for the passes that tidy up and lower."""

import itertools
from typing import NamedTuple

import numpy as np

from loopwright.backends.interpreter import interpret
from loopwright.dialects import parse, to_text, verify

FUNCTION = """
func.func @f(%A: memref<8xf32>, %B: memref<8xf32>, %x: f32, %n: index, %c: i1) {{
  {}
  return
}}"""


def normal_text(module):
    return to_text(module, local_scope=True)


def outcomes(module):
    """The bits that @f leaves in memory for a few arguments, with and without overlap."""
    for n, c, overlap in itertools.product([2, 5], [False, True], [False, True]):
        a = np.arange(8, dtype=np.float32)
        b = a if overlap else -a
        interpret(module, "f", [a, b, -1.5, n, c])
        yield a.tobytes(), b.tobytes()


class Case(NamedTuple):
    """Bodies of FUNCTION. With no `after`, the pass must change nothing."""

    before: str
    after: str | None = None
    runs: bool = True

    def check(self, transform):
        source, module = (parse(FUNCTION.format(self.before)) for _ in range(2))
        expected = source if self.after is None else parse(FUNCTION.format(self.after))
        transform(module)
        verify(module)
        assert normal_text(module) == normal_text(expected)
        if self.runs:
            assert list(outcomes(module)) == list(outcomes(source))
