# REQUIRES: python-package
# TARGETS: cpu linalg sm_80
# RUN: %python %s --target %target --count 24
# END.
"""Runs random programs, whole and sharded, raised and not, and compares with NumPy.

A seed decides all of a program: its ops, data, grid, annotations and flags. A failure
is narrowed to the first value that is wrong, and printed as a test for test/Execution.
"""

import argparse
import itertools
import math
import os
import random
import sys
import time
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

import harness
from generator import draw
from generator.sample import text_of
from layouts import prepare_scrambled
from suite import prepare
from targets import TARGETS

# Neighbouring seeds share a grid and a function, which saves starting the tools.
BATCH = 8
MOST_RANKS = 24
CHIPS = ("sm_80", "sm_90", "sm_100")
KINDS = ("cpu", "linalg", "sim")


@dataclass(frozen=True)
class Way:
    """How a program is taken to its results."""

    target: str
    is_sharded: bool
    is_raised: bool
    # For tokir-opt, and then for the compiler.
    passes: tuple
    flags: tuple
    # Whether Python calls it on arrays in odd layouts, or tokir-run on files.
    is_scrambled: bool

    def __str__(self):
        how = "sharded" if self.is_sharded else "whole"
        return f"{self.target} {how}{'' if self.is_raised else ' unraised'}"


class Batch:
    def __init__(self, number):
        self.number, chooser = number, random.Random(number)
        self.grid = [1]
        while not 1 < math.prod(self.grid) <= MOST_RANKS:
            sizes = [1, 2, 2, 2, 3, 3, 4, 5, 8]
            self.grid = chooser.choices(sizes, k=chooser.randint(1, 3))
        self.has_bad_data = chooser.random() < 0.2
        # A pipeline would inline the calls and simplify before it partitions.
        self.partitions_first = chooser.random() < 0.5
        self.is_portable = chooser.random() < 0.25
        self.chip = chooser.choice(CHIPS)
        self.is_scrambled = chooser.random() < 0.5
        self.launches_early = self.chip != "sm_80" and chooser.random() < 0.3

    def way(self, target, is_sharded, is_raised):
        passes = ["--tok-shard"] * (is_sharded and self.partitions_first)
        passes += ["--tok-to-linalg"] * (target == "linalg")
        passes = ["--tok-raise"] * bool(passes and is_raised) + passes
        flags = ["--no-checks"] * self.has_bad_data
        flags += ["--no-raise"] * (target == "linalg" or not is_raised)
        flags += ["--dependent-launch"] * (target == "sim" and self.launches_early)
        flags += ["--cpu=generic"] * (target == "cpu" and self.is_portable)
        target = self.chip if target == "sim" else target
        return Way(
            target,
            is_sharded,
            is_raised,
            tuple(passes),
            tuple(flags),
            self.is_scrambled,
        )


def tolerance(tensor, answer):
    return tensor.tolerance and tensor.tolerance * np.fmax(abs(answer.astype(float)), 1)


def try_out(way, samples):
    """Returns the error of each sample that is wrong, or raises that of a tool."""
    text = text_of(samples, way.is_sharded)
    text = harness.opt(text, *way.passes) if way.passes else text
    target = replace(TARGETS[way.target], plain_linalg=False)
    os.environ["TOKIR_SIM_ORDER"] = target.order
    if way.is_scrambled:
        run = prepare_scrambled(target, text, *way.flags)
    else:
        run = prepare(
            target, text, *way.flags, ahead_of_time="--cpu=generic" in way.flags
        )
    inputs = [sample.arrays[x.name] for sample in samples for x, _ in sample.arguments]
    results = [(sample, x) for sample in samples for x, _ in sample.results]
    outputs, errors = run(inputs, results=len(results)).outputs, {}
    for output, (sample, x) in zip(outputs, results, strict=True):
        answer = sample.arrays[x.name]
        try:
            harness.assert_equal(output, answer, tolerance(x, answer), x.name)
        except AssertionError as error:
            errors.setdefault(sample.seed, str(error))
    return errors


