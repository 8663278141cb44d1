"""Names for a function's loops, by which schedules and reports refer to them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from loopwright.dialects.loops import ForLoop
from loopwright.ir.core import Operation


def name_loops(function: Operation) -> set[str]:
    """Make the names of loop variables unique, and return them.

    In the order of the text, the first loop over `i` is `i`, the next `i_1`, and so on.
    """
    variables = [op.iv for op in function.walk() if isinstance(op, ForLoop)]
    written, given = {variable.name for variable in variables}, set[str]()
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for variable in variables:
        name = stem = variable.name or "i"
        while name in given or (name != variable.name and name in written):
            name = f"{stem}_{next(numbers[stem])}"
        variable.name = name
        given.add(name)
    return given
