"""Runtime.h and ProgramABI.h for ctypes. A handle is passed as the pointer in it."""

import ctypes
import operator
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

from . import _runtime

TARGETS = ("cpu", "cuda")
REDUCTIONS = ("sum", "max", "min")
SCALAR, DONATED = 1, 2
DYNAMIC_SIZE = -1
COMMUNICATION_ERROR, INTERRUPTED = 8, 10
DL_CPU, DL_CUDA = 1, 2

Integers = POINTER(c_int64)


def _structure(name: str, /, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


DLDevice = _structure("DLDevice", type=c_int, index=c_int)
DimInfo = _structure("DimInfo", size=c_int64, num_axes=c_int64, axes=Integers)
ValueInfo = _structure(
    "ValueInfo",
    name=c_char_p,
    element_type=c_int64,
    flags=c_int64,
    rank=c_int64,
    dims=POINTER(DimInfo),
)
EntryInfo = _structure(
    "EntryInfo",
    name=c_char_p,
    run=c_void_p,
    grid_rank=c_int64,
    grid_shape=Integers,
    num_arguments=c_int64,
    arguments=POINTER(ValueInfo),
    num_results=c_int64,
    results=POINTER(ValueInfo),
)
# Only the first fields.
ProgramInfo = _structure(
    "ProgramInfo",
    abi_version=c_int64,
    target=c_int64,
    chip=c_char_p,
    cpu_features=c_char_p,
    num_entries=c_int64,
    entries=POINTER(EntryInfo),
)
DeviceOptions = _structure(
    "DeviceOptions",
    size=c_size_t,
    index=c_int64,
    num_threads=c_int64,
    own_threads=c_bool,
)
CallOptions = _structure(
    "CallOptions",
    size=c_size_t,
    outputs=c_void_p,
    workspace=c_void_p,
    workspace_bytes=c_int64,
    stream=c_void_p,
    communicator=c_void_p,
    argument_global_shapes=POINTER(Integers),
    result_global_shapes=POINTER(Integers),
    stats=c_void_p,
    poison=c_bool,
    results_on_first_rank_only=c_int64,
    allocator=c_void_p * 3,
)
Collective = _structure(
    "Collective",
    kind=c_int,
    element_type=c_int,
    reduction=c_int,
    num_ranks=c_int64,
    ranks=Integers,
    input=c_void_p,
    output=c_void_p,
    count=c_int64,
    stream=c_void_p,
)
RunCollective = ctypes.CFUNCTYPE(c_void_p, POINTER(Collective), c_void_p)
Notify = ctypes.CFUNCTYPE(None, c_void_p)
CommunicatorCallbacks = _structure(
    "CommunicatorCallbacks",
    size=c_size_t,
    rank=c_int64,
    num_ranks=c_int64,
    uses_device_memory=c_bool,
    user_data=c_void_p,
    run=RunCollective,
    abort=Notify,
    destroy=Notify,
)
CollectiveStats = _structure("CollectiveStats", kind=c_int, bytes=c_int64)
KernelStats = _structure(
    "KernelStats",
    name=c_char_p,
    read_bytes=c_int64,
    written_bytes=c_int64,
    warp_instructions=c_int64,
    blocks=c_int64,
    longest_warp_instructions=c_int64,
    distinct_read_bytes=c_int64,
    barriers=c_int64,
)

# A look-up in the extension also searches the runtime that it links.
library = ctypes.CDLL(_runtime.__file__)


def _declare(name: str, result: Any, *parameters: Any) -> None:
    function = getattr(library, f"tokir{name}")
    function.restype, function.argtypes = result, parameters


def _declare_checked(name: str, *parameters: Any) -> None:
    """For a function that returns an error, which becomes an exception."""
    _declare(name, c_void_p, *parameters)
    getattr(library, f"tokir{name}").errcheck = lambda error, *_: _runtime.check(error)


_declare("CollectiveKindGetName", c_char_p, c_int)
_declare_checked("CommunicatorCreate", c_void_p, c_void_p)
_declare_checked("CommunicatorCreateMPI", c_void_p, c_void_p)
_declare_checked("CommunicatorCreateNCCL", c_void_p, c_void_p, c_void_p)
_declare("CommunicatorDestroy", None, c_void_p)
_declare("CommunicatorGetNumRanks", c_int64, c_void_p)
_declare("CommunicatorGetRank", c_int64, c_void_p)
_declare_checked("CommunicatorWrapNCCL", c_void_p, c_void_p, c_void_p)
_declare("DeviceDestroy", None, c_void_p)
_declare("DeviceGetChip", c_char_p, c_void_p)
_declare("DeviceGetDLDevice", DLDevice, c_void_p)
_declare_checked("DeviceOpen", c_char_p, c_void_p, c_void_p)
_declare("DeviceReleaseMemory", None, c_void_p)
_declare_checked("DeviceSetNumThreads", c_void_p, c_int64)
_declare_checked("DeviceSynchronize", c_void_p, c_void_p)
_declare("ElementTypeGetName", c_char_p, c_int)
_declare("ErrorCreate", c_void_p, c_int, c_char_p)
_declare_checked("ExecutableCheck", c_void_p, c_void_p)
_declare_checked("ExecutableCreate", c_void_p, c_void_p, c_void_p)
_declare("ExecutableDestroy", None, c_void_p)
_declare("ProgramDestroy", None, c_void_p)
_declare_checked("ProgramFindEntry", c_void_p, c_char_p, c_void_p)
_declare("ProgramGetInfo", POINTER(ProgramInfo), c_void_p)
_declare_checked("ProgramLoad", c_char_p, c_void_p)
_declare("StatsCreate", c_void_p)
_declare("StatsDestroy", None, c_void_p)
_declare("StatsGetCollective", POINTER(CollectiveStats), c_void_p, c_int64)
_declare("StatsGetKernel", POINTER(KernelStats), c_void_p, c_int64)
for _count in (
    "NumCollectives",
    "NumHostSyncs",
    "NumKernels",
    "CopiedBytes",
    "WorkspaceBytes",
):
    _declare(f"StatsGet{_count}", c_int64, c_void_p)


def name_collective(kind: int) -> str:
    return str(library.tokirCollectiveKindGetName(kind), "ascii")


def name_element_type(element_type: int) -> str:
    """As MLIR spells it: "bf16"."""
    return str(library.tokirElementTypeGetName(element_type), "ascii")


def to_int64(name: str, value: Any) -> int:
    """ctypes would drop the high bits of a larger one."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{name}: expected an int, got {type(value).__name__}")
    number = operator.index(value)
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"{name}: {number} does not fit in 64 bits")
    return number


def create(function: Callable[..., None], *arguments: object) -> int:
    """Returns the handle that `function` stores through its last parameter."""
    handle = c_void_p()
    function(*arguments, ctypes.byref(handle))
    return handle.value or 0


class Handle:
    """Owns one of the runtime's objects, and keeps what that needs alive."""

    def __init__(
        self,
        address: int,
        destroy: Callable[[int], None],
        *,
        keep: object = None,
        at_exit: bool = False,
    ) -> None:
        self.address, self._keep = address, keep
        # At exit, a daemon thread may still be inside a call.
        weakref.finalize(self, destroy, address).atexit = at_exit

    def __deepcopy__(self, memo: object) -> "Handle":
        return self

    def __reduce__(self) -> str:
        raise TypeError(
            "tokir's programs, devices and communicators belong to one process"
        )
