"""What the designer says about its work."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from loopwright.ir.core import Operation, Value
from loopwright.ir.diagnostics import Diagnostic, Location
from loopwright.transforms.limits import TOO_SLOW
from loopwright.transforms.loopschedule.hardware import memory_name

from .model import Design


def on_nest(
    location: Location | None, before: float, after: float, deeds: Sequence[str]
) -> Diagnostic:
    message = f"designed this nest to take about {after:,.0f} cycles instead of {before:,.0f}"
    return Diagnostic("remark", "\n  ".join([message, *dict.fromkeys(deeds)]), location)


def left_alone(location: Location | None, cycles: float | None) -> Diagnostic:
    """With no `cycles`, no design was tried."""
    cause = TOO_SLOW
    if cycles is not None:
        cause = f"no design that is safe would take fewer than its {cycles:,.0f} cycles"
    return Diagnostic("remark", f"left this loop as it is: {cause}", location)


def on_kernel(location: Location | None, design: Design) -> Diagnostic:
    layout = design.layout
    axes = layout.axes
    names = [axes[number].name for number in layout.order]
    copies = [
        f"{axis.name} by {factor}" if number in layout.order else f"{axis.name} fully"
        for number, (axis, factor) in enumerate(zip(axes, layout.factors, strict=True))
        if factor > 1
    ]
    deeds = [f"unrolled {', '.join(copies)}"] if copies else []
    if list(layout.order) != sorted(layout.order):
        deeds.append(f"put the loops in the order {', '.join(names)}")
    if layout.depth > 1:
        deeds.append(f"flattened {', '.join(names[-layout.depth :])} into one pipeline")
    if layout.slides:
        deeds.append(f"passed values along {names[-1]} in registers")
    done = "; ".join(deeds) or f"kept what does not change with {names[-1]} in registers"
    return Diagnostic("remark", f"{done}; aiming at II {design.ii}", location)


def on_banks(function: Operation, counts: Mapping[Value, Sequence[int]]) -> list[Diagnostic]:
    return [
        Diagnostic(
            "remark",
            f"split {memory_name(whole)} into {' x '.join(map(str, along))} cyclic banks",
            (whole.op or function).location,
        )
        for whole, along in counts.items()
    ]
