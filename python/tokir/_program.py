"""Compiled programs: loading them, and calling them."""

import contextlib
import ctypes
import operator
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import _abi as abi
from . import _arrays as arrays
from . import _runtime
from ._allocators import remember_allocators
from ._communicators import Communicator, tell_others
from ._devices import Device, Tensor, get_device

Shape = Sequence[int]
# Makes an array of a result that is ready on a stream.
Importer = Callable[[_runtime.Result, int], Any]


@dataclass(frozen=True)
class Value:
    """An argument or a result, as the program declares it."""

    name: str
    # As MLIR spells it: "bf16".
    element_type: str
    # Of the whole tensor. A dynamic size is None.
    shape: tuple[int | None, ...]
    # For each dimension, the grid axes that split it.
    sharding: tuple[tuple[int, ...], ...]
    is_scalar: bool
    is_donated: bool


def _describe(info: Any) -> Value:
    dims = info.dims[: info.rank]
    return Value(
        (info.name or b"").decode(),
        abi.name_element_type(info.element_type),
        tuple(None if dim.size == abi.DYNAMIC_SIZE else dim.size for dim in dims),
        tuple(tuple(dim.axes[: dim.num_axes]) for dim in dims),
        bool(info.flags & abi.SCALAR),
        bool(info.flags & abi.DONATED),
    )


class _KernelTuple(NamedTuple):
    name: str
    read_bytes: int
    written_bytes: int
    warp_instructions: int


class KernelStats(_KernelTuple):
    """What the simulator counted in one launch. It unpacks as its first four fields."""

    blocks = 0
    longest_warp_instructions = 0
    distinct_read_bytes = 0
    barriers = 0


class Stats:
    """Describes the last call that was given it."""

    def __init__(self) -> None:
        # The kind and the bytes of each.
        self.collectives: list[tuple[str, int]] = []
        # Only the simulator counts these.
        self.kernels: list[KernelStats] = []
        self.host_syncs = 0
        # Of the arguments and outputs that could not be used where they lie.
        self.copied_bytes = 0
        self.workspace_bytes = 0

    def _read(self, stats: int) -> None:
        c = abi.library
        self.collectives, self.kernels = [], []
        for i in range(c.tokirStatsGetNumCollectives(stats)):
            collective = c.tokirStatsGetCollective(stats, i).contents
            kind = abi.name_collective(collective.kind)
            self.collectives.append((kind, collective.bytes))
        for i in range(c.tokirStatsGetNumKernels(stats)):
            kernel = c.tokirStatsGetKernel(stats, i).contents
            counts = kernel.read_bytes, kernel.written_bytes, kernel.warp_instructions
            counted = KernelStats(kernel.name.decode(), *counts)
            for field, _ in kernel._fields_[len(counted) :]:
                setattr(counted, field, getattr(kernel, field))
            self.kernels.append(counted)
        self.host_syncs = c.tokirStatsGetNumHostSyncs(stats)
        self.copied_bytes = c.tokirStatsGetCopiedBytes(stats)
        self.workspace_bytes = c.tokirStatsGetWorkspaceBytes(stats)


