"""What functions from MLIR and from Python share: schedules, tuning, and a view of each stage."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from time import monotonic
from typing import TYPE_CHECKING, Any, Self

from loopwright.ir.diagnostics import Diagnostic, UsageError
from loopwright.transforms.schedule import Directive, Schedule, Step

from .checking import check_last_step
from .prepared import COMPILING, Prepared, Recipe
from .steps import StepMethods

if TYPE_CHECKING:
    from loopwright.report.explanation import Explanation
    from loopwright.report.outline import Outline


class Schedulable(StepMethods):
    """A function is a value: no method changes it. Until it has a step, the optimizer decides."""

    recipe: Recipe

    @abstractmethod
    def _prepare(self) -> Prepared:
        """The version that steps are checked on, and that the attributes show."""

    @abstractmethod
    def _bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Prepared, Sequence[Any]]:
        """The version that a call would run, and the numbers and arrays that it would get."""

    @abstractmethod
    def _with(self, recipe: Recipe) -> Self: ...

    # Steps for the whole function

    def optimize(self) -> Self:
        """Let the optimizer go on from the steps so far."""
        return self._with(self.recipe.following((*self._steps, Directive.OPTIMIZE)))

    def clear_boundaries(self) -> Self:
        """Split loops at their boundary conditions, as the optimizer does before all else."""
        if self._steps:
            raise UsageError("clear_boundaries must be the first step")
        return self._with(self.recipe.following((Directive.CLEAR_BOUNDARIES,)))

    def parallelize_irregular(self) -> Self:
        """Let threads share the independent loops that take no other steps, as around a `while`."""
        return self._with(self.recipe.following((*self._steps, Directive.PARALLELIZE_IRREGULAR)))

    def as_written(self) -> Self:
        """The function with no steps at all, not even the optimizer's."""
        return self._with(self.recipe.following(()))

    def tune(self, /, *arguments: Any, seconds: float = 10, **keywords: Any) -> Self:
        """The function with the fastest schedule that `seconds` of timing these arguments find.

        The arguments stay as they are. The disk cache keeps the winner, for arguments like them.
        """
        start = monotonic()
        from .tuning.tune import tune

        steps = tune(*self._bind(arguments, keywords), seconds, start)
        return self if steps is None else self._with(self.recipe.following(steps))

    @property
    def _steps(self) -> tuple[Step | Directive, ...]:
        return self.recipe.steps or ()

    def _then(self, step: Step | Directive) -> Self:
        new = self._with(self.recipe.following((*self._steps, step)))
        new._check()
        return new

    def _check(self) -> None:
        check_last_step(self._prepare())

    # What there is to see

    def explain(self, /, *arguments: Any, **keywords: Any) -> Explanation:
        """What was done to each loop or why not, and what still makes it slow.

        Arguments, if given, set the types and the sizes that it is for. Nothing is run.
        """
        from .explain import explain

        is_bound = arguments or keywords
        prepared, parts = self._bind(arguments, keywords) if is_bound else (self._prepare(), ())
        return explain(prepared, dict(enumerate(parts)))

    @property
    def schedule(self) -> Schedule:
        """All the steps, the optimizer's too. It prints as Python that leads to the same code."""
        prepared = self._prepare()
        return Schedule(prepared.source.symbol, prepared.record().steps)

    @property
    def loops(self) -> Outline:
        """The loops and statements that a next step can name."""
        from loopwright.report.outline import outline

        with COMPILING:
            return outline(self._prepare().following(self._steps).rehearse())

    @property
    def remarks(self) -> list[Diagnostic]:
        """What was done to each loop, or why not."""
        return self._prepare().built().remarks

    @property
    def mlir(self) -> str:
        """The program as the back end receives it."""
        return self._prepare().mlir()

    @property
    def llvm(self) -> str:
        """Its LLVM IR, after LLVM's passes."""
        with COMPILING:
            return self._prepare().machine_code().llvm()

    @property
    def asm(self) -> str:
        with COMPILING:
            return self._prepare().machine_code().assembly()
