"""Holds the GPU kernels to budgets, by what the simulator and NVIDIA's tools count.

Nothing here is a time. Bytes are 32-byte sectors for each access of a warp, and
instructions are PTX for each warp, unless they are called SASS.
"""

import argparse
import dataclasses
import re
import sys
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import sass
from dispatch_ops import Combine, CombineGrad, Dispatch, DispatchPlan
from embedding_ops import Lookup, Renorm, SparseGrad, TableGrad
from gpu_counts import Counts, Tools, count
from head_steps import Head
from logits_ops import DonatedMask, Loss, MaskedTopK
from packing_ops import Pad, Plan, Unpad
from routing_ops import ROUTERS, Router, RouterGrad
from row_steps import ProcessedLogits, RMSNorm, Softmax
from sampling_ops import LogProbs, Penalize, Sample
from workload import Workload, print_table, select


@dataclass(frozen=True)
class Budget:
    unit: str
    count: Callable[[Counts], float]
    # A figure with neither an upper limit nor a lower one is only shown.
    limit: float | None = None
    least: float | None = None


def launches(limit: int) -> Budget:
    return Budget("launches", lambda c: len(c.kernels), limit)


def traffic(limit: float | None) -> Budget:
    return Budget(
        "x the bytes", lambda c: (c.read + c.written) / c.workload.moved_bytes, limit
    )


def _count_late_loads(counts: Counts) -> int:
    """The codebooks whose 16-byte load does not come before the first add."""
    assert isinstance(counts.workload, Lookup)
    load = "ld.global.nc.v4"
    early = re.split(r"\b(?:add|fma)\S*\.f32", counts.ptx[counts.ptx.index(load) :])[0]
    return max((counts.workload.codebooks or 1) - early.count(load), 0)


# So many blocks fill an H100.
_BUSY_BLOCKS = 1056


def longest_warp(limit: int | None = 2000) -> Budget:
    """A kernel that leaves the chip idle takes as long as its longest warp."""

    def find_longest(counts: Counts) -> int:
        idle = [kernel for kernel in counts.kernels if kernel.blocks < _BUSY_BLOCKS]
        return max((kernel.longest_warp_instructions for kernel in idle), default=0)

    return Budget(_LONGEST, find_longest, limit)


def _instructions(limit: int | None) -> Budget:
    return Budget("warp instructions", lambda c: c.instructions, limit)


_LONGEST = "in the longest warp"
_ALWAYS = [
    Budget("host syncs", lambda c: c.host_syncs, 0),
    Budget("bytes of spills and stack", lambda c: c.local_bytes, 0),
]
_ANY_ROWS = [
    launches(1),
    traffic(1.05),
    Budget(
        "loads after a store", lambda c: sass.count_loads_after_a_store(c.main_code), 0
    ),
]
_ROWS = [*_ANY_ROWS, Budget("memory trips", lambda c: sass.count_trips(c.main_code), 2)]
_SUMS = [*_ANY_ROWS, Budget("loads after an add", _count_late_loads, 0)]


def _router(router: Router, tokens: int) -> tuple[Workload, list[Budget]]:
    is_judged = router is ROUTERS[0]
    limit = 600 if is_judged and tokens > 1 else None
    return dataclasses.replace(router, tokens=tokens), [
        launches(1),
        Budget("instructions a token", lambda c: c.instructions / tokens, limit),
        # A warp routes a token, with no loop.
        Budget("SASS", lambda c: len(c.main_code), 480 if is_judged else None),
    ]


def _top_k(rows: int, k: int) -> tuple[Workload, list[Budget]]:
    # A second pass over the logits would make this 2.
    limit = 1.1 if k <= 64 else 1.9
    budgets = [
        launches(2),
        Budget("x the logits read", lambda c: c.read / c.workload.moved_bytes, limit),
        # That of the top 1024 is FlashInfer's, as are its 181,000 instructions.
        longest_warp(2000 if k <= 64 else 5749 if k == 1024 else None),
    ]
    if rows == 1:
        last = {50: 10_000, 4096: 200_000}.get(k)
        budgets += [
            _instructions(181_000 if k == 1024 else None),
            Budget(
                "in the last block", lambda c: c.kernels[-1].warp_instructions, last
            ),
            Budget(
                "barriers", lambda c: c.kernels[-1].barriers, 8 if k == 50 else None
            ),
        ]
    return MaskedTopK(rows, k), budgets


