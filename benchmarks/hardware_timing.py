"""Checks one workload on the GPU, and times it beside its peers and a copy."""

import functools
import importlib.util
import math
import os
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import reference
from hardware_gpu import Gpu, open_gpu
from hardware_workers import Link
from workload import Array, Function, Workload, as_arrays

OURS, COPY = "tokir", "copy"
PEERS = ["eager", "Triton", "compile"]

# Peers break ties in their own ways.
_PEER_TOLERANCE = 0.01


@dataclass(frozen=True)
class _Effort:
    max_calls: int
    untimed_replays: int
    timed_replays: int
    # Reading this much empties any L2, and gives the host time to queue a replay.
    flush_bytes: int


_EFFORTS = {"cuda": _Effort(128, 3, 11, 512 << 20), "sim": _Effort(2, 0, 1, 4)}
# What a replay moves. The writes that L2 still holds at its end are a small part.
_REPLAY_BYTES = 2 << 30
# What the copies of the inputs may take.
_INPUT_BYTES = 4 << 30


def _judge(link: Link, who: str, wrong_share: float, allowed: float = 0.0) -> bool:
    if wrong_share > allowed:
        link.row.failures.append(f"{who}: WRONG in {wrong_share:.3g} of its elements")
    return wrong_share <= allowed


def check(device: str, workload: Workload, link: Link) -> None:
    """One plain call, on arrays that are not PyTorch's."""
    program = open_gpu(device).load(workload)
    inputs = workload.make_inputs(np.random.default_rng(0))
    results = program(*map(program.device.upload, workload.to_numpy(inputs)))
    program.check()
    answers = workload.answer_arrays(reference, inputs)
    _judge(link, OURS, workload.wrong_share(as_arrays(results), answers))


def _as_list(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple) else [results]


@dataclass(frozen=True)
class _Measurement:
    microseconds: float
    # What the last timed call returned.
    results: list[Array]
    is_captured: bool


