# REQUIRES: cuda
# RUN: %python %s %cc sim
"""Calls on tensors in a GPU's memory."""

import contextlib
import ctypes
from pathlib import Path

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


def test_a_foreign_array_outlives_the_kernels_that_read_it():
    class Foreign:
        """Only the capsule keeps its memory, as with a copy made for the export."""

        def __dlpack_device__(self):
            return (2, 0)

        def __dlpack__(self, stream):
            memory = device.upload(x)
            self.address = memory.data_ptr()
            return memory.__dlpack__()

    simulator = ctypes.CDLL(str(Path(tokir.__file__).with_name("libTokirSimulator.so")))
    count_reads = simulator.tokirSimGetReadBytes
    count_reads.argtypes, count_reads.restype = [ctypes.c_uint64], ctypes.c_int64
    # A call that fails has to let go of it too.
    for out in (device.upload(x), device.upload(x[:1])):
        with contextlib.suppress(ValueError):
            program(array := Foreign(), out=out)
        assert count_reads(array.address) >= 0
        device.synchronize()
        assert count_reads(array.address) == -1


run_tests(globals())
