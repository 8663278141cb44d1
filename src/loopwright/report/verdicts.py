"""For each loop of the source: what was done to it, and what ties its iterations together."""

from __future__ import annotations

import re
from collections.abc import Iterator

from loopwright.analysis.dependence import Dependence, carried_dependences
from loopwright.analysis.nest import Loop, Nest, loops
from loopwright.analysis.statement import Access, Temporary
from loopwright.optimizer.record import NestRecord
from loopwright.transforms.schedule import Step

from .document import Code, Prose, Table, say
from .effort import if_quick
from .refusals import example_of
from .spelling import spell_value

MAX_LOOPS = 40
_ITERATION_OR_ELEMENT = re.compile(r"(\([^()]*=[^()]*\)|\S+\[[^]]*\])")

# By transformation, over its arguments. Any other goes by its name.
DEEDS = {
    "strip_mine": "tiled by {1}",
    "tile_elements": "tiled",
    "tile_time": "tiled through time, {1} steps at once",
    "permute": "reordered",
    "interchange": "reordered",
    "reverse": "reversed",
    "skew": "skewed by {1}",
    "shift": "shifted",
    "sink": "moved inwards",
    "fuse": "fused",
    "distribute": "split between its statements",
    "split_at_pivot": "split round its pivot",
    "separate": "split where its statements meet",
    "expand": "given scratch memory of its own",
    "pack": "operands packed ahead of it",
    "vectorize": "in vectors of {1}",
    "vectorize_reduction": "in vectors of {1}, with partial totals",
    "jam": "jammed by {1}",
    "parallelize": "on threads",
}
ABOUT_ALL_THEY_NAME = {"permute", "interchange", "fuse", "tile"}
COLLISIONS = {
    "flow": "reads what {} wrote",
    "anti": "overwrites what {} read",
    "output": "overwrites what {} wrote",
}


def verdicts(record: NestRecord, before: Nest, after: Nest) -> Table:
    def row(loop: Loop) -> list[Prose]:
        deeds = ", ".join(dict.fromkeys(_deeds(record.steps, _stems(loop, before, after))))
        tie = if_quick(_tie, before, loop) or say("Not known: finding out takes too long.")
        return [say("{}", loop.name), (deeds or "left as it is",), tie]

    rows = if_quick(lambda: [row(loop) for loop in loops(*before.body)[:MAX_LOOPS]])
    header = ["Loop", "What was done", "Its iterations"]
    return Table(header, rows or [], is_wordy=True)


def _stems(loop: Loop, before: Nest, after: Nest) -> set[str]:
    """The names of a loop and of its copies, which have its place in the source."""
    others = {each.name for each in loops(*before.body)}
    copies = {each.name for each in loops(*after.body) if each.location == loop.location}
    return {loop.name} | {name.partition(".")[0] for name in copies} - others


def _deeds(steps: list[Step], stems: set[str]) -> Iterator[str]:
    for step in steps:
        kind = step.transformation.__name__
        for name in step.names if kind in ABOUT_ALL_THEY_NAME else step.names[:1]:
            is_ours = name in stems or name.partition(".")[0] in stems
            if not is_ours or name.endswith((".pack", ".pad")):
                continue
            if isinstance(sizes := step.arguments[0], dict):
                yield f"tiled by {sizes[name]}"
            else:
                yield DEEDS.get(kind, kind.replace("_", " ")).format(*step.arguments)


def _tie(nest: Nest, loop: Loop) -> Prose:
    if not (found := telling_dependence(nest, loop)):
        return say("Independent: they may run in any order, or at once.")
    if not found.is_exact:
        return say("Perhaps dependent: {}.", example(found))
    least, greatest = found.distances[nest.depth(loop)] if found.is_simple else (1, None)
    back = (least or 1) // loop.step
    earlier = "the one before it" if back == 1 else f"the one {back:,} before it"
    deed = COLLISIONS[found.kind].format(earlier if least == greatest else "an earlier one")
    where = buffer_name(found.source_access)
    return say("In {}, an iteration {}: {}.", where, (deed,), example(found))


def telling_dependence(nest: Nest, loop: Loop) -> Dependence | None:
    """Of those that a loop carries, the hardest to be rid of: certain, and handing on a value."""
    best = None
    for found in carried_dependences(nest, loop):
        if found.is_exact and found.kind == "flow":
            return found
        if best is None or (found.is_exact and not best.is_exact):
            best = found
    return best


def example(found: Dependence) -> Prose:
    parts = _ITERATION_OR_ELEMENT.split(example_of(found))
    return tuple(Code(part) if i % 2 else part for i, part in enumerate(parts) if part)


def buffer_name(access: Access) -> Prose:
    if isinstance(buffer := access.buffer, Temporary):
        return (Code(buffer.name),)
    return (Code(spell_value(buffer)) if buffer else "memory",)
