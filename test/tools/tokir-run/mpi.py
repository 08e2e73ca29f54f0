# REQUIRES: mpi
# RUN: %python %s %mpirun
"""Ranks as processes: one of them writes and reports, and none is left waiting."""

import sys

import numpy as np

import harness
from lookup import INPUTS, SOURCE, assert_has_rows, refuses

two = [sys.argv[1], "-n", 2]
split = [harness.build(SOURCE), "--entry=split"]

harness.call(*two, "tokir-run", SOURCE, "--entry=split", *INPUTS, "--output=rows.npy")
assert_has_rows("rows.npy")
assert harness.call(*two, "tokir-run", *split, *INPUTS).stdout.count("result 0") == 1

np.save("bad.npy", np.int32([1, 5]))
only_the_first = [sys.argv[1], "-n", 1, "tokir-run", *split, *INPUTS, ":", "-n", 1]
for pattern, flags, launcher in [
    (r"lookup.mlir:14:\d+: .* 5", [INPUTS[0], "--input=bad.npy"], two),
    ("cannot write 'absent/x.npy'", [*INPUTS, "--output=absent/x.npy"], two),
    ("runs on 2 ranks, not on 3", INPUTS, [sys.argv[1], "-n", 3]),
    (r"No such file.*\(on rank 1\)", [INPUTS[0], "--input=x.npy"], only_the_first),
]:
    message = refuses(pattern, *split, *flags, launcher=launcher)
    assert message.count("tokir-run: error:") == 1, message
