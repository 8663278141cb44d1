"""The size and the clock rate of circuits on an ECP5, with the operator library for it.

It needs the `synth` extra, and exits 1 if a circuit is slower than the library's 80 MHz.
"""

import argparse
import sys

from loopwright.api.hardware import Hardware, target
from loopwright.backends.calling import find_entry
from loopwright.backends.verilog.synthesis import DEVICE, MEGAHERTZ
from loopwright.dialects import parse

DOT = """
func.func @dot(%x: memref<1024xi32>, %y: memref<1024xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %sum = affine.for %i = 0 to 1024 iter_args(%partial = %zero) -> i32 {
    %a = affine.load %x[%i] : memref<1024xi32>
    %b = affine.load %y[%i] : memref<1024xi32>
    %product = arith.muli %a, %b : i32
    %next = arith.addi %partial, %product : i32
    affine.yield %next : i32
  }
  return %sum : i32
}
"""

FIR = """
func.func @fir(%x: memref<1055xi32>, %h: memref<32xi32>, %y: memref<1024xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 1024 {
    %sum = affine.for %k = 0 to 32 iter_args(%partial = %zero) -> i32 {
      %tap = affine.load %h[%k] : memref<32xi32>
      %sample = affine.load %x[%i + %k] : memref<1055xi32>
      %product = arith.muli %tap, %sample : i32
      %next = arith.addi %partial, %product : i32
      affine.yield %next : i32
    }
    affine.store %sum, %y[%i] : memref<1024xi32>
  }
  return
}
"""

MATMUL = """
func.func @matmul(%A: memref<20x24xf32>, %B: memref<24x28xf32>, %C: memref<20x28xf32>) {
  affine.for %i = 0 to 20 {
    affine.for %j = 0 to 28 {
      affine.for %k = 0 to 24 {
        %a = affine.load %A[%i, %k] : memref<20x24xf32>
        %b = affine.load %B[%k, %j] : memref<24x28xf32>
        %c = affine.load %C[%i, %j] : memref<20x28xf32>
        %product = arith.mulf %a, %b : f32
        %sum = arith.addf %c, %product : f32
        affine.store %sum, %C[%i, %j] : memref<20x28xf32>
      }
    }
  }
  return
}
"""

KERNELS = {"dot": (DOT, 4), "fir": (FIR, 32), "matmul": (MATMUL, 4)}  # with their multipliers

# One for each kind of circuit in the library.
OPERATORS = [
    *(f"arith.{name} %a, %b : i32" for name in ("addi", "minsi", "shrsi", "muli", "floordivsi")),
    *(f"math.{name} %a : i32" for name in ("absi", "ctlz", "ctpop")),
    "arith.cmpi slt, %a, %b : i32",
    "arith.mulsi_extended %a, %b : i32",
    *(f"arith.{name} %a, %b : f32" for name in ("addf", "mulf", "divf", "maximumf")),
    *(f"math.{name} %a : f32" for name in ("sqrt", "roundeven", "isnan")),
    "math.fma %a, %b, %c : f32",
    "arith.cmpf ole, %a, %b : f32",
    "arith.sitofp %a : i32 to f32",
    "arith.fptosi %a : f32 to i32",
    "arith.extf %a : f16 to f32",
    "arith.truncf %a : f32 to f16",
]


def alone(op):
    """A function of one op, which so runs from registers to a register."""
    type_ = op.partition(": ")[2].split()[0]
    head = f"func.func @alone(%a: {type_}, %b: {type_}, %c: {type_})"
    draft = find_entry(parse(f"{head} {{ {op}\n return }}"), None).body.first
    result, count = op.split()[-1] if draft.results[-1].type.width > 1 else "i1", len(draft.results)
    return f"{head} -> {result} {{ %r:{count} = {op}\n return %r#{count - 1} : {result} }}"


def build(text, multipliers, optimize=True):
    function = find_entry(parse(text), None)
    return Hardware(function, {}, target(multipliers, "ecp5"), optimize=optimize)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only the circuits with these words in their name")
    parser.add_argument("--operators", action="store_true", help="each op alone, not the kernels")
    options = parser.parse_args()
    circuits = {op: (alone(op), 1) for op in OPERATORS} if options.operators else KERNELS

    print(f"{DEVICE:<36}  cycles    LUTs  flip-flops  DSPs  block RAMs    MHz    ns")
    rates = []
    for name, (text, multipliers) in circuits.items():
        if not options.names or any(word in name for word in options.names):
            made = build(text, multipliers)
            (luts, flip_flops, dsps, rams), rate = made.synthesize()
            counts = f"{made.cost.cycles:8,}{luts:8,}{flip_flops:12,}{dsps:6}{rams:12}"
            speed = f"{rate:7.1f}{1000 / rate:6.1f}" if rate else "  does not fit"
            print(f"{name:<36}{counts}{speed}", flush=True)
            rates.append(rate or 0)
    return int(min(rates, default=0) < MEGAHERTZ)


if __name__ == "__main__":
    sys.exit(main())
