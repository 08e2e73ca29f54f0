// RUN: tokir-opt %s --tok-shard --tok-declare-entries --canonicalize --tok-read-tables-in-place | FileCheck %s

shard.grid @grid(shape = 2)
#rows = #tok.sharding<@grid, [[0], []]>
#columns = #tok.sharding<@grid, [[], [0]]>

// The lookup ends with the rows that the shard really has.
// CHECK-LABEL: padded(%arg0: tensor<?x?xf32>,
// CHECK-SAME: name = "", table = true, type = tensor<7x4xf32>
// CHECK: %[[ROWS:.*]] = tensor.dim %arg0, %c0
// CHECK: arith.minsi {{.*}}%[[ROWS]]
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<3x4xf32>)
// CHECK: tensor.extract %arg0
func.func @padded(%table: tensor<7x4xf32> {tok.sharding = #rows}, %ids: tensor<3xi32>) -> tensor<3x4xf32> {
  %0 = tok.embedding %table, %ids : (tensor<7x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: columns(%arg0: tensor<7x?xf32>,
// CHECK-NOT: tensor.dim
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<3x2xf32>)
func.func @columns(%table: tensor<7x4xf32> {tok.sharding = #columns}, %ids: tensor<3xi32>) -> tensor<3x4xf32> {
  %0 = tok.embedding %table, %ids : (tensor<7x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: also_returned(%arg0: tensor<4x4xf32>
// CHECK: tok.embedding
func.func @also_returned(%table: tensor<7x4xf32> {tok.sharding = #rows}, %ids: tensor<3xi32>)
    -> (tensor<3x4xf32>, tensor<7x4xf32>) {
  %0 = tok.embedding %table, %ids : (tensor<7x4xf32>, tensor<3xi32>) -> tensor<3x4xf32>
  return %0, %table : tensor<3x4xf32>, tensor<7x4xf32>
}
