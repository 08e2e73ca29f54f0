# REQUIRES: mpi, python-package
# RUN: %mpirun -n 1 %python %s %cc mpi
"""A communicator that outlives MPI gives an error, where MPI would abort."""

import tokir
from handmade import Program, raises

program = tokir.load(Program([1], [], [], "").path)
owner, other = tokir.Communicator.mpi(), tokir.Communicator.mpi()
program(communicator=other)
del owner
with raises(RuntimeError, "MPI has already been finalised"):
    program(communicator=other)
