# REQUIRES: mpi, nccl
# RUN: rm -rf %t && mkdir %t && env TMPDIR=%t %stand_in_nccl %python %s %mpirun
"""A compiled program's collectives through a stand-in for NCCL, on the simulator."""

import json
import os
import sys
from pathlib import Path

import numpy as np

import harness
from lookup import INPUTS, SOURCE, assert_has_rows, refuses

two = [sys.argv[1], "-n", 2]
program = harness.build(SOURCE, target="cuda")
command = [program, "--entry=split", "--device=sim", "--collectives=nccl"]

harness.call(*two, "tokir-run", *command, *INPUTS, "--output=rows.npy", "--stats=s")
assert_has_rows("rows.npy")
stats = json.loads(Path("s").read_text())
assert len(stats["collectives"]) == 1 and stats["host_syncs"] == 0

np.save("bad.npy", np.int32([1, 5]))
refuses(
    r"lookup.mlir:14:\d+: .* 5", *command, INPUTS[0], "--input=bad.npy", launcher=two
)
refuses("runs on 2 ranks, not on 3", *command, *INPUTS, launcher=[sys.argv[1], "-n", 3])

Path("libnccl.so.2").touch()
os.environ["LD_LIBRARY_PATH"] = os.getcwd()
refuses("NCCL is not installed", *command, *INPUTS, launcher=two)