def _sample(sample: Sample) -> tuple[Workload, list[Budget]]:
    # One block searches a row, and only a single plain draw is within the budget.
    is_plain = sample.rows == 1 and not sample.top_p
    return sample, [
        launches(3),
        _logits_read(2 if sample.top_p else 1.02),
        longest_warp(2000 if is_plain else None),
    ]


def _logits_read(limit: float) -> Budget:
    return Budget(
        "x the logits read",
        lambda c: c.argument_reads[0] / c.workload.moved_bytes,
        limit,
    )


def _pad() -> tuple[Workload, list[Budget]]:
    pad = Pad()
    size = 2 * pad.batch * pad.length * pad.hidden
    # The margin is the table of which slot owns each position.
    written = Budget("x the result written", lambda c: c.written / size, 1.01)
    return pad, [launches(2), written]


def _loss(passes: str, vocabulary: int) -> tuple[Workload, list[Budget]]:
    loss = Loss(64, passes, vocabulary=vocabulary)
    writes = 1.01 if passes == "backward" else 0.01
    return loss, [
        launches(1),
        Budget("x the logits read", lambda c: c.read / loss.logit_bytes, 1.02),
        Budget("x written", lambda c: c.written / loss.logit_bytes, writes),
    ]


def _long_loss(passes: str) -> tuple[Workload, list[Budget]]:
    def find_loop(counts: Counts) -> sass.Code:
        return sass.find_streaming_loop(counts.main_code)

    def count_for_a_load(counts: Counts) -> float:
        return len(find_loop(counts)) / sass.count_wide_loads(find_loop(counts))

    def count_in_flight(counts: Counts) -> int:
        return sass.count_loads_in_flight(find_loop(counts))

    loss = Loss(4, passes, vocabulary=131072)
    if passes == "backward":
        return loss, [launches(1)]
    return loss, [
        launches(2),
        Budget("blocks", lambda c: c.main_kernel.blocks, least=128),
        Budget("SASS for 16 bytes", count_for_a_load, 70),
        Budget("loads in flight", count_in_flight, least=4),
    ]


def _head(rows: int, element: str) -> tuple[Workload, list[Budget]]:
    head = Head(rows, 50257, 768, element)
    size, has_few_rows = head.weight_bytes, rows <= 8
    return head, [
        longest_warp(None),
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
        Budget(
            "blocks",
            lambda c: c.main_kernel.blocks,
            least=264 if has_few_rows else None,
        ),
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
    *((DispatchPlan(n), [launches(1)]) for n in (1, 64)),
    *((DispatchPlan(n), [launches(2)]) for n in (4096, 32768)),
    *((Dispatch(n), _ROWS) for n in (1, 512)),
    *((Combine(n), _ANY_ROWS) for n in (1, 512)),
    (CombineGrad(512), [launches(8), traffic(None)]),
    *(_top_k(rows, k) for k in (1, 50, 1024) for rows in (1, 256)),
    *(_top_k(1, k) for k in (64, 2048, 2049, 4096)),
    (MaskedTopK(1, 50, "constrained"), [launches(2)]),
    # Ties and crowds take more passes.
    *(
        (MaskedTopK(1, 50, order), [longest_warp(None)])
        for order in ("sorted", "equal")
    ),
    *(
        _sample(Sample(rows, top_k=k, top_p=p))
        for k, p in ((None, None), (50, 0.9), (None, 0.9))
        for rows in (1, 64)
    ),
    (Penalize(1), [launches(3), _logits_read(0.3), longest_warp(None)]),
    *((LogProbs(rows), [launches(2), _logits_read(1.02)]) for rows in (1, 64)),
    (Plan(32, 512), [launches(1), traffic(None)]),
    *(
        (Plan(*shape), [launches(3), traffic(None)])
        for shape in ((1, 131072), (1024, 2048), (4096, 8192))
    ),
    *(_long_loss(passes) for passes in ("forward", "backward")),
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
    wheels = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "bin")
    parser.add_argument("--nvdisasm", default=str(wheels / "nvdisasm"))
    parser.add_argument("--filter", default="", help="a regex for the kernels")
    flags = parser.parse_args()
    cases = select(parser, flags.filter, CASES, lambda case: case[0].name)

    rows, misses = [], 0
    for workload, budgets in cases:
        counts = count(workload, Tools(flags.chip, flags.ptxas, flags.nvdisasm))
        if all(budget.unit != _LONGEST for budget in budgets):
            budgets = [*budgets, longest_warp()]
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
