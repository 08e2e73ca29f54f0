"""Steps that the compiler fuses: a head, elementwise ops, and what reads them."""

from contextlib import suppress

from .builder import FLOATS, Unfit, drawn, extend, need
from .chains import STEPS, bias, soft_cap
from .contractions import contract, head
from .logits import choose_best, mask, score
from .reductions import reduce, reduce_and_broadcast, rms_norm, search, softmax
from .routing import route_integers

_LARGE_ELEMENTS = 200000


def chain(b, x):
    for _ in range(b.choose(0, 1, 1, 2, 3)):
        x = extend(b, x, (*STEPS, mask))
    return x


def maybe_cap(b, x):
    """Returns the logits, and whether they are inexact."""
    if b.chance(0.7) or x.bound > 200:
        return x, False
    with b.hidden():
        x = soft_cap(b, x)
        return mask(b, x) if b.chance(0.5) else x, True


@drawn(3)
def chain_and_topk(b, x):
    need(x.rank and x.dtype in FLOATS)
    values, indices = choose_best(b, *maybe_cap(b, chain(b, x)))
    if values.tolerance or b.chance(0.3):
        return extend(b, indices, [bias])
    return chain(b, values)


@drawn(2)
def chain_and_loss(b, x):
    need(x.rank and x.dtype in FLOATS)
    logits = chain(b, x)
    need(logits.bound <= 1000)
    largest = logits.bound
    logits, is_capped = maybe_cap(b, logits)
    need(logits.is_tame)
    # The cap makes 256 of infinity.
    score(b, logits, 256 if is_capped else largest, is_capped)
    return x


@drawn(2)
def chain_and_router(b, x):
    need(x.rank and x.dtype in FLOATS)
    return extend(b, route_integers(b, chain(b, x)), [bias])


@drawn(2)
def chain_and_reduction(b, x):
    need(x.rank and x.dtype in FLOATS)
    return b.choose(reduce, search, softmax, rms_norm)(b, chain(b, x))


@drawn(3)
def head_and_reader(b, x, columns=None):
    need(x.dtype in FLOATS)
    logits = head(b, x, columns or b.dim(b.size()))
    readers = [chain_and_topk, chain_and_loss] * 2
    return extend(b, logits, [*readers, chain_and_router, chain_and_reduction])


def large_step(b):
    """A step at sizes that take several tiles, chunks or blocks."""
    usual, b.most_elements = b.most_elements, _LARGE_ELEMENTS
    rows = b.choose(1, 1, 3, 8, 17, 64, 64, 65, 70, 130)
    columns = b.dim(b.random.randint(1000, min(_LARGE_ELEMENTS // rows, 30000)))
    rows, dtype = b.dim(rows), b.choose(*FLOATS)
    if b.chance(0.5):
        hidden = b.dim(b.random.randint(1, 10 if rows[0] > 8 else 40))
        columns = b.dim(min(columns[0], _LARGE_ELEMENTS // hidden[0]))
        with suppress(Unfit):
            head_and_reader(b, b.argument([rows, hidden], dtype, tame=True), columns)
    else:
        dims = b.choose([rows, columns], [rows, columns], [columns, rows])
        readers = chain_and_topk, chain_and_loss, chain_and_reduction, contract
        x = b.argument(dims, dtype, tame=b.chance(0.8))
        extend(b, x, (*readers, reduce, search, reduce_and_broadcast))
    b.most_elements = usual
