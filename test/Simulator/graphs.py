# RUN: %python %s %tokir_lib_dir/libTokirSimulator.so
"""Capture and replay, and what a capture forbids."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_void_p

import cuda
import numpy as np
from cuda import call, fails

GLOBAL, THREAD_LOCAL, RELAXED = range(3)


def create(name, *arguments):
    handle = c_void_p()
    call(name, byref(handle), *arguments)
    return handle


def begin(mode=GLOBAL, is_blocking=True):
    stream = create("cuStreamCreate", int(not is_blocking))
    call("cuStreamBeginCapture_v2", stream, mode)
    return stream


def end(stream):
    graph = c_void_p()
    call("cuStreamEndCapture", stream, byref(graph))
    return graph


def instantiate(graph):
    return create("cuGraphInstantiateWithFlags", graph, c_size_t(0))


def test_work_runs_on_replay_with_the_parameters_of_the_capture():
    module = cuda.kernel("red.global.add.u32 [%own], %t;")
    scratch, total = cuda.allocate(128), cuda.upload(np.full(32, 9, np.int32))
    parameter = cuda.offset(scratch, 0)
    table = (c_void_p * 1)(ctypes.addressof(parameter))
    stream = begin()
    call("cuMemcpyDtoDAsync_v2", scratch, total, c_size_t(128), stream)
    call("cuLaunchKernel", module.get("k"), 1, 1, 1, 32, 1, 1, 0, stream, table, None)
    call("cuMemcpyDtoDAsync_v2", total, scratch, c_size_t(128), stream)
    call("cuMemsetD8Async", scratch, 0, c_size_t(128), stream)
    instance, parameter.value = instantiate(end(stream)), 0
    assert cuda.take_counts() == []
    for _ in range(2):
        call("cuGraphLaunch", instance, stream)
    assert (cuda.download(total, 32, np.int32) == 9 + 2 * np.arange(32)).all()
    names = [counts.name for counts in cuda.take_counts()]
    assert names == ["memcpy", "k", "memcpy", "memset"] * 2

    call("cuModuleUnload", module.handle)
    with fails("invalid kernel: it was released"):
        call("cuGraphLaunch", instance, stream)
    call("cuMemFree_v2", scratch)
    with fails("out-of-bounds write"):
        call("cuGraphLaunch", instance, stream)


def test_an_illegal_call_spoils_the_capture():
    address, host, size = cuda.allocate(4), np.zeros(1, np.int32), c_size_t(4)
    host_pointer = cuda.pointer(host)
    # A CUDA_MEMCPY2D of one row. Each side has the memory type 2, the device's.
    plan = (c_size_t * 16)(*[0, 0, 2, 0, address.value, 0, 4] * 2, 4, 1)
    for error, attempt in [
        ("UNSUPPORTED.*allocating", lambda _: cuda.allocate(4)),
        ("UNSUPPORTED.*freeing", lambda _: call("cuMemFree_v2", address)),
        ("UNSUPPORTED.*a synchronous copy", lambda _: cuda.download(address, 1, "i4")),
        ("UNSUPPORTED.*a synchronous copy", lambda _: call("cuMemcpy2D_v2", plan)),
        ("UNSUPPORTED.*a wait for the stream", lambda s: call("cuStreamQuery", s)),
        ("UNSUPPORTED.*a wait for the device", lambda _: call("cuCtxSynchronize")),
        ("IMPLICIT", lambda _: call("cuMemsetD8Async", address, 0, size, None)),
        (
            "UNSUPPORTED.*a copy of pageable host memory",
            lambda s: call("cuMemcpyHtoDAsync_v2", address, host_pointer, size, s),
        ),
    ]:
        stream = begin()
        with fails(f"CUDA_ERROR_STREAM_CAPTURE_{error}"):
            attempt(stream)
        with fails("CAPTURE_INVALIDATED"):
            call("cuMemsetD8Async", address, 0, size, stream)
        with fails("CAPTURE_INVALIDATED"):
            end(stream)
    with fails("CUDA_ERROR_ILLEGAL_STATE"):
        end(stream)
    with fails("CAPTURE_UNSUPPORTED"):
        call("cuStreamBeginCapture_v2", None, GLOBAL)


def test_modes():
    def allocate_in(thread_mode):
        cuda.enter_context()
        mode = c_int(thread_mode)
        call("cuThreadExchangeStreamCaptureMode", byref(mode))
        try:
            cuda.allocate(4)
        finally:
            call("cuThreadExchangeStreamCaptureMode", byref(mode))

    def allocate_elsewhere(thread_mode):
        with ThreadPoolExecutor() as pool:
            pool.submit(allocate_in, thread_mode).result()

    for capture_mode, allocate, thread_mode, is_allowed in [
        (GLOBAL, allocate_in, RELAXED, True),
        (RELAXED, allocate_in, GLOBAL, True),
        (THREAD_LOCAL, allocate_in, THREAD_LOCAL, False),
        (GLOBAL, allocate_elsewhere, GLOBAL, False),
        (GLOBAL, allocate_elsewhere, THREAD_LOCAL, True),
        (THREAD_LOCAL, allocate_elsewhere, GLOBAL, True),
    ]:
        stream = begin(capture_mode, is_blocking=False)
        if is_allowed:
            allocate(thread_mode)
            end(stream)
            continue
        with fails("CAPTURE_UNSUPPORTED"):
            allocate(thread_mode)
        with fails("CAPTURE_INVALIDATED"):
            end(stream)


def test_a_user_object_dies_with_its_last_graph():
    deaths = []
    destroy = ctypes.CFUNCTYPE(None, c_void_p)(deaths.append)
    graph, user = end(begin()), create("cuUserObjectCreate", c_void_p(7), destroy, 1, 1)
    call("cuGraphRetainUserObject", graph, user, 1, 1)
    instance = instantiate(graph)
    call("cuGraphDestroy", graph)
    assert deaths == []
    call("cuGraphExecDestroy", instance)
    assert deaths == [7]


cuda.run_tests(globals())
