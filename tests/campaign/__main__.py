"""Run a campaign: `PYTHONPATH=tests python -m campaign --programs 20000`."""

import argparse
import os
import sys
import time
from collections import Counter
from dataclasses import replace

from .cases import make_case
from .generate import FAMILIES
from .shrink import shrink
from .worker import Worker


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="campaign", description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0, help="of the first program; the others count up from it")
    add("--programs", type=int, default=1000)
    add("--minutes", type=float, default=float("inf"), help="stop early, after so long")
    add("--route", default="", help="such as native, schedule or optimize/interpreter")
    add("--family", choices=FAMILIES)
    add("--shrink", type=int, default=300, help="how many smaller cases to try for a failure")
    options = parser.parse_args(arguments)
    deadline = time.monotonic() + 60 * options.minutes
    tried, changed, seconds, fired, failures = Counter(), Counter(), Counter(), Counter(), 0
    slowest = 0, options.seed
    with Worker() as worker:
        for seed in range(options.seed, options.seed + options.programs):
            if time.monotonic() > deadline:
                break
            verdict = worker(case := make_case(seed, options.route, options.family))
            route = f"{case.change}/{case.runner}"
            route += f", {case.threads} thread(s)" * (case.runner == "native")
            tried[route] += 1
            changed[route] += bool(verdict.comparisons and verdict.fired)
            seconds[route] += verdict.seconds
            slowest = max(slowest, (verdict.seconds, seed))
            fired.update(verdict.fired)
            if verdict.failure:
                failures += 1
                print(f"seed {seed}: {verdict.kind}", file=sys.stderr, flush=True)
                print(_report(case, verdict, worker, options.shrink), flush=True)
            if tried.total() % 500 == 0:
                print(f"{tried.total()} programs, {failures} failed", file=sys.stderr, flush=True)
    for route, count in sorted(tried.items()):
        print(f"{count:6} {route} ({changed[route]} changed and compared, {seconds[route]:.0f} s)")
    for name, count in sorted(fired.items()):
        print(f"{count:6} {name}")
    print("the slowest took {:.1f} s: seed {}".format(*slowest))
    print(f"{tried.total()} programs from seed {options.seed}, {failures} failed")
    return int(failures > 0)


def _report(case, verdict, worker, attempts):
    if case.steps is None and verdict.steps is not None:
        case = replace(case, steps=tuple(verdict.steps))
    if verdict.kind != "hang" and attempts:
        case = shrink(case, lambda smaller: worker(smaller).kind == verdict.kind, attempts)
        verdict = worker(case)
    return f"FAILED: {verdict.kind}\n{verdict.failure}\n{case}"


if __name__ == "__main__":
    os.environ["LOOPWRIGHT_CACHE"] = "off"
    sys.exit(main())
