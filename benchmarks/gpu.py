"""Holds the GPU kernels to budgets, by what the simulator and ptxas count.

Nothing here is a time. Bytes are 32-byte sectors for each access of a warp, and
instructions are PTX for each warp.
"""

import argparse
import ctypes
import dataclasses
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import reference
import tokir
from embedding_ops import Lookup, Renorm, SparseGrad, TableGrad
from head_steps import Head
from logits_ops import DonatedMask, Loss, MaskedTopK
from packing_ops import Pad, Plan, Unpad
from routing_ops import ROUTERS, Router, RouterGrad
from row_steps import ProcessedLogits, RMSNorm, Softmax
from workload import Workload, as_arrays, print_table, select


@dataclass
class Counts:
    workload: Workload
    launches: int
    read: int
    # The part of `read` that fell in each argument.
    argument_reads: list[int]
    written: int
    instructions: int
    host_syncs: int
    registers: int
    # Of spills and stack frames.
    local_bytes: int
    ptx: str
    # The name of the kernel that reads the most, and the IR that launches it.
    main_kernel: str
    host_code: str


@dataclass(frozen=True)
class Budget:
    unit: str
    count: Callable[[Counts], float]
    # A figure with neither an upper limit nor a lower one is only shown.
    limit: float | None = None
    least: float | None = None


def launches(limit: int) -> Budget:
    return Budget("launches", lambda c: c.launches, limit)


def traffic(limit: float | None) -> Budget:
    return Budget(
        "x the bytes", lambda c: (c.read + c.written) / c.workload.moved_bytes, limit
    )


def _count_late_loads(counts: Counts) -> int:
    """The codebooks whose 16-byte load does not come before the first add."""
    assert isinstance(counts.workload, Lookup)
    load = "ld.global.v4"
    early = re.split(r"\b(?:add|fma)\S*\.f32", counts.ptx[counts.ptx.index(load) :])[0]
    return max((counts.workload.codebooks or 1) - early.count(load), 0)


_ALWAYS = [
    Budget("host syncs", lambda c: c.host_syncs, 0),
    Budget("bytes of spills and stack", lambda c: c.local_bytes, 0),
]
_ROWS = [launches(1), traffic(1.05)]
_SUMS = [*_ROWS, Budget("loads after an add", _count_late_loads, 0)]


def _router(router: Router, tokens: int) -> tuple[Workload, list[Budget]]:
    limit = 600 if router is ROUTERS[0] and tokens > 1 else None
    work = Budget("instructions a token", lambda c: c.instructions / tokens, limit)
    return dataclasses.replace(router, tokens=tokens), [launches(1), work]


def _top_k(rows: int, k: int) -> tuple[Workload, list[Budget]]:
    # A second pass over the logits would make this 2.
    limit = 1.1 if k <= 64 else None
    reads = Budget(
        "x the logits read", lambda c: c.read / c.workload.moved_bytes, limit
    )
    return MaskedTopK(rows, k), [launches(2), reads]


def _pad() -> tuple[Workload, list[Budget]]:
    pad = Pad()
    size = 2 * pad.batch * pad.length * pad.hidden
    # The margin is the table of which slot owns each position.
    return pad, [Budget("x the result written", lambda c: c.written / size, 1.01)]


def _loss(passes: str, vocabulary: int) -> tuple[Workload, list[Budget]]:
    loss = Loss(64, passes, vocabulary=vocabulary)
    writes = 1.01 if passes == "backward" else 0.01
    return loss, [
        launches(1),
        Budget("x the logits read", lambda c: c.read / loss.logit_bytes, 1.02),
        Budget("x written", lambda c: c.written / loss.logit_bytes, writes),
    ]


def _instructions(limit: int) -> Budget:
    return Budget("warp instructions", lambda c: c.instructions, limit)


def _count_blocks(counts: Counts) -> int:
    """The main kernel's grid, which is constant where all shapes are."""
    launch = rf"::@{re.escape(counts.main_kernel)} blocks in \((.*?)\)"
    found = re.search(launch, counts.host_code)
    # MLIR names a constant after its value.
    sizes = re.findall(r"%c(\d+)", found[1]) if found else []
    if len(sizes) != 3:
        sys.exit(f"{counts.workload.name}: {counts.main_kernel} has no constant grid")
    return math.prod(map(int, sizes))


def _head(rows: int, element: str) -> tuple[Workload, list[Budget]]:
    head = Head(rows, 50257, 768, element)
    size, has_few_rows = head.weight_bytes, rows <= 8
    return head, [
        Budget(
            "x the weights read",
            lambda c: c.argument_reads[1] / size,
            1.05 if has_few_rows else 4,
        ),
        Budget(
            "x with the activations",
            lambda c: c.read / size,
            1.6 if has_few_rows else None,
        ),
        # An H100 has 132 multiprocessors, and each should get two blocks.
        Budget("blocks", _count_blocks, least=264 if has_few_rows else None),
        Budget(
            "mma.sync in the PTX",
            lambda c: c.ptx.count("mma.sync"),
            least=None if has_few_rows else 1,
        ),
    ]


