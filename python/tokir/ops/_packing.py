"""Variable-length batches."""

from .._function import jit
from .._sizes import Size, specialize
from .._tracing import is_float
from ._builder import FLOATS, IDS, INTEGERS, Array, Builder, Int, to_capacity, to_dtype


@jit
def unpad_plan(
    mask: Array,
    *,
    align: Int = 1,
    min_length: Int = 0,
    segments: Int = 1,
    capacity: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """`[B, S] -> (indices [N], cu_seqlens [B + 1], lengths [B], max_seqlen [])`.

    N is exact, or else `capacity`, with -1 in the spare entries.
    """
    b = Builder("unpad_plan", mask=mask)
    batch = b.tensor("mask", INTEGERS, rank=2).shape[0]
    b.integer("align", align, minimum=1)
    b.integer("min_length", min_length, minimum=0)
    b.integer("segments", segments, minimum=1)
    b.offset(shard_offset)
    shapes = [to_capacity(capacity)], [Size(None)], [batch], list[Size]()
    return b.build(*(("i32", shape) for shape in shapes))


@jit
def unpad(
    x: Array,
    indices: Array,
    *,
    fill: float = 0,
    segments: Int = 1,
    shard_offset: Int | None = None,
) -> Array:
    """`([B, S, ...], [N]) -> [N, ...]`, with `fill` where the index is -1."""
    b = Builder("unpad", x=x, indices=indices)
    x, indices = b.tensor("x", min_rank=2), b.tensor("indices", IDS, rank=1)
    specialize(x.shape[2:])
    if is_float(x.dtype):
        b.number("fill", fill)
    else:
        b.integer("fill", fill)  # type: ignore[arg-type]
    b.integer("segments", segments, minimum=1)
    b.offset(shard_offset)
    return b.build((x.dtype, [*indices.shape, *x.shape[2:]]))


@jit
def pad(
    packed: Array,
    indices: Array,
    batch: Int,
    length: Int,
    *,
    segments: Int = 1,
    shard_offset: Int | None = None,
) -> Array:
    """`([N, ...], [N]) -> [batch, length, ...]`, with zeros elsewhere."""
    b = Builder("pad", packed=packed, indices=indices)
    packed = b.tensor("packed", min_rank=1)
    b.tensor("indices", IDS, shape=packed.shape[:1])
    specialize(packed.shape[1:])
    sizes = b.result_size("batch", batch), b.result_size("length", length)
    b.integer("segments", segments, minimum=1)
    b.offset(shard_offset)
    return b.build((packed.dtype, [*sizes, *packed.shape[1:]]))


@jit
def key_bias(
    mask: Array,
    indices: Array,
    *,
    fill: float = -10000.0,
    dtype: object = "f32",
    segments: Int = 1,
    shard_offset: Int | None = None,
) -> Array:
    """`([B, S], [N]) -> [N]`: 0 at a real token, and `fill` elsewhere."""
    b = Builder("key_bias", mask=mask, indices=indices)
    b.tensor("mask", INTEGERS, rank=2)
    indices = b.tensor("indices", IDS, rank=1)
    b.number("fill", fill)
    b.integer("segments", segments, minimum=1)
    b.offset(shard_offset)
    return b.build((to_dtype("dtype", dtype, FLOATS), indices.shape))


@jit
def pair_bias(
    mask: Array,
    indices: Array,
    cu_seqlens: Array,
    heads: Int,
    *,
    fill: float = -10000.0,
    dtype: object = "f32",
    segments: Int = 1,
    capacity: Int | None = None,
    shard_offset: Int | None = None,
) -> Array:
    """For each sequence of L slots, `heads * L * L` entries: 0 if both are real."""
    b = Builder("pair_bias", mask=mask, indices=indices, cu_seqlens=cu_seqlens)
    b.tensor("mask", INTEGERS, rank=2)
    b.tensor("indices", IDS, rank=1)
    b.tensor("cu_seqlens", IDS, rank=1)
    b.integer("heads", heads, minimum=1)
    b.number("fill", fill)
    b.integer("segments", segments, minimum=1)
    b.offset(shard_offset)
    return b.build((to_dtype("dtype", dtype, FLOATS), [to_capacity(capacity)]))
