"""Every pass, declared once. Flags, pipelines and --help all come from these tables.

To add a pass, add a row to one of them, a function `(op, context, **options)` to a module of
passes/, and a line to docs/passes.md. That module is imported only when the pass runs, so a pass
costs nothing at start-up.
"""

from . import general, hardware, memory, ranges, reordering
from .general import MULTIPLIERS, TARGET, THREADS
from .hardware import LIBRARY
from .row import MODULE, Pass

__all__ = ["LIBRARY", "MODULE", "MULTIPLIERS", "PASSES", "TARGET", "THREADS", "Pass"]

PASSES = {
    pass_.flag: pass_
    for family in (general, ranges, reordering, memory, hardware)
    for row in family.PASSES
    for pass_ in row.under_each_flag()
}
