"""Operator libraries: what each op costs in hardware, and how much hardware there is."""

from __future__ import annotations

import math
import sys
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from loopwright.ir.diagnostics import LoopwrightError

MAX_COUNT = 1024

# By latency, the mnemonics of arith, math and memory ops. The figures that CIRCT has are CIRCT's.
_DEFAULT_LATENCIES = {
    0: """
        addi subi addui_extended andi ori xori shli shrsi shrui cmpi select
        maxsi maxui minsi minui absi ctlz cttz ctpop
        extsi extui trunci index_cast index_castui bitcast
        sitofp uitofp fptosi fptoui extf truncf
        negf absf copysign cmpf clampf maximumf minimumf maxnumf minnumf
        isfinite isinf isnan isnormal
    """,
    1: "load store",
    2: "ceil floor round roundeven trunc",
    3: "muli mulsi_extended mului_extended",
    4: "addf subf mulf scaling_extf scaling_truncf",
    8: "fma",
    16: "divsi divui remsi remui ceildivsi ceildivui floordivsi divf sqrt rsqrt",
    32: """
        remf cbrt exp exp2 expm1 log log2 log10 log1p erf erfc powf fpowi ipowi
        sin cos tan sincos asin acos atan atan2 sinh cosh tanh asinh acosh atanh
    """,
}


class Circuit(NamedTuple):
    """The hardware for one kind of op."""

    latency: int
    incoming_delay: float = 0.0
    outgoing_delay: float = 0.0
    occupancy: int = 1  # the cycles until it takes new operands
    uses: tuple[str, ...] = ()  # the library's resources that it holds so long


def _default_circuits() -> dict[str, Circuit]:
    return {
        mnemonic: Circuit(latency)
        for latency, mnemonics in _DEFAULT_LATENCIES.items()
        for mnemonic in mnemonics.split()
    }


@dataclass(frozen=True)
class OperatorLibrary:
    """By default operators are fully pipelined and unlimited in number, and take no delay."""

    circuits: Mapping[str, Circuit] = field(default_factory=_default_circuits)  # by mnemonic
    resources: Mapping[str, int] = field(default_factory=dict)  # how many there are of each
    ports: int = 1  # of each memory, or each bank of one
    clock_period: float | None = None


def read_library(path: str | None) -> OperatorLibrary:
    """One that we ship, such as `ecp5`, or that of a file, or without either the default."""
    if path is None:
        return OperatorLibrary()
    shipped = {file.stem: file for file in (Path(__file__).parent / "libraries").glob("*.toml")}
    try:
        return parse_library(shipped.get(path, Path(path)).read_text(encoding="utf-8-sig"), path)
    except OSError as error:
        raise LoopwrightError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LoopwrightError(f"cannot read {path}: it is not UTF-8 text") from None


def parse_library(text: str, name: str = "<library>") -> OperatorLibrary:
    """The default library with the changes that a TOML text makes. Messages call it `name`."""
    try:
        top = _Table(tomllib.loads(text), name)
    except (ValueError, RecursionError) as error:
        raise LoopwrightError(f"{name}: {error}") from None
    top.allow("clock_period", "ports", "resources", "operators")
    clock_period = top.time("clock_period", math.inf)
    if clock_period == 0:
        raise top.error("clock_period", "must be positive")
    shared = top.table("resources")
    resources = {key: shared.integer(key, 1, least=1) for key in shared.entries}

    circuits, operators = _default_circuits(), top.table("operators")
    operators.allow(*circuits)
    for mnemonic in operators.entries:
        entry = operators.table(mnemonic)
        circuit = _circuit(entry, circuits[mnemonic], shared.entries, clock_period)
        if "limit" in entry.entries:
            if mnemonic in shared.entries:
                raise entry.error("limit", f"clashes with 'resources.{mnemonic}'")
            resources[mnemonic] = entry.integer("limit", 1, least=1)
            circuit = circuit._replace(uses=(mnemonic, *circuit.uses))
        circuits[mnemonic] = circuit
    period = None if clock_period == math.inf else clock_period
    return OperatorLibrary(circuits, resources, top.integer("ports", 1, least=1), period)


def _circuit(
    entry: _Table, default: Circuit, resources: Collection[str], clock_period: float
) -> Circuit:
    entry.allow(
        "latency", "delay", "incoming_delay", "outgoing_delay", "occupancy", "limit", "uses"
    )
    latency = entry.integer("latency", default.latency, least=0)
    both = entry.time("delay", 0.0, clock_period)
    incoming = entry.time("incoming_delay", both, clock_period)
    outgoing = entry.time("outgoing_delay", both, clock_period)
    if latency == 0 and incoming != outgoing:
        key = "outgoing_delay" if "outgoing_delay" in entry.entries else "incoming_delay"
        raise entry.error(key, "does not apply at latency 0, where there is one 'delay'")
    uses = entry.entries.get("uses", [])
    if not (isinstance(uses, list) and all(isinstance(u, str) and u in resources for u in uses)):
        raise entry.error("uses", f"must be a list of keys of [resources], not {uses!r}")
    occupancy = entry.integer("occupancy", 1, least=1)
    return Circuit(latency, incoming, outgoing, occupancy, tuple(dict.fromkeys(uses)))


class _Table(NamedTuple):
    """A table of the file, which knows its own key so that a message can spell it."""

    entries: Mapping[str, Any]
    file: str
    prefix: str = ""

    def error(self, key: str, fault: str) -> LoopwrightError:
        return LoopwrightError(f"{self.file}: '{self.prefix}{key}' {fault}")

    def allow(self, *keys: str) -> None:
        for key in self.entries:
            if key not in keys:
                near = get_close_matches(key, keys, n=1)
                hint = f"did you mean '{near[0]}'?" if near else f"the keys are {', '.join(keys)}"
                raise self.error(key, f"is not a key; {hint}")

    def table(self, key: str) -> _Table:
        if not isinstance(entries := self.entries.get(key, {}), dict):
            raise self.error(key, f"must be a table, not {entries!r}")
        return _Table(entries, self.file, f"{self.prefix}{key}.")

    def integer(self, key: str, default: int, least: int) -> int:
        value = self.entries.get(key, default)
        if type(value) is not int or not least <= value <= MAX_COUNT:
            raise self.error(key, f"must be an integer from {least} to {MAX_COUNT}, not {value!r}")
        return value

    def time(self, key: str, default: float, clock_period: float = math.inf) -> float:
        if key not in self.entries:
            return default
        value = self.entries[key]
        if type(value) not in (int, float) or not 0 <= value <= sys.float_info.max:
            raise self.error(key, f"must be a number that is not negative, not {value!r}")
        if value > clock_period:
            raise self.error(key, f"is longer than the clock period of {clock_period:g}")
        return float(value)
