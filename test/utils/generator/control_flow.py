"""Loops, branches and calls."""

import re
from functools import partial

from harness import i1
from program import names, types

from .builder import NUMBERS, drawn, extend, need, vary
from .elementwise import clamp, combine
from .embedding import like


def yielding(block, terminator, x):
    block.lines.append(f"{terminator} {x.name} : {x.type}")
    return f"{{\n  {block.text}\n}}"


@drawn(2, keeps_shape=True)
def loop(b, x):
    need(len(b.blocks) < 3 and x.dtype in NUMBERS and x.is_tame)
    trips, carried = b.random.randint(0, 3), x.having(name=b.name(), bound=0)
    with b.nested() as body:
        term = vary(b, clamp(b, carried) if b.chance(0.5) else like(b, x))
        following = combine(b, "add", carried, term)

    def function(arrays):
        array = arrays[x.name]
        for _ in range(trips):
            array = body.evaluate({**arrays, carried.name: array})[following.name]
        return array

    counter, zero, one, end = b.name(), b.constant(0), b.constant(1), b.index(trips)
    if b.chance(0.6):
        text = f"scf.for {counter} = {zero} to {end} step {one}"
        text += f" iter_args({carried.name} = {x.name}) -> ({x.type}) "
        text += yielding(body, "scf.yield", following)
    else:
        both = f"{x.type}, index"
        results = b.scalar(
            f"scf.while (%tested = {x.name}, %count = {zero})"
            f" : ({both}) -> ({both}) {{\n"
            f"  %goes_on = arith.cmpi slt, %count, {end} : index\n"
            f"  scf.condition(%goes_on) %tested, %count : {both}\n"
            f"}} do {{\n^bb0({carried.name}: {x.type}, {counter}: index):\n"
            f"  {body.text}\n"
            f"  %next_count = arith.addi {counter}, {one} : index\n"
            f"  scf.yield {following.name}, %next_count : {both}\n}}",
            results=2,
        )
        text = f"tensor.cast {results}#0 : {x.type} to {x.type}"
    need(term.is_tame)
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
    flags = b.argument([b.dim(3)], i1)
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
