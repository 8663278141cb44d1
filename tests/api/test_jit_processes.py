"""Jitted functions in threads, in other processes, and where their source is in no file."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import loopwright as lw

PRELUDE = """
import math, numpy as np, loopwright as lw
SCALE = 3

@lw.jit
def root(x):
    return math.sqrt(x)

@lw.jit(threads=2)
def roots(a):
    out = np.empty_like(a)
    for i in range(len(a)):
        out[i] = root(a[i]) * SCALE
    return out

FOURS = np.full(1 << 20, 4.0)
"""


def run_script(folder, main):
    script = folder / "script.py"
    script.write_text(f"{PRELUDE}\nif __name__ == '__main__':\n{main}")
    subprocess.run([sys.executable, script], check=True, timeout=120)


def test_a_call_lets_go_of_the_gil():
    @lw.jit(threads=1)
    def spin(flags, rounds):
        flags[0], state = 1, 1
        for _ in range(rounds):
            flags[2 + state % 2] += 1
            state = state * 48271 % 2147483647
        flags[0] = 2

    flags, seen = np.zeros(4, np.int64), set()
    spin(flags.copy(), 1)
    (thread := threading.Thread(target=spin, args=(flags, 30_000_000))).start()
    while thread.is_alive():
        seen.add(0 < flags[2] + flags[3] < 30_000_000)
    assert True in seen


def test_threads_may_make_the_first_calls_together():
    @lw.jit(threads=2)
    def squares(a):
        out = np.empty_like(a)
        for i in range(len(a)):
            out[i] = a[i] * a[i]
        return out

    inputs = [np.full(200_000, n, ("i8", "f4")[n % 2]) for n in range(24)]
    with ThreadPoolExecutor(6) as pool:
        for given, result in zip(inputs, pool.map(squares, inputs), strict=True):
            np.testing.assert_array_equal(result, given * given)


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_functions_run_under_multiprocessing_after_the_parent_has_run_them(tmp_path, method):
    main = f"""
    import multiprocessing
    assert (roots(FOURS) == 6).all()
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        assert all((result == 6).all() for result in pool.map(roots, [FOURS, FOURS[::2]]))
        try:
            pool.apply(lw.jit(lambda a: a[9]), [np.ones(2)])
        except IndexError as error:
            assert "a[9]" in str(error)
        else:
            raise SystemExit("no error came back")
"""
    run_script(tmp_path, main)


def test_functions_run_in_dasks_workers(tmp_path):
    pytest.importorskip("dask.array")
    main = """
    import dask.array
    blocks = dask.array.from_array(FOURS, chunks=1 << 19).map_blocks(roots, dtype=float)
    assert (blocks.compute(scheduler="processes", num_workers=1) == 6).all()
    assert (blocks.compute(scheduler="threads") == 6).all()
"""
    run_script(tmp_path, main)


@lw.jit
def importable(x):
    return x + 1


def test_a_pickle_names_what_can_be_imported_and_carries_the_rest():
    table = np.arange(3)

    @lw.jit(threads=1)
    def local(i, *, offset=5):
        return importable(table[i]) + np.abs(-offset)

    assert pickle.loads(pickle.dumps(importable)) is importable
    twin = pickle.loads(pickle.dumps(local))
    assert (twin(2), twin.recipe) == (8, local.recipe)
    assert pickle.loads(pickle.dumps(twin))(0, offset=1) == 2


def test_functions_are_compiled_from_a_notebooks_cells(tmp_path):
    pytest.importorskip("IPython")
    main = f"""
    from IPython.core.interactiveshell import InteractiveShell
    shell = InteractiveShell.instance(ipython_dir={str(tmp_path)!r})
    shell.run_cell("import loopwright as lw\\n%pwd\\n@lw.jit\\ndef f(x):\\n    return x + 1")
    assert shell.run_cell("f(1)").result == 2
    shell.run_cell("@lw.jit\\ndef f(x):\\n    return x + 2")
    assert shell.run_cell("f(1)").result == 3
"""
    run_script(tmp_path, main)


def test_the_repl_compiles_from_python_3_13_and_says_so_before():
    lines = "import loopwright as lw\n@lw.jit\ndef f(x):\n    return x * 6\n\nprint('got', f(7))\n"
    environment = os.environ | {"PYTHON_BASIC_REPL": "1"}
    command = [sys.executable, "-i"]
    done = subprocess.run(
        command, input=lines, env=environment, capture_output=True, text=True, check=False
    )
    if sys.version_info >= (3, 13):
        assert "got 42" in done.stdout
    else:
        assert "in the REPL of Python 3.13 or later" in done.stderr


def test_a_first_call_imports_no_dialect_of_gpus(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CACHE", "off")
    main = " import sys; roots(FOURS); assert 'loopwright.dialects.cuda_tile' not in sys.modules"
    run_script(tmp_path, main)
