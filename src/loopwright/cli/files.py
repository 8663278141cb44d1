"""The files that commands read and write. `-` is standard input or standard output."""

from __future__ import annotations

import os
import stat
import sys

from loopwright.ir.diagnostics import LoopwrightError, Source


def read_source(path: str) -> Source:
    name = "<stdin>" if path == "-" else path
    try:
        if path == "-":
            data = sys.stdin.buffer.read()
        else:
            with open(path, "rb") as file:
                data = file.read()
        return Source(data.decode("utf-8-sig"), name)
    except OSError as error:
        raise LoopwrightError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LoopwrightError(f"cannot read {name}: line {line} is not UTF-8 text") from None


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
