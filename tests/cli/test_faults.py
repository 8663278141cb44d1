"""Limits and mishaps, met by whole processes."""

import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from oracles import ROOT

import loopwright as lw
from loopwright.cli.main import main
from loopwright.ir.diagnostics import MAX_SOURCE_SIZE, LoopwrightError

LOOPWRIGHT = [sys.executable, "-m", "loopwright"]
DOT = str(ROOT / "examples" / "dot.mlir")
BILLION = 10**9


def main_function(body):
    return (
        f"func.func @main() -> f32 {{\n%one = arith.constant 1.0 : f32\n{body}\nreturn %r : f32}}"
    )


def stored_in(definition, type_):
    return main_function(
        f"%m = {definition} : {type_}\naffine.store %one, %m[1] : {type_}\n"
        f"%r = affine.load %m[1] : {type_}"
    )


HUGE, VECTOR = "memref<1000000000000000xf32>", f"vector<{BILLION}xf32>"
TOO_MUCH = {
    "loops": (main_function("affine.for %i = 0 to 2 {" + "scf.execute_region {" * 10_000), "limit"),
    "rank": (f"func.func @main(%A: memref<{'1x' * 100}f32>) {{ return }}", "limit of 32 axes"),
    "alloc": (stored_in("memref.alloc()", HUGE), "cannot allocate"),
    "alloca": (stored_in("memref.alloca()", HUGE), "cannot allocate"),
    "global": (
        f"memref.global @g : {HUGE} = dense<1.0>" + stored_in("memref.get_global @g", HUGE),
        "at most|cannot allocate",
    ),
    "vector": (
        main_function(
            f"%v = arith.constant dense<1.0> : {VECTOR}\n"
            f"%r = vector.reduction <add>, %v : {VECTOR} into f32"
        ),
        "a vector may have at most",
    ),
    "recursion": (main_function("%r = func.call @main() : () -> f32"), "nested more than 1000"),
}

# Runs commands, one a line, in one process.
BATCH = """
import shlex, sys
from loopwright.cli.main import main
sys.stderr = sys.stdout
for line in sys.stdin:
    print("$", line, "status", main(shlex.split(line)), flush=True)
"""


