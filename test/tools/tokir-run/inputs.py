# RUN: %python %s
"""Input files as NumPy and safetensors write them, and as they come damaged."""

import itertools
import json
import struct
from pathlib import Path

import ml_dtypes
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
save_file(tensors, "M.SAFETENSORS")
accepts(ids="M.SAFETENSORS:ids:0")
np.savez("x.npz", ids=IDS)
for name in ("x.npz", "x.npz:ids"):
    refuses_ids("is a zip archive, such as npz", name)

# A checkpoint in parts, whose index is a link as in Hugging Face's cache.
Path("model").mkdir()
save_file({"table": TABLE}, "model/1.safetensors")
save_file({"ids": IDS}, "model/2.safetensors")
save_file({"other": IDS}, "model/3.safetensors")
names = enumerate(["table", "ids", "other", "lost"], 1)
parts = {name: f"{number}.safetensors" for number, name in names}
Path("blob").write_text(json.dumps({"metadata": {}, "weight_map": parts}))
index = "model/model.safetensors.index.json"
Path(index).symlink_to("../blob")
accepts(f"{index}:table", f"{index}:ids")
refuses_ids("names no tensor of the index, which has: ids, lost, other, table", index)
refuses_ids("leads to 'model/4.safetensors', which cannot be read", f"{index}:lost")
over_a_part = [f"--input={index}:ids", "--output=model/3.safetensors:x", OUTPUTS[1]]
refuses("would replace a file of inputs", program, INPUTS[0], *over_a_part)
for contents in ("", "[]", "{}", '{"weight_map": {"ids": 1}}', "[" * 100_000):
    Path("blob").write_text(contents)
    refuses_ids("is a damaged index", f"{index}:ids")

# Neither f8 type passes for the other, and a result can be read again.
f8_types = {"f8E4M3FN": ml_dtypes.float8_e4m3fn, "f8E5M2": ml_dtypes.float8_e5m2}
for name, dtype in f8_types.items():
    np.save(name, np.array([1, 2, 3], dtype))
for name, other in itertools.permutations(f8_types):
    kind = f"tensor<3x{name}>"
    same = harness.build(f"func.func @f(%x: {kind}) -> {kind} {{ return %x: {kind} }}")
    refuses(f"holds tensor<3x{other}>", same, f"--input={other}.npy")
    run(same, f"--input={name}.npy", "--output=x.npy")
    assert np.load("x.npy").view(f8_types[name]).tolist() == [1, 2, 3]
    assert run(same, "--input=x.npy").stdout.endswith("[1, 2, 3]\n")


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
