# REQUIRES: cuda
# RUN: %python %s
"""Programs for a GPU."""

import json
import os
from pathlib import Path

import numpy as np

import harness
from lookup import INPUTS, SOURCE, assert_has_rows, refuses, run

compiled = harness.build(SOURCE, "--chip=sm_90", target="cuda")
split = [compiled, "--entry=split", "--output=rows.npy"]

run(*split, *INPUTS, "--device=sim", "--stats=stats.json")
assert_has_rows("rows.npy")
stats = json.loads(Path("stats.json").read_text())
assert stats["collectives"] == [{"kind": "all_reduce", "bytes": 24}]
assert stats["host_syncs"] == 1
counts = ["read_bytes", "written_bytes", "warp_instructions", "blocks"]
counts += ["longest_warp_instructions", "distinct_read_bytes"]
assert list(stats["kernels"][0]) == ["name", *counts, "barriers"]
assert all(stats["kernels"][0][count] > 0 for count in counts)

np.save("bad.npy", np.int32([1, 5]))
refuses(
    r"lookup.mlir:14:\d+: .* 5", *split, INPUTS[0], "--input=bad.npy", "--device=sim"
)

# No device ever stands in for another.
refuses("compiled for CUDA, so it needs the device 'cuda' or 'sim'", *split, *INPUTS)
refuses("there is no CUDA device 1", *split, *INPUTS, "--device=sim", "--gpu=1")
Path("libcuda.so.1").touch()
os.environ["LD_LIBRARY_PATH"] = os.getcwd()
refuses("no CUDA driver is installed", SOURCE, *INPUTS, "--device=cuda")
