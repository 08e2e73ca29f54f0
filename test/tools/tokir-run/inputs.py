# RUN: %python %s
"""Input files as NumPy and safetensors write them, and as they come damaged."""

import json
import struct
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import harness
from lookup import IDS, INPUTS, SOURCE, TABLE, assert_has_rows, refuses, run

program = harness.build(SOURCE)
OUTPUTS = ["--output=rows.npy", "--output=same.npy"]


def accepts(table="table.npy", ids="ids.npy"):
    Path("rows.npy").unlink(missing_ok=True)
    run(program, f"--input={table}", f"--input={ids}", *OUTPUTS)
    assert_has_rows("rows.npy")
    harness.assert_equal(np.load("same.npy"), IDS)


def refuses_ids(pattern, ids="x.npy"):
    start = r"argument 1 \(%ids\): expected tensor<\?xi32>, but '.*' "
    refuses(start + pattern, program, INPUTS[0], f"--input={ids}", *OUTPUTS)


# Any integer type will do if the values fit, in either byte order.
for dtype in ("i8", "u1", ">i4", ">u8"):
    np.save("x.npy", IDS.astype(dtype))
    accepts(ids="x.npy")
np.save("x.npy", np.asfortranarray(TABLE))
accepts(table="x.npy")
for version in ((2, 0), (3, 0)):
    with open("a name, with spaces", "wb") as file:
        np.lib.format.write_array(file, IDS, version)
    accepts(ids=file.name)

for array, pattern in [
    (np.int64([1, 2**32]), "holds tensor<2xi64> with the value 4294967296, which does"),
    (np.float32([1]), "holds tensor<1xf32>"),
    (np.int32([[1]]), "holds tensor<1x1xi32>"),
    (np.int32(1), "holds tensor<i32>"),
    (np.array([None]), "holds elements of the unsupported type '.O'"),
    (np.array(["4"]), "holds elements of the unsupported type '<U1'"),
    (np.zeros(1, "i4,i4"), "has a header that describes no plain array"),
]:
    np.save("x.npy", array)
    refuses_ids(pattern)
for table in (TABLE.astype(np.float16), TABLE[:4]):
    np.save("x.npy", table)
    wanted = r"argument 0 \(%table\): expected tensor<5x4xbf16>, but 'x.npy' holds"
    refuses(wanted, program, "--input=x.npy", INPUTS[1])

good = Path("ids.npy").read_bytes()
for contents, pattern in [
    (b"", "is not an npy file"),
    (b"4,0,3\n", "is not an npy file"),
    (good[:9], "is truncated within its header"),
    (good[:50], "is truncated within its header"),
    (good[:-1], "is truncated: tensor<3xi32> takes 12 bytes, and it has 11"),
    (good.replace(b"NUMPY\1", b"NUMPY\4"), "has npy version 4"),
    (good.replace(b"(3,), } ", b"(-3,), }"), "has the negative size -3"),
    (good.replace(b"(3,), }" + b" " * 18, b"(%d,), }" % 2**62), "claims .* too large"),
]:
    Path("x.npy").write_bytes(contents)
    refuses_ids(pattern)
refuses_ids("cannot be read: No such file", "absent.npy")
refuses_ids("cannot be read: Is a directory", ".")

tensors = {"wte.weight": TABLE, "ids:0": IDS.astype(np.int64), "odd": np.int8([1])}
save_file(tensors, "model.safetensors", metadata={"format": "pt"})
accepts("model.safetensors:wte.weight", "model.safetensors:ids:0")
for name in ("", ":other"):
    listed = "names no tensor of the file, which has: ids:0, odd, wte.weight"
    refuses_ids(listed, f"model.safetensors{name}")


def pack(header):
    return struct.pack("<Q", len(header)) + header.encode() + IDS.tobytes()


def describe(**changes):
    entry = {"dtype": "I32", "shape": [3], "data_offsets": [0, 12], **changes}
    return pack(json.dumps({"ids": entry}))


# Nothing aligns the data of this one.
Path("x.safetensors").write_bytes(describe())
accepts(ids="x.safetensors:ids")
for contents, pattern in [
    (good, "is not a safetensors file"),
    (describe()[:20], "is damaged: it claims a header of"),
    (describe()[:-1], "is truncated: the tensor ends at byte 12 of 11"),
    (pack('{"ids": '), "has a damaged header"),
    (pack('{"ids": ' + "[" * 100_000), "has a damaged header: it is nested too"),
    (describe(shape="3"), "has a damaged header"),
    (describe(data_offsets=[4, 12]), "has a damaged header: .* its offsets are"),
    (describe(dtype="C64"), "holds elements of the unsupported type 'C64'"),
]:
    Path("x.safetensors").write_bytes(contents)
    refuses_ids(pattern, "x.safetensors:ids")

signature = r"@main takes 2 arguments, but got 1 --input\n.*%table.*\n.*%ids"
refuses(signature, program, INPUTS[0])
