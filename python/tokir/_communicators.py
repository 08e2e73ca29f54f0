"""How the ranks of a sharded program reach each other."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from ._arrays import dtypes
from ._devices import Device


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
    kind = abi.library.tokirCollectiveKindGetName(raw.kind).decode()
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


class Communicator:
    """Made by one of the static methods. It serves one call at a time."""

    def __init__(self, address: int, *, keep: object = None, at_exit: bool = False):
        destroy = abi.library.tokirCommunicatorDestroy
        self._handle = abi.Handle(address, destroy, at_exit=at_exit)
        self._keep = keep
        self.rank: int = abi.library.tokirCommunicatorGetRank(address)
        self.num_ranks: int = abi.library.tokirCommunicatorGetNumRanks(address)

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

        def run_raw(collective: Any, _: object) -> Any:
            try:
                run(_describe(collective.contents))
            except BaseException as error:
                message = f"the communicator raised {error!r}".encode(errors="replace")
                return abi.library.tokirErrorCreate(abi.COMMUNICATION_ERROR, message)
            return None

        callbacks = abi.CommunicatorCallbacks(
            size=ctypes.sizeof(abi.CommunicatorCallbacks),
            rank=rank,
            num_ranks=num_ranks,
            run=abi.RunCollective(run_raw),
            abort=abi.Notify(lambda _: abort and abort()),
        )
        create = abi.library.tokirCommunicatorCreate
        return Communicator(abi.create(create, ctypes.byref(callbacks)), keep=callbacks)

    @staticmethod
    def mpi() -> "Communicator":
        """Joins MPI_COMM_WORLD. If that initialises MPI, its end finalises MPI."""
        create = abi.library.tokirCommunicatorCreateMPI
        return Communicator(abi.create(create, None), at_exit=True)

    @staticmethod
    def nccl(device: Device, bootstrap: "Communicator") -> "Communicator":
        """Joins the ranks of `bootstrap` through NCCL, each with a GPU of its own."""
        create = abi.library.tokirCommunicatorCreateNCCL
        address = abi.create(create, device._handle.address, bootstrap._handle.address)
        # Dropping an MPI communicator might finalise MPI.
        return Communicator(address, keep=bootstrap)

    @staticmethod
    def wrap_nccl(device: Device, comm: int) -> "Communicator":
        """Uses the address of an `ncclComm_t`, which stays the caller's."""
        create = abi.library.tokirCommunicatorWrapNCCL
        return Communicator(abi.create(create, device._handle.address, comm))
