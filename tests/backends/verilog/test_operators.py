"""Each unit is simulated, and compared with NumPy or, where NumPy has no say, the interpreter.

LOOPWRIGHT_OPERANDS=1000000 gives each unit that many random operands, and simulates with Verilator.
"""

import functools
import itertools
import os
import re
import subprocess

import numpy as np
import pytest
from oracles import tool

from loopwright.backends.verilog.operators import definitions, unit_for
from loopwright.dialects import parse
from loopwright.dialects.arith import DIVISIONS
from loopwright.dialects.arith.comparisons import FLOAT_RELATIONS
from loopwright.dialects.scalars.floats import ROUNDING_MODES
from loopwright.dialects.scalars.integers import wrap
from loopwright.ir.types import FloatType
from loopwright.syntax.floats import FRACTION_BITS, from_bits, to_bits
from loopwright.targets.operators import OperatorLibrary

IS_LONG = "LOOPWRIGHT_OPERANDS" in os.environ
COUNT = int(os.environ.get("LOOPWRIGHT_OPERANDS", "400"))

NUMPY = {
    "arith.addf": np.add,
    "arith.subf": np.subtract,
    "arith.mulf": np.multiply,
    "arith.divf": np.divide,
    "math.sqrt": np.sqrt,
    "math.rsqrt": lambda a: 1 / np.sqrt(a),
    "arith.negf": np.negative,
    "math.absf": np.abs,
    "math.copysign": np.copysign,
    "math.isfinite": np.isfinite,
    "math.isinf": np.isinf,
    "math.isnan": np.isnan,
    "math.roundeven": np.rint,
    "math.floor": np.floor,
    "math.ceil": np.ceil,
    "math.trunc": np.trunc,
}


def each(template, *choices):
    return [template.format(*chosen) for chosen in itertools.product(*map(str.split, choices))]


ARITHMETIC = [
    *each("arith.{} %a, %b : {}", "addf subf mulf divf", "f32 f64 f16 bf16"),
    *each("math.sqrt %a : {}", "f32 f64 f16 bf16"),
    *each("math.fma %a, %b, %c : {}", "f32 f64 f16"),
    "math.rsqrt %a : f32",
]
FLOAT_OPS = [
    *each("arith.cmpf {}, %a, %b : f32", " ".join(FLOAT_RELATIONS)),
    *each("arith.cmpf {}, %a, %b : f64", "olt ueq"),
    *each("arith.{} %a, %b : {}", "minimumf maximumf minnumf maxnumf", "f32 f64"),
    *each("math.copysign %a, %b : {}", "f32 f64"),
    *each("{} %a : {}", "arith.negf math.absf", "f32 f64"),
    *each("math.{} %a : {}", "isfinite isinf isnan isnormal", "f32 f64"),
    *each("math.{} %a : {}", "roundeven floor ceil trunc round", "f32 f64"),
    "math.clampf %a to [%b, %c] : f32",
]
CONVERSIONS = [
    *each("arith.{} %a : {} to {}", "sitofp uitofp", "i1 i32 i64", "f32 f64"),
    *each("arith.{} %a : {} to {}", "fptosi fptoui", "f32 f64", "i1 i32 i64"),
    *each("arith.sitofp %a : {} to {}", "i3 i200", "f16 f32"),
    *each("arith.fptosi %a : {} to {}", "f16 f32", "i3 i200"),
    *each("arith.extf %a : {} to {}", "f16 bf16", "f32"),
    "arith.extf %a : f32 to f64",
    *each("arith.truncf %a : {} to {}", "f32 f64", "f16 bf16"),
    "arith.truncf %a : f64 to f32",
    *each("arith.truncf %a {} : f64 to f32", " ".join(ROUNDING_MODES)),
]
INTEGER_OPS = [
    *each("arith.muli %a, %b : {}", "i1 i8 i18 i19 i32 index i100"),
    *each("arith.{} %a, %b : {}", "mulsi_extended mului_extended", "i1 i8 i32 i64"),
    *each(
        "arith.{} %a, %b : {}",
        "divsi divui ceildivsi ceildivui floordivsi remsi remui",
        "i1 i5 i32",
    ),
    *each("arith.{} %a, %b : {}", "floordivsi remui", "index"),
]
CASES = [*ARITHMETIC, *FLOAT_OPS, *CONVERSIONS, *INTEGER_OPS]


