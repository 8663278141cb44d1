"""A schedule: the steps that lead from a nest as written to the nest that runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from loopwright.analysis.nest import Nest


@dataclass(frozen=True)
class Step:
    """A transformation and its arguments, which are plain names and numbers."""

    transformation: Callable[..., Nest]
    arguments: tuple[object, ...]

    def apply(self, nest: Nest) -> Nest:
        return self.transformation(nest, *self.arguments)

    def __str__(self) -> str:
        arguments = ", ".join(map(repr, self.arguments)).replace("'", '"')
        return f"{self.transformation.__name__}({arguments})"


def replay(nest: Nest, steps: Iterable[Step]) -> Nest:
    for step in steps:
        nest = step.apply(nest)
    return nest
