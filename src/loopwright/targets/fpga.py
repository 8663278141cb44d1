"""An FPGA as the optimizer sees it: an operator library, and how much may be spent."""

from __future__ import annotations

from dataclasses import dataclass, field

from .operators import OperatorLibrary

# A binary32 multiplier takes four of the 156 DSP blocks of the largest ECP5.
DEFAULT_MULTIPLIERS = 32

MULTIPLIES = frozenset({"muli", "mulsi_extended", "mului_extended", "mulf", "fma"})
_ADDS = frozenset({"addf", "subf"})
MULTIPLIERS_PER_DIVIDER = 8


@dataclass(frozen=True)
class Fpga:
    """The multipliers are a hard limit. The rest of a design is kept in proportion to them."""

    multipliers: int = DEFAULT_MULTIPLIERS
    library: OperatorLibrary = field(default_factory=OperatorLibrary)

    @property
    def banks(self) -> int:
        """The most that one memory is split into."""
        return max(self.multipliers, 4)

    def units(self, mnemonic: str) -> int | None:
        """How many ops of a kind unrolling may start in a cycle. None is any number."""
        circuit = self.library.circuits.get(mnemonic)
        if mnemonic in MULTIPLIES:
            return self.multipliers
        if mnemonic in _ADDS:
            return 2 * self.multipliers
        if circuit and circuit.latency > self.library.circuits["fma"].latency:
            return max(1, self.multipliers // MULTIPLIERS_PER_DIVIDER)
        return None
