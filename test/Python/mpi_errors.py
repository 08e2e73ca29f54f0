# REQUIRES: mpi
# RUN: %mpirun -n 2 timeout 60 %python %s
"""An error that one rank meets before its call reaches all, so they stay in step."""

import os
import sys

import numpy as np

import tokir
from harness import assert_equal
from runner import raises

world = tokir.Communicator.mpi()
table, ids = np.arange(28, dtype=np.float32).reshape(7, 4), np.array([1, 6])


@tokir.jit(grid=(2,), shardings={"table": (0, None)}, communicator=world)
def embed(table, ids, column=None):
    if column is not None:
        raise TypeError("the function refuses a column")
    return tokir.ops.embedding(table, ids)


program = embed.compile(table, ids)
for pattern, call in [
    ("ids: the element type complex", lambda: embed(table, ids.astype(complex))),
    ("ids: expected i32 or i64", lambda: embed(table, ids.astype(np.float32))),
    ("missing a required argument", lambda: embed(table)),
    ("refuses a column", lambda: embed(table, ids, 0)),
    ("stats: ", lambda: program.run_grid(table, ids, communicator=world, stats=1)),
    ("expected a CUDA stream", lambda: program(communicator=world, stream="x")),
    ("expected an array", lambda: program.run_grid(table, 1, communicator=world)),
]:
    with raises(TypeError, pattern if world.rank else f"{pattern}.*on rank 1"):
        call() if world.rank else embed(table, ids)
    ids[:] = (ids + 1) % 7
    assert_equal(embed(table, ids), table[ids])

# A child that exits does not take its parent's leave.
if (child := os.fork()) == 0:
    sys.exit()
assert os.waitpid(child, 0)[1] == 0
assert_equal(embed(table, ids), table[ids])
