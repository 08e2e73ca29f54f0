"""Sampling from one row, beside the sampler of llama.cpp."""

import ctypes
import functools
from pathlib import Path

import numpy as np

from cpu_timing import OURS, load, race, spell
from sampling_ops import TEMPERATURE, Sample
from workload import Array, print_table

_INPUT_SETS = 16
_CANDIDATE = np.dtype([("id", "i4"), ("logit", "f4"), ("p", "f4")])


class _Candidates(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("selected", ctypes.c_int64),
        ("sorted", ctypes.c_bool),
    )


class _Chain:
    """The samplers of a workload, as `llama.h` has them."""

    def __init__(self, library: ctypes.CDLL, sample: Sample) -> None:
        def make(name: str, *arguments: object) -> ctypes.c_void_p:
            function = getattr(library, f"llama_sampler_{name}")
            function.restype = ctypes.c_void_p
            return ctypes.c_void_p(function(*arguments))

        self._library, self._chain = library, make("chain_init", ctypes.c_bool(True))
        steps = [make("init_top_k", sample.top_k)] if sample.top_k else []
        steps.append(make("init_temp", ctypes.c_float(TEMPERATURE)))
        if sample.top_p:
            steps.append(
                make("init_top_p", ctypes.c_float(sample.top_p), ctypes.c_size_t(1))
            )
        for step in (*steps, make("init_dist", 0)):
            library.llama_sampler_chain_add(self._chain, step)
        self._list = np.empty(sample.vocab, _CANDIDATE)

    def fill(self, candidates: Array) -> None:
        """The samplers reorder the list, so each draw needs it afresh."""
        np.copyto(self._list.view(np.uint8), candidates.view(np.uint8))

    def draw(self, candidates: Array) -> int:
        self.fill(candidates)
        listed = _Candidates(self._list.ctypes.data, len(self._list), -1, False)
        self._library.llama_sampler_apply(self._chain, ctypes.byref(listed))
        return int(self._list[listed.selected]["id"])


def _compare(library: ctypes.CDLL, sample: Sample) -> list[str]:
    rng, chain, ours = np.random.default_rng(0), _Chain(library, sample), load(sample)
    sets = []
    for _ in range(_INPUT_SETS):
        inputs = sample.to_numpy(sample.make_inputs(rng))
        row = inputs[0][0]
        candidates = np.rec.fromarrays([np.arange(len(row)), row, 0 * row], _CANDIDATE)
        sets.append([np.asarray(candidates), *inputs])
        # Half of the columns together have next to no mass.
        assert min(row[chain.draw(sets[-1][0])], row[ours(*inputs)[0]]) > np.median(row)
    seconds = race(
        {
            OURS: lambda _, *inputs: ours(*inputs),
            "draw": lambda candidates, *_: chain.draw(candidates),
            "fill": lambda candidates, *_: chain.fill(candidates),
        },
        sets,
    )
    theirs = seconds["draw"] - seconds["fill"]
    verdict = "1x" + ("" if theirs > seconds[OURS] else ": MISSED")
    times = spell(seconds[OURS]), spell(theirs)
    return [sample.name, *times, f"{theirs / seconds[OURS]:.2f}x", verdict]


def show_llama_sampler(path: Path | None) -> None:
    """Its time leaves out making its list of candidates from the logits."""
    if path is None:
        print("\nSkipped llama.cpp's sampler: pass --llama=PATH/libllama.so.")
        return
    compare = functools.partial(_compare, ctypes.CDLL(str(path)))
    samples = Sample(1, top_k=50, top_p=0.9), Sample(1, top_p=0.9), Sample(1)
    print_table(["op", OURS, "llama.cpp", "result", "goal"], [*map(compare, samples)])
