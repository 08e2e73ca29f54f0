// RUN: tokir-opt %s --resolve-ranked-shaped-type-result-dims --canonicalize --cse | FileCheck %s

// A result's size comes from the operands, so asking for it keeps no op alive.

// CHECK-LABEL: @lookup
// CHECK-DAG: %[[TOKENS:.*]] = tensor.dim %arg1, %c0
// CHECK-DAG: %[[WIDTH:.*]] = tensor.dim %arg0, %c1
// CHECK-NOT: tok.
// CHECK: return %[[TOKENS]], %[[WIDTH]]
func.func @lookup(%table: tensor<8x?xf32>, %ids: tensor<?x2xi32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tok.embedding %table, %ids : (tensor<8x?xf32>, tensor<?x2xi32>) -> tensor<?x2x?xf32>
  %sums = tok.codebook_sum %table, %ids : (tensor<8x?xf32>, tensor<?x2xi32>) -> tensor<?x?xf32>
  %tokens = tensor.dim %rows, %c0 : tensor<?x2x?xf32>
  %width = tensor.dim %sums, %c1 : tensor<?x?xf32>
  return %tokens, %width : index, index
}

// CHECK-LABEL: @selection
// CHECK: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK-NEXT: return %[[ROWS]], %c2
func.func @selection(%logits: tensor<?x8xf32>, %bits: tensor<?x1xi32>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tok.vocab_mask %logits {vocab_size = 7} : (tensor<?x8xf32>) -> tensor<?x8xf32>
  %1 = tok.token_mask %0, %bits : (tensor<?x8xf32>, tensor<?x1xi32>) -> tensor<?x8xf32>
  %2:2 = tok.topk %1 {k = 4} : (tensor<?x8xf32>) -> (tensor<?x4xf32>, tensor<?x?xi32>)
  %3:2 = tok.grouped_topk %2#0 {top_k = 2} : (tensor<?x4xf32>) -> (tensor<?x2xf32>, tensor<?x?xi32>)
  %rows = tensor.dim %3#0, %c0 : tensor<?x2xf32>
  %columns = tensor.dim %3#1, %c1 : tensor<?x?xi32>
  return %rows, %columns : index, index
}

// CHECK-LABEL: @packing
// CHECK: %[[SLOTS:.*]] = tensor.dim %arg1, %c0
// CHECK-NEXT: return %[[SLOTS]], %[[SLOTS]], %arg2
func.func @packing(%mask: tensor<2x?xi1>, %indices: tensor<?xi32>, %length: index) -> (index, index, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %packed = tok.unpad %mask, %indices : (tensor<2x?xi1>, tensor<?xi32>) -> tensor<?xi1>
  %bias = tok.key_bias %mask, %indices : (tensor<2x?xi1>, tensor<?xi32>) -> tensor<?xf32>
  %padded = tok.pad %packed, %indices, %length : (tensor<?xi1>, tensor<?xi32>, index) -> tensor<2x?xi1>
  %0 = tensor.dim %packed, %c0 : tensor<?xi1>
  %1 = tensor.dim %bias, %c0 : tensor<?xf32>
  %2 = tensor.dim %padded, %c1 : tensor<2x?xi1>
  return %0, %1, %2 : index, index, index
}
