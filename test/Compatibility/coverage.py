# RUN: llvm-tblgen --dump-json -I %tokir_source_dir/include \
# RUN:   -I %llvm_lib_dir/../include \
# RUN:   %tokir_source_dir/include/tokir/Dialect/Tok/IR/TokOps.td | %python %s
"""The latest release's samples have every op, attribute and case of an enum."""

import json
import re
import sys

from samples import RELEASES

records = json.load(sys.stdin)
text = "".join(path.read_text() for path in RELEASES[-1].glob("*.mlir"))


def derived_from(base):
    return [records[name] for name in records["!instanceof"][base]]


wanted = [rf"#tok\.{attr['mnemonic']}<" for attr in derived_from("AttrDef")]
wanted += [f"<{case['str']}>" for case in derived_from("EnumCase")]
for op in derived_from("Op"):
    wanted.append(rf"= tok\.{op['opName']} ")
    wanted += [
        rf"= tok\.{op['opName']} [^{{:]*\{{[^}}]*\b{name} ="
        for kind, name in op["arguments"]["args"]
        if "Attr" in records[kind["def"]]["!superclasses"]
    ]
assert len(wanted) > 80, "the records were not understood"
missing = [pattern for pattern in wanted if not re.search(pattern, text)]
assert not missing, f"the samples of the next release need {missing}"
