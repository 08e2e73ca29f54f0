# REQUIRES: cuda, python-package
# RUN: %python %s %cc sim
"""On a GPU, one kernel packs an argument of any layout, or fills such an output."""

import ctypes

import numpy as np

import gpu
import tokir
from handmade import run_tests
from layouts import scramble

device = tokir.Device("cuda")
get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceView:
    """A copy of a NumPy view on the device, with its strides and its alignment."""

    def __init__(self, view):
        self.view = view
        low, high = np.lib.array_utils.byte_bounds(view)
        self.start = low - low % 16
        contents = ctypes.string_at(self.start, high - self.start)
        self.memory = device.upload(np.frombuffer(contents, np.uint8))

    def __dlpack_device__(self):
        return (2, 0)

    def __dlpack__(self, stream):
        capsule = self.view.__dlpack__()
        # A DLTensor starts with its address, then the type of its device.
        fields = get_pointer(capsule, b"dltensor")
        ctypes.c_int64.from_address(fields).value += self.memory.data_ptr() - self.start
        ctypes.c_int32.from_address(fields + 8).value = 2
        return capsule

    def download(self):
        contents = self.memory.numpy().tobytes()
        ctypes.memmove(self.start, contents, len(contents))
        return self.view


def compile_identity(array, device=device):
    element = {"f": "f", "i": "i"}[array.dtype.kind] + str(8 * array.itemsize)
    kind = f"tensor<{'?x' * array.ndim}{element}>"
    source = f"func.func @main(%x: {kind}) -> {kind} {{ return %x : {kind} }}"
    return tokir.compile(source, target="cuda", device=device)


def test_a_stride_of_zero_takes_one_launch():
    one = np.full(1, 5, np.float32)
    ones = np.lib.stride_tricks.as_strided(one, (64, 768), (0, 0))
    program, given, stats = compile_identity(ones), DeviceView(ones), tokir.Stats()
    program(given)
    gpu.take_calls()
    result = program(given, stats=stats)
    calls = [call for call in gpu.take_calls() if call != "cuMemAlloc"]
    assert calls == ["cuLaunchKernel"] and stats.copied_bytes == ones.nbytes
    assert (result.numpy() == 5).all()


def test_any_layout_in_and_out():
    rng = np.random.default_rng(0)
    for dtype, shape in (np.int8, (5, 3, 32)), (np.float16, (7, 8)), (np.int64, (9, 4)):
        program = compile_identity(np.zeros(shape, dtype))
        for _ in range(40):
            x, old = rng.integers(100, size=(2, *shape)).astype(dtype)
            out = DeviceView(scramble(old))
            program(DeviceView(scramble(x)), out=out)
            assert (out.download() == x).all()


def test_more_dimensions_than_the_kernel_has():
    x = np.arange(2**10, dtype=np.int32).reshape([2] * 10).T
    assert (compile_identity(x)(DeviceView(x)).numpy() == x).all()


def test_the_first_copy_can_be_captured():
    x, stream = np.arange(12, dtype=np.int32).reshape(3, 4).T, gpu.create_stream()
    program = compile_identity(x, tokir.Device("cuda"))
    given, out = DeviceView(x), device.upload(np.zeros_like(x, order="C"))
    with gpu.Graph(stream) as graph:
        program(given, out=out, stream=stream)
    graph.replay()
    assert (out.numpy() == x).all()


run_tests(globals())
