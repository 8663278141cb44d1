import subprocess

import pytest
from oracles import tool

from loopwright.cli.main import main

PROGRAM = """
func.func @main(%A: memref<?x?xf64>, %B: memref<?x?xf64>, %for: f32, %k: index)
    -> (f64, memref<?xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %A, %c0 : memref<?x?xf64>
  %n = memref.dim %A, %c1 : memref<?x?xf64>
  %scale = arith.extf %for : f32 to f64
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %a = affine.load %A[%i, %j] : memref<?x?xf64>
      %b = math.cbrt %a : f64
      %c = arith.mulf %b, %scale : f64
      affine.store %c, %B[%i, %j] : memref<?x?xf64>
    }
  }
  %new = memref.alloc(%n) : memref<?xi8>
  %x = memref.load %B[%k, %k] : memref<?x?xf64>
  return %x, %new : f64, memref<?xi8>
}
"""

CALLER = r"""
#include <stdio.h>
#include <stdlib.h>
#include "kernel.h"

static double a[500 * 500 + 1], b[500 * 500];

static void show(double *to, int64_t k) {
  double x;
  lw_main_result1 fresh;
  for (int i = 0; i < 500 * 500; i++) a[i] = i ? 0 : 1;
  a[499 * 500 + 499] = 8;
  int64_t status = lw_main(a, 500, 500, to, 500, 500, 1, k, &x, &fresh);
  if (status) {
    puts(lw_main_error(status));
    return;
  }
  printf("%g %d %d\n", x, (int)fresh.sizes[0], fresh.data[499]);
  free(fresh.allocation);
}

int main(void) {
  show(b, 499);
  show(a + 1, 499); /* each element is read just after it is written */
  show(b, 500);
}
"""


@pytest.fixture
def source(tmp_path):
    path = tmp_path / 'a "??=*.mlir'
    path.write_text(PROGRAM)
    return path


@pytest.mark.parametrize("flags", [["-O0"], ["--threads", "2"]], ids=" ".join)
def test_a_c_program_can_call_an_emitted_object(source, tmp_path, flags):
    assert main(["emit", "object", str(source), "-o", str(tmp_path / "kernel.o"), *flags]) == 0
    (tmp_path / "main.c").write_text(CALLER)
    link = [tool("gcc"), "-Wall", "-Werror", "main.c", "kernel.o", "-lm", "-pthread"]
    subprocess.run(link, cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], text=True).splitlines() == [
        "2 500 0",
        "1 500 0",
        f"{source}:18:8: out of range in 'memref.load'",
    ]


def test_emitted_llvm_ir_is_read_by_clang(source, tmp_path):
    assert main(["emit", "llvm", str(source), "-o", str(tmp_path / "kernel.ll")]) == 0
    subprocess.run([tool("clang-22"), "-c", "-w", "kernel.ll"], cwd=tmp_path, check=True)
    assert (tmp_path / "kernel.o").stat().st_size


def test_assembly_goes_to_standard_output(source, capsys):
    assert main(["emit", "asm", "-O0", str(source)]) == 0
    assert "lw_main:" in capsys.readouterr().out


def test_an_object_needs_a_file_name(source, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["emit", "object", str(source)])
    assert "give -o FILE.o" in capsys.readouterr().err


def test_a_failure_leaves_the_output_as_it_was(source, tmp_path, capsys):
    source.write_text('func.func @f() {\n  "other.op"() : () -> ()\n  return\n}')
    output = tmp_path / "kernel.o"
    output.write_text("old")
    assert main(["emit", "object", str(source), "-o", str(output)]) == 1
    assert ":2:3: error: cannot run 'other.op'" in capsys.readouterr().err
    assert output.read_text() == "old"
