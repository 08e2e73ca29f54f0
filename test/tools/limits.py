# The sanitizers reserve more address space than the cap allows.
# UNSUPPORTED: sanitizers
# RUN: %python %s
"""What docs/limits.md allows works, and what it does not is refused, in 2 GiB."""

import struct
from pathlib import Path

import numpy as np
from numpy.lib.format import open_memmap, write_array_header_1_0

import harness
from lookup import INPUTS, SOURCE, refuses

CAPPED = ["bash", "-c", 'ulimit -d 2097152; exec "$@"', "-"]


def identity(shape, grid=None, split="[[0]]"):
    sharding = f"{{tok.sharding = #tok.sharding<@g, {split}>}}" if grid else ""
    return f"""shard.grid @g(shape = {grid or 1})
        func.func @main(%x: tensor<{shape}f32> {sharding}) -> tensor<{shape}f32> {{
          return %x : tensor<{shape}f32>
        }}"""


def select(op, columns, k):
    types = f"tensor<1x{k}xf32>, tensor<1x{k}xi32>"
    return f"""func.func @main(%x: tensor<1x{columns}xf32>) -> ({types}) {{
          %r:2 = tok.{op} = {k}}} : (tensor<1x{columns}xf32>) -> ({types})
          return %r#0, %r#1 : {types}
        }}"""


def nest(depth):
    lists = "[" * (depth - 1) + "]" * (depth - 1)
    return f"func.func @main() attributes {{a.b = {lists}}} {{ return }}"


def loops(depth):
    heads = "".join(
        f"%r{i} = scf.for %i{i} = %n to %m step %m "
        f"iter_args(%x{i + 1} = %x{i}) -> !t {{"
        for i in range(depth)
    )
    tails = "".join(f"scf.yield %r{i + 1} : !t }}" for i in reversed(range(depth)))
    return f"""!t = tensor<4xf32>
        func.func @main(%n: index, %m: index, %x0: !t) -> !t {{
          {heads} %r{depth} = math.exp %x{depth} : !t {tails}
          return %r0 : !t
        }}"""


def save(source):
    Path("program.mlir").write_text(source)
    return "program.mlir"


def build(source):
    harness.call(*CAPPED, "tokir-compile", save(source), "-o", "program.so")


TOP_K, ROUTER, MOST = "topk %x {k", "grouped_topk %x {top_k", 2**31 - 1
for within, past, pattern in [
    (identity("9x", "x".join("2" * 8)), identity("9x", "x".join("2" * 9)), "8 axes"),
    (identity("9x", MOST), identity("9x", MOST + 1), "1 to 2147483647 ranks"),
    (identity("1x" * 64), identity("1x" * 65), "a tensor may have 64"),
    (identity(f"{2**60}x"), identity(f"{2**61}x"), r"smaller than 2\^63 bytes"),
    (select(TOP_K, MOST, MOST), select(TOP_K, MOST + 1, 1), "i32"),
    (select(ROUTER, MOST, MOST), select(ROUTER, MOST + 1, 1), "i32"),
    (loops(16), loops(17), "nests loops more than 16 deep"),
    (nest(256), nest(257), "nest more than 256 deep"),
]:
    build(within)
    harness.assert_matches(harness.error_of(build, past), pattern)

np.save("x.npy", np.float32([1, 2]))
pattern = "1025 ranks, but at most 1024 can run as threads"
refuses(pattern, save(identity("2x", 1025)), "--input=x.npy", launcher=CAPPED)

terabyte = """func.func @main() -> tensor<1099511627776xi8> {
  %one = arith.constant 1 : i8
  %x = tensor.splat %one : tensor<1099511627776xi8>
  return %x : tensor<1099511627776xi8>
}"""
pattern = "out of host memory: could not allocate 1099511627776 bytes"
refuses(pattern, save(terabyte), "--output=x.npy", launcher=CAPPED)

# Headers that claim a terabyte.
with open("claims.npy", "wb") as file:
    header = {"descr": "<i8", "fortran_order": True, "shape": (2**37,)}
    write_array_header_1_0(file, header)
Path("claims.safetensors").write_bytes(struct.pack("<Q", 2**40) + b"{}")
for name, pattern in [
    ("claims.npy", "is truncated: .* takes 1099511627776 bytes, and it has 0"),
    ("claims.safetensors:ids", "claims a header of 1099511627776 bytes"),
]:
    refuses(pattern, SOURCE, INPUTS[0], f"--input={name}", launcher=CAPPED)

# A table of 16 GiB is mapped, and no rank copies its shard.
Path("large").mkdir()
table = open_memmap("large/table.npy", "w+", np.float32, (2**22, 1024))
ids = np.int32([0, 2**21, 2**22 - 1])
table[ids] = rows = np.float32([[1], [2], [3]]).repeat(1024, axis=1)
table.flush()
np.save("ids.npy", ids)
lookup = """shard.grid @g(shape = 4)
func.func @main(
    %table: tensor<?x1024xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>},
    %ids: tensor<3xi32>) -> tensor<3x1024xf32> {
  %rows = tok.embedding %table, %ids
      : (tensor<?x1024xf32>, tensor<3xi32>) -> tensor<3x1024xf32>
  return %rows : tensor<3x1024xf32>
}"""
files = "--input=large/table.npy", INPUTS[1], "--output=rows.npy"
harness.call(*CAPPED, "tokir-run", save(lookup), *files)
harness.assert_equal(np.load("rows.npy"), rows)
