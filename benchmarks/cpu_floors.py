"""Calls the loops of floors.c, on as many threads as PyTorch uses."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import torch

# Which of these reads fastest depends on the processor.
STREAM_COUNTS = [1, 2, 4, 8]


@functools.cache
def _build() -> ctypes.CDLL:
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp"]
    source = Path(__file__).with_name("floors.c")
    with tempfile.TemporaryDirectory() as folder:
        library = f"{folder}/floors.so"
        command = ["cc", *flags, "-shared", "-fPIC", str(source), "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(library)


def read(tensor: Any, streams: int) -> None:
    data, size = ctypes.c_void_p(tensor.data_ptr()), ctypes.c_int64(tensor.nbytes)
    _build().readMemory(data, size, streams, torch.get_num_threads())


def multiply_and_add(count: int) -> None:
    factor = ctypes.c_float(0.5)
    _build().multiplyAndAdd(ctypes.c_int64(count), factor, torch.get_num_threads())
