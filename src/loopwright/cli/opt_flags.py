"""The command line of `loopwright opt`, read by mlir-opt's rules.

argparse cannot do it: every flag takes one dash or two, passes run in the order of their flags,
and a flag with an optional value never takes the next word.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from loopwright.ir.diagnostics import UsageError
from loopwright.passes.options import BOOLEAN, Option, choice, list_of, text
from loopwright.passes.pipeline import Invocation, Pipeline, invoke, parse_pipeline
from loopwright.passes.registry import LIBRARY, MULTIPLIERS, PASSES, TARGET, THREADS

SPLIT_MARKER = "// -----"


def _switch(name: str, summary: str, default: bool = False) -> Option:
    return Option(name, BOOLEAN, default, summary)


_PASS_NAMES = list_of(choice(*PASSES)._replace(placeholder="PASS"))

_SECTIONS = {
    "input and output": (
        Option("o", text("FILE"), "-", "where to write; a failed run leaves the file as it was"),
        _switch("allow-unregistered-dialect", "accept unknown ops, in generic form"),
        Option(
            "split-input-file",
            text("MARKER", implied=SPLIT_MARKER),
            summary=f"treat the parts between lines '{SPLIT_MARKER}' as separate inputs",
        ),
        Option("output-split-marker", text("MARKER"), SPLIT_MARKER, "the line between outputs"),
        _switch("mlir-print-op-generic", "print every op in generic form"),
        _switch("mlir-print-local-scope", "print maps and sets in place, without aliases"),
    ),
    "what to run": (
        _switch("O", "run the optimizer, at this place among the passes"),
        THREADS._replace(summary="the number of threads that -O optimizes for (default 1)"),
        TARGET._replace(summary="what -O optimizes for: cpu (the default) or fpga"),
        MULTIPLIERS._replace(summary="the budget of -O --target fpga (default 32)"),
        LIBRARY._replace(summary="the operator library of -O --target fpga, in TOML"),
        Option("pass-pipeline", text("PIPELINE"), summary="as in builtin.module(func.func(cse))"),
        _switch("fast-math", "allow reordered sums and approximate functions; results may change"),
        _switch("pure-unknown-ops", "take unknown ops to touch no memory"),
    ),
    "checking and watching": (
        _switch("remarks", "say what was done to each loop, or why it was skipped"),
        _switch("verify-each", "verify after each pass; on unless =false", default=True),
        _switch("verify-results", "run each function before and after each pass, and compare"),
        Option(
            "verify-diagnostics",
            choice("all", "only-expected", implied="all"),
            summary="compare diagnostics with the input's expected-* comments",
        ),
        _switch("mlir-print-ir-before-all", "print the IR before each pass, to standard error"),
        _switch("mlir-print-ir-after-all", "print the IR after each pass, to standard error"),
        Option("mlir-print-ir-before", _PASS_NAMES, (), "print the IR before these passes"),
        Option("mlir-print-ir-after", _PASS_NAMES, (), "print the IR after these passes"),
        _switch("mlir-timing", "print the time that each pass took, to standard error"),
        _switch("help", "print this text"),
    ),
    "accepted for mlir-opt's sake, and without effect": (
        _switch("mlir-disable-threading", ""),
        _switch("mlir-print-op-on-diagnostic", ""),
        _switch("mlir-print-stacktrace-on-diagnostic", ""),
        _switch("mlir-print-assume-verified", ""),
        Option("mlir-timing-display", choice("list", "tree")),
    ),
}
_OPTIONS = {option.name: option for section in _SECTIONS.values() for option in section}
_OPTIONS |= {"h": _OPTIONS["help"], "p": _OPTIONS["pass-pipeline"]}

_USAGE = """\
usage: loopwright opt [FILE] [PASS FLAGS] [-O] [-o OUT]

Reads MLIR from FILE or standard input, runs passes in the order given, and prints the result.
A flag takes one dash or two. A pass takes its options as --pass="name=value name=value".

examples:
  loopwright opt -O --remarks examples/matmul.mlir
  loopwright opt examples/dot.mlir --affine-loop-unroll="unroll-factor=8" --verify-results"""


class Request(NamedTuple):
    input: str
    pipeline: Pipeline
    settings: dict[str, Any]  # the value of each flag that is not a pass, by its name


def parse_arguments(argv: list[str]) -> Request:
    settings = {option.name: option.default for option in _OPTIONS.values()}
    inputs: list[str] = []
    pipeline: Pipeline = []
    optimizer = Invocation(PASSES["optimize"], {})
    words = iter(argv)
    for word in words:
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        if word == "--":
            inputs += words
        elif word == "-" or not word.startswith("-"):
            inputs.append(word)
        elif name in PASSES:
            pipeline.append(invoke(name, value))
        elif option := _OPTIONS.get(name):
            takes_next_word = not equals and option.kind.implied is None
            given = next(words, None) if takes_next_word else value if equals else None
            setting = settings[option.name] = option.parse(given, "opt")
            if option.name == "pass-pipeline":
                pipeline += parse_pipeline(setting)
            elif name == "O" and setting:
                pipeline.append(optimizer)
        else:
            raise UsageError.unknown("flag", f"--{name}", map(_dashed, [*_OPTIONS, *PASSES]))
    if len(inputs) > 1:
        raise UsageError(f"opt reads one file, but was given '{inputs[0]}' and '{inputs[1]}'")
    if settings["target"] == "fpga" and not settings["O"]:
        raise UsageError("--target fpga goes only with -O")
    for name in ("multipliers", "library") if settings["target"] != "fpga" else ():
        if settings[name]:
            raise UsageError(f"--{name} goes only with --target fpga")
    for option in THREADS, TARGET, MULTIPLIERS, LIBRARY:  # known only now: they may come after -O
        optimizer.options[option.name] = settings[option.name]
    if settings["fast-math"]:
        pipeline.insert(0, invoke("allow-fast-math"))
    return Request(inputs[0] if inputs else "-", pipeline, settings)


def help_text() -> str:
    sections = {
        title: [(_dashed(option.synopsis), option.summary) for option in options]
        for title, options in _SECTIONS.items()
    }
    sections["passes"] = list(_pass_rows())
    paragraphs = [
        "\n".join([f"{title}:", *(_row(*row) for row in rows)]) for title, rows in sections.items()
    ]
    return "\n\n".join([_USAGE, *paragraphs]) + "\n"


def _pass_rows() -> Iterable[tuple[str, str]]:
    for pass_ in PASSES.values():
        yield _dashed(pass_.flag), pass_.summary
        for option in pass_.options:
            default = f" (default {_as_typed(option.default)})" if option.default else ""
            yield f"    {option.synopsis}", option.summary + default


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _row(synopsis: str, summary: str, width: int = 32) -> str:
    if summary and len(synopsis) >= width:
        return f"  {synopsis}\n{_row('', summary)}"
    return f"  {synopsis:<{width}}{summary}".rstrip()


def _dashed(synopsis: str) -> str:
    is_letter = len(synopsis.partition("=")[0]) == 1
    return f"-{synopsis.replace('=', ' ')}" if is_letter else f"--{synopsis}"
