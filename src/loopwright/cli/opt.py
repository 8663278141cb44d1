"""`loopwright opt`: MLIR in, passes, MLIR out."""

from __future__ import annotations

import gc
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from loopwright.dialects import read, to_text
from loopwright.dialects.text import collector_paused
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError
from loopwright.passes.context import Context
from loopwright.passes.manager import PassManager, Timings
from loopwright.passes.registry import Pass

from .files import read_source, write_output
from .opt_flags import Request, help_text, parse_arguments

if TYPE_CHECKING:
    from .verify_results import ResultVerifier


def main(argv: list[str]) -> int:
    request = parse_arguments(argv)
    if request.settings["help"]:
        write_output("-", help_text())
        return 0
    return _Driver(request).run()


def _parts(text: str, marker: str | None) -> Iterator[tuple[int, int]]:
    """Where each part between marker lines starts and ends."""
    start = 0
    if marker:
        for line in re.finditer(rf"(?m)^[ \t]*{re.escape(marker)}[ \t\r]*$", text):
            yield start, line.start()
            start = line.end()
    yield start, len(text)


class _Driver:
    def __init__(self, request: Request) -> None:
        self.pipeline = request.pipeline
        self.settings = settings = request.settings
        self.source = read_source(request.input)
        self.timings = Timings()
        self.has_failed = False
        self.verifier: ResultVerifier | None = None
        self.held_back: list[Diagnostic] = []  # to be compared with what the input expects
        report = self.held_back.append if settings["verify-diagnostics"] else self._show
        self.context = Context(
            report, settings["remarks"], settings["pure-unknown-ops"], settings["fast-math"]
        )

    def run(self) -> int:
        settings = self.settings
        parts = _parts(self.source.text, settings["split-input-file"])
        outputs = [self._process(start, end) for start, end in parts]
        if mode := settings["verify-diagnostics"]:
            from .expectations import compare

            for error in compare(self.source, self.held_back, mode == "only-expected"):
                self.has_failed = True
                self._show(error)
        # The parts that worked are worth seeing, but must not take the place of a whole file.
        if not self.has_failed or settings["o"] == "-":
            write_output(settings["o"], f"{settings['output-split-marker']}\n".join(outputs))
        if settings["mlir-timing"]:
            print(self.timings, file=sys.stderr)
        return 1 if self.has_failed else 0

    def _process(self, start: int, end: int) -> str:
        """The output for one part of the input, which is empty if the part has an error."""
        timings, is_open = self.timings, self.settings["allow-unregistered-dialect"]
        manager = PassManager(self.context, timings, self._observe, self.settings["verify-each"])
        try:
            with timings.measure("read"), collector_paused():
                module = read(self.source, start, end, allow_unregistered=is_open)
                gc.freeze()  # and straight back, as old objects: the collector need not search them
                gc.unfreeze()
            if self.settings["verify-results"]:
                from .verify_results import ResultVerifier

                self.verifier = ResultVerifier(module, self._show)
            manager.run(self.pipeline, module)
            with timings.measure("print"):
                return self._to_text(module)
        except LoopwrightError as error:
            self.has_failed |= not self.settings["verify-diagnostics"]
            self.context.report(error.diagnostic)
            return ""

    def _show(self, diagnostic: Diagnostic) -> None:
        print(diagnostic, file=sys.stderr)

    def _observe(self, moment: str, pass_: Pass, op: Operation) -> None:
        flag = f"mlir-print-ir-{moment}"
        if self.settings[f"{flag}-all"] or pass_.flag in self.settings[flag]:
            print(f"// -----// IR Dump {moment.title()} {pass_.flag} //----- //", file=sys.stderr)
            print(self._to_text(op), end="", file=sys.stderr)
        if self.verifier and moment == "after":
            with self.timings.measure("verify results"):
                self.verifier.check(pass_.flag, op)

    def _to_text(self, op: Operation) -> str:
        generic = self.settings["mlir-print-op-generic"]
        is_local = self.settings["mlir-print-local-scope"]
        text = to_text(op, generic=generic, local_scope=is_local, keep_names=self.settings["O"])
        return text if is_local else text + "\n"  # the blank line is mlir-opt's
