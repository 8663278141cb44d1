"""Between `ssp.instance` and the scheduling library."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from loopwright.dialects import ssp
from loopwright.dialects.base import Memo
from loopwright.dialects.ssp.properties import find_delay, find_integer
from loopwright.ir.attributes import ArrayAttr, IntegerAttr, StringAttr, SymbolRefAttr
from loopwright.ir.builder import Builder
from loopwright.ir.core import Block, Operation, Region, Value
from loopwright.scheduling.problem import (
    Dependence,
    Operator,
    Problem,
    Resource,
    Schedule,
    SchedulingError,
    Task,
    check,
    operator_fault,
)

OCCUPANCY = "loopwright.occupancy"  # on an operator type that is not fully pipelined


class Kind(NamedTuple):
    """The properties that a kind of problem heeds. It ignores the others."""

    repeats: bool = False
    has_resources: bool = False
    has_delays: bool = False


KINDS = {
    "Problem": Kind(),
    "CyclicProblem": Kind(repeats=True),
    "SharedOperatorsProblem": Kind(has_resources=True),
    "ModuloProblem": Kind(repeats=True, has_resources=True),
    "ChainingProblem": Kind(has_delays=True),
    "ChainingCyclicProblem": Kind(repeats=True, has_delays=True),
}


def kind_of(instance: ssp.Instance) -> Kind:
    if instance.kind not in KINDS:
        message = f"unknown kind of problem '{instance.kind}'; the kinds are {', '.join(KINDS)}"
        raise SchedulingError(message, instance.location)
    return KINDS[instance.kind]


def localize(instance: ssp.Instance) -> None:
    """Copy the shared operator and resource types that an instance uses into its own catalogs."""
    operators, resources = (_Localizer(instance, name) for name in ("ssp.library", "ssp.resource"))
    for node in instance.graph.nodes:
        if node.operator:
            node.put(ssp.Property("opr", operators.local(node.operator)))
        if node.resources:
            node.put(ssp.Property("rsrcs", ArrayAttr(tuple(map(resources.local, node.resources)))))


class _Localizer:
    def __init__(self, instance: ssp.Instance, name: str) -> None:
        self.instance = instance
        self.catalog = instance.catalog(name) or Builder.before(instance.graph).add(
            ssp.Catalog(name, regions=[Region([Block()])])
        )
        self.symbols = {entry: entry.symbol for entry in self.catalog.entries}
        self.taken = set(self.symbols.values())
        self.memo: Memo = {}

    def local(self, reference: SymbolRefAttr) -> SymbolRefAttr:
        entry = self.instance.resolve(reference, self.catalog.name, self.memo)
        assert entry, "the instance is verified"
        if entry not in self.symbols:
            names = (f"{entry.symbol}_{n}" if n else entry.symbol for n in count())
            self.symbols[entry] = symbol = next(name for name in names if name not in self.taken)
            self.taken.add(symbol)
            Builder(self.catalog.body).add(entry.clone()).properties["sym_name"] = StringAttr(
                symbol
            )
        return SymbolRefAttr(self.symbols[entry])


def read_problem(
    instance: ssp.Instance, clock_period: float = math.inf, last: str | None = None
) -> Problem:
    """The checked problem of a localized instance. Its tasks are the graph's ops, in order.

    The latency is the start of the op named `last`, which by default is the graph's last.
    """
    kind, nodes = kind_of(instance), instance.graph.nodes
    period = clock_period if kind.has_delays else None
    used = {node.operator.name for node in nodes if node.operator}
    operators = {
        entry.symbol: _operator(instance, entry, period)
        for entry in _entries(instance, "ssp.library")
        if kind.has_delays or entry.symbol in used  # CIRCT checks the others only for delays
    }
    limits = {e.symbol: find_integer(e.listed, "limit") for e in _entries(instance, "ssp.resource")}
    resources = {
        n: Resource(n, limit) for n, limit in limits.items() if limit and kind.has_resources
    }
    tasks = [_task(instance, node, i, operators, resources) for i, node in enumerate(nodes)]

    by_source: dict[Value | str | None, Task] = {}
    for node, task in zip(nodes, tasks, strict=True):
        by_source |= dict.fromkeys([node.label, *node.results], task)
    if last is not None and last not in by_source:
        raise SchedulingError(f"no operation is named @{last}", instance.location)
    dependences = list(_dependences(instance, tasks, by_source))
    last_task = by_source[last] if last is not None else next(reversed(tasks), None)
    problem = Problem(tasks, dependences, kind.repeats, period, last_task, instance.location)
    check(problem)
    return problem


def read_schedule(instance: ssp.Instance, problem: Problem) -> Schedule:
    """The solution that is written in the instance, with gaps where it has them."""
    listed = {t: node.listed for t, node in zip(problem.tasks, instance.graph.nodes, strict=True)}
    return Schedule(
        {task: t for task in listed if (t := find_integer(listed[task], "t")) is not None},
        find_integer(instance.listed, "II") if problem.repeats else None,
        {task: z for task in listed if (z := find_delay(listed[task], "z")) is not None},
    )


def write_schedule(instance: ssp.Instance, problem: Problem, schedule: Schedule) -> None:
    if schedule.ii is not None:
        instance.put(ssp.Property.of("II", schedule.ii))
    for task, node in zip(problem.tasks, instance.graph.nodes, strict=True):
        node.put(ssp.Property.of("t", schedule.starts[task]))
        if task in schedule.offsets:
            node.put(ssp.Property.of("z", schedule.offsets[task]))


def instances(root: Operation) -> list[ssp.Instance]:
    return [op for op in root.walk() if isinstance(op, ssp.Instance)]


def _entries(instance: ssp.Instance, name: str) -> list[ssp.Entry]:
    catalog = instance.catalog(name)
    return catalog.entries if catalog else []


def _operator(instance: ssp.Instance, entry: ssp.Entry, clock_period: float | None) -> Operator:
    name, latency = entry.symbol, find_integer(entry.listed, "latency")
    incoming, outgoing = (find_delay(entry.listed, key) for key in ("incDelay", "outDelay"))
    occupancy = entry.attributes.get(OCCUPANCY, IntegerAttr(1))
    if latency is None:
        raise SchedulingError(f"Operator type '{name}' has no latency", instance.location)
    if clock_period is not None and None in (incoming, outgoing):
        raise SchedulingError(f"Missing delays for operator type '{name}'", instance.location)
    if not isinstance(occupancy, IntegerAttr):
        raise SchedulingError(f"'{OCCUPANCY}' must be an integer", entry.location)
    operator = Operator(name, latency, incoming or 0.0, outgoing or 0.0, occupancy.value)
    if fault := operator_fault(operator, clock_period):
        raise SchedulingError(fault, instance.location)
    return operator


def _task(
    instance: ssp.Instance,
    node: ssp.Node,
    number: int,
    operators: dict[str, Operator],
    resources: dict[str, Resource],
) -> Task:
    if node.operator is None:
        raise SchedulingError("Operation is not linked to an operator type", node.location)
    operator = operators[node.operator.name]
    limited = tuple(resources[each.name] for each in node.resources if each.name in resources)
    if limited and operator.latency == 0:
        subject = f"Operator type '{operator.name}' using limited resource '{limited[0].name}'"
        raise SchedulingError(f"{subject} has zero latency.", instance.location)
    name = f"{operator.name}#{number}" if node.label is None else f"@{node.label}"
    return Task(name, operator, limited, node.location)


def _dependences(
    instance: ssp.Instance, tasks: list[Task], by_source: dict[Value | str | None, Task]
) -> Iterator[Dependence]:
    kind = kind_of(instance)
    for node, target in zip(instance.graph.nodes, tasks, strict=True):
        for written, properties in node.sources():
            source, is_value = by_source[written], isinstance(written, Value)
            distance = (find_integer(properties, "dist") or 0) if kind.repeats else 0
            if distance and is_value and kind.has_delays:
                message = "Def-use dependence cannot have non-zero distance."
                raise SchedulingError(f"{message} See {target.name}", instance.location)
            yield Dependence(source, target, source.operator.latency, distance, is_value)
