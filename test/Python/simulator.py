# REQUIRES: cuda
# RUN: %python %s %cc sim
"""Calls on tensors in a GPU's memory."""

import numpy as np

import tokir
from handmade import build_samples
from runner import raises, run_tests

program = tokir.load(build_samples(), "sim", entry="quadruple")
device = program.device
x = np.arange(6, dtype=np.int32).reshape(2, 3)


def test_results_stay_on_the_device():
    stats = tokir.Stats()
    result = program(program(device.upload(x)), stats=stats)
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    assert result.__dlpack_device__() == (2, 0)
    assert (device.download(result) == 16 * x).all()
    assert [kernel.name for kernel in stats.kernels] == ["add"] * 3
    assert isinstance(stats.kernels[0], tokir.KernelStats)
    assert stats.kernels[0].written_bytes == 6 * 32 and stats.host_syncs == 0


def test_whole_arrays_come_from_the_host():
    assert (program.run_grid(x) == 4 * x).all()
    with raises(IndexError, "is no value: -1"):
        program.run_grid(x - 1)


def test_nothing_is_moved_unasked():
    with raises(TypeError, "%x.*expected a tensor on GPU 0, but got one on the CPU"):
        program(x)
    with raises(TypeError, "workspace: expected an array on sim"):
        program(device.upload(x), workspace=np.zeros(100))
    with raises(BufferError, "no copy"):
        np.from_dlpack(device.upload(x), device="cpu")


def test_a_foreign_array_is_told_the_stream():
    streams = []

    class Foreign:
        def __dlpack_device__(self):
            return (2, 0)

        def __dlpack__(self, stream):
            streams.append(stream)
            return device.upload(x).__dlpack__()

    class PerThreadStream:
        cuda_stream = 2

    program(Foreign())
    assert (program(Foreign(), stream=PerThreadStream()).numpy() == 4 * x).all()
    assert streams == [1, 2]


run_tests(globals())
