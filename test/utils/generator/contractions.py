"""Matrix products, named and generic."""

import math

import linalg
from harness import bf16, f16, f32

from .builder import NUMBERS, drawn, need
from .chains import bias, cast_to
from .reductions import WIDER
from .structured import initial, permuted

_NAMED = [
    *linalg.NAMED_CONTRACTIONS,
    *("mk,kn->mn", "mk,nk->mn", "mk,nk->mn", "km,kn->mn", "km,nk->mn"),
    *("bmk,bkn->bmn", "bmk,bnk->bmn", "bkm,bkn->bmn"),
]


def draw_maps(b, rank):
    """Any contraction whose left operand has this rank."""
    left = linalg.letters(rank)
    summed = b.choose([left[-1]], b.random.sample(left, b.choose(1, min(rank, 2))))
    batch = [c for c in left if c not in summed and b.chance(0.3)]
    columns = ["n"] * b.chance(0.9)
    right = batch + b.choose(summed + columns, columns + summed)
    result = [c for c in left if c not in summed] + columns
    for order in right, result:
        if b.chance(0.15):
            b.random.shuffle(order)
    return f"{left},{''.join(right)}->{''.join(result)}"


def draw_operand(b, dims, dtype):
    """An argument, at times behind a transpose or a cast."""
    stored = b.choose(dtype, dtype, f16, bf16) if dtype == f32 else dtype
    is_turned = len(dims) > 1 and b.chance(0.3)
    order = list(range(len(dims)))
    if is_turned:
        order[-2:] = order[-1], order[-2]
    x = b.argument([dims[dim] for dim in order], stored, tame=True)
    if b.chance(0.5):
        x = cast_to(b, x, dtype)
    return cast_to(b, permuted(b, x, order) if is_turned else x, dtype)


def multiply(b, x, maps, form, new_dims, position=0):
    """`x` is the operand at `position`. `new_dims` has the sizes that it lacks."""
    need(x.dtype in NUMBERS and x.is_tame)
    inputs, output = linalg.parse(maps)
    dims = new_dims | dict(zip(inputs[position], x.dims, strict=True))
    used = set("".join(inputs))
    need(math.prod(dims[c][0] for c in used) <= 10 * b.most_elements)
    dtype = b.choose(x.dtype, *[WIDER.get(x.dtype, x.dtype)] * 5)
    is_mixed = dtype == f32 and b.chance(0.2)
    other_type = b.choose(f32, f16, bf16) if is_mixed else x.dtype
    y = draw_operand(b, [dims[c] for c in inputs[1 - position]], other_type)
    operands = [y, x] if position else [x, y]
    init = x.having([dims[c] for c in output], dtype=dtype)
    init = initial(b, init, linalg.find_dims(maps, operands))
    count = math.prod(dims[c][0] for c in used - set(output))
    result = init.having(bound=init.bound + x.bound * y.bound * count)
    need(init.is_tame)
    text = linalg.contraction(form, maps, *operands, init)
    return b.op(result, text, lambda *a: linalg.contract(maps, *a), *operands, init)


@drawn(9)
def contract(b, x):
    need(x.rank)
    position, form = 0, b.choose("named", "named", "generic", "generic", "contract")
    if form == "named":
        position = b.choose(0, 0, 1)
        fitting = [m for m in _NAMED if len(linalg.parse(m)[0][position]) == x.rank]
        need(fitting)
        maps = b.choose(*fitting)
    else:
        maps = draw_maps(b, x.rank)
    y = multiply(b, x, maps, form, {c: b.dim() for c in "bmn"}, position)
    return bias(b, y) if b.chance(0.3) else y


def head(b, x, columns):
    """Multiplies the last dimension of `x` by a weight, which is often transposed."""
    need(x.rank)
    rows = ["", "m", "bm", "abm"][x.rank - 1]
    maps = f"{rows}k,{b.choose('nk', 'nk', 'kn')}->{rows}n"
    form = "named" if x.rank == 2 and b.chance(0.5) else "generic"
    return multiply(b, x, maps, form, {"n": columns})
