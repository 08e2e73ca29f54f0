# RUN: %python %s %llvm_lib_dir
"""The dialect still defines every op and attribute that a release's samples use.

Parsing does not show that: MLIR keeps an attribute that its op no longer knows.
"""

import re
import sys

from samples import RELEASES

from dialect import definitions

attributes_by_op, _, _ = definitions(sys.argv[1])
for release in RELEASES:
    text = "".join(path.read_text() for path in release.glob("*.mlir"))
    uses = re.findall(r"= tok\.(\w+) [^{:]*(?:\{([^}]*)\})?", text)
    assert uses, f"the samples of {release.name} were not understood"
    for op, attributes in uses:
        assert op in attributes_by_op, f"tok.{op} of {release.name} is gone"
        used = set(re.findall(r"(?:^|,)\s*(\w+) =", attributes))
        gone = used - set(attributes_by_op[op])
        assert not gone, f"tok.{op} had {gone} in {release.name}"
