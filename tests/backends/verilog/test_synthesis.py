"""Yosys and nextpnr are slow to start, so they run only if LOOPWRIGHT_SYNTHESIZE is set."""

import json
import os
import subprocess

import numpy as np
import pytest
import synthesis as benchmark
from oracles import tool

from loopwright.backends.verilog import synthesis
from loopwright.backends.verilog.synthesis import Resources, Synthesis
from loopwright.ir.diagnostics import LoopwrightError
from loopwright.targets.operators import read_library

CELLS = {
    "modules": {
        "\\dot": {
            "num_cells_by_type": {
                "$scopeinfo": 20,
                "CCU2C": 84,
                "DP16KD": 1,
                "L6MUX21": 40,
                "LUT4": 707,
                "MULT18X18D": 3,
                "PFUMX": 125,
                "TRELLIS_DPR16X4": 2,
                "TRELLIS_FF": 424,
            }
        },
        "\\lw_harness": {"num_cells_by_type": {"dot": 1, "DP16KD": 2, "TRELLIS_FF": 30}},
    }
}

# It has a RAM that is read, one that is written, one inside, a scalar and a result.
REVERSE = """
func.func @reverse(%x: memref<600xi32>, %y: memref<600xi32>, %scale: i32) -> i32 {
  %copy = memref.alloc() : memref<600xi32>
  affine.for %i = 0 to 600 {
    %a = affine.load %x[%i] : memref<600xi32>
    %b = arith.muli %a, %scale : i32
    affine.store %b, %copy[599 - %i] : memref<600xi32>
  }
  affine.for %i = 0 to 600 {
    %a = affine.load %copy[%i] : memref<600xi32>
    affine.store %a, %y[%i] : memref<600xi32>
  }
  return %scale : i32
}
"""


@pytest.fixture(scope="module")
def design():
    return benchmark.build(REVERSE, 1, optimize=False).design


def test_carry_chains_and_small_rams_count_as_luts_and_the_harness_does_not_count():
    own, whole = synthesis.read_cells(json.dumps(CELLS), "dot")
    assert own == Resources(luts=707 + 2 * 84 + 6 * 2, flip_flops=424, dsps=3, block_rams=1)
    assert whole == own._replace(flip_flops=454, block_rams=3)


def test_the_clock_rate_is_that_achieved_and_not_that_asked_for():
    report = {"critical_paths": [], "fmax": {"clk": {"achieved": 71.25, "constraint": 80}}}
    assert synthesis.read_clock_rate(json.dumps(report)) == 71.25


def test_too_much_of_any_one_resource_does_not_fit():
    assert synthesis.CAPACITY.fit_in(synthesis.CAPACITY)
    assert not Resources(1, 1, 157, 0).fit_in(synthesis.CAPACITY)


def test_figures_read_as_a_sentence():
    used = Resources(1200, 900, 1, 0)
    assert str(Synthesis(used, 91.7)).startswith(
        "1,200 LUTs, 900 flip-flops, 1 DSP, 0 block RAMs; 91.7 MHz on an ECP5"
    )
    assert "too large for an ECP5" in str(Synthesis(used, None))


def test_without_the_tools_the_error_says_what_to_install(design, monkeypatch):
    monkeypatch.setattr(synthesis, "find_spec", lambda name: None)
    with pytest.raises(LoopwrightError, match=r"pip install '\.\[synth\]'"):
        synthesis.synthesize(design, print)


def test_the_harness_connects_every_port_at_its_width(design, tmp_path):
    (tmp_path / "lw_harness.v").write_text(design.text + synthesis.harness(design))
    command = [tool("verilator"), "--lint-only", "-Wall", "lw_harness.v"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif("LOOPWRIGHT_SYNTHESIZE" not in os.environ, reason="takes minutes at first")
def test_a_small_design_is_placed_and_routed(design):
    stages = []
    used, megahertz = synthesis.synthesize(design, stages.append)
    assert (used.dsps, used.block_rams, len(stages)) == (3, 2, 2)
    assert megahertz >= 80


def test_the_ecp5_library_is_found_by_name_and_a_file_by_its_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ecp5").write_text("ports = 2")
    assert read_library("ecp5").clock_period <= 1000 / synthesis.MEGAHERTZ
    assert (read_library("ecp5").ports, read_library("./ecp5").ports) == (1, 2)


def test_the_benchmarks_matrix_product_is_right_with_the_ecp5_library():
    tool("iverilog")
    random = np.random.default_rng(0)
    a, b, c = (random.random(shape, np.float32) for shape in [(20, 24), (24, 28), (20, 28)])
    run = benchmark.build(*benchmark.KERNELS["matmul"]).simulate([a, b, c], "icarus")
    for k in range(24):
        c += np.outer(a[:, k], b[k])
    np.testing.assert_array_equal(list(run.arrays.values())[-1], c)
    assert run.cycles == run.predicted
