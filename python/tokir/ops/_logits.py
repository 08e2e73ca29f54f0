"""Masks, top-k, the loss and log-probabilities over a vocabulary."""

import math

from .._function import jit
from .._sizes import static
from ._builder import FLOATS, IDS, Array, Builder, Int, match_shape, to_int


@jit
def vocab_mask(
    logits: Array,
    vocab_size: Int,
    *,
    fill: float = -math.inf,
    shard_offset: Int | None = None,
) -> Array:
    """Sets the columns from `vocab_size` on to `fill`."""
    b = Builder("vocab_mask", logits=logits)
    logits = b.logits()
    b.number("fill", fill)
    b.vocabulary(to_int("vocab_size", vocab_size), shard_offset)
    return b.build((logits.dtype, logits.shape))


@jit
def token_mask(
    logits: Array,
    bits: Array,
    *,
    fill: float = -math.inf,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """Sets column j to `fill` unless bit `j % 32` of `bits[..., j // 32]` is set."""
    b = Builder("token_mask", logits=logits, bits=bits)
    logits = b.logits()
    b.tensor("bits", ["i32"], shape=[*logits.shape[:-1], None]).shape[-1].specialize()
    b.number("fill", fill)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((logits.dtype, logits.shape))


@jit
def topk(
    x: Array, k: Int, *, vocab_size: Int | None = None, shard_offset: Int | None = None
) -> Array:
    """`[..., N] -> (values [..., k], indices [..., k])`, best first."""
    b = Builder("topk", x=x)
    x = b.logits("x")
    shape = [*x.shape[:-1], static(to_int("k", k, minimum=1))]
    b.integer("k", k)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((x.dtype, shape), ("i32", shape))


@jit
def cross_entropy(
    logits: Array,
    targets: Array,
    *,
    ignore_index: Int = -100,
    label_smoothing: float = 0.0,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
    with_remainder: bool = False,
) -> Array:
    """`([..., V], [...]) -> (loss [...], logsumexp [...])`, in f32.

    `with_remainder` adds a third result: what rounding took from `logsumexp`. A shard
    always has it.
    """
    b = Builder("cross_entropy", logits=logits, targets=targets)
    tokens = b.logits().shape[:-1]
    b.tensor("targets", IDS, shape=tokens)
    b.integer("ignore_index", ignore_index)
    b.number("label_smoothing", label_smoothing)
    b.vocabulary(vocab_size, shard_offset)
    has_remainder = with_remainder or shard_offset is not None
    return b.build(*[("f32", tokens)] * (3 if has_remainder else 2))


@jit
def cross_entropy_grad(
    grad_loss: Array,
    logits: Array,
    targets: Array,
    logsumexp: Array,
    *,
    remainder: Array = None,
    ignore_index: Int = -100,
    label_smoothing: float = 0.0,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """The gradient of the logits of `cross_entropy`.

    The loss's `remainder` keeps it accurate however large the logits are.
    """
    b = Builder(
        "cross_entropy_grad",
        grad_loss=grad_loss,
        logits=logits,
        targets=targets,
        logsumexp=logsumexp,
        remainder=remainder,
    )
    grad_loss, logits = b.tensor("grad_loss", FLOATS), b.logits()
    tokens = logits.shape[:-1]
    match_shape("grad_loss", grad_loss, tokens)
    b.tensor("targets", IDS, shape=tokens)
    b.tensor("logsumexp", ["f32"], shape=tokens)
    if remainder is not None:
        b.tensor("remainder", ["f32"], shape=tokens)
    b.integer("ignore_index", ignore_index)
    b.number("label_smoothing", label_smoothing)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((logits.dtype, logits.shape))


@jit
def log_probs(
    logits: Array,
    ids: Array,
    *,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
    with_remainder: bool = False,
) -> Array:
    """`([..., V], [..., N]) -> (log_probs [..., N], logsumexp [...], entropy [...])`

    All are f32, and an id of -1 gives 0. `with_remainder` adds a fourth result, which
    `log_probs_grad` takes: what rounding took from `logsumexp`.
    """
    b = Builder("log_probs", logits=logits, ids=ids)
    rows = b.logits().shape[:-1]
    ids = b.tensor("ids", IDS, shape=[*rows, None])
    b.vocabulary(vocab_size, shard_offset)
    return b.build(("f32", ids.shape), *[("f32", rows)] * (3 if with_remainder else 2))


@jit
def log_probs_grad(
    grad_log_probs: Array,
    grad_logsumexp: Array,
    grad_entropy: Array,
    logits: Array,
    ids: Array,
    logsumexp: Array,
    entropy: Array,
    remainder: Array,
    *,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """The gradient of the logits of `log_probs`, whose results the last arrays are."""
    b = Builder(
        "log_probs_grad",
        grad_log_probs=grad_log_probs,
        grad_logsumexp=grad_logsumexp,
        grad_entropy=grad_entropy,
        logits=logits,
        ids=ids,
        logsumexp=logsumexp,
        entropy=entropy,
        remainder=remainder,
    )
    grad = b.tensor("grad_log_probs", ["f32"])
    others = {
        name: b.tensor(name, ["f32"]) for name in ("grad_logsumexp", "grad_entropy")
    }
    logits = b.logits()
    rows = logits.shape[:-1]
    match_shape("grad_log_probs", grad, b.tensor("ids", IDS, shape=[*rows, None]).shape)
    for name, tensor in others.items():
        match_shape(name, tensor, rows)
    for name in ("logsumexp", "entropy", "remainder"):
        b.tensor(name, ["f32"], shape=rows)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((logits.dtype, logits.shape))
