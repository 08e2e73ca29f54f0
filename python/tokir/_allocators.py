"""Lends a call PyTorch's memory, so that PyTorch knows all that its callers use."""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from ._arrays import DTYPE_NAMES, Memo, get_default_stream, is_torch

Shape = tuple[int, ...]


class Allocator(NamedTuple):
    """What python/native calls. Element types and streams are numbers."""

    # Takes the shape, the strides, the element type and the stream.
    allocate: Callable[[Shape, Shape, int, int], Any]
    get_address: Callable[[Any], int]
    # Gives an array's memory another shape and element type.
    reinterpret: Callable[[Any, Shape, int], Any]


def use_stream(index: int, stream: int) -> contextlib.AbstractContextManager[object]:
    """Makes the stream at this address PyTorch's current one on a GPU."""
    if stream == get_default_stream(index):
        return contextlib.nullcontext()
    cuda = sys.modules["torch"].cuda
    # CUDA has two names for its default stream.
    is_default = stream in (0, 1)
    own = (
        cuda.default_stream(index) if is_default else cuda.ExternalStream(stream, index)
    )
    return cuda.stream(own)  # type: ignore[no-any-return]


@functools.cache
def _make_torch_allocator(name: str, index: int) -> Allocator:
    torch = sys.modules["torch"]
    types = [getattr(torch, dtype) for dtype in DTYPE_NAMES]
    device = torch.device("cpu") if name == "cpu" else torch.device(name, index)
    # A caller may be waiting for Python's error or for PyTorch's.
    out_of_memory = type("OutOfMemoryError", (MemoryError, torch.OutOfMemoryError), {})

    def make_empty(shape: Shape, strides: Shape, dtype: Any) -> Any:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    # What Inductor's code calls. The public way takes three times as long.
    make_on_cpu = getattr(torch._C._dynamo.guards, "_empty_strided_cpu", make_empty)

    def allocate(shape: Shape, strides: Shape, element_type: int, stream: int) -> Any:
        try:
            if name == "cpu":
                return make_on_cpu(shape, strides, types[element_type])
            with use_stream(index, stream):
                return make_empty(shape, strides, types[element_type])
        except RuntimeError as error:
            if name == "cpu" or isinstance(error, torch.OutOfMemoryError):
                raise out_of_memory(f"out of memory: {error}") from None
            raise

    def reinterpret(block: Any, shape: Shape, element_type: int) -> Any:
        tensor = block.new_empty(0, dtype=types[element_type])
        return tensor.set_(block.untyped_storage(), 0, shape)

    return Allocator(allocate, torch.Tensor.data_ptr, reinterpret)


def remember_allocators(name: str, index: int) -> dict[type, Allocator | None]:
    """For a device, by the type of a call's first array. None is the runtime's pool."""

    def find(kind: type) -> Allocator | None:
        # PyTorch has no memory in the simulator.
        is_lent = is_torch(kind) and name != "sim"
        return _make_torch_allocator(name, index) if is_lent else None

    return Memo(find)
