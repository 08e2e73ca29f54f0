"""The text of linalg ops, and what they mean in NumPy.

Indexing maps are written as in einsum: "mk,nk->mn". A letter that the result lacks is
reduced, and `0` stands for a dimension of 1 that is broadcast.
"""

import numpy as np

from harness import element_type, f64, i1


def _unsigned(function):
    def apply(x, y):
        kind = f"u{x.dtype.itemsize}"
        return function(x.view(kind), y.view(kind)).view(x.dtype)

    return apply


# The ops of two operands by their names in arith. All but two can combine a reduction.
BINARY = {
    "addf": np.add,
    "subf": np.subtract,
    "mulf": np.multiply,
    "divf": np.divide,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "addi": np.add,
    "muli": np.multiply,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "maxui": _unsigned(np.maximum),
    "minui": _unsigned(np.minimum),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
}
FLOAT_COMBINERS = ("addf", "mulf", "maximumf", "minimumf")
INTEGER_COMBINERS = ("addi", "muli", "maxsi", "minsi", "maxui", "minui", "andi", "ori")


def is_float(dtype):
    return np.dtype(dtype).kind not in "biu"


def neutral(combiner, dtype):
    """The initial value that changes no result."""
    if combiner in ("maxsi", "minsi"):
        return np.iinfo(dtype).min if combiner == "maxsi" else np.iinfo(dtype).max
    others = {"mulf": 1, "muli": 1, "maximumf": -np.inf, "minimumf": np.inf}
    return (others | {"minui": -1, "andi": -1}).get(combiner, 0)


def letters(rank, dropped=()):
    return "".join(c for dim, c in enumerate("abcdefgh"[:rank]) if dim not in dropped)


def parse(maps):
    """Returns the letters of each input, and those of the results."""
    inputs, result = maps.split("->")
    return inputs.split(","), result


def find_dims(maps, operands):
    """For each dimension of the result, an operand and its dimension of that size."""
    inputs, result = parse(maps)
    pairs = list(zip(operands, inputs, strict=True))
    return [next((x, own.index(c)) for x, own in pairs if c in own) for c in result]


def _listed(values):
    return f"{', '.join(x.name for x in values)} : {', '.join(x.type for x in values)}"


def named(op, inputs, init, before="", after=None):
    """Most named ops end in their result's type, and the others in `after`."""
    after = f"-> {init.type}" if after is None else after
    return (
        f"linalg.{op} {before} ins({_listed(inputs)}) outs({_listed([init])}) {after}"
    )


def _loops(maps):
    """In the order of the operand that has them all, or else with reductions last."""
    inputs, result = parse(maps)
    every = dict.fromkeys((result + "".join(inputs)).replace("0", ""))
    is_reduction = len(every) > len(result)
    is_complete = sorted(inputs[0]) == sorted(every)
    return inputs[0] if is_reduction and is_complete else "".join(every)


def affine_maps(maps, results=1):
    (inputs, result), loops = parse(maps), ", ".join(_loops(maps))
    each = [*inputs, *[result] * results]
    listed = (f"affine_map<({loops}) -> ({', '.join(used)})>" for used in each)
    return f"indexing_maps = [{', '.join(listed)}]"


def generic(maps, inputs, inits, body):
    """`body` reads %in0, %in1... and %out0..., and defines %new0... for each result."""
    result = parse(maps)[1]
    kinds = ['"parallel"' if c in result else '"reduction"' for c in _loops(maps)]

    def declare(prefix, values):
        return [f"%{prefix}{i}: {element_type(x.dtype)}" for i, x in enumerate(values)]

    yielded = ", ".join(f"%new{i}" for i in range(len(inits)))
    lines = [
        f"linalg.generic {{{affine_maps(maps, len(inits))},",
        f"    iterator_types = [{', '.join(kinds)}]}}",
        f"    ins({_listed(inputs)}) outs({_listed(inits)}) {{",
        f"^bb0({', '.join(declare('in', inputs) + declare('out', inits))}):",
        *(f"  {line}" for line in body),
        f"  linalg.yield {yielded} : {', '.join(element_type(x.dtype) for x in inits)}",
        f"}} -> ({', '.join(x.type for x in inits)})",
    ]
    return "\n".join(lines)


def aligned(maps, arrays):
    """The inputs of an elementwise op, in shapes that broadcast to its result's."""
    inputs, result = parse(maps)
    for own, array in zip(inputs, arrays, strict=True):
        array = array[*(0 if c == "0" else slice(None) for c in own), ...]
        array = array.transpose(np.argsort([result.index(c) for c in own if c != "0"]))
        yield np.expand_dims(array, [i for i, c in enumerate(result) if c not in own])


def converted(name, source, target):
    """Returns the lines that give a scalar another type, and its new name."""
    if source == target:
        return [], name
    grows = np.dtype(target).itemsize > np.dtype(source).itemsize
    if is_float(source):
        op = "extf" if grows else "truncf"
    elif source == i1:
        op = "uitofp" if is_float(target) else "extui"
    else:
        op = "sitofp" if is_float(target) else "extsi" if grows else "trunci"
    types = f"{element_type(source)} to {element_type(target)}"
    return [f"{name}_as = arith.{op} {name} : {types}"], f"{name}_as"


