"""How the examples call tokir's tools, which must be on PATH."""

import json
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
