"""LLVM itself: optimizes and assembles its IR for a CPU, and links objects into this process."""

from __future__ import annotations

import ctypes
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import count
from typing import Any, NamedTuple

from llvmlite import binding as llvm

from loopwright.ir.diagnostics import LoopwrightError

from . import runtime

_library_numbers = count()
_runtime: dict[str, Library] = {}


class Target(NamedTuple):
    triple: str
    cpu: str = ""
    features: str = ""


@cache
def host() -> Target:
    features = llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


@cache
def _machine(target: Target, level: int) -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=level, reloc="pic", codemodel="small"
    )


class Optimized:
    """An LLVM module after LLVM's passes. Making code changes it, so ask it for one thing only."""

    def __init__(self, text: str, target: Target, level: int = 2) -> None:
        self._machine = _machine(target, level)
        self._module = llvm.parse_assembly(text, context := llvm.create_context())
        weakref.finalize(self, _close_in_order, self._module, context)
        self._module.triple = target.triple
        self._module.data_layout = str(self._machine.target_data)
        self._module.verify()
        tuning = llvm.create_pipeline_tuning_options(level)
        tuning.loop_vectorization = True
        tuning.slp_vectorization = False  # it turns jammed rows into gathers, at half the speed
        builder = llvm.create_pass_builder(self._machine, tuning)
        builder.getModulePassManager().run(self._module, builder)

    def llvm(self) -> str:
        return str(self._module)

    def assembly(self) -> str:
        with _selects_kept(self._machine.triple):
            return str(self._machine.emit_assembly(self._module))

    def object_code(self) -> bytes:
        with _selects_kept(self._machine.triple):
            return bytes(self._machine.emit_object(self._module))


def _close_in_order(module: Any, context: Any) -> None:
    """In a cycle, the collector may finalize the context first, which frees the module twice."""
    module.close()
    context.close()


@contextmanager
def _selects_kept(triple: str) -> Iterator[None]:
    """On x86, LLVM turns a select on a loop's critical path into a branch, to predict it.

    Ours are on data, as in dynamic programming, and mispredict. The switch is the whole process's.
    """
    switch = "-x86-cmov-converter={}" if triple.startswith("x86") else None
    if switch:
        llvm.set_option("loopwright", switch.format("false"))
    try:
        yield
    finally:
        if switch:
            llvm.set_option("loopwright", switch.format("true"))


def runtime_code(part: str) -> bytes:
    """Its time goes on atomics and system calls, so optimizing it would only delay the start."""
    return Optimized(runtime.definitions(part, host().triple), host(), level=0).object_code()


def load_runtime(part: str, code_for: Callable[[str], bytes] = runtime_code) -> Library:
    """A process has one copy of each part."""
    if part not in _runtime:
        _runtime[part] = Library(code_for(part), runtime.declarations(part))
    return _runtime[part]


class Library:
    """Object code in this process. It is unloaded when this is collected."""

    def __init__(
        self, object_code: bytes, exports: Iterable[str], parts: Iterable[str] = ()
    ) -> None:
        builder = llvm.JITLibraryBuilder().add_object_img(object_code).add_current_process()
        for part in parts:
            for name, address in load_runtime(part).addresses.items():
                builder.import_symbol(name, address)
        for name in (exports := list(exports)):
            builder.export_symbol(name)
        try:
            self._tracker = builder.link(_linker(), f"loopwright{next(_library_numbers)}")
        except RuntimeError as error:  # this system lacks a function of libm, say
            raise LoopwrightError(f"cannot load the compiled code: {error}") from None
        self.addresses: dict[str, int] = {name: self._tracker[name] for name in exports}


@cache
def _linker() -> Any:
    if sys.platform == "linux":  # LLVM calls helpers for what a CPU lacks, such as 128-bit division
        with suppress(OSError):
            ctypes.CDLL("libgcc_s.so.1", ctypes.RTLD_GLOBAL)
    return llvm.create_lljit_compiler(_machine(host(), 0), use_jit_link=True)
