"""The cycles of circuits that the optimizer designs, by simulation.

Each circuit's results are compared with native code, bit for bit. It exits 1 if they differ, or if
a circuit has more multipliers than its budget. It needs Verilator and Icarus Verilog.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import loopwright as lw
from loopwright.api.samples.data import complete_arguments
from loopwright.backends.calling import find_entry
from loopwright.dialects import parse

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name, *changes):
    text = (EXAMPLES / f"{name}.mlir").read_text()
    for old, new in changes:
        text = text.replace(old, new)
    return text


INTEGERS = ("f32", "i32"), ("0.0", "0"), ("mulf", "muli"), ("addf", "addi")
PRIMES = ("200", "97"), ("220", "101"), ("240", "103")

# By name: the text, the budget, the products that it makes, and its outputs.
KERNELS = {
    "product": (example("product"), 64, 200 * 220 * 240, 200 * 220),
    "product-primes": (example("product", *PRIMES), 64, 97 * 101 * 103, 97 * 101),
    "product-8": (example("product", *PRIMES), 8, 97 * 101 * 103, 97 * 101),
    "taps": (example("taps"), 32, 1024 * 32, 1024),
    "taps-int": (example("taps", *INTEGERS), 32, 1024 * 32, 1024),
    "taps-64": (example("taps"), 64, 1024 * 32, 1024),
    "blur": (example("blur"), 9, 4096 * 9, 4096),
    "blur-int": (example("blur", *INTEGERS), 9, 4096 * 9, 4096),
    "blur-64": (example("blur"), 64, 4096 * 9, 4096),
}


def measure(name):
    """Prints a row of the table, and returns whether the circuit is right and within budget."""
    text, budget, products, outputs = KERNELS[name]
    module = parse(text)
    expected = complete_arguments(module, find_entry(module), {})
    actual = [array.copy() for array in expected]
    lw.compile(text, optimize=False)(*expected)
    circuit = lw.circuit(text, multipliers=budget)
    circuit(*actual)

    cycles, plain = circuit.last_run.cycles, lw.circuit(text, optimize=False).cost.cycles
    used = sum(n for kind, n in circuit.cost.operators.items() if kind.startswith("mul"))
    is_right = all(map(np.array_equal, actual, expected)) and used <= budget
    rates = f"{products / cycles / budget:.0%} | {outputs / cycles:.2f}"
    print(f"| {name} | {budget} | {plain:,} | {cycles:,} | {rates} |", flush=True)
    if not is_right:
        print(f"{name} is wrong, or over its budget", file=sys.stderr)
    return is_right


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(KERNELS)}")
    names = parser.parse_args().names or KERNELS
    if unknown := [name for name in names if name not in KERNELS]:
        parser.error(f"there is no kernel {unknown[0]}")
    print("| Kernel | Multipliers | Cycles at `-O0` | Cycles | Busy | Outputs a cycle |")
    print("|---|---|---|---|---|---|")
    verdicts = [measure(name) for name in names]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
