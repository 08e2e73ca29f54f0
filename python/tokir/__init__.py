"""Runs programs that tokir has compiled, on NumPy, PyTorch and DLPack arrays."""

from .runtime import Program, Stats, Value, load
from .runtime_communicators import Collective, Communicator
from .runtime_devices import Device, Tensor, get_device, set_num_threads

__all__ = [
    "Collective",
    "Communicator",
    "Device",
    "Program",
    "Stats",
    "Tensor",
    "Value",
    "get_device",
    "load",
    "set_num_threads",
]
