"""Trying one case: change the program, run it, and compare with the source."""

import random
import re
import time
import traceback
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pass_rows

import loopwright as lw
from loopwright.api.compile import CompiledFunction, extract_entry
from loopwright.api.hardware import Hardware, target
from loopwright.api.prepared import Prepared, Recipe
from loopwright.dialects import parse, verify
from loopwright.optimizer import driver
from loopwright.transforms.schedule import Step

from . import runners
from .cases import CPUS
from .interception import intercepted
from .schedules import random_call

MAX_OPS = 1500  # passes stop here, as unrolling again and again is slow and shows nothing new
MAX_STEPS, MAX_ATTEMPTS = 4, 8

# Rewrites that are neither passes nor steps, by a function that runs only when they fire.
REWRITES = {
    "if-conversion": "transforms.if_conversion:_convert",
    "variables through branches": "transforms.variables:_move_ops",
    "widened indices": "transforms.widen_indices:_version",
    "conditional totals": "transforms.reduction_steps:_nothing",
    "vector loop": "transforms.vectorize.loop:widen_loop",
    "vector wave": "transforms.vectorize.wave:_keep_in_registers",
    "vector totals": "transforms.vectorize.loop:_total",
    "vector branches": "transforms.vectorize.widen:Widener._both_branches",
    "transposed columns": "transforms.vectorize.widen:Widener._columns",
    "strided lanes": "transforms.vectorize.widen:Widener._strided",
    "gather or scatter": "transforms.vectorize.widen:Widener._scattered",
    "shared windows": "transforms.vectorize.windows:_share",
}


class Difference(Exception):
    pass


@dataclass
class Verdict:
    fired: set[str] = field(default_factory=set)
    steps: list | None = None  # the calls that a schedule was made of
    comparisons: int = 0
    seconds: float = 0  # of CPU time
    kind: str | None = None  # of failure; a smaller program must fail in the same way
    failure: str | None = None


def try_case(case):
    verdict, start = Verdict(), time.process_time()

    def note(label, original, *arguments, **keywords):
        verdict.fired.add(f"rewrite {label}")
        return original(*arguments, **keywords)

    try:
        with ExitStack() as stack:
            for label, name in REWRITES.items():
                stack.enter_context(intercepted(name, partial(note, label)))
            _Trial(case, verdict).run()
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        verdict.kind = f"{type(error).__name__} in {place.name}"
        verdict.failure = "".join(traceback.format_exception(error, limit=-6))
    verdict.seconds = time.process_time() - start
    return verdict


class _ForCpu(Prepared):
    def __init__(self, source, recipe, cpu):
        super().__init__(source, recipe)
        self.cpu = cpu

    def options(self):
        return replace(super().options(), cpu=self.cpu)

    def key(self, *purpose):
        return super().key(self.cpu, *purpose)


class _Trial:
    def __init__(self, case, verdict):
        self.case, self.verdict, self.program = case, verdict, case.program
        self.source, self.cpu = parse(case.program.text), CPUS[case.cpu]

    def run(self):
        case, program = self.case, self.program
        if case.runner == "verilog":
            return self.simulate()
        changed = getattr(self, case.change)()
        if isinstance(changed, Prepared) and case.runner != "native":
            changed = changed.function.parent
        if case.runner == "mlir-runner":
            if isinstance(runners.interpreted(self.source, program.arguments(0)), list):
                expected = runners.digest_here(self.source, program)
                self.compare(0, expected, runners.digest_upstream(changed, program))
            return None
        reference = partial(runners.interpreted, self.source)
        if case.is_large:
            reference = partial(runners.natively, lw.compile(self.source, "f", optimize=False))
        if case.runner == "interpreter":
            runner = partial(runners.interpreted, changed)
        else:
            fence = "before" if case.seed % 3 == 0 else "after"
            runner = partial(runners.natively, CompiledFunction(changed), fence=fence)
        for run in range(len(program.runs)):
            self.compare(run, reference(program.arguments(run)), runner(program.arguments(run)))
        return None

    def compare(self, run, expected, actual):
        """If the source fails, so may the changed program, or it may have lost the failing op."""
        if isinstance(expected, Exception):
            return
        if isinstance(actual, Exception):
            raise Difference(f"run {run} fails, though the source does not: {actual}")
        self.verdict.comparisons += 1
        for position, pair in enumerate(zip(expected, actual, strict=True)):
            wanted, got = np.atleast_1d(pair[0]), np.atleast_1d(pair[1])
            wrong = (wanted != got) | (np.signbit(wanted) != np.signbit(got))
            if places := np.argwhere(wrong & ~(np.isnan(wanted) & np.isnan(got))).tolist():
                at = tuple(places[0])
                raise Difference(
                    f"run {run}, output {position} at {at}: {got[at]}, not {wanted[at]}"
                )

    # Each change gives a module or, if it is to run natively or has guards, a prepared function.

    def passes(self):
        module = self.source.clone()
        for row in self.case.steps:
            if len(module.walk()) < MAX_OPS and pass_rows.run(row, module):
                self.verdict.fired.add("pass " + re.sub("{.*?}", "", row).split(",")[-1])
        if self.case.runner != "native":
            return module
        return Prepared(extract_entry(module, "f"), Recipe(self.case.threads, optimize=False))

    def optimize(self):
        if self.case.is_guarded:
            return self.prepared(Recipe(self.case.threads), "optimizer")

        def note(original, *arguments, **keywords):
            self.note(records := original(*arguments, **keywords), "optimizer")
            return records

        module = self.source.clone()
        with intercepted("optimizer.driver:compile_module", note):
            driver.optimize(module, driver.Options(self.cpu, self.case.threads))
        verify(module)
        return module

    def schedule(self):
        entry, draw = extract_entry(self.source, "f"), random.Random(self.case.seed)
        function = CompiledFunction(Prepared(entry, Recipe(self.case.threads))).as_written()
        self.verdict.steps = taken = []
        for name, *arguments in self.case.steps or ():
            with suppress(lw.ScheduleError, lw.UsageError):  # shrinking may have taken its loop
                function = getattr(function, name)(*arguments)
        outline = function.loops if self.case.steps is None else ""
        for _ in range(MAX_ATTEMPTS):
            if len(taken) == MAX_STEPS or not (call := random_call(draw, outline)):
                break
            taken.append(call)
            try:
                function = getattr(function, call[0])(*call[1:])
            except lw.ScheduleError:
                taken.pop()
            else:
                outline = function.loops
        if self.case.steps is None and draw.random() < 0.2:
            taken.append(("optimize",))
            function = function.optimize()
        return self.prepared(function.recipe, "step")

    def prepared(self, recipe, label):
        prepared = _ForCpu(extract_entry(self.source, "f"), recipe, self.cpu)
        self.note(prepared.records(), label)
        verify(prepared.function.parent)
        return prepared

    def note(self, records, label):
        for step in (step for record in records for step in record.steps):
            name = step.transformation.__name__ if isinstance(step, Step) else step.name.lower()
            self.verdict.fired.add(f"{label} {name}")

    def simulate(self):
        function, arguments = extract_entry(self.source, "f"), self.program.arguments(0)
        given = dict(zip(function.body.arguments, arguments, strict=True))
        try:
            hardware = Hardware(function, given, target(), optimize=self.case.threads > 1)
            assert hardware.verilog
        except lw.LoopwrightError as error:
            if "there is no circuit for" in str(error):  # vectors, say, or libm
                return
            raise
        self.verdict.fired.add("circuit")
        actual = runners.simulated(hardware, arguments)
        self.compare(0, runners.interpreted(self.source, self.program.arguments(0)), actual)
