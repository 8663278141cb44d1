"""A schedule: the steps that lead from a nest as written to the nest that runs."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from keyword import iskeyword
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from loopwright.analysis.nest import Nest

NEW_LINE = "\n    "
STATEMENT_PARAMETERS = {"parts", "delays", "statement"}
MARKING_MODULES = (".side_by_side", ".rewrites", ".wavefront")


@dataclass(frozen=True, repr=False)
class Step:
    """A transformation and its arguments, which are plain names and numbers."""

    transformation: Callable[..., Nest]
    arguments: tuple[object, ...]

    def apply(self, nest: Nest) -> Nest:
        new = self.transformation(nest, *self.arguments)
        new.recheck_rewrites()
        return new

    @property
    def names(self) -> list[str]:
        """The loops and statements that it mentions. The first is a loop."""
        return list(_names_in(self.arguments))

    @property
    def loops(self) -> list[str]:
        """The loops alone."""
        _, _, *others = inspect.signature(self.transformation).parameters
        return self.names[:1] if STATEMENT_PARAMETERS.intersection(others) else self.names

    @property
    def is_mark(self) -> bool:
        """Whether it leaves the tree as it is, and changes only how one loop is written out."""
        return self.transformation.__module__.endswith(MARKING_MODULES)

    def __repr__(self) -> str:
        """As a call of a method, with a keyword where an argument would be unclear without."""
        _, *parameters = inspect.signature(self.transformation).parameters.values()
        words = [_spell(argument) for argument in self.arguments]
        is_named = False
        for i, parameter in enumerate(parameters[: len(words)]):
            is_named |= parameter.name == "by" or isinstance(self.arguments[i], bool)
            if is_named:
                words[i] = f"{parameter.name}={words[i]}"
        return f"{self.transformation.__name__}({', '.join(words)})"


class Attempt(NamedTuple):
    step: Step
    nest: Nest  # as the step found it


class Directive(StrEnum):
    """A step for all of a function's nests, which the optimizer carries out."""

    OPTIMIZE = "optimize()"
    CLEAR_BOUNDARIES = "clear_boundaries()"
    PARALLELIZE_IRREGULAR = "parallelize_irregular()"


Steps = tuple[Step | Directive, ...]


@dataclass(frozen=True, repr=False)
class Schedule:
    """The steps of one function. It prints as the Python that takes them again."""

    function: str
    steps: Steps

    def __repr__(self) -> str:
        return f"({self._chain(NEW_LINE)})" if len(self.steps) > 1 else self.on_one_line()

    def on_one_line(self) -> str:
        return self._chain("")

    def _chain(self, gap: str) -> str:
        is_name = self.function.isidentifier() and not iskeyword(self.function)
        calls = "".join(f"{gap}.{step}" for step in self.steps or ["as_written()"])
        return f"{self.function if is_name else 'function'}{calls}"


def replay(nest: Nest, steps: Iterable[Step]) -> Nest:
    for step in steps:
        nest = step.apply(nest)
    return nest


def step_that_marked(loop: str, steps: Sequence[Step]) -> Step | None:
    """A mark stays with a loop that later steps cut or copy, whose name then only grows."""
    fitting = (step for step in reversed(steps) if step.is_mark and loop.startswith(step.names[0]))
    return max(fitting, key=lambda step: len(step.names[0]), default=None)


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
