"""The router's peer on a GPU: one Triton kernel, with a token to a warp."""

from typing import Any

import torch
import triton
import triton.language as tl

from routing_ops import Router

# Below the key of every number.
_TAKEN = tl.constexpr(-(2**31))


@triton.jit
def _to_key(ranks: tl.tensor) -> tl.tensor:
    """Integers of the same order.

    A warp finds the maximum of integers in one instruction, but not that of floats.
    """
    bits = ranks.to(tl.int32, bitcast=True)
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


@triton.jit
def _load_ranks(
    row: tl.tensor, bias: tl.tensor, experts: tl.tensor, is_real: tl.tensor
) -> tl.tensor:
    """A softmax keeps the order of the logits, so they serve as its ranks."""
    ranks = tl.load(row + experts, is_real, -float("inf"))
    if bias is not None:
        ranks = tl.sigmoid(ranks) + tl.load(bias + experts, is_real, -float("inf"))
    return ranks


@triton.jit
def _rate_groups(ranks: tl.tensor, adds_two: tl.constexpr) -> tl.tensor:
    merits = tl.max(ranks, 1)
    if adds_two:
        is_best = ranks == merits[:, None]
        second = tl.max(tl.where(is_best, -float("inf"), ranks), 1)
        merits += tl.where(tl.sum(is_best.to(tl.int32), 1) > 1, merits, second)
    return merits


@triton.jit
def _take_best(keys: tl.tuple, positions: tl.tuple) -> tuple[tl.tuple, tl.tensor]:
    """Returns the keys without the best, and its position. Both come in chunks."""
    largest = keys[0]
    for i in tl.static_range(1, len(keys)):
        largest = tl.maximum(largest, keys[i])
    best = tl.max(largest, 0)
    # Of equal keys, the first wins.
    first = tl.full(largest.shape, 2**30, tl.int32)
    for i in tl.static_range(len(keys)):
        first = tl.minimum(first, tl.where(keys[i] == best, positions[i], 2**30))
    position = tl.min(first, 0)
    rest: tl.tuple = ()
    for i in tl.static_range(len(keys)):
        rest += (tl.where(positions[i] == position, _TAKEN, keys[i]),)
    return rest, position


@triton.jit
def _route(
    logits: tl.tensor,
    bias: tl.tensor,
    weights: tl.tensor,
    ids: tl.tensor,
    experts: tl.constexpr,
    groups: tl.constexpr,
    kept: tl.constexpr,
    k: tl.constexpr,
    renormalize: tl.constexpr,
    scale: tl.constexpr,
) -> None:
    """With a bias, the scores are sigmoids. Without one, they are a softmax."""
    token = tl.program_id(0)
    row = logits + token * experts

    # Triton's sizes are powers of two. Candidates come in chunks, which spares most of
    # the padding: a chunk is a kept group, or else up to four experts for each lane.
    size: tl.constexpr = experts // groups if groups > 1 else min(experts, 128)
    tl.static_assert(experts % size == 0)
    columns = tl.arange(0, triton.next_power_of_2(size))
    is_real = columns < size
    candidates: tl.tuple = ()
    if groups > 1:
        numbers = tl.arange(0, groups)
        grouped = numbers[:, None] * size + columns
        merits = _rate_groups(
            _load_ranks(row, bias, grouped, is_real[None, :]), bias is not None
        )
        group_keys = (_to_key(merits),)
        for _ in tl.static_range(kept):
            group_keys, group = _take_best(group_keys, (numbers,))
            candidates += (group * size + columns,)
    else:
        for start in tl.static_range(0, experts, size):
            candidates += (start + columns,)

    keys: tl.tuple = ()
    for i in tl.static_range(len(candidates)):
        keys += (_to_key(_load_ranks(row, bias, candidates[i], is_real)),)
    slots = tl.arange(0, triton.next_power_of_2(k))
    chosen = tl.zeros(slots.shape, tl.int32)
    for slot in tl.static_range(k):
        keys, expert = _take_best(keys, candidates)
        chosen = tl.where(slots == slot, expert, chosen)

    # Reading k logits again costs less than a third reduction in each round.
    best = tl.load(row + chosen, slots < k, -float("inf"))
    if bias is not None:
        scores = tl.sigmoid(best)
    elif renormalize:
        scores = tl.exp(best - tl.max(best, 0))
    else:
        every = tl.arange(0, triton.next_power_of_2(experts))
        whole = tl.load(row + every, every < experts, -float("inf"))
        peak = tl.max(whole, 0)
        scores = tl.exp(best - peak) / tl.sum(tl.exp(whole - peak), 0)
    if renormalize:
        scores /= tl.sum(scores, 0) + 1e-20
    tl.store(weights + token * k + slots, scores * scale, slots < k)
    tl.store(ids + token * k + slots, chosen, slots < k)


def route(router: Router, logits: Any, bias: Any = None) -> tuple[Any, Any]:
    weights = logits.new_empty(len(logits), router.k)
    ids = torch.empty_like(weights, dtype=torch.int32)
    _route[(len(logits),)](
        logits,
        bias,
        weights,
        ids,
        router.experts,
        router.groups,
        router.kept,
        router.k,
        router.renormalize,
        router.scale,
        num_warps=1,
    )
    return weights, ids
