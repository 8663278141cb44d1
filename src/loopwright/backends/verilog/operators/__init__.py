"""The circuits for ops that take more than an expression: one Verilog module a file, beside this.

Every unit has a port `clk`, takes new operands in each cycle, and gives their results exactly its
latency later. It has no enable and no reset. A float has `E` bits of exponent and `M` of fraction,
and the parameters of a conversion's result begin with `TO_`. Names in functions end in `_`, as no
port of a design does: Verilator would take them to hide it.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from loopwright.dialects.arith.casts import Cast, TruncF
from loopwright.dialects.arith.comparisons import FLOAT_RELATIONS, CmpF
from loopwright.dialects.scalars.floats import FORMATS, ROUNDING_MODES
from loopwright.ir.core import Operation
from loopwright.ir.types import FloatType, IndexType, IntegerType, Type

_MODES = {mode: number for number, mode in enumerate(ROUNDING_MODES)}

# For each op, its module and the parameters that do not follow from the op's types or properties.
_MODULES: Mapping[str, tuple[str, Mapping[str, int]]] = {
    "arith.muli": ("lw_multiply", {}),
    "arith.mului_extended": ("lw_multiply_extended", {}),
    "arith.mulsi_extended": ("lw_multiply_extended", {"SIGNED": 1}),
    "arith.divui": ("lw_divide", {}),
    "arith.divsi": ("lw_divide", {"SIGNED": 1}),
    "arith.ceildivui": ("lw_divide", {"CEILING": 1}),
    "arith.ceildivsi": ("lw_divide", {"SIGNED": 1, "CEILING": 1}),
    "arith.floordivsi": ("lw_divide", {"SIGNED": 1, "FLOOR": 1}),
    "arith.remui": ("lw_divide", {"REMAINDER": 1}),
    "arith.remsi": ("lw_divide", {"SIGNED": 1, "REMAINDER": 1}),
    "arith.addf": ("lw_float_add", {}),
    "arith.subf": ("lw_float_add", {"SUBTRACT": 1}),
    "arith.mulf": ("lw_float_multiply", {}),
    "arith.divf": ("lw_float_divide", {}),
    "math.sqrt": ("lw_float_sqrt", {}),
    "math.rsqrt": ("lw_float_rsqrt", {}),
    "math.fma": ("lw_float_fma", {}),
    "arith.cmpf": ("lw_float_compare", {}),
    "arith.minimumf": ("lw_float_extreme", {}),
    "arith.maximumf": ("lw_float_extreme", {"GREATER": 1}),
    "arith.minnumf": ("lw_float_extreme", {"SKIP_NAN": 1}),
    "arith.maxnumf": ("lw_float_extreme", {"GREATER": 1, "SKIP_NAN": 1}),
    "math.clampf": ("lw_float_clamp", {}),
    "arith.negf": ("lw_float_sign", {"NEGATE": 1}),
    "math.absf": ("lw_float_sign", {}),
    "math.copysign": ("lw_float_copysign", {}),
    "math.isfinite": ("lw_float_classify", {"TINY": 1, "NORMAL": 1}),
    "math.isnormal": ("lw_float_classify", {"NORMAL": 1}),
    "math.isinf": ("lw_float_classify", {"INFINITE": 1}),
    "math.isnan": ("lw_float_classify", {"NAN": 1}),
    "math.roundeven": ("lw_float_whole", {"MODE": _MODES["to_nearest_even"]}),
    "math.floor": ("lw_float_whole", {"MODE": _MODES["downward"]}),
    "math.ceil": ("lw_float_whole", {"MODE": _MODES["upward"]}),
    "math.trunc": ("lw_float_whole", {"MODE": _MODES["toward_zero"]}),
    "math.round": ("lw_float_whole", {"MODE": _MODES["to_nearest_away"]}),
    "arith.extf": ("lw_float_to_float", {}),
    "arith.truncf": ("lw_float_to_float", {}),
    "arith.uitofp": ("lw_integer_to_float", {}),
    "arith.sitofp": ("lw_integer_to_float", {"SIGNED": 1}),
    "arith.fptoui": ("lw_float_to_integer", {}),
    "arith.fptosi": ("lw_float_to_integer", {"SIGNED": 1}),
}

_ORDERS = {"LESS": (0, 1), "EQUAL": (0, 0), "GREATER": (1, 0), "UNORDERED": (math.nan, 0)}


class Unit(NamedTuple):
    """A module with its parameters. Ops whose units are equal can share one instance."""

    module: str
    parameters: tuple[tuple[str, int], ...]
    inputs: tuple[str, ...]  # a port for each operand, as wide as its type
    outputs: tuple[str, ...]  # and for each result

    @property
    def sources(self) -> tuple[str, ...]:
        """The Verilog of each module that it needs, its own last."""
        return tuple(map(_source, _needed_by(self.module)))


def unit_for(op: Operation, latency: int) -> Unit | None:
    """The unit that computes an op on scalars in `latency` cycles, if there is one."""
    if op.name not in _MODULES:
        return None
    module, settings = _MODULES[op.name]
    source, target = _shape(op.operands[0].type), _shape(op.results[0].type)
    if not (source and target):
        return None
    if isinstance(op, Cast):
        source |= {f"TO_{name}": value for name, value in target.items()}
    parameters = {**source, **settings, **_properties(op), "LATENCY": latency}
    inputs = ("a", "b", "c")[: len(op.operands)]
    outputs = ("result",) if len(op.results) == 1 else ("low", "high")
    return Unit(module, tuple(parameters.items()), inputs, outputs)


def definitions(units: Iterable[Unit]) -> str:
    """The Verilog of all modules that some units need, each once."""
    return "\n".join(dict.fromkeys(source for unit in units for source in unit.sources))


def _shape(type_: Type) -> dict[str, int] | None:
    if isinstance(type_, FloatType) and type_ in FORMATS:
        precision = FORMATS[type_].precision
        return {"E": type_.width - precision, "M": precision - 1}
    if isinstance(type_, IntegerType | IndexType) and type_.width > 0:
        return {"WIDTH": type_.width}
    return None


def _properties(op: Operation) -> dict[str, int]:
    if isinstance(op, CmpF):
        holds = FLOAT_RELATIONS[op.predicate]
        return {order: 1 for order, example in _ORDERS.items() if holds(*example)}
    return {"MODE": _MODES[op.rounding]} if isinstance(op, TruncF) else {}


@cache
def _source(module: str) -> str:
    """A module, ready to share a file with others, and a project with other such files."""
    text = (Path(__file__).parent / f"{module}.v").read_text()
    return (
        f"`ifndef {module.upper()}\n`define {module.upper()}\n"
        "/* verilator lint_save */ /* verilator lint_off DECLFILENAME */\n"
        f"{text}/* verilator lint_restore */\n`endif\n"
    )


@cache
def _needed_by(module: str) -> tuple[str, ...]:
    parts = re.findall(r"^ +(lw_\w+) #\(", _source(module), re.MULTILINE)
    return (*dict.fromkeys(needed for part in parts for needed in _needed_by(part)), module)
