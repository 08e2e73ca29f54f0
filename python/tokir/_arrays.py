"""Takes each library's arrays as arguments, and makes results of the same kind.

What is found out about a type is remembered, so a call pays one look-up for it.
"""

import operator
import sys
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _runtime
from ._abi import DL_CPU

Key = TypeVar("Key")
Item = TypeVar("Item")
Exporter = Callable[[Any, int], object]


class Memo(dict[Key, Item], Generic[Key, Item]):
    """Remembers a function's results, and is quicker than a call."""

    def __init__(self, compute: Callable[[Key], Item]) -> None:
        self._compute = compute

    def __missing__(self, key: Key) -> Item:
        return self.setdefault(key, self._compute(key))


# NumPy's names, in the order of TokirElementType.
DTYPE_NAMES = [
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float8_e4m3fn", "float8_e5m2", "float16", "bfloat16", "float32", "float64"),
]


def _find_dtype(element_type: int) -> np.dtype[Any]:
    name = DTYPE_NAMES[element_type]
    if hasattr(np, name) or name == "bool":
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(f"NumPy has no {name} without the package ml_dtypes") from None
    return np.dtype(getattr(ml_dtypes, name))  # type: ignore[no-any-return]


def _find_element_type(dtype: np.dtype[Any]) -> int:
    if dtype.name not in DTYPE_NAMES or not dtype.isnative:
        raise TypeError(f"the element type {dtype} is not supported")
    return DTYPE_NAMES.index(dtype.name)


dtypes = Memo(_find_dtype)


def _convert_scalar(value: Any, element_type: int) -> NDArray[Any]:
    dtype = dtypes[element_type]
    if dtype.kind not in "biu":
        if isinstance(value, str | bytes):
            raise TypeError(f"expected a number, but got {type(value).__name__}")
        return np.array(float(value), dtype)
    is_bool = isinstance(value, np.bool_ | np.ndarray) and value.dtype == bool
    number = operator.index(value.astype(int) if is_bool else value)
    bits = 1 if dtype.kind == "b" else 8 * dtype.itemsize
    lowest = -(1 << bits - 1) if dtype.kind == "i" else 0
    if not lowest <= number < lowest + (1 << bits):
        raise ValueError(f"{number} does not fit in {dtype}")
    return np.array(number, dtype)


def is_torch(kind: type) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and issubclass(kind, torch.Tensor)


def _export_dlpack(array: Any, stream: int) -> object:
    if array.__dlpack_device__()[0] == DL_CPU:
        return array.__dlpack__()
    # DLPack calls the default stream 1.
    return array.__dlpack__(stream=stream or 1)


def _find_torch_exporter(kind: Any) -> Exporter:
    torch = sys.modules["torch"]
    # Several times quicker than `__dlpack__`, and takes parameters too. As in
    # PyTorch's own ops, a tensor must be ready on the stream that uses it.
    to_dlpack = torch.utils.dlpack.to_dlpack

    def export(tensor: Any, stream: int) -> object:
        if tensor.is_neg():
            raise ValueError("DLPack would lose the sign: call resolve_neg() first")
        try:
            capsule = to_dlpack(tensor)
        except RuntimeError:
            if tensor.is_nested:
                raise TypeError("a nested tensor owns no plain memory") from None
            raise
        # A null address is refused later, but a view has added its offset to it.
        offset = tensor.storage_offset()
        if offset and tensor.data_ptr() == offset * tensor.itemsize and tensor.numel():
            raise TypeError("the array owns no memory")
        return capsule

    collectives = sys.modules.get("torch.distributed._functional_collectives")
    if collectives and issubclass(kind, collectives.AsyncCollectiveTensor):

        def export_when_done(pending: Any, stream: int) -> object:
            tensor = pending.trigger_wait()
            return _find_torch_exporter(type(tensor))(tensor, stream)

        return export_when_done
    # Only such a class's own code knows what its elements are.
    if kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        advice = ": pass its to_local() or full_tensor()" * hasattr(kind, "to_local")
        raise TypeError(f"a {kind.__name__} owns no plain memory{advice}")
    return export


def _find_exporter(kind: type) -> Exporter | None:
    if issubclass(kind, np.ndarray):
        return None
    if is_torch(kind):
        return _find_torch_exporter(kind)
    if hasattr(kind, "__dlpack__"):
        return _export_dlpack
    raise TypeError(f"expected an array, but got {kind.__name__}")


def note_overwritten(written: Iterable[Any]) -> None:
    """Makes autograd refuse a gradient that needs what these arrays held."""
    for array in written:
        if is_torch(type(array)):
            sys.modules["torch"].autograd.graph.increment_version(array)


def to_numpy(result: _runtime.Result, stream: int = 0) -> NDArray[Any]:
    buffer: Any = result
    return np.ndarray(result.shape, dtypes[result.element_type], buffer)


def to_scalar(result: _runtime.Result, stream: int) -> Any:
    return to_numpy(result).item()


def make_to_torch() -> Callable[[_runtime.Result, int], Any]:
    torch = sys.modules["torch"]
    # The public function hands a capsule to this one, and takes half as long again.
    from_dlpack = getattr(torch._C, "_from_dlpack", torch.utils.dlpack.from_dlpack)
    return lambda result, stream: from_dlpack(result.to_dlpack())


def get_default_stream(index: int) -> int:
    """PyTorch's current stream if PyTorch uses CUDA, and else CUDA's default."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    # The public way takes microseconds.
    if get_raw := getattr(torch._C, "_cuda_getCurrentRawStream", None):
        return int(get_raw(index))
    return int(torch.cuda.current_stream(index).cuda_stream)


def to_stream(stream: Any) -> int:
    """Takes an address, or a stream of PyTorch's or of CUDA Python's protocol."""
    if isinstance(stream, int):
        return stream
    if hasattr(stream, "cuda_stream"):
        return int(stream.cuda_stream)
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    raise TypeError(f"expected a CUDA stream, but got {type(stream).__name__}")


exporters = Memo(_find_exporter)
_runtime.set_converters(
    exporters, _export_dlpack, Memo(_find_element_type), _convert_scalar
)
