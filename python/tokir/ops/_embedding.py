"""Table lookups, their gradients and max-norm."""

from collections.abc import Sequence

from .._function import jit
from .._sizes import Size, specialize, static
from .._tracer import Tracer
from ._builder import (
    FLOATS,
    IDS,
    Array,
    Builder,
    Int,
    match_shape,
    to_capacity,
    to_dtype,
    to_int,
)


def _add_table(b: Builder, types: Sequence[str] | None) -> Tracer:
    table = b.tensor("table", types, rank=2)
    specialize(table.shape)
    return table


def _add_codebooks(
    b: Builder, offsets: Sequence[int] | None, sizes: Sequence[int] | None
) -> Tracer:
    b.integers("codebook_offsets", offsets)
    b.integers("codebook_sizes", sizes)
    ids = b.tensor("ids", IDS, min_rank=1)
    ids.shape[-1].specialize()
    for listed in offsets, sizes:
        if listed is not None:
            match_shape("ids", ids, [*ids.shape[:-1], static(len(listed))])
    return ids


@jit
def embedding(
    table: Array,
    ids: Array,
    *,
    pad_id: Int | None = None,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`([V, H], [...]) -> [..., H]`: each id's row, and zeros for `pad_id`."""
    b = Builder("embedding", table=table, ids=ids)
    table, ids = _add_table(b, None), b.tensor("ids", IDS)
    b.optional_integer("pad_id", pad_id)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((table.dtype, [*ids.shape, table.shape[1]]))


@jit
def codebook_sum(
    table: Array,
    ids: Array,
    *,
    pad_id: Int = -1,
    codebook_offsets: Sequence[int] | None = None,
    codebook_sizes: Sequence[int] | None = None,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`([V, H], [..., C]) -> [..., H]`: the sum of a row for each codebook."""
    b = Builder("codebook_sum", table=table, ids=ids)
    table = _add_table(b, FLOATS)
    ids = _add_codebooks(b, codebook_offsets, codebook_sizes)
    b.integer("pad_id", pad_id)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((table.dtype, [*ids.shape[:-1], table.shape[1]]))


def _add_gradient_options(
    b: Builder,
    grad: Tracer,
    tokens: Sequence[Size],
    padding_idx: Int | None,
    scale_grad_by_freq: bool,
    dtype: object,
) -> str:
    """Returns the result's element type."""
    match_shape("grad", grad, [*tokens, None])
    grad.shape[-1].specialize()
    b.optional_integer("padding_idx", padding_idx)
    b.flag("scale_grad_by_freq", scale_grad_by_freq)
    return to_dtype("dtype", dtype or grad.dtype, (grad.dtype, "f32"))


@jit
def embedding_grad(
    grad: Array,
    ids: Array,
    num_rows: Int,
    *,
    pad_id: Int | None = None,
    padding_idx: Int | None = None,
    scale_grad_by_freq: bool = False,
    dtype: object = None,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`([..., H], [...]) -> [num_rows, H]`: the gradient of a lookup's table."""
    b = Builder("embedding_grad", grad=grad, ids=ids)
    grad, ids = b.tensor("grad", FLOATS, min_rank=1), b.tensor("ids", IDS)
    kind = _add_gradient_options(
        b, grad, ids.shape, padding_idx, scale_grad_by_freq, dtype
    )
    b.optional_integer("pad_id", pad_id)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((kind, [static(to_int("num_rows", num_rows, 0)), grad.shape[-1]]))


@jit
def codebook_sum_grad(
    grad: Array,
    ids: Array,
    num_rows: Int,
    *,
    pad_id: Int = -1,
    codebook_offsets: Sequence[int] | None = None,
    codebook_sizes: Sequence[int] | None = None,
    padding_idx: Int | None = None,
    scale_grad_by_freq: bool = False,
    dtype: object = None,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`([..., H], [..., C]) -> [num_rows, H]`: the gradient of a sum's table."""
    b = Builder("codebook_sum_grad", grad=grad, ids=ids)
    grad = b.tensor("grad", FLOATS, min_rank=1)
    ids = _add_codebooks(b, codebook_offsets, codebook_sizes)
    kind = _add_gradient_options(
        b, grad, ids.shape[:-1], padding_idx, scale_grad_by_freq, dtype
    )
    b.integer("pad_id", pad_id)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((kind, [static(to_int("num_rows", num_rows, 0)), grad.shape[-1]]))


@jit
def embedding_sparse_grad(
    grad: Array,
    ids: Array,
    vocab_size: Int,
    *,
    pad_id: Int | None = None,
    padding_idx: Int | None = None,
    scale_grad_by_freq: bool = False,
    dtype: object = None,
    capacity: Int | None = None,
) -> Array:
    """`-> (rows [U], values [U, H])`: the touched rows of `embedding_grad`."""
    b = Builder("embedding_sparse_grad", grad=grad, ids=ids)
    grad, ids = b.tensor("grad", FLOATS, min_rank=1), b.tensor("ids", IDS)
    kind = _add_gradient_options(
        b, grad, ids.shape, padding_idx, scale_grad_by_freq, dtype
    )
    b.optional_integer("pad_id", pad_id)
    b.integer("vocab_size", vocab_size, minimum=0)
    count = to_capacity(capacity)
    return b.build(("i64", [count]), (kind, [count, grad.shape[-1]]))


@jit
def embedding_renorm(
    table: Array,
    ids: Array,
    max_norm: float,
    *,
    norm_type: float = 2.0,
    pad_id: Int | None = None,
    vocab_size: Int | None = None,
    shard_offset: Int | None = None,
    norms: Array = None,
) -> Array:
    """`([V, H], [...]) -> [V, H]`: the table, with the ids' rows at most `max_norm`.

    A table that has only some columns takes the whole rows' `norms`, one for each id.
    """
    b = Builder("embedding_renorm", table=table, ids=ids, norms=norms)
    table, ids = _add_table(b, FLOATS), b.tensor("ids", IDS)
    if norms is not None:
        b.tensor("norms", ["f32"], shape=ids.shape)
    b.number("max_norm", max_norm)
    b.number("norm_type", norm_type)
    b.optional_integer("pad_id", pad_id)
    b.vocabulary(vocab_size, shard_offset)
    return b.build((table.dtype, table.shape))
