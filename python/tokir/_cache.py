"""Compiled programs on disk, shared by any number of processes without a lock.

An entry is one file, which appears whole or not at all, and which starts with a
checksum of its key and its content. Whatever goes wrong with one is a miss.
"""

import contextlib
import hashlib
import os
import tempfile
from pathlib import Path
from typing import NamedTuple

from ._callers import warn

_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Output(NamedTuple):
    library: bytes
    # Kept, so that a warning does not depend on the state of the cache.
    diagnostics: str


def get_cache_dir() -> Path:
    """Returns the folder of the compiled programs, which may be deleted at any time."""
    if folder := os.environ.get("TOKIR_CACHE_DIR"):
        return Path(folder)
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(caches, "tokir")


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def read(key: str) -> Output | None:
    try:
        entry = (get_cache_dir() / key).read_bytes()
    except OSError:
        return None
    content = entry[_CHECKSUM_BYTES:]
    if entry[:_CHECKSUM_BYTES] != _checksum(key, content):
        return None
    diagnostics, _, library = content.partition(b"\0")
    return Output(library, diagnostics.decode())


def write(key: str, output: Output) -> None:
    """Stores `output`, or warns that it cannot."""
    content = output.diagnostics.replace("\0", " ").encode() + b"\0" + output.library
    folder = get_cache_dir()
    try:
        # Whoever can write here can run code in the processes that read.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=folder, suffix=".tmp")
        try:
            with open(descriptor, "wb") as file:
                file.write(_checksum(key, content) + content)
            os.replace(draft, folder / key)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(draft)
    except OSError as error:
        warn(f"cannot cache programs in {folder}: {error.strerror}", RuntimeWarning)
