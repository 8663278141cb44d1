"""The ops that mean on each element what an op of arith or math means, by that op's name.

The table serves both ways: the interpreter and the analyses read a tile op as its twin, and a
rewrite asks for an op by its twin's name. An integer comparison goes by its predicate.
"""

from __future__ import annotations

from loopwright.ir.attributes import UNIT, Attribute
from loopwright.ir.builder import Builder
from loopwright.ir.core import Operation, Value
from loopwright.ir.types import Type

from .attributes import RELATIONS, WordAttr
from .dialect import DIALECT
from .elementwise import Elementwise

Words = dict[str, Attribute]

SIGNED: Words = {"signedness": WordAttr("signedness", "signed")}
UNSIGNED: Words = {"signedness": WordAttr("signedness", "unsigned")}
_UP: Words = {"rounding": WordAttr("rounding", "positive_inf")}
_DOWN: Words = {"rounding": WordAttr("rounding", "negative_inf")}
_WITH_NAN: Words = {"propagate_nan": UNIT}
_SAME_NAMES = """
    addi subi muli shli andi ori xori absi trunci bitcast select addf subf mulf divf remf negf absf
    fma ceil floor sqrt rsqrt exp exp2 log log2 sin cos tan sinh cosh tanh atan2
"""


def _by_signedness(sign: str, words: Words) -> dict[str, tuple[str, Words]]:
    twins = {f"{stem}{sign}i": (f"{stem}i", words) for stem in ("min", "max", "div", "rem", "shr")}
    twins |= {
        f"ceildiv{sign}i": ("divi", words | _UP),
        f"ext{sign}i": ("exti", words),
        f"{sign}itofp": ("itof", words),
        f"fpto{sign}i": ("ftoi", words),
    }
    for word, short in RELATIONS.items():
        predicate = WordAttr("comparison_predicate", word)
        twins[sign + short] = "cmpi", words | {"comparison_predicate": predicate}
    return twins


# Equality is listed as `seq` and `ueq`, since a tile comparison always states its signedness.
_TWINS: dict[str, tuple[str, Words]] = {
    **{name: (name, {}) for name in _SAME_NAMES.split()},
    **_by_signedness("s", SIGNED),
    **_by_signedness("u", UNSIGNED),
    "floordivsi": ("divi", SIGNED | _DOWN),
    "truncf": ("ftof", {}),  # it rounds to the result's type, which is exact if that is wider
    "powf": ("pow", {}),
    "minnumf": ("minf", {}),
    "maxnumf": ("maxf", {}),
    "minimumf": ("minf", _WITH_NAN),
    "maximumf": ("maxf", _WITH_NAN),
}
_EQUALITIES = {"seq": "eq", "ueq": "eq", "sne": "ne", "une": "ne"}
_NAMES = {
    (f"cuda_tile.{mnemonic}", frozenset(words.items())): _EQUALITIES.get(twin, twin)
    for twin, (mnemonic, words) in _TWINS.items()
}


def twin_of(op: Operation) -> str | None:
    """The twin's name without its dialect. Overflow flags are ignored, as everywhere."""
    if not isinstance(op, Elementwise):
        return None
    words = frozenset(
        (key, word)
        for key, word in op.properties.items()
        if key != "overflow" and word != op.shape.defaults.get(key)
    )
    return _NAMES.get((op.name, words))


def write(builder: Builder, twin: str, operands: list[Value], type_: Type) -> Value:
    """Add the op that has this twin, with a result of this type."""
    mnemonic, words = _TWINS.get(twin) or _TWINS[f"s{twin}"]
    name = f"cuda_tile.{mnemonic}"
    op = DIALECT.ops[name](name, operands, [type_], dict(words))
    op.normalize()
    return builder.add(op).result
