# TARGETS: cpu sm_80
# RUN: %python %s %target
"""Random programs, grids, sizes and annotations give the single-device answer.

Each program runs whole and sharded, with the shards' padding poisoned, and both
runs must give what NumPy does. A seed decides all of a program, its grid too.
"""

import argparse
import math
import random
import sys
from itertools import groupby

import harness
from random_builder import sharded_text, without_shardings
from random_ops import draw
from suite import prepare
from targets import TARGETS

# Neighbouring seeds share a grid and a function: starting the tools takes the time.
PROGRAMS_PER_FUNCTION = 4
MOST_RANKS = 24


def draw_grid(seed):
    chooser = random.Random(seed // PROGRAMS_PER_FUNCTION)
    while True:
        grid = chooser.choices([1, 2, 2, 2, 3, 3, 4, 5, 8], k=chooser.randint(1, 3))
        if 1 < math.prod(grid) <= MOST_RANKS:
            return grid


def check(target, programs):
    sharded = sharded_text(programs)
    inputs = [p.inputs[x.name] for p in programs for x, _ in p.arguments]
    results = [
        (x, answer)
        for p in programs
        for (x, _), answer in zip(p.results, p.answers, strict=True)
    ]
    # A pipeline would inline the calls and simplify before it partitions.
    if programs[0].seed // PROGRAMS_PER_FUNCTION % 2:
        split = harness.opt(sharded, "--tok-shard")
    else:
        split = sharded
    for name, text in ("whole", without_shardings(sharded)), ("sharded", split):
        run = prepare(target, text, ahead_of_time=False)
        outputs = run(inputs, results=len(results)).outputs
        for output, (x, answer) in zip(outputs, results, strict=True):
            harness.assert_equal(output, answer, x.tolerance, f"the {name} {x.name}")


def failures(target, programs):
    """Narrows a failure to single programs, if any shows it alone."""
    try:
        check(target, programs)
        return []
    except (AssertionError, harness.ToolError) as error:
        alone = [[program] for program in programs] if len(programs) > 1 else []
        narrowed = [failure for part in alone for failure in failures(target, part)]
        seeds = [program.seed for program in programs]
        text = f"seeds {seeds}: {str(error)[-2000:]}\n{sharded_text(programs)}"
        return narrowed or [text]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["cpu", "sm_80", "sm_90", "sm_100"])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=32, help="how many programs")
    options = parser.parse_args()

    seeds, failed = range(options.first, options.first + options.count), 0
    for _, group in groupby(seeds, lambda seed: seed // PROGRAMS_PER_FUNCTION):
        programs = [draw(seed, draw_grid(seed)) for seed in group]
        for failure in failures(TARGETS[options.target], programs):
            print(f"FAILED: {failure}", flush=True)
            failed += 1
    print(f"{len(seeds)} programs, {failed} failures")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
