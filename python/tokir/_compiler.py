"""From MLIR to a program that can be called.

The compiler runs in a process of its own. So its LLVM never meets that of Triton or
JAX, and not even a crash of it ends the interpreter.
"""

import functools
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from . import _cache, _carried
from ._abi import TARGETS
from ._cache import Output
from ._callers import warn
from ._devices import Device
from ._program import Program, load
from ._tools import find_cuda_root, get_tool

StrPath = str | os.PathLike[str]

_DIAGNOSTIC = re.compile(
    r"^(?:(\S.*?):(\d+)(?::(\d+))?: |tokir-compile: )?"
    r"(error|warning|remark|note): (.*)",
    re.MULTILINE,
)
_NO_PLACE = re.compile(r"^<unknown>:0: ", re.MULTILINE)
# The status with which the system's loader gives up.
_MISSING_LIBRARY = 127


class Diagnostic(NamedTuple):
    """One message of the compiler."""

    # "error", "warning", "remark", or a "note" on the diagnostic before it.
    severity: str
    message: str
    # These are None where the diagnostic has no place in the source.
    file: str | None
    line: int | None
    column: int | None


class _Diagnostics(Exception):
    @property
    def diagnostics(self) -> list[Diagnostic]:
        """The parts of the message."""
        found = []
        for file, line, column, severity, message in _DIAGNOSTIC.findall(str(self)):
            place = (file, int(line), int(column)) if column else (None, None, None)
            found.append(Diagnostic(severity, message, *place))
        return found


class CompileError(_Diagnostics, ValueError):
    """The compiler refused a program or an option."""

    __module__ = "tokir"


class CompileWarning(_Diagnostics, UserWarning):
    """What the compiler had to say of a program that it accepted."""

    __module__ = "tokir"


def compile(
    source: str | bytes | os.PathLike[str],
    target: str = "cpu",
    *,
    device: Device | str | None = None,
    entry: str | None = None,
    cpu: str | None = None,
    chip: str | None = None,
    cuda_root: StrPath | None = None,
    checks: bool = True,
    stage_dir: StrPath | None = None,
    cache: bool = True,
    dependent_launch: bool = False,
) -> Program:
    """Compiles MLIR text, MLIR bytecode or the file at a `pathlib.Path`.

    `target` is "cpu" or "cuda". `device` and `entry` are those of `load`, and the
    other options but `cache` are those of tokir-compile.
    """
    name, text = _read_source(source)
    if target not in TARGETS:
        raise ValueError(f'target: expected "cpu" or "cuda", got {target!r}')
    if target == "cuda" and cuda_root is None:
        cuda_root = find_cuda_root()
    flags = [f"--target={target}", *([] if checks else ["--no-checks"])]
    flags += ["--dependent-launch"] if dependent_launch else []
    flags += _format_flag("cpu", cpu) + _format_flag("chip", chip)
    flags += _format_flag("cuda_root", cuda_root, is_path=True)
    flags += _format_flag("stage_dir", stage_dir, is_path=True)

    if _carried.replaces_compiler():
        return load(_carried.find(text, target, chip), device, entry=entry)
    if cache and stage_dir is None:
        is_native = target == "cpu" and cpu in (None, "native")
        host = _describe_processor() if is_native else os.uname().machine
        parts = (name, text, flags, host, _describe_compiler())
        key = hashlib.sha256(repr(parts).encode()).hexdigest()
        output = _cache.read(key)
        if output is None:
            output = _run_compiler(name, text, flags)
            _cache.write(key, output)
    else:
        output = _run_compiler(name, text, flags)
    if output.diagnostics:
        warn(output.diagnostics, CompileWarning)

    # The loader maps the file, so it gets a copy that nobody else can touch.
    with tempfile.NamedTemporaryFile(prefix="tokir-", suffix=".so") as library:
        library.write(output.library)
        library.flush()
        return load(library.name, device, entry=entry)


def _read_source(source: object) -> tuple[str, bytes]:
    """Returns the name that messages will give the source, and its content."""
    if isinstance(source, os.PathLike):
        return Path(source).name, Path(source).read_bytes()
    if isinstance(source, str):
        if re.fullmatch(r"[^\n{]*\.mlir(bc)?", source) and source[:2] != "//":
            raise ValueError(f"source: a str is MLIR text; pass Path({source!r})")
        return "source.mlir", source.encode()
    if isinstance(source, bytes):
        return "source.mlir", source
    raise TypeError(
        f"source: expected str, bytes or a path, got {type(source).__name__}"
    )


def _format_flag(name: str, value: StrPath | None, is_path: bool = False) -> list[str]:
    if value is None:
        return []
    if not isinstance(value, (str, os.PathLike) if is_path else str):
        expected = "a path" if is_path else "a str"
        raise TypeError(f"{name}: expected {expected}, got {type(value).__name__}")
    value = os.path.abspath(value) if is_path else value
    return [f"--{name.replace('_', '-')}={value}"]


@functools.cache
def _describe_processor() -> str:
    """What "native" means here. Machines of several kinds may share one cache."""
    fields = r"vendor_id|cpu family|model|flags|CPU implementer|CPU part|Features"
    first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    return "".join(re.findall(rf"^(?:{fields})\s*:.*", first, re.MULTILINE))


def _describe_compiler() -> str:
    """Tells apart even two builds of one version."""
    library = get_tool("tokir-compile").parents[1] / "lib" / "libTokir.so"
    return _hash_file(library, library.stat().st_mtime_ns)


@functools.cache
def _hash_file(path: Path, _modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _run_compiler(name: str, text: bytes, flags: list[str]) -> Output:
    # A TemporaryDirectory would also be removed when a forked child exits.
    folder = Path(tempfile.mkdtemp(prefix="tokir-"))
    try:
        (folder / name).write_bytes(text)
        library = Path(tempfile.mkdtemp(dir=folder), "program.so")
        process = subprocess.run(
            [get_tool("tokir-compile"), *flags, "--header=", "-o", library, "--", name],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        printed = process.stderr.decode(errors="replace").rstrip()
        diagnostics = _NO_PLACE.sub("", printed)
        # Where SIGCHLD is ignored, every status reads as 0. The file is surer: it
        # appears only once it is whole.
        if library.exists():
            return Output(library.read_bytes(), diagnostics)
    finally:
        shutil.rmtree(folder)
    refusal = CompileError(diagnostics)
    has_error = any(found.severity == "error" for found in refusal.diagnostics)
    if process.returncode == 1 or (process.returncode == 0 and has_error):
        raise refusal
    if process.returncode == _MISSING_LIBRARY:
        raise RuntimeError(
            "compiling needs the libraries of MLIR 22, which on Debian and Ubuntu are "
            f"the package libmlir-22:\n{diagnostics}"
        )
    status = f"with the status {process.returncode}" if process.returncode else "early"
    raise RuntimeError(f"tokir-compile ended {status}:\n{diagnostics}")
