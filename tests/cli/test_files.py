import os
import stat

import pytest

from loopwright.cli.files import read_source, write_output
from loopwright.ir.diagnostics import LoopwrightError


def test_a_byte_order_mark_is_not_part_of_the_text(tmp_path):
    (tmp_path / "a.mlir").write_bytes("\ufeff// é\n".encode())
    assert read_source(str(tmp_path / "a.mlir")).text == "// é\n"


def test_bytes_that_are_not_text_are_refused_with_their_line(tmp_path):
    (tmp_path / "a.mlir").write_bytes(b'\n// \xff\n"// \xff"')
    with pytest.raises(LoopwrightError, match="line 3 is not UTF-8"):
        read_source(str(tmp_path / "a.mlir"))


@pytest.mark.parametrize(("name", "reason"), [("absent", "No such file"), (".", "Is a directory")])
def test_an_unreadable_input_is_refused_with_the_reason(tmp_path, name, reason):
    with pytest.raises(LoopwrightError, match=reason):
        read_source(str(tmp_path / name))


def test_a_replaced_file_keeps_its_mode(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    path.chmod(0o640)
    write_output(str(path), "new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)


def test_writing_to_a_symlink_writes_to_its_target(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_output(str(tmp_path / "link"), b"\x00\x01")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "target").read_bytes() == b"\x00\x01"


def test_a_named_pipe_is_written_into_and_stays_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_output(str(tmp_path / "pipe"), "through")
        assert reader.read() == b"through"
    assert (tmp_path / "pipe").is_fifo()


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(LoopwrightError, match=r"cannot write .*out: No space left"):
        write_output(str(tmp_path / "out"), "new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}
