"""What the TableGen files define, for tests that must leave none of it out."""

import json
import re
from pathlib import Path

import harness

INCLUDE_DIR = Path(__file__).resolve().parents[2] / "include"


def missing_from(text, llvm_lib_dir):
    """A pattern for each op, attribute and case of an enum that `text` lacks."""
    paths = "-I", INCLUDE_DIR, "-I", f"{llvm_lib_dir}/../include"
    ops = INCLUDE_DIR / "tokir/Dialect/Tok/IR/TokOps.td"
    records = json.loads(harness.call("llvm-tblgen", "--dump-json", *paths, ops).stdout)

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
    return [pattern for pattern in wanted if not re.search(pattern, text)]
