"""`lw.compile`: MLIR in, a Python callable out."""

from __future__ import annotations

import os
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from loopwright import dialects
from loopwright.backends import calling
from loopwright.backends.native import machine
from loopwright.backends.native.interface import Interface
from loopwright.backends.native.kernel import Kernel
from loopwright.dialects import builtin, func, memref
from loopwright.ir.diagnostics import Diagnostic, UsageError
from loopwright.targets.cpu import host_cpu

from . import artifact, cache

# The optimizer and the back end's translator are imported only when the disk cache has no answer.
if TYPE_CHECKING:
    from loopwright.backends.native.translate import Plan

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

    def __post_init__(self) -> None:
        count = self.threads
        if not (count is None or (isinstance(count, int) and 1 <= count <= MAX_THREADS)):
            message = f"the number of threads must be from 1 to {MAX_THREADS}, not {count!r}"
            raise UsageError(message)


class Prepared:
    """An entry, in a module with only what it reaches, on its way to the back end."""

    def __init__(self, source: func.Func, recipe: Recipe) -> None:
        self.source = source
        self.threads = recipe.threads or _usable_cores()
        self.recipe = recipe

    @property
    def function(self) -> func.Func:
        return self._chosen[0]

    @property
    def remarks(self) -> list[Diagnostic]:
        return self._chosen[1]

    def plan(self, *, is_complete: bool) -> Plan:
        """A plan that is not complete cannot take arguments that overlap."""
        from loopwright.backends.native.translate import Plan

        if not self.recipe.optimize:
            return Plan(None, self.function)
        in_order = self._version(optimize=False)[0] if is_complete else None
        return Plan(self.function, in_order, self.threads)

    def input(self) -> builtin.Module:
        """A new copy of the module, as the optimizer receives it."""
        module = _module_of(self.source).clone()
        if self.recipe.is_from_python:
            from loopwright.transforms.unwrap import unwrap_subscripts

            with COMPILING:
                unwrap_subscripts(module)
        return module

    @cached_property
    def _chosen(self) -> tuple[func.Func, list[Diagnostic]]:
        return self._version(self.recipe.optimize)

    def _version(self, optimize: bool) -> tuple[func.Func, list[Diagnostic]]:
        from loopwright.optimizer.driver import Options, prepare_to_run

        options = Options(threads=self.threads, fast_math=self.recipe.fast_math)
        module = self.input()
        with COMPILING:
            remarks = prepare_to_run(module, options if optimize else None)
        return calling.find_entry(module, f"@{self.source.symbol}"), remarks


class CompiledFunction(Kernel):
    """Call it with numbers and NumPy arrays. It returns None, its one result, or a tuple."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        with COMPILING:
            code, interface, self.remarks = self._fetch_or_build()
            super().__init__(prepared.source, code, interface, self._compile_in_order)

    def _fetch_or_build(self) -> artifact.Artifact:
        prepared, module = self._prepared, _module_of(self._prepared.source)
        places = artifact.Places(module)
        program = dialects.to_text(module), prepared.source.symbol, places.pattern
        key = cache.key_for(program, prepared.recipe, prepared.threads, machine.host(), host_cpu())
        if contents := cache.load(key):
            return artifact.decode(contents, places)
        text, interface = self._translation
        code = machine.Optimized(text, machine.host()).object_code()
        built = artifact.Artifact(code, interface, prepared.remarks)
        cache.store(key, artifact.encode(built, places))
        return built

    @cached_property
    def _translation(self) -> tuple[str, Interface]:
        from loopwright.backends.native import facts, translate

        # The version for overlapping arguments is compiled when they first come, unless the two
        # have to share the globals that they write.
        is_complete = facts.Facts(self._prepared.source).has_state
        return translate.for_python(self._prepared.plan(is_complete=is_complete))

    def _compile_in_order(self) -> Kernel:
        recipe = Recipe(1, optimize=False, is_from_python=self._prepared.recipe.is_from_python)
        return CompiledFunction(Prepared(self._prepared.source, recipe))

    @cached_property
    def mlir(self) -> str:
        """The program as the back end received it."""
        return dialects.to_text(_module_of(self._prepared.function))

    @cached_property
    def llvm(self) -> str:
        """Its LLVM IR, after LLVM's passes."""
        return machine.Optimized(self._translation[0], machine.host()).llvm()

    @cached_property
    def asm(self) -> str:
        return machine.Optimized(self._translation[0], machine.host()).assembly()

    def __repr__(self) -> str:
        return f"<compiled function @{self._prepared.source.symbol}>"


def compile(
    source: str | builtin.Module,
    entry: str | None = None,
    *,
    threads: int | None = None,
    fast_math: bool = False,
    optimize: bool = True,
) -> CompiledFunction:
    """Compile a function of an MLIR module for this machine.

    `entry` is by default @main, or else the only function; `threads`, all the usable cores.
    Results are those of the source, bit for bit, unless `fast_math` allows others.
    """
    recipe = Recipe(threads, bool(fast_math), bool(optimize))
    return CompiledFunction(Prepared(extract_entry(source, entry), recipe))


def _usable_cores() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1


def extract_entry(source: str | builtin.Module, name: str | None) -> func.Func:
    """The entry, in a module of its own with the functions that it reaches."""
    from loopwright.backends.native.facts import Facts

    if not isinstance(source, str | builtin.Module):
        raise UsageError(f"the source must be MLIR text or a module, not {type(source).__name__}")
    module = dialects.parse(source) if isinstance(source, str) else source.clone()
    entry = calling.find_entry(module, name)
    reached = Facts(entry).callers
    for op in module.body:
        if op not in reached and not isinstance(op, memref.Global):
            op.erase()
    return entry


def _module_of(function: func.Func) -> builtin.Module:
    module = function.parent
    assert isinstance(module, builtin.Module)
    return module
