"""Short elementwise steps, as models put them before and after a larger op."""

import numpy as np

import linalg
from harness import element_type, f32, i1

from .builder import FLOATS, NUMBERS, drawn, is_float, need
from .structured import permuted


def map_elements(b, result, maps, inputs, op, function):
    """A linalg.generic with one op in its body, which reads %in0, %in1 and so on."""
    init = result.having(name=b.empty(result, linalg.find_dims(maps, inputs)))
    text = linalg.generic(maps, inputs, [init], [f"%new0 = {op}"])

    def evaluate(*arrays):
        return np.broadcast_to(function(*linalg.aligned(maps, arrays)), result.sizes)

    return b.op(result, text, evaluate, *inputs)


def map_beside(b, result, op, x, y, used=None):
    """Applies an op of arith. `used` has a letter of `x` for each dimension of `y`."""
    own = linalg.letters(x.rank)
    maps = f"{own},{own if used is None else used}->{own}"
    text = f"arith.{op} %in0, %in1 : {element_type(x.dtype)}"
    return map_elements(b, result, maps, [x, y], text, linalg.BINARY[op])


def map_number(b, result, op, x, number):
    own, scalar = linalg.letters(x.rank), np.array(number).astype(x.dtype)
    text = f"arith.{op} %in0, {b.constant(number, x.dtype)} : {element_type(x.dtype)}"
    function = linalg.BINARY[op]
    return map_elements(
        b, result, f"{own}->{own}", [x], text, lambda a: function(a, scalar)
    )


def map_math(b, op, x, function):
    own, text = linalg.letters(x.rank), f"math.{op} %in0 : {element_type(x.dtype)}"
    return map_elements(
        b, x, f"{own}->{own}", [x], text, lambda a: function(a.astype(float))
    )


def cast_to(b, x, dtype):
    if dtype == x.dtype:
        return x
    need(np.dtype(dtype).itemsize != np.dtype(x.dtype).itemsize)
    own, ((line,), _) = linalg.letters(x.rank), linalg.converted("%in0", x.dtype, dtype)
    y, op = x.having(dtype=dtype), line.partition(" = ")[2]
    return map_elements(b, y, f"{own}->{own}", [x], op, np.array)


def draw_broadcast(b, x, dtype, values=None):
    """An argument that spans some dimensions of `x`, in any order, and its letters."""
    every = list(range(x.rank))
    some = b.random.sample(every, b.random.randint(0, x.rank))
    kept = b.choose(every[:-1], every[-1:], every, some)
    if b.chance(0.2):
        kept = [dim if dim in kept else None for dim in every]
    dims = [(1, 1) if dim is None else x.dims[dim] for dim in kept]
    used = "".join("0" if dim is None else linalg.letters(x.rank)[dim] for dim in kept)
    array = None if values is None else b.rng.choice(values, b.sizes(dims))
    return b.argument(dims, dtype, array, tame=True), used


@drawn(keeps_shape=True)
def temperature(b, x):
    """Powers of 2 up to 1, which leave an integer whole."""
    need(x.dtype in FLOATS)
    if b.chance(0.3):
        return map_number(b, x.having(bound=2 * x.bound), "divf", x, 0.5)
    divisor, used = draw_broadcast(b, x, x.dtype, [0.25, 0.5, 1])
    return map_beside(b, x.having(bound=4 * x.bound), "divf", x, divisor, used)


@drawn(keeps_shape=True)
def bias(b, x):
    need(x.dtype in NUMBERS)
    y, used = draw_broadcast(b, x, x.dtype)
    op = "addf" if is_float(x.dtype) else "addi"
    return map_beside(b, x.having(bound=x.bound + y.bound), op, x, y, used)


@drawn(keeps_shape=True)
def bool_mask(b, x):
    need(x.dtype in FLOATS)
    allowed, used = draw_broadcast(b, x, i1)
    fill, own = b.choose(-np.inf, -np.inf, -3.0), linalg.letters(x.rank)
    filler = b.constant(fill, x.dtype)
    op = f"arith.select %in1, %in0, {filler} : {element_type(x.dtype)}"
    y, maps = x.having(bound=max(x.bound, 3)), f"{own},{used}->{own}"
    return map_elements(b, y, maps, [x, allowed], op, lambda a, m: np.where(m, a, fill))


def other_float(b, x):
    need(x.dtype in FLOATS)
    return cast_to(b, x, b.choose(*FLOATS) if x.dtype == f32 else f32)


def transposed_addend(b, x):
    need(x.rank > 1 and x.dtype in FLOATS)
    y = b.argument(x.dims[::-1], x.dtype, tame=True)
    y = permuted(b, y, list(range(x.rank))[::-1])
    return map_beside(b, x.having(bound=x.bound + y.bound), "addf", x, y)


STEPS = (temperature, temperature, bias, bool_mask, other_float, transposed_addend)


def soft_cap(b, x):
    """Inexact, so it must be hidden. It keeps the order and the ties of integers."""
    need(x.dtype in FLOATS and x.bound <= 200)
    x = cast_to(b, x, f32)
    squashed = map_math(b, "tanh", map_number(b, x, "divf", x, 256), np.tanh)
    return map_number(b, x, "mulf", squashed, 256)


def maybe_scale(b, x):
    """At times gives an inexact result a consumer, which may then be its only user."""
    if b.chance(0.3):
        map_number(b, x.having(tolerance=2 * x.tolerance), "mulf", x, -2)
        if b.chance(0.7):
            b.blocks[-1].tensors.remove(x)
