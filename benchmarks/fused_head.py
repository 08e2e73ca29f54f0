"""A head's loss and gradients by `tokir.torch`, beside PyTorch's unfused ones."""

import concurrent.futures
import multiprocessing
import resource
import time
from typing import Any

import torch
import torch.nn.functional as F

import tokir.torch as tt
from cpu_timing import OURS, spell
from workload import Function, print_table

_TOKENS, _VOCAB, _HIDDEN = 4096, 50257, 768
# At most this many times PyTorch's time.
_GOALS = {torch.float32: 1.1, torch.bfloat16: 0.5}
_MEMORY_GOAL = 0.1
_ROUNDS = 3
# Without instructions for bf16, one step of PyTorch's would take many minutes.
_LONG_SECONDS = 60


def _make_inputs(dtype: torch.dtype, tokens: int = _TOKENS) -> list[Any]:
    torch.manual_seed(0)
    states = torch.empty(tokens, _HIDDEN, dtype=dtype).normal_()
    weight = torch.empty(_VOCAB, _HIDDEN, dtype=dtype).normal_(std=0.05)
    return [
        states.requires_grad_(),
        weight.requires_grad_(),
        torch.randint(_VOCAB, (tokens,)),
    ]


def _unfused(states: Any, weight: Any, targets: Any) -> Any:
    return F.cross_entropy(F.linear(states, weight), targets)


def _step(loss_of: Function, inputs: list[Any]) -> tuple[Any, ...]:
    loss = loss_of(*inputs)
    return loss.detach(), *torch.autograd.grad(loss, inputs[:2])


def _count_temporary_bytes(dtype: torch.dtype) -> int:
    """In a new process, the growth of peak resident memory, less the gradients."""
    inputs = _make_inputs(dtype)
    # This loads the libraries.
    _step(
        tt.linear_cross_entropy,
        [inputs[0][:9], inputs[1][:9].detach().requires_grad_(), inputs[2][:9] % 9],
    )
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    results = _step(tt.linear_cross_entropy, inputs)
    growth = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return growth - sum(int(result.nbytes) for result in results)


def _compare(dtype: torch.dtype) -> list[str]:
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as process:
        temporaries = process.submit(_count_temporary_bytes, dtype).result()
    share = temporaries / (_TOKENS * _VOCAB * dtype.itemsize)

    inputs = _make_inputs(dtype)
    times: dict[Function, list[float]] = {tt.linear_cross_entropy: [], _unfused: []}
    results = {}
    for _ in range(_ROUNDS):
        for loss_of, seconds in times.items():
            if sum(seconds) < _LONG_SECONDS:
                start = time.perf_counter()
                results[loss_of] = _step(loss_of, inputs)
                seconds.append(time.perf_counter() - start)
    for ours, theirs in zip(*results.values(), strict=True):
        error = (ours.float() - theirs).norm() / theirs.float().norm()
        assert error < (1e-4 if dtype == torch.float32 else 0.05)

    fused, unfused = map(min, times.values())
    ratio, goal = fused / unfused, _GOALS[dtype]
    return [
        f"{_TOKENS} tokens, {_VOCAB} x {_HIDDEN} {str(dtype).removeprefix('torch.')}",
        *map(spell, (fused, unfused)),
        f"{ratio:.2f}x the time, temporaries {share:.1%} of logits",
        f"{goal}x{': MISSED' * (ratio > goal)}, "
        f"{_MEMORY_GOAL:.0%}{': MISSED' * (share > _MEMORY_GOAL)}",
    ]


def show_fused_head() -> None:
    header = ["linear_cross_entropy and its gradients", OURS, "eager", "result", "goal"]
    print_table(header, [_compare(dtype) for dtype in _GOALS])
