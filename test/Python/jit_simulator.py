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


def test_the_device_chooses_the_chip():
    def build(device, **options):
        function = tokir.jit(lambda x: x + x, device=device, **options)
        assert_equal(function(ids), ids + ids)
        return function.programs[0].chip

    assert (tokir.get_device("cpu").chip, device.chip) == (None, "sm_90")
    assert (build(device), build(device, chip="sm_86")) == ("sm_90", "sm_86")
    newer = tokir.Device("sim")
    newer.chip = "sm_999"
    assert build(newer) == "sm_80"


def test_a_short_shard_is_padded_on_the_device():
    def copy_own_term(collective):
        collective.output[...] = collective.input

    function = tokir.jit(
        lambda table, ids: ops.embedding(table, ids) @ table.T,
        grid=(2,),
        shardings={"table": (0,)},
        result_shardings=[(None, 0)],
        device="sim",
    )
    last = tokir.Communicator.from_function(copy_own_term, rank=1, num_ranks=2)
    arrays = device.upload(table[4:]), device.upload(ids[:1])
    logits = function.compile(table, ids)(*arrays, communicator=last)
    assert_equal(logits.numpy()[:, :3], table[6:] @ table[4:].T)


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
