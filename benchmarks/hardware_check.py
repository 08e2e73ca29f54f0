"""Checks tokir on this machine's GPU, and times its kernels beside their peers.

It needs NumPy, ml_dtypes, PyTorch and NVIDIA's driver. The passes are:
  check    each kernel's answer, at a small size
  time     tokir, a copy, PyTorch eager and Triton at full size, with their answers
  layers   tokir.ops, tokir.jit and tokir.torch on CUDA tensors
  compile  as `time`, with torch.compile too, which takes much longer
"""

import argparse
import dataclasses
import functools
import importlib
import json
import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import hardware_timing
from hardware_cases import CASES, Goal
from hardware_gpu import open_gpu
from hardware_timing import COPY, OURS, PEERS
from hardware_workers import Row, Task, Workers
from workload import select

# How many seconds one step of a row may take in each pass.
_PATIENCE = {"check": 60, "time": 90, "layers": 180, "compile": 180}
_TIMED = ("time", "compile")


@dataclass(frozen=True)
class _Entry:
    stage: str
    task: Task
    goal: Goal = dataclasses.field(default_factory=Goal)


def _list_entries(stage: str, device: str) -> list[_Entry]:
    if stage == "layers":
        # Only this pass imports PyTorch at once.
        from hardware_layers import LAYERS, check

        names = [layer.name for layer in LAYERS]
        return [
            _Entry(stage, Task(n, functools.partial(check, device, n))) for n in names
        ]
    entries = []
    for case in CASES:
        is_small = stage == "check" or device == "sim"
        for workload, goal in [(case.small, Goal())] if is_small else case.timed:
            run = functools.partial(hardware_timing.check, device, workload)
            if stage in _TIMED:
                compiles = stage == "compile"
                run = functools.partial(
                    hardware_timing.time, device, workload, compiles
                )
            entries.append(_Entry(stage, Task(workload.name, run), goal))
    return entries


def compare(row: Row, goal: Goal) -> list[str]:
    """The speed-up over the best peer, the share of the copy, and the verdict."""
    times = row.microseconds

    def divide(names: Sequence[str]) -> float | None:
        theirs = [times[name] for name in names if name in times]
        return min(theirs) / times[OURS] if theirs and OURS in times else None

    speedup, share = divide(PEERS), divide([COPY])
    cells = [f"{speedup:.2f}x" if speedup else "", f"{share:.0%}" if share else ""]
    if goal.bandwidth:
        text, least, reached = f"{goal.bandwidth:.0%}", goal.bandwidth, share
    elif goal.speedup:
        text, least = f"{goal.speedup:g}x {' '.join(goal.peers)}".strip(), goal.speedup
        reached = divide(goal.peers or PEERS)
    else:
        return [*cells, ""]
    # A peer that failed or was skipped might have been the best.
    is_partial = row.failures or any("skipped" in note for note in row.notes)
    if reached is None or is_partial:
        return [*cells, f"{text}: unknown"]
    return [*cells, f"{text}: {'met' if reached >= least else 'MISSED'}"]


def _print_cells(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _run_pass(
    entries: Sequence[_Entry], workers: Workers, device: str, output: TextIO
) -> list[Row]:
    """Prints and saves each row as it comes."""
    stage, started, rows = entries[0].stage, time.monotonic(), []
    contenders = [OURS, COPY, *(p for p in PEERS if p != "compile" or p == stage)]
    header = [stage, "result"]
    if stage in _TIMED:
        header[1:1] = [*(f"{c}, us" for c in contenders), "speed-up", "of copy", "goal"]
    print()
    _print_cells(*header)
    _print_cells(*["---"] * len(header))
    tasks = [entry.task for entry in entries]
    for position, row in workers.run(tasks, _PATIENCE[stage]):
        times, figures = row.microseconds, []
        if device == "sim":
            row.microseconds = {}
        if stage in _TIMED:
            shown = {c: "ran" if device == "sim" else f"{times[c]:.2f}" for c in times}
            figures = [shown.get(contender, "") for contender in contenders]
            figures += compare(row, entries[position].goal)
        record = {"pass": stage, "device": open_gpu(device).describe()}
        print(json.dumps(record | dataclasses.asdict(row)), file=output, flush=True)
        result = f"FAILED: {'; '.join(row.failures)}" if row.failures else "right"
        notes = f" ({', '.join(row.notes)})" if row.notes else ""
        _print_cells(row.name, *figures, result + notes)
        rows.append(row)
    print(f"\nThe pass took {time.monotonic() - started:.0f} seconds.", flush=True)
    return rows


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--device", choices=["cuda", "sim"], default="cuda")
    passes = parser.add_mutually_exclusive_group()
    passes.add_argument("--passes", nargs="+", choices=list(_PATIENCE))
    passes.add_argument(
        "--check-only", dest="passes", action="store_const", const=["check"]
    )
    parser.add_argument("--filter", default="", help="a regex for the rows' names")
    parser.add_argument(
        "--output",
        type=Path,
        default="hardware-check.jsonl",
        help="each row is added to this file (default: %(default)s)",
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=min(max(len(os.sched_getaffinity(0)) // 2, 1), 8),
        help="how many rows are prepared at once; each takes about 3 GB of memory",
    )
    return parser


def main() -> None:
    parser = _make_parser()
    flags = parser.parse_args()
    if flags.jobs < 1:
        parser.error("--jobs must be at least 1")
    stages = flags.passes or (list(_PATIENCE) if flags.device == "cuda" else ["check"])
    try:
        if stages != ["check"]:
            importlib.import_module("torch")
        description = open_gpu(flags.device).describe()
        output = flags.output.open("a")
    except (AssertionError, ImportError, OSError, RuntimeError) as error:
        sys.exit(f"error: {error}")
    entries = [e for stage in stages for e in _list_entries(stage, flags.device)]
    entries = select(parser, flags.filter, entries, lambda entry: entry.task.name)
    print(description)

    # Each worker would otherwise start a thread or a compiler for every core.
    os.environ.setdefault("OMP_NUM_THREADS", "2")
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    workers, rows = Workers(flags.jobs), []
    try:
        for stage in dict.fromkeys(entry.stage for entry in entries):
            own = [entry for entry in entries if entry.stage == stage]
            rows += _run_pass(own, workers, flags.device, output)
    finally:
        workers.close()
    if failed := [row.name for row in rows if row.failures]:
        sys.exit(f"{len(failed)} of {len(rows)} rows FAILED:\n  " + "\n  ".join(failed))
    print(f"All {len(rows)} rows are right. They are saved in {flags.output}.")


if __name__ == "__main__":
    main()
