"""Devices, and tensors on them that belong to no array library."""

import ctypes
import operator
import os
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from . import _runtime
from ._arrays import (
    Memo,
    dtypes,
    exporters,
    get_default_stream,
    to_numpy,
    to_stream,
)


def _to_thread_count(count: int | None) -> int:
    if count is not None and not 0 < operator.index(count) < 2**63:
        raise ValueError(f"cannot run on {count} threads")
    return count or 0


class Device:
    """Opens "cpu", "cuda", "cuda:1" or "sim", with a memory pool of its own.

    Where the process has OpenMP, as with PyTorch, CPU kernels run on its threads and
    follow its thread count, unless `own_threads` or `num_threads` says otherwise.
    """

    def __init__(
        self, name: str, *, num_threads: int | None = None, own_threads: bool = False
    ) -> None:
        match = re.fullmatch(r"(cuda|sim):([0-9]{1,9})", name)
        self.name, self.index = (match[1], int(match[2])) if match else (name, 0)
        options = abi.DeviceOptions(
            ctypes.sizeof(abi.DeviceOptions),
            self.index,
            _to_thread_count(num_threads),
            own_threads,
        )
        address = abi.create(
            abi.library.tokirDeviceOpen, os.fsencode(self.name), ctypes.byref(options)
        )
        self._handle = abi.Handle(address, abi.library.tokirDeviceDestroy)
        place = abi.library.tokirDeviceGetDLDevice(address)
        self._dlpack_device: tuple[int, int] = (place.type, place.index)
        # Such as "sm_90". The CPU has none.
        self.chip: str | None = abi.library.tokirDeviceGetChip(address).decode() or None

    def __str__(self) -> str:
        return f"{self.name}:{self.index}" if self.index else self.name

    def __repr__(self) -> str:
        return f"tokir.Device('{self}')"

    def _choose_stream(self, stream: object) -> int:
        if stream is not None:
            return to_stream(stream)
        return get_default_stream(self.index) if self.name == "cuda" else 0

    def upload(self, array: object, *, stream: object = None) -> "Tensor":
        """Copies an array from the host, and waits."""
        address = self._choose_stream(stream)
        result = _runtime.upload(self._handle.address, array, address)
        return Tensor(result, self, address)

    def download(self, array: object, *, stream: object = None) -> NDArray[Any]:
        """Copies an array to the host, and waits."""
        return to_numpy(
            _runtime.download(self._handle.address, array, self._choose_stream(stream))
        )

    def synchronize(self, stream: object = None) -> None:
        """Waits for the work that is queued on a stream."""
        abi.library.tokirDeviceSynchronize(
            self._handle.address, self._choose_stream(stream)
        )

    def set_num_threads(self, count: int | None) -> None:
        """Sets the most threads that share a CPU kernel. None restores the default."""
        count = _to_thread_count(count)
        abi.library.tokirDeviceSetNumThreads(self._handle.address, count)

    def release_memory(self) -> None:
        """Gives back the memory that is kept for later calls."""
        abi.library.tokirDeviceReleaseMemory(self._handle.address)


_shared_devices = Memo[str, Device](Device)


def get_device(device: Device | str) -> Device:
    """Returns the device that programs share when they are given its name.

    A `Device` is returned as it is.
    """
    if isinstance(device, Device):
        return device
    return _shared_devices[str(device).removesuffix(":0")]


def set_num_threads(count: int | None) -> None:
    """Sets the thread count of the shared CPU device."""
    get_device("cpu").set_num_threads(count)


class Tensor:
    """A contiguous tensor in the runtime's memory, for any consumer of DLPack."""

    __slots__ = ("_result", "_stream", "device")

    def __init__(self, result: _runtime.Result, device: Device, stream: int) -> None:
        self._result, self.device, self._stream = result, device, stream

    @property
    def shape(self) -> tuple[int, ...]:
        return self._result.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtypes[self._result.element_type]

    def data_ptr(self) -> int:
        return self._result.address

    def numpy(self) -> NDArray[Any]:
        """Returns a copy on the host, once the tensor's stream has written it."""
        return self.device.download(self, stream=self._stream)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a tokir.Tensor becomes a NumPy array only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __repr__(self) -> str:
        name = abi.name_element_type(self._result.element_type)
        sizes = "".join(f"{size}x" for size in self.shape)
        return f"<tokir.Tensor {sizes}{name} on {self.device}>"

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device._dlpack_device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a tokir.Tensor is exported only as it is, with no copy")
        # To DLPack, 1 is the default stream and -1 asks for no waiting.
        if stream != -1 and (stream or 1) != (self._stream or 1):
            self.device.synchronize(self._stream)
        return self._result.to_dlpack()


# As with PyTorch's tensors, a call does not wait for another stream.
exporters[Tensor] = lambda tensor, stream: tensor._result.to_dlpack()
