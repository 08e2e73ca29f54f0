// RUN: tokir-opt %s --tok-simplify --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_

shard.grid @g(shape = 4)

#rows    = #tok.sharding<@g, [[0], []]>
#columns = #tok.sharding<@g, [[], [0]]>
#whole   = #tok.sharding<@g, [[], []]>

// Each rank has two of the segments, and finds all their rows in its own shard.
// CHECK-LABEL: @there_and_back(
// CHECK: %[[SOURCES:[a-z0-9_]+]], %[[SLOTS:[a-z0-9_]+]], {{.*}} = tok.dispatch_plan {{.*}}segments = 2
// CHECK: %[[ROWS:.*]] = tok.unpad %{{[a-z0-9_]+}}, %[[SOURCES]], {{.*}}segments = 2
// CHECK: tok.combine %[[ROWS]], %[[SLOTS]], {{.*}}segments = 2
func.func @there_and_back(%x: tensor<?x8xf32> {tok.sharding = #rows},
                          %ids: tensor<?x2xi32> {tok.sharding = #rows})
    -> tensor<?x8xf32> {
  %plan:4 = tok.dispatch_plan %ids {num_experts = 3, segments = 8} : (tensor<?x2xi32>)
      -> (tensor<?xi32>, tensor<?x2xi32>, tensor<32xi32>, tensor<24xi32>)
  %rows = tok.embedding %x, %plan#0 {pad_id = -1}
      : (tensor<?x8xf32>, tensor<?xi32>) -> tensor<?x8xf32>
  %sums = tok.codebook_sum %rows, %plan#1
      : (tensor<?x8xf32>, tensor<?x2xi32>) -> tensor<?x8xf32>
  return %sums : tensor<?x8xf32>
}

// The rows stay with their experts, and only the tokens' sums travel.
// CHECK-LABEL: @split_rows(
// CHECK: %[[PARTIAL:.*]] = tok.combine %arg0, {{.*}} : (tensor<16x8xf32>
// CHECK: shard.all_reduce %[[PARTIAL]]
func.func @split_rows(%rows: tensor<64x8xf32> {tok.sharding = #rows},
                      %slots: tensor<8x8xi32>, %weights: tensor<8x8xf32>)
    -> (tensor<8x8xf32> {tok.sharding = #whole}) {
  %0 = tok.combine %rows, %slots, %weights
      : (tensor<64x8xf32>, tensor<8x8xi32>, tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}

// CHECK-LABEL: @split_columns(
// CHECK: %{{[a-z0-9_]+}}, %[[PARTIAL:.*]] = tok.combine_grad {{.*}} -> (tensor<8x16xf32>,
// CHECK: shard.all_reduce %[[PARTIAL]]
func.func @split_columns(%grad: tensor<4x64xf32> {tok.sharding = #columns},
                         %rows: tensor<8x64xf32> {tok.sharding = #columns},
                         %slots: tensor<4x2xi32>, %weights: tensor<4x2xf32>)
    -> (tensor<8x64xf32>, tensor<4x2xf32>) {
  %0:2 = tok.combine_grad %grad, %rows, %slots, %weights
      : (tensor<4x64xf32>, tensor<8x64xf32>, tensor<4x2xi32>, tensor<4x2xf32>)
      -> (tensor<8x64xf32>, tensor<4x2xf32>)
  return %0#0, %0#1 : tensor<8x64xf32>, tensor<4x2xf32>
}