def reduction_body(combiners, source, dtype, squares=False):
    """Each result combines the one input's elements, or their squares, in `dtype`."""
    (lines, term), element = converted("%in0", source, dtype), element_type(dtype)
    if squares:
        op = "mulf" if is_float(dtype) else "muli"
        lines.append(f"%square = arith.{op} {term}, {term} : {element}")
        term = "%square"
    return lines + [
        f"%new{i} = arith.{combiner} %out{i}, {term} : {element}"
        for i, combiner in enumerate(combiners)
    ]


def fold(combiner, array, dims, start):
    """Floats are combined in f64, and integers wrap around."""
    kind, combine = f64 if is_float(start.dtype) else start.dtype, BINARY[combiner]
    terms = np.moveaxis(array.astype(kind), dims, range(len(dims)))
    count = int(np.prod(terms.shape[: len(dims)]))
    terms = np.concatenate([[start.astype(kind)], terms.reshape(count, *start.shape)])
    with np.errstate(all="ignore"):
        while len(terms) > 1:
            half = len(terms) // 2
            pairs = combine(terms[:half], terms[half : 2 * half])
            terms = np.concatenate([pairs, terms[2 * half :]])
        return terms[0].astype(start.dtype)


def search_body(dtype, index_type, dim, wants_max, nan_wins):
    """The body of an argmax or an argmin, which finds a value and its position."""
    element, index = element_type(dtype), element_type(index_type)
    test = ("cmpf o" if is_float(dtype) else "cmpi s") + ("gt" if wants_max else "lt")
    lines = [f"%beats = arith.{test}, %in0, %out0 : {element}"]
    better = "%beats"
    if nan_wins and is_float(dtype):
        better = "%better"
        lines += [
            f"%is_nan = arith.cmpf uno, %in0, %in0 : {element}",
            f"%is_first = arith.cmpf ord, %out0, %out0 : {element}",
            "%first_nan = arith.andi %is_nan, %is_first : i1",
            "%better = arith.ori %beats, %first_nan : i1",
        ]
    return [
        *lines,
        f"%at = linalg.index {dim} : index",
        f"%position = arith.index_cast %at : index to {index}",
        f"%new0 = arith.select {better}, %in0, %out0 : {element}",
        f"%new1 = arith.select {better}, %position, %out1 : {index}",
    ]


def search(array, dim, start, start_index, wants_max, nan_wins):
    """What `search_body` finds. The initial value comes first, so it wins a tie."""
    values = np.concatenate([np.expand_dims(start, dim), array], dim)
    keys = values.astype(f64) if is_float(values.dtype) else values
    if not nan_wins and is_float(values.dtype):
        # A NaN beats nothing, but nothing beats one that is there from the start.
        is_late = np.indices(keys.shape)[dim] > 0
        keys[np.isnan(keys) & is_late] = -np.inf if wants_max else np.inf
    found = (np.argmax if wants_max else np.argmin)(keys, dim, keepdims=True)
    best, found = (
        np.take_along_axis(values, found, dim).squeeze(dim),
        found.squeeze(dim),
    )
    return best, np.where(found, found - 1, start_index).astype(start_index.dtype)


def softmax(array, dim):
    array = array.astype(f64)
    with np.errstate(all="ignore"):
        odds = np.exp(array - array.max(dim, keepdims=True, initial=-np.inf))
        return odds / odds.sum(dim, keepdims=True)


# The named contractions, by their indexing maps.
NAMED_CONTRACTIONS = {
    "mk,kn->mn": "matmul",
    "bmk,bkn->bmn": "batch_matmul",
    "mk,k->m": "matvec",
    "k,kn->n": "vecmat",
    "k,k->": "dot",
    "bmk,bk->bm": "batch_matvec",
    "bmk,bkn->mn": "batch_reduce_matmul",
}


def contraction(form, maps, left, right, init):
    """`form` is "generic", "contract", or "named" for the op that has these maps."""
    if form == "contract":
        return named("contract", [left, right], init, affine_maps(maps))
    if form == "named" and maps in NAMED_CONTRACTIONS:
        return named(NAMED_CONTRACTIONS[maps], [left, right], init)
    if form == "named":
        # A matmul takes maps that transpose its operands.
        op = {"mn": "matmul", "bmn": "batch_matmul"}[parse(maps)[1]]
        return named(op, [left, right], init, affine_maps(maps))
    (first, a), (second, b) = (
        converted(f"%in{i}", x.dtype, init.dtype) for i, x in enumerate([left, right])
    )
    kind, element = "f" if is_float(init.dtype) else "i", element_type(init.dtype)
    body = [
        f"%product = arith.mul{kind} {a}, {b} : {element}",
        f"%new0 = arith.add{kind} %out0, %product : {element}",
    ]
    return generic(maps, [left, right], [init], first + second + body)


def contract(maps, left, right, start):
    with np.errstate(all="ignore"):
        sums = np.einsum(maps, left.astype(f64), right.astype(f64))
        return (sums + start.astype(f64)).astype(start.dtype)
