"""Pass pipelines, and their text: `builtin.module(func.func(cse, canonicalize{top-down}))`."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from loopwright.ir.diagnostics import UsageError

from .options import parse_options, split
from .registry import MODULE, PASSES, Pass

ROOT = "builtin.module"
ANY_ANCHOR = "any"


class Invocation(NamedTuple):
    """A pass with a value for each of its options."""

    pass_: Pass
    options: dict[str, Any]


class Nested(NamedTuple):
    """A pipeline to run on each op called `anchor` that lies directly in the current one."""

    anchor: str
    pipeline: Pipeline


Pipeline = list[Invocation | Nested]


def invoke(flag: str, written_options: str = "") -> Invocation:
    if flag not in PASSES:
        raise UsageError.unknown("pass", flag, PASSES)
    pass_ = PASSES[flag]
    values = parse_options(written_options, pass_.options + pass_.ignored, f"pass '{flag}'")
    return Invocation(pass_, {option.keyword: values[option.keyword] for option in pass_.options})


def parse_pipeline(written: str) -> Pipeline:
    """The pipeline for the top-level module, whose own `builtin.module(...)` may be left out."""
    match _parse_list(written, ROOT):
        case [Nested(anchor, pipeline)] if anchor in (ROOT, ANY_ANCHOR):
            return pipeline
        case pipeline:
            return pipeline


def _parse_list(written: str, anchor: str) -> Pipeline:
    return [_parse_element(element, anchor) for element in split(written, ",")]


def _parse_element(written: str, anchor: str) -> Invocation | Nested:
    found = re.fullmatch(r"([\w.-]+)\s*(?:\((.*)\)|\{(.*)\})?", written, re.DOTALL)
    if not found:
        raise UsageError(f"expected 'pass', 'pass{{options}}' or 'op(passes)', not '{written}'")
    name, nested, options = found.groups()
    if nested is not None:
        if name in PASSES:
            raise UsageError(f"the options of a pass go in braces: '{name}{{{nested}}}'")
        return Nested(name, _parse_list(nested, name))
    invocation = invoke(name, options or "")
    if invocation.pass_.anchors == MODULE and anchor not in (ROOT, ANY_ANCHOR):
        raise UsageError(f"pass '{name}' runs on '{ROOT}', so it cannot be nested in '{anchor}'")
    return invocation
