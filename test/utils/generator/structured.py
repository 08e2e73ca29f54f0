"""linalg's transpose and broadcast, and generics with indices, branches and maps."""

import math

import numpy as np

from harness import element_type

from .builder import DATA, NUMBERS, drawn, is_float, need, own_sizes, without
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


def spell_map(rank, results):
    loops = ", ".join(f"d{dim}" for dim in range(rank))
    return f"affine_map<({loops}) -> ({', '.join(results)})>"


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
    maps = [spell_map(x.rank, used) for used in (loops, without(loops, *summed))]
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


def parallel_generic(x, init, results, body, yielded):
    """`results` are those of the output's map. `body` may read %x and %old."""
    element, loops = element_type(x.dtype), [f"d{dim}" for dim in range(x.rank)]
    maps = ", ".join(spell_map(x.rank, used) for used in (loops, results))
    return f"""linalg.generic {{indexing_maps = [{maps}],
    iterator_types = [{", ".join(['"parallel"'] * x.rank)}]}}
    ins({x.name} : {x.type}) outs({init.name} : {init.type}) {{
^bb0(%x: {element}, %old: {element}):
  {body}
  linalg.yield {yielded} : {element}
}} -> {init.type}"""


@drawn(3)
def write_through_a_map(b, x):
    """The output's map permutes, and may skip elements, which then stay."""
    need(x.rank and all(x.sizes) and x.dtype in DATA)
    # Each index of the output is `scale * loop + shift`.
    terms = [(loop, 1, 0) for loop in range(x.rank)]
    loop = b.random.randrange(x.rank)
    match b.choose("permuted", "strided", "diagonal", "constant"):
        case "strided":
            terms[loop] = loop, b.choose(1, 2, 3), b.choose(1, 2)
        case "diagonal":
            terms.append(terms[loop])
        case "constant":
            terms.append((loop, 0, b.choose(0, 1)))
    b.random.shuffle(terms)
    dims, results = [], []
    for loop, scale, shift in terms:
        size = scale * (x.sizes[loop] - 1) + shift + b.choose(1, 2)
        dims.append(x.dims[loop] if (scale, shift) == (1, 0) else b.dim(size))
        results.append(f"d{loop} * {scale} + {shift}")
    init = like(b, x.having(dims, name=""))
    adds = x.dtype in NUMBERS and x.is_tame and init.is_tame and b.chance(0.3)
    element = element_type(x.dtype)
    body = f"%y = {spell('add', x.dtype)} %old, %x : {element}" if adds else ""

    def function(array, old):
        at, new = np.indices(array.shape), old.copy()
        index = tuple(scale * at[loop] + shift for loop, scale, shift in terms)
        new[index] = array + old[index] if adds else array
        return new

    text = parallel_generic(x, init, results, body, "%y" if adds else "%x")
    bound = x.bound + init.bound if adds else max(x.bound, init.bound)
    return b.op(init.having(bound=bound), text, function, x, init)


@drawn(3, keeps_shape=True)
def branch_on_position(b, x):
    """Where a sum of indices is in range, takes a table's element there."""
    need(x.rank and x.dtype in DATA)
    first, second = (b.random.randrange(x.rank) for _ in range(2))
    element, shift = element_type(x.dtype), b.choose(0, 1, 5)
    table = b.argument([b.dim(b.size())], x.dtype, tame=x.is_tame)
    init = like(b, x)
    other = b.choose("%x", "%x", "%old")
    body = f"""%i = linalg.index {first} : index
  %j = linalg.index {second} : index
  %sum = arith.addi %i, %j : index
  %at = arith.subi %sum, {b.constant(shift)} : index
  %inside = arith.cmpi ult, %at, {b.size_of(table, 0)} : index
  %y = scf.if %inside -> {element} {{
    %t = tensor.extract {table.name}[%at] : {table.type}
    scf.yield %t : {element}
  }} else {{
    scf.yield {other} : {element}
  }}"""

    def function(array, old, elements):
        at = np.indices(array.shape)
        at = at[first] + at[second] - shift
        inside = (at >= 0) & (at < len(elements))
        taken = elements.take(at, mode="clip")
        return np.where(inside, taken, array if other == "%x" else old)

    text = parallel_generic(x, init, [f"d{dim}" for dim in range(x.rank)], body, "%y")
    bound = max(x.bound, init.bound, table.bound)
    return b.op(x.having(bound=bound), text, function, x, init, table)
