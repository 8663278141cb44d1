"""Pictures of problems, in Graphviz's language."""

from __future__ import annotations

from .problem import Problem, Schedule


def to_dot(problem: Problem, schedule: Schedule) -> str:
    """The graph, with whatever start times the schedule has. Dashed edges carry no value."""
    node = {task: f"op{i}" for i, task in enumerate(problem.tasks)}
    lines = [f'label = "II {schedule.ii}"'] if schedule.ii else []
    for task in problem.tasks:
        facts = [task.name, f"latency {task.operator.latency}"]
        facts += [f"uses {resource.name}" for resource in task.resources]
        facts += [f"starts at {schedule.starts[task]}"] if task in schedule.starts else []
        label = "\\n".join(map(_escaped, facts))
        lines.append(f'{node[task]} [shape = box, label = "{label}"]')
    for source, target, _, distance, carries_value in problem.dependences:
        looks = ["style = solid" if carries_value else "style = dashed"]
        looks += [f'label = "distance {distance}"'] if distance else []
        lines.append(f"{node[source]} -> {node[target]} [{', '.join(looks)}]")
    return "digraph G {\n" + "".join(f"  {line}\n" for line in lines) + "}"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
