from dataclasses import replace

import pytest

from loopwright.scheduling.problem import (
    Dependence,
    Operator,
    Problem,
    Resource,
    Schedule,
    SchedulingError,
    Task,
)
from loopwright.scheduling.verify import verify

PORT = Resource("port", 1)
LOAD = Task("load", Operator("load", 1, 1.0, 2.0), (PORT,))
ADD = Task("add", Operator("add", 0, 1.5, 1.5))
STORE = Task("store", Operator("store", 1, 1.0, 0.0, occupancy=2), (PORT,))
PROBLEM = Problem(
    [LOAD, ADD, STORE],
    [
        Dependence.of_value(LOAD, ADD),
        Dependence.of_value(ADD, STORE),
        Dependence(STORE, LOAD, 1, distance=2),
    ],
    repeats=True,
    clock_period=5.0,
)
GOOD = Schedule({LOAD: 0, ADD: 1, STORE: 1}, 3, {LOAD: 0.0, ADD: 2.0, STORE: 3.5})


def test_a_good_schedule_passes():
    verify(PROBLEM, GOOD)
    assert PROBLEM.latency(GOOD) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"starts": {LOAD: 0, ADD: 1}}, "has no start time"),
        ({"ii": 0}, "Invalid initiation interval"),
        ({"starts": {LOAD: 0, ADD: 0, STORE: 1}}, "dependence from load to add"),
        ({"starts": {LOAD: 0, ADD: 1, STORE: 7}}, "dependence from store to load"),
        ({"starts": {LOAD: 0, ADD: 1, STORE: 2}}, "'port' is oversubscribed: 2 uses in cycle 0"),
        ({"offsets": {LOAD: 0.0, ADD: 2.0}}, "no non-negative start time in cycle"),
        ({"offsets": {LOAD: 0.0, ADD: 2.0, STORE: 3.0}}, "violated in cycle 1 .* add to store"),
        ({"offsets": {LOAD: 0.0, ADD: 2.0, STORE: 4.5}}, "store ends at 5.5, past the clock"),
    ],
)
def test_each_rule_is_enforced(change, message):
    with pytest.raises(SchedulingError, match=message):
        verify(PROBLEM, replace(GOOD, **change))
