"""What the TableGen files define, for tests that must leave none of it out."""

import json
import re
from pathlib import Path

import harness

INCLUDE_DIR = Path(__file__).resolve().parents[2] / "include"


def definitions(llvm_lib_dir):
    """Returns the names of each op's attributes by op, the mnemonics of the dialect's
    own attributes, and the cases of its enums.
    """
    paths = "-I", INCLUDE_DIR, "-I", f"{llvm_lib_dir}/../include"
    ops = INCLUDE_DIR / "tokir/Dialect/Tok/IR/TokOps.td"
    records = json.loads(harness.call("llvm-tblgen", "--dump-json", *paths, ops).stdout)

    def derived_from(base):
        return [records[name] for name in records["!instanceof"][base]]

    attributes_by_op = {
        op["opName"]: [
            name
            for kind, name in op["arguments"]["args"]
            if "Attr" in records[kind["def"]]["!superclasses"]
        ]
        for op in derived_from("Op")
    }
    mnemonics = [attr["mnemonic"] for attr in derived_from("AttrDef")]
    cases = [case["str"] for case in derived_from("EnumCase")]
    return attributes_by_op, mnemonics, cases


def missing_from(text, llvm_lib_dir):
    """A pattern for each op, attribute and case of an enum that `text` lacks."""
    attributes_by_op, mnemonics, cases = definitions(llvm_lib_dir)
    wanted = [rf"#tok\.{mnemonic}<" for mnemonic in mnemonics]
    wanted += [f"<{case}>" for case in cases]
    for op, names in attributes_by_op.items():
        wanted.append(rf"= tok\.{op} ")
        wanted += [rf"= tok\.{op} [^{{:]*\{{[^}}]*\b{name} =" for name in names]
    assert len(wanted) > 80, "the records were not understood"
    return [pattern for pattern in wanted if not re.search(pattern, text)]
