"""Times one workload on the CPU, beside its peers and the floors."""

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

import ml_dtypes
import numpy as np
import torch

import cpu_floors
import reference
import tokir
from head_steps import Projection
from workload import Array, Function, Workload, as_arrays

OURS, BASELINE = "tokir", "baseline"
# The time to move the bytes, and the time to do the multiply-adds.
FLOOR, FMA_FLOOR = "floor", "FMA floor"
PEERS = ["eager", "compile", "JAX", "NumPy"]

# Sets of inputs take turns until they have moved this much, which no cache holds.
_ROTATION_BYTES = 400 << 20
_MAX_INPUT_SETS = 64
_ROUNDS = 7
_ROUND_SECONDS = 0.04
# A slow peer that takes this many times as long as the best runs only twice.
_HOPELESS = 2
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

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def is_slow(self) -> bool:
        """Whether one call fills a round."""
        return bool(self.seconds) and self.median > _ROUND_SECONDS

    def run_round(self) -> None:
        # The threads of the one before get time to stop spinning, and ours to wake.
        time.sleep(0.02)
        if not self.is_slow:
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
    """Arrays that the sets share, such as a table, stay shared.

    Weights are copied instead: all of them are read in each call, so a part would
    still be in the cache, as it is not in a model.
    """
    first = workload.to_torch(torch, sets[0])
    tensor_sets = [
        [
            tensor if array is shared else torch.from_numpy(array).to(tensor.dtype)
            for array, shared, tensor in zip(inputs, sets[0], first, strict=True)
        ]
        for inputs in sets
    ]
    if isinstance(workload, Projection):
        for tensors in tensor_sets[1:]:
            tensors[1] = tensors[1].clone()
    return tensor_sets


def _make_copy_floor(workload: Workload, ours: _Contender) -> _Contender:
    """A threaded copy that reads half of the workload's bytes and writes half.

    Its target stays the same, as a result's memory does. Where the op writes next
    to nothing, the target stands for inputs too, and takes turns as they do.
    """
    written = sum(r.nbytes for r in as_arrays(ours.function(*ours.input_sets[0])))
    size = workload.count_distinct_bytes(as_arrays(ours.input_sets[0]))
    only_reads = workload.donates or written < size // 8
    target = torch.ones(max(size // 8, 1), dtype=torch.float32)
    pairs = [
        [target + 1 if only_reads else target, target + 1] for _ in ours.input_sets
    ]
    return _Contender(FLOOR, torch.Tensor.copy_, pairs)


def _make_floors(workload: Workload, ours: _Contender) -> list[_Contender]:
    if not isinstance(workload, Projection):
        return [_make_copy_floor(workload, ours)]
    weights = [inputs[1] for inputs in ours.input_sets]
    return [
        *(
            _Contender(FLOOR, cpu_floors.read, [[w, streams] for w in weights])
            for streams in cpu_floors.STREAM_COUNTS
        ),
        _Contender(FMA_FLOOR, cpu_floors.multiply_and_add, [[workload.multiply_adds]]),
    ]


def _make_jax_peers(workload: Workload, sets: list[list[Any]]) -> list[_Contender]:
    if not importlib.util.find_spec("jax"):
        return []
    import jax

    def blocking(form: Function) -> Function:
        jitted = jax.jit(form)
        return lambda *inputs: jax.block_until_ready(jitted(*inputs))

    arrays = [[jax.numpy.from_dlpack(tensor) for tensor in inputs] for inputs in sets]
    return [_Contender("JAX", blocking(f), arrays) for f in workload.jax_forms(jax)]


def _view_as_numpy(tensor: Any) -> Any:
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(ml_dtypes.bfloat16)
    return tensor.numpy()


def _make_peers(
    workload: Workload, sets: list[list[Any]], names: Sequence[str]
) -> list[_Contender]:
    peers, forms = [], workload.torch_forms(torch)
    if "eager" in names:
        eager = forms + workload.eager_forms(torch)
        peers += [_Contender("eager", form, sets) for form in eager]
    if "compile" in names:
        torch.compiler.reset()
        compiled = [torch.compile(form, dynamic=False) for form in forms]
        peers += [_Contender("compile", form, sets) for form in compiled]
    if "JAX" in names:
        peers += _make_jax_peers(workload, sets)
    if "NumPy" in names:
        arrays = [[_view_as_numpy(tensor) for tensor in inputs] for inputs in sets]
        peers += [_Contender("NumPy", form, arrays) for form in workload.numpy_forms()]
    return peers


def _check(workload: Workload, inputs: list[Array], runs: list[_Contender]) -> None:
    answers = workload.answer_arrays(reference, inputs)
    for contender in runs:
        first, *others = contender.input_sets[0]
        results = as_arrays(
            contender.function(first.clone() if workload.donates else first, *others)
        )
        if contender.name == OURS:
            wrong, allowed = workload.wrong_share(results, answers), 0.0
        else:
            wrong, allowed = (
                workload.peer_wrong_share(results, answers),
                _PEER_TOLERANCE,
            )
        if wrong > allowed:
            sys.exit(f"{workload.name}: {contender.name} has {wrong:.3%} wrong")


def _drop_hopeless(contenders: list[_Contender]) -> list[_Contender]:
    peers = [contender for contender in contenders if contender.name in PEERS]
    limit = _HOPELESS * min((peer.median for peer in peers), default=0)
    return [
        contender
        for contender in contenders
        if not (
            contender.name in PEERS and contender.is_slow and contender.median > limit
        )
    ]


@dataclass(frozen=True)
class Measurement:
    # The median of a call, by the fastest form of each contender.
    seconds: dict[str, float]
    temporary_bytes: int


def measure(
    workload: Workload,
    *,
    peers: Sequence[str] = PEERS,
    check: bool = True,
    baseline: Workload | None = None,
) -> Measurement:
    """`baseline` is another program of ours, on the first of the same inputs."""
    arrays = _make_input_sets(workload)
    sets = _to_torch(workload, arrays)
    ours = _Contender(OURS, load(workload), sets)
    contenders = [ours, *_make_peers(workload, sets, peers)]
    if check:
        _check(workload, arrays[0], contenders)
    stats = tokir.Stats()
    ours.function(*sets[0], stats=stats)
    if baseline:
        firsts = [inputs[: len(baseline.argument_types)] for inputs in sets]
        contenders.append(_Contender(BASELINE, load(baseline), firsts))
    contenders += _make_floors(workload, ours)
    return Measurement(_take_turns(contenders), stats.workspace_bytes)


def race(
    functions: dict[str, Function], input_sets: Sequence[Sequence[Any]]
) -> dict[str, float]:
    """The median of a call of each, timed as `measure` does."""
    return _take_turns([_Contender(*named, input_sets) for named in functions.items()])


def _take_turns(contenders: list[_Contender]) -> dict[str, float]:
    """That spreads the machine's noise over all."""
    running = contenders
    for rounds_done in range(_ROUNDS):
        if rounds_done == 2:
            running = _drop_hopeless(running)
        for contender in running:
            contender.run_round()
    best: dict[str, float] = {}
    for contender in contenders:
        best[contender.name] = min(contender.median, best.get(contender.name, math.inf))
    return best


def spell(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e6:.3g} us" if seconds < 1e-3 else f"{seconds * 1e3:.3g} ms"
