# RUN: %python %s %tokir_source_dir/include
"""The examples in the TableGen descriptions are valid, and every op has one."""

import re
import sys
from pathlib import Path

import harness

definitions = "".join(path.read_text() for path in Path(sys.argv[1]).rglob("*.td"))
examples = re.findall(r"```mlir\n(.*?)```", definitions, re.DOTALL)
printed = harness.opt("\n// -----\n".join(examples), "--split-input-file")

ops = re.findall(r'def Tok_\w+Op : \w+<"(\w+)"', definitions)
assert ops, "found no definition of an op"
for op in ops:
    harness.assert_matches(printed, rf"= tok\.{op} ")
