"""An FPGA as the optimizer sees it: an operator library, and how much may be spent."""

from __future__ import annotations

from dataclasses import dataclass, field

from .operators import OperatorLibrary

# A binary32 multiplier takes four of the 156 DSP blocks of the largest ECP5.
DEFAULT_MULTIPLIERS = 32
MAX_MULTIPLIERS = 1024  # more than the largest design that is tried could use
MULTIPLIERS_PER_DIVIDER = 8

MULTIPLIES = frozenset({"muli", "mulsi_extended", "mului_extended", "mulf", "fma"})
# Division, roots, and the functions of `math`.
SLOW = frozenset(name for name, each in OperatorLibrary().circuits.items() if each.latency >= 16)


@dataclass(frozen=True)
class Fpga:
    """The multipliers are a hard limit. The rest of a design is kept in proportion to them."""

    multipliers: int = DEFAULT_MULTIPLIERS
    library: OperatorLibrary = field(default_factory=OperatorLibrary)

    @property
    def banks(self) -> int:
        """The most that one memory is split into."""
        return max(min(self.multipliers, MAX_MULTIPLIERS), 4)

    def units(self, mnemonic: str) -> int | None:
        """How many there may be for an op that is no product. None is any number."""
        if mnemonic in ("addf", "subf"):
            return self.multipliers
        return max(1, self.multipliers // MULTIPLIERS_PER_DIVIDER) if mnemonic in SLOW else None
