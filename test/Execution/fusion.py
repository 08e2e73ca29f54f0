# TARGETS: cpu dynamic linalg sm_80 sm_90 sm_100 rows grid
# RUN: %python %s %target
"""Top-k, the router and the loss, with elementwise ops or a matmul before and after.

Logits are small integers and temperatures are powers of 2, so the order is certain.
"""

import numpy as np

from harness import bf16, f16, f32, i32
from linalg_program import near
from suite import case, main


def logits_of(p, shape, dtype=f32):
    return p.argument(p.integers(shape, dtype, largest=20), "... vocab")


def with_temperature(p, x):
    temperature = p.argument(p.rng.choice([0.5, 1, 4], len(x.array)), dtype=x.dtype)
    return p.apply("divf", x, temperature, maps="ab,a->ab")


def with_temperature_in_a_column(p, x):
    # A static 1, as other front ends write a broadcast.
    column = p.rng.choice([-2, 0.5], (len(x.array), 1))
    return p.apply(
        "mulf", x, p.argument(column, "batch codebooks", x.dtype), maps="ab,a0->ab"
    )


def with_bias(p, x):
    return p.apply(
        "addf", x, p.argument(p.integers(x.array.shape[-1], x.dtype), "vocab")
    )


def with_soft_cap(p, x):
    return p.apply("mulf", p.apply("tanh", p.apply("divf", p.cast(x, f32), 64)), 64)


def with_bool_mask(p, x):
    allowed = p.argument(p.rng.random(x.array.shape) < 0.7, "... vocab")
    return p.where(allowed, x, -np.inf)


