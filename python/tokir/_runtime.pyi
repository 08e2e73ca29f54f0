"""The quick path, from python/native. Handles and streams are addresses."""

from collections.abc import Callable, Mapping
from typing import Any

class Result:
    """A packed tensor that the runtime allocated. On the CPU, also a buffer."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def element_type(self) -> int: ...
    @property
    def address(self) -> int: ...
    def to_dlpack(self) -> object: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

def call(
    executable: int,
    entry: int,
    arguments: tuple[object, ...],
    outputs: tuple[object, ...] | None,
    stream: int,
    device: int,
    allocator: tuple[Any, ...] | None,
    options: int,
    /,
) -> list[Any]:
    """Each result is the allocator's array, a `Result`, or None if it has an output."""

def run_grid(
    executable: int,
    entry: int,
    arguments: tuple[object, ...],
    outputs: None,
    stream: int,
    device: int,
    allocator: None,
    options: int,
    /,
) -> list[Result]: ...
def upload(device: int, array: object, stream: int, /) -> Result: ...
def download(device: int, array: object, stream: int, /) -> Result: ...
def locate(array: object, stream: int, /) -> tuple[tuple[int, int], int, int]:
    """The DLPack device, the address and the bytes of a contiguous, writable array."""

def check(error: int | None, /) -> None:
    """Raises a `TokirError`, unless it is null, and destroys it."""

def tell_others(communicator: int, error: BaseException, /) -> None:
    """Fails the call that the other ranks make, which this one will not."""

def set_converters(
    exporters: Mapping[type, Callable[[Any, int], object] | None],
    foreign_exporter: Callable[[Any, int], object],
    element_types: Mapping[Any, int],
    convert_scalar: Callable[[Any, int], object],
    /,
) -> None: ...
