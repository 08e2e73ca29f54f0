# REQUIRES: mpi
# RUN: tokir-compile %S/../tools/Inputs/lookup.mlir -o %t.so
# RUN: %mpirun -n 2 %python %s %t.so
"""A program from the compiler, with each process holding only its own rows."""

import sys

import numpy as np

import harness
import tokir
from runner import raises

table = (np.arange(20).reshape(5, 4) / 2).astype(harness.bf16)
ids = np.int32([4, 0, 3])
program, world = tokir.load(sys.argv[1]), tokir.Communicator.mpi()
assert [value.name for value in program.arguments] == ["table", "ids"]
harness.assert_equal(program(table, ids)[0], table[ids])

split = program["split"]
shard = np.resize(table[3 * world.rank :], (3, 4))
harness.assert_equal(split(shard, ids, communicator=world), table[ids])
harness.assert_equal(split.run_grid(table, ids, communicator=world), table[ids])

with raises(
    (TypeError, ValueError), "expected an array" if world.rank else r"\(on rank 1\)"
):
    split(shard, None if world.rank else ids, communicator=world)
