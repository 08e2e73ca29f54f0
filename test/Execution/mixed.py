# TARGETS: cpu linalg sm_80 sm_100 rows columns mpi
# RUN: %python %s %target
"""Programs that mix tok with upstream dialects. Small integers keep them exact."""

import numpy as np

import reference
from harness import bf16, f32, i32
from suite import check, main, test

rng = np.random.default_rng(0)


def integers(*shape, dtype=f32):
    return rng.integers(-4, 5, shape).astype(dtype)


@test
def tied_head(target):
    source = """
    func.func @main(%table: tensor<48x20xf32> {split: vocab hidden},
                    %ids: tensor<4x?xi32> {split: batch _})
        -> (tensor<4x3xf32>, tensor<4x3xi32>) {
      %c1 = arith.constant 1 : index
      %zero = arith.constant 0.0 : f32
      %states = tok.embedding %table, %ids {vocab_size = 45}
          : (tensor<48x20xf32>, tensor<4x?xi32>) -> tensor<4x?x20xf32>
      %length = tensor.dim %ids, %c1 : tensor<4x?xi32>
      %position = arith.subi %length, %c1 : index
      %last = tensor.extract_slice %states[0, %position, 0] [4, 1, 20] [1, 1, 1]
          : tensor<4x?x20xf32> to tensor<4x20xf32>
      %turned = tensor.empty() : tensor<20x48xf32>
      %head = linalg.transpose ins(%table : tensor<48x20xf32>)
          outs(%turned : tensor<20x48xf32>) permutation = [1, 0]
      %empty = tensor.empty() : tensor<4x48xf32>
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<4x48xf32>)
          -> tensor<4x48xf32>
      %logits = linalg.matmul ins(%last, %head : tensor<4x20xf32>, tensor<20x48xf32>)
          outs(%zeros : tensor<4x48xf32>) -> tensor<4x48xf32>
      %masked = tok.vocab_mask %logits {vocab_size = 45}
          : (tensor<4x48xf32>) -> tensor<4x48xf32>
      %best:2 = tok.topk %masked {k = 3}
          : (tensor<4x48xf32>) -> (tensor<4x3xf32>, tensor<4x3xi32>)
      return %best#0, %best#1 : tensor<4x3xf32>, tensor<4x3xi32>
    }"""
    table, ids = integers(48, 20), rng.integers(45, size=(4, 5), dtype=i32)
    table[45:] = np.nan
    logits = table[ids[:, -1]] @ table[:45].T
    check(target, source, [table, ids], reference.topk(logits, k=3))


@test
def elementwise_neighbours(target):
    source = """
    #each = affine_map<(n, h) -> (n, h)>
    func.func @main(%table: tensor<12x24xbf16> {split: vocab hidden},
                    %ids: tensor<6xi32> {split: batch},
                    %gain: tensor<24xf32> {split: hidden})
        -> (tensor<6x24xf32>, tensor<6x24xbf16>, tensor<6xf32>) {
      %one = arith.constant dense<1> : tensor<6xi32>
      %hundred = arith.constant dense<100.0> : tensor<6x24xbf16>
      %next = arith.addi %ids, %one : tensor<6xi32>
      %rows = tok.embedding %table, %next {pad_id = 0}
          : (tensor<12x24xbf16>, tensor<6xi32>) -> tensor<6x24xbf16>
      %raised = arith.addf %rows, %hundred : tensor<6x24xbf16>
      %empty = tensor.empty() : tensor<6x24xf32>
      %scaled = linalg.generic
          {indexing_maps = [#each, affine_map<(n, h) -> (h)>, #each],
           iterator_types = ["parallel", "parallel"]}
          ins(%rows, %gain : tensor<6x24xbf16>, tensor<24xf32>)
          outs(%empty : tensor<6x24xf32>) {
      ^bb0(%x: bf16, %g: f32, %unused: f32):
        %wide = arith.extf %x : bf16 to f32
        %product = arith.mulf %wide, %g : f32
        linalg.yield %product : f32
      } -> tensor<6x24xf32>
      %sizes = math.absf %scaled : tensor<6x24xf32>
      %start = arith.constant dense<0.5> : tensor<6xf32>
      %norms = linalg.reduce { arith.addf } ins(%sizes : tensor<6x24xf32>)
          outs(%start : tensor<6xf32>) dimensions = [1]
      return %scaled, %raised, %norms
          : tensor<6x24xf32>, tensor<6x24xbf16>, tensor<6xf32>
    }"""
    table, gain = integers(12, 24, dtype=bf16), integers(24)
    ids = np.array([4, -1, 10, 0, 7, 4], i32)
    rows = reference.embedding(table, ids + 1, pad_id=0).astype(f32)
    norms = abs(rows * gain).sum(axis=1) + f32(0.5)
    answers = [rows * gain, (rows + 100).astype(bf16), norms]
    check(target, source, [table, ids, gain], answers)


