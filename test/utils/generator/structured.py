"""linalg's transpose and broadcast, and a generic that reads its position."""

import math

import numpy as np

from harness import element_type

from .builder import NUMBERS, drawn, is_float, need, own_sizes, without
from .elementwise import spell
from .embedding import like


def permuted(b, x, order):
    y = x.having([x.dims[dim] for dim in order])
    out = b.empty(y, [(x, dim) for dim in order])
    text = f"linalg.transpose ins({x.name} : {x.type}) outs({out} : {y.type})"
    return b.op(y, f"{text} permutation = {order}", lambda a: a.transpose(order), x)


@drawn(2)
def transpose(b, x):
    need(x.rank > 1)
    return permuted(b, x, b.random.sample(range(x.rank), x.rank))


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
