// RUN: tokir-opt %s --tok-to-linalg --canonicalize | FileCheck %s --implicit-check-not=tok.

// The table is written once, by a gather over the sorted ids.
// CHECK-LABEL: @table_gradient(
// CHECK-NOT: linalg.fill {{.*}}x8xf32>
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<1000x8xf32>)
// CHECK: scf.for
// CHECK: tensor.extract %arg0
func.func @table_gradient(%grad: tensor<64x8xbf16>, %ids: tensor<64x2xi32>) -> tensor<1000x8xf32> {
  %0 = tok.codebook_sum_grad %grad, %ids : (tensor<64x8xbf16>, tensor<64x2xi32>) -> tensor<1000x8xf32>
  return %0 : tensor<1000x8xf32>
}

// No tensor grows with the vocabulary.
// CHECK-LABEL: @sparse_gradient(
// CHECK-NOT: tensor<{{[0-9][0-9][0-9][0-9]}}
// CHECK: return
func.func @sparse_gradient(%grad: tensor<64x8xf32>, %ids: tensor<64xi64>) -> tensor<64x8xf32> {
  %rows, %values = tok.embedding_sparse_grad %grad, %ids {vocab_size = 1000000}
      : (tensor<64x8xf32>, tensor<64xi64>) -> (tensor<64xi64>, tensor<64x8xf32>)
  return %values : tensor<64x8xf32>
}

// The table is updated, and not built anew.
// CHECK-LABEL: @renorm(
// CHECK-NOT: tensor.empty() : tensor<1000x8xf32>
// CHECK: scf.for {{.*}} iter_args(%{{.*}} = %arg0)
// CHECK: math.sqrt
// CHECK: tensor.insert {{.*}} : tensor<1000x8xf32>
func.func @renorm(%table: tensor<1000x8xf32>, %ids: tensor<64xi32>) -> tensor<1000x8xf32> {
  %0 = tok.embedding_renorm %table, %ids {max_norm = 1.0}
      : (tensor<1000x8xf32>, tensor<64xi32>) -> tensor<1000x8xf32>
  return %0 : tensor<1000x8xf32>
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

// CHECK-LABEL: @router_gradient(
// CHECK: linalg.generic
// CHECK-NOT: linalg.generic
func.func @router_gradient(%grad: tensor<4x2xf32>, %logits: tensor<4x8xf32>, %ids: tensor<4x2xi32>)
    -> tensor<4x8xf32> {
  %0 = tok.grouped_topk_grad %grad, %logits, %ids {top_k = 2}
      : (tensor<4x2xf32>, tensor<4x8xf32>, tensor<4x2xi32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
