"""Kernels as people write them keep their results, and get the plan that they need."""

import fields
import pytest
from c_peers import results
from translation import to_mlir

import loopwright as lw


def agree(name, is_dynamic, sizes):
    text = to_mlir(fields.KERNELS[name], fields.inputs(name, sizes[0]), is_dynamic)
    fast, plain = lw.compile(text, threads=1), lw.compile(text, optimize=False)
    for size in sizes:
        expected, actual = (results(each, fields.inputs(name, size)) for each in (plain, fast))
        assert [each.tobytes() for each in actual] == [each.tobytes() for each in expected]


@pytest.mark.parametrize("name", fields.KERNELS)
def test_a_kernel_keeps_its_result_at_run_time_sizes(name):
    agree(name, True, ["tiny", "small"])


@pytest.mark.parametrize("name", list(fields.KERNELS)[::3])
def test_a_kernel_keeps_its_result_at_fixed_sizes(name):
    agree(name, False, ["small"])


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("gravity", 'vectorize("i"'),
        ("mandelbrot", 'vectorize("x"'),
        ("biquad_bank", 'vectorize("ch"'),
        ("max_pool", 'vectorize("z"'),
        ("erosion", 'jam("y"'),
        ("sparse_times_dense", 'vectorize("j"'),
        ("weighted_knapsack", 'vectorize("w"'),
        ("common_subsequence", 'wavefront("i"'),
        ("life", "tile_time("),
        ("elimination", "tile_elements("),
        ("transposed_convolution", "reindex("),
        ("mutual_forces", "precompute("),
        ("masked_product", "pack("),
    ],
)
def test_a_kernel_gets_the_step_that_its_structure_calls_for(name, step):
    text = to_mlir(fields.KERNELS[name], fields.inputs(name, "tiny"), True)
    assert step in str(lw.compile(text, threads=1).schedule)
