"""What the optimizer knows about a CPU: its vector registers, pipelines and caches."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

KIB = 1024


@dataclass(frozen=True)
class Cpu:
    """The defaults describe a common AVX2 core. Cache sizes are bytes for one core."""

    vector_bytes: int = 32
    vector_registers: int = 16
    l1: int = 32 * KIB
    l2: int = 512 * KIB
    has_masks: bool = False  # whether masked stores cost no more than plain ones
    # These vary little between recent cores, and no system reports them.
    operations_per_cycle: int = 3
    loads_per_cycle: int = 2
    latency: int = 4  # of an arithmetic op, in cycles


@cache
def host_cpu() -> Cpu:
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    if features.get("avx512f"):
        vector_bytes, registers = 64, 32
    elif features.get("avx"):
        vector_bytes, registers = 32, 16
    else:
        vector_bytes, registers = 16, 16 if features.get("sse2") else 32  # SSE, or else NEON
    l1, l2 = _cache_sizes()
    return Cpu(vector_bytes, registers, l1 or Cpu.l1, l2 or Cpu.l2, bool(features.get("avx512bw")))


def _cache_sizes() -> tuple[int | None, int | None]:
    """The sizes of the first two levels of data cache, where the system tells them."""
    try:
        if sys.platform == "darwin":
            import subprocess

            names = "hw.l1dcachesize hw.l2cachesize"
            l1, l2 = map(int, subprocess.getoutput(f"/usr/sbin/sysctl -n {names}").split())
            return l1, l2 // 4  # a cluster of cores shares it
        sizes = {
            int((entry / "level").read_text()): int((entry / "size").read_text().rstrip("K\n"))
            for entry in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*")
            if (entry / "type").read_text().strip() != "Instruction"
        }
        return sizes[1] * KIB, sizes[2] * KIB
    except (OSError, ValueError, KeyError):
        return None, None
