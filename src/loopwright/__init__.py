"""A loop compiler for MLIR that never changes a result."""

import gc
from importlib import import_module

TYPE_CHECKING = False  # importing it from `typing` would take longer than all the rest
if TYPE_CHECKING:
    from .api.circuit import Circuit, circuit
    from .api.compile import CompiledFunction, compile
    from .api.jit import JitFunction, jit
    from .backends.calling import ArgumentError
    from .ir.diagnostics import (
        CompileError,
        ExecutionError,
        LoopwrightError,
        ParseError,
        UsageError,
        VerifyError,
    )
    from .transforms.refusal import ScheduleError

__all__ = [
    "ArgumentError",
    "Circuit",
    "CompileError",
    "CompiledFunction",
    "ExecutionError",
    "JitFunction",
    "LoopwrightError",
    "ParseError",
    "ScheduleError",
    "UsageError",
    "VerifyError",
    "circuit",
    "compile",
    "jit",
]

# Each name is imported when it is first used, since some bring NumPy, isl and LLVM with them.
_HOMES = dict.fromkeys(__all__, ".ir.diagnostics") | {
    "ArgumentError": ".backends.calling",
    "Circuit": ".api.circuit",
    "CompiledFunction": ".api.compile",
    "JitFunction": ".api.jit",
    "ScheduleError": ".transforms.refusal",
    "circuit": ".api.circuit",
    "compile": ".api.compile",
    "jit": ".api.jit",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    was_collecting = gc.isenabled()
    gc.disable()  # an import makes no garbage, and looking for some takes a tenth of its time
    try:
        globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    finally:
        if not gc.get_freeze_count():  # this makes all objects old, or the search would come now
            gc.freeze()
            gc.unfreeze()
        if was_collecting:
            gc.enable()
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
