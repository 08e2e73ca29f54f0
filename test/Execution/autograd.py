# REQUIRES: torch
# TARGETS: cpu sm_80
# RUN: %torch_python %s %target
"""The gradients, the loss and their reference agree with PyTorch's autograd."""

import numpy as np
import torch
from torch.nn import functional

from harness import f32
from suite import case, main


def leaf(value):
    return torch.tensor(value.array, dtype=torch.float64, requires_grad=True)


def backward(output, wrt, grad):
    return torch.autograd.grad(output, wrt, torch.tensor(grad.array).double())[0]


def lookup_operands(p, shape):
    table = p.argument(p.random((11, 6), f32))
    return table, p.argument(p.rng.zipf(1.5, shape) % 11)


@case((None, False), (1, False), (-9, True), (None, True))
def embedding(p, padding_idx, by_frequency):
    table, ids = lookup_operands(p, (4, 25))
    grad, weight = p.argument(p.random((4, 25, 6), f32)), leaf(table)
    options = {"scale_grad_by_freq": by_frequency}
    if padding_idx is not None:
        options["padding_idx"] = padding_idx
    rows = functional.embedding(torch.tensor(ids.array), weight, **options)
    p.expect(p.embedding_grad(grad, ids, 11, **options), backward(rows, weight, grad))


@case()
def sparse_embedding(p):
    table, ids = lookup_operands(p, 12)
    grad, weight = p.argument(p.random((12, 6), f32)), leaf(table)
    found = functional.embedding(torch.tensor(ids.array), weight, 2, sparse=True)
    theirs = backward(found, weight, grad).coalesce()
    rows, values = p.embedding_sparse_grad(grad, ids, vocab_size=11, padding_idx=2)
    p.expect(rows, theirs.indices()[0])
    p.expect(values, theirs.values())


@case(False, True)
def codebook_sum(p, by_frequency):
    table, ids = p.argument(p.random((11, 6), f32)), p.rng.integers(5, size=(30, 3))
    grad, weight = p.argument(p.random((30, 6), f32)), leaf(table)
    options = {"padding_idx": 4, "scale_grad_by_freq": by_frequency}
    offsets = [0, 3, 6]
    sums = functional.embedding(torch.tensor(ids + offsets), weight, **options).sum(1)
    ours = p.codebook_sum_grad(
        grad, p.argument(ids), 11, codebook_offsets=offsets, **options
    )
    p.expect(ours, backward(sums, weight, grad))


@case((2.0, 2.2), (1.0, 4.0), (3.0, 1.8), (0.5, 20.0), (0.0, 5.0), (np.inf, 1.5))
def max_norm(p, norm_type, limit):
    table, ids = lookup_operands(p, 20)
    weight, options = torch.tensor(table.array), {"norm_type": norm_type}
    functional.embedding(torch.tensor(ids.array), weight, max_norm=limit, **options)
    assert 0 < (weight.numpy() != table.array).any(axis=1).sum() < 11
    p.expect(p.embedding_renorm(table, ids, max_norm=limit, **options), weight)


@case((-100, 0.0), (3, 0.1), (-100, 1.0))
def cross_entropy(p, ignored, smoothing):
    logits = p.argument(4 * p.random((6, 300), f32))
    targets = p.argument([0, ignored, 299, 17, ignored, 128])
    grad, x = p.argument(p.random(6, f32)), leaf(logits)
    options = {"ignore_index": ignored, "label_smoothing": smoothing}
    theirs = functional.cross_entropy(
        x, torch.tensor(targets.array), reduction="none", **options
    )
    loss, logsumexp = p.cross_entropy(logits, targets, **options)
    p.expect(loss, theirs.detach())
    p.expect(logsumexp, x.detach().logsumexp(-1))
    gradient = p.cross_entropy_grad(grad, logits, targets, logsumexp, **options)
    p.expect(gradient, backward(theirs, x, grad))


SCORINGS = {
    "sigmoid": torch.sigmoid,
    "softmax": lambda x: x.softmax(-1),
    "sqrt_softplus": lambda x: functional.softplus(x).sqrt(),
}


@case(*((scoring, flag) for scoring in SCORINGS for flag in (False, True)))
def router(p, scoring, renormalize):
    logits = p.argument(2 * p.random((5, 16), f32))
    grad, x = p.argument(p.random((5, 3), f32)), leaf(logits)
    options = {"top_k": 3, "n_group": 4, "topk_group": 2, "scale": 2.5}
    options |= {"scoring": scoring, "renormalize": renormalize}
    weights, ids = p.grouped_topk(logits, **options)
    theirs = SCORINGS[scoring](x).gather(-1, torch.tensor(ids.array).long())
    theirs = 2.5 * (theirs / theirs.sum(-1, keepdim=True) if renormalize else theirs)
    p.expect(weights, theirs.detach())
    p.expect(
        p.grouped_topk_grad(grad, logits, ids, **options), backward(theirs, x, grad)
    )


main()
