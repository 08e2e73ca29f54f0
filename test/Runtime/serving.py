# REQUIRES: cuda, python-package
# RUN: %python %s %cc sim
"""What a server needs of a GPU runtime, judged by the calls that reach the driver."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_void_p

import numpy as np

import gpu
import harness
import tokir
from handmade import Program, Value, build_samples, compile_c, raises, run_tests

samples = build_samples()
x = np.arange(6, dtype=np.int32).reshape(2, 3)


def load(entry):
    device = tokir.Device("cuda")
    return tokir.load(samples, device, entry=entry), device, gpu.create_stream()


def test_the_steady_state_only_launches():
    program, device, stream = load("quadruple")
    given, out = device.upload(x), device.upload(x)
    workspace = device.upload(np.zeros(128, np.uint8))
    gpu.take_calls()
    program(given, out=out, workspace=workspace, stream=stream)
    assert gpu.take_calls() == ["cuLaunchKernel"] * 3

    program(given, stream=stream)
    assert gpu.take_calls().count("cuMemAlloc") == 2
    result = program(given, stream=stream)
    assert gpu.take_calls() == ["cuLaunchKernel"] * 3
    assert (result.numpy() == 4 * x).all() and (out.numpy() == 4 * x).all()


def test_a_dependent_launch_tells_the_driver():
    source = """func.func @main(%x: tensor<2x3xi32>) -> tensor<2x3xi32> {
      %y = arith.addi %x, %x : tensor<2x3xi32>
      return %y : tensor<2x3xi32>
    }"""
    device = tokir.Device("cuda")
    program = tokir.compile(
        source, "cuda", device=device, chip="sm_90", dependent_launch=True
    )
    given, out = device.upload(x), device.upload(x)
    gpu.take_calls()
    program(given, out=out)
    assert gpu.take_calls() == ["cuLaunchKernelEx"]
    assert (out.numpy() == 2 * x).all()


def test_varying_sizes_allocate_nothing_once_warm():
    body = """int64_t n = *(int64_t *)x->data, wide = 3 * n, one = 1;
        tokirRtAllocate(&n, 1, 1024, -1);
        tokirRtAllocate(&wide, 1, 1024, -1);
        tokirRtSetResult(0, tokirRtAllocate(&one, 1, 4, 0), &one, &one);"""
    tokens = Value(np.int64, [], "TokirValueScalar")
    path = Program([], [tokens], [Value(np.int32, [[]])], body).path
    program = tokir.load(path, tokir.Device("cuda"))
    counts = np.random.default_rng(0).integers(4096, 8193, size=400)
    for count in counts[:200]:
        program(count)
    gpu.take_calls()
    for count in counts[200:]:
        program(count)
    assert gpu.take_calls() == []


def test_streams_do_not_share_pooled_memory():
    program, device, stream = load("quadruple")
    given = device.upload(x)
    first = program(given, stream=stream).data_ptr()
    assert program(given, stream=gpu.create_stream()).data_ptr() != first

    # CU_STREAM_PER_THREAD is one handle, but another stream on each thread.
    def find_result():
        return program(given, stream=2).data_ptr()

    here = {find_result() for _ in range(4)}
    assert find_result() in here
    with ThreadPoolExecutor() as pool:
        assert pool.submit(find_result).result() not in here


def test_the_primary_context_is_kept_and_the_current_one_restored():
    def get_current():
        current = c_void_p()
        gpu.call("cuCtxGetCurrent", byref(current))
        return current.value

    gpu.take_calls()
    device = tokir.Device("cuda")
    program = tokir.load(samples, device, entry="quadruple")
    result = program(device.upload(x))
    assert get_current() is None
    del device, program
    calls = gpu.take_calls()
    assert calls.count("cuDevicePrimaryCtxRetain") == 1
    assert "cuDevicePrimaryCtxRelease" not in calls
    del result
    assert gpu.take_calls()[-1] == "cuDevicePrimaryCtxRelease"

    program, device, _ = load("quadruple")
    with gpu.context():
        before = get_current()
        program(device.upload(x))
        assert get_current() == before


def test_a_first_call_can_be_captured():
    program, device, stream = load("quadruple")
    given, out = device.upload(x), device.upload(0 * x)
    with gpu.Graph(stream) as graph:
        program(given, out=out, stream=stream)
        result = program(out, stream=stream)
    assert not out.numpy().any()
    # The graph's temporaries are out of the pool's reach.
    device.release_memory()
    for values in (x, x + 10):
        gpu.write(given, values)
        graph.replay()
        assert (result.numpy() == 16 * values).all()

    del result
    device.release_memory()
    graph.replay()
    gpu.take_calls()
    graph.destroy()
    assert gpu.take_calls() == []
    device.release_memory()
    assert gpu.take_calls() == ["cuMemFree"] * 3


def test_a_compiled_program_is_one_launch_that_can_be_captured():
    source = """func.func @main(%t: tensor<5x4xbf16>, %i: tensor<?xi32>)
            -> tensor<?x4xbf16> {
        %r = tok.embedding %t, %i
            : (tensor<5x4xbf16>, tensor<?xi32>) -> tensor<?x4xbf16>
        return %r : tensor<?x4xbf16> }"""
    program = tokir.load(harness.build(source, target="cuda"), tokir.Device("cuda"))
    table, stream = (
        np.arange(20).reshape(5, 4).astype(harness.bf16),
        gpu.create_stream(),
    )
    given = [program.device.upload(array) for array in (table, np.int32([0, 0]))]
    rows = program(*given, stream=stream)
    with gpu.Graph(stream) as graph:
        gpu.take_calls()
        program(*given, out=rows, stream=stream)
        assert gpu.take_calls() == ["cuLaunchKernel"]
    gpu.write(given[1], np.int32([4, 7]))
    graph.replay()
    harness.assert_equal(rows.numpy()[0], table[4])
    with raises(IndexError, "program.mlir:3.* 7"):
        program.check(stream)


def test_constants_arrive_beside_a_capture():
    body = """static const int32_t values[] = {7, 8};
        tokirRtSetResult(0, tokirRtGetConstant(values, 8), (int64_t[]){2}, 0);"""
    program = tokir.load(Program([], [], [Value(np.int32, [[]])], body).path, "cuda")
    stream = gpu.create_stream()
    with gpu.Graph(stream) as graph:
        result = program(stream=stream)
    graph.replay()
    assert result.numpy().tolist() == [7, 8]


def test_waiting_is_refused_and_leaves_the_capture_whole():
    program, device, stream = load("quadruple")
    given = device.upload(x)
    with gpu.Graph(stream) as graph:
        with raises(ValueError, "cannot wait for a stream that is being captured"):
            program["reserve"](1, stream=stream)
        with raises(ValueError, "cannot wait for a stream that is being captured"):
            program.check(stream)
        result = program(given, stream=stream)
    graph.replay()
    assert (result.numpy() == 4 * x).all()


def test_bad_data_waits_for_the_next_check():
    program, device, stream = load("quadruple")
    given = device.upload(x)
    with gpu.Graph(stream) as graph:
        program(given, stream=stream)
    graph.replay()
    program.check(stream)
    gpu.write(given, np.where(x == 4, -9, x).astype(np.int32))
    graph.replay()
    gpu.write(given, x)
    graph.replay()
    with raises(IndexError, "is no value: -9"):
        program.check(stream)
    program.check(stream)


def test_the_ptx_follows_a_cubin_that_does_not_fit():
    gpu.take_calls()
    tokir.load(samples, "cuda")
    loads = [call for call in gpu.take_calls() if "Module" in call]
    assert loads == ["cuModuleLoadData", "cuModuleLoadDataEx"]
    # A driver that takes the cubin is not shown the PTX. This one leaves no module.
    with gpu.failing("cuModuleLoadData", 0), raises(RuntimeError, "find the kernel"):
        tokir.load(samples, "cuda")
    assert "cuModuleLoadDataEx" not in gpu.take_calls()


def test_each_lack_has_its_own_error():
    with gpu.failing("cuInit", 100), raises(RuntimeError, "there is no CUDA device:"):
        tokir.Device("cuda")
    with gpu.failing("cuInit", 34), raises(RuntimeError, "only the toolkit's stub"):
        tokir.Device("cuda")
    with raises(RuntimeError, "there is no CUDA device 1: the driver sees 1"):
        tokir.Device("cuda:1")
    old = r"the CUDA driver, version \d+\.\d+, is too old for this program"
    with gpu.failing("cuModuleLoadDataEx", 222), raises(RuntimeError, old):
        tokir.load(samples, "cuda")
    full = "out of device memory"
    with gpu.failing("cuDevicePrimaryCtxRetain", 2), raises(MemoryError, full):
        tokir.Device("cuda")
    program, device, _ = load("quadruple")
    given = device.upload(x)
    with gpu.failing("cuMemAlloc_v2", 2), raises(MemoryError, full):
        program(given)
    assert (program(given).numpy() == 4 * x).all()


def test_a_missing_or_old_driver():
    def open_with(library):
        folder = harness.scratch_dir()
        (folder / "libcuda.so.1").write_bytes(library)
        command = [sys.executable, "-c", "import tokir; tokir.Device('cuda')"]
        env = {**os.environ, "LD_LIBRARY_PATH": str(folder)}
        return subprocess.run(command, env=env, capture_output=True, text=True).stderr

    assert "RuntimeError: no CUDA driver is installed" in open_with(b"")
    old = compile_c("int cuDriverGetVersion(int *v) { *v = 10020; return 0; }")
    assert "version 10.2, is too old: it lacks" in open_with(old.read_bytes())


run_tests(globals())
