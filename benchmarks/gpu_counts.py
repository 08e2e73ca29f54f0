"""Runs a workload in the simulator, and collects what can be counted of it."""

import ctypes
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import reference
import sass
import tokir
from workload import Workload, as_arrays


@dataclass(frozen=True)
class Tools:
    chip: str
    ptxas: str
    nvdisasm: str


@dataclass
class Counts:
    workload: Workload
    kernels: list[tokir.KernelStats]
    # What the kernels read of each argument.
    argument_reads: list[int]
    host_syncs: int
    registers: int
    # Of spills and stack frames.
    local_bytes: int
    ptx: str
    machine_code: dict[str, sass.Code]

    @property
    def read(self) -> int:
        return sum(kernel.read_bytes for kernel in self.kernels)

    @property
    def written(self) -> int:
        return sum(kernel.written_bytes for kernel in self.kernels)

    @property
    def instructions(self) -> int:
        return sum(kernel.warp_instructions for kernel in self.kernels)

    @property
    def main_kernel(self) -> tokir.KernelStats:
        """The one that reads the most."""
        return max(self.kernels, key=lambda kernel: kernel.read_bytes)

    @property
    def main_code(self) -> sass.Code:
        return self.machine_code[self.main_kernel.name]


def _assemble(ptx: Path, cubin: Path, tools: Tools) -> tuple[int, int]:
    """Returns the most registers of a kernel, and the local memory of all."""
    command = [tools.ptxas, "-v", f"-arch={tools.chip}", str(ptx), "-o", str(cubin)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    registers = re.findall(r"Used (\d+) registers", report)
    local = re.findall(r"(\d+) bytes (?:stack frame|spill)", report)
    if not registers or not local:
        sys.exit(f"cannot read the report of ptxas:\n{report}")
    return max(map(int, registers)), sum(map(int, local))


def _get_reads(tensors: list[tokir.Tensor]) -> list[int]:
    """What all kernels so far have read from the memory of each tensor."""
    # The runtime has loaded it already, so its name is enough.
    get_read_bytes = ctypes.CDLL("libTokirSimulator.so").tokirSimGetReadBytes
    get_read_bytes.restype = ctypes.c_int64
    reads = [get_read_bytes(ctypes.c_uint64(tensor.data_ptr())) for tensor in tensors]
    if -1 in reads:
        sys.exit("the simulator does not know an argument's memory")
    return reads


def count(workload: Workload, tools: Tools) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--target=cuda", f"--chip={tools.chip}"]
        program = tokir.load(workload.compile(Path(folder, "a.so"), *flags), "sim")
        ptx = workload.compile(Path(folder, "a.ptx"), *flags, "--emit=ptx")
        cubin = Path(folder, "a.cubin")
        resources, text = _assemble(ptx, cubin, tools), ptx.read_text()
        machine_code = sass.disassemble(cubin, tools.nvdisasm)

    inputs = workload.make_inputs(np.random.default_rng(0))
    tensors = [program.device.upload(array) for array in workload.to_numpy(inputs)]
    # The runtime reuses memory, which may have been read before.
    stats, earlier_reads = tokir.Stats(), _get_reads(tensors)
    results = as_arrays(program(*tensors, stats=stats))
    program.check()
    if workload.wrong_share(results, workload.answer_arrays(reference, inputs)):
        sys.exit(f"{workload.name}: the results are wrong")
    return Counts(
        workload,
        stats.kernels,
        np.subtract(_get_reads(tensors), earlier_reads).tolist(),
        stats.host_syncs,
        *resources,
        text,
        machine_code,
    )
