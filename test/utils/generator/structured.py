"""The ops of linalg."""

import math

import numpy as np

from harness import element_type, f32
from program import names, types

from .builder import NUMBERS, drawn, inexact, is_float, need, own_sizes, without
from .elementwise import BINARY, spell
from .embedding import like


@drawn(2)
def transpose(b, x):
    need(x.rank > 1)
    order = b.random.sample(range(x.rank), x.rank)
    y = x.having([x.dims[dim] for dim in order])
    out = b.empty(y, [(x, dim) for dim in order])
    text = f"linalg.transpose ins({x.name} : {x.type}) outs({out} : {y.type})"
    return b.op(y, f"{text} permutation = {order}", lambda a: a.transpose(order), x)


@drawn()
def broadcast(b, x):
    at, sources = b.random.randint(0, x.rank), own_sizes(x)
    y = x.having([*x.dims[:at], b.dim(), *x.dims[at:]])
    out = b.empty(y, [*sources[:at], None, *sources[at:]])
    text = f"linalg.broadcast ins({x.name} : {x.type}) outs({out} : {y.type})"

    def function(array):
        return np.broadcast_to(np.expand_dims(array, at), y.sizes)

    return b.op(y, f"{text} dimensions = [{at}]", function, x)


def initial(b, tensor, sources):
    if b.chance(0.3):
        return like(b, tensor.having(name=""))
    return b.filled(tensor, sources, b.choose(0, 0, 2))


@drawn(3)
def reduce(b, x):
    need(x.rank and x.dtype in NUMBERS)
    dims = sorted(b.random.sample(range(x.rank), b.random.randint(1, min(x.rank, 2))))
    init = initial(b, x.having(without(x.dims, *dims)), without(own_sizes(x), *dims))
    kind = b.choose("add", "add", "max", "min")
    function, count = BINARY[kind][2], math.prod(x.sizes[dim] for dim in dims)

    def fold(array, start):
        return function(function.reduce(array, tuple(dims)), start) if count else start

    bound = init.bound + x.bound * count if kind == "add" else max(init.bound, x.bound)
    text = (
        f"linalg.reduce {{ {spell(kind, x.dtype)} }} ins({x.name} : {x.type}) "
        f"outs({init.name} : {init.type}) dimensions = {dims}"
    )
    return b.op(init.having(bound=bound), text, fold, x, init)


@drawn(4)
def matmul(b, x):
    need(x.rank == 2 and x.dtype in NUMBERS and x.is_tame)
    y = b.argument([x.dims[1], b.dim()], x.dtype, tame=True)
    need(math.prod(x.sizes) * y.sizes[1] < 200000)
    init = initial(b, x.having([x.dims[0], y.dims[1]]), [(x, 0), (y, 1)])
    need(init.is_tame)
    text = (
        f"linalg.matmul ins({names([x, y])} : {types([x, y])}) "
        f"outs({init.name} : {init.type}) -> {init.type}"
    )

    def function(left, right, start):
        terms = left.astype(float)[:, :, None] * right.astype(float)
        return terms.sum(axis=1) + start.astype(float)

    bound = init.bound + x.bound * y.bound * x.sizes[1]
    return b.op(init.having(bound=bound), text, function, x, y, init)


@drawn(3)
def generic(b, x):
    """Adds each element's position, or what a table holds there, and may sum."""
    need(x.rank and x.dtype in NUMBERS and x.is_tame)
    along, element = b.random.randrange(x.rank), element_type(x.dtype)
    summed = [b.random.randrange(x.rank)] * b.chance(0.5)
    init = x.having(without(x.dims, *summed))
    init = initial(b, init, without(own_sizes(x), *summed))
    need(init.is_tame)
    if b.chance(0.5):
        table = b.argument([x.dims[along]], x.dtype, tame=True)
        numbers = b.inputs[table.name]
        term = f"%t = tensor.extract {table.name}[%i] : {table.type}"
    else:
        numbers = np.arange(x.sizes[along])
        term = f"%t = arith.index_cast %i : index to {element}"
        if is_float(x.dtype):
            term = "%n = arith.index_cast %i : index to i32\n"
            term += f"  %t = arith.sitofp %n : i32 to {element}"
    loops = [f"d{dim}" for dim in range(x.rank)]
    maps = [
        f"affine_map<({', '.join(loops)}) -> ({', '.join(used)})>"
        for used in (loops, without(loops, *summed))
    ]
    kinds = ["reduction" if dim in summed else "parallel" for dim in range(x.rank)]
    text = f"""linalg.generic {{indexing_maps = [{", ".join(maps)}],
    iterator_types = {str(kinds).replace("'", '"')}}}
    ins({x.name} : {x.type}) outs({init.name} : {init.type}) {{
^bb0(%x: {element}, %total: {element}):
  %i = linalg.index {along} : index
  {term}
  %y = {spell("add", x.dtype)} %x, %t : {element}
  %z = {spell("add", x.dtype)} %total, %y : {element}
  linalg.yield %z : {element}
}} -> {init.type}"""

    def function(array, start):
        terms = np.expand_dims(numbers, without(range(x.rank), along)).astype(float)
        return (array.astype(float) + terms).sum(tuple(summed)) + start.astype(float)

    count = math.prod(x.sizes[dim] for dim in summed)
    bound = init.bound + (x.bound + 3 + x.sizes[along]) * count
    return b.op(init.having(bound=bound), text, function, x, init)


@drawn()
def softmax(b, x):
    need(x.rank and x.dtype == f32 and x.is_tame and 0 not in x.sizes)
    along = b.random.randrange(x.rank)
    need(x.sizes[along] < 200)
    text = (
        f"linalg.softmax dimension({along}) ins({x.name} : {x.type}) "
        f"outs({b.empty(x, own_sizes(x))} : {x.type}) -> {x.type}"
    )

    def function(array):
        terms = np.exp(array.astype(float) - array.max(along, keepdims=True))
        return terms / terms.sum(along, keepdims=True)

    b.op(inexact(x), text, function, x)
    return x
