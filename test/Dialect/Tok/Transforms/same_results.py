# TARGETS: cpu dynamic sm_80 rows
# RUN: %python %s %target
"""Every pipeline starts with --tok-simplify, whose rewrites must change no result."""

import numpy as np

from harness import f32, i1, i32, i64
from suite import case, main

MASK = [[1, 0, 1, 0], [0, 0, 0, 0], [1, 1, 1, 0]]


@case(
    *(
        (dtype, pad_id, capacity, fill)
        for dtype, pad_id in [(i32, None), (i64, None), (i32, 2)]
        for capacity, fill in [(None, 0), (7, 0), (7, -1)]
    )
)
def lookup_then_unpad(p, dtype, pad_id, capacity, fill):
    table = p.argument(p.random((5, 3), f32), "vocab _")
    ids = p.argument(p.rng.integers(5, size=(3, 4)), dtype=dtype)
    rows = p.embedding(table, ids, **({} if pad_id is None else {"pad_id": pad_id}))
    indices = p.unpad_plan(p.argument(MASK, dtype=i1), capacity)[0]
    p.returns(p.unpad(rows, indices, fill=f32(fill)))


@case(0, -1)
def pad_then_unpad(p, fill):
    """A spare slot does not get back what it held."""
    packed = p.argument(p.random((4, 3), f32), "slots _")
    indices = p.argument([5, -1, 0, -1], "slots", i32)
    p.returns(p.unpad(p.pad(packed, indices, 2, 3), indices, fill=f32(fill)))


@case((9, 4, -np.inf), (3, 4, -np.inf), (9, 4, 5.0))
def masks_then_topk(p, vocab_size, k, fill):
    """The real columns hold -inf too, and the padded ones NaN."""
    logits = p.argument(p.awkward((8, 400), f32), "_ vocab")
    masked = p.vocab_mask(logits, vocab_size=vocab_size, fill=fill)
    p.returns(*p.topk(p.token_mask(masked, p.argument(p.random((8, 1), i32))), k=k))
    p.returns(*p.topk(p.vocab_mask(logits, vocab_size=vocab_size, fill=fill), k=k))


main()
