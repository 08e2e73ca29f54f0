"""How the examples call tokir's tools, which must be on PATH, and judge results."""

import argparse
import json
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Run:
    results: dict[str, Array]
    # What --stats counted on rank 0.
    collectives: list[dict[str, Any]]
    kernels: list[dict[str, Any]]


def add_launcher(parser: argparse.ArgumentParser, ranks: int) -> None:
    parser.add_argument(
        "--launcher",
        type=shlex.split,
        default=f"mpirun -n {ranks} --oversubscribe --allow-run-as-root",
        help=f"how to start {ranks} ranks (default, for Open MPI: %(default)s)",
    )


def call(*command: str | Path) -> None:
    """Runs a tool. If it fails, it has said why, and the example ends."""
    try:
        status = subprocess.run(command, check=False).returncode
    except FileNotFoundError:
        sys.exit(f"{command[0]} is not on PATH: see ./dev build and ./dev python")
    if status:
        sys.exit(f"failed with status {status}: {' '.join(map(str, command))}")


def run(
    program: Path,
    arguments: Mapping[str, Array | str],
    results: Sequence[str],
    folder: Path,
    *flags: str,
    launcher: Sequence[str] = (),
) -> Run:
    """Runs tokir-run, with its files in `folder`. A string names an input file."""
    folder.mkdir(parents=True, exist_ok=True)
    stats = folder / "stats.json"
    command = [*launcher, "tokir-run", str(program), *flags, f"--stats={stats}"]
    for name, argument in arguments.items():
        if not isinstance(argument, str):
            np.save(folder / name, argument)
            argument = f"{folder / name}.npy"
        command.append(f"--input={argument}")
    call(*command, *(f"--output={folder / name}.npy" for name in results))
    counts = json.loads(stats.read_text())
    arrays = {name: np.load(f"{folder / name}.npy") for name in results}
    return Run(arrays, counts["collectives"], counts["kernels"])


def show_collectives(run: Run) -> None:
    for collective in run.collectives:
        print(f"  {collective['kind']:<14}{collective['bytes']:>8} bytes")


def compare(
    name: str, actual: Array, expected: Array, rtol: float = 0, atol: float = 0
) -> None:
    """Says whether they match. If not, the example ends."""
    difference = f"largest difference {np.abs(actual - expected).max():.2g}"
    if not np.allclose(actual, expected, rtol, atol):
        sys.exit(f"WRONG: the {name} differ ({difference})")
    print(f"The {name} match ({difference}).")