class _Options:
    """The rarer options of one call."""

    def __init__(
        self, communicator: Communicator | None, stats: Stats | None, poison: bool
    ) -> None:
        self.raw = abi.CallOptions(poison=poison)
        self._communicator, self._stats = communicator, stats
        if communicator is not None:
            if not isinstance(communicator, Communicator):
                raise TypeError("communicator: expected a tokir.Communicator")
            self.raw.communicator = communicator._handle.address
        if stats is not None:
            if not isinstance(stats, Stats):
                raise TypeError("stats: expected a tokir.Stats")
            self.raw.stats = abi.library.tokirStatsCreate()
            self._handle = abi.Handle(self.raw.stats, abi.library.tokirStatsDestroy)

    def set_workspace(self, workspace: object, device: Device, stream: int) -> None:
        try:
            place, address, size = _runtime.locate(workspace, stream)
        except (TypeError, ValueError) as error:
            raise type(error)(f"workspace: {error}") from None
        if place != device._dlpack_device:
            raise TypeError(f"workspace: expected an array on {device}")
        self.raw.workspace, self.raw.workspace_bytes = address, size

    def set_global_shapes(
        self, shapes: Sequence[Shape | None], arguments: Sequence[Value]
    ) -> None:
        if len(shapes) != len(arguments):
            raise ValueError("global_shapes: expected one item for each argument")
        table: Any = (abi.Integers * len(shapes))()
        for position, shape in enumerate(shapes):
            if shape is None:
                continue
            rank = len(arguments[position].shape)
            if len(shape) != rank or any(abs(size) >= 2**63 for size in shape):
                raise ValueError(f"argument {position} cannot have the shape {shape}")
            table[position] = (ctypes.c_int64 * rank)(*map(operator.index, shape))
        self.raw.argument_global_shapes = table

    def run(self, call: Callable[..., list[Any]], *arguments: object) -> list[Any]:
        """Takes a function of `_runtime`, and its arguments before the options."""
        communicator = self._communicator
        with communicator._turn if communicator else contextlib.nullcontext():
            results = call(*arguments, ctypes.addressof(self.raw))
        if self._stats is not None and self.raw.stats:
            self._stats._read(self.raw.stats)
        return results


class Program:
    """One function of a compiled program, on a device. `load` makes it.

    Any number of threads may call it at once.
    """

    def __init__(
        self,
        code: abi.Handle,
        device: Device,
        entry: str | None = None,
        executable: abi.Handle | None = None,
    ) -> None:
        self._code, self.device = code, device
        self._executable = executable or abi.Handle(
            abi.create(
                abi.library.tokirExecutableCreate, code.address, device._handle.address
            ),
            abi.library.tokirExecutableDestroy,
        )
        info = abi.library.tokirProgramGetInfo(code.address).contents
        self.target: str = abi.TARGETS[info.target]
        self.chip: str = info.chip.decode()
        self.entries = tuple(e.name.decode() for e in info.entries[: info.num_entries])

        # With several functions and no `main`, only `program[name]` can be called.
        has_default = len(self.entries) == 1 or "main" in self.entries
        self._entry = self._find_entry(entry) if entry is not None or has_default else 0
        own = (
            abi.EntryInfo.from_address(self._entry) if self._entry else abi.EntryInfo()
        )
        self.name: str = (own.name or b"").decode()
        self.grid: tuple[int, ...] = tuple(own.grid_shape[: own.grid_rank])
        self.arguments = tuple(map(_describe, own.arguments[: own.num_arguments]))
        self.results = tuple(map(_describe, own.results[: own.num_results]))

        tensors = [i for i, value in enumerate(self.arguments) if not value.is_scalar]
        self._first_tensor = tensors[0] if tensors else len(self.arguments)
        self._donated = [i for i in tensors if self.arguments[i].is_donated]
        self._importers = _remember_importers(self.results, device)
        self._allocators = remember_allocators(device.name, device.index)
        self._host_importers = _remember_importers(self.results, None)

    def _find_entry(self, name: str | None) -> int:
        encoded = None if name is None else os.fsencode(name)
        find = abi.library.tokirProgramFindEntry
        return abi.create(find, self._code.address, encoded)

    def __getitem__(self, name: str) -> "Program":
        """Returns another function of the same program."""
        if not isinstance(name, str):
            raise TypeError("expected the name of a function")
        return Program(self._code, self.device, name, self._executable)

    def __repr__(self) -> str:
        names = ", ".join(
            f"@{name}" for name in self.entries if self.name in ("", name)
        )
        return f"<tokir.Program {names} on {self.device}>"

    def __call__(
        self,
        *arguments: object,
        out: Any = None,
        stream: object = None,
        workspace: object = None,
        communicator: Communicator | None = None,
        global_shapes: Sequence[Shape | None] | None = None,
        stats: Stats | None = None,
    ) -> Any:
        """Runs this rank's part on arrays that are on the device.

        Returns a result, or a tuple of several, of the library that the first array
        is from. `out` is an array for the one result, or a sequence with an array or
        None for each. On a GPU the work is only queued, by default on PyTorch's
        current stream if PyTorch uses CUDA, and `check` reports bad data.
        """
        first = self._first_tensor
        kind = type(arguments[first]) if first < len(arguments) else np.ndarray
        try:
            entry = self._entry or self._find_entry(None)
            address = self.device._choose_stream(stream)
            if out is not None:
                out = tuple(out) if isinstance(out, (tuple, list)) else (out,)
            options = None
            if workspace is not None or communicator or global_shapes or stats:
                options = _Options(communicator, stats, poison=False)
                if workspace is not None:
                    options.set_workspace(workspace, self.device, address)
                if global_shapes:
                    options.set_global_shapes(global_shapes, self.arguments)
        except BaseException as error:
            tell_others(communicator, error)
            raise

        code, device = self._executable.address, self.device._handle.address
        allocator = self._allocators[kind]
        if options:
            results = options.run(
                _runtime.call, code, entry, arguments, out, address, device, allocator
            )
        else:
            results = _runtime.call(
                code, entry, arguments, out, address, device, allocator, 0
            )
        if out or self._donated:
            arrays.note_overwritten(
                [*(out or ()), *(arguments[i] for i in self._donated)]
            )

        # A comprehension or `enumerate` would show in the time of a small call.
        position = 0
        for to_array in self._importers[kind]:
            result = results[position]
            if type(result) is _runtime.Result:
                results[position] = to_array(result, address)
            elif result is None:
                results[position] = out[position]
            position += 1
        return results[0] if position == 1 else tuple(results)

    def run_grid(
        self,
        *arguments: object,
        communicator: Communicator | None = None,
        stats: Stats | None = None,
        poison: bool = False,
    ) -> Any:
        """Runs all ranks on whole arrays on the host, as tokir-run does, and waits.

        Ranks are threads; or, given a communicator, each rank calls this.
        """
        first = self._first_tensor
        kind = type(arguments[first]) if first < len(arguments) else np.ndarray
        try:
            options = _Options(communicator, stats, poison)
            entry = self._entry or self._find_entry(None)
        except BaseException as error:
            tell_others(communicator, error)
            raise
        code, device = self._executable.address, self.device._handle.address
        results = options.run(
            _runtime.run_grid, code, entry, arguments, None, 0, device, None
        )
        pairs = zip(self._host_importers[kind], results, strict=True)
        wholes = tuple(to_array(result, 0) for to_array, result in pairs)
        return wholes[0] if len(wholes) == 1 else wholes

    def check(self, stream: object = None) -> None:
        """Waits for a GPU's stream, and raises IndexError if a call met bad data."""
        address = self.device._choose_stream(stream)
        abi.library.tokirExecutableCheck(self._executable.address, address)