@test
def strided_views(target):
    source = """
    func.func @main(%wide: tensor<6x21xf32> {split: batch vocab},
                    %ids: tensor<2xi32> {split: batch})
        -> (tensor<6x2xf32>, tensor<6x2xi32>, tensor<3x4xi32>, tensor<2x8xf32>,
            tensor<6x21xf32>) {
      %window = tensor.extract_slice %wide[0, 3] [6, 8] [1, 1]
          : tensor<6x21xf32> to tensor<6x8xf32>
      %route:2 = tok.grouped_topk %window {top_k = 2}
          : (tensor<6x8xf32>) -> (tensor<6x2xf32>, tensor<6x2xi32>)
      %sparse = tensor.extract_slice %wide[1, 0] [3, 7] [2, 3]
          : tensor<6x21xf32> to tensor<3x7xf32>
      %best:2 = tok.topk %sparse {k = 4}
          : (tensor<3x7xf32>) -> (tensor<3x4xf32>, tensor<3x4xi32>)
      %rows = tok.embedding %window, %ids
          : (tensor<6x8xf32>, tensor<2xi32>) -> tensor<2x8xf32>
      %masked = tok.vocab_mask %window {vocab_size = 5}
          : (tensor<6x8xf32>) -> tensor<6x8xf32>
      %patched = tensor.insert_slice %masked into %wide[0, 1] [6, 8] [1, 1]
          : tensor<6x8xf32> into tensor<6x21xf32>
      return %route#0, %route#1, %best#1, %rows, %patched
          : tensor<6x2xf32>, tensor<6x2xi32>, tensor<3x4xi32>, tensor<2x8xf32>,
            tensor<6x21xf32>
    }"""
    wide, ids = integers(6, 21), np.array([5, 1], i32)
    window, patched = wide[:, 3:11], wide.copy()
    patched[:, 1:9] = reference.vocab_mask(window, vocab_size=5)
    answers = [
        *reference.grouped_topk(window, top_k=2),
        reference.topk(wide[1::2, ::3], k=4)[1],
        window[ids],
        patched,
    ]
    check(target, source, [wide, ids], answers, 2 * reference.SCORE_ERROR)


@test
def greedy_loop_with_a_call(target):
    source = """
    func.func private @step(%table: tensor<12x12xf32>, %ids: tensor<4xi32>)
        -> tensor<4xi32> {
      %logits = tok.embedding %table, %ids
          : (tensor<12x12xf32>, tensor<4xi32>) -> tensor<4x12xf32>
      %best:2 = tok.topk %logits {k = 1}
          : (tensor<4x12xf32>) -> (tensor<4x1xf32>, tensor<4x1xi32>)
      %next = tensor.collapse_shape %best#1 [[0, 1]]
          : tensor<4x1xi32> into tensor<4xi32>
      return %next : tensor<4xi32>
    }
    func.func @main(%table: tensor<12x12xf32> {split: vocab hidden},
                    %prompt: tensor<4xi32> {split: batch}, %steps: index)
        -> (tensor<4xi32>, tensor<4x6xi32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %blank = arith.constant dense<-1> : tensor<4x6xi32>
      %last, %text = scf.for %i = %c0 to %steps step %c1
          iter_args(%ids = %prompt, %so_far = %blank)
          -> (tensor<4xi32>, tensor<4x6xi32>) {
        %next = func.call @step(%table, %ids)
            : (tensor<12x12xf32>, tensor<4xi32>) -> tensor<4xi32>
        %longer = tensor.insert_slice %next into %so_far[0, %i] [4, 1] [1, 1]
            : tensor<4xi32> into tensor<4x6xi32>
        scf.yield %next, %longer : tensor<4xi32>, tensor<4x6xi32>
      }
      return %last, %text : tensor<4xi32>, tensor<4x6xi32>
    }"""
    table, prompt = integers(12, 12), np.array([0, 3, 7, 11], i32)
    ids, text = prompt, np.full((4, 6), -1, i32)
    for step in range(5):
        ids = text[:, step] = table[ids].argmax(axis=1).astype(i32)
    check(target, source, [table, prompt, 5], [ids, text])


@test
def branch_on_a_computed_value(target):
    source = """
    func.func @main(%mask: tensor<2x6xi1> {split: batch _},
                    %logits: tensor<2x6xf32> {split: batch vocab})
        -> (tensor<2x6xf32>, tensor<2x6xf32>) {
      %plan:4 = tok.unpad_plan %mask : (tensor<2x6xi1>)
          -> (tensor<?xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
      %short = arith.constant 2 : i32
      %long = arith.constant 5 : i32
      %longest = tensor.extract %plan#3[] : tensor<i32>
      %a = func.call @mask_above(%logits, %longest, %short)
          : (tensor<2x6xf32>, i32, i32) -> tensor<2x6xf32>
      %b = func.call @mask_above(%logits, %longest, %long)
          : (tensor<2x6xf32>, i32, i32) -> tensor<2x6xf32>
      return %a, %b : tensor<2x6xf32>, tensor<2x6xf32>
    }
    func.func private @mask_above(%logits: tensor<2x6xf32>, %length: i32, %limit: i32)
        -> tensor<2x6xf32> {
      %is_above = arith.cmpi sgt, %length, %limit : i32
      %result = scf.if %is_above -> tensor<2x6xf32> {
        %masked = tok.vocab_mask %logits {vocab_size = 4}
            : (tensor<2x6xf32>) -> tensor<2x6xf32>
        scf.yield %masked : tensor<2x6xf32>
      } else {
        scf.yield %logits : tensor<2x6xf32>
      }
      return %result : tensor<2x6xf32>
    }"""
    mask, logits = np.arange(6) < [[1], [4]], integers(2, 6)
    answers = [reference.vocab_mask(logits, vocab_size=4), logits]
    check(target, source, [mask, logits], answers)


@test
def transcendental_functions(target):
    source = """
    func.func @main(%logits: tensor<2x36xf32> {split: batch vocab})
        -> tensor<2x36xf32> {
      %capped = math.tanh %logits : tensor<2x36xf32>
      %masked = tok.vocab_mask %capped {vocab_size = 33}
          : (tensor<2x36xf32>) -> tensor<2x36xf32>
      %odds = math.exp %masked : tensor<2x36xf32>
      return %odds : tensor<2x36xf32>
    }"""
    logits = rng.standard_normal((2, 36), f32)
    odds = np.exp(reference.vocab_mask(np.tanh(logits), vocab_size=33))
    check(target, source, [logits], [odds], 1e-5 * odds)


main()
