# REQUIRES: python-package
# RUN: %python %s %cc threads
"""How much memory a grid of threads takes, and that it gives it back."""

import mmap
from pathlib import Path

import numpy as np

import tokir
from handmade import Program, Value, run_tests

MIB = 2**20


def count_resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def test_released_memory_leaves_the_process():
    vector = Value(np.int32, [[]])
    body = """int64_t n = x->shape[0];
        void *sum = tokirRtAllocate(&n, 1, 4, 0);
        tokirRtAllReduce(GROUP(1, 0), x->data, sum, n, TokirTypeI32, 0);
        tokirRtSetResult(0, sum, &n, &n);"""
    program = tokir.load(Program([16], [vector], [vector], body).path)
    ones = np.ones(MIB, np.int32)
    before = count_resident_bytes()
    for _ in range(3):
        assert (program.run_grid(ones) == 16).all()
    assert count_resident_bytes() - before > 64 * MIB
    program.device.release_memory()
    assert count_resident_bytes() - before < 24 * MIB


run_tests(globals())
