# REQUIRES: nvcc
# RUN: %nvcc -ptx -arch=sm_80 %S/Inputs/kernels.cu -o %t.80.ptx
# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so %t.80.ptx
# RUN: %nvcc -ptx -arch=sm_100 -lineinfo %S/Inputs/kernels.cu -o %t.100.ptx
# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so %t.100.ptx
"""Kernels that NVIDIA's compiler built give their known answers."""

import ctypes
import itertools
import math
import sys
from ctypes import c_float, c_int
from pathlib import Path

import cuda
import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(0)
cuda.enter_context()
module = cuda.Module(Path(sys.argv[2]).read_text())


def test_saxpy():
    x, y = rng.integers(-99, 99, (2, 4000)).astype(np.float32)
    expected = 2.5 * x + y
    module.launch("saxpy", c_int(1000), c_float(2.5), x, y, grid=3, block=100)
    assert_array_equal(y, expected)


def test_transpose():
    matrix = rng.integers(-999, 999, (37, 50), np.int16)
    out = np.zeros((50, 37), np.int16)
    sizes = c_int(37), c_int(50)
    module.launch("transpose", matrix, out, *sizes, grid=(4, 3), block=(16, 16))
    assert_array_equal(out, matrix.T)


def test_scan():
    data = rng.integers(-99, 99, 1024, np.int32)
    expected = np.cumsum(data)
    module.launch("scan", data, block=1024)
    assert_array_equal(data, expected)


def test_sort():
    data = rng.integers(-(2**63), 2**63, 256)
    expected = np.sort(data)
    module.launch("bitonicSort", data, block=256, shared=data.nbytes)
    assert_array_equal(data, expected)


def test_atomics():
    values = rng.integers(0, 200, 1024, np.uint8)
    bins, total = np.zeros(256, np.uint32), np.zeros(1, np.float32)
    largest = np.int32([-1])
    module.launch("histogram", values, bins, total, largest, grid=4, block=256)
    assert_array_equal(bins, np.bincount(values, minlength=256))
    assert (total[0], largest[0]) == (values.sum(), values.max())


def test_warp_wide():
    x, lane = rng.integers(-4, 4, 32, np.int32), np.arange(32)
    out = np.zeros((9, 32), np.int32)
    module.launch("warpWide", x, out)
    expected = [
        x[lane // 8 * 8 + 3],
        x[np.where(lane % 16 < 13, lane + 3, lane)],
        x[np.where(lane % 4 > 0, lane - 1, lane)],
        x[lane ^ 5],
        (x < 0) @ (1 << lane),
        (x[:, None] == x) @ (1 << lane),
        x.min(),
        x.reshape(2, 16).sum(1).repeat(16),
        1,
    ]
    assert_array_equal(out, np.array(np.broadcast_arrays(*expected)).astype(np.int32))


def test_block_votes():
    out = np.zeros(4, np.int32)
    module.launch("blockVotes", out, block=100)
    assert out.tolist() == [34, 0, 1, 1]


def test_divergent_loop():
    steps = np.zeros(27, np.int32)
    module.launch("collatz", steps, block=27)
    assert steps[:10].tolist() == [0, 1, 7, 2, 5, 8, 16, 3, 19, 6]
    assert steps[26] == 111


def test_calls():
    class Pair(ctypes.Structure):
        _fields_ = [("tag", ctypes.c_int8), ("value", ctypes.c_double)]

    fibonacci = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
    out = np.zeros(32)
    module.launch("calls", Pair(-8, 0.5), out)
    for i in range(32):
        factors = fibonacci[i % 12], 31 - i, [2, 3, 5, 7][i // 8], [4, 9, 0, 0][i // 8]
        assert out[i] == 0.5 * factors[i % 4] - 7 + fibonacci[i % 7], i


def test_libdevice():
    for dtype, name in (np.float32, "functions32"), (np.float64, "functions64"):
        # The large values take sin's slow path.
        values = np.concatenate([rng.normal(0, 5, 251), [1e-20, 1e6, -3e11, 1e30, 80]])
        values = values.astype(dtype)
        out = np.zeros((256, 12), dtype)
        module.launch(name, values, out, grid=2, block=128)
        x = values.astype(np.float64)
        y = abs(x)
        with np.errstate(over="ignore"):
            expected = [np.exp(x), np.log(y), np.log1p(y), np.sqrt(y), np.tanh(x)]
        expected += [np.vectorize(math.erf)(x), y**-0.5, np.sin(x), np.cos(x), 1 / x]
        expected += [y**0.75, np.fmod(x, 3)]
        assert_allclose(out.T, expected, rtol=4 * np.finfo(dtype).eps)


def test_matrix_product():
    for dtype, depth in itertools.product([np.float16, ml_dtypes.bfloat16], [8, 16]):
        left, right = (rng.integers(-99, 99, (16, n)).astype(dtype) for n in (16, 8))
        sums = rng.integers(-999, 999, (16, 8)).astype(np.float32)
        # Subnormals are kept, and infinities and NaNs stay in their own rows.
        left[1], sums[1] = ml_dtypes.finfo(dtype).smallest_subnormal, 0
        left[2, 3], left[11, 5] = np.inf, np.nan
        with np.errstate(invalid="ignore"):
            expected = sums + left[:, :depth].astype(float) @ right[:depth].astype(
                float
            )
        form = c_int(depth), c_int(dtype != np.float16)
        module.launch("matrixProduct", left, right, sums, *form)
        assert_array_equal(sums, expected)


cuda.run_tests(globals())
