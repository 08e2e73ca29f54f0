"""linalg's reductions, argmax, softmax and norms."""

import math

import numpy as np

import linalg
from harness import bf16, f16, f32, f64, i8, i16, i32, i64

from .builder import (
    FLOATS,
    NUMBERS,
    WILD,
    drawn,
    inexact,
    is_float,
    need,
    own_sizes,
    without,
)
from .chains import bias, cast_to, draw_broadcast, map_beside, map_math, map_number
from .embedding import like

# What sums of the narrow types accumulate in.
WIDER = {f16: f32, bf16: f32, i8: i32, i16: i32}


def draw_dims(b, x):
    need(x.rank and x.dtype in NUMBERS)
    some = sorted(b.random.sample(range(x.rank), b.random.randint(1, x.rank)))
    return b.choose([x.rank - 1], some)


def draw_init(b, x, dims, dtype, neutral):
    init = x.having(without(x.dims, *dims), dtype=dtype, name="")
    if b.chance(0.2):
        return like(b, init)
    return b.filled(init, without(own_sizes(x), *dims), b.choose(neutral, neutral, 2))


def factors_like(b, x, count):
    """Signs and a few 2s. Their product is exact in any order, and seldom 0."""
    twos = b.rng.random(x.sizes) < 1.5 / max(count, 1)
    return b.argument(x.dims, x.dtype, b.rng.choice([-1, 1], x.sizes) * (1 + twos))


def find_bound(combiner, init, largest, count):
    if combiner.startswith(("max", "min")):
        return min(max(init.bound, largest), WILD)
    total = init.bound + largest * count
    # Integers wrap around alike in any order.
    is_small = combiner == "addi" and total < 128
    return total if combiner == "addf" or is_small else WILD


def fold(b, x, dims, combiners, dtype, squares=False):
    """Returns a result for each combiner."""
    count = math.prod(x.sizes[dim] for dim in dims)
    inits = [draw_init(b, x, dims, dtype, linalg.neutral(c, dtype)) for c in combiners]
    pairs, largest = list(zip(combiners, inits, strict=True)), x.bound ** (1 + squares)
    need(all(init.bound <= 100 for c, init in pairs if c == "mulf"))
    results = [i.having(bound=find_bound(c, i, largest, count)) for c, i in pairs]
    if len(inits) == 1 and dtype == x.dtype and not squares and b.chance(0.7):
        op, after = f"{{ arith.{combiners[0]} }}", f"dimensions = {dims}"
        text = linalg.named("reduce", [x], inits[0], op, after)
    else:
        maps = f"{linalg.letters(x.rank)}->{linalg.letters(x.rank, dims)}"
        body = linalg.reduction_body(combiners, x.dtype, dtype, squares)
        text = linalg.generic(maps, [x], inits, body)

    def function(array, *starts):
        terms = array.astype(dtype) ** 2 if squares else array
        pairs = zip(combiners, starts, strict=True)
        return [linalg.fold(combiner, terms, dims, start) for combiner, start in pairs]

    return b.op(results, text, function, x, *inits)


@drawn(5)
def reduce(b, x):
    dims = draw_dims(b, x)
    known = linalg.FLOAT_COMBINERS if is_float(x.dtype) else linalg.INTEGER_COMBINERS
    combiners = b.random.choices([known[0], *known], k=b.choose(1, 1, 1, 2, 3))
    dtype = b.choose(x.dtype, WIDER.get(x.dtype, x.dtype))
    if "mulf" in combiners:
        x = factors_like(b, x, math.prod(x.sizes[dim] for dim in dims))
        x = x.having(bound=2)
    return b.choose(*fold(b, x, dims, combiners, dtype, x.bound < 10 and b.chance(0.2)))


@drawn(2, keeps_shape=True)
def reduce_and_broadcast(b, x):
    need(x.dtype in FLOATS and x.is_tame)
    for _ in range(b.choose(1, 1, 2)):
        dims = draw_dims(b, x)
        (y,) = fold(b, x, dims, [b.choose("addf", "maximumf", "minimumf")], x.dtype)
        y = bias(b, y) if b.chance(0.3) else y
        used = linalg.letters(x.rank, dims)
        x = map_beside(b, x.having(bound=x.bound + y.bound), "subf", x, y, used)
    return x


@drawn(3)
def search(b, x):
    """An argmax or an argmin."""
    dim, index_type = draw_dims(b, x)[-1], b.choose(i32, i64)
    options = {"wants_max": b.chance(0.7), "nan_wins": b.chance(0.6)}
    suffix = "imumf" if is_float(x.dtype) else "si"
    worst = linalg.neutral(("max" if options["wants_max"] else "min") + suffix, x.dtype)
    best = draw_init(b, x, [dim], x.dtype, worst)
    found = draw_init(b, x, [dim], index_type, b.choose(0, -1))
    maps = f"{linalg.letters(x.rank)}->{linalg.letters(x.rank, [dim])}"
    body = linalg.search_body(x.dtype, index_type, dim, **options)
    results = [
        best.having(bound=max(best.bound, x.bound)),
        found.having(bound=max(found.bound, x.sizes[dim])),
    ]

    def function(array, *starts):
        return linalg.search(array, dim, *starts, **options)

    text = linalg.generic(maps, [x], [best, found], body)
    return b.choose(*b.op(results, text, function, x, best, found))


@drawn(2)
def softmax(b, x):
    need(x.dtype in (*FLOATS, f64) and x.is_tame)
    dim = draw_dims(b, x)[-1]
    # In 16 bits, upstream's decomposition rounds the sum after each term.
    y = cast_to(b, x, f32) if x.dtype in WIDER and x.sizes[dim] > 4 else x
    init = y.having(name=b.empty(y, own_sizes(y)))
    text = linalg.named("softmax", [y], init, f"dimension({dim})")
    result = inexact(y, 2 if y.dtype in WIDER else 1)
    b.op(result, text, lambda array: linalg.softmax(array, dim), y)
    return x


@drawn(2)
def rms_norm(b, x):
    need(x.dtype in FLOATS and x.is_tame)
    dims, wide = draw_dims(b, x), cast_to(b, x, f32)
    count = max(math.prod(x.sizes[dim] for dim in dims), 1)
    (total,) = fold(b, b.choose(x, wide), dims, ["addf"], f32, squares=True)
    gain, spanned = draw_broadcast(b, x, f32)
    with b.hidden():
        mean = map_number(b, total, "divf", total, count)
        # The sum's initial value may be negative.
        scale = map_number(b, total, "maximumf", mean, 2**-10)
        scale = map_math(b, "rsqrt", scale, lambda array: 1 / np.sqrt(array))
        y = map_beside(b, wide, "mulf", wide, scale, linalg.letters(x.rank, dims))
    map_beside(b, inexact(wide), "mulf", y, gain, spanned)
    return x
