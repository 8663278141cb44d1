"""`lw.compile`: MLIR in, a Python callable out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

from loopwright import dialects
from loopwright.backends import calling
from loopwright.backends.native.kernel import Kernel
from loopwright.dialects import builtin, func, memref
from loopwright.dialects.loops import ForLoop
from loopwright.ir.diagnostics import UsageError

from .prepared import Prepared, Recipe
from .schedulable import Schedulable


class CompiledFunction(Schedulable):
    """Call it with numbers and NumPy arrays. It returns None, its one result, or a tuple."""

    def __init__(self, prepared: Prepared) -> None:
        self.prepared = prepared
        self.recipe = prepared.recipe
        self._kernel: Kernel | None = None  # so that a chain of steps is compiled only once

    def __call__(self, *arguments: Any) -> Any:
        if self._kernel is None:
            self._kernel = self.prepared.kernel()
        return self._kernel(*arguments)

    def _prepare(self) -> Prepared:
        return self.prepared

    def _bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Prepared, Sequence[Any]]:
        if keywords:
            raise UsageError(f"a function from MLIR takes no keyword '{next(iter(keywords))}'")
        return self.prepared, calling.check_arguments(self.prepared.source, arguments)

    def _with(self, recipe: Recipe) -> Self:
        return type(self)(Prepared(self.prepared.source, recipe))

    def __reduce__(self) -> tuple[Any, ...]:
        source = self.prepared.source
        assert source.parent
        names = [loop.iv.name for loop in _loops(source)]  # which printing may change
        text = dialects.to_text(source.parent, keep_names=True)
        return _unpickle, (text, source.symbol, names, self.recipe)

    def __repr__(self) -> str:
        return f"<compiled function @{self.prepared.source.symbol}>"


def _unpickle(text: str, entry: str, names: list[str | None], recipe: Recipe) -> CompiledFunction:
    source = extract_entry(text, f"@{entry}")
    for loop, name in zip(_loops(source), names, strict=True):
        loop.iv.name = name
    return CompiledFunction(Prepared(source, recipe))


def _loops(function: func.Func) -> list[ForLoop]:
    return [op for op in function.walk() if isinstance(op, ForLoop)]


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
    function = CompiledFunction(Prepared(extract_entry(source, entry), recipe))
    function.prepared.kernel()
    return function


def extract_entry(source: str | builtin.Module, name: str | None) -> func.Func:
    """The entry, in a module of its own with the functions that it reaches."""
    from loopwright.backends.native.facts import Facts

    if not isinstance(source, str | builtin.Module):
        raise UsageError(f"the source must be MLIR text or a module, not {type(source).__name__}")
    if not isinstance(name, str | None):
        raise UsageError(f"the entry must be a function's name, not {type(name).__name__}")
    if isinstance(source, str) and source.endswith(".mlir") and source.split() == [source]:
        raise UsageError(f"the source must be MLIR text, not a file's name: read '{source}' first")
    module = dialects.parse(source) if isinstance(source, str) else source.clone()
    entry = calling.find_entry(module, name)
    reached = Facts(entry).callers
    for op in module.body:
        if op not in reached and not isinstance(op, memref.Global):
            op.erase()
    return entry
