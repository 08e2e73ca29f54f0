"""What front ends write in place of tok's ops, and --tok-raise finds."""

import numpy as np

import linalg
from harness import element_type, f32, i32, i64

from .builder import FLOATS, NUMBERS, drawn, is_float, need, own_sizes, without
from .chains import bias, bool_mask, cast_to
from .embedding import new_table
from .logits import topk
from .reductions import fold, reduce_and_broadcast, softmax
from .shapes import grouping, reshaped

FILL = 2


def read_row(b, table, ids, style):
    """The body of a lookup, which makes %new0 of the id %in0."""
    element, id_type = element_type(table.dtype), element_type(ids.dtype)
    zero, one, size = b.constant(0), b.constant(1), b.size_of(table, 0)
    if table.shape[0] is not None and b.chance(0.7):
        size = b.constant(table.sizes[0])

    def read(row):
        return f"tensor.extract {table.name}[{row}, %column] : {table.type}"

    lines = [
        f"%id = arith.index_cast %in0 : {id_type} to index",
        f"%column = linalg.index {ids.rank} : index",
        f"%is_row = arith.cmpi ult, %id, {size} : index",
    ]
    if style == "asserted":
        return [*lines, 'cf.assert %is_row, "no such row"', f"%new0 = {read('%id')}"]
    if style == "wrapped":
        return [
            *lines,
            f"%is_negative = arith.cmpi slt, %id, {zero} : index",
            f"%from_end = arith.addi %id, {size} : index",
            "%row = arith.select %is_negative, %from_end, %id : index",
            f"%new0 = {read('%row')}",
        ]
    if style == "plain":
        return [*lines, f"%new0 = {read('%id')}"]
    fill = b.constant(FILL, table.dtype)
    if style == "guarded":
        return [
            *lines,
            f"%new0 = scf.if %is_row -> {element} {{",
            f"  %read = {read('%id')}",
            f"  scf.yield %read : {element}",
            f"}} else {{ scf.yield {fill} : {element} }}",
        ]
    lines += [
        f"%last = arith.subi {size}, {one} : index",
        f"%from_first = arith.maxsi %id, {zero} : index",
        "%row = arith.minsi %from_first, %last : index",
    ]
    if style == "clamped":
        return [*lines, f"%new0 = {read('%row')}"]
    chosen = f"%new0 = arith.select %is_row, %read, {fill} : {element}"
    return [*lines, f"%read = {read('%row')}", chosen]


def rows_of(table, ids, style):
    size = len(table)
    if style == "wrapped":
        ids = np.where(ids < 0, ids + size, ids)
    rows = table[np.clip(ids, 0, size - 1)]
    other = FILL if style in ("guarded", "filled") else 0
    is_read = (style == "clamped") | ((ids >= 0) & (ids < size))
    return np.where(is_read[..., None], rows, np.array(other).astype(table.dtype))


def gather(b, table, tokens):
    size = table.sizes[0]
    strict = "plain" if b.has_bad_data else b.choose("plain", "asserted")
    style = b.choose(strict, strict, "wrapped", "clamped", "guarded", "filled")
    if style == strict:
        ids = b.ids(tokens, size)
    else:
        reach = size if style == "wrapped" else 2 * size
        array = b.rng.integers(-reach, reach, b.sizes(tokens))
        ids = b.argument(tokens, b.choose(i32, i64), array)
    result = table.having([*tokens, table.dims[1]], bound=max(table.bound, FILL))
    init = result.having(name=b.empty(result, [*own_sizes(ids), (table, 1)]))
    maps = f"{linalg.letters(ids.rank)}->{linalg.letters(ids.rank + 1)}"
    text = linalg.generic(maps, [ids], [init], read_row(b, table, ids, style))
    return b.op(result, text, lambda t, i: rows_of(t, i, style), table, ids)


@drawn(4)
def lookup(b, x):
    """Takes `x` for the table, or for the shape of the rows."""
    need(x.rank and x.dtype in NUMBERS)
    if x.rank == 2 and x.sizes[0] and b.chance(0.5):
        return gather(b, x, [b.dim() for _ in range(b.choose(0, 1, 1, 2))])
    return gather(b, new_table(b, x.dims[-1], x.dtype), x.dims[:-1])


@drawn(2)
def sum_of_lookups(b, x):
    need(x.rank and x.dtype in FLOATS)
    table, tokens = new_table(b, x.dims[-1], x.dtype), x.dims[:-1]
    need(table.is_tame)
    at, count = b.random.randint(0, len(tokens)), b.choose(1, 2, 3, 9)
    with b.hidden():
        rows = gather(b, table, [*tokens[:at], (count, count), *tokens[at:]])
        terms = cast_to(b, rows, f32)
    (total,) = fold(b, terms, [at], ["addf"], f32)
    return cast_to(b, total, x.dtype)


