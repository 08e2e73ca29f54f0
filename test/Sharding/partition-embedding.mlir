// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_
// A partitioned function is not split again.
// RUN: tokir-opt %s --tok-shard -o %t
// RUN: tokir-opt %t --tok-simplify --tok-shard | diff %t -

shard.grid @g(shape = 8)

#rows    = #tok.sharding<@g, [[0], []]>
#columns = #tok.sharding<@g, [[], [0]]>
#whole   = #tok.sharding<@g, [[], []]>
#split   = #tok.sharding<@g, [[0]]>

// CHECK-LABEL: @table_by_rows(
// CHECK-SAME: %arg0: tensor<6283x16xf32> {tok.global_type = tensor<50257x16xf32>
// CHECK-SAME: attributes {tok.partitioned}
// CHECK-DAG: %[[RANK:.*]] = shard.process_multi_index on @g axes = [0]
// CHECK-DAG: %[[LENGTH:.*]] = arith.constant 6283 : index
// CHECK: %[[OFFSET:.*]] = arith.muli %[[RANK]], %[[LENGTH]]
// CHECK: %[[ROWS:.*]] = tok.embedding %arg0, %arg1, %[[OFFSET]] {vocab_size = 50257 : i64}
// CHECK: shard.all_reduce %[[ROWS]] on @g grid_axes = [0]
func.func @table_by_rows(%table: tensor<50257x16xf32> {tok.sharding = #rows},
                         %ids: tensor<4xi32>) -> tensor<4x16xf32> {
  %0 = tok.embedding %table, %ids : (tensor<50257x16xf32>, tensor<4xi32>) -> tensor<4x16xf32>
  return %0 : tensor<4x16xf32>
}

// The function receives the global number of rows, and hands it to the op.
// CHECK-LABEL: @dynamic_table(
// CHECK-SAME: %arg2: index)
// CHECK: tok.codebook_sum %arg0, %arg1, %arg2, %{{[0-9]+}}
// CHECK: shard.all_reduce
func.func @dynamic_table(%table: tensor<?x16xf32> {tok.sharding = #rows},
                         %ids: tensor<4x2xi32>) -> tensor<4x16xf32> {
  %0 = tok.codebook_sum %table, %ids : (tensor<?x16xf32>, tensor<4x2xi32>) -> tensor<4x16xf32>
  return %0 : tensor<4x16xf32>
}

// CHECK-LABEL: @table_by_columns(
// CHECK: %[[ROWS:.*]] = tok.embedding %arg0, %arg1 : {{.*}} -> tensor<4x2xf32>
// CHECK: shard.all_gather %[[ROWS]]
func.func @table_by_columns(%table: tensor<9x16xf32> {tok.sharding = #columns},
                            %ids: tensor<4xi32>) -> (tensor<4x16xf32> {tok.sharding = #whole}) {
  %0 = tok.embedding %table, %ids : (tensor<9x16xf32>, tensor<4xi32>) -> tensor<4x16xf32>
  return %0 : tensor<4x16xf32>
}

// CHECK-LABEL: @ids_and_rows_on_one_axis(
// CHECK: shard.all_gather %arg1 {{.*}} -> tensor<32xi32>
// CHECK: tok.embedding %arg0
// CHECK: shard.reduce_scatter {{.*}} -> tensor<4x16xf32>
func.func @ids_and_rows_on_one_axis(%table: tensor<64x16xf32> {tok.sharding = #rows},
                                    %ids: tensor<32xi32> {tok.sharding = #split})
    -> (tensor<32x16xf32> {tok.sharding = #rows}) {
  %0 = tok.embedding %table, %ids : (tensor<64x16xf32>, tensor<32xi32>) -> tensor<32x16xf32>
  return %0 : tensor<32x16xf32>
}

// The padding of the ids must not be reported as bad data.
// CHECK-LABEL: @uneven_ids(
// CHECK: %[[IDS:.*]] = linalg.generic {{.*}} ins(%arg1 :
// CHECK: arith.select
// CHECK: tok.embedding %arg0, %[[IDS]]
func.func @uneven_ids(%table: tensor<9x16xf32> {tok.sharding = #whole},
                      %ids: tensor<11xi32> {tok.sharding = #split}) -> tensor<11x16xf32> {
  %0 = tok.embedding %table, %ids : (tensor<9x16xf32>, tensor<11xi32>) -> tensor<11x16xf32>
  return %0 : tensor<11x16xf32>
}

// The padding row stays global, as the ids do.
// CHECK-LABEL: @gradient_by_rows(
// CHECK: tok.embedding_grad %arg0, %arg1, %{{.*}} {padding_idx = -1 : i64, vocab_size = 101 : i64}
// CHECK-SAME: -> tensor<13x8xf32>
func.func @gradient_by_rows(%grad: tensor<6x8xf32>, %ids: tensor<6xi32>)
    -> (tensor<101x8xf32> {tok.sharding = #rows}) {
  %0 = tok.embedding_grad %grad, %ids {padding_idx = -1}
      : (tensor<6x8xf32>, tensor<6xi32>) -> tensor<101x8xf32>
  return %0 : tensor<101x8xf32>
}

// The op takes its own rows, all the rows, and its offset.
// CHECK-LABEL: @dynamic_rows(
// CHECK: %[[SHARD:.*]] = tok.codebook_sum_grad %arg0, %arg1, %{{[0-9]+}}, %arg2, %{{[0-9]+}} :
// CHECK: return %[[SHARD]], %arg2
func.func @dynamic_rows(%grad: tensor<6x8xf32>, %ids: tensor<6x2xi32>, %rows: index)
    -> (tensor<?x8xf32> {tok.sharding = #rows}) {
  %0 = tok.codebook_sum_grad %grad, %ids, %rows
      : (tensor<6x8xf32>, tensor<6x2xi32>, index) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: @counts_of_a_split_batch(
// CHECK: tok.embedding_grad {{.*}} -> tensor<5x64xf32>
// CHECK: %[[IDS:.*]] = shard.all_gather %arg1
// CHECK: tok.embedding_grad %{{.*}}, %[[IDS]] {{.*}} -> tensor<5x1xf32>
// CHECK: arith.divf
// CHECK: shard.all_reduce {{.*}} -> tensor<5x64xbf16>
func.func @counts_of_a_split_batch(%grad: tensor<4096x64xbf16> {tok.sharding = #rows},
                                   %ids: tensor<4096xi32> {tok.sharding = #split})
    -> (tensor<5x64xbf16> {tok.sharding = #whole}) {
  %0 = tok.embedding_grad %grad, %ids {scale_grad_by_freq = true}
      : (tensor<4096x64xbf16>, tensor<4096xi32>) -> tensor<5x64xbf16>
  return %0 : tensor<5x64xbf16>
}

// CHECK-LABEL: @sparse_gradient_by_columns(
// CHECK: tok.embedding_sparse_grad {{.*}} -> (tensor<?xi64>, tensor<?x1xf32>)
func.func @sparse_gradient_by_columns(%grad: tensor<6x8xf32> {tok.sharding = #columns},
                                      %ids: tensor<6xi32>) -> tensor<?x8xf32> {
  %rows, %values = tok.embedding_sparse_grad %grad, %ids {vocab_size = 9}
      : (tensor<6x8xf32>, tensor<6xi32>) -> (tensor<?xi64>, tensor<?x8xf32>)
  return %values : tensor<?x8xf32>
}

// CHECK-LABEL: @infinity_norm_by_columns(
// CHECK: %[[NORMS:.*]] = shard.all_reduce {{.*}} reduction = max {{.*}} -> tensor<6xf32>
// CHECK: tok.embedding_renorm %arg0, %arg1, %{{.*}} : (tensor<9x1xf16>, tensor<6xi32>, tensor<6xf32>)
func.func @infinity_norm_by_columns(%table: tensor<9x8xf16> {tok.sharding = #columns},
                                    %ids: tensor<6xi32>) -> tensor<9x8xf16> {
  %0 = tok.embedding_renorm %table, %ids {max_norm = 1.0, norm_type = 0x7FF0000000000000 : f64}
      : (tensor<9x8xf16>, tensor<6xi32>) -> tensor<9x8xf16>
  return %0 : tensor<9x8xf16>
}
