# RUN: %python %s %llvm_lib_dir
"""The latest release's samples have every op, attribute and case of an enum."""

import sys

from samples import RELEASES

from dialect import missing_from

text = "".join(path.read_text() for path in RELEASES[-1].glob("*.mlir"))
missing = missing_from(text, sys.argv[1])
assert not missing, f"the samples of the next release need {missing}"
