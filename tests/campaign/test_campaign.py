"""A short campaign finds nothing, though it would find a fault, a crash or a hang."""

import os
from dataclasses import replace
from pkgutil import resolve_name

import pytest

from campaign import worker
from campaign.cases import ROUTES, make_case
from campaign.generate import FAMILIES
from campaign.interception import intercepted
from campaign.mutants import CHECKS
from campaign.shrink import shrink
from campaign.trial import try_case
from campaign.worker import Worker


def passing(case):
    verdict = try_case(case)
    assert not verdict.failure, f"{verdict.failure}\n{case}"
    return verdict


@pytest.mark.parametrize("family", FAMILIES)
def test_the_optimizer_changes_each_family_and_keeps_its_results(family):
    verdicts = [passing(make_case(seed, "optimize/interpreter", family)) for seed in range(4)]
    assert any(each.fired and each.comparisons for each in verdicts)


@pytest.mark.parametrize("route", ["/".join(route) for route in ROUTES])
def test_each_route_keeps_results(route):
    seeds = range(100, 125 if "interpreter" in route else 104)
    verdicts = [passing(make_case(seed, route)) for seed in seeds]
    assert any(each.fired and each.comparisons for each in verdicts)


def test_a_wrong_reordering_is_found_and_shrunk():
    with intercepted("transforms.reorder:check_reorder", lambda *_: None):
        cases = (make_case(seed, "schedule/interpreter", "stencil") for seed in range(100))
        verdicts = ((case, try_case(case)) for case in cases)
        case, verdict = next(pair for pair in verdicts if "Difference" in (pair[1].kind or ""))
        case = replace(case, steps=tuple(verdict.steps))
        small = shrink(case, lambda smaller: try_case(smaller).kind == verdict.kind, 40)
    assert len(small.steps) == 1
    assert small.program.text.count("\n") < case.program.text.count("\n")


def _spin(*_):
    while True:
        pass


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("fault", "kind"), [(lambda *_: os._exit(3), "crash with status 3"), (_spin, "hang")]
)
def test_a_crash_or_a_hang_is_a_failure_of_one_case(fault, kind, monkeypatch):
    case = make_case(0, "optimize/interpreter")
    with Worker() as run:
        with monkeypatch.context() as patch, intercepted("optimizer.driver:_prepare", fault):
            patch.setattr(worker, "CPU_SECONDS", 0.3 if kind == "hang" else 30)
            assert run(case).kind == kind
        assert run(case).comparisons


def test_each_check_that_the_mutants_switch_off_exists():
    assert all(callable(resolve_name(f"loopwright.{name}")) for name in CHECKS)
