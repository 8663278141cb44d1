"""The files that commands read and write. `-` is standard input or standard output."""

from __future__ import annotations

import codecs
import os
import re
import stat
import sys

from loopwright.ir.diagnostics import MAX_SOURCE_SIZE, LoopwrightError, Source, note
from loopwright.syntax.lexer import STRING

_BYTECODE_MAGIC = b"ML\xefR"


def read_source(path: str) -> Source:
    name = "<stdin>" if path == "-" else path
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_SOURCE_SIZE + 1)
        else:
            with open(path, "rb") as file:
                data = file.read(MAX_SOURCE_SIZE + 1)
    except OSError as error:
        raise LoopwrightError(f"cannot read {name}: {error.strerror}") from None
    if len(data) > MAX_SOURCE_SIZE:
        raise Source.too_large(name)
    if data.startswith(_BYTECODE_MAGIC):
        cure = note("`mlir-opt FILE -o FILE.mlir` turns it into text")
        raise LoopwrightError(f"cannot read {name}: it is MLIR bytecode", None, cure)
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell writes
    try:
        return Source(data.decode("utf-16" if is_wide else "utf-8", "mlir-comments"), name)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        encoding = error.encoding.upper()
        raise LoopwrightError(f"cannot read {name}: line {line} is not {encoding} text") from None


def _excuse_in_comment(error: UnicodeError) -> tuple[str, int]:
    """MLIR lets a comment hold any bytes, such as a name in Latin-1."""
    assert isinstance(error, UnicodeDecodeError)
    data = error.object
    line_start = data.rfind(b"\n", 0, error.start) + 1
    if not re.match(rf'(?:[^"]|{STRING})*?//'.encode(), data[line_start : error.start]):
        raise error
    line_end = re.compile(rb"[^\n\r]*").match(data, error.start)
    assert line_end
    return line_end[0].decode(errors="replace"), line_end.end()


codecs.register_error("mlir-comments", _excuse_in_comment)


def write_output(path: str, data: str | bytes) -> None:
    """Write all of `data`, or else leave an existing file as it was."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if path in ("-", "/dev/stdout"):
            sys.stdout.flush()
            sys.stdout.buffer.write(content)
            sys.stdout.buffer.flush()
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:  # a device or a pipe must not be replaced
                stream.write(content)
        else:
            _replace_file(os.path.realpath(path), content)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise LoopwrightError(f"cannot write {name}: {error.strerror}") from None


def _replace_file(path: str, content: bytes) -> None:
    """Write beside `path`, then rename: readers see the old file or the new, never a part."""
    mode = None
    if os.path.lexists(path):
        with open(path, "ab") as old:  # renaming alone would ignore that it is read-only
            mode = stat.S_IMODE(os.fstat(old.fileno()).st_mode)
    draft = os.path.join(os.path.dirname(path), f".loopwright-{os.urandom(6).hex()}")
    try:
        with open(draft, "xb") as file:
            if mode is not None:
                os.chmod(draft, mode)
            file.write(content)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.remove(draft)
