# RUN: %python %s %llvm_lib_dir
"""The random programs have every op, attribute and case of an enum."""

import sys

from dialect import missing_from
from generator import draw
from generator.sample import text_of

text = text_of([draw(seed, [2, 2]) for seed in range(600)])
# Lowerings make tok.check, and programs do not.
missing = [x for x in missing_from(text, sys.argv[1]) if r"tok\.check " not in x]
assert not missing, f"test/utils/generator never draws {missing}"
