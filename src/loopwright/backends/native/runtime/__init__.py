"""What compiled code calls on, written in LLVM IR: one file a part.

An emitted object carries the parts that it needs; in Python, the process compiles each once. What a
part offers is defined `weak`, so that objects linked together share one copy, and so that LLVM
draws no conclusions from its body: it must not learn that `lw.free` leaves the memory alone.
"""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

_SPIN_HINTS = {"x86_64": "@llvm.x86.sse2.pause()", "aarch64": "@llvm.aarch64.isb(i32 15)"}


@cache
def _text(part: str) -> str:
    return (Path(__file__).parent / f"{part}.ll").read_text()


def definitions(part: str, triple: str) -> str:
    architecture = triple.partition("-")[0].replace("arm64", "aarch64")
    return _text(part).replace("@lw.relax()", _SPIN_HINTS.get(architecture, "@llvm.donothing()"))


def declarations(part: str) -> dict[str, str]:
    """Of the functions that a part offers, by their names."""
    offered = re.finditer(r"^define weak (.*@([\w.]+)\(.*) \{$", _text(part), re.MULTILINE)
    return {match[2]: f"declare {match[1]}" for match in offered}
