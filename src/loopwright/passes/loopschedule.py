"""The passes that make hardware pipelines, and check them."""

from __future__ import annotations

from typing import Literal

from loopwright.dialects.loopschedule import Pipeline
from loopwright.ir.core import Operation
from loopwright.targets.operators import read_library
from loopwright.transforms.loopschedule.banks import Banking
from loopwright.transforms.loopschedule.budget import within_budget
from loopwright.transforms.loopschedule.convert import Options, pipeline_loops
from loopwright.transforms.loopschedule.verify import verify_pipeline

from .context import Context


def convert(
    function: Operation,
    context: Context,
    library: str | None,
    banking: Literal["cyclic", "block"] | None,
    banks: int,
    bank_axis: int,
    **rewrites: bool,
) -> None:
    banked = banking and Banking(banking, banks, bank_axis)
    options = Options(read_library(library), banking=banked, **rewrites)
    for remark in pipeline_loops(function, context.memory_of(function), options):
        context.remark(remark)


def verify(root: Operation, context: Context, library: str | None) -> None:
    hardware = read_library(library)
    for op in root.walk():
        if isinstance(op, Pipeline):
            verify_pipeline(op, within_budget(hardware, op))
