"""Times one workload on the CPU, beside its peers and the floor."""

import importlib.util
import itertools
import math
import statistics
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

import reference
import tokir
from workload import Array, Function, Workload, as_arrays

OURS, FLOOR = "tokir", "floor"
PEERS = ["eager", "compile", "JAX"]

# Sets of inputs take turns until they have moved this much, which no cache holds.
_ROTATION_BYTES = 400 << 20
_MAX_INPUT_SETS = 64
_ROUNDS = 7
_ROUND_SECONDS = 0.04
# Peers break ties in their own ways.
_PEER_TOLERANCE = 0.01


@dataclass
class _Contender:
    name: str
    function: Function
    input_sets: Sequence[Sequence[Any]]
    seconds: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._turns = itertools.cycle(self.input_sets)

    def run_round(self) -> None:
        # The threads of the one before get time to stop spinning, and ours to wake.
        time.sleep(0.02)
        self.function(*next(self._turns))
        end = time.perf_counter() + _ROUND_SECONDS
        for inputs in self._turns:
            start = time.perf_counter()
            self.function(*inputs)
            now = time.perf_counter()
            self.seconds.append(now - start)
            if now > end:
                return


def load(workload: Workload) -> Function:
    with tempfile.TemporaryDirectory() as folder:
        program: Function = tokir.load(workload.compile(Path(folder, "program.so")))
    return program


def _make_input_sets(workload: Workload) -> list[list[Array]]:
    rng = np.random.default_rng(0)
    count = min(math.ceil(_ROTATION_BYTES / workload.moved_bytes), _MAX_INPUT_SETS)
    return [workload.make_inputs(rng) for _ in range(count)]


def _to_torch(workload: Workload, sets: list[list[Array]]) -> list[list[Any]]:
    """Arrays that the sets share, such as a table, stay shared."""
    first = workload.to_torch(torch, sets[0])
    return [
        [
            tensor if array is shared else torch.from_numpy(array).to(tensor.dtype)
            for array, shared, tensor in zip(inputs, sets[0], first, strict=True)
        ]
        for inputs in sets
    ]


def _make_floor(workload: Workload, ours: _Contender) -> _Contender:
    """A threaded copy that reads half of the workload's bytes and writes half.

    Its target stays the same, as a result's memory does. Where the op writes next
    to nothing, the target stands for inputs too, and takes turns as they do.
    """
    written = sum(r.nbytes for r in as_arrays(ours.function(*ours.input_sets[0])))
    only_reads = written < workload.moved_bytes // 10
    target = torch.ones(max(workload.moved_bytes // 8, 1), dtype=torch.float32)
    pairs = [
        [target + 1 if only_reads else target, target + 1] for _ in ours.input_sets
    ]
    return _Contender(FLOOR, torch.Tensor.copy_, pairs)


def _make_jax_peers(workload: Workload, sets: list[list[Any]]) -> list[_Contender]:
    if not importlib.util.find_spec("jax"):
        return []
    import jax

    def blocking(form: Function) -> Function:
        jitted = jax.jit(form)
        return lambda *inputs: jax.block_until_ready(jitted(*inputs))

    arrays = [[jax.numpy.from_dlpack(tensor) for tensor in inputs] for inputs in sets]
    return [_Contender("JAX", blocking(f), arrays) for f in workload.jax_forms(jax)]


def _make_peers(workload: Workload, sets: list[list[Any]]) -> list[_Contender]:
    torch.compiler.reset()
    peers = []
    for form in workload.torch_forms(torch):
        peers.append(_Contender("eager", form, sets))
        peers.append(_Contender("compile", torch.compile(form, dynamic=False), sets))
    return peers + _make_jax_peers(workload, sets)


def _check(workload: Workload, inputs: list[Array], runs: list[_Contender]) -> None:
    answers = as_arrays(workload.answer(reference, *workload.to_numpy(inputs)))
    for contender in runs:
        results = as_arrays(contender.function(*contender.input_sets[0]))
        wrong = workload.wrong_share(results, answers)
        if wrong > (0 if contender.name == OURS else _PEER_TOLERANCE):
            sys.exit(f"{workload.name}: {contender.name} has {wrong:.3%} wrong")


def measure(
    workload: Workload, *, peers: bool = True, check: bool = True
) -> dict[str, float]:
    """The median seconds of a call, by the fastest form of each contender."""
    arrays = _make_input_sets(workload)
    sets = _to_torch(workload, arrays)
    contenders = [_Contender(OURS, load(workload), sets)]
    if peers:
        contenders += _make_peers(workload, sets)
    if check:
        _check(workload, arrays[0], contenders)
    contenders.append(_make_floor(workload, contenders[0]))

    # Taking turns spreads the machine's noise over all.
    for _ in range(_ROUNDS):
        for contender in contenders:
            contender.run_round()
    best: dict[str, float] = {}
    for contender in contenders:
        median = statistics.median(contender.seconds)
        best[contender.name] = min(median, best.get(contender.name, math.inf))
    return best


def spell(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds * 1e6:.3g} us" if seconds < 1e-3 else f"{seconds * 1e3:.3g} ms"
