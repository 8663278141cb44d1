"""A function on its way to machine code: its source, how it is to be compiled, and each stage."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any, TypeVar

from loopwright import dialects
from loopwright.backends.native import machine
from loopwright.backends.native.interface import Interface
from loopwright.backends.native.kernel import Kernel
from loopwright.dialects import builtin, func
from loopwright.dialects.text import collector_paused
from loopwright.ir.diagnostics import Diagnostic, UsageError
from loopwright.targets.cpu import host_cpu
from loopwright.transforms.loop_names import name_loops
from loopwright.transforms.refusal import ScheduleError

from . import artifact, cache

# The optimizer and the back end's translator are imported only when the disk cache has no answer.
if TYPE_CHECKING:
    from loopwright.backends.native.translate import Plan
    from loopwright.optimizer.driver import Options
    from loopwright.optimizer.record import FunctionRecord
    from loopwright.transforms.schedule import Steps

T = TypeVar("T")

MAX_THREADS = 1024

# The process has one isl context and one JIT, and a fork must not catch them in use.
COMPILING = threading.RLock()
os.register_at_fork(
    before=COMPILING.acquire, after_in_parent=COMPILING.release, after_in_child=COMPILING.release
)


@dataclass(frozen=True)
class Recipe:
    """How a function is to be compiled. Its repr is part of the key in the disk cache."""

    threads: int | None = None  # None is all usable cores
    fast_math: bool = False
    optimize: bool = True
    is_from_python: bool = False
    steps: Steps | None = None  # None leaves them to the optimizer

    def __post_init__(self) -> None:
        count = self.threads
        if not (count is None or (isinstance(count, int) and 1 <= count <= MAX_THREADS)):
            message = f"the number of threads must be from 1 to {MAX_THREADS}, not {count!r}"
            raise UsageError(message)

    def following(self, steps: Steps) -> Recipe:
        return replace(self, optimize=True, steps=steps)


def _stage(make: Callable[[Prepared], T]) -> Callable[[Prepared], T]:
    """Made once, under the one lock. `cached_property` would bring a second, and so deadlocks."""

    @wraps(make)
    def stage(prepared: Prepared) -> T:
        with COMPILING, collector_paused():
            if make not in prepared.stages:
                prepared.stages[make] = make(prepared)
            made: T = prepared.stages[make]
            return made

    return stage


class Prepared:
    """An entry, in a module with only what it reaches. Each stage is made when it is asked for."""

    def __init__(self, source: func.Func, recipe: Recipe) -> None:
        self.source = source
        self.threads = recipe.threads or _usable_cores()
        self.recipe = recipe
        self.stages: dict[object, Any] = {}

    def following(self, steps: Steps) -> Prepared:
        return Prepared(self.source, self.recipe.following(steps))

    def with_fast_math(self) -> Prepared:
        return Prepared(self.source, replace(self.recipe, fast_math=True))

    # The optimizer

    def input(self, *, is_circuit: bool = False) -> builtin.Module:
        """A new copy of the module, as the optimizer receives it."""
        module = _module_of(self.source).clone()
        if self.recipe.is_from_python:
            from loopwright.analysis.alias import memory_models
            from loopwright.transforms.delinearize import delinearize
            from loopwright.transforms.unwrap import unwrap_subscripts
            from loopwright.transforms.widen_indices import widen_indices

            name_loops(module)  # before any is copied
            with COMPILING:
                if self.recipe.optimize:  # it moves loads, so arguments must not overlap
                    for function, memory in memory_models(module, False).items():
                        widen_indices(function, memory)
                        if not is_circuit:  # a view of a RAM has constant strides
                            delinearize(function)
                unwrap_subscripts(module)
        return module

    def options(self) -> Options:
        from loopwright.optimizer.driver import Options

        steps = self.recipe.steps if self.recipe.optimize else ()
        schedules = {} if steps is None else {self.source.symbol: steps}
        return Options(None, self.threads, self.recipe.fast_math, schedules=schedules)

    @_stage
    def records(self) -> list[FunctionRecord]:
        """What was done to each function. A step that is refused raises a ScheduleError."""
        from loopwright.optimizer.driver import compile_module

        try:
            return compile_module(self.input(), self.options() if self.recipe.optimize else None)
        except ScheduleError as error:
            from .advice import with_advice

            raise with_advice(error, self) from None

    def record(self) -> FunctionRecord:
        """The entry's."""
        return next(each for each in self.records() if each.function.symbol == self.source.symbol)

    def rehearse(self) -> FunctionRecord:
        """Check the recipe's last step, given that the others are legal. No code results."""
        from loopwright.optimizer.driver import compile_module

        with COMPILING:
            (record,) = compile_module(self.input(), self.options(), is_trial=True)
        return record

    @property
    def remarks(self) -> list[Diagnostic]:
        records = self.records() if self.recipe.optimize else []
        return [remark for record in records for remark in record.remarks]

    # The back end

    def plan(self, *, is_complete: bool) -> Plan:
        """A plan that is not complete cannot take arguments that overlap."""
        from loopwright.backends.native.translate import Plan

        if not self.recipe.optimize:
            return Plan(None, self.function)
        return Plan(self.function, self._in_order().function if is_complete else None, self.threads)

    @property
    def function(self) -> func.Func:
        return self.record().function

    def _in_order(self) -> Prepared:
        recipe = Recipe(1, optimize=False, is_from_python=self.recipe.is_from_python)
        return Prepared(self.source, recipe)

    @_stage
    def _translation(self) -> tuple[str, Interface]:
        from loopwright.backends.native import facts, translate

        # The version for overlapping arguments is compiled when they first come, unless the two
        # have to share the globals that they write.
        return translate.for_python(self.plan(is_complete=facts.Facts(self.source).has_state))

    def mlir(self) -> str:
        return dialects.to_text(_module_of(self.function))

    def machine_code(self) -> machine.Optimized:
        return machine.Optimized(self._translation()[0], machine.host())

    def key(self, *purpose: object) -> str:
        """For the disk cache. It changes with all that the code depends on."""
        module = _module_of(self.source)
        # Steps go by the names of loops, which printing does not keep.
        names = [each.name for op in module.walk() for b in op.blocks() for each in b.arguments]
        program = dialects.to_text(module), self.source.symbol, artifact.Places(module).pattern
        target = self.threads, machine.host(), host_cpu()
        return cache.key_for(program, names, self.recipe, target, *purpose)

    @_stage
    def built(self) -> artifact.Artifact:
        key, places = self.key(), artifact.Places(_module_of(self.source))
        if contents := cache.load(key):
            return artifact.decode(contents, places)
        with collector_paused():  # the IR has many cycles, and nearly all of it stays alive
            code = self.machine_code().object_code()
        built = artifact.Artifact(code, self._translation()[1], self.remarks)
        cache.store(key, artifact.encode(built, places))
        return built

    @_stage
    def kernel(self) -> Kernel:
        code, interface, _ = self.built()
        for part in interface.runtime:
            machine.load_runtime(part, _runtime_code)
        return Kernel(self.source, code, interface, self._in_order().kernel)


def _runtime_code(part: str) -> bytes:
    key = cache.key_for("runtime", part, machine.host())
    if not (code := cache.load(key)):
        cache.store(key, code := machine.runtime_code(part))
    return code


def _usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1


def _module_of(function: func.Func) -> builtin.Module:
    module = function.parent
    assert isinstance(module, builtin.Module)
    return module
