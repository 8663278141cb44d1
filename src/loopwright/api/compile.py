"""`lw.compile`: MLIR in, a Python callable out."""

from __future__ import annotations

import os
import threading
from functools import cached_property

from loopwright import dialects
from loopwright.backends import calling
from loopwright.backends.native import machine, translate
from loopwright.backends.native.facts import Facts
from loopwright.backends.native.kernel import Kernel
from loopwright.dialects import builtin, func, memref
from loopwright.ir.diagnostics import Diagnostic, UsageError
from loopwright.optimizer.driver import Options, prepare_to_run

MAX_THREADS = 1024

# The process has one isl context and one JIT, and a fork must not catch them in use.
_COMPILING = threading.RLock()
os.register_at_fork(
    before=_COMPILING.acquire, after_in_parent=_COMPILING.release, after_in_child=_COMPILING.release
)


class Prepared:
    """An entry and what it reaches, copied from a module and made ready for the back end."""

    def __init__(
        self,
        source: str | builtin.Module,
        entry: str | None,
        threads: int | None,
        fast_math: bool,
        optimize: bool,
    ) -> None:
        self.threads = _thread_count(threads)
        self.source = _extract(source, entry)
        options = Options(threads=self.threads, fast_math=fast_math) if optimize else None
        self.function, self.remarks = self._version(options)
        self.is_optimized = optimize

    def plan(self, *, is_complete: bool) -> translate.Plan:
        """A plan that is not complete cannot take arguments that overlap."""
        if not self.is_optimized:
            return translate.Plan(None, self.function)
        return translate.Plan(self.function, self.in_order() if is_complete else None, self.threads)

    def in_order(self) -> func.Func:
        return self._version(None)[0]

    def _version(self, options: Options | None) -> tuple[func.Func, list[Diagnostic]]:
        module = _module_of(self.source).clone()
        remarks = prepare_to_run(module, options)
        return calling.find_entry(module, f"@{self.source.symbol}"), remarks


class CompiledFunction(Kernel):
    """Call it with numbers and NumPy arrays. It returns None, its one result, or a tuple."""

    def __init__(self, prepared: Prepared) -> None:
        self._prepared = prepared
        self.remarks = prepared.remarks
        # The version for overlapping arguments is compiled when they first come, unless the two
        # have to share the globals that they write.
        plan = prepared.plan(is_complete=Facts(prepared.source).has_state)
        self._text, interface = translate.for_python(plan)
        code = machine.Optimized(self._text, machine.host()).object_code()
        super().__init__(prepared.function, code, interface, self._compile_in_order)

    def _compile_in_order(self) -> Kernel:
        source = self._prepared.source
        return compile(_module_of(source), f"@{source.symbol}", optimize=False)

    @cached_property
    def mlir(self) -> str:
        """The program as the back end received it."""
        return dialects.to_text(_module_of(self._prepared.function))

    @cached_property
    def llvm(self) -> str:
        """Its LLVM IR, after LLVM's passes."""
        return machine.Optimized(self._text, machine.host()).llvm()

    @cached_property
    def asm(self) -> str:
        return machine.Optimized(self._text, machine.host()).assembly()

    def __repr__(self) -> str:
        return f"<compiled function @{self._prepared.function.symbol}>"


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
    with _COMPILING:
        return CompiledFunction(Prepared(source, entry, threads, fast_math, optimize))


def _thread_count(threads: int | None) -> int:
    if threads is None:
        has_affinity = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    if not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
        raise UsageError(f"the number of threads must be from 1 to {MAX_THREADS}, not {threads!r}")
    return threads


def _extract(source: str | builtin.Module, name: str | None) -> func.Func:
    """The entry, in a module of its own with the functions that it reaches."""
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
