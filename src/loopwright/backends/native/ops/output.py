"""`vector.print`. It writes to standard error, as standard output is for results."""

from __future__ import annotations

from loopwright.dialects import vector
from loopwright.dialects.vector.words import PUNCTUATION
from loopwright.ir.types import VectorType

from ..translator import Rule, Translator
from ..writer import INT, POINTER, Operand, listed, literal, quote
from .general import to_plain
from .vectors import lanes_of

STANDARD_ERROR = literal(INT, 2)


def _print(code: Translator, op: vector.Print) -> None:
    ending = op.text.value if op.text else PUNCTUATION[op.punctuation]
    pattern, numbers = "", []
    if op.source:
        value = to_plain(code, code.operand(op.source), op.source.type)
        integer = "%llu" if op.is_unsigned else "%lld"
        pattern, numbers = "%g" if value.kind.is_float else integer, [value]
        if isinstance(op.source.type, VectorType):
            numbers = lanes_of(code, value)
            for size in reversed(op.source.type.shape or (1,)):
                pattern = f"( {listed([pattern] * size)} )"
    text = (pattern + ending.replace("%", "%%")).encode(errors="surrogateescape") + b"\0"
    name = Operand(POINTER, f"@text.{next(code.unit.numbers)}")
    code.unit.add(f"{name.text} = private constant [{len(text)} x i8] c{quote(text)}")
    code.unit.add("declare i32 @dprintf(i32, ptr, ...) nounwind")
    code.do(f"call i32 (i32, ptr, ...) @dprintf({listed([STANDARD_ERROR, name, *numbers])})")


RULES: dict[str, Rule] = {"vector.print": _print}
