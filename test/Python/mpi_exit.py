# REQUIRES: mpi
# RUN: not %mpirun -n 2 timeout 60 %python %s 2>&1 | FileCheck %s
# CHECK: rank 1 has left
"""A rank that ends before a call does not leave the others waiting."""

import sys

import numpy as np

import tokir

world = tokir.Communicator.mpi()
split = {"grid": (2,), "shardings": {"table": (0,)}, "communicator": world}
embed = tokir.jit(tokir.ops.embedding, **split)
arguments = np.ones((7, 4), np.float32), np.array([1, 2])
embed(*arguments)
if world.rank == 1:
    sys.exit("something of the application's went wrong")
embed(*arguments)