@dataclass(frozen=True)
class _Timer:
    """Times replays of a CUDA graph, in which no two calls share an input or a result.

    Each replay starts with an empty L2, so every call waits for memory.
    """

    gpu: Gpu
    calls: int

    def measure(
        self, function: Function, inputs: Sequence[Any], restores: bool = False
    ) -> _Measurement:
        """If `restores`, each replay gets the first input as it was at the start."""
        gpu = self.gpu
        sets = [[gpu.clone(array) for array in inputs] for _ in range(self.calls)]

        def call_all() -> list[Any]:
            # Results that stay alive cannot be given the same memory.
            return [result for own in sets for result in _as_list(function(*own))]

        def restore() -> None:
            for own in sets if restores else []:
                gpu.copy(own[0], inputs[0])

        count = len(_as_list(function(*sets[0])))
        is_captured = not self._waits_for_gpu(lambda: function(*sets[0]))
        if is_captured:
            replay, results = gpu.capture(call_all)
            for result in results[-count:]:
                gpu.poison(result)
        else:
            results = []

            def replay() -> None:
                results[:] = call_all()

        microseconds = self._time_replays(replay, restore)
        return _Measurement(microseconds, as_arrays(results[-count:]), is_captured)

    def _waits_for_gpu(self, call: Callable[[], object]) -> bool:
        """Such a call cannot be captured, and trying would spoil PyTorch's state."""
        self.gpu.cuda.set_sync_debug_mode("error")
        try:
            call()
        except RuntimeError as error:
            if "synchronizing CUDA operation" in str(error):
                return True
            raise
        finally:
            self.gpu.cuda.set_sync_debug_mode("default")
        return False

    def _time_replays(
        self, replay: Callable[[], None], restore: Callable[[], None]
    ) -> float:
        gpu, effort = self.gpu, _EFFORTS[self.gpu.device_name]
        flush = gpu.torch.ones(effort.flush_bytes // 4, device=gpu.torch_device)
        events = [
            [gpu.cuda.Event(enable_timing=True) for _ in range(2)]
            for _ in range(effort.untimed_replays + effort.timed_replays)
        ]
        # Nothing in this loop waits. So a replay is queued while the GPU is still busy
        # with those before it, and its launch lies outside its two events.
        for start, end in events:
            restore()
            flush.sum()
            start.record()
            replay()
            end.record()
        gpu.cuda.synchronize()
        timed = events[effort.untimed_replays :]
        milliseconds = statistics.median(
            start.elapsed_time(end) for start, end in timed
        )
        return float(1000 * milliseconds / self.calls)


class _Contest:
    """Runs the contenders of one workload, each in a turn of its own."""

    def __init__(self, device: str, workload: Workload, link: Link) -> None:
        self._workload, self._link = workload, link
        self._torch = importlib.import_module("torch")
        arrays = workload.make_inputs(np.random.default_rng(0))
        self._answers = workload.answer_arrays(reference, arrays)
        self._bytes = workload.count_distinct_bytes(arrays)
        tensors = workload.to_torch(self._torch, arrays)
        calls = min(
            _EFFORTS[device].max_calls,
            math.ceil(_REPLAY_BYTES / self._bytes),
            _INPUT_BYTES // sum(tensor.nbytes for tensor in tensors),
        )
        with link.turn():
            self._gpu = open_gpu(device)
            self._program = self._gpu.load(workload)
            self._inputs = [tensor.to(self._gpu.torch_device) for tensor in tensors]
        self._timer = _Timer(self._gpu, max(calls, 2))

    def _take_turn(self, measure: Callable[[], _Measurement]) -> _Measurement:
        with self._link.turn():
            with self._gpu.use_stream():
                measurement = measure()
            # The other workers need the memory.
            self._gpu.device.release_memory()
            self._gpu.cuda.empty_cache()
        return measurement

    def _record(self, who: str, measurement: _Measurement) -> None:
        times = self._link.row.microseconds
        if measurement.microseconds < times.get(who, math.inf):
            times[who] = measurement.microseconds
        if not measurement.is_captured:
            self._link.row.notes.append(f"a form of {who} waits, so it had no graph")

    def run_ours(self) -> None:
        gpu, program, donates = self._gpu, self._program, self._workload.donates

        def call(*inputs: Any) -> Any:
            out = inputs[0] if donates else None
            return program(*inputs, out=out, stream=gpu.stream)

        def measure() -> _Measurement:
            inputs = [gpu.to_ours(tensor) for tensor in self._inputs]
            measurement = self._timer.measure(call, inputs, restores=donates)
            program.check(gpu.stream)
            return measurement

        measurement = self._take_turn(measure)
        self._record(OURS, measurement)
        wrong = self._workload.wrong_share(measurement.results, self._answers)
        _judge(self._link, OURS, wrong)

    def run_copy(self) -> None:
        """Reads half of the workload's bytes, and writes half."""
        torch, size = self._torch, max(self._bytes // 8, 1)

        def measure(form: Function) -> _Measurement:
            source = torch.rand(size, device=self._gpu.torch_device)
            return self._timer.measure(form, [source])

        # The driver makes the one copy and a kernel the other. Either may be faster.
        for form in (torch.clone, torch.neg):
            self._record(COPY, self._take_turn(functools.partial(measure, form)))

    def run_peer(self, who: str, form: Function) -> None:
        workload = self._workload
        measurement = self._take_turn(
            lambda: self._timer.measure(form, self._inputs, restores=workload.donates)
        )
        wrong = workload.peer_wrong_share(measurement.results, self._answers)
        if _judge(self._link, who, wrong, _PEER_TOLERANCE):
            self._record(who, measurement)


def _list_peers(
    device: str, workload: Workload, compiles: bool, link: Link
) -> list[tuple[str, Function]]:
    torch = importlib.import_module("torch")
    forms = workload.torch_forms(torch)
    eager = forms + workload.eager_forms(torch)
    if device == "cuda":
        eager += workload.cuda_forms(torch)
    peers = [("eager", form) for form in eager]
    if type(workload).triton_forms is not Workload.triton_forms:
        can_run = device == "cuda" or os.environ.get("TRITON_INTERPRET") == "1"
        if can_run and importlib.util.find_spec("triton"):
            peers += [("Triton", form) for form in workload.triton_forms(torch)]
        else:
            link.row.notes.append("skipped Triton, which cannot run here")
    if compiles:
        torch.compiler.reset()
        # Inductor would build C++ for the CPU, which says nothing about a GPU.
        backend = "inductor" if device == "cuda" else "aot_eager"
        compile_form = functools.partial(torch.compile, dynamic=False, backend=backend)
        peers += [("compile", compile_form(form)) for form in forms]
    return peers


def time(device: str, workload: Workload, compiles: bool, link: Link) -> None:
    contest = _Contest(device, workload, link)
    with link.attempt(OURS):
        contest.run_ours()
    with link.attempt(COPY):
        contest.run_copy()
    for who, form in _list_peers(device, workload, compiles, link):
        with link.attempt(who):
            contest.run_peer(who, form)
