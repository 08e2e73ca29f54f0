# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so %tokir_source_dir/include
"""The driver's interface: contexts, handles, copies and threads."""

import ctypes
import re
import resource
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path

import cuda
import numpy as np
from cuda import call, fails


def test_the_header_lists_what_is_exported():
    header = Path(sys.argv[2], "tokir-c", "Simulator.h").read_text()
    names = re.findall(r"\bcu[A-Z]\w+", header)
    assert len(names) > 40
    for name in names:
        assert hasattr(cuda.library, name) or hasattr(cuda.library, f"{name}_v2"), name


def test_a_context_is_needed():
    context = c_void_p()
    call("cuCtxPopCurrent_v2", byref(context))
    with fails("CUDA_ERROR_INVALID_CONTEXT"):
        cuda.allocate(4)
    with fails("CUDA_ERROR_INVALID_CONTEXT"):
        call("cuCtxPopCurrent_v2", None)
    call("cuCtxSetCurrent", context)
    cuda.allocate(4)
    with ThreadPoolExecutor() as pool, fails("this thread has no current context"):
        pool.submit(cuda.allocate, 4).result()


def test_stale_handles():
    address, module, stream = cuda.allocate(4), cuda.kernel(""), c_void_p()
    call("cuStreamCreate", byref(stream), 0)
    with fails("CUDA_ERROR_NOT_FOUND"):
        module.get("other")
    for release, handle in (
        ("cuMemFree_v2", address),
        ("cuModuleUnload", module.handle),
        ("cuStreamDestroy_v2", stream),
    ):
        call(release, handle)
        with fails("it was released"):
            call(release, handle)
    with fails("CUDA_ERROR_INVALID_HANDLE"):
        call("cuStreamSynchronize", stream)


def test_a_null_host_function():
    with fails("INVALID_VALUE: the host function is null"):
        call("cuLaunchHostFunc", None, None, None)


def test_a_cubin_is_refused():
    with fails("CUDA_ERROR_NO_BINARY_FOR_GPU"):
        cuda.Module("\x7fELF")


def test_error_log():
    log = ctypes.create_string_buffer(11)
    # CU_JIT_ERROR_LOG_BUFFER and its size.
    options = (c_int * 2)(5, 6)
    values = (c_void_p * 2)(ctypes.addressof(log), len(log))
    with fails("CUDA_ERROR_INVALID_PTX"):
        call("cuModuleLoadDataEx", byref(c_void_p()), b"\nwhat", 2, options, values)
    assert log.value == b"PTX line 2"


def test_copies_are_checked():
    with fails("INVALID_VALUE: out-of-bounds read of 8 bytes at offset 0"):
        cuda.download(cuda.allocate(7), 1, np.int64)
    with fails("INVALID_VALUE: out-of-bounds write of 8 bytes at offset 0"):
        call("cuMemsetD16_v2", cuda.allocate(7), 0, c_size_t(4))


def test_strided_copy():
    source, target = np.arange(60, dtype=np.uint8).reshape(6, 10), cuda.allocate(12)
    # A CUDA_MEMCPY2D. Each side is x, y, memory type, host, device, array and pitch.
    host, device = 1, 2
    plan = [2, 1, host, source.ctypes.data, 0, 0, 10]
    plan += [0, 0, device, 0, target.value, 0, 3]
    call("cuMemcpy2D_v2", (c_uint64 * 16)(*plan, 3, 4))
    assert (cuda.download(target, (4, 3), np.uint8) == source[1:5, 2:5]).all()


def test_untouched_memory_is_free():
    def peak_kilobytes():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    before = peak_kilobytes()
    address = cuda.allocate(5 << 30)
    last = cuda.offset(address, (5 << 30) - 128)
    cuda.kernel("st.b32 [%own], %t;").launch("k", last)
    assert cuda.download(last, 32, np.int32).tolist() == list(range(32))
    assert peak_kilobytes() - before < 64 << 10
    call("cuMemFree_v2", address)
    with fails("CUDA_ERROR_OUT_OF_MEMORY"):
        cuda.allocate(81 << 30)


def test_addresses_are_reused_in_the_end():
    kept = cuda.upload(np.int32([5]))
    for _ in range(40):
        call("cuMemFree_v2", cuda.allocate(60 << 30))
    assert cuda.download(kept, 1, np.int32) == 5


def test_threads_keep_their_own_counts_and_faults():
    module = cuda.kernel("red.global.add.u32 [%own], 1;")
    total = cuda.upload(np.zeros(32, np.int32))

    def work(rank):
        cuda.enter_context()
        for _ in range(20):
            module.launch("k", total, grid=100 * rank)
            with fails(f"allocation of {4 * rank} bytes"):
                module.launch("k", cuda.upload(np.zeros(rank, np.int32)))
        return [counts.instructions for counts in cuda.take_counts()]

    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(work, range(1, 5)))
    assert counts == [[6 * 100 * rank] * 20 for rank in range(1, 5)]
    assert (cuda.download(total, 32, np.int32) == 20 * 1000).all()


cuda.run_tests(globals())
