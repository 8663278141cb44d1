import math
import random
from itertools import count, product

import pytest

from loopwright.scheduling import heuristic
from loopwright.scheduling.bounds import RecurrenceBound, ResourceBound
from loopwright.scheduling.chaining import with_offsets
from loopwright.scheduling.problem import (
    Dependence,
    Operator,
    Problem,
    Resource,
    Schedule,
    SchedulingError,
    Task,
)
from loopwright.scheduling.solve import asap, solve
from loopwright.scheduling.verify import verify

PORT = Resource("port", 1)
reads = Dependence.of_value


def task(name, latency=1, *resources, delay=0.0, occupancy=1):
    return Task(name, Operator(name, latency, delay, delay, occupancy), resources)


def random_problem(rng, size, max_latency=3):
    """Of any of the six kinds, or a mixture, with operators that may block and share."""
    repeats, period = rng.random() < 0.75, rng.choice([None, None, 4.0])
    resources = [Resource(f"r{i}", rng.choice([1, 1, 2])) for i in range(rng.choice([0, 1, 2, 2]))]
    tasks = [
        task(
            f"t{i}",
            rng.randint(0, max_latency),
            *(resource for resource in resources if rng.random() < 0.6),
            delay=rng.choice([0.0, 1.5, 2.5]),
            occupancy=rng.choice([1, 1, 1, 2, 3]),
        )
        for i in range(size)
    ]
    dependences = []
    for _ in range(rng.randint(0, 2 * size)):
        i, j = rng.randrange(size), rng.randrange(size)
        if i < j or repeats:
            distance = rng.choice([0, 0, 0, 1] if i < j else [1, 1, 2]) if repeats else 0
            ordering = Dependence(tasks[i], tasks[j], rng.randint(0, max_latency), distance)
            dependences.append(rng.choice([ordering, reads(tasks[i], tasks[j], distance)]))
    last = rng.choice([None, *tasks])
    rng.shuffle(tasks)
    return Problem(tasks, dependences, repeats, period, last)


def is_valid(problem, schedule):
    if any(schedule.slack(dependence) < 0 for dependence in problem.dependences):
        return False
    try:
        verify(problem, with_offsets(problem, schedule))
    except SchedulingError:
        return False
    return True


def brute_force(problem, horizon):
    """The least interval, and then latency, of all schedules that start within the horizon."""
    for ii in count(1) if problem.repeats else [None]:
        all_starts = product(range(horizon), repeat=len(problem.tasks))
        schedules = (
            Schedule(dict(zip(problem.tasks, starts, strict=True)), ii)
            for starts in all_starts
            if min(starts) == 0
        )
        if latencies := [problem.latency(each) for each in schedules if is_valid(problem, each)]:
            return ii, min(latencies)
    raise AssertionError("the horizon is too short")


def assert_as_good_as_brute_force(problem):
    solution = solve(problem)
    horizon = max(solution.schedule.starts.values()) + 4
    assert solution.is_optimal
    assert (solution.schedule.ii, solution.latency) == brute_force(problem, horizon)


@pytest.mark.parametrize("seed", range(80))
def test_small_problems_are_solved_as_well_as_by_brute_force(seed):
    rng = random.Random(seed)
    assert_as_good_as_brute_force(random_problem(rng, rng.randint(1, 4), max_latency=2))


@pytest.mark.parametrize("seed", range(40))
def test_the_exact_solver_makes_up_for_a_heuristic_that_gives_up(seed, monkeypatch):
    def one_at_a_time(graph, ii):
        if ii < 8 * len(graph.nodes):
            return None
        return {node: 4 * node for node in graph.nodes}

    monkeypatch.setattr(heuristic, "place", one_at_a_time)
    assert_as_good_as_brute_force(random_problem(random.Random(seed), 3, max_latency=2))


@pytest.mark.parametrize("seed", range(40))
def test_larger_problems_get_valid_schedules_from_the_heuristic_alone(seed):
    problem = random_problem(random.Random(seed), 40)
    assert is_valid(problem, solve(problem, use_exact=False).schedule)