def _processed(k: int | None) -> tuple[Workload, list[Budget]]:
    step = ProcessedLogits(4, k)
    size, limit = step.moved_bytes, 1.1 if k else 1.02
    return step, [
        Budget("x the logits read", lambda c: c.argument_reads[0] / size, limit),
        Budget("x with all else", lambda c: c.read / size),
        # The margin is for partial results.
        Budget("x written", lambda c: c.written / size, 0.1),
    ]


# The gradient of a table sorts the ids, and reads them again beside each row.
_SORTED = [launches(7), traffic(None)]

CASES: list[tuple[Workload, list[Budget]]] = [
    *((Lookup(n, h, rows=999), _ROWS) for h in (768, 7168) for n in (1, 16384)),
    (Lookup(1024, 4096, rows=999, shards=8), _ROWS),
    *(
        (Lookup(n, h, codebooks=c, rows=999), _SUMS)
        for c in (1, 8, 33)
        for n, h in ((1, 768), (1, 7168), (16384, 768), (256, 7168))
    ),
    (Lookup(1024, 2048, codebooks=8, rows=999, shards=2), _SUMS),
    (Lookup(1024, 1001, rows=999), [launches(1), traffic(None)]),
    *((Unpad(batch=1, length=1, hidden=h), _ROWS) for h in (768, 7168)),
    *((Unpad(batch=64, hidden=h), _ROWS) for h in (768, 7168)),
    _pad(),
    (DonatedMask(64), [launches(1), traffic(1)]),
    *(_router(router, n) for router in ROUTERS for n in (1, 16384)),
    *(_top_k(rows, k) for k in (1, 50, 1024) for rows in (1, 256)),
    _top_k(1, 64),
    *((Plan(b, s), [launches(3), traffic(None)]) for b, s in ((32, 512), (4096, 8192))),
    *(_loss(passes, v) for passes in ("forward", "backward") for v in (32000, 50257)),
    *((TableGrad(4096, 1024, 8000, skewed=s), _SORTED) for s in (False, True)),
    (TableGrad(512, 1024, 8000, codebooks=8), _SORTED),
    (SparseGrad(1024, 1024), [launches(13), traffic(None)]),
    (Renorm(256, 4096, rows=999), [launches(4), traffic(None)]),
    (RouterGrad(1024), [launches(1), traffic(None)]),
    (RouterGrad(1024, "softmax"), [launches(2), traffic(None)]),
    # These limits on instructions are the counts of FlashInfer's kernels.
    (Softmax(4, 32000), [launches(2), _instructions(162_000)]),
    *(
        (RMSNorm(8, 4096, e), [launches(1), _instructions(29_000)])
        for e in ("bf16", "f32")
    ),
    *(_head(rows, element) for rows in (1, 8, 256) for element in ("bf16", "f16")),
    *(_processed(k) for k in (50, None)),
]


def _read_resources(ptx: Path, chip: str, ptxas: str) -> tuple[int, int]:
    command = [ptxas, "-v", f"-arch={chip}", str(ptx), "-o", f"{ptx}.cubin"]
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


def count(workload: Workload, chip: str, ptxas: str) -> Counts:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--target=cuda", f"--chip={chip}"]
        program = tokir.load(workload.compile(Path(folder, "a.so"), *flags), "sim")
        flags += ["--emit=ptx", f"--stage-dir={folder}"]
        ptx = workload.compile(Path(folder, "a.ptx"), *flags)
        resources, text = _read_resources(ptx, chip, ptxas), ptx.read_text()
        host_code = next(Path(folder).glob("*-gpu.mlir")).read_text()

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
        len(stats.kernels),
        sum(kernel.read_bytes for kernel in stats.kernels),
        np.subtract(_get_reads(tensors), earlier_reads).tolist(),
        sum(kernel.written_bytes for kernel in stats.kernels),
        sum(kernel.warp_instructions for kernel in stats.kernels),
        stats.host_syncs,
        *resources,
        text,
        max(stats.kernels, key=lambda kernel: kernel.read_bytes).name,
        host_code,
    )


def _judge(budget: Budget, counts: Counts) -> tuple[str, bool]:
    value = budget.count(counts)
    text = f"{value:{',' if isinstance(value, int) else '.4g'}} {budget.unit}"
    if budget.limit is not None and value > budget.limit:
        return f"{text} (MISSED: {budget.limit:g})", False
    if budget.least is not None and value < budget.least:
        return f"{text} (MISSED: at least {budget.least:g})", False
    return text, True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chip", default="sm_90")
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--filter", default="", help="a regex for the kernels")
    flags = parser.parse_args()
    cases = select(parser, flags.filter, CASES, lambda case: case[0].name)

    rows, misses = [], 0
    for workload, budgets in cases:
        counts = count(workload, flags.chip, flags.ptxas)
        verdicts = [_judge(budget, counts) for budget in budgets]
        verdicts += [v for b in _ALWAYS if not (v := _judge(b, counts))[1]]
        misses += sum(not is_met for _, is_met in verdicts)
        figures = ", ".join(text for text, _ in verdicts)
        rows.append([workload.name, str(counts.registers), figures])
    print_table([f"kernel, for {flags.chip}", "registers", "counts"], rows)
    if misses:
        sys.exit(f"\n{misses} budgets are missed.")
    print("\nEvery budget is met, with no spill, stack frame or host synchronisation.")


if __name__ == "__main__":
    main()
