"""The passes that make hardware pipelines, and check them."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from loopwright.dialects.loopschedule import Pipeline
from loopwright.ir.core import Operation
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.targets.operators import OperatorLibrary, parse_library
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
    options = Options(_read_library(library), banking=banked, **rewrites)
    for remark in pipeline_loops(function, context.memory_of(function), options):
        context.remark(remark)


def verify(root: Operation, context: Context, library: str | None) -> None:
    hardware = _read_library(library)
    for op in root.walk():
        if isinstance(op, Pipeline):
            verify_pipeline(op, within_budget(hardware, op))


def _read_library(path: str | None) -> OperatorLibrary:
    if path is None:
        return OperatorLibrary()
    try:
        return parse_library(Path(path).read_text(encoding="utf-8-sig"), path)
    except OSError as error:
        raise LoopwrightError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LoopwrightError(f"cannot read {path}: it is not UTF-8 text") from None
