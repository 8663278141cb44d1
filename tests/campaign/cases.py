"""A case: one program, one way to change it, and one way to run it. A seed determines all."""

import random
from dataclasses import dataclass

from pass_rows import PASSES

from loopwright.targets.cpu import KIB, Cpu

from .generate import generate
from .program import Program

CPUS = {
    "AVX-512": Cpu(64, 32, 48 * KIB, 1024 * KIB, has_masks=True),
    "AVX2": Cpu(),
    "NEON": Cpu(16, 32),
    "toy caches": Cpu(16, 16, l1=KIB, l2=4 * KIB),
    "AVX2 with toy caches": Cpu(l1=2 * KIB, l2=16 * KIB),
}
# A route is a change and a runner. Those that cost most are taken least.
ROUTES = {
    ("passes", "interpreter"): 520,
    ("schedule", "interpreter"): 80,
    ("optimize", "interpreter"): 315,
    ("passes", "native"): 10,
    ("schedule", "native"): 10,
    ("optimize", "native"): 50,
    ("passes", "mlir-runner"): 4,
    ("optimize", "mlir-runner"): 6,
    ("optimize", "verilog"): 5,
}


@dataclass(frozen=True)
class Case:
    seed: int
    program: Program
    change: str
    runner: str
    cpu: str
    threads: int
    is_large: bool  # then the source runs natively too, as the interpreter would take too long
    is_guarded: bool  # whether it is optimized as for `run`, or as for `opt`
    steps: tuple | None  # passes or method calls; None until a first run has chosen the calls

    def __str__(self):
        how = f"{self.change} for {self.cpu}, {self.threads} thread(s), guarded: {self.is_guarded}"
        head = f"// seed {self.seed}: {self.program.family}, {how}, on {self.runner}"
        steps = "".join(f"// {step}\n" for step in self.steps or ())
        return f"{head}\n// sizes: {self.program.runs}\n{steps}{self.program.text}"


def make_case(seed, route="", family=None):
    """`route` keeps to the routes whose names hold it."""
    draw = random.Random(seed)
    routes = [each for each in ROUTES if route in "/".join(each)]
    ((change, runner),) = draw.choices(routes, [ROUTES[each] for each in routes])
    is_large = runner == "native" and draw.random() < 0.7
    scale = "large" if is_large else "tiny" if runner == "verilog" else "small"
    program = generate(draw, scale, family, is_portable=runner == "mlir-runner")
    cpu = draw.choice(list(CPUS))
    threads, is_guarded = draw.choice([1, 2]), runner == "native" or draw.random() < 0.5
    rows = _passes_for(program, runner)
    steps = tuple(draw.choices(rows, k=draw.randint(2, 5))) if change == "passes" else None
    is_guarded &= runner in ("native", "interpreter")
    return Case(seed, program, change, runner, cpu, threads, is_large, is_guarded, steps)


def _passes_for(program, runner):
    rows = [row for row in PASSES if "size-arguments" not in row]
    if program.runs[0]:
        size = len(program.parameters)
        rows.append(f"affine-parametric-tile{{size-arguments={size},{size},{size},{size}}}")
    # Upstream cannot lower DMAs or fast memory for a CPU.
    return [row for row in rows if runner != "mlir-runner" or "data-copy" not in row]
