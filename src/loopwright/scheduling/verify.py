"""Checks a schedule against the definition of its problem. It shares no code with the solvers."""

from __future__ import annotations

from loopwright.ir.diagnostics import note

from .problem import Dependence, Problem, Resource, Schedule, SchedulingError, Task, exceeds


def verify(problem: Problem, schedule: Schedule) -> None:
    """Raise a SchedulingError unless `schedule` solves `problem`, which has passed `check`."""
    for task in problem.tasks:
        if schedule.starts.get(task, -1) < 0:
            raise SchedulingError("Operation has no start time", task.location)
    if problem.repeats and (schedule.ii or 0) < 1:
        raise problem.error("Invalid initiation interval: it must be at least 1")
    for dependence in problem.dependences:
        _verify_precedence(problem, schedule, dependence)
    for resource, users in problem.users().items():
        _verify_use(problem, schedule, resource, users)
    if problem.clock_period is not None:
        for task in problem.tasks:
            _verify_offset(schedule, task, problem.clock_period)
        for dependence in problem.dependences:
            if dependence.carries_value and schedule.slack(dependence) == 0:
                _verify_chain(problem, schedule, dependence)


def _verify_precedence(problem: Problem, schedule: Schedule, dependence: Dependence) -> None:
    if (slack := schedule.slack(dependence)) >= 0:
        return
    source, target = dependence.source, dependence.target
    start = schedule.starts[target]
    earlier = f", {dependence.distance} iteration(s) earlier" if dependence.distance else ""
    raise problem.error(
        f"Precedence violated for dependence from {source.name} to {target.name}",
        note(f"{source.name} starts in cycle {schedule.starts[source]}{earlier}", source.location),
        note(
            f"{target.name} starts in cycle {start}, not {start - slack} or later", target.location
        ),
    )


def _verify_use(
    problem: Problem, schedule: Schedule, resource: Resource, users: list[Task]
) -> None:
    ii = schedule.ii if problem.repeats else None
    holders: dict[int, list[Task]] = {}
    for task in users:
        start = schedule.starts[task]
        for cycle in range(start, start + task.operator.occupancy):
            holders.setdefault(cycle % ii if ii else cycle, []).append(task)
    for cycle, tasks in holders.items():
        if len(tasks) > resource.limit:
            raise problem.error(
                f"Resource type '{resource.name}' is oversubscribed: {len(tasks)} uses in cycle "
                f"{cycle}{f' modulo {ii}' if ii else ''}, with a limit of {resource.limit}",
                *(
                    note(f"{t.name} starts in cycle {schedule.starts[t]}", t.location)
                    for t in tasks
                ),
            )


def _verify_offset(schedule: Schedule, task: Task, clock_period: float) -> None:
    offset = schedule.offsets.get(task, -1)
    if not offset >= 0:
        raise SchedulingError("Operation has no non-negative start time in cycle", task.location)
    if exceeds(end := offset + task.operator.incoming_delay, clock_period):
        message = f"{task.name} ends at {end:g}, past the clock period of {clock_period:g}"
        raise SchedulingError(message, task.location)


def _verify_chain(problem: Problem, schedule: Schedule, dependence: Dependence) -> None:
    source, target = dependence.source, dependence.target
    ready = source.operator.outgoing_delay
    if source.operator.latency == 0:
        ready += schedule.offsets[source]
    if exceeds(ready, schedule.offsets[target]):
        raise problem.error(
            f"Precedence violated in cycle {schedule.starts[target]} "
            f"for dependence from {source.name} to {target.name}",
            note(f"the result of {source.name} settles at {ready:g}", source.location),
            note(f"{target.name} starts at {schedule.offsets[target]:g}", target.location),
        )
