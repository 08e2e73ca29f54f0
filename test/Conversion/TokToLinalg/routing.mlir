// RUN: tokir-opt %s --tok-to-linalg --canonicalize | FileCheck %s --implicit-check-not='= tok.'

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

// CHECK-LABEL: @router_gradient(
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
func.func @router_gradient(%grad: tensor<4x2xf32>, %logits: tensor<4x8xf32>, %ids: tensor<4x2xi32>)
    -> tensor<4x8xf32> {
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2}
      : (tensor<4x2xf32>, tensor<4x8xf32>, tensor<4x2xi32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
