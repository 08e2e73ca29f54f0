"""The ops of the tensor dialect."""

import math

import numpy as np

from harness import element_type
from program import names, types

from .builder import drawn, need
from .embedding import like


@drawn()
def cast(b, x):
    return b.cast(x, tuple(b.choose(size, None) for size in x.sizes))


def grouping(rank, at):
    """Each of `rank` dimensions alone, but for `at` and the next."""
    return [[d, d + 1] if d == at else [d] for d in range(rank) if d != at + 1]


def reshaped(b, x, y, text):
    return b.op(y, text, lambda array: array.reshape(y.sizes), x)


@drawn(2)
def collapse(b, x):
    need(x.rank > 1)
    at = b.random.randrange(x.rank - 1)
    size = x.sizes[at] * x.sizes[at + 1]
    merged = (size, None if None in x.shape[at : at + 2] else size)
    y = x.having([*x.dims[:at], merged, *x.dims[at + 2 :]])
    text = f"tensor.collapse_shape {x.name} {grouping(x.rank, at)}"
    return reshaped(b, x, y, f"{text} : {x.type} into {y.type}")


@drawn(2)
def expand(b, x):
    need(x.rank)
    at = b.random.randrange(x.rank)
    factor = b.divisor(x.sizes[at])
    rest = x.sizes[at] // factor
    pair = b.random.sample([(factor, factor), (rest, x.shape[at] and rest)], 2)
    y = x.having([*x.dims[:at], *pair, *x.dims[at + 1 :]])
    sizes = ", ".join(b.operand(n) if d is None else str(n) for n, d in y.dims)
    text = f"tensor.expand_shape {x.name} {grouping(y.rank, at)} output_shape [{sizes}]"
    return reshaped(b, x, y, f"{text} : {x.type} into {y.type}")


@drawn()
def reshape(b, x):
    need(x.rank and None not in x.shape)
    count = math.prod(x.sizes)
    rows = b.divisor(count)
    y = x.having([(rows, rows), (count // rows, count // rows)])
    shape = b.scalar(f"arith.constant dense<{list(y.sizes)}> : tensor<2xindex>")
    text = f"tensor.reshape {x.name}({shape}) : ({x.type}, tensor<2xindex>) -> {y.type}"
    return reshaped(b, x, y, text)


def window(b, x):
    """Returns part of `x`: its description, its text and its NumPy index."""
    # Upstream's verifier refuses any slice of a dimension of 0.
    need(0 not in x.shape)
    dims, fields, index = [], [], []
    drops_ones = b.chance(0.5)
    for dim, (size, declared) in enumerate(x.dims):
        if not size or (b.chance(0.55) and not (drops_ones and declared == 1)):
            fields.append((0, b.size_of(x, dim) if declared is None else size, 1))
            dims.append((size, declared))
            index.append(slice(None))
            continue
        start, step = b.random.randrange(size), b.choose(1, 1, 2)
        count = b.choose(1, b.random.randint(1, len(range(start, size, step))))
        field = [b.operand(n) if b.chance(0.25) else n for n in (start, count, step)]
        fields.append(field)
        is_static = field[1] == count
        if is_static and count == 1 and drops_ones and b.chance(0.7):
            index.append(start)
        else:
            dims.append((count, count if is_static else None))
            index.append(slice(start, start + count * step, step))
    text = " ".join(
        f"[{', '.join(map(str, row))}]" for row in zip(*fields, strict=True)
    )
    return x.having(dims), text, tuple(index)


@drawn(3)
def extract_slice(b, x):
    need(x.rank)
    y, where, index = window(b, x)
    text = f"tensor.extract_slice {x.name}{where} : {x.type} to {y.type}"
    return b.op(y, text, lambda array: array[index], x)


@drawn(keeps_shape=True)
def insert_slice(b, x):
    need(x.rank)
    part, where, index = window(b, x)
    part = like(b, part)

    def function(new, array):
        array = array.copy()
        array[index] = new
        return array

    text = f"tensor.insert_slice {part.name} into {x.name}{where}"
    text += f" : {part.type} into {x.type}"
    return b.op(x.having(bound=max(x.bound, part.bound)), text, function, part, x)


def lengthened(x, at, extra, **changes):
    size = x.sizes[at] + extra
    longer = (size, None if x.shape[at] is None else size)
    return x.having([*x.dims[:at], longer, *x.dims[at + 1 :]], **changes)


@drawn(2)
def concat(b, x):
    need(x.rank)
    at, y = b.random.randrange(x.rank), like(b, x)
    z = lengthened(x, at, x.sizes[at], bound=max(x.bound, y.bound))
    text = f"tensor.concat dim({at}) {names([x, y])} : ({types([x, y])}) -> {z.type}"
    return b.op(z, text, lambda *parts: np.concatenate(parts, at), x, y)


@drawn()
def surround(b, x):
    need(x.rank)
    at, number = b.random.randrange(x.rank), b.choose(0, 2)
    low, high = ([n * (dim == at) for dim in range(x.rank)] for n in (1, 2))
    y = lengthened(x, at, 3, bound=max(x.bound, number))
    before = [b.operand(n) if b.chance(0.2) else n for n in low]
    y = y.having(
        shape=tuple(
            declared if given == n else None
            for declared, given, n in zip(y.shape, before, low, strict=True)
        )
    )
    position = ", ".join(f"%i{dim}: index" for dim in range(x.rank))
    text = f"""tensor.pad {x.name} low[{", ".join(map(str, before))}] high{high} {{
^bb0({position}):
  tensor.yield {b.constant(number, x.dtype)} : {element_type(x.dtype)}
}} : {x.type} to {y.type}"""
    widths = list(zip(low, high, strict=True))
    return b.op(y, text, lambda a: np.pad(a, widths, constant_values=number), x)


@drawn(keeps_shape=True)
def insert_element(b, x):
    """An op that has no rule."""
    need(0 not in x.sizes)
    position = tuple(b.random.randrange(size) for size in x.sizes)
    at = ", ".join(map(b.constant, position))

    def function(array):
        array = array.copy()
        array[position] = 2
        return array

    text = f"tensor.insert {b.constant(2, x.dtype)} into {x.name}[{at}] : {x.type}"
    return b.op(x.having(bound=max(x.bound, 2)), text, function, x)
