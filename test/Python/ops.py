# RUN: %python %s
"""Each function of tokir.ops, against the reference."""

import re
import warnings
from pathlib import Path

import numpy as np

import reference
import tokir
from harness import assert_equal, bf16
from runner import raises, run_tests
from tokir import ops

rng = np.random.default_rng(0)
table = rng.normal(size=(12, 8)).astype(np.float32)
logits = rng.normal(size=(3, 40)).astype(np.float32)
ids = np.int32([[3, 11, -1], [0, 3, 7]])
mask = np.array([[0, 1, 1, 0], [1, 0, 1, 1]], bool)


def check(name, *arrays, tolerance=0.0, **options):
    actual = getattr(ops, name)(*arrays, **options)
    expected = getattr(reference, name)(*arrays, **options)
    pairs = [(actual, expected)]
    if isinstance(expected, tuple | list):
        pairs = zip(actual, expected, strict=True)
    for result, answer in pairs:
        assert_equal(result, answer, tolerance, name)
    return actual


def test_every_op_has_a_function():
    made_by_passes = "check", "mass_ahead", "sample_records"
    page = (Path(__file__).parents[2] / "docs/ops.md").read_text()
    assert set(re.findall(r"### `tok\.(\w+)`", page)) == {*ops.__all__, *made_by_passes}


def test_lookups():
    check("embedding", table.astype(bf16), ids, pad_id=-1)
    check(
        "codebook_sum", table, ids % 5 - 1, codebook_offsets=[0, 4, 8], tolerance=1e-6
    )


def test_all_shards_share_a_program():
    before = len(ops.embedding.programs)
    for start in (0, 4, 8):
        shard = {"vocab_size": 12, "shard_offset": start, "pad_id": -1}
        check("embedding", table[start:][:4], ids, **shard)
    assert len(ops.embedding.programs) == before + 1


def test_logits():
    check("vocab_mask", logits, vocab_size=33)
    check("token_mask", logits, rng.integers(2**31, size=(3, 2), dtype="i4"), fill=-5)
    check("topk", logits, k=4, vocab_size=33)


def test_log_probs():
    tokens = np.int64([[3, -1], [0, 32], [5, 5]])
    check("log_probs", logits, tokens, vocab_size=33, tolerance=1e-6)
    picked, *sums = ops.log_probs(logits, tokens, with_remainder=True)
    grads = [rng.normal(size=x.shape).astype("f4") for x in (picked, *sums[:2])]
    expected = reference.log_probs_grad(*grads, logits, tokens)
    assert_equal(ops.log_probs_grad(*grads, logits, tokens, *sums), expected, 1e-5)


def test_sampling():
    lists, seeds = np.int32([[3, 3], [-1, 39], [0, 1]]), np.int64([7, -8, 2**40])
    check("penalize", logits, lists, lists, repetition=logits[:, 0], presence=2)
    shard = {"vocab_size": 40, "shard_offset": 30}
    check("penalize", logits[:, 30:], lists, lists, frequency=0.5, **shard)
    check("logit_bias", logits[:, 30:], lists[:, 1:], logits[:, :1], **shard)
    filters = {"top_k": 9, "top_p": np.float32([0.5, 0.9, 1]), "top_p_of": "all"}
    check("sample", logits, seeds, np.int32([0, -1, 5]), temperature=1.5, **filters)
    before = len(ops.sample.programs)
    for position in range(3):
        actual = ops.sample(logits, 42, position)
        assert_equal(actual, reference.sample(logits, np.int64(42), position))
    assert len(ops.sample.programs) == before + 1
    with raises(TypeError, "top_k: expected an int, got float"):
        ops.sample(logits, seeds, 0, top_k=0.5)
    with raises(ValueError, r"min_p: expected the shape \[3\]"):
        ops.sample(logits, seeds, 0, min_p=logits[0])


def test_routing():
    grouping = {"top_k": 3, "n_group": 4, "topk_group": 2, "group_score": "max"}
    check("grouped_topk", logits, logits[0] / 9, **grouping, scale=2.5, tolerance=1e-5)


def test_packing():
    indices, cu_seqlens, _, _ = check("unpad_plan", mask, align=2, capacity=8)
    packed = check("unpad", np.arange(8).reshape(2, 4), indices, fill=-7)
    padded = reference.pad(packed, indices, batch=2, width=4)
    assert_equal(ops.pad(packed, indices, 2, 4), padded)
    check("key_bias", mask, indices, dtype=np.float16)
    check("pair_bias", mask, indices, cu_seqlens, heads=2, fill=-np.inf)


def test_a_new_batch_size_does_not_recompile():
    def count():
        return sum(len(op.programs) for op in (ops.unpad_plan, ops.unpad, ops.pad))

    counts = set()
    for batch, length in [(1, 1), (3, 5), (0, 2), (4, 3)]:
        x = rng.normal(size=(batch, length, 4)).astype(np.float32)
        indices = check("unpad_plan", x[..., 0] > 0)[0]
        padded = ops.pad(check("unpad", x, indices), indices, batch, length)
        assert_equal(padded, np.where(x[..., :1] > 0, x, 0))
        counts.add(count())
    assert len(counts) == 1


