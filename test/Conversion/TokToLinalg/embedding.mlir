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
