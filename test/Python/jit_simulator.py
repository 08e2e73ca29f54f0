# REQUIRES: cuda
# RUN: %python %s
"""tokir.ops and tokir.jit on the GPU simulator."""

import numpy as np

import tokir
from harness import assert_equal
from runner import raises, run_tests
from tokir import ops

table, ids = np.arange(56, dtype=np.float32).reshape(7, 8), np.int32([6, 0, 3])
device = tokir.get_device("sim")


def test_the_arrays_choose_the_device():
    rows = ops.embedding(device.upload(table), device.upload(ids))
    tokir.check()
    assert_equal(rows.numpy(), table[ids])
    assert [program.target for program in ops.embedding.programs] == ["cuda"]
    with raises(TypeError, "ids: expected an array on sim, got cpu"):
        ops.embedding(device.upload(table), ids)


def test_so_they_do_for_compile():
    arrays = device.upload(table), device.upload(ids)
    assert_equal(ops.embedding.compile(*arrays)(*arrays).numpy(), table[ids])


def test_bad_ids_are_reported_by_check():
    ops.embedding(device.upload(table), device.upload(ids + 1))
    with raises(IndexError, "7"):
        tokir.check()
    tokir.check()


def test_a_grid_of_devices():
    @tokir.jit(grid=(3,), shardings={"table": (0,)}, device="sim", chip="sm_90")
    def embed(table, ids):
        return ops.embedding(table, ids) * 2

    assert_equal(embed(table, ids), table[ids] * 2)


run_tests(globals())