def test_bad_input():
    for kind, message, call in [
        (
            TypeError,
            "table: expected an array, got list",
            lambda: ops.embedding([1], ids),
        ),
        (
            TypeError,
            "ids: expected an array, got list",
            lambda: ops.embedding(table, [1]),
        ),
        (TypeError, "x: expected an array, got NoneType", lambda: ops.topk(None, 1)),
        (
            TypeError,
            "ids: expected i32 or i64, got f32",
            lambda: ops.embedding(table, table),
        ),
        (TypeError, "x: the element type complex64", lambda: ops.topk(table * 1j, 1)),
        (TypeError, "mask: expected bool or integers", lambda: ops.unpad_plan(table)),
        (TypeError, "k: expected an int, got float", lambda: ops.topk(logits, 2.0)),
        (
            TypeError,
            "pad_id: expected an int, got NoneType",
            lambda: ops.codebook_sum(table, ids, pad_id=None),
        ),
        (TypeError, "k: unhashable", lambda: ops.topk(logits, {})),
        (TypeError, "argument: 'k'", lambda: ops.topk(logits)),
        (
            TypeError,
            "dtype: expected f32, f16 or bf16",
            lambda: ops.key_bias(mask, ids[0], dtype=int),
        ),
        (
            ValueError,
            r"table: expected 2 dimensions, got the shape \[8\]",
            lambda: ops.embedding(table[0], ids),
        ),
        (
            ValueError,
            r"bias: expected the shape \[40\]",
            lambda: ops.grouped_topk(logits, table[0], top_k=1),
        ),
        (
            ValueError,
            "scoring: expected sigmoid",
            lambda: ops.grouped_topk(logits, top_k=1, scoring="relu"),
        ),
        (ValueError, "k: expected at least 1", lambda: ops.topk(logits, 0)),
        (ValueError, "k: .* does not fit", lambda: ops.topk(logits, 2**70)),
        (
            tokir.CompileError,
            "^error: 'tok.topk' op expects 'k'",
            lambda: ops.topk(logits, 41),
        ),
        (
            ValueError,
            "vocab_size: a shard needs",
            lambda: ops.topk(logits, 1, shard_offset=0),
        ),
        (
            ValueError,
            "batch: expected at least 0",
            lambda: ops.pad(ids[0], ids[0], -1, 4),
        ),
        (
            IndexError,
            "12",
            lambda: ops.embedding(table.astype(bf16), ids + 1, pad_id=-1),
        ),
    ]:
        with raises(kind, message):
            call()


def test_a_masked_token_has_no_expert():
    weights, chosen = ops.grouped_topk(logits, top_k=2)
    for is_real in (np.array([True, False, True]), np.int8([-1, 0, 2])):
        padded = np.where(is_real[:, None], logits, np.nan)
        found = ops.grouped_topk(padded, top_k=2, mask=is_real)
        assert_equal(found[0], weights * np.float32([[1], [0], [1]]), 0, "weights")
        assert_equal(found[1], np.where(is_real[:, None], chosen, -1), 0, "ids")
        check("route_weights", padded, found[1], scale=2.0, tolerance=1e-6)
    with raises(TypeError, "mask: expected i1, i8, i16, i32 or i64, got f32"):
        ops.grouped_topk(logits, top_k=2, mask=logits[:, 0])
    with raises(ValueError, r"mask: expected the shape \[3\], got \[2, 4\]"):
        ops.grouped_topk(logits, top_k=2, mask=mask)


def test_to_the_experts_and_back():
    for options in ({"align": 4}, {"segments": 2, "capacity": 1}):
        sources, slots, _, _ = check("dispatch_plan", ids, num_experts=12, **options)
        rows, weights = ops.embedding(table, sources, pad_id=-1), logits[:2, :3]
        shared = {"segments": options.get("segments", 1)}
        sums = check("combine", rows, slots, weights, **shared)
        check("combine_grad", sums, rows, slots, weights, **shared, tolerance=1e-5)
    with raises((IndexError, ValueError), "expert 3 has more choices"):
        ops.dispatch_plan(ids, num_experts=12, capacity=1)


def test_a_warning_points_at_the_call():
    with warnings.catch_warnings(record=True, action="always") as caught:
        ops.grouped_topk(logits, top_k=2, n_group=3)
    (warning,) = caught
    assert warning.filename == __file__
    (diagnostic,) = warning.message.diagnostics
    assert diagnostic.message.startswith("'n_group' = 3") and diagnostic.file is None


def test_bad_sizes_for_a_program_that_exists():
    packed, indices = np.arange(3), np.int32([0, 1, 2])
    ops.pad(packed, indices, 2, 4)
    with raises(ValueError, r"indices: expected the shape \[3\], got \[2\]"):
        ops.pad(packed, indices[:2], 2, 4)
    with raises(ValueError, "batch: expected at least 0"):
        ops.pad(packed, indices, -2, 4)
    with raises((MemoryError, ValueError), ""):
        ops.pad(packed, indices, 2**40, 2**40)


run_tests(globals())
