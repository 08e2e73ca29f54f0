// RUN: tokir-opt %s --tok-to-linalg --canonicalize | FileCheck %s --implicit-check-not='= tok.'
// RUN: tokir-opt %s --tok-to-linalg=checks | FileCheck %s --check-prefix=REPORT

// A row is read only under the test of its id.
// CHECK-LABEL: @embedding(
// CHECK: linalg.generic {{.*}} ins(%arg1 : tensor<?xi32>)
// CHECK: scf.if
// CHECK-NEXT: tensor.extract %arg0
// REPORT-LABEL: @embedding(
// REPORT: tok.check {{.*}}id {}
func.func @embedding(%table: tensor<8x4xf32>, %ids: tensor<?xi32>) -> tensor<?x4xf32> {
  %0 = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<?xi32>) -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

// CHECK-LABEL: @shard_of_embedding(
// CHECK: linalg.generic
// CHECK: %[[ROW:.*]] = arith.subi %{{.*}}, %arg2
// CHECK: tensor.extract %arg0[%[[ROW]],
func.func @shard_of_embedding(%table: tensor<8x4xf32>, %ids: tensor<3xi32>, %offset: index)
    -> tensor<3x4xf32> {
  %0 = tok.embedding %table, %ids, %offset {vocab_size = 30}
      : (tensor<8x4xf32>, tensor<3xi32>, index) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// All loads come first, and the sum is rounded once.
// CHECK-LABEL: @codebook_sum(
// CHECK-NOT: x3x4x
// CHECK-COUNT-3: tensor.extract %arg0
// CHECK-COUNT-2: arith.addf {{.*}} : f32
// CHECK-NEXT: arith.truncf
// CHECK-NEXT: linalg.yield
func.func @codebook_sum(%table: tensor<8x4xbf16>, %ids: tensor<5x3xi64>) -> tensor<5x4xbf16> {
  %0 = tok.codebook_sum %table, %ids : (tensor<8x4xbf16>, tensor<5x3xi64>) -> tensor<5x4xbf16>
  return %0 : tensor<5x4xbf16>
}

// Only the tail is written.
// CHECK-LABEL: @vocab_mask(
// CHECK: tensor.insert_slice %{{.*}} into %arg0[0, 13] [2, 3]
func.func @vocab_mask(%logits: tensor<2x16xf32> {tok.donate}) -> tensor<2x16xf32> {
  %0 = tok.vocab_mask %logits {vocab_size = 13} : (tensor<2x16xf32>) -> tensor<2x16xf32>
  return %0 : tensor<2x16xf32>
}

// CHECK-LABEL: @token_mask(
// CHECK: linalg.generic
// CHECK-NOT: arith.{{add|mul}}f
// CHECK: arith.select {{.*}} : f32
func.func @token_mask(%logits: tensor<2x40xf32>, %bits: tensor<2x1xi32>) -> tensor<2x40xf32> {
  %0 = tok.token_mask %logits, %bits : (tensor<2x40xf32>, tensor<2x1xi32>) -> tensor<2x40xf32>
  return %0 : tensor<2x40xf32>
}

// CHECK-LABEL: @topk(
// CHECK: scf.for
// CHECK: linalg.generic {{.*}}"reduction"
// CHECK: arith.maxsi
func.func @topk(%x: tensor<2x?xf16>) -> (tensor<2x3xf16>, tensor<2x3xi32>) {
  %0:2 = tok.topk %x {k = 3} : (tensor<2x?xf16>) -> (tensor<2x3xf16>, tensor<2x3xi32>)
  return %0#0, %0#1 : tensor<2x3xf16>, tensor<2x3xi32>
}

// CHECK-LABEL: @grouped_topk(
// CHECK: math.exp {{.*}} : f32
// CHECK: "reduction"
// CHECK: arith.divf
func.func @grouped_topk(%logits: tensor<?x16xbf16>, %bias: tensor<16xf32>)
    -> (tensor<?x2xf32>, tensor<?x2xi32>) {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2, n_group = 4, topk_group = 2}
      : (tensor<?x16xbf16>, tensor<16xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#0, %0#1 : tensor<?x2xf32>, tensor<?x2xi32>
}

// Spare slots start as -1.
// CHECK-LABEL: @unpad_plan(
// CHECK: %[[SPARE:.*]] = linalg.fill ins(%c-1_i32
// CHECK: scf.for {{.*}} = %[[SPARE]])
func.func @unpad_plan(%mask: tensor<2x4xi1>) -> tensor<6xi32> {
  %0:4 = tok.unpad_plan %mask
      : (tensor<2x4xi1>) -> (tensor<6xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  return %0#0 : tensor<6xi32>
}

// CHECK-LABEL: @unpad(
// CHECK: linalg.generic {{.*}} ins(%arg1 : tensor<6xi32>)
// CHECK: scf.if
// CHECK-NEXT: tensor.extract %arg0
func.func @unpad(%x: tensor<2x4x8xf16>, %indices: tensor<6xi32>) -> tensor<6x8xf16> {
  %0 = tok.unpad %x, %indices : (tensor<2x4x8xf16>, tensor<6xi32>) -> tensor<6x8xf16>
  return %0 : tensor<6x8xf16>
}

// Each position finds its slot, so the result is not cleared first.
// CHECK-LABEL: @pad(
// CHECK: scf.for {{.*}} -> (tensor<8xi32>)
// CHECK: %[[RESULT:.*]] = tensor.empty() : tensor<2x4x8xf16>
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[RESULT]]
// REPORT-LABEL: @pad(
// REPORT: tok.check {{.*}}is repeated
func.func @pad(%packed: tensor<6x8xf16>, %indices: tensor<6xi32>) -> tensor<2x4x8xf16> {
  %0 = tok.pad %packed, %indices : (tensor<6x8xf16>, tensor<6xi32>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}

// CHECK-LABEL: @biases(
// CHECK: arith.constant -1.000000e+04 : f32
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<6xf32>)
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<64xf32>)
func.func @biases(%mask: tensor<2x4xi1>, %indices: tensor<6xi32>, %totals: tensor<3xi32>)
    -> (tensor<6xf32>, tensor<64xf32>) {
  %0 = tok.key_bias %mask, %indices : (tensor<2x4xi1>, tensor<6xi32>) -> tensor<6xf32>
  %1 = tok.pair_bias %mask, %indices, %totals {heads = 2}
      : (tensor<2x4xi1>, tensor<6xi32>, tensor<3xi32>) -> tensor<64xf32>
  return %0, %1 : tensor<6xf32>, tensor<64xf32>
}
