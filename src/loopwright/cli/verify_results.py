"""`opt --verify-results`: runs the functions before and after each pass."""

from __future__ import annotations

from collections.abc import Callable

from loopwright.api.equivalence import compare_versions, functions_of
from loopwright.dialects import builtin, func, to_text
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic

Path = tuple[str, ...]


class ResultVerifier:
    """Follows one module through a pipeline."""

    def __init__(self, module: builtin.Module, report: Callable[[Diagnostic], None]) -> None:
        self._module = module
        self._report = report
        self._before = functions_of(module.clone())
        self._texts = {path: to_text(function) for path, function in self._before.items()}
        self._warned: set[Path] = set()
        if not self._before:
            report(Diagnostic("warning", "there is no func.func to check", module.location))

    def check(self, flag: str, op: Operation) -> None:
        """Raise an error if the pass that has just run on `op` changed a result."""
        functions, inside = functions_of(self._module), set(op.walk())
        texts = {path: to_text(each) for path, each in functions.items() if each in inside}
        changed = [path for path in texts if self._texts.get(path, texts[path]) != texts[path]]
        if not changed:
            return
        for path in _with_callers(changed, functions):
            if path not in self._before:
                continue
            found = compare_versions(self._before[path], functions[path], "before the pass")
            if found.difference:
                raise found.error(f"the pass '{flag}' changed what @{path[-1]} does")
            if found.obstacle and path not in self._warned:
                self._warned.add(path)
                self._report(found.warning())
        self._before = functions_of(self._module.clone())
        self._texts |= texts


def _with_callers(changed: list[Path], functions: dict[Path, func.Func]) -> list[Path]:
    """A caller may give a function what made-up inputs never do, such as views that overlap."""
    callers: dict[Path, list[Path]] = {}
    for path, function in functions.items():
        for op in function.walk():
            if isinstance(op, func.Call | func.Constant):
                callee = op.callee if isinstance(op, func.Call) else op.symbol
                callers.setdefault((*path[:-1], callee), []).append(path)
    found = list(changed)
    for path in found:
        found += [each for each in dict.fromkeys(callers.get(path, ())) if each not in found]
    return found