def test_a_thousand_tasks_are_scheduled():
    rng = random.Random(0)
    ports = [Resource(f"port{i}", 1 + i % 2) for i in range(8)]
    tasks = [task(f"t{i}", rng.randint(1, 4), *rng.sample(ports, i % 2)) for i in range(1000)]
    dependences = [reads(rng.choice(tasks[:i][-30:]), tasks[i]) for i in range(1, 1000)]
    dependences += [reads(tasks[i + 40], tasks[i], 1) for i in range(0, 950, 10)]
    problem = Problem(tasks, dependences, repeats=True)
    solution = solve(problem)
    assert is_valid(problem, solution.schedule)
    assert solution.is_ii_optimal


def test_a_result_names_the_recurrence_that_bounds_it():
    load, multiply, store = task("load", 1, PORT), task("multiply", 3), task("store", 1, PORT)
    dependences = [reads(load, multiply), reads(multiply, store), Dependence(store, load, 1, 2)]
    solution = solve(Problem([load, multiply, store], dependences, repeats=True))
    assert solution.bound == RecurrenceBound((load, multiply, store), latency=5, distance=2)
    assert str(solution) == (
        "II 3 (optimal), latency 5 (optimal); "
        "the recurrence load -> multiply -> store -> load (latency 5, distance 2) needs II 3"
    )


def test_an_operator_that_is_not_pipelined_holds_its_resource():
    divider = Resource("divider", 2)
    tasks = [task(name, 8, divider, occupancy=8) for name in "abc"]
    solution = solve(Problem(tasks, [], repeats=True))
    assert (solution.schedule.ii, solution.bound) == (12, ResourceBound(divider, demand=24))


def test_an_interval_above_the_bounds_is_optimal_only_once_proved():
    first, second = task("first", 2, PORT), task("second", 2, PORT)
    problem = Problem([first, second], [reads(first, second), reads(second, first, 2)], True)
    guess, proof = solve(problem, use_exact=False), solve(problem)
    assert (guess.bound.ii, guess.schedule.ii, guess.is_ii_optimal) == (2, 3, False)
    assert (proof.schedule.ii, proof.is_ii_optimal) == (3, True)


def test_a_chain_may_not_outlast_the_clock_even_across_iterations():
    adders = [task(name, 0, delay=2.0) for name in "abc"]
    dependences = [*map(reads, adders, adders[1:]), reads(adders[-1], adders[0], 1)]
    assert solve(Problem(adders, dependences, True, clock_period=6.0)).schedule.ii == 1
    assert solve(Problem(adders, dependences, True, clock_period=3.0)).schedule.ii == 3


def test_huge_latencies_cost_no_more_than_small_ones():
    first, second = task("first", 10**15, PORT), task("second", 10**15, PORT)
    problem = Problem([first, second], [reads(first, second), reads(second, first, 2)], True)
    assert solve(problem).schedule.ii == 10**15 + 1


def test_an_infeasible_problem_names_its_cycle():
    a, b, c = map(task, "abc")
    with pytest.raises(SchedulingError, match="infeasible: dependence cycle detected: b -> c -> b"):
        solve(Problem([a, b, c], [reads(a, b), reads(b, c), reads(c, b)], repeats=True))


def test_asap_refuses_limited_resources():
    with pytest.raises(SchedulingError, match="cannot respect the limit of 'port'"):
        asap(Problem([task("load", 1, PORT)], []))


A, B = task("a"), task("b")


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (Problem([A, A], []), "listed twice"),
        (Problem([A], [], last=B), "the last task, b, is not in the problem"),
        (Problem([A], [], clock_period=math.nan), "must be positive"),
        (Problem([task("a", -1)], []), "negative latency"),
        (Problem([task("a", occupancy=0)], []), "occupancy from 1"),
        (Problem([task("a", delay=3.0)], [], clock_period=2.0), "exceed maximum cycle time 2"),
        (Problem([task("a", 1, Resource("r", 0))], []), "limit of at least 1"),
        (Problem([task("a", 1, PORT, PORT)], []), "lists a resource twice"),
        (Problem([A], [reads(A, B)]), "names a task that is not in the problem"),
        (Problem([A, B], [reads(A, B, 1)]), "does not repeat"),
        (Problem([A, B], [reads(A, B, -1)], repeats=True), "negative latency or distance"),
    ],
)
def test_a_senseless_problem_is_refused(problem, message):
    with pytest.raises(SchedulingError, match=message):
        solve(problem)