def op_of(text):
    type_ = re.search(r": (\S+)", text)[1]
    module = parse(f"func.func @f(%a: {type_}, %b: {type_}, %c: {type_}) {{\n{text}\nreturn\n}}")
    return next(op for op in module.walk() if op.name == text.split()[0])


def default_latency(op):
    return OperatorLibrary().circuits[op.name.partition(".")[2]].latency


# Operands, as their bits.


def edge_cases(type_):
    top = 1 << (type_.width - 1)
    if not isinstance(type_, FloatType):
        return sorted({value % (2 * top) for value in (0, 1, 2, 3, -1, -2, top, top - 1, top + 1)})
    least_normal, infinity = 1 << FRACTION_BITS[type_], to_bits(np.inf, type_)
    magnitudes = [0, 1, least_normal - 1, least_normal, infinity - 1, infinity, infinity + 1]
    magnitudes += [to_bits(0.5, type_), to_bits(1.0, type_), to_bits(1.5, type_)]
    return [sign | magnitude for sign in (0, top) for magnitude in magnitudes]


def patterns(random, width, count):
    """Random bits, often with long runs of ones or zeros, which make ties and carries."""
    noise = np.zeros(count, object)
    for _ in range(0, width, 32):
        noise = noise << 32 | random.integers(2**32, size=count).astype(object)
    low, high = ((1 << random.integers(width + 1, size=count).astype(object)) - 1 for _ in "lh")
    few = (low + 1) | (high + 1)
    kinds = [noise, noise, noise & low, noise & ~low, noise | low, low ^ high, few, few | 1, -few]
    return np.choose(random.integers(len(kinds), size=count), kinds) % (1 << width)


def random_floats(random, type_, count, near=None):
    """Exponents crowd at both ends, round 1, and round those of `near`."""
    digits = FRACTION_BITS[type_]
    fields = 1 << (type_.width - digits - 1)
    bias = fields // 2 - 1
    centres = [0, fields - 1, bias, bias + 31, bias + 63, bias - 126, bias + 127]
    centres.append(random.integers(fields, size=count))
    if near is not None:  # for sums that cancel, and products and quotients at the range's ends
        other = (near >> digits).astype(int) % fields
        centres += [other, other, other, bias - other, 3 * bias - other, other + bias, other - bias]
    spread = random.choice([1, digits + 4], count)
    field = np.choose(random.integers(len(centres), size=count), centres)
    field = field + random.integers(-spread, spread + 1)
    field = np.where(field < 0, 0, field % fields).astype(object)
    magnitude = field << digits | patterns(random, digits, count)
    if near is not None:
        neighbour = (near + random.integers(-3, 4, count)) % (fields << digits)
        magnitude = np.where(random.random(count) < 0.1, neighbour, magnitude)
    return random.integers(2, size=count).astype(object) << (type_.width - 1) | magnitude


def operands_for(op, count):
    rows = operands_of(op.operands[0].type, len(op.operands), count)
    return [row for row in rows if row[1]] if op.name in DIVISIONS else rows


@functools.lru_cache(4)
def operands_of(type_, arity, count):
    random = np.random.default_rng(0)
    if isinstance(type_, FloatType):
        columns = [random_floats(random, type_, count)]
        if arity > 1:
            columns.append(random_floats(random, type_, count, near=columns[0]))
        if arity > 2:
            with np.errstate(all="ignore"):
                product = bits_of(array_of(columns[0], type_) * array_of(columns[1], type_))
            columns.append(random_floats(random, type_, count, near=np.array(product, object)))
    else:
        columns = [patterns(random, type_.width, count) for _ in range(arity)]
    edges = list(itertools.product(edge_cases(type_), repeat=arity))
    if arity > 2 and not IS_LONG:
        edges = edges[::11]
    return [*edges, *zip(*columns, strict=True)]


