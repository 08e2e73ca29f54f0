# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Long chains of updates, which the compiler cuts into short ones."""

import numpy as np

from harness import f32
from suite import check, main, test

WHOLE, PART = "tensor<64x4xf32>", "tensor<2x4xf32>"
x = np.arange(256, dtype=f32).reshape(64, 4)


def update(start, count):
    """The text that makes %x1 and so on from %x0, and the value of each."""
    steps, versions = [], [start]
    for n in range(count):
        row = 5 * n % 62
        where = f"[{row}, 0] [2, 4] [1, 1]"
        steps += [
            f"%old{n} = tensor.extract_slice %x{n}{where} : {WHOLE} to {PART}",
            f"%new{n} = arith.addf %old{n}, %old{n} : {PART}",
            f"%x{n + 1} = tensor.insert_slice %new{n} into %x{n}{where}",
            f"    : {PART} into {WHOLE}",
        ]
        versions.append(versions[-1].copy())
        versions[-1][row : row + 2] *= 2
    return "\n".join(steps), versions


def function(argument, body, *results):
    kinds = ", ".join([WHOLE] * len(results))
    return f"""func.func @main({argument}: {WHOLE} {{tok.donate}}) -> ({kinds}) {{
      %three = arith.constant 3.0 : f32
      {body}
      return {", ".join(results)} : {kinds}
    }}"""


def fill(name, destination):
    operands = f"ins(%three : f32) outs({destination} : {WHOLE})"
    return f"\n{name} = linalg.fill {operands} -> {WHOLE}\n"


def assert_in_place(result):
    assert result.stats["workspace_bytes"] < x.nbytes, result.stats


@test
def a_donated_tensor_stays_in_place(target):
    body, versions = update(x, 35)
    assert_in_place(check(target, function("%x0", body, "%x35"), [x], versions[-1:]))


@test
def so_does_one_that_a_loop_carries(target):
    body, versions = update(x, 18)
    loop = f"""
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %two = arith.constant 2 : index
      %last = scf.for %i = %zero to %two step %one iter_args(%x0 = %x) -> {WHOLE} {{
        {body}
        scf.yield %x18 : {WHOLE}
      }}"""
    answer = update(versions[-1], 18)[1][-1]
    assert_in_place(check(target, function("%x", loop, "%last"), [x], [answer]))


@test
def a_loop_may_carry_an_earlier_tensor_too(target):
    body, versions = update(x, 18)
    loop = f"""
      %zero = arith.constant 0 : index
      %one = arith.constant 1 : index
      %two = arith.constant 2 : index
      %last:2 = scf.for %i = %zero to %two step %one
          iter_args(%x0 = %x, %unread = %x) -> ({WHOLE}, {WHOLE}) {{
        {body}
        scf.yield %x18, %x17 : {WHOLE}, {WHOLE}
      }}"""
    again = update(versions[-1], 18)[1]
    check(
        target, function("%x", loop, "%last#0", "%last#1"), [x], [again[18], again[17]]
    )


@test
def earlier_tensors_may_be_read_or_overwritten_later(target):
    threes = np.full_like(x, 3)
    body, versions = update(x, 18)
    source = function("%x0", body + fill("%filled", "%x0"), "%x18", "%filled")
    check(target, source, [x], [versions[18], threes])
    source = function("%x0", body, "%x15", "%x16", "%x18")
    check(target, source, [x], [versions[n] for n in (15, 16, 18)])

    start = f"%empty = tensor.empty() : {WHOLE}" + fill("%x0", "%empty")
    body = start + body + fill("%filled", "%empty")
    answers = [update(threes, 18)[1][-1], threes]
    check(target, function("%unread", body, "%x18", "%filled"), [x], answers)


main()
