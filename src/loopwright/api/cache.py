"""The disk cache: bytes under a key. Whatever goes wrong with it is a miss, and no more.

An entry is written aside and renamed, so readers see all of it or none. It starts with a digest of
its key and its contents, which catches damage. Since it holds machine code, it is read only if
nobody but the user can have written it.
"""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec

MAX_BYTES = 256 << 20
MAX_ENTRIES = 4096
OFF = "off"

_OURS = re.compile(r"[0-9a-f]{64}\.(code|[0-9a-f]{16}\.part)")  # the folder may hold other files
_DIGEST_BYTES = 32


def folder() -> str | None:
    if chosen := os.environ.get("LOOPWRIGHT_CACHE"):
        return None if chosen == OFF else os.path.expanduser(chosen)
    import platformdirs

    return platformdirs.user_cache_dir("loopwright")


def key_for(*parts: object) -> str:
    """A key for what this compiler makes of the parts, each of which its repr must determine."""
    return hashlib.sha256(ascii((_compiler(), *parts)).encode()).hexdigest()


def load(key: str) -> bytes | None:
    if not (home := folder()):
        return None
    path = os.path.join(home, f"{key}.code")
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if status.st_uid != os.geteuid() or status.st_mode & 0o022:
                return None
            digest, contents = file.read(_DIGEST_BYTES), file.read(MAX_BYTES)
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # for `_evict`
    return contents if contents and digest == _digest(key, contents) else None


def store(key: str, contents: bytes) -> None:
    if not (home := folder()):
        return
    partial = os.path.join(home, f"{key}.{os.urandom(8).hex()}.part")
    try:
        os.makedirs(home, mode=0o700, exist_ok=True)
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(_digest(key, contents) + contents)
        os.replace(partial, os.path.join(home, f"{key}.code"))
        _evict(home)
    except OSError:
        _remove(partial)


def _digest(key: str, contents: bytes) -> bytes:
    return hashlib.sha256(key.encode() + contents).digest()


def _evict(home: str) -> None:
    """Keep the entries that were used last, as many as the limits allow."""
    found = []
    for name in filter(_OURS.fullmatch, os.listdir(home)):
        with suppress(OSError):  # another process may be evicting too
            status = os.stat(path := os.path.join(home, name))
            found.append((status.st_mtime_ns, status.st_size, path))
    total = 0
    for count, (_, size, path) in enumerate(sorted(found, reverse=True), 1):
        total += size
        if total > MAX_BYTES or count > MAX_ENTRIES:
            _remove(path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.remove(path)


@cache
def _compiler() -> str:
    """Changes with any file of ours, and with the libraries, which are not imported to ask."""
    paths = sorted(_files(os.path.dirname(os.path.dirname(__file__))))
    paths += [spec.origin for spec in map(find_spec, ("islpy", "llvmlite")) if spec and spec.origin]
    stamps = [(status.st_mtime_ns, status.st_size) for status in map(os.stat, paths)]
    return repr((sys.version, paths, stamps))


def _files(root: str) -> Iterator[str]:
    for entry in os.scandir(root):
        if entry.name.endswith((".py", ".ll")):
            yield entry.path
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _files(entry.path)
