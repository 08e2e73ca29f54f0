"""Programs that a copy of the package carries in place of the compiler.

The hardware check's bundle is such a copy. Each source has a folder, with a file for
each chip. The cache cannot serve here, since its keys describe the compiler and CUDA.
"""

import hashlib
import re
from pathlib import Path

_PACKAGE = Path(__file__).parent
_FOLDER = "programs"


def get_path(package: Path, source: bytes, chip: str) -> Path:
    """Where a copy of the package keeps a program. `chip` may also be "cpu"."""
    return package / _FOLDER / hashlib.sha256(source).hexdigest() / f"{chip}.so"


def replaces_compiler() -> bool:
    return (_PACKAGE / _FOLDER).is_dir()


def _number(chip: str) -> int:
    return int(re.sub(r"\D", "", chip) or 0)


def find(source: bytes, target: str, chip: str | None) -> Path:
    """Returns the program for the newest chip up to `chip`, or else for the oldest.

    A program for an older chip holds PTX, which runs on the newer ones.
    """
    for_cpu = get_path(_PACKAGE, source, "cpu")
    found = for_cpu.parent.glob("cpu.so" if target == "cpu" else "sm_*.so")
    paths = sorted(found, key=lambda path: _number(path.stem))
    if chip is not None:
        paths = [path for path in paths[::-1] if _number(path.stem) <= _number(chip)]
    if not paths:
        raise FileNotFoundError(
            "this copy of tokir has no compiler, and does not carry this program for "
            f"{chip or target}:\n{source.decode(errors='replace')}"
        )
    return paths[0]
