"""Draws a random program: `draw(seed, grid)`.

Each function under `@drawn` takes a builder and a tensor, emits ops that read the
tensor, and returns their result.
"""

import math
import re
from functools import partial

import numpy as np

import reference
from harness import f32, i1, i32, i64
from program import names, types
from random_builder import FLOATS, INTEGERS, Builder, Tensor, Unfit, need, scalar_type

_ANY, _SHAPE_KEEPING = [], []


def drawn(weight=1, keeps_shape=False):
    def register(function):
        _ANY.extend([function] * weight)
        _SHAPE_KEEPING.extend([function] * weight * keeps_shape)
        return function

    return register


def extend(b, x, choices=_ANY):
    """Applies an op that suits `x`."""
    for _ in range(20):
        try:
            return b.random.choice(choices)(b, x)
        except Unfit:
            pass
    return x


def vary(b, x):
    """Another tensor of the type of `x`, computed from it."""
    for _ in range(b.choose(0, 1, 1, 2)):
        x = extend(b, x, _SHAPE_KEEPING)
    return x


def like(b, x):
    """A tensor of the type of `x`: an old one, a new argument or a new lookup."""
    old = [y for y in b.visible() if (y.sizes, y.dtype) == (x.sizes, x.dtype)]
    old = [y for y in old if y.name != x.name and not y.tolerance]
    if old and b.chance(0.5):
        return cast(b, b.choose(*old), x.shape)
    if x.rank and b.chance(0.5):
        return look_up(b, new_table(b, x.dims[-1], x.dtype), x.dims[:-1])
    return b.argument(x.dims, x.dtype)


def own_sizes(x):
    return [(x, dim) for dim in range(x.rank)]


def without(items, *positions):
    return [item for index, item in enumerate(items) if index not in positions]


# Elementwise ops

_BINARY = {
    "add": ("addf", "addi", np.add),
    "subtract": ("subf", "subi", np.subtract),
    "multiply": ("mulf", "muli", np.multiply),
    "max": ("maximumf", "maxsi", np.maximum),
    "min": ("minimumf", "minsi", np.minimum),
}


def spell(kind, dtype):
    return "arith." + _BINARY[kind][dtype in INTEGERS]


def combine(b, kind, x, y, bound=None):
    if bound is None:
        bound = x.bound * y.bound if kind == "multiply" else x.bound + y.bound
    text = f"{spell(kind, x.dtype)} {x.name}, {y.name} : {x.type}"
    return b.op(x.having(bound=bound), text, _BINARY[kind][2], x, y)


def clamp(b, x, low=-3, high=3):
    x = combine(b, "max", x, b.filled(x, own_sizes(x), low), bound=0)
    return combine(b, "min", x, b.filled(x, own_sizes(x), high), max(high, -low))


@drawn(5, keeps_shape=True)
def binary(b, x):
    return combine(b, b.choose("add", "add", *_BINARY), x, like(b, x))


@drawn(2, keeps_shape=True)
def with_a_constant(b, x):
    constant = b.filled(x, own_sizes(x), b.choose(-2, 0, 1, 3))
    return combine(b, b.choose("add", "multiply"), x, constant)


@drawn(keeps_shape=True)
def unary(b, x):
    need(x.dtype in FLOATS)
    name, function = b.choose(("arith.negf", np.negative), ("math.absf", np.abs))
    return b.op(x, f"{name} {x.name} : {x.type}", function, x)


@drawn(keeps_shape=True)
def select(b, x):
    y, which = like(b, x), b.argument(x.dims, i1, b.rng.random(x.sizes) < 0.5)
    text = f"arith.select {names([which, x, y])} : {which.type}, {x.type}"
    return b.op(x.having(bound=max(x.bound, y.bound)), text, np.where, which, x, y)


@drawn(keeps_shape=True)
def divide(b, x):
    """Padding must not be divided by."""
    need(x.dtype in INTEGERS)
    y = pin(b, b.argument(x.dims, x.dtype, b.rng.choice([-2, 1, 3], x.sizes)))
    return b.op(x, f"arith.remsi {x.name}, {y.name} : {x.type}", np.fmod, x, y)


@drawn(2)
def convert(b, x):
    if x.dtype in INTEGERS:
        name, dtype = "sitofp", b.choose(*FLOATS)
    else:
        name, dtype = ("truncf", b.choose(*FLOATS)) if x.dtype == f32 else ("extf", f32)
    need(dtype != x.dtype)
    y = x.having(dtype=dtype)
    return b.op(y, f"arith.{name} {x.name} : {x.type} to {y.type}", np.array, x)


