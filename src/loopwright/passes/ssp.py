"""The passes on scheduling problems that are written in the ssp dialect."""

from __future__ import annotations

import math
import sys
from typing import Any

from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import Diagnostic, LoopwrightError
from loopwright.scheduling.dot import to_dot
from loopwright.scheduling.solve import asap, solve
from loopwright.scheduling.verify import verify as verify_schedule
from loopwright.transforms import ssp

from .context import Context


def schedule(module: Operation, context: Context, scheduler: str, options: dict[str, Any]) -> None:
    clock_period = options.get("cycle_time")
    for instance in ssp.instances(module):
        if ssp.kind_of(instance).has_delays and clock_period is None:
            message = f"a {instance.kind} needs a clock period: add options=cycle-time=T"
            raise LoopwrightError(message, instance.location)
        ssp.localize(instance)
        problem = ssp.read_problem(instance, clock_period or math.inf, options.get("last_op_name"))
        if scheduler == "asap":
            solution = asap(problem)
        else:
            solution = solve(problem, use_exact=scheduler != "heuristic")
        ssp.write_schedule(instance, problem, solution.schedule)
        context.remark(Diagnostic("remark", f"scheduled with {solution}", instance.location))


def roundtrip(module: Operation, context: Context, check: bool, verify: bool) -> None:
    for instance in ssp.instances(module):
        ssp.kind_of(instance)
        ssp.localize(instance)
        if check or verify:
            problem = ssp.read_problem(instance)
        if verify:
            verify_schedule(problem, ssp.read_schedule(instance, problem))


def print_graphs(module: Operation, context: Context) -> None:
    for instance in ssp.instances(module.clone()):
        ssp.localize(instance)
        problem = ssp.read_problem(instance)
        print(to_dot(problem, ssp.read_schedule(instance, problem)), file=sys.stderr)