def with_tok_masks(p, x):
    *rows, columns = x.array.shape
    bits = p.argument(p.random((*rows, -(-columns // 32)), i32), "... _")
    return p.vocab_mask(p.token_mask(x, bits), vocab_size=columns - 3)


def with_transposed_addend(p, x):
    other = p.argument(p.integers(x.array.shape[::-1], x.dtype), "vocab batch")
    return p.apply("addf", x, p.transpose(other, 1, 0))


PRODUCERS = {
    "temperature": with_temperature,
    "column": with_temperature_in_a_column,
    "bias": with_bias,
    "cap": with_soft_cap,
    "where": with_bool_mask,
    "masks": with_tok_masks,
    "transposed": with_transposed_addend,
    "widen": lambda p, x: p.cast(x, f32),
    # The rounding makes ties, which must go to the lower index.
    "round": lambda p, x: p.cast(p.apply("addf", p.cast(x, f32), 1000), bf16),
}


def produce(p, x, steps):
    for step in steps.split():
        x = PRODUCERS[step](p, x)
    return x


def select(p, logits, steps, k):
    values, indices = p.topk(produce(p, logits, steps), k=k)
    p.returns(near(values, 16) if "cap" in steps else values, indices)


def score(p, logits, steps, **attributes):
    rows, columns = logits.array.shape
    targets = p.rng.integers(columns - 3, size=rows)
    targets[0], targets[1:2], targets[2:3] = columns - 4, 0, -100
    logits = produce(p, logits, steps)
    results = p.cross_entropy(logits, p.argument(targets), **attributes)
    # The error of a capped logit is relative to its own size, and not to the loss's.
    for result in results if "cap" in steps else []:
        result.tolerance = result.tolerance + 16 * 64 * np.finfo(f32).eps
    p.returns(*results)


@case(
    ("temperature", f32, (3, 1031), 5),
    ("widen temperature cap masks", bf16, (2, 100003), 50),
    ("bias where column", f16, (9, 33), 33),
    ("masks temperature", f32, (70, 71), 1),
    ("transposed round", f32, (5, 300), 20),
    ("temperature bias", f32, (0, 40), 2),
)
def before_topk(p, steps, dtype, shape, k):
    select(p, logits_of(p, shape, dtype), steps, k)


@case(
    ("widen temperature cap masks", bf16, (3, 9001)),
    ("bias where column", f16, (4, 33)),
    ("transposed round", f32, (70, 130)),
)
def before_loss(p, steps, dtype, shape):
    score(p, logits_of(p, shape, dtype), steps)


@case(("widen temperature bias", bf16, 1, 256), ("transposed column", f32, 19, 24))
def before_router(p, steps, dtype, tokens, experts):
    x = produce(
        p, p.argument(p.integers((tokens, experts), dtype, 2), "... experts"), steps
    )
    options = {"top_k": 4, "n_group": 4, "topk_group": 2, "group_score": "max"}
    p.returns(*p.grouped_topk(x, scoring="softmax", **options))


@case()
def a_producer_makes_nan_and_infinities(p):
    x = p.argument(p.integers((4, 77), largest=1), "... vocab")
    scale = p.argument([0, np.inf, -0.0, 1], dtype=f32)
    p.returns(*p.topk(p.apply("divf", x, scale, maps="ab,a->ab"), k=40))


@case()
def a_producer_changes_a_mask_s_fill(p):
    masked = p.vocab_mask(logits_of(p, (3, 50)), vocab_size=45)
    p.returns(*p.topk(p.apply("mulf", masked, -1), k=7))


@case()
def logits_that_are_only_a_broadcast(p):
    row, column = p.argument(p.integers(90), "vocab"), p.argument(p.integers(5))
    p.returns(*p.topk(p.apply("mulf", row, column, maps="b,a->ab"), k=3))


@case(False, True)
def a_producer_with_several_users(p, is_returned):
    x = p.argument(p.integers((5, 200)), "... vocab", donate=True)
    scaled = with_temperature(p, x)
    p.returns(
        *p.topk(scaled, k=4), p.reduce(scaled, [1], "addf"), *[scaled] * is_returned
    )
    score(p, scaled, "")
    p.returns(*p.topk(x, k=2))


@case()
def after_topk(p):
    values, indices = p.topk(logits_of(p, (6, 500), bf16), k=9)
    values = with_bias(p, with_temperature(p, p.cast(values, f32)))
    p.returns(values, near(p.softmax(values, 1), 128), p.apply("addi", indices, 1000))
    p.returns(p.apply("mulf", values, p.cast(indices, f32)), p.transpose(indices, 1, 0))


@case()
def after_router_and_loss(p):
    x = p.argument(p.integers((11, 32)), "... experts")
    weights, ids = p.grouped_topk(x, top_k=2)
    p.returns(
        near(p.cast(p.apply("mulf", weights, 4), f16), 1), p.apply("ori", ids, 64)
    )
    loss, _ = p.cross_entropy(x, p.argument(range(11)))
    kept = p.where(p.argument(p.rng.random(11) < 0.7), p.apply("mulf", loss, 0.5), 0)
    p.returns(near(kept, 64), near(p.reduce(kept, [0], "addf"), 64))


def head_of(p, rows, columns, hidden, dtype, kind="vocab"):
    x = p.argument(p.integers((rows, hidden), dtype, 1), "batch hidden")
    table = p.argument(p.integers((columns, hidden), dtype, 2), f"{kind} hidden")
    return p.contract("mk,nk->mn", x, table)


@case(
    (1, 5003, 24, bf16, "temperature", 50),
    (8, 1031, 19, f32, "", 5),
    (64, 2309, 9, f16, "bias cap masks", 50),
    (70, 61, 33, f32, "round", 61),
    (130, 523, 5, bf16, "where", 1),
)
def head_and_topk(p, rows, columns, hidden, dtype, steps, k):
    select(p, head_of(p, rows, columns, hidden, dtype), steps, k)


@case(
    (3, 1031, 19, f16, "masks", 0.0),
    (64, 2309, 9, f32, "", 0.1),
    (130, 523, 17, bf16, "bias temperature cap", 0.0),
)
def head_and_loss(p, rows, columns, hidden, dtype, steps, smoothing):
    logits = head_of(p, rows, columns, hidden, dtype)
    score(p, logits, steps, label_smoothing=smoothing)


@case(3, 70)
def gate_and_router(p, tokens):
    logits = p.apply("mulf", head_of(p, tokens, 64, 20, bf16, "experts"), 0.25)
    p.returns(*p.grouped_topk(logits, top_k=4, scoring="softmax"))


@case()
def a_head_with_several_users(p):
    logits = head_of(p, 65, 300, 7, f32)
    p.returns(*p.topk(logits, k=3, vocab_size=290), p.search(logits, 1)[1], logits)
    targets, grad = p.argument(range(65)), p.argument(p.integers(65))
    loss, logsumexp = p.cross_entropy(logits, targets)
    p.returns(loss, p.cross_entropy_grad(grad, logits, targets, logsumexp))


main()
