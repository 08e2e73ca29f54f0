"""A head's loss and gradients by `tokir.torch`, beside PyTorch's unfused ones."""

import concurrent.futures
import multiprocessing
import re
import time
from pathlib import Path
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
_ROUNDS = 4
# Without instructions for bf16, one step of PyTorch's takes many minutes.
_LONG_SECONDS, _FEW_TOKENS = 60, 64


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


def _read_memory(name: str) -> int:
    (kibibytes,) = re.findall(
        rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text()
    )
    return 1024 * int(kibibytes)


def _count_temporary_bytes(dtype: torch.dtype) -> int:
    """In a new process, the growth of peak resident memory, less the gradients.

    A 16-bit gradient of the states counts with its sum in f32.
    """
    inputs = _make_inputs(dtype)
    # This loads the libraries.
    _step(
        tt.linear_cross_entropy,
        [inputs[0][:9], inputs[1][:9].detach().requires_grad_(), inputs[2][:9] % 9],
    )
    before = _read_memory("VmRSS")
    results = _step(tt.linear_cross_entropy, inputs)
    growth = _read_memory("VmHWM") - before
    wide_sum = 0 if dtype == torch.float32 else 4 * _TOKENS * _HIDDEN
    return growth - wide_sum - sum(int(result.nbytes) for result in results)


def _time(loss_of: Function, inputs: list[Any]) -> tuple[float, tuple[Any, ...]]:
    start = time.perf_counter()
    results = _step(loss_of, inputs)
    return time.perf_counter() - start, results


def _compare(dtype: torch.dtype) -> list[str]:
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as process:
        temporaries = process.submit(_count_temporary_bytes, dtype).result()
    share = temporaries / (_TOKENS * _VOCAB * dtype.itemsize)

    probe, _ = _time(_unfused, _make_inputs(dtype, _FEW_TOKENS))
    is_slow = probe * _TOKENS / _FEW_TOKENS > _LONG_SECONDS
    tokens = _FEW_TOKENS if is_slow else _TOKENS
    inputs = _make_inputs(dtype, tokens)
    times: dict[Function, list[float]] = {tt.linear_cross_entropy: [], _unfused: []}
    results = {}
    for _ in range(_ROUNDS):
        for loss_of, rounds in times.items():
            seconds, results[loss_of] = _time(loss_of, inputs)
            rounds.append(seconds)
    for ours, theirs in zip(*results.values(), strict=True):
        error = (ours.float() - theirs).norm() / theirs.float().norm()
        assert error < (1e-4 if dtype == torch.float32 else 0.05)

    fused, unfused = map(min, times.values())
    ratio, goal = fused / unfused, _GOALS[dtype]
    return [
        f"{tokens} tokens, {_VOCAB} x {_HIDDEN} {str(dtype).removeprefix('torch.')}",
        *map(spell, (fused, unfused)),
        f"{ratio:.2f}x the time, temporaries {share:.1%} of {_TOKENS} tokens' logits",
        f"{goal}x{': MISSED' * (ratio > goal)}, "
        f"{_MEMORY_GOAL:.0%}{': MISSED' * (share > _MEMORY_GOAL)}",
    ]


def show_fused_head() -> None:
    header = ["linear_cross_entropy and its gradients", OURS, "eager", "result", "goal"]
    print_table(header, [_compare(dtype) for dtype in _GOALS])
