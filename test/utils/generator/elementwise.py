"""Elementwise ops and annotations."""

import numpy as np

from harness import f32, f64, i1
from program import names

from .builder import (
    FLOATS,
    INTEGERS,
    NUMBERS,
    drawn,
    is_float,
    need,
    own_sizes,
)
from .embedding import like, new_table

BINARY = {
    "add": ("addf", "addi", np.add),
    "subtract": ("subf", "subi", np.subtract),
    "multiply": ("mulf", "muli", np.multiply),
    "max": ("maximumf", "maxsi", np.maximum),
    "min": ("minimumf", "minsi", np.minimum),
}


def spell(kind, dtype):
    need(dtype in NUMBERS)
    return "arith." + BINARY[kind][not is_float(dtype)]


def combine(b, kind, x, y, bound=None):
    if bound is None and kind in ("max", "min"):
        bound = max(x.bound, y.bound)
    elif bound is None:
        bound = x.bound * y.bound if kind == "multiply" else x.bound + y.bound
    text = f"{spell(kind, x.dtype)} {x.name}, {y.name} : {x.type}"
    return b.op(x.having(bound=bound), text, BINARY[kind][2], x, y)


def clamp(b, x, low=-3, high=3):
    need(x.is_tame or not is_float(x.dtype))
    # Its bound is not yet true, so no other op may pick it up.
    with b.hidden():
        x = combine(b, "max", x, b.filled(x, own_sizes(x), low), bound=0)
    return combine(b, "min", x, b.filled(x, own_sizes(x), high), max(high, -low))


@drawn(5, keeps_shape=True)
def binary(b, x):
    need(x.dtype in NUMBERS)
    return combine(b, b.choose("add", "add", *BINARY), x, like(b, x))


@drawn(2, keeps_shape=True)
def with_a_constant(b, x):
    constant = b.filled(x, own_sizes(x), b.choose(-2, 0, 1, 3))
    return combine(b, b.choose("add", "multiply"), x, constant)


@drawn(keeps_shape=True)
def unary(b, x):
    need(x.dtype in NUMBERS and is_float(x.dtype))
    name, function = b.choose(("arith.negf", np.negative), ("math.absf", np.abs))
    return b.op(x, f"{name} {x.name} : {x.type}", function, x)


@drawn()
def compare(b, x, y=None):
    need(x.dtype in NUMBERS)
    y = y or like(b, x)
    *tests, function = b.choose(("olt", "slt", np.less), ("une", "ne", np.not_equal))
    name = f"cmpf {tests[0]}" if is_float(x.dtype) else f"cmpi {tests[1]}"
    text = f"arith.{name}, {names([x, y])} : {x.type}"
    return b.op(x.having(dtype=i1, bound=1), text, function, x, y)


@drawn(keeps_shape=True)
def select(b, x):
    y = like(b, x)
    which = compare(b, x, y) if b.chance(0.4) else b.argument(x.dims, i1)
    text = f"arith.select {names([which, x, y])} : {which.type}, {x.type}"
    return b.op(x.having(bound=max(x.bound, y.bound)), text, np.where, which, x, y)


@drawn(keeps_shape=True)
def divide(b, x):
    """Padding must not be divided by."""
    need(x.dtype in NUMBERS and not is_float(x.dtype))
    y = pin(b, b.argument(x.dims, x.dtype, b.rng.choice([-2, 1, 3], x.sizes)))
    return b.op(x, f"arith.remsi {x.name}, {y.name} : {x.type}", np.fmod, x, y)


@drawn(3)
def convert(b, x):
    need(x.dtype in (*NUMBERS, i1))
    y = x.having(dtype=b.choose(f32, *NUMBERS))
    growth = np.dtype(y.dtype).itemsize - np.dtype(x.dtype).itemsize
    if is_float(x.dtype):
        # NumPy would round twice on the way from f64 to bf16.
        need(is_float(y.dtype) and growth and (x.is_tame or x.dtype != f64))
        name = "extf" if growth > 0 else "truncf"
    elif x.dtype == i1:
        name = "uitofp" if is_float(y.dtype) else "extui"
    else:
        need(x.is_tame if is_float(y.dtype) else growth)
        name = "sitofp" if is_float(y.dtype) else "extsi" if growth > 0 else "trunci"
    return b.op(y, f"arith.{name} {x.name} : {x.type} to {y.type}", np.array, x)


@drawn(4, keeps_shape=True)
def pin(b, x):
    split = b.split(x.rank) or [[]]
    sharding = b.scalar(f"shard.sharding @grid split_axes = {split} : !shard.sharding")
    mode = b.choose("", " annotate_for_users")
    return b.op(x, f"shard.shard {x.name} to {sharding}{mode} : {x.type}", np.array, x)


@drawn(3)
def as_ids(b, x):
    need(x.dtype in INTEGERS)
    table = new_table(b, b.dim(), b.choose(*FLOATS))
    ids = x if b.has_bad_data else clamp(b, x, 0, table.sizes[0] - 1)
    return b.tok("embedding", table.having([*x.dims, table.dims[1]]), table, ids)
