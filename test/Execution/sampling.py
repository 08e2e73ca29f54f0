# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid
# RUN: %python %s %target
"""tok.sample."""

import numpy as np

import reference
from harness import bf16, f16, f32, i32, i64
from suite import case, main

ORDER = ("temperature", "top_k", "top_p", "min_p")


def sample(p, logits, seeds=None, positions=None, **options):
    """An option that is a list has a value for each row."""
    rows = np.shape(logits)[:-1]
    seeds = p.random(rows, i64) if seeds is None else seeds
    positions = (
        p.rng.integers(1000, size=rows, dtype=i32) if positions is None else positions
    )
    named = {
        name: p.argument(options.pop(name), dtype=i32 if name == "top_k" else f32)
        for name in ORDER
        if name in options
    }
    operands = p.argument(logits, "... vocab"), p.argument(seeds), p.argument(positions)
    return p.sample(*operands, named, **options)


FOUR = np.log([0.5, 0.3, 0.15, 0.05])
NUCLEUS = [0, 0, 0, 1, 1, 0, 0, 0, 1, 0, 0, 1]


@case()
def known_answers(p):
    assert list(reference.murmur3(42, 0, 7, range(3))) == [
        0x661EB28D,
        0x860D65EC,
        0x1F1CC266,
    ]
    for row, options, tokens in [
        (FOUR, {}, [0, 2, 2, 3, 1, 0, 0, 2, 1, 0, 0, 1]),
        (FOUR, {"top_p": 0.7}, NUCLEUS),
        (FOUR, {"top_k": 2, "top_p": 0.6, "max_top_k": 2}, [0] * 12),
        (FOUR, {"top_k": 2, "top_p": 0.6, "top_p_of": "all"}, NUCLEUS),
        ([1] * 4, {"top_k": 2}, [1, 0, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]),
        ([1] * 4, {"top_k": 1, "temperature": 50}, [0] * 12),
    ]:
        logits = np.tile(np.array(row, f32), (12, 1))
        p.expect(sample(p, logits, i64(42), np.arange(12), **options), tokens)


def draw_logits(p, kind, shape):
    logits = 2 * p.random(shape, f32)
    if kind == "ties":
        return np.round(logits / 2)
    if kind == "masked":
        is_allowed = (p.rng.random(shape) < 0.02) | (
            logits == logits.max(-1, keepdims=True)
        )
        return np.where(is_allowed, logits, -np.inf)
    return {"normal": logits, "sorted": np.sort(logits), "equal": 0 * logits}[kind]


@case(
    ("normal", f32, 1, "kept"),
    ("normal", f16, 7, "top_k"),
    ("normal", bf16, 2309, "all"),
    ("ties", f32, 700, "kept"),
    ("sorted", f32, 1500, "top_k"),
    ("equal", bf16, 1000, "kept"),
    ("masked", f32, 3000, "kept"),
)
def every_filter(p, kind, dtype, width, top_p_of):
    def choose(*values):
        return p.rng.choice(values, 24)

    options = {
        "temperature": choose(0, 0.3, 1, 1, 1, 2.5),
        "top_k": choose(0, -1, 1, 2, 5, 40, width),
        "top_p": choose(1, 1, 7, 0, 0.0313, 0.5003, 0.9007),
        "min_p": choose(0, 0, 0, 0.01, 0.3, 1, 2),
    }
    logits = draw_logits(p, kind, (24, width)).astype(dtype)
    p.returns(sample(p, logits, **options, top_p_of=top_p_of, max_top_k=40))


@case(
    ("temperature", [0, 1e-42, 1e-20, 0.7, 3e38, np.inf]),
    ("top_k", [1, 3, 64, 65, 500, 899]),
    ("top_p", [1e-9, 0.02, 0.1, 0.5, 0.95, 0.999]),
    ("min_p", [1e-30, 0.001, 0.05, 0.5, 0.99, np.inf]),
)
def one_operand(p, name, values):
    logits = np.concatenate(
        [draw_logits(p, kind, (6, 900)) for kind in ("normal", "ties")]
    )
    if name == "temperature":
        logits[6:] = draw_logits(p, "masked", (6, 900))
    p.returns(sample(p, logits, **{name: values * 2}))


@case()
def any_k_and_a_nucleus(p):
    logits = draw_logits(p, "normal", (6, 900))
    p.returns(sample(p, logits, top_k=[1, 3, 64, 300, 899, 0], top_p=0.8))


@case(((),), ((2, 3),), ((2, 0),))
def shapes(p, rows):
    logits = p.random((*rows, 70), f32)
    logits[..., 61:] = np.nan
    p.returns(sample(p, logits, i64(-5), temperature=0.5, top_p=0.9, vocab_size=61))


@case(1e7, -3e38)
def a_shared_offset_keeps_the_noise(p, offset):
    p.returns(
        sample(p, (p.random((8, 300), f32) + offset).astype(f32), temperature=1.0)
    )


@case(("ties", 1), ("ties", 40), ("masked", 100))
def a_constant_top_k(p, kind, k):
    logits, seeds = draw_logits(p, kind, (6, 2001)), p.argument(np.arange(6) - 1)
    named = {
        "temperature": p.argument(f32([1, 0, 0.5, 1, 2, 9])),
        "top_k": p.splat(k, i32),
        "top_p": p.argument(f32([1, 0.5, 1, 0.9, 0.7, 0])),
        "min_p": p.argument(f32(0.03)),
    }
    p.returns(p.sample(p.argument(logits, "batch vocab"), seeds, seeds, named))


@case()
def an_idle_row_is_not_checked(p):
    logits = np.array([[np.nan] * 4, FOUR, [-np.inf] * 4], f32)
    tokens = sample(
        p, logits, i64(42), [-1, 3, -7], temperature=[-1, 1, np.nan], top_p=1.0
    )
    p.expect(tokens, [-1, 3, -1])


@case()
def the_greatest_and_the_least_noise(p):
    """At these positions, the hash of column 0 is 0 and then 2^32 - 1."""
    positions = np.array([1851425160, 711087998] * 2)
    assert list(reference.murmur3(4, 0, positions[:2], 0)) == [0, 2**32 - 1]
    logits = np.array([[-np.inf, 0], [-np.inf, 0], [-19, 0], [0, -30]], f32)
    p.expect(sample(p, logits, i64(4), positions), [1, 1, 0, 0])


main()
