"""A schedule in the making."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

from loopwright.analysis.nest import Leaf, Loop, Nest, innermost_loops, leaves
from loopwright.analysis.statement import Temporary
from loopwright.targets.cpu import Cpu
from loopwright.transforms.distribute import distribute, isolating_parts
from loopwright.transforms.interchange import permute
from loopwright.transforms.refusal import Refusal, ScheduleError
from loopwright.transforms.schedule import Step
from loopwright.transforms.tile import strip_mine


class Plan:
    """The steps chosen so far, and the nest that they lead to.

    Steps rename and rebuild loops, so planners hold on to the names of statements instead.
    """

    def __init__(self, nest: Nest, cpu: Cpu) -> None:
        self.nest = nest
        self.cpu = cpu
        self.steps: list[Step] = []
        self.refusals: list[ScheduleError] = []

    def apply(self, transformation: Callable[..., Nest], *arguments: object) -> None:
        step = Step(transformation, arguments)
        self.nest = step.apply(self.nest)
        self.steps.append(step)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """If a step within is refused, take back the others, and note the reason."""
        nest, count = self.nest, len(self.steps)
        try:
            yield
        except ScheduleError as error:
            self.nest = nest
            del self.steps[count:]
            self.refusals.append(error)

    # Finding things

    def leaf(self, statement: str) -> Leaf:
        return next(leaf for leaf in leaves(*self.nest.body) if leaf.statement.name == statement)

    def path(self, statement: str) -> tuple[Loop, ...]:
        return self.nest.path(self.leaf(statement))

    def innermost_loops(self) -> list[Loop]:
        return innermost_loops(*self.nest.body)

    def is_in_lanes(self, node: Loop | Leaf) -> bool:
        return any(loop.mode and loop.mode.kind == "vector" for loop in self.nest.path(node))

    def family(self, statements: Collection[str], within: Loop) -> list[str]:
        """The statements in a loop that are tied to the given ones by temporaries."""
        members, shared = set(statements), set[Temporary]()
        candidates = [leaf.statement for leaf in leaves(within)]
        while True:
            shared.update(
                t for each in candidates if each.name in members for t in each.temporaries
            )
            tied = {each.name for each in candidates if shared.intersection(each.temporaries)}
            if tied <= members:
                return [each.name for each in candidates if each.name in members]
            members |= tied

    # Steps that planners take together

    def strip_mine(self, loop: str, size: int) -> tuple[str, str]:
        """Returns the names of the loop over tiles and the loop within one."""
        names = self.nest.names()
        self.apply(strip_mine, loop, size)
        return names.fresh(f"{loop}.outer"), names.fresh(f"{loop}.inner")

    def order(self, names: Sequence[str]) -> None:
        """Permute those of the directly nested loops that are not yet in their places."""
        present = sorted(names, key=lambda name: self.nest.depth(self.nest.loop(name)))
        if moved := [i for i, name in enumerate(names) if name != present[i]]:
            self.apply(permute, *names[moved[0] : moved[-1] + 1])

    def isolate(self, statements: Sequence[str], depth: int) -> None:
        """Distribute the loop at `depth`, so that the statements have it to themselves."""
        loop = self.path(statements[0])[depth]
        before, own, after = isolating_parts(self.nest, loop, statements)
        if set(own) != set(statements):
            # Ask anyway, for a refusal that shows the dependence.
            own, after = list(statements), [s for s in own if s not in statements] + after
        if before or after:
            self.apply(distribute, loop.name, *filter(None, [before, own, after]))

    def refuse(self, action: str, cause: str, loop: Loop) -> ScheduleError:
        return ScheduleError(f"{action} {loop.name}", Refusal(cause, loop.location))