@drawn(4, keeps_shape=True)
def pin(b, x):
    split = b.split(x.rank) or [[]]
    sharding = b.scalar(f"shard.sharding @grid split_axes = {split} : !shard.sharding")
    mode = b.choose("", " annotate_for_users")
    return b.op(x, f"shard.shard {x.name} to {sharding}{mode} : {x.type}", np.array, x)


# linalg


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
    need(x.rank)
    dims = sorted(b.random.sample(range(x.rank), b.random.randint(1, min(x.rank, 2))))
    init = initial(b, x.having(without(x.dims, *dims)), without(own_sizes(x), *dims))
    kind = b.choose("add", "add", "max", "min")
    function = _BINARY[kind][2]

    def fold(array, start):
        identity = {"add": 0, "max": -np.inf, "min": np.inf}[kind]
        total = function.reduce(array.astype(float), tuple(dims), initial=identity)
        return function(total, start.astype(float))

    bound = init.bound + x.bound * math.prod(x.sizes[dim] for dim in dims)
    text = (
        f"linalg.reduce {{ {spell(kind, x.dtype)} }} ins({x.name} : {x.type}) "
        f"outs({init.name} : {init.type}) dimensions = {dims}"
    )
    return b.op(init.having(bound=bound), text, fold, x, init)


@drawn(4)
def matmul(b, x):
    need(x.rank == 2)
    y = b.argument([x.dims[1], b.dim()], x.dtype)
    init = initial(b, x.having([x.dims[0], y.dims[1]]), [(x, 0), (y, 1)])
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
    need(x.rank)
    along, element = b.random.randrange(x.rank), scalar_type(x.dtype)
    summed = [b.random.randrange(x.rank)] * b.chance(0.5)
    init = x.having(without(x.dims, *summed))
    init = initial(b, init, without(own_sizes(x), *summed))
    if b.chance(0.5):
        table = b.argument([x.dims[along]], x.dtype)
        numbers = b.inputs[table.name]
        term = f"%t = tensor.extract {table.name}[%i] : {table.type}"
    else:
        numbers = np.arange(x.sizes[along])
        term = f"%t = arith.index_cast %i : index to {element}"
        if x.dtype in FLOATS:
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


# tensor


@drawn()
def cast(b, x, shape=None):
    if shape is None:
        shape = tuple(b.choose(size, None) for size in x.sizes)
    y = x.having(shape=shape)
    if y == x:
        return x
    return b.op(y, f"tensor.cast {x.name} : {x.type} to {y.type}", np.array, x)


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


def divisor(b, number):
    need(number)
    return b.choose(*(n for n in range(1, number + 1) if number % n == 0))


@drawn(2)
def expand(b, x):
    need(x.rank)
    at = b.random.randrange(x.rank)
    factor = divisor(b, x.sizes[at])
    rest = x.sizes[at] // factor
    pair = b.random.sample([(factor, factor), (rest, x.shape[at] and rest)], 2)
    y = x.having([*x.dims[:at], *pair, *x.dims[at + 1 :]])
    sizes = ", ".join(b.index(n) if d is None else str(n) for n, d in y.dims)
    text = f"tensor.expand_shape {x.name} {grouping(y.rank, at)} output_shape [{sizes}]"
    return reshaped(b, x, y, f"{text} : {x.type} into {y.type}")


