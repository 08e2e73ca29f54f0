"""Compiles tokir programs, and runs them on NumPy, PyTorch and DLPack arrays."""

from . import numpy, ops, vocab
from ._cache import get_cache_dir
from ._communicators import Collective, Communicator
from ._compiler import CompileError, CompileWarning, Diagnostic, compile
from ._devices import Device, Tensor, get_device, set_num_threads
from ._function import Function, check, jit
from ._program import KernelStats, Program, Stats, Value, load
from ._tools import get_cmake_dir
from ._tracer import Tracer

__version__ = "0.2.0"

__all__ = [
    "Collective",
    "Communicator",
    "CompileError",
    "CompileWarning",
    "Device",
    "Diagnostic",
    "Function",
    "KernelStats",
    "Program",
    "Stats",
    "Tensor",
    "Tracer",
    "Value",
    "check",
    "compile",
    "get_cache_dir",
    "get_cmake_dir",
    "get_device",
    "jit",
    "load",
    "numpy",
    "ops",
    "set_num_threads",
    "vocab",
]
