# TARGETS: cpu
# RUN: %python %s %target
"""What the gradients, max-norm and the loss send on 8 ranks."""

from dataclasses import replace

from harness import f32
from program import Program
from suite import check_programs, main, test

TOKENS, ROWS, WIDTH = 64, 1001, 16


def split(target, *kinds):
    """A program whose dimensions of these kinds are split 8 ways."""
    return Program(replace(target, grid="8", axes=dict.fromkeys(kinds, 0)), "", "v")


def expect(p, collectives):
    sent = check_programs(p).collectives
    assert sent == collectives, sent


def draw_ids(p):
    return p.argument(p.rng.integers(ROWS, size=TOKENS))


def draw_gradient(p):
    return p.argument(p.random((TOKENS, WIDTH), f32), "batch hidden")


@test
def table_gradient(target):
    for kind in "vocab", "hidden":
        p = split(target, kind)
        grad, ids = draw_gradient(p), draw_ids(p)
        p.returns(p.embedding_grad(grad, ids, ROWS, scale_grad_by_freq=True))
        expect(p, [])


@test
def tokens_travel_where_they_are_smaller_than_the_table(target):
    p = split(target, "batch", "vocab")
    p.returns(p.embedding_grad(draw_gradient(p), draw_ids(p), ROWS))
    expect(p, [("all_gather", TOKENS * WIDTH * 4), ("all_gather", TOKENS * 8)])


@test
def renorm(target):
    for kind, collectives in [
        ("vocab", []),
        ("hidden", [("all_reduce", TOKENS * 4)]),
        ("batch", [("all_gather", TOKENS * 8)]),
    ]:
        p = split(target, kind)
        table = p.argument(p.random((ROWS, WIDTH), f32), "vocab hidden")
        p.returns(p.embedding_renorm(table, draw_ids(p), max_norm=4.0))
        expect(p, collectives)


@test
def loss_and_its_gradient(target):
    for kind, collectives in [
        ("vocab", [("all_gather", 8 * TOKENS * 3 * 4)]),
        ("batch", []),
    ]:
        p = split(target, kind)
        logits = p.argument(p.random((TOKENS, ROWS), f32), "... vocab")
        ids = draw_ids(p)
        loss, whole = p.cross_entropy(logits, ids, label_smoothing=0.1)
        grad = p.argument(p.random(TOKENS, f32))
        gradient = p.cross_entropy_grad(grad, logits, ids, whole, label_smoothing=0.1)
        p.returns(loss, gradient)
        expect(p, collectives)


main()