def _remember_importers(
    results: Sequence[Value], device: Device | None
) -> dict[type, list[Importer]]:
    """What makes each result, by the first array's type. No device is the host."""

    def find(kind: type) -> list[Importer]:
        to_array: Importer
        if arrays.is_torch(kind):
            to_array = arrays.make_to_torch()
        elif device is None or (device.name == "cpu" and issubclass(kind, np.ndarray)):
            to_array = arrays.to_numpy
        else:

            def to_array(result: _runtime.Result, stream: int) -> Tensor:
                return Tensor(result, device, stream)

        return [arrays.to_scalar if value.is_scalar else to_array for value in results]

    return arrays.Memo(find)


def load(
    path: str | os.PathLike[str],
    device: Device | str | None = None,
    *,
    entry: str | None = None,
) -> Program:
    """Opens what `tokir-compile --emit=shared` wrote. This loads no LLVM.

    The default device is "cpu" or "cuda", as the program was compiled. The default
    entry is the only function, or else `main`.
    """
    # For Python's own errors, such as FileNotFoundError.
    os.stat(path)
    address = abi.create(abi.library.tokirProgramLoad, os.fsencode(path))
    code = abi.Handle(address, abi.library.tokirProgramDestroy)
    if device is None:
        device = abi.TARGETS[abi.library.tokirProgramGetInfo(address).contents.target]
    return Program(code, get_device(device), entry)
