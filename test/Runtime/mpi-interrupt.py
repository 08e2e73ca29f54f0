# REQUIRES: mpi, python-package
# RUN: rm -rf %t && mkdir %t && cd %t
# RUN: not %mpirun -n 2 timeout 60 %python %s %cc mpi 2>&1 | FileCheck %s
# CHECK: both ranks have stopped
"""Ctrl-C ends a wait for a rank, and that rank is not left waiting in its turn."""

import signal
import time
from pathlib import Path

import tokir
from handmade import Program, raises


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.01)


signal.signal(signal.SIGINT, signal.default_int_handler)
world = tokir.Communicator.mpi()
body = f"""extern int raise(int);
    static int numCalls;
    if (tokirRtGetRank() == 0 && numCalls++ == 0) raise({signal.SIGINT:d});"""
program = tokir.load(Program([2], [], [], body).path)
if world.rank == 0:
    with raises(KeyboardInterrupt, ""):
        program(communicator=world)
    with raises(RuntimeError, "a wait was interrupted"):
        program(communicator=world)
    Path("interrupted").touch()
    wait_for("failed")
    print("both ranks have stopped", flush=True)
    Path("printed").touch()
else:
    wait_for("interrupted")
    # Rank 0 had done its part of this one.
    program(communicator=world)
    with raises(RuntimeError, "rank 0 has left"):
        program(communicator=world)
    Path("failed").touch()
    wait_for("printed")