def stablehlo_search(element, index, test):
    return [
        f"%leads = arith.cmpf o{test}, %out0, %in0 : {element}",
        f"%is_nan = arith.cmpf une, %out0, %out0 : {element}",
        "%stays = arith.ori %leads, %is_nan : i1",
        f"%ties = arith.cmpf oeq, %out0, %in0 : {element}",
        f"%is_earlier = arith.cmpi slt, %out1, %position : {index}",
        "%wins_tie = arith.andi %ties, %is_earlier : i1",
        "%index_stays = arith.ori %stays, %wins_tie : i1",
        f"%new0 = arith.select %stays, %out0, %in0 : {element}",
        f"%new1 = arith.select %index_stays, %out1, %position : {index}",
    ]


def torch_search(element, index, test, combiner):
    return [
        f"%new0 = arith.{combiner} %in0, %out0 : {element}",
        f"%beats = arith.cmpf o{test}, %in0, %out0 : {element}",
        f"%new1 = arith.select %beats, %position, %out1 : {index}",
    ]


@drawn(4)
def argmax(b, x):
    """StableHLO's takes the first NaN, and torch-mlir's stops before it."""
    need(x.rank and is_float(x.dtype) and x.dtype in NUMBERS)
    dim = b.choose(x.rank - 1, x.rank - 1, b.random.randrange(x.rank))
    wants_max, on_nan = b.chance(0.7), b.choose("wins", "stops", "is skipped")
    worst, test = (-np.inf, "gt") if wants_max else (np.inf, "lt")
    row, sources = x.having(without(x.dims, dim)), without(own_sizes(x), dim)
    best = b.filled(row, sources, worst)
    found = b.filled(row.having(dtype=b.choose(i32, i64)), sources, 0)
    element, index = element_type(x.dtype), element_type(found.dtype)
    body = [
        f"%at = linalg.index {dim} : index",
        f"%position = arith.index_cast %at : index to {index}",
    ]
    if on_nan == "wins":
        body += stablehlo_search(element, index, test)
    else:
        suffix = "imumf" if on_nan == "stops" else "numf"
        body += torch_search(element, index, test, ("min", "max")[wants_max] + suffix)

    def function(array, *starts):
        value, column = linalg.search(
            array, dim, *starts, wants_max, on_nan != "is skipped"
        )
        if on_nan == "stops":
            is_late = np.cumsum(np.isnan(array), dim) > 0
            early = np.where(is_late, worst, array).astype(array.dtype)
            column = linalg.search(early, dim, *starts, wants_max, False)[1]
        return value, column

    maps = f"{linalg.letters(x.rank)}->{linalg.letters(x.rank, [dim])}"
    results = [best.having(bound=x.bound), found.having(bound=x.sizes[dim])]
    text = linalg.generic(maps, [x], [best, found], body)
    results = list(b.op(results, text, function, x, best, found))
    if b.chance(0.8):
        b.blocks[-1].tensors.remove(results.pop(b.choose(0, 0, 0, 1)))
    return b.choose(*results)


@drawn(4)
def cut_vocabulary(b, x):
    need(x.rank and x.dtype in FLOATS and (x.shape[-1] or 0) > 2 and 0 not in x.shape)
    kept = b.random.randint(x.sizes[-1] // 2, x.sizes[-1] - 1)
    y = x.having([*x.dims[:-1], (kept, kept)])
    sizes = [b.size_of(x, i) if n is None else str(n) for i, n in enumerate(y.shape)]
    where = f"{[0] * x.rank} [{', '.join(sizes)}] {[1] * x.rank}"
    text = f"tensor.extract_slice {x.name}{where} : {x.type} to {y.type}"
    with b.hidden():
        y = b.op(y, text, lambda array: array[..., :kept], x)
        for step in b.random.sample([bias, bool_mask, reduce_and_broadcast], 2):
            y = step(b, y) if y.is_tame and b.chance(0.4) else y
    if b.chance(0.7):
        return b.choose(argmax, topk, softmax)(b, y)
    combiner = b.choose("maximumf", "minimumf", *["addf"] * y.is_tame)
    return fold(b, y, [y.rank - 1], [combiner], y.dtype)[0]


@drawn(2)
def on_merged_dims(b, x):
    """Collapses two dimensions for one op, as front ends do for a batch_matmul."""
    need(x.rank > 2 and x.dtype in FLOATS and x.is_tame and None not in x.shape[:2])
    size, groups = x.sizes[0] * x.sizes[1], grouping(x.rank, 0)
    flat = x.having([(size, size), *x.dims[2:]])
    with b.hidden():
        text = f"tensor.collapse_shape {x.name} {groups} : {x.type} into {flat.type}"
        flat = b.choose(bias, reduce_and_broadcast)(b, reshaped(b, x, flat, text))
    y = x.having(bound=flat.bound)
    sizes = [b.size_of(x, i) if n is None else str(n) for i, n in enumerate(x.shape)]
    text = f"tensor.expand_shape {flat.name} {groups} output_shape [{', '.join(sizes)}]"
    return reshaped(b, flat, y, f"{text} : {flat.type} into {y.type}")
