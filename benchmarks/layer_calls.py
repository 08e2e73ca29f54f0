"""What a call of `tokir.torch` costs without gradients, beside PyTorch eager."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

import tokir.torch as tt
from cpu_timing import OURS, race, spell
from routing_ops import ROUTERS
from workload import Function, print_table

_INPUT_SETS = 64


class _Call(NamedTuple):
    name: str
    ours: Function
    eager: Function
    input_sets: Sequence[Sequence[Any]]
    # At least this many times as fast as eager.
    goal: float


def _list_calls() -> list[_Call]:
    whole = torch.nn.Embedding(50257, 768)
    layer = tt.ParallelEmbedding.from_embedding(whole)
    # Both read one table, whose pages then lie alike for both.
    layer.weight = whole.weight

    def look_up(name: str, count: int, goal: float) -> _Call:
        sets = [[torch.randint(50257, (1, count))] for _ in range(_INPUT_SETS)]
        return _Call(f"ParallelEmbedding, {name} of 768 f32", layer, whole, sets, goal)

    router, rng = dataclasses.replace(ROUTERS[0], tokens=1), np.random.default_rng(0)
    route = functools.partial(
        tt.grouped_topk,
        top_k=router.k,
        n_group=router.groups,
        topk_group=router.kept,
        scale=router.scale,
    )
    sets = [router.to_torch(torch, router.make_inputs(rng)) for _ in range(_INPUT_SETS)]
    name = "grouped_topk 256/8/4/8, 1 token"
    return [
        look_up("1 id", 1, goal=0.5),
        look_up("2048 ids", 2048, goal=1.1),
        _Call(name, route, router.torch_forms(torch)[0], sets, goal=4),
    ]


def show_layer_calls() -> None:
    torch.manual_seed(0)
    rows = []
    for name, ours, eager, sets, goal in _list_calls():
        with torch.no_grad():
            torch.testing.assert_close(ours(*sets[0]), eager(*sets[0]))
            seconds = race({OURS: ours, "eager": eager}, sets)
        speedup = seconds["eager"] / seconds[OURS]
        verdict = f"{goal}x eager" + ("" if speedup >= goal else ": MISSED")
        rows.append(
            [name, *map(spell, seconds.values()), f"{speedup:.2f}x eager", verdict]
        )
    print_table(["call", OURS, "eager", "result", "goal"], rows)