def failures(way, samples):
    """Returns each smallest group of samples that fails, with its error."""
    try:
        errors = try_out(way, samples)
        return [([s], errors[s.seed]) for s in samples if s.seed in errors]
    except (AssertionError, harness.ToolError) as error:
        half = len(samples) // 2
        parts = [samples[:half], samples[half:]] if half else []
        narrowed = [failure for part in parts for failure in failures(way, part)]
        return narrowed or [(samples, str(error))]


def narrow(way, samples, error):
    """Cuts a program down to the first value that fails on its own, if one does."""
    if len(samples) == 1:
        for tensor in samples[0].tensors:
            for failure in failures(way, [samples[0].narrowed(tensor)]):
                return failure
    return samples, error


def as_test(way, samples, error):
    def spell(array):
        dtype = {"f8E4M3FN": "f8", "ui8": "u8"}.get(
            name := harness.element_type(array.dtype), name
        )
        return (
            f"array({array.ravel().tolist()}, harness.{dtype}).reshape({array.shape})"
        )

    source = f"harness.opt(SOURCE, *{way.passes})" if way.passes else "SOURCE"
    function = "prepare_scrambled" if way.is_scrambled else "prepare"
    lines = [f"run = {function}(target, {source}, *{way.flags})", "inputs = ["]
    lines += [
        f"    {spell(s.arrays[x.name])}," for s in samples for x, _ in s.arguments
    ]
    results = [(x, s.arrays[x.name]) for s in samples for x, _ in s.results]
    lines += ["]", f"outputs = run(inputs, results={len(results)}).outputs"]
    for index, (x, answer) in enumerate(results):
        slack = f", {x.tolerance:.3g} * fmax(abs(answer), 1)" * bool(x.tolerance)
        lines.append(f"answer = {spell(answer)}")
        lines.append(f"harness.assert_equal(outputs[{index}], answer{slack})")
    said = [line[-200:] for line in error.splitlines()[:12]]
    comment, body = "\n# ".join(said), "\n    ".join(lines)
    return f'''\
# TARGETS: {"cpu" if way.target == "linalg" else way.target}
# RUN: %python %s %target
# {comment}

from numpy import array, fmax, inf, nan

import harness
from layouts import prepare_scrambled
from suite import main, prepare, test

SOURCE = """
{text_of(samples, way.is_sharded)}"""


@test
def seed_{samples[0].seed}(target):
    {body}


main()
'''


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--first", type=int, help="the first seed (default: any; with --count, 0)")
    add("--count", type=int, help="stop after this many programs")
    add("--minutes", type=float, help="stop after this long (default: 1, or --count)")
    add(
        "--target",
        action="append",
        choices=KINDS + CHIPS,
        help=f"may be repeated; sim is any of the chips (default: {', '.join(KINDS)})",
    )
    add(
        "--once",
        action="store_true",
        help="run each program on one of the targets in turn, either whole or sharded",
    )
    options = parser.parse_args()
    if options.first is None:
        options.first = 0 if options.count else random.randrange(10**8) * BATCH
    if options.minutes is None:
        options.minutes = math.inf if options.count else 1
    return options


def main():
    options = parse_options()
    deadline = time.monotonic() + 60 * options.minutes
    targets = options.target or KINDS
    ways = list(itertools.product(targets, (False, True), [True]))
    ways += itertools.product(targets[:1], (False, True), [False])
    seeds = itertools.islice(itertools.count(options.first), options.count)
    programs, failed, runs = 0, 0, Counter()
    for number, group in itertools.groupby(seeds, lambda seed: seed // BATCH):
        batch = Batch(number)
        samples = [draw(seed, batch.grid, batch.has_bad_data) for seed in group]
        for choice in [ways[number % len(ways)]] if options.once else ways:
            way = batch.way(*choice)
            runs[str(way)] += len(samples)
            for failure in failures(way, samples):
                print(f"FAILED: {way}, seeds {[sample.seed for sample in failure[0]]}")
                print(as_test(way, *narrow(way, *failure)), flush=True)
                failed += 1
        programs += len(samples)
        if time.monotonic() > deadline:
            break
    print("Runs:", ", ".join(f"{way} {runs[way]}" for way in sorted(runs)))
    print(f"{programs} programs from seed {options.first}, {failed} failures")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
