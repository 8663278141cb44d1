"""The disk cache is never stale, and whatever goes wrong with it costs only a compilation."""

import errno
import os
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from python_functions import define

import loopwright as lw
from loopwright.api import cache
from loopwright.api.prepared import Prepared
from loopwright.backends.native import machine

TEXT = "def f(a):\n    return a[2] * SCALE\n"
KEY = cache.key_for("a test")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPWRIGHT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compilations(monkeypatch):
    made, machine_code = [], Prepared.machine_code
    monkeypatch.setattr(Prepared, "machine_code", lambda it: made.append(it) or machine_code(it))
    return made


def call(text=TEXT, scale=2, size=3, **options):
    return lw.jit(**options)(define(text, SCALE=scale))(np.arange(size))


def test_code_that_has_only_moved_is_found_and_its_errors_point_at_the_new_line(compilations):
    assert call() == 4
    with pytest.raises(IndexError, match=":5:"):
        call("\n\n\n" + TEXT, size=1)
    assert len(compilations) == 1


def test_whatever_the_code_depends_on_is_in_the_key(compilations, monkeypatch):
    assert [call(), call(scale=3), call(TEXT.replace("*", "-"))] == [4, 6, 0]
    assert [call(fast_math=True), call(threads=7)] == [4, 4]
    monkeypatch.setattr(cache, "_compiler", lambda: "another version")
    assert call() == 4
    generic = machine.Target(machine.host().triple)
    monkeypatch.setattr(machine, "host", lambda: generic)
    assert call() == 4
    assert len(compilations) == 7


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[:200] + b"\xff" * 8 + b[208:]]
)
def test_a_damaged_entry_is_replaced(folder, compilations, damage):
    call()
    for entry in folder.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [call(), call(), len(compilations)] == [4, 4, 2]


def test_an_entry_under_another_key_is_not_used(folder):
    cache.store(KEY, b"code")
    (folder / f"{KEY}.code").rename(folder / f"{cache.key_for(0)}.code")
    assert cache.load(cache.key_for(0)) is None


def test_entries_are_private_and_those_that_others_could_write_are_ignored(folder, monkeypatch):
    cache.store(KEY, b"code")
    (entry,) = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, entry.stat().st_mode & 0o777) == (0o700, 0o600)
    entry.chmod(0o620)
    assert cache.load(KEY) is None
    entry.chmod(0o600)
    assert cache.load(KEY) == b"code"
    monkeypatch.setattr(os, "geteuid", lambda: entry.stat().st_uid + 1)
    assert cache.load(KEY) is None


def test_the_entries_used_longest_ago_make_room_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    folder.mkdir()
    (folder / "notes.txt").write_bytes(bytes(9000))
    keys = [cache.key_for(n) for n in range(4)]
    for age, key in enumerate(keys[:3]):
        cache.store(key, bytes(1000))
        os.utime(folder / f"{key}.code", (age, age))
    cache.load(keys[0])
    cache.store(keys[3], bytes(1000))
    assert [bool(cache.load(key)) for key in keys] == [True, False, True, True]
    assert (folder / "notes.txt").exists()


def test_readers_see_whole_entries_while_many_write(folder):
    def write_and_read(number):
        cache.store(KEY, bytes([number]) * 300_000)
        return len(set(cache.load(KEY)))

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(write_and_read, range(40))) == {1}
    assert len(list(folder.iterdir())) == 1


def test_a_disk_that_fills_during_a_write_leaves_nothing_behind(folder):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN  # so the write fails instead
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = call()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result, list(folder.iterdir())) == (4, [])


def test_a_folder_that_cannot_be_made_or_written_is_done_without(folder, monkeypatch):
    folder.write_text("a file")
    assert call() == 4
    folder.unlink()

    def refuse(*arguments):
        raise OSError(errno.EROFS, "read-only")

    monkeypatch.setattr(os, "open", refuse)
    assert call() == 4


def test_the_cache_can_be_turned_off(monkeypatch, tmp_path, compilations):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOOPWRIGHT_CACHE", "off")
    assert [call(), call(), len(compilations), list(tmp_path.iterdir())] == [4, 4, 2, []]
