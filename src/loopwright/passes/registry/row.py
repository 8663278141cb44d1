"""What is declared about a pass."""

from __future__ import annotations

from typing import NamedTuple

from ..options import Option

# The ops that a pass can run on. Given any other op, it runs on each of these inside it.
MODULE = ("builtin.module",)
FUNCTION = ("func.func",)
KERNEL = ("func.func", "cuda_tile.entry")
GPU_OR_FUNCTION = ("func.func", "gpu.func")
ANY_OP = ()


class Pass(NamedTuple):
    flag: str
    anchors: tuple[str, ...]
    summary: str
    implementation: str  # `module.function`, in passes/
    options: tuple[Option, ...] = ()
    ignored: tuple[Option, ...] = ()  # upstream's options that have nothing to steer here
    upstream_flag: str | None = None  # where mlir-opt has the pass only under a name for tests

    def under_each_flag(self) -> list[Pass]:
        if self.upstream_flag is None:
            return [self]
        summary = f"upstream's name for {self.flag}"
        return [self, self._replace(flag=self.upstream_flag, summary=summary)]
