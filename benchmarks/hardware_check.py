"""Checks tokir's kernels on this machine's GPU, and times them beside their peers.

It needs NumPy, PyTorch and NVIDIA's driver. With --device=sim it only checks, in the
simulator, and needs ml_dtypes in place of PyTorch.
"""

import argparse
import dataclasses
import importlib
import math
import re
import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import tokir
from embedding_ops import Lookup, Renorm, SparseGrad, TableGrad
from logits_ops import DonatedMask, Loss, MaskedTopK
from packing_ops import Pad, Plan, Unpad
from routing_ops import ROUTERS, Router, RouterGrad
from workload import Function, Workload, as_arrays, print_table, select

CHIPS = ["sm_80", "sm_90"]


@dataclass(frozen=True)
class Case:
    """One program. The bundle holds the reference's answer for `checked`."""

    checked: Workload
    timed: Sequence[Workload]


def _case(checked: Workload, *sizes: dict[str, int]) -> Case:
    timed = [dataclasses.replace(checked, **size) for size in sizes]
    return Case(checked, timed or [checked])


_TOKENS = {"tokens": 1}, {"tokens": 8192}
_LOOKUPS = [size | {"rows": 32000} for size in _TOKENS]

CASES = [
    *(_case(Lookup(9, hidden, rows=40), *_LOOKUPS) for hidden in (768, 1001, 7168)),
    *(_case(Lookup(9, 2048, c, rows=40), *_LOOKUPS) for c in (8, 33)),
    _case(Unpad(batch=1), {"batch": 128}),
    _case(Pad()),
    _case(DonatedMask(2), {"rows": 256}),
    *(_case(dataclasses.replace(router, tokens=67), *_TOKENS) for router in ROUTERS),
    *(_case(MaskedTopK(2, k), {"rows": 1}, {"rows": 256}) for k in (1, 50, 1024)),
    _case(Plan(32, 512)),
    *(_case(TableGrad(300, 128, skewed=s), {"tokens": 8192}) for s in (False, True)),
    _case(TableGrad(40, 128, element="bf16", codebooks=8), {"tokens": 8192}),
    _case(SparseGrad(300, 128)),
    _case(Renorm(9, 4096, rows=40), {"tokens": 8192, "rows": 32000}),
    _case(RouterGrad(67, "softmax"), {"tokens": 8192}),
    *(_case(Loss(3, vocabulary=v), {"tokens": 4096}) for v in (32000, 50257)),
]


def stem_of(case: Case) -> str:
    return re.sub(r"\W+", "_", case.checked.name)


def _upload(workload: Workload, device: tokir.Device, inputs: Any) -> list[Any]:
    if device.name == "sim":
        return [device.upload(array) for array in workload.to_numpy(inputs)]
    torch = importlib.import_module("torch")
    return [tensor.cuda() for tensor in workload.to_torch(torch, inputs)]


def check(case: Case, program: tokir.Program, folder: Path) -> bool:
    stored = np.load(folder / "answers" / f"{stem_of(case)}.npz")
    inputs, answers = (
        [stored[name] for name in stored.files if name.startswith(kind)]
        for kind in ("input", "answer")
    )
    results = as_arrays(program(*_upload(case.checked, program.device, inputs)))
    program.check()
    return not case.checked.wrong_share(results, answers)


