"""Builds programs from C, so that the runtime is tested without the compiler.

A test that uses this takes the C compiler and a mode as its arguments. In the mode
`threads` or `mpi` it runs on the CPU, and in `sim` on the simulator, with threads. In
`nccl` it runs on the simulator, with processes.
"""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np

import harness
from runner import raises as raises
from runner import run_tests as run_tests

_, COMPILER, MODE = sys.argv
ON_GPU, HAS_PROCESSES = MODE in ("sim", "nccl"), MODE in ("mpi", "nccl")
_INCLUDE_DIR = Path(__file__).parents[3] / "include"

# In the order of TokirElementType.
DTYPES = [
    *map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]),
    *map(np.dtype, [harness.f8, ml_dtypes.float8_e5m2, "f2", harness.bf16, "f4", "f8"]),
]


@dataclass
class Value:
    """An argument or a result. Each dimension is dynamic, and lists its grid axes."""

    dtype: type
    sharding: list[list[int]]
    flags: str = "0"


def array(element, items):
    """A C array as an expression."""
    items = ", ".join(map(str, items))
    return f"(const {element}[]){{{items}}}" if items else "0"


def _describe(value):
    dims = [f"{{-1, {len(axes)}, {array('int64_t', axes)}}}" for axes in value.sharding]
    code = DTYPES.index(np.dtype(value.dtype))
    return f'{{"", {code}, {value.flags}, {len(dims)}, {array("TokirDimInfo", dims)}}}'


def compile_c(source, *flags):
    path = harness.scratch_dir() / "program.c"
    path.write_text(f'#include "tokir-c/ProgramABI.h"\n{source}')
    library = path.with_suffix(".so")
    flags = ["-shared", "-fPIC", "-I", _INCLUDE_DIR, *flags]
    harness.call(COMPILER, *flags, path, "-o", library)
    return library


def build_samples():
    """The entries of Program.c."""
    return compile_c(f"""
        #define {"cudaProgram" if ON_GPU else "cpuProgram"} tokirProgramInfo
        #include "{Path(__file__).with_name("Program.c")}"
        const TokirProgramInfo *activeProgram = &tokirProgramInfo;""")


@dataclass
class Program:
    """One entry, whose `body` sees its arguments as `x`."""

    grid: list[int]
    arguments: list[Value]
    results: list[Value]
    body: str
    messages: tuple[str, ...] = ()
    # The code of a kernel named `kernel`.
    ptx: str = ""
    # Declarations for the body.
    prelude: str = ""

    def __post_init__(self):
        grid = f"{len(self.grid)}, {array('int64_t', self.grid)}"
        arguments, results = (
            f"{len(values)}, {array('TokirValueInfo', map(_describe, values))}"
            for values in (self.arguments, self.results)
        )
        messages = array("char *const", [f'"{text}"' for text in self.messages])
        ptx = self.ptx.replace("\n", "\\n")
        self.path = compile_c(f"""
            #define GROUP(n, ...) &(TokirGroup){{{grid}, n, (int64_t[]){{__VA_ARGS__}}}}
            {self.prelude}
            static void run(const TokirArgument *x) {{ {self.body} }}
            const TokirProgramInfo tokirProgramInfo = {{
              TOKIR_ABI_VERSION, {int(ON_GPU)}, "any", 0,
              1, &(TokirEntryInfo){{"main", run, {grid}, {arguments}, {results}}},
              {len(self.messages)}, {messages},
              {int(bool(ptx))}, (const char *[]){{"kernel"}}, "{ptx}"}};
        """)

    def run(self, *inputs):
        return harness.run(
            self.path,
            inputs,
            *(["--collectives=nccl"] if MODE == "nccl" else []),
            results=len(self.results),
            device="sim" if ON_GPU else "cpu",
            mpi_ranks=math.prod(self.grid) if HAS_PROCESSES else None,
        )


def build_identity(values):
    body = "".join(
        f"tokirRtSetResult({i}, x[{i}].data, x[{i}].shape, x[{i}].globalShape);"
        for i in range(len(values))
    )
    return Program([], values, values, body).path
