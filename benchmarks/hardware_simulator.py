"""Stands in for the GPU, so that the hardware check's own code can be tested.

Our programs, their streams and their graphs run in the simulator. PyTorch's part runs
on the CPU, and events measure nothing.
"""

import contextlib
import ctypes
import weakref
from collections.abc import Callable, Iterator
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

import tokir
from hardware_gpu import Gpu

_NON_BLOCKING, _STRICTEST_CAPTURE = 1, 0


def _call(name: str, *arguments: Any) -> None:
    # The runtime has loaded it already, so its name is enough.
    if status := getattr(ctypes.CDLL("libTokirSimulator.so"), name)(*arguments):
        raise RuntimeError(f"{name} failed with the status {status}")


def _create(name: str, *arguments: Any) -> c_void_p:
    handle = c_void_p()
    _call(name, byref(handle), *arguments)
    return handle


class _Stream:
    def __init__(self) -> None:
        self.handle = _create("cuStreamCreate", _NON_BLOCKING)
        self.cuda_stream = self.handle.value


class _Graph:
    def __init__(self, stream: _Stream) -> None:
        self._stream = stream.handle

    def capture_begin(self) -> None:
        _call("cuStreamBeginCapture_v2", self._stream, _STRICTEST_CAPTURE)

    def capture_end(self) -> None:
        graph = c_void_p()
        _call("cuStreamEndCapture", self._stream, byref(graph))
        self._instance = _create("cuGraphInstantiateWithFlags", graph, c_uint64(0))
        _call("cuGraphDestroy", graph)
        weakref.finalize(self, _call, "cuGraphExecDestroy", self._instance)

    def replay(self) -> None:
        _call("cuGraphLaunch", self._instance, self._stream)


class _Event:
    def __init__(self, enable_timing: bool) -> None:
        self._is_recorded = False

    def record(self) -> None:
        self._is_recorded = True

    def elapsed_time(self, end: "_Event") -> float:
        if not (self._is_recorded and end._is_recorded):
            raise RuntimeError("both events must be recorded first")
        return 1.0


class _Cuda:
    """The part of `torch.cuda` that the check uses."""

    Stream, Event = _Stream, _Event

    def __init__(self) -> None:
        _call("cuCtxSetCurrent", _create("cuDevicePrimaryCtxRetain", 0))
        self._streams: list[_Stream] = []

    @contextlib.contextmanager
    def stream(self, stream: _Stream) -> Iterator[None]:
        self._streams.append(stream)
        try:
            yield
        finally:
            self._streams.pop()

    def CUDAGraph(self) -> _Graph:
        return _Graph(self._streams[-1])

    def synchronize(self) -> None:
        _call("cuCtxSynchronize")

    def _do_nothing(self, *arguments: object) -> None:
        pass

    empty_cache = set_sync_debug_mode = _sleep = _do_nothing


def _locate(tensor: tokir.Tensor) -> tuple[c_uint64, c_size_t]:
    size = tensor.dtype.itemsize
    for length in tensor.shape:
        size *= length
    return c_uint64(tensor.data_ptr()), c_size_t(size)


class SimulatedGpu(Gpu):
    device_name, torch_device = "sim", "cpu"

    def __init__(self) -> None:
        super().__init__()
        self.cuda = _Cuda()

    @property
    def chip(self) -> str:
        return "sm_90"

    def describe(self) -> str:
        return "The simulator, with PyTorch's part on the CPU and all times discarded"

    def to_ours(self, tensor: Any) -> Any:
        return self.device.upload(tensor)

    def clone(self, array: Any) -> Any:
        if isinstance(array, tokir.Tensor):
            return self.device.upload(array.numpy())
        return super().clone(array)

    def copy(self, target: Any, source: Any) -> None:
        if not isinstance(target, tokir.Tensor):
            return super().copy(target, source)
        _call("cuMemcpyDtoD_v2", _locate(target)[0], *_locate(source))

    def poison(self, array: Any) -> None:
        if not isinstance(array, tokir.Tensor):
            return super().poison(array)
        address, size = _locate(array)
        _call("cuMemsetD8_v2", address, 0xCD, size)

    def capture(self, work: Callable[[], list[Any]]) -> tuple[Callable[[], None], Any]:
        replay, results = super().capture(work)
        if isinstance(results[0], tokir.Tensor):
            return replay, results

        # No graph holds what ran on the CPU.
        def run_again() -> None:
            for kept, result in zip(results, work(), strict=True):
                kept.copy_(result)

        return run_again, results
