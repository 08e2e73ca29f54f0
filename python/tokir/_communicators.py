"""How the ranks of a sharded program reach each other."""

import contextlib
import ctypes
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from . import _runtime
from ._arrays import dtypes
from ._devices import Device, get_device


@dataclass(frozen=True)
class Collective:
    """One rank's part in a collective. The arrays last only until it returns.

    Each array has one row, or one for each of `ranks`, in that order.
    """

    # "all_reduce", "reduce_scatter", "all_gather" or "all_to_all".
    kind: str
    # "sum", "max" or "min", for the kinds that reduce.
    reduction: str
    ranks: tuple[int, ...]
    input: NDArray[Any]
    output: NDArray[Any]


def _describe(raw: Any) -> Collective:
    kind = abi.name_collective(raw.kind)
    dtype = dtypes[raw.element_type]

    def view(address: int | None, wide_kind: str) -> NDArray[Any]:
        rows = raw.num_ranks if kind in ("all_to_all", wide_kind) else 1
        memory = ctypes.c_char * (rows * raw.count * dtype.itemsize)
        data = memory.from_address(address) if address else memory()
        return np.frombuffer(memoryview(data), dtype).reshape(rows, raw.count)

    given, wanted = view(raw.input, "reduce_scatter"), view(raw.output, "all_gather")
    given.flags.writeable = False
    ranks = tuple(raw.ranks[: raw.num_ranks])
    return Collective(kind, abi.REDUCTIONS[raw.reduction], ranks, given, wanted)


def _open(create: Any, *arguments: object, keep: object = None) -> "Communicator":
    address = abi.create(create, *arguments)
    destroy = abi.library.tokirCommunicatorDestroy
    return Communicator(abi.Handle(address, destroy, keep=keep))


def from_callbacks(
    run: Callable[[Any], object],
    rank: int,
    num_ranks: int,
    abort: Callable[[], object] | None = None,
    uses_device_memory: bool = False,
) -> "Communicator":
    """`run` takes an `abi.Collective`."""

    def run_guarded(collective: Any, _: object) -> Any:
        try:
            run(collective.contents)
        except BaseException as error:
            message = f"the communicator raised {error!r}".encode(errors="replace")
            is_interrupt = isinstance(error, KeyboardInterrupt)
            kind = abi.INTERRUPTED if is_interrupt else abi.COMMUNICATION_ERROR
            return abi.library.tokirErrorCreate(kind, message)
        return None

    callbacks = abi.CommunicatorCallbacks(
        size=ctypes.sizeof(abi.CommunicatorCallbacks),
        rank=abi.to_int64("rank", rank),
        num_ranks=abi.to_int64("num_ranks", num_ranks),
        uses_device_memory=uses_device_memory,
        run=abi.RunCollective(run_guarded),
        abort=abi.Notify(lambda _: abort and abort()),
    )
    create = abi.library.tokirCommunicatorCreate
    return _open(create, ctypes.byref(callbacks), keep=callbacks)


class Communicator:
    """Made by one of the static methods. It serves one call at a time."""

    def __init__(self, handle: abi.Handle) -> None:
        if not isinstance(handle, abi.Handle):
            raise TypeError(
                "a Communicator is made by mpi, from_function, from_process_group,"
                " nccl or wrap_nccl"
            )
        self._handle = handle
        # Held by whoever uses the handle.
        self._turn: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
        self.rank: int = abi.library.tokirCommunicatorGetRank(handle.address)
        self.num_ranks: int = abi.library.tokirCommunicatorGetNumRanks(handle.address)

    @staticmethod
    def from_function(
        run: Callable[[Collective], object],
        *,
        rank: int,
        num_ranks: int,
        abort: Callable[[], object] | None = None,
    ) -> "Communicator":
        """`run` fills in each collective's output, in host memory.

        `abort` is told when this rank fails and skips the call's other collectives.
        """
        if not callable(run):
            raise TypeError(f"run: expected a callable, got {run!r}")
        if abort is not None and not callable(abort):
            raise TypeError(f"abort: expected a callable, got {abort!r}")

        return from_callbacks(lambda raw: run(_describe(raw)), rank, num_ranks, abort)

    @staticmethod
    def from_process_group(group: Any, device: Any = "cpu") -> "Communicator":
        """Joins the ranks of a `torch.distributed` group.

        Its collectives get tensors on `device`: "cpu", or for NCCL the program's GPU.
        """
        from .torch._communicator import connect

        return connect(group, device)

    @staticmethod
    def mpi() -> "Communicator":
        """Joins MPI_COMM_WORLD. If that initialises MPI, its end finalises MPI."""
        turn, process = threading.RLock(), os.getpid()

        def destroy(address: int) -> None:
            # A forked child is no rank.
            if os.getpid() == process:
                # At exit, a daemon thread may finish its call but not start another.
                turn.acquire()
                abi.library.tokirCommunicatorDestroy(address)

        address = abi.create(abi.library.tokirCommunicatorCreateMPI, None)
        communicator = Communicator(abi.Handle(address, destroy, at_exit=True))
        communicator._turn = turn
        return communicator

    @staticmethod
    def nccl(device: Device | str, bootstrap: "Communicator") -> "Communicator":
        """Joins the ranks of `bootstrap` through NCCL, each with a GPU of its own."""
        if not isinstance(bootstrap, Communicator):
            raise TypeError("bootstrap: expected a tokir.Communicator")
        create, gpu = abi.library.tokirCommunicatorCreateNCCL, get_device(device)
        # Dropping an MPI communicator might finalise MPI.
        return _open(
            create, gpu._handle.address, bootstrap._handle.address, keep=bootstrap
        )

    @staticmethod
    def wrap_nccl(device: Device | str, comm: int) -> "Communicator":
        """Uses the address of an `ncclComm_t`, which stays the caller's."""
        create, gpu = abi.library.tokirCommunicatorWrapNCCL, get_device(device)
        return _open(create, gpu._handle.address, abi.to_int64("comm", comm))


def tell_others(communicator: object, error: BaseException) -> None:
    """For a rank that skips a call: the others get its error, and all stay in step."""
    if isinstance(communicator, Communicator):
        with communicator._turn:
            _runtime.tell_others(communicator._handle.address, error)
