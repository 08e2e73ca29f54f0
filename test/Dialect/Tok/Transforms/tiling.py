# TARGETS: cpu dynamic
# RUN: %python %s %target
"""Upstream's transform dialect tiles and fuses the row-wise ops, to the same end."""

import re

import numpy as np

import harness
from harness import f32, i32
from suite import main, prepare, test

rng = np.random.default_rng(0)
INPUTS = [
    rng.integers(-9, 10, (11, 32)).astype(f32),
    rng.integers(11, size=(7, 3), dtype=i32),
    rng.integers(1 << 31, size=(7, 1), dtype=i32),
    rng.integers(11, size=7, dtype=i32),
    rng.random((2, 6)) < 0.5,
]
X, V, K = "tensor<7x32xf32>", "tensor<7xf32>", "tensor<7x2xf32>, tensor<7x2xi32>"
IDS, CODES, SCORES = "tensor<7xi32>", "tensor<7x3xi32>", "tensor<7x3xf32>"
SUM = f"%x = tok.codebook_sum %t, %codes : (tensor<11x32xf32>, tensor<7x3xi32>) -> {X}"
LOOKUP = f"%x = tok.embedding %t, %ids : (tensor<11x32xf32>, {IDS}) -> {X}"
ROUTE = f"%w:2 = tok.grouped_topk %x {{top_k = 2}} : ({X}) -> ({K})"
LOSS = f"%l:2 = tok.cross_entropy %x, %ids : ({X}, {IDS}) -> ({V}, {V})"
# The last op of each chain is tiled, and the others are fused into its loop.
CHAINS = [
    [
        SUM,
        f"%y = tok.vocab_mask %x {{vocab_size = 30}} : ({X}) -> {X}",
        f"%z = tok.token_mask %y, %bits : ({X}, tensor<7x1xi32>) -> {X}",
        f"%r:2 = tok.topk %z {{k = 2}} : ({X}) -> ({K})",
    ],
    [
        LOOKUP,
        ROUTE,
        "%r = tok.grouped_topk_grad %w#0, %x, %w#1 {top_k = 2}"
        f" : (tensor<7x2xf32>, {X}, tensor<7x2xi32>) -> {X}",
    ],
    [
        LOOKUP,
        ROUTE,
        f"%r = tok.route_weights %x, %w#1 : ({X}, tensor<7x2xi32>) -> tensor<7x2xf32>",
    ],
    [
        LOOKUP,
        LOSS,
        "%r = tok.cross_entropy_grad %l#0, %x, %ids, %l#1"
        f" : ({V}, {X}, {IDS}, {V}) -> {X}",
    ],
    [
        LOOKUP,
        "%y = tok.penalize %x, %codes, %codes presence(%one)"
        f" : ({X}, {CODES}, {CODES}, tensor<f32>) -> {X}",
        "%r = tok.sample %y, %seed, %ids top_k(%ids)"
        f" : ({X}, tensor<i64>, {IDS}, {IDS}) -> {IDS}",
    ],
    [
        LOOKUP,
        "%l:4 = tok.log_probs %x, %codes"
        f" : ({X}, {CODES}) -> ({SCORES}, {V}, {V}, {V})",
        "%r = tok.log_probs_grad %l#0, %l#1, %l#2, %x, %codes, %l#1, %l#2, %l#3"
        f" : ({SCORES}, {V}, {V}, {X}, {CODES}, {V}, {V}, {V}) -> {X}",
    ],
    [
        SUM,
        f"%w:2 = tok.topk %x {{k = 3}} : ({X}) -> ({SCORES}, {CODES})",
        "%r = tok.combine %t, %codes, %w#0"
        f" : (tensor<11x32xf32>, {CODES}, {SCORES}) -> {X}",
    ],
    [f"%r = tok.unpad %mask, %ids : (tensor<2x6xi1>, {IDS}) -> tensor<7xi1>"],
    [f"%r = tok.key_bias %mask, %ids : (tensor<2x6xi1>, {IDS}) -> {V}"],
]
SCRIPT = """
module attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__transform_main(%root: !transform.any_op) {{
    %op = transform.structured.match ops{{["{name}"]}} in %root
        : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.fuse %op tile_sizes [3]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }}
}}"""


@test
def chains(target):
    for chain in CHAINS:
        types = chain[-1].split("-> ")[1].strip("()")
        count = types.count("tensor")
        source = f"""
        func.func @main(%t: tensor<11x32xf32>, %codes: tensor<7x3xi32>,
            %bits: tensor<7x1xi32>, %ids: {IDS}, %mask: tensor<2x6xi1>) -> ({types}) {{
          %one = arith.constant dense<1.0> : tensor<f32>
          %seed = arith.constant dense<3> : tensor<i64>
          {" ".join(chain)}
          return {", ".join(f"%r#{i}" for i in range(count))} : {types}
        }}"""
        if target.dynamic:
            source = source.replace("tensor<7x", "tensor<?x")
        script = harness.scratch_dir() / "script.mlir"
        script.write_text(SCRIPT.format(name=chain[-1].split()[2]))
        preload = f"--transform-preload-library=transform-library-paths={script}"
        resolve = "--resolve-ranked-shaped-type-result-dims"
        tiled = harness.opt(
            source, preload, "--transform-interpreter", resolve, "--cse"
        )
        before, loop = tiled.split("scf.for")
        assert "= tok." not in before, tiled
        assert set(re.findall(r"tok\.\w+", loop)) == {x.split()[2] for x in chain}, (
            tiled
        )

        whole, parts = (
            prepare(target, text, ahead_of_time=False)(INPUTS, results=count).outputs
            for text in (source, tiled)
        )
        for pair in zip(parts, whole, strict=True):
            harness.assert_equal(*pair, 1e-4)


main()
