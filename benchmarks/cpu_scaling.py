"""How time and memory grow: with the tokens, the data's order, calls and ops."""

import dataclasses
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import tokir
from cpu_timing import OURS, load, measure, spell
from embedding_ops import Lookup
from logits_ops import MaskedTopK
from packing_ops import Pad, Unpad
from routing_ops import ROUTERS
from workload import Workload, print_table

# Each workload, and the same with ten times the tokens.
_PAIRS: list[tuple[Workload, Workload]] = [
    (ROUTERS[0], dataclasses.replace(ROUTERS[0], tokens=40960)),
    (MaskedTopK(64, 50), MaskedTopK(640, 50)),
    (MaskedTopK(64, 1), MaskedTopK(640, 1)),
    (Lookup(2048, 2048, codebooks=8), Lookup(20480, 2048, codebooks=8)),
    (Lookup(4096, 4096), Lookup(40960, 4096)),
    (Unpad(), Unpad(batch=320)),
    (Pad(), Pad(batch=320)),
]


def _time(workload: Workload, check: bool = False) -> float:
    return measure(workload, peers=[], check=check).seconds[OURS]


def show_growth() -> None:
    rows = []
    for small, large in _PAIRS:
        one, ten = _time(small), _time(large)
        rows.append([small.name, spell(one), spell(ten), f"{ten / one:.1f}x"])
    print_table(["op", "time", "ten times the tokens", "ratio"], rows)


def show_orders() -> None:
    orders = ["random", "sorted", "reversed", "equal"]
    times = [_time(MaskedTopK(64, 50, order), check=True) for order in orders]
    rows = [
        [order, spell(seconds), f"{seconds / times[0]:.2f}x"]
        for order, seconds in zip(orders, times, strict=True)
    ]
    print_table(["rows of mask + top 50", "time", "over random"], rows)


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def show_memory() -> None:
    rng, rows = np.random.default_rng(0), []
    for workload, _ in _PAIRS:
        stats = tokir.Stats()
        load(workload)(
            *workload.to_torch(torch, workload.make_inputs(rng)), stats=stats
        )
        share = stats.workspace_bytes / workload.moved_bytes
        rows.append([workload.name, str(stats.workspace_bytes), f"{share:.2%}"])
    print_table(["op", "bytes of temporaries", "of the bytes moved"], rows)

    small = Pad(batch=2, length=8, hidden=16)
    program, inputs = load(small), small.to_torch(torch, small.make_inputs(rng))
    sizes = []
    for calls in 1000, 100_000:
        for _ in range(calls):
            program(*inputs)
        sizes.append(_resident_bytes())
    print(f"\n100,000 calls of pad add {sizes[1] - sizes[0]} resident bytes.")


def _chain(ops: int) -> str:
    """Lookups and top-1s in turn, with elementwise ops between them."""
    table, rows, ids = "tensor<64x64xf32>", "tensor<?x64xf32>", "tensor<?xi32>"
    best, column = "tensor<?x1xf32>", "tensor<?x1xi32>"
    lines = [f"func.func @main(%table: {table}, %ids0: {ids}) -> {ids} {{"]
    steps = ops // 5
    for i in range(steps):
        lines += [
            f"%rows{i} = tok.embedding %table, %ids{i} : ({table}, {ids}) -> {rows}",
            f"%square{i} = arith.mulf %rows{i}, %rows{i} : {rows}",
            f"%low{i} = arith.negf %square{i} : {rows}",
            f"%top{i}:2 = tok.topk %low{i} {{k = 1}} : ({rows}) -> ({best}, {column})",
            f"%ids{i + 1} = tensor.collapse_shape %top{i}#1 [[0, 1]]"
            f" : {column} into {ids}",
        ]
    return "\n".join([*lines, f"return %ids{steps} : {ids}", "}"])


def show_compile_times() -> None:
    demo = Path(__file__).parents[1] / "examples" / "decode_step.mlir"
    sources = {workload.name: workload.source for workload, _ in _PAIRS}
    sources["examples/decode_step.mlir"] = demo.read_text()
    sources |= {f"a chain of {ops} ops": _chain(ops) for ops in (50, 500, 5000)}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, source in sources.items():
            command = ["tokir-compile", "-", "-o", f"{folder}/program.so"]
            start = time.perf_counter()
            subprocess.run(command, input=source, text=True, check=True)
            rows.append([name, f"{time.perf_counter() - start:.2f} s"])
    print_table(["program", "to compile"], rows)


SECTIONS = {
    "growth": show_growth,
    "orders": show_orders,
    "memory": show_memory,
    "compile": show_compile_times,
}
