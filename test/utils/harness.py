"""Runs a program with tokir-run, from arrays to arrays.

    result = harness.run(source, [table, ids], device="sim")
    harness.assert_equal(result.outputs[0], reference.embedding(table, ids))
    assert result.collectives == [("all_reduce", 4096)]

The tools come from PATH. Scratch files are removed when the test ends.
"""

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

f16, bf16, f32, f64 = np.float16, ml_dtypes.bfloat16, np.float32, np.float64
i1, i8, i16, i32, i64 = np.bool_, np.int8, np.int16, np.int32, np.int64
u8, f8 = np.uint8, ml_dtypes.float8_e4m3fn

# Turns a hang into a failure. No test comes near it.
_TIMEOUT_SECONDS = 600

_scratch = tempfile.TemporaryDirectory(prefix="tokir-test-")


class ToolError(Exception):
    """A tool refused its input, with this message. A crash is an AssertionError."""


@dataclass
class Result:
    outputs: list[np.ndarray]
    # What --stats wrote.
    stats: dict
    # Warnings and remarks.
    stderr: str

    @property
    def collectives(self):
        return [(entry["kind"], entry["bytes"]) for entry in self.stats["collectives"]]

    @property
    def kernels(self):
        return self.stats["kernels"]

    def total(self, count):
        """The sum over all kernels of one of the simulator's counts."""
        return sum(kernel[count] for kernel in self.kernels)


def element_type(dtype):
    """MLIR's name for a NumPy type."""
    dtype = np.dtype(dtype)
    special = {"bool": "i1", "bfloat16": "bf16", "float8_e4m3fn": "f8E4M3FN"}
    if dtype.name in special:
        return special[dtype.name]
    return {"i": "i", "u": "ui", "f": "f"}[dtype.kind] + str(8 * dtype.itemsize)


def tensor_type(shape, dtype):
    """MLIR's spelling of a tensor type. A size of None is dynamic."""
    sizes = "".join("?x" if size is None else f"{size}x" for size in shape)
    return f"tensor<{sizes}{element_type(dtype)}>"


def scratch_dir():
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def call(*command):
    """Runs a tool to its end, and returns the CompletedProcess."""
    command = [str(word) for word in command]
    done = subprocess.run(
        command, capture_output=True, errors="replace", timeout=_TIMEOUT_SECONDS
    )
    # mpiexec reports a rank's signal as a shell does.
    assert 0 <= done.returncode < 128, (
        f"{' '.join(command)} crashed with {done.returncode}:\n{done.stderr}"
    )
    if done.returncode:
        raise ToolError(done.stderr)
    return done


def _as_file(program):
    if isinstance(program, Path):
        return program
    path = scratch_dir() / "program.mlir"
    path.write_text(program)
    return path


def opt(program, *flags):
    """Returns the text that tokir-opt prints."""
    return call("tokir-opt", _as_file(program), *flags).stdout


def build(program, *flags, target="cpu", emit="shared"):
    """Returns the file that tokir-compile writes. `run` takes a shared library."""
    output = scratch_dir() / f"program.{'so' if emit == 'shared' else emit}"
    flags = [f"--target={target}", f"--emit={emit}", *flags]
    call("tokir-compile", _as_file(program), *flags, "-o", output)
    return output


def _load(path):
    # The file format has no names for these types, only their sizes.
    array = np.load(path)
    if array.dtype.kind == "V":
        return array.view({1: f8, 2: bf16}[array.itemsize])
    return array


def run(program, inputs, *flags, results=1, device="cpu", mpi_ranks=None):
    """Runs `program`, which is MLIR text or the Path of any file that tokir-run takes.

    An input is an array, a number or a Path. `results` is the number of results, and
    `flags` go to tokir-run. Ranks are threads, unless `mpi_ranks` asks for processes.
    """
    folder = scratch_dir()
    outputs = [folder / f"result{index}.npy" for index in range(results)]
    command = ["mpiexec", "-n", mpi_ranks] if mpi_ranks else []
    command += ["tokir-run", _as_file(program), f"--device={device}", "--poison"]
    for index, value in enumerate(inputs):
        path = value if isinstance(value, Path) else folder / f"argument{index}.npy"
        if path is not value:
            np.save(path, np.asarray(value, order="C"))
        command.append(f"--input={path}")
    command += [f"--output={path}" for path in outputs]
    try:
        done = call(*command, f"--stats={folder / 'stats.json'}", *flags)
    except ToolError:
        assert not any(map(Path.exists, outputs)), "a failed run left an output behind"
        raise
    stats = json.loads((folder / "stats.json").read_text())
    return Result([_load(path) for path in outputs], stats, done.stderr)


def error_of(action, *arguments, **keywords):
    """Returns the message with which `action(*arguments, **keywords)` must fail."""
    try:
        action(*arguments, **keywords)
    except ToolError as error:
        return str(error)
    raise AssertionError("expected an error, but the tool succeeded")


def assert_matches(text, pattern):
    assert re.search(pattern, text), f"expected a match of {pattern!r} in:\n{text}"


def assert_equal(actual, expected, tolerance=0.0, name="the result"):
    """Compares type, shape and values. NaN equals NaN, and -0 equals +0.

    `tolerance` is absolute, and may be an array.
    """
    types = [tensor_type(array.shape, array.dtype) for array in (actual, expected)]
    assert types[0] == types[1], f"{name} is a {types[0]}, expected a {types[1]}"
    if expected.dtype.kind in "biu":
        is_right = actual == expected
    else:
        with np.errstate(invalid="ignore"):
            actual, expected = actual.astype(f64), expected.astype(f64)
            is_close = np.isfinite(expected) & (abs(actual - expected) <= tolerance)
        both_nan = np.isnan(actual) & np.isnan(expected)
        is_right = (actual == expected) | both_nan | is_close
    wrong = [tuple(position) for position in np.argwhere(~is_right).tolist()]
    assert not wrong, (
        f"{name}, a {types[0]}, has {len(wrong)} wrong elements:"
        + "".join(
            f"\n  {list(position)} is {actual[position]}, expected {expected[position]}"
            for position in wrong[:5]
        )
    )
