"""What the hardware check runs, at which sizes, and the goals on an H100."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from dispatch_ops import Combine, CombineGrad, Dispatch, DispatchPlan
from embedding_ops import Lookup, Renorm, SparseGrad, TableGrad
from head_steps import GateRouter, Head, HeadTopK
from logits_ops import DonatedMask, Loss, MaskedTopK
from packing_ops import Pad, Plan, Unpad
from routing_ops import ROUTERS, RouterGrad
from row_steps import RMSNorm, Softmax
from sampling_ops import LogProbs, Penalize, Sample
from workload import Workload


@dataclass(frozen=True)
class Goal:
    # At least this share of the copy's bandwidth.
    bandwidth: float | None = None
    # At least this many times as fast as the best of `peers`, or else of all.
    speedup: float | None = None
    peers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    # Small enough for the simulator.
    small: Workload
    timed: Sequence[tuple[Workload, Goal]]

    @property
    def workloads(self) -> list[Workload]:
        return [self.small, *(workload for workload, _ in self.timed)]


_NONE, _ROWS, _HEAD = Goal(), Goal(bandwidth=0.9), Goal(bandwidth=0.85)
_TOP_K = Goal(speedup=5, peers=("eager",))


def _case(small: Workload, *timed: tuple[dict[str, int], Goal]) -> Case:
    return Case(small, [(dataclasses.replace(small, **s), goal) for s, goal in timed])


def _lookup(hidden: int, tokens: int, codebooks: int | None = None) -> Case:
    # L2 would serve only some repeated rows, so no copy would be a fair floor.
    many = {"tokens": tokens, "rows": 32000, "repeats": False}
    small = Lookup(9, hidden, codebooks, rows=40)
    return _case(small, ({"tokens": 1}, _NONE), (many, _ROWS))


def _head(small: Head | HeadTopK, hidden: int, *row_counts: int) -> Case:
    sizes = {"columns": 50257, "hidden": hidden}
    timed = [(sizes | {"rows": n}, _HEAD if n <= 8 else _NONE) for n in row_counts]
    return _case(small, *timed)


def _top_k(k: int) -> Case:
    # The best peer of a top 1 is no top-k.
    goal = _TOP_K if k > 1 else _NONE
    return _case(MaskedTopK(1, k), ({"rows": 1}, goal), ({"rows": 256}, goal))


_BATCH = {"tokens": 8192}
_ROUTED = ({"tokens": 1}, Goal(speedup=1)), (_BATCH, Goal(speedup=2))
_GRADS = [
    *(TableGrad(300, 128, rows=999, skewed=skewed) for skewed in (False, True)),
    TableGrad(40, 128, rows=999, element="bf16", codebooks=8),
]

# Those with goals come first, in case a run is cut short.
CASES = [
    *(_lookup(hidden, 8192) for hidden in (768, 7168, 1001)),
    _lookup(2048, 2048, codebooks=8),
    _lookup(2048, 512, codebooks=33),
    _case(Unpad(batch=1), ({"batch": 128}, _ROWS)),
    _case(Pad(batch=2, length=64), ({"batch": 128, "length": 512}, _ROWS)),
    *(_case(dataclasses.replace(router, tokens=67), *_ROUTED) for router in ROUTERS),
    *(_case(move(3), ({"tokens": 4096}, _ROWS)) for move in (Dispatch, Combine)),
    *(_top_k(k) for k in (50, 1024, 1)),
    _head(Head(3, 1001, 256, "bf16"), 4096, 1, 8),
    _head(HeadTopK(3, 1001, 256, "bf16"), 4096, 1, 8, 64),
    _case(
        GateRouter(3, 256, 256),
        *(({"rows": rows, "hidden": 7168}, _NONE) for rows in (1, 512)),
    ),
    *(_case(Loss(3, vocabulary=v), ({"tokens": 2048}, _NONE)) for v in (32000, 50257)),
    _case(Loss(1, vocabulary=131072), ({"tokens": 4}, _NONE)),
    *(
        _case(small, *(({"rows": n, "vocab": 152064}, _NONE) for n in (1, 256)))
        for small in (
            Sample(2, 9000),
            Sample(2, 9000, top_p=0.9),
            Sample(2, 9000, top_k=50, top_p=0.9),
            Penalize(2, 9000, ids=512),
            LogProbs(2, 9000),
        )
    ),
    _case(Softmax(2, 4000), ({"rows": 256, "columns": 32000}, _NONE)),
    _case(RMSNorm(2, 4096, "bf16"), ({"rows": 8192}, _NONE)),
    _case(DonatedMask(2), ({"rows": 256}, _NONE)),
    _case(Plan(32, 512), ({}, _NONE), ({"batch": 1, "length": 131072}, _NONE)),
    *(
        _case(grad, (_BATCH | {"hidden": 1024, "rows": 32000}, _NONE))
        for grad in _GRADS
    ),
    _case(SparseGrad(300, 128), (_BATCH | {"hidden": 1024}, _NONE)),
    _case(Renorm(9, 4096, rows=40), (_BATCH | {"rows": 16000}, _NONE)),
    _case(RouterGrad(67, "softmax"), (_BATCH, _NONE)),
    _case(DispatchPlan(300), *(({"tokens": n}, _NONE) for n in (64, 4096))),
    _case(CombineGrad(3), ({"tokens": 4096}, _NONE)),
]