class Timer:
    """Times replays of a CUDA graph with events, so that no host code counts."""

    # Sets of inputs take turns until they have moved this much, which no L2 holds.
    ROTATION_BYTES = 256 << 20
    CALLS_PER_GRAPH = 16
    REPLAYS = 15

    def __init__(self, torch: Any, workload: Workload) -> None:
        self.torch, self.workload = torch, workload
        count = math.ceil(self.ROTATION_BYTES / workload.moved_bytes)
        rng = np.random.default_rng(0)
        self.sets = [
            [x.cuda() for x in workload.to_torch(torch, workload.make_inputs(rng))]
            for _ in range(min(count, 8))
        ]

    def microseconds(self, function: Function, sets: Any = None) -> float:
        cuda, sets = self.torch.cuda, sets or self.sets
        stream, graph = cuda.Stream(), cuda.CUDAGraph()
        cuda.synchronize()
        with cuda.stream(stream):
            for inputs in 2 * sets:
                function(*inputs)
        stream.synchronize()
        with cuda.graph(graph, stream=stream):
            for i in range(self.CALLS_PER_GRAPH):
                function(*sets[i % len(sets)])
        times = []
        for _ in range(self.REPLAYS):
            start, end = (cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            times.append(start.elapsed_time(end) * 1000 / self.CALLS_PER_GRAPH)
        return float(statistics.median(times))

    def time_ours(self, program: tokir.Program) -> float:
        outputs = program(*self.sets[0])
        if self.workload.donates:
            return self.microseconds(lambda *inputs: program(*inputs, out=inputs[0]))
        return self.microseconds(lambda *inputs: program(*inputs, out=outputs))

    def time_best(self, peer: str, forms: Sequence[Function]) -> float | None:
        times = []
        for form in forms:
            try:
                times.append(self.microseconds(form))
            except Exception as error:
                print(f"{self.workload.name}: {peer} failed: {error}", file=sys.stderr)
        return min(times, default=None)

    def time_copy(self) -> float:
        target = self.torch.rand(max(self.workload.moved_bytes // 8, 1), device="cuda")
        return self.microseconds(target.copy_, [[target + 1] for _ in self.sets])


def _flashinfer_forms(torch: Any, workload: Workload) -> list[Function]:
    try:
        flashinfer = importlib.import_module("flashinfer")
    except ImportError:
        return []
    if isinstance(workload, MaskedTopK):
        return [lambda logits: flashinfer.top_k(logits, workload.k, sorted=True)]
    if not isinstance(workload, Router) or not workload.has_bias:
        return []
    router, shape = workload, (workload.tokens, workload.k)
    weights = torch.empty(shape, device="cuda")
    ids = torch.empty(shape, dtype=torch.int32, device="cuda")

    def route(logits: Any, bias: Any) -> None:
        importlib.import_module("flashinfer.fused_moe").fused_topk_deepseek(
            logits,
            bias,
            router.groups,
            router.kept,
            router.k,
            router.scale,
            weights,
            ids,
        )

    return [route]


def time_all(torch: Any, workload: Workload, program: tokir.Program) -> list[str]:
    timer, forms = Timer(torch, workload), workload.torch_forms(torch)
    torch.compiler.reset()
    ours, copy = timer.time_ours(program), timer.time_copy()
    peers = [
        timer.time_best("eager", forms),
        timer.time_best("compile", [torch.compile(f, dynamic=False) for f in forms]),
        timer.time_best("FlashInfer", _flashinfer_forms(torch, workload)),
    ]
    best = min(filter(None, peers), default=None)
    return [
        workload.name,
        *(f"{time:.1f}" if time else "" for time in [ours, *peers, copy]),
        f"{best / ours:.2f}x" if best else "",
        f"{copy / ours:.0%}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "sim"], default="cuda")
    parser.add_argument("--check-only", action="store_true")
    parser.add_argument("--filter", default="", help="a regex for the kernels")
    flags = parser.parse_args()
    cases = select(parser, flags.filter, CASES, lambda case: case.checked.name)

    folder, chip = Path(__file__).parent, CHIPS[-1]
    try:
        device = tokir.Device(flags.device)
    except RuntimeError as error:
        sys.exit(f"error: {error}")
    if flags.device == "cuda":
        torch = importlib.import_module("torch")
        print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
        chip = CHIPS[torch.cuda.get_device_capability() >= (9, 0)]

    programs = [tokir.load(folder / chip / f"{stem_of(c)}.so", device) for c in cases]
    pairs = list(zip(cases, programs, strict=True))
    wrong = [case.checked.name for case, p in pairs if not check(case, p, folder)]
    if wrong:
        sys.exit("WRONG:\n  " + "\n  ".join(wrong))
    print(f"All {len(cases)} programs match the reference on '{flags.device}'.")
    if flags.device == "sim" or flags.check_only:
        return

    rows = [time_all(torch, w, program) for case, program in pairs for w in case.timed]
    header = ["microseconds", "tokir", "eager", "compile", "FlashInfer", "copy"]
    print_table([*header, "speed-up", "of copy bandwidth"], rows)


if __name__ == "__main__":
    main()
