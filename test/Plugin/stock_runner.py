# RUN: %python %s %llvm_lib_dir
"""What --tok-to-linalg leaves of every op runs in stock mlir-opt and mlir-runner."""

import re
import shlex
import sys

import numpy as np

import harness
from harness import f32, i1, i32
from program import Program, function_of, names, types
from targets import TARGETS

# docs/integration.md gives the same flags.
TO_LLVM = shlex.split("""
    --convert-elementwise-to-linalg
    '--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops'
    --convert-linalg-to-loops --expand-strided-metadata --lower-affine
    --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts""")

p = Program(TARGETS["cpu"], "every op", "v")
table, logits = p.argument(p.random((9, 4), f32)), p.argument(p.random((3, 16), f32))
ids = p.argument([[8, 0, -1], [2, 2, 5]], dtype=i32)
p.returns(p.embedding(table, ids, pad_id=-1), p.codebook_sum(table, ids))
p.returns(p.token_mask(logits, p.argument(p.random((3, 1), i32))))
p.returns(*p.topk(p.vocab_mask(logits, vocab_size=13), k=3))
p.returns(*p.grouped_topk(logits, top_k=3, n_group=4, topk_group=2))
mask = p.argument([[1, 1, 0, 0], [1, 1, 1, 0]], dtype=i1)
indices, totals, *_ = p.unpad_plan(mask)
packed = p.unpad(p.argument(p.random((2, 4, 3), f32)), indices)
p.returns(indices, packed, p.pad(packed, indices, 2, 4))
p.returns(p.key_bias(mask, indices), p.pair_bias(mask, indices, totals, heads=2))
grad, targets = p.argument(p.random((2, 3, 4), f32)), p.argument([3, -100, 15])
p.returns(p.embedding_grad(grad, ids, 9, pad_id=-1))
p.returns(p.codebook_sum_grad(p.argument(p.random((2, 4), f32)), ids, 9))
p.returns(p.embedding_sparse_grad(grad, ids, pad_id=-1, vocab_size=9)[1])
p.returns(p.embedding_renorm(table, ids, max_norm=1.0, pad_id=-1))
picks = p.argument([[0, 5], [15, 2], [7, 8]], dtype=i32)
p.returns(
    p.grouped_topk_grad(p.argument(p.random((3, 2), f32)), logits, picks, top_k=2)
)
weights = p.route_weights(logits, picks)
plan = p.dispatch_plan(picks, num_experts=16, align=2)
rows = p.argument(p.random((22, 16), f32))
shares = p.argument(p.random((3, 2), f32))
p.returns(weights, *plan, p.combine(rows, plan[1], shares))
p.returns(*p.combine_grad(logits, rows, plan[1], shares))
loss, logsumexp = p.cross_entropy(logits, targets)
p.returns(loss, p.cross_entropy_grad(loss, logits, targets, logsumexp))

# The caller passes constants, and prints the bits of each result.
lines = ["func.func private @printMemrefI32(tensor<*xi32>)", "func.func @caller() {"]
for parameter, array in zip(p.parameters, p.inputs, strict=True):
    name, kind = parameter.split(": ")
    data = f'"0x{array.tobytes().hex()}"'
    data = str(array.tolist()).lower() if array.dtype == i1 else data
    lines.append(f"{name} = arith.constant dense<{data}> : {kind}")
arguments, kinds = zip(*(text.split(": ") for text in p.parameters), strict=True)
lines.append(
    f"{names(p.results)} = call @main({', '.join(arguments)})"
    f" : ({', '.join(kinds)}) -> ({types(p.results)})"
)
for value in p.results:
    v, bits = value.name, harness.tensor_type(value.shape, i32)
    lines += [
        f"{v}_bits = arith.bitcast {v} : {value.type} to {bits}",
        f"{v}_any = tensor.cast {v}_bits : {bits} to tensor<*xi32>",
        f"call @printMemrefI32({v}_any) : (tensor<*xi32>) -> ()",
    ]
source = function_of([p]) + "\n".join([*lines, "return", "}"])

linalg, llvm = (harness.scratch_dir() / "program.mlir" for _ in range(2))
linalg.write_text(harness.opt(source, "--tok-to-linalg"))
harness.call("mlir-opt", linalg, *TO_LLVM, "-o", llvm)
libraries = (f"{sys.argv[1]}/libmlir_{c}runner_utils.so" for c in ("", "c_"))
printed = harness.call(
    "mlir-runner", llvm, "-e=caller", "--entry-point-result=void",
    f"--shared-libs={','.join(libraries)}",
).stdout  # fmt: skip

tensors = re.findall(r"data = \n([^U]*)", printed)
for text, value in zip(tensors, p.results, strict=True):
    result = np.array(re.findall(r"-?\d+", text), i32).view(value.dtype)
    result = result.reshape(value.array.shape)
    harness.assert_equal(result, value.array, value.tolerance, value.name)
