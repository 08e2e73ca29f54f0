# TARGETS: cpu sm_80
# RUN: %python %s %target
"""What torch-mlir and IREE emit gives NumPy's answers, raised or not, split or not."""

from pathlib import Path

import numpy as np

import harness
import linalg
from harness import f16, f32, i32, i64
from suite import assert_answers, main, prepare, test

INPUTS = Path(__file__).parent / "Inputs"
TOOLS = {"torch": i64, "jax": i32}

rng = np.random.default_rng(0)
TABLE = rng.integers(-9, 10, (50, 8)).astype(f32)
VALID = np.array([[0, 49, 13], [12, 12, 38], [39, 25, 26], [1, 2, 47]])
NEGATIVE = VALID - 50 * (VALID % 3 == 0)
WILD = np.array([[0, -1, 50], [-50, -51, 49], [2**31 - 1, -(2**31), 7], [3, 99, 13]])
# Ties across shards; NaN before and after the best; the best in the padding; no best.
LOGITS = rng.integers(-3, 3, (4, 50)).astype(f32)
LOGITS[1, [5, 30, 45]] = 7, np.nan, 9
LOGITS[1, [6, 44]] = -7, -9
LOGITS[2, 48] = 8
LOGITS[3] = -np.inf
FINITE = np.nan_to_num(LOGITS, neginf=0)


def before_nan(x, worst=-np.inf):
    """torch-mlir's argmax ends at the first NaN, unlike PyTorch's own."""
    return np.where(np.cumsum(np.isnan(x), -1) > 0, worst, x)


def filled(ids, is_read, fill):
    return np.where(is_read[..., None], TABLE[np.clip(ids, -50, 49)], fill)


IN_REACH = (WILD >= -50) & (WILD < 50)
CAPPED = np.minimum(WILD, 49)
GREEDY = (TABLE[VALID] @ TABLE.T)[..., :47].argmax(-1)
PEAK = linalg.softmax(FINITE[:, :47], 1).max(-1)

# The ids or the logits, and the answers.
CASES = {
    "torch/embedding": (VALID, TABLE[VALID]),
    "torch/wrapped": (NEGATIVE, TABLE[VALID]),
    "torch/clamped": (WILD, TABLE[WILD.clip(0, 49)]),
    "torch/filled": (CAPPED, filled(CAPPED, CAPPED >= 0, -2)),
    "torch/index_select": (VALID[:, 0], TABLE[VALID[:, 0]]),
    "torch/sum": (VALID, TABLE[VALID].sum(1)),
    "torch/tied_head": (VALID[:, 0], TABLE[VALID[:, 0]] @ TABLE.T),
    "torch/greedy": (VALID, GREEDY),
    "torch/argmax": (LOGITS, before_nan(LOGITS).argmax(-1)),
    "torch/first_argmax": (LOGITS, before_nan(LOGITS).argmax(-1)),
    "torch/argmin": (LOGITS, before_nan(LOGITS, np.inf).argmin(-1)),
    "torch/cut_argmax": (LOGITS, before_nan(LOGITS)[:, :47].argmax(-1)),
    "torch/cut_softmax": (FINITE, PEAK),
    "torch/max": (
        LOGITS,
        LOGITS.max(-1, keepdims=True),
        before_nan(LOGITS).argmax(-1, keepdims=True),
    ),
    "jax/wrapped": (NEGATIVE, TABLE[VALID]),
    "jax/tokens": (NEGATIVE[:, 0], TABLE[VALID[:, 0]]),
    "jax/take": (NEGATIVE, TABLE[VALID]),
    "jax/clamped": (VALID, TABLE[VALID]),
    "jax/filled": (NEGATIVE, TABLE[VALID]),
    "jax/sum": (NEGATIVE, TABLE[VALID].sum(1)),
    "jax/half_sum": (NEGATIVE, TABLE[VALID].sum(1).astype(f16)),
    "jax/greedy": (NEGATIVE, GREEDY),
    "jax/argmax": (LOGITS, LOGITS.argmax(-1)),
    "jax/argmin": (LOGITS, LOGITS.argmin(-1)),
    "jax/cut_argmax": (LOGITS, LOGITS[:, :47].argmax(-1)),
    "jax/cut_softmax": (FINITE, PEAK),
}


def run(target, name, data, *flags, is_split=False, results=1):
    path, is_lookup = INPUTS / f"{name}.mlir", data.dtype != f32
    inputs = [data]
    if is_lookup:
        table = TABLE.astype(f16 if "half" in name else f32)
        inputs = [table, data.astype(TOOLS[name.split("/")[0]])]
    split = "table:[[0]]" if is_lookup else "logits:[[],[0]]"
    source = harness.opt(path, *[f"--tok-annotate=grid=4 args={split}"] * is_split)
    return prepare(target, source, *flags, ahead_of_time=False)(inputs, results=results)


def check(target, name, *flags, is_split=False):
    data, *answers = CASES[name]
    ids = TOOLS[name.split("/")[0]]
    answers = [a.astype(ids) if a.dtype.kind == "i" else a for a in answers]
    answers = [a.astype(f32) if a.dtype == float else a for a in answers]
    result = run(target, name, data, *flags, is_split=is_split, results=len(answers))
    assert_answers(result, answers, 1e-6 * ("softmax" in name))
    return result


@test
def every_file_has_a_case(target):
    names = {f"{p.parent.name}/{p.stem}" for p in INPUTS.glob("*/*.mlir")}
    assert names == {*CASES, "torch/llama"}, names ^ set(CASES)


@test
def raised_and_not(target):
    for name in CASES:
        check(target, name)
        check(target, name, "--no-raise")


@test
def nothing_large_is_gathered(target):
    for name in CASES:
        sent = check(target, name, is_split=True).collectives
        # The rows of 12 tokens take 384 bytes, the logits 800 and the table 1600.
        assert sent and all(size <= 512 for _, size in sent), (name, sent)


@test
def ids_that_jax_fills_are_not_reported(target):
    for name, fill in [("jax/take", np.nan), ("jax/filled", -2)]:
        for is_split in (False, True):
            result = run(target, name, WILD, is_split=is_split)
            assert_answers(result, [filled(WILD, IN_REACH, fill).astype(f32)])


@test
def bad_ids_are_reported(target):
    for name in ("torch/embedding", "torch/sum"):
        for bad in (-1, 50, np.iinfo(i64).min):
            ids = np.where(VALID == 13, bad, VALID)
            message = harness.error_of(run, target, name, ids, is_split=True)
            harness.assert_matches(message, rf"id {str(bad)[:10]}\d* is outside")


main()
