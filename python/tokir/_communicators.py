"""How the ranks of a sharded program reach each other."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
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


def _open(create: Any, *arguments: object, **options: Any) -> "Communicator":
    address = abi.create(create, *arguments)
    destroy = abi.library.tokirCommunicatorDestroy
    return Communicator(abi.Handle(address, destroy, **options))


class Communicator:
    """Made by one of the static methods. It serves one call at a time."""

    def __init__(self, handle: abi.Handle) -> None:
        if not isinstance(handle, abi.Handle):
            raise TypeError(
                "a Communicator is made by mpi, from_function, nccl or wrap_nccl"
            )
        self._handle = handle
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

        def run_raw(collective: Any, _: object) -> Any:
            try:
                run(_describe(collective.contents))
            except BaseException as error:
                message = f"the communicator raised {error!r}".encode(errors="replace")
                return abi.library.tokirErrorCreate(abi.COMMUNICATION_ERROR, message)
            return None

        callbacks = abi.CommunicatorCallbacks(
            size=ctypes.sizeof(abi.CommunicatorCallbacks),
            rank=abi.to_int64("rank", rank),
            num_ranks=abi.to_int64("num_ranks", num_ranks),
            run=abi.RunCollective(run_raw),
            abort=abi.Notify(lambda _: abort and abort()),
        )
        create = abi.library.tokirCommunicatorCreate
        return _open(create, ctypes.byref(callbacks), keep=callbacks)

    @staticmethod
    def mpi() -> "Communicator":
        """Joins MPI_COMM_WORLD. If that initialises MPI, its end finalises MPI."""
        return _open(abi.library.tokirCommunicatorCreateMPI, None, at_exit=True)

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
