"""Penalties, biases, and the draw of the next token.

A parameter is an array with a value for each row, or else one number for all.
"""

from .._function import jit
from ..numpy._arguments import is_int
from ._builder import FLOATS, IDS, Array, Builder, Int, to_int

# Up to here, sending each shard's k best columns costs less than gathering the logits.
MAX_INFERRED_TOP_K = 1024
TOP_P_OF = ("kept", "top_k", "all")


@jit
def penalize(
    logits: Array,
    prompt: Array,
    output: Array,
    *,
    repetition: Array = None,
    frequency: Array = None,
    presence: Array = None,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`([..., V], [..., P], [..., O]) -> [..., V]`. The lists have ids, or -1 for none.

    `repetition` divides a positive logit of either list, and multiplies any other. An
    id that stands n times in `output` then loses `frequency * n + presence`.
    """
    penalties = {"repetition": repetition, "frequency": frequency, "presence": presence}
    b = Builder("penalize", logits=logits, prompt=prompt, output=output, **penalties)
    logits = b.logits()
    rows = logits.shape[:-1]
    for name in ("prompt", "output"):
        b.tensor(name, IDS, shape=[*rows, None])
    for name in penalties:
        b.named_per_row(name, ["f32"], rows)
    b.keyword("shard")
    b.vocabulary(vocab_size, shard_offset)
    return b.build((logits.dtype, logits.shape))


@jit
def logit_bias(
    logits: Array,
    ids: Array,
    values: Array,
    *,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`([..., V], [..., N], [..., N]) -> [..., V]`. Adds each value at its id."""
    b = Builder("logit_bias", logits=logits, ids=ids, values=values)
    logits = b.logits()
    ids = b.tensor("ids", IDS, shape=[*logits.shape[:-1], None])
    b.tensor("values", FLOATS, shape=ids.shape)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((logits.dtype, logits.shape))


@jit
def sample(
    logits: Array,
    seeds: Array,
    positions: Array,
    *,
    temperature: Array = None,
    top_k: Array = None,
    top_p: Array = None,
    min_p: Array = None,
    vocab_size: Int | None = None,
    max_top_k: Int | None = None,
    top_p_of: str = "kept",
) -> Array:
    """`[..., V] -> [...]`: each row's token as an i32, or -1 at a negative position.

    A token depends only on its own row's logits, seed, position and parameters.
    `top_p_of` is "kept" as in vLLM, "top_k" as in transformers, or "all" as in SGLang.
    An array of `top_k` beside `top_p` needs `max_top_k` to leave the logits split.
    """
    if is_int(top_k):
        # A constant lets the compiler keep only the best columns.
        top_k = to_int("top_k", top_k)
        if max_top_k is None and 0 < top_k <= MAX_INFERRED_TOP_K:
            max_top_k = top_k
    b = Builder(
        "sample",
        logits=logits,
        seeds=seeds,
        positions=positions,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        min_p=min_p,
    )
    rows = b.logits().shape[:-1]
    b.per_row("seeds", ["i64"], rows)
    b.per_row("positions", IDS, rows)
    for name in ("temperature", "top_k", "top_p", "min_p"):
        b.named_per_row(name, IDS if name == "top_k" else ["f32"], rows)
    b.vocabulary(vocab_size, None)
    if max_top_k is not None:
        b.integer("max_top_k", max_top_k, minimum=1)
    b.choice("top_p_of", top_p_of, TOP_P_OF)
    return b.build(("i32", rows))