def batch(commands, limit=None, **environment):
    done = subprocess.run(
        [sys.executable, "-c", BATCH],
        input="\n".join(commands),
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment,
        preexec_fn=limit,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def two_gigabytes_and_seconds():
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_with_a_place_in_python(name):
    text, message = TOO_MUCH[name]
    with pytest.raises(LoopwrightError, match=rf"<input>:\d+:\d+: error: .*({message})"):
        lw.compile(text)()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a working limit on memory")
def test_too_much_is_refused_by_the_commands_within_two_gigabytes(tmp_path):
    for name, (text, _) in TOO_MUCH.items():
        (tmp_path / name).write_text(text)
    paths = [tmp_path / name for name in TOO_MUCH]
    commands = [f"run {path} --on {on}" for path in paths for on in ("native", "interpreter")]
    commands += [f"opt {path} --canonicalize -O -o /dev/null" for path in paths]
    commands += [
        f"opt {DOT} --affine-loop-unroll=unroll-factor={BILLION} --remarks",
        "opt /dev/zero",
    ]
    said = batch(commands, two_gigabytes_and_seconds)
    assert said.count("status 1") == 2 * len(paths) + 3
    assert "out of memory" not in said
    assert "remark: cannot unroll" in said
    assert "/dev/zero is larger than the limit of 64 MB" in said


def test_a_text_past_the_limit_on_size_is_refused_in_python():
    with pytest.raises(LoopwrightError, match="larger than the limit"):
        lw.compile(" " * (MAX_SOURCE_SIZE + 1))


def test_output_is_the_same_under_any_hash_seed(tmp_path):
    from loopwright.passes.registry import PASSES

    files = [ROOT / "examples" / f"{name}.mlir" for name in ("two_steps", "staged_rows")]
    commands = [f"opt {file} --{flag} --remarks" for flag in PASSES for file in files]
    for name in "blur", "row_sums":
        file = ROOT / "examples" / f"{name}.mlir"
        commands += [f"opt -O --threads 2 {file}", f"explain {file}", f"emit llvm {file}"]
    commands.append(f"emit verilog {ROOT / 'examples/fir.mlir'}")
    first, second = (
        batch(commands, PYTHONHASHSEED=seed, LOOPWRIGHT_CACHE=str(tmp_path / seed)) for seed in "12"
    )
    assert first.count("status 0") > len(PASSES)
    assert first == second


FOREVER = """
func.func @main() {
  %true = arith.constant true
  vector.print %true : i1
  scf.while : () -> () { scf.condition(%true) } do { scf.yield }
  return
}
"""
# As LLVM does, this stays in C through a signal.
DEAF = """
import ctypes, sys
from loopwright.cli import emit, main
def deaf(argv):
    mutex, libc = ctypes.create_string_buffer(64), ctypes.CDLL(None)
    print(file=sys.stderr, flush=True)
    libc.pthread_mutex_lock(mutex), libc.pthread_mutex_lock(mutex)
emit.main = deaf
main.main()
"""


@pytest.mark.parametrize(
    "command",
    [
        pytest.param([*LOOPWRIGHT, "run", "a.mlir"], id="native"),
        pytest.param([*LOOPWRIGHT, "run", "a.mlir", "--on", "interpreter"], id="interpreter"),
        pytest.param([sys.executable, "-c", DEAF, "emit"], id="library"),
    ],
)
def test_ctrl_c_stops_what_would_never_end(command, tmp_path):
    (tmp_path / "a.mlir").write_text(FOREVER)
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stderr.readline()
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (130, b"")
        finally:
            process.kill()


@pytest.mark.parametrize("command", [["run", DOT], ["explain", DOT], ["diff", DOT, DOT]])
def test_a_closed_pipe_ends_any_command_quietly(command):
    read_end, write_end = os.pipe()
    os.close(read_end)
    with open(write_end, "wb") as closed:
        done = subprocess.run(
            [*LOOPWRIGHT, *command], stdout=closed, stderr=subprocess.PIPE, check=False
        )
    assert done.returncode == 141
    assert all(line.startswith(b"made up") for line in done.stderr.splitlines())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [["opt", DOT], ["run", DOT, "[1]", "[2]"]])
def test_a_full_disk_gives_one_line(command):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [*LOOPWRIGHT, *command], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    message = "error: cannot write standard output: No space left on device\n"
    assert (done.returncode, done.stderr) == (1, message)


@pytest.mark.parametrize(
    "command",
    [["opt", "-o"], ["emit", "object", "-o"], ["emit", "verilog", "-o"], ["explain", "--html"]],
)
def test_a_failed_command_leaves_its_output_whole(command, tmp_path):
    (tmp_path / "bad.mlir").write_text("func.func @f() {")
    (tmp_path / "out.o").write_text("old")
    assert (
        main([*command[:-1], str(tmp_path / "bad.mlir"), command[-1], str(tmp_path / "out.o")]) == 1
    )
    assert (tmp_path / "out.o").read_text() == "old"


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(tmp_path, monkeypatch, capsys):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LOOPWRIGHT_CACHE", str(tmp_path / "file" / "cache"))
    assert main(["run", DOT, "[1,2]", "[3,4]"]) == 0
    assert capsys.readouterr().out == "11.0\n"


def test_a_missing_simulator_is_named_in_one_line(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert main(["run", DOT, "[1,2]", "[3,4]", "--on", "verilog"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "no Verilog simulator" in line


IN_A_CYCLE = """
import gc
from loopwright.backends.native import machine
for _ in range(20):
    code = machine.Optimized("define void @f() { ret void }", machine.host())
    code.cycle = code
    del code
    gc.collect()
"""


def test_collecting_a_cycle_that_holds_an_llvm_module_does_not_crash():
    assert subprocess.run([sys.executable, "-c", IN_A_CYCLE], check=False).returncode == 0
