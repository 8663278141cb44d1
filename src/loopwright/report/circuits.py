"""The explanation of a function that was made into a circuit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from loopwright.backends.calling import spell_shape
from loopwright.backends.verilog.design import Design
from loopwright.backends.verilog.synthesis import Synthesis
from loopwright.dialects import func
from loopwright.ir.diagnostics import Diagnostic
from loopwright.targets.fpga import Fpga

from .document import Document, Finding, Panel, Section, Table, say, shelf
from .functions import MAX_NESTS, remarks_panel, titled
from .pipelines import report_pipeline


def report_circuit(
    function: func.Func,
    fpga: Fpga,
    design: Design,
    cycles: int | None,
    remarks: Sequence[Diagnostic],
    synthesis: Synthesis | None,
) -> Document:
    """`remarks` are the optimizer's."""
    if cycles is None:
        detail = say("They depend on data, or on an integer argument that was not given.")
        time = Finding("note", say("Its cycles cannot be predicted."), detail)
    else:
        time = Finding("note", say("It takes {} cycles.", cycles))
    findings = [time]
    if synthesis:
        findings.append(Finding("note", say("It uses {}.", str(synthesis))))
    costs = shelf([_operators(design)], [_memories(design)])
    choices = shelf([remarks_panel("The optimizer's choices", remarks)])
    pipelines = [
        report_pipeline(each.location, each.solution, each.length)
        for each in design.pipelines[:MAX_NESTS]
    ]
    machine = f"for an FPGA, with a budget of {fpga.multipliers} multipliers"
    return titled(
        function, machine, [Section(("The circuit",), "", findings, [choices, costs]), *pipelines]
    )


def _operators(design: Design) -> Panel | None:
    rows = [[say("{}", kind), say("{}", count)] for kind, count in sorted(design.operators.items())]
    caption = say("Adders of integers, comparisons and other plain logic are not counted.")
    return Panel("Operators", Table(["Kind", "Units"], rows), caption) if rows else None


def _memories(design: Design) -> Panel | None:
    banks = Counter(ram.memory for ram in design.ram_ports)
    rows = [
        [
            say("{}", memory.name),
            (spell_shape(memory.shape),),
            ("outside" if memory.is_external else "inside",),
            say("{}", count),
            say("{}", count * memory.depth * memory.element.width),
        ]
        for memory, count in banks.items()
    ]
    inside, outside = (design.memory_bits(external=each) for each in (False, True))
    caption = say("{} bits are inside the module, and {} behind its ports.", inside, outside)
    return (
        Panel("Memories", Table(["Name", "Shape", "Place", "Banks", "Bits"], rows), caption)
        if rows
        else None
    )
