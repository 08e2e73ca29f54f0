// RUN: tokir-opt %s --tok-simplify --split-input-file --verify-diagnostics | FileCheck %s

!tokens = tensor<3xf32>
!logits = tensor<3x8xf32>

// CHECK-LABEL: @remainder(
// CHECK: %{{.*}}, %[[SUM:.*]], %[[REMAINDER:.*]] = tok.cross_entropy %arg0, %arg1 {vocab_size = 7 : i64}
// CHECK: tok.cross_entropy_grad %arg2, %arg0, %arg1, %[[SUM]], %[[REMAINDER]], %arg3 {
// CHECK: tok.cross_entropy_grad %arg2, %arg0, %arg1, %arg2 :
func.func @remainder(%logits: !logits, %targets: tensor<3xi32>, %grad: !tokens, %offset: index)
    -> (!logits, !logits) {
  %loss, %sum = tok.cross_entropy %logits, %targets {vocab_size = 7}
      : (!logits, tensor<3xi32>) -> (!tokens, !tokens)
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %sum, %offset {vocab_size = 7}
      : (!tokens, !logits, tensor<3xi32>, !tokens, index) -> !logits
  %1 = tok.cross_entropy_grad %grad, %logits, %targets, %grad
      : (!tokens, !logits, tensor<3xi32>, !tokens) -> !logits
  return %0, %1 : !logits, !logits
}

// -----

// CHECK-LABEL: @dynamic_length(
// CHECK: %[[LENGTH:.*]] = tensor.dim %arg1
// CHECK: arith.cmpi eq, %[[LENGTH]], %c3
// CHECK: cf.assert %{{.*}}, "'tok.key_bias' op expects rows as long as those of its plan's mask"
func.func @dynamic_length(%mask: tensor<2x3xi1>, %other: tensor<2x?xi1>) -> tensor<6xf32> {
  %plan:4 = tok.unpad_plan %mask
      : (tensor<2x3xi1>) -> (tensor<6xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  %0 = tok.key_bias %other, %plan#0 : (tensor<2x?xi1>, tensor<6xi32>) -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// -----

func.func @longer_rows(%mask: tensor<2x3xi1>, %x: tensor<2x4xf32>) -> tensor<6xf32> {
  // expected-note @below {{the plan is for a 'tensor<2x3xi1>'}}
  %plan:4 = tok.unpad_plan %mask
      : (tensor<2x3xi1>) -> (tensor<6xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  // expected-error @below {{'tok.unpad' op expects rows as long as those of its plan's mask}}
  %0 = tok.unpad %x, %plan#0 : (tensor<2x4xf32>, tensor<6xi32>) -> tensor<6xf32>
  return %0 : tensor<6xf32>
}

// -----

func.func @shorter_rows(%mask: tensor<2x3xi1>, %packed: tensor<6xf32>) -> tensor<2x2xf32> {
  // expected-note @below {{the plan is for a 'tensor<2x3xi1>'}}
  %plan:4 = tok.unpad_plan %mask
      : (tensor<2x3xi1>) -> (tensor<6xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  %wide = arith.extsi %plan#0 : tensor<6xi32> to tensor<6xi64>
  // expected-error @below {{'tok.pad' op expects rows as long as those of its plan's mask}}
  %0 = tok.pad %packed, %wide : (tensor<6xf32>, tensor<6xi64>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
