# RUN: %python %s
"""The masks of tokir.vocab."""

from itertools import product

import numpy as np

from harness import assert_equal, bf16
from runner import raises, run_tests
from tokir import vocab


def test_the_split():
    assert vocab.choose_split((1, 1), axis=1) == (None, 1)
    assert vocab.choose_split((1, 8)) == (1, 8)
    assert vocab.choose_split((4, 1), axis=1) == (0, 4)
    assert vocab.choose_split((8, 4)) == (0, 8)
    assert vocab.choose_split((8, 4), axis=1) == (1, 4)


def test_the_full_mask():
    assert vocab.full_mask(64, 64, 2) is None
    for name, dtype, lowest in [
        ("f16", np.float16, -65504),
        ("bf16", bf16, -255 * 2.0**120),
    ]:
        expected = np.array([[[[0, 0, 0, lowest, lowest]] * 2]], dtype)
        assert_equal(vocab.full_mask(3, 5, 2, dtype=dtype), expected)
        assert_equal(vocab.full_mask(3, 5, 2, dtype=name), expected)


def test_the_tail_mask():
    mask, tail, width = vocab.tail_mask(151936, 152064, 32, (1, 8))
    assert (mask.shape, tail, width) == ((1, 1, 32, 1024), 128, 19008)
    assert vocab.tail_mask(128, 256, 1, (2, 4))[1:] == (128, 128)
    assert vocab.tail_mask(32, 64, 1, (1, 1))[1:] == (32, 64)
    for why, sizes in {
        "no padding": (256, 256),
        "uneven shards": (225, 257),
        "the tail spans shards": (96, 256),
        "the tail is no whole tile": (240, 256),
        "the rest is no whole tile": (240, 272),
    }.items():
        assert vocab.tail_mask(*sizes, 1, (2, 4)) is None, why


def test_the_tail_mask_does_what_the_full_one_does():
    count = 0
    for size, padded, axis in product(range(25), range(25), (0, 1)):
        compact = size <= padded and vocab.tail_mask(
            size, padded, 2, (2, 3), axis=axis, tile=2
        )
        if compact:
            logits = np.zeros((1, 1, 2, 2 + axis, compact.shard_width), np.float32)
            logits[..., -compact.tail_width :] += compact.mask.reshape(
                1, 1, 2, 2 + axis, -1
            )
            assert_equal(
                logits.reshape(1, 1, 2, padded), vocab.full_mask(size, padded, 2)
            )
            count += 1
    assert count == 21 + 10


def test_bad_input():
    for kind, name, call in [
        (ValueError, "mesh_shape", lambda: vocab.choose_split((2, 0))),
        (ValueError, "mesh_shape", lambda: vocab.choose_split((2, 2, 2))),
        (TypeError, "mesh_shape", lambda: vocab.choose_split(4)),
        (ValueError, "axis", lambda: vocab.choose_split((2, 2), axis=2)),
        (ValueError, "padded_size", lambda: vocab.full_mask(5, 4, 1)),
        (TypeError, "batch", lambda: vocab.full_mask(4, 5, 1.0)),
        (TypeError, "dtype", lambda: vocab.full_mask(4, 5, 1, dtype=np.int32)),
        (ValueError, "tile", lambda: vocab.tail_mask(4, 8, 1, (1, 1), tile=0)),
    ]:
        with raises(kind, f"^{name}: "):
            call()


run_tests(globals())
