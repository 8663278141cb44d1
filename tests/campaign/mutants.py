"""Switch off each legality check in turn, and show a test that then fails.

    PYTHONPATH=tests python -m campaign.mutants [--only TEXT] [TESTS ...]

One run of the tests notes which of them see each check say no. Only those can catch its mutant,
so only those run again, the quickest first.
"""

import argparse
import multiprocessing
import os
import signal
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import pytest

from .interception import intercepted

TESTS = ["tests/analysis", "tests/transforms", "tests/passes", "tests/optimizer"]
CPU_SECONDS = 60  # for one mutant
MAX_TESTS = 12

# These give a refusal, or else None.
REFUSING = """
    coalesce:check_threading coalesce:check_nesting copies.overlap:_check_tags
    copies.overlap:_check_memory copies.place:check_copy copies.place:_check_region
    expand:check_expand hoist:_check_once jam_plan:check_jam multi_buffer:check_multi_buffer
    multi_buffer:check_confined new_order:_check_dependences normalize:check_normalize
    pack:check_pack parametric_tile:check_tiling parametric_tile:_check_range peel:_check_peel
    pipelining.check:check_stack pipelining.check:_check_memory
    pipelining.check:_check_values processors:check_mapping remainder:check_step
    reorder:check_reorder reorder:check_independent vectorize.choose:_check_memory
    vectorize.lanes:check_lanes wavefront:_obstacle
"""
# These allow a rewrite by saying True, and those after them by saying False.
ALLOWING = """
    hoist:are_invariant hoist:_is_harmless if_conversion:_is_in_range reorder:_is_one_total
    split.cut:_is_far_from_limits unwrap:_is_natural vectorize.columns:_may_join
    vectorize.lanes:is_vector_element vectorize.wave:_is_plain wavefront:_is_row_and_column
    vectorize.widen:Widener._all_lanes_are_in_range
"""
FORBIDDING = """
    expand:may_be_read_later pipelining.iterations:may_wrap
"""
# Each check, with the answer that lets all pass
CHECKS = {
    **{f"transforms.{name}": None for name in REFUSING.split()},
    **{f"transforms.{name}": True for name in ALLOWING.split()},
    **{f"transforms.{name}": False for name in FORBIDDING.split()},
    "analysis.alias:MemoryModel.may_alias": False,
    "analysis.alias:_may_overlap": False,
    "analysis.alias:_strides_nest": True,
    "analysis.accumulation:accumulate_alike": True,
    "analysis.domain:Facts.proves": True,
    "analysis.domain:Facts.runs_once_at_least": True,
    "analysis.elements:Elements.may_meet": False,
    "analysis.statement:Access.may_alias": False,
}


class Witnesses:
    """A pytest plugin that notes, for each check, the passing tests in which it said no."""

    def __init__(self):
        self.tests, self.objected, self.start = defaultdict(list), set(), 0

    def watch(self, name, original, *arguments, **keywords):
        answer = original(*arguments, **keywords)
        if bool(answer) != bool(CHECKS[name]):
            self.objected.add(name)
        return answer

    def pytest_runtest_call(self):
        self.objected, self.start = set(), time.process_time()

    def pytest_runtest_logreport(self, report):
        for name in self.objected if report.when == "call" and report.passed else ():
            self.tests[name].append((time.process_time() - self.start, report.nodeid))


class FirstFailure:
    test = None

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.test = report.nodeid


def find_witnesses(names, tests):
    plugin = Witnesses()
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(intercepted(name, partial(plugin.watch, name)))
        pytest.main(tests, [plugin])
    return {name: [test for _, test in sorted(plugin.tests[name])] for name in names}


def find_catcher(name, tests):
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    plugin = FirstFailure()
    with intercepted(name, lambda *_, **__: CHECKS[name]):
        pytest.main(["-x", "--tb=no", *tests[:MAX_TESTS]], [plugin])
    return plugin.test


def _in_child(function, *arguments):
    """In silence. Raises EOFError if the child dies."""

    def run():
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        far_end.send(function(*arguments))

    context = multiprocessing.get_context("fork")
    near_end, far_end = context.Pipe()
    child = context.Process(target=run)
    child.start()
    far_end.close()
    try:
        return near_end.recv()
    finally:
        child.join()


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="campaign.mutants", description=__doc__.split("\n")[0])
    parser.add_argument("--only", action="append", help="the checks whose names hold this")
    parser.add_argument("tests", nargs="*", default=TESTS)
    options = parser.parse_args(arguments)
    names = [name for name in CHECKS if any(text in name for text in options.only or [""])]
    survivors = 0
    for name, tests in _in_child(find_witnesses, names, options.tests).items():
        try:
            catcher = tests and _in_child(find_catcher, name, tests)
        except EOFError:
            catcher = "a crash or a hang of the tests"
        survivors += not catcher
        outcome = f"caught by {catcher}" if catcher else f"SURVIVES {len(tests[:MAX_TESTS])} tests"
        print(f"{name}: {outcome}", flush=True)
    print(f"{len(names) - survivors} of {len(names)} checks cannot be switched off unnoticed")
    return int(survivors > 0)


if __name__ == "__main__":
    sys.exit(main())
