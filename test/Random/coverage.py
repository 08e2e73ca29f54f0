# RUN: %python %s %llvm_lib_dir
"""The random programs have every op of ours and of `math`, and each scheduled kind."""

import re
import sys
from pathlib import Path

from dialect import missing_from
from generator import draw
from generator.sample import text_of
from linalg import FLOAT_COMBINERS, INTEGER_COMBINERS, NAMED_CONTRACTIONS

text = text_of([draw(seed, [2, 2]) for seed in range(3000)])
# Lowerings and partition make these, and programs do not.
made = r"tok\\\.(check|sample_records|mass_ahead) "
missing = [x for x in missing_from(text, sys.argv[1]) if not re.search(made, x)]
assert not missing, f"test/utils/generator never draws {missing}"

patterns = [rf"%new\d = arith\.{c} %out" for c in FLOAT_COMBINERS + INTEGER_COMBINERS]
patterns += [rf"linalg\.{op} " for op in (*NAMED_CONTRACTIONS.values(), "contract")]
patterns += [r"linalg\.softmax ", r"linalg\.reduce ", "%first_nan", r"math\.rsqrt "]
patterns += [r"= tok\.topk .*\(tensor<(64|65|70|130)x\d{4}x", r"-> \(\w+, 0\)>"]
patterns += [r"d\d \* [23] \+ ", r"d\d \* 0 \+ ", "scf.if %inside", "scf.while "]
patterns += ["cf.assert %is_row", "scf.if %is_row", "%from_end", "%wins_tie"]
header = Path(sys.argv[1], "../include/mlir/Dialect/Math/IR/MathOps.h.inc")
math_ops = set(re.findall(r'"(math\.\w+)"', header.read_text()))
assert len(math_ops) > 40, "the header was not understood"
patterns += [f"= {op} " for op in math_ops - {"math.clampf", "math.ipowi"}]
missing = [pattern for pattern in patterns if not re.search(pattern, text)]
assert not missing, f"test/utils/generator never draws {missing}"