# The right results.


def dtype_of(type_):
    if isinstance(type_, FloatType):
        return {"f16": "f2", "f32": "f4", "f64": "f8"}.get(type_.name)
    return {32: "i4", 64: "i8"}.get(type_.width)


def array_of(bits, type_):
    return np.array(bits, f"u{type_.width // 8}").view(dtype_of(type_))


def bits_of(array):
    return array.view(f"u{array.itemsize}").tolist()


def numpy_function(op):
    source, target = dtype_of(op.operands[0].type), dtype_of(op.results[0].type)
    if op.name == "arith.cmpf":
        return np.vectorize(FLOAT_RELATIONS[op.predicate], [bool])
    if op.name in ("arith.extf", "arith.truncf", "arith.sitofp") and not op.properties:
        return source and target and (lambda a: a.astype(target))
    if op.name == "arith.uitofp":
        return source and (lambda a: a.view(f"u{a.itemsize}").astype(target))
    return source and NUMPY.get(op.name)


def expected_of(op, rows):
    source, target = op.operands[0].type, op.results[0].type
    if function := numpy_function(op):
        with np.errstate(all="ignore"):
            columns = [array_of(column, source) for column in zip(*rows, strict=True)]
            return bits_of(function(*columns))

    def read(bits):
        return (
            from_bits(bits, source) if isinstance(source, FloatType) else wrap(bits, source.width)
        )

    def write(value):
        if isinstance(value, tuple):
            return write(value[1]) << target.width | write(value[0])
        return to_bits(value, target) if isinstance(target, FloatType) else value % 2**target.width

    compute = op.specialized()
    return [write(compute(*map(read, row))) for row in rows]


def is_nan(bits, type_):
    return isinstance(type_, FloatType) and np.isnan(from_bits(bits, type_))


# Simulation.


def instance(name, op, latency, inputs, output):
    """The unit, with its results side by side in `output`."""
    unit, width = unit_for(op, latency), op.results[0].type.width
    parameters = ", ".join(f".{key}({value})" for key, value in unit.parameters)
    ports = [f".{port}({signal})" for port, signal in zip(unit.inputs, inputs, strict=True)]
    ports += [f".{port}({output}[{k * width} +: {width}])" for k, port in enumerate(unit.outputs)]
    return f"""
      wire [{len(unit.outputs) * width - 1}:0] {output};
      {unit.module} #({parameters}) {name} (.clk(clk), {", ".join(ports)});
    """


def bench(name, op, latency):
    """With +NAME, reads operands.hex, and writes what the unit shows in each cycle."""
    inputs = unit_for(op, latency).inputs
    return f"""
    module {name};
      reg clk = 0;
      reg [{op.operands[0].type.width - 1}:0] {", ".join(f"{x}, next_{x}" for x in inputs)};
      integer operands, results;
      {instance("tested", op, latency, inputs, "y")}
      always @(posedge clk) {{{", ".join(inputs)}}} <= {{next_{", next_".join(inputs)}}};
      initial if ($test$plusargs("{name}.")) begin
        operands = $fopen("operands.hex", "r");
        results = $fopen("results.hex", "w");
        while ($fscanf(operands, "{" %h" * len(inputs)}", next_{", next_".join(inputs)}) > 0) begin
          #1 clk = 1;
          #1 clk = 0;
          $fdisplay(results, "%h", y);
        end
        $fclose(results);
        $finish;
      end
    endmodule
    """


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def icarus(op, latency, folder):
    (folder / "bench.v").write_text(
        definitions([unit_for(op, latency)]) + bench("top", op, latency)
    )
    run([tool("iverilog"), "-g2005", "-Wall", "-s", "top", "bench.v"], folder)
    return [tool("vvp"), "a.out", "+top."]