@drawn()
def reshape(b, x):
    need(x.rank and None not in x.shape)
    count = math.prod(x.sizes)
    rows = divisor(b, count)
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
        fields.append((b.index(start) if b.chance(0.3) else start, count, step))
        if count == 1 and drops_ones:
            index.append(start)
        else:
            dims.append((count, count))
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
    y = lengthened(x, at, 3, bound=x.bound + number)
    position = ", ".join(f"%i{dim}: index" for dim in range(x.rank))
    text = f"""tensor.pad {x.name} low{low} high{high} {{
^bb0({position}):
  tensor.yield {b.constant(number, x.dtype)} : {scalar_type(x.dtype)}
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
    return b.op(x.having(bound=x.bound + 2), text, function, x)


# tok


def new_table(b, columns, dtype):
    by_rows = [b.split(1)[0], []] if b.chance(0.5) else None
    return b.argument([b.dim(b.random.randint(1, 13)), columns], dtype, split=by_rows)


def look_up(b, table, tokens, ids=None):
    rows, attributes = table.sizes[0], {}
    result = table.having([*tokens, table.dims[1]])
    if ids:
        return b.tok("embedding", result, reference.embedding, table, ids)
    if b.chance(0.3):
        rows = attributes["vocab_size"] = b.random.randint(1, rows)
    name, channels = "embedding", []
    if table.dtype in FLOATS and table.bound < 50 and b.chance(0.4):
        name, count = "codebook_sum", b.random.randint(1, 4)
        channels, result = [(count, count)], result.having(bound=table.bound * count)
        offsets = [b.random.randrange(rows) for _ in range(count)]
        attributes["codebook_offsets"], rows = offsets, rows - max(offsets)
    numbers = b.rng.integers(rows, size=[size for size, _ in tokens + channels])
    if b.chance(0.5):
        attributes["pad_id"] = b.choose(-1, 0, 99)
        is_pad = b.rng.random(numbers.shape) < 0.3
        numbers = np.where(is_pad, attributes["pad_id"], numbers)
    ids = b.argument(tokens + channels, b.choose(*INTEGERS), numbers)
    return b.tok(name, result, getattr(reference, name), table, ids, **attributes)


@drawn(2)
def as_a_table(b, x):
    need(x.rank == 2 and x.sizes[0])
    return look_up(b, x, [b.dim() for _ in range(b.choose(0, 1, 2))])


@drawn(3)
def as_ids(b, x):
    need(x.dtype in INTEGERS)
    table = new_table(b, b.dim(), b.choose(*FLOATS))
    return look_up(b, table, x.dims, clamp(b, x, 0, table.sizes[0] - 1))


@drawn(3, keeps_shape=True)
def mask(b, x):
    need(x.rank and x.dtype in FLOATS)
    attributes = {"fill": -3.0} if b.chance(0.3) else {}
    y = x.having(bound=max(x.bound, 3))
    if b.chance(0.5):
        attributes["vocab_size"] = b.random.randint(0, x.sizes[-1])
        return b.tok("vocab_mask", y, reference.vocab_mask, x, **attributes)
    words = b.choose(1, math.ceil(x.sizes[-1] / 32))
    bits = b.rng.integers(-(2**31), 2**31, (*x.sizes[:-1], words))
    bits = b.argument([*x.dims[:-1], b.dim(words)], i32, bits)
    return b.tok("token_mask", y, reference.token_mask, x, bits, **attributes)


@drawn(4)
def topk(b, x):
    need(x.rank and x.dtype in FLOATS and x.sizes[-1])
    for _ in range(b.choose(0, 1, 1, 2)):
        x = mask(b, x)
    columns, attributes = x.sizes[-1], {}
    if b.chance(0.3):
        columns = attributes["vocab_size"] = b.random.randint(1, columns)
    k = b.choose(1, b.random.randint(1, columns))
    values = x.having([*x.dims[:-1], (k, k)])
    results = [values, values.having(dtype=i32, bound=columns)]
    return b.choose(*b.tok("topk", results, reference.topk, x, k=k, **attributes))


@drawn()
def route(b, x):
    need(x.rank and x.dtype in FLOATS and x.shape[-1])
    # Larger logits would all have the same score.
    x, k = clamp(b, x), b.random.randint(1, x.sizes[-1])
    weights = x.having([*x.dims[:-1], (k, k)], dtype=f32, tolerance=1e-4)
    results = [weights, weights.having(dtype=i32, bound=x.sizes[-1], tolerance=0)]
    return b.tok("grouped_topk", results, reference.grouped_topk, x, top_k=k)[1]


@drawn(4)
def pack(b, x):
    need(x.rank > 1 and x.sizes[0])
    rows, width = x.sizes[:2]
    segments = b.choose(rows, divisor(b, rows))
    real = b.argument(x.dims[:2], b.choose(i1, i32), b.rng.random((rows, width)) < 0.6)
    options = {"align": b.choose(1, 1, 2), "segments": segments}
    plan = reference.unpad_plan(b.inputs[real.name], **options)
    count = len(plan[0])
    capacity = None if b.chance(0.3) else count + segments * b.choose(0, 1)
    slots = (count, None) if capacity is None else (capacity, capacity)
    batch = x.dims[0]
    totals = (rows + segments, batch[1] and rows + segments)
    number = Tensor((), (), i32, rows * width)
    results = [number.having(dims) for dims in ([slots], [totals], [batch], [])]
    make_plan = partial(reference.unpad_plan, capacity=capacity)
    indices, totals, *_ = b.tok("unpad_plan", results, make_plan, real, **options)
    if b.chance(0.7):
        del b.blocks[-1].tensors[-3:]

    same = {"segments": segments}
    if b.chance(0.2):
        bias = indices.having(dtype=f32, bound=10000)
        b.tok("key_bias", bias, reference.key_bias, real, indices, **same)
    if b.chance(0.2):
        arrays = b.inputs[real.name], *plan[:2]
        size, declared = b.dim(len(reference.pair_bias(*arrays, heads=2, **same)))
        bias = Tensor((size,), (declared,), f32, 10000)
        function = partial(reference.pair_bias, capacity=declared)
        b.tok("pair_bias", bias, function, real, indices, totals, heads=2, **same)

    for _ in range(b.choose(1, 1, 2)):
        x = vary(b, x)
        packed = x.having([slots, *x.dims[2:]], bound=max(x.bound, 1))
        fill = b.choose(0, 0, -1)
        packed = b.tok("unpad", packed, reference.unpad, x, indices, fill=fill, **same)
        if b.chance(0.3):
            return packed
        packed = vary(b, packed)
        sizes = [b.size_of(real, dim) for dim in (0, 1) if x.shape[dim] is None]
        function = partial(reference.pad, batch=rows, width=width)
        x = x.having(bound=packed.bound)
        x = b.tok("pad", x, function, packed, indices, indices=sizes, **same)
    return x


# Control flow


def yielding(block, terminator, x):
    block.lines.append(f"{terminator} {x.name} : {x.type}")
    return f"{{\n  {block.text}\n}}"


@drawn(2, keeps_shape=True)
def loop(b, x):
    need(len(b.blocks) < 3)
    trips, carried = b.random.randint(0, 3), x.having(name=b.name(), bound=0)
    with b.nested() as body:
        term = vary(b, clamp(b, carried) if b.chance(0.5) else like(b, x))
        following = combine(b, "add", carried, term)

    def function(arrays):
        array = arrays[x.name]
        for _ in range(trips):
            array = body.evaluate({**arrays, carried.name: array})[following.name]
        return array

    text = (
        f"scf.for {b.name()} = {b.constant(0)} to {b.index(trips)} step {b.constant(1)}"
        f" iter_args({carried.name} = {x.name}) -> ({x.type}) "
    )
    text += yielding(body, "scf.yield", following)
    result = x.having(bound=x.bound + trips * term.bound)
    return b.op(result, text, function, sees_all=True)


@drawn(2, keeps_shape=True)
def branch(b, x):
    need(len(b.blocks) < 3)
    with b.nested() as then:
        first = vary(b, x)
    with b.nested() as otherwise:
        second = vary(b, b.choose(x, like(b, x)))
    # The condition is read from a tensor that may be split.
    flags = b.argument([b.dim(3)], i1, b.rng.random(3) < 0.5)
    condition = b.scalar(f"tensor.extract {flags.name}[{b.constant(2)}] : {flags.type}")
    block, y = (then, first) if b.inputs[flags.name][2] else (otherwise, second)
    text = f"scf.if {condition} -> ({x.type}) {yielding(then, 'scf.yield', first)}"
    text += f" else {yielding(otherwise, 'scf.yield', second)}"
    result = x.having(bound=max(first.bound, second.bound))
    return b.op(result, text, lambda a: block.evaluate(a)[y.name], sees_all=True)


@drawn(2)
def call(b, x):
    """Calls a new function once or twice. It is passed all that its body reads."""
    need(len(b.blocks) < 3)
    firsts = [x] + [like(b, x) for _ in range(b.choose(0, 1))]
    parameter = x.having(name=b.name(), bound=max(first.bound for first in firsts))
    with b.nested() as body:
        y = extend(b, vary(b, parameter))
    text, symbol = yielding(body, "return", y), "@" + b.name()[1:]
    outer = b.visible() + [tensor for tensor, _ in b.arguments]
    others = [tensor for tensor in outer if re.search(rf"{tensor.name}\b", text)]
    parameters = ", ".join(f"{p.name}: {p.type}" for p in [parameter, *others])
    b.callees.append(f"func.func private {symbol}({parameters}) -> {y.type} {text}")

    def function(first, arrays):
        return body.evaluate({**arrays, parameter.name: arrays[first.name]})[y.name]

    for first in firsts:
        passed = [first, *others]
        text = f"func.call {symbol}({names(passed)}) : ({types(passed)}) -> {y.type}"
        result = b.op(y, text, partial(function, first), sees_all=True)
    return result


def draw(seed, grid):
    b = Builder(seed, grid)
    dims = [b.dim() for _ in range(b.choose(1, 2, 2, 2, 3, 3))]
    x = like(b, Tensor((), (), b.choose(*FLOATS, *FLOATS, i32, i64), 0).having(dims))
    for _ in range(b.random.randint(2, 5)):
        exact = [tensor for tensor in b.visible() if not tensor.tolerance]
        x = extend(b, b.choose(*exact) if exact and b.chance(0.15) else x)
    if not b.visible():
        pin(b, x)
    b.finish()
    return b
