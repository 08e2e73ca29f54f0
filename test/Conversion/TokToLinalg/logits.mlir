// RUN: tokir-opt %s --tok-to-linalg --canonicalize | FileCheck %s --implicit-check-not='= tok.'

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

// One reduction, and only the gradient is as large as the logits.
// CHECK-LABEL: @loss(
// CHECK-NOT: tensor.empty() : tensor<4x1000x
// CHECK: iterator_types = ["parallel", "reduction"]
// CHECK-NOT: "reduction"
// CHECK: tensor.empty() : tensor<4x1000xf16>
// CHECK-NOT: tensor.empty
// CHECK: return
func.func @loss(%logits: tensor<4x1000xf16>, %targets: tensor<4xi64>) -> tensor<4x1000xf16> {
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      : (tensor<4x1000xf16>, tensor<4xi64>) -> (tensor<4xf32>, tensor<4xf32>)
  %0 = tok.cross_entropy_grad %loss, %logits, %targets, %logsumexp
      : (tensor<4xf32>, tensor<4x1000xf16>, tensor<4xi64>, tensor<4xf32>) -> tensor<4x1000xf16>
  return %0 : tensor<4x1000xf16>
}
