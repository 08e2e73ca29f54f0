"""Compiles tokir programs, and runs them on NumPy, PyTorch and DLPack arrays."""

from . import ops, vocab
from .compiler import CompileError, CompileWarning, Diagnostic, compile
from .compiler_cache import get_cache_dir
from .function import Function, check, jit
from .runtime import Program, Stats, Value, load
from .runtime_communicators import Collective, Communicator
from .runtime_devices import Device, Tensor, get_device, set_num_threads
from .tools import get_cmake_dir
from .tracing_operators import Tracer

__version__ = "0.1.0"

__all__ = [
    "Collective",
    "Communicator",
    "CompileError",
    "CompileWarning",
    "Device",
    "Diagnostic",
    "Function",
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
    "ops",
    "set_num_threads",
    "vocab",
]
