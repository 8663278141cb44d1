"""A schedule: the steps that lead from a nest as written to the nest that runs."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loopwright.analysis.nest import Nest


@dataclass(frozen=True)
class Step:
    """A transformation and its arguments, which are plain names and numbers."""

    transformation: Callable[..., Nest]
    arguments: tuple[object, ...]

    def apply(self, nest: Nest) -> Nest:
        return self.transformation(nest, *self.arguments)

    @property
    def names(self) -> list[str]:
        """The loops and statements that it mentions. The first is a loop."""
        return list(_names_in(self.arguments))

    def __str__(self) -> str:
        """As a call of a method, with a keyword where an argument would be unclear without."""
        _, *parameters = inspect.signature(self.transformation).parameters.values()
        words = [_spell(argument) for argument in self.arguments]
        is_named = False
        for i, parameter in enumerate(parameters[: len(words)]):
            is_named |= parameter.name == "by" or isinstance(self.arguments[i], bool)
            if is_named:
                words[i] = f"{parameter.name}={words[i]}"
        return f"{self.transformation.__name__}({', '.join(words)})"


class Directive(StrEnum):
    """A step for all of a function's nests, which the optimizer carries out."""

    OPTIMIZE = "optimize()"
    CLEAR_BOUNDARIES = "clear_boundaries()"


@dataclass(frozen=True, repr=False)
class Schedule:
    """The steps of one function. It prints as the Python that takes them again."""

    function: str
    steps: tuple[Step | Directive, ...]

    def __repr__(self) -> str:
        name = self.function if self.function.isidentifier() else "function"
        if len(self.steps) <= 1:
            return name + "".join(f".{step}" for step in self.steps)
        return f"({name}" + "".join(f"\n    .{step}" for step in self.steps) + ")"


def replay(nest: Nest, steps: Iterable[Step]) -> Nest:
    for step in steps:
        nest = step.apply(nest)
    return nest


def _names_in(argument: object) -> Iterator[str]:
    if isinstance(argument, str):
        yield argument
    elif isinstance(argument, Iterable):
        for item in argument:
            yield from _names_in(item)


def _spell(argument: object) -> str:
    if argument is None or isinstance(argument, bool):
        return repr(argument)
    return json.dumps(argument, ensure_ascii=False)