@pytest.fixture(scope="module")
def verilated(tmp_path_factory):
    """One program for all cases, as each takes long to compile."""
    folder, ops = tmp_path_factory.mktemp("verilated"), [op_of(text) for text in CASES]
    parts = [bench(f"case{k}", op, default_latency(op)) for k, op in enumerate(ops)]
    parts += ["module top;", *(f"case{k} run{k} ();" for k in range(len(ops))), "endmodule\n"]
    (folder / "top.v").write_text(definitions(unit_for(op, 0) for op in ops) + "\n".join(parts))
    run([tool("verilator"), "--binary", "-MAKEFLAGS", "OPT_FAST=-O1", "top.v"], folder)
    return folder / "obj_dir" / "Vtop"


def assert_right(op, latency, rows, command, folder):
    line = "%x " * len(op.operands) + "\n"
    (folder / "operands.hex").write_text("".join(line % row for row in rows + rows[:1] * latency))
    run(command, folder)
    results = [int(line, 16) for line in (folder / "results.hex").read_text().split()[latency:]]
    target = op.results[0].type
    wrong = [
        f"{line.strip() % row} gave {result:x}, not {right:x}"
        for row, result, right in zip(rows, results, expected_of(op, rows), strict=True)
        if result != right and not (is_nan(result, target) and is_nan(right, target))
    ]
    assert not wrong, f"{len(wrong)} of {len(rows)} are wrong: {wrong[:5]}"


@pytest.mark.parametrize("text", CASES)
def test_a_unit_is_right_on_edge_cases_and_random_operands(text, tmp_path, request):
    op = op_of(text)
    latency = default_latency(op)
    if IS_LONG:
        command = [request.getfixturevalue("verilated"), f"+case{CASES.index(text)}."]
    else:
        command = icarus(op, latency, tmp_path)
    assert_right(op, latency, operands_for(op, COUNT), command, tmp_path)


ONE_OF_EACH_MODULE = list({unit_for(op_of(text), 0).module: text for text in CASES[::-1]}.values())


@pytest.mark.parametrize("text", [*ONE_OF_EACH_MODULE, "arith.muli %a, %b : i32"])
def test_a_unit_keeps_to_any_latency(text, tmp_path):
    op = op_of(text)
    rows = operands_for(op, 40)[-40:]
    for latency in (0, 1, 2, 3, 5, 7, 43):
        assert_right(op, latency, rows, icarus(op, latency, tmp_path), tmp_path)


def test_all_units_in_one_file_are_clean_under_verilators_lint(tmp_path):
    ops = [(op_of(text), latency) for text in CASES for latency in (0, 9)]
    text = definitions(unit_for(op, latency) for op, latency in ops)
    text += "module all (input clk, input [255:0] unused);"
    for k, (op, latency) in enumerate(ops):
        inputs = [f"unused[{j} +: {x.type.width}]" for j, x in enumerate(op.operands)]
        text += instance(f"unit{k}", op, latency, inputs, f"unused{k}")
    (tmp_path / "all.v").write_text(text + "endmodule\n")
    run([tool("verilator"), "--lint-only", "-Wall", "all.v"], tmp_path)


def test_two_designs_can_each_bring_the_same_units(tmp_path):
    for name in ("one.v", "other.v"):
        (tmp_path / name).write_text(definitions([unit_for(op_of(CASES[0]), 1)]))
    run([tool("iverilog"), "one.v", "other.v"], tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "math.exp %a : f32",
        "arith.addi %a, %b : i32",
        "arith.addf %a, %b : f80",
        "arith.addf %a, %b : vector<4xf32>",
        "arith.extf %a : f32 to f128",
    ],
)
def test_there_is_no_unit_for_other_ops_and_types(text):
    assert unit_for(op_of(text), 1) is None
