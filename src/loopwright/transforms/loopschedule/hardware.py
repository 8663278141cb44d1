"""What the ops of one pipeline take from an operator library: time, units and memory ports."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from loopwright.analysis.alias import root_of
from loopwright.dialects import arith, memref
from loopwright.dialects.base import MemoryAccess, constant_int
from loopwright.ir.attributes import IntegerAttr
from loopwright.ir.core import Operation, Value
from loopwright.scheduling.problem import Operator, Resource, Task
from loopwright.targets.operators import OperatorLibrary

BANK = "loopwright.bank"  # on a view: its number, as a part of its memory with ports of its own
WIRE = Operator("wire", 0)
_SHIFTS = ("shli", "shrsi", "shrui")  # by a constant, they only rename bits


class _Place(NamedTuple):
    memory: Value | str  # a global goes by its symbol
    bank: int | None


class Hardware:
    def __init__(self, library: OperatorLibrary, ops: Iterable[Operation]) -> None:
        self.library = library
        self._ports: dict[Value | str, dict[int | None, Resource]] = {}
        names: set[str] = set()
        for value in dict.fromkeys(op.memref for op in ops if isinstance(op, MemoryAccess)):
            memory, bank = _place(value)
            if bank not in (banks := self._ports.setdefault(memory, {})):
                name = f"port of {memory_name(value)}" + ("" if bank is None else f", bank {bank}")
                name += f" #{len(names)}" if name in names else ""
                names.add(name)
                banks[bank] = Resource(name, library.ports)

    def task(self, op: Operation) -> Task | None:
        """The task of an op that computes or accesses memory, or None if the library has none."""
        mnemonic = op.name.partition(".")[2]
        circuit = self.library.circuits.get(mnemonic)
        if circuit is None or not isinstance(op, arith.Elementwise | MemoryAccess):
            return None
        if mnemonic in _SHIFTS and constant_int(op.operands[1]) is not None:
            return wire(mnemonic, op)
        operator = Operator(
            mnemonic,
            circuit.latency,
            circuit.incoming_delay,
            circuit.outgoing_delay,
            circuit.occupancy,
        )
        units = tuple(Resource(name, self.library.resources[name]) for name in circuit.uses)
        if not isinstance(op, MemoryAccess):
            return Task(mnemonic, operator, units, op.location)
        name = f"{mnemonic} {memory_name(op.memref)}"
        return Task(name, operator, units + self._ports_for(op.memref), op.location)

    def _ports_for(self, value: Value) -> tuple[Resource, ...]:
        """An access that is not to one bank may be to any, so it takes a port of each."""
        memory, bank = _place(value)
        ports = self._ports[memory]
        return tuple(ports.values()) if bank is None else (ports[bank],)


def wire(name: str, op: Operation) -> Task:
    """A task that takes no time and no hardware."""
    return Task(name, WIRE, (), op.location)


def memory_name(value: Value) -> str:
    root = root_of(value)
    if isinstance(root.op, memref.GetGlobal):
        return f"@{root.op.symbol}"
    return f"%{root.name}" if root.name else "a memref"


def _place(value: Value) -> _Place:
    root = root_of(value)
    bank = value.op.attributes.get(BANK) if isinstance(value.op, memref.View) else None
    return _Place(
        root.op.symbol if isinstance(root.op, memref.GetGlobal) else root,
        bank.value if isinstance(bank, IntegerAttr) else None,
    )
