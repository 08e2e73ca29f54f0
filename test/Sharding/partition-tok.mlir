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

// CHECK-LABEL: @masks(
// CHECK: %[[OFFSET:.*]] = arith.muli
// CHECK: tok.vocab_mask %arg0, %[[OFFSET]] {vocab_size = 90 : i64} : (tensor<2x13xf32>, index)
// CHECK: tok.token_mask %{{.*}}, %arg1, %[[OFFSET]] {vocab_size = 100 : i64}
func.func @masks(%logits: tensor<2x100xf32> {tok.sharding = #columns}, %bits: tensor<2x3xi32>)
    -> tensor<2x100xf32> {
  %0 = tok.vocab_mask %logits {vocab_size = 90} : (tensor<2x100xf32>) -> tensor<2x100xf32>
  %1 = tok.token_mask %0, %bits : (tensor<2x100xf32>, tensor<2x3xi32>) -> tensor<2x100xf32>
  return %1 : tensor<2x100xf32>
}

// CHECK-LABEL: @topk(
// CHECK: tok.topk %arg0, %{{.*}} {k = 3 : i64, vocab_size = 1001 : i64}
// CHECK: shard.all_gather {{.*}} : tensor<2x3xi64> -> tensor<2x24xi64>
// CHECK: tok.topk %{{.*}} {k = 3 : i64} : (tensor<2x24xf32>)
func.func @topk(%logits: tensor<2x1001xf32> {tok.sharding = #columns}) -> tensor<2x3xi32> {
  %0:2 = tok.topk %logits {k = 3} : (tensor<2x1001xf32>) -> (tensor<2x3xf32>, tensor<2x3xi32>)
  return %0#1 : tensor<2x3xi32>
}

// The candidates would take more bytes than the logits.
// CHECK-LABEL: @topk_wider_than_a_shard(
// CHECK: shard.all_gather %arg0
// CHECK: tok.topk %{{.*}} {k = 20 : i64} : (tensor<2x100xf32>)
func.func @topk_wider_than_a_shard(%logits: tensor<2x100xf32> {tok.sharding = #columns})
    -> tensor<2x20xi32> {
  %0:2 = tok.topk %logits {k = 20} : (tensor<2x100xf32>) -> (tensor<2x20xf32>, tensor<2x20xi32>)
  return %0#1 : tensor<2x20xi32>
}

// CHECK-LABEL: @router(
// CHECK: tok.grouped_topk %arg0, %arg1 {{.*}} -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @router(%logits: tensor<?x8xf32> {tok.sharding = #rows}, %bias: tensor<8xf32>)
    -> tensor<?x2xi32> {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2}
      : (tensor<?x8xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#1 : tensor<?x2xi32>
}

// CHECK-LABEL: @segments(
// CHECK: tok.unpad_plan %arg0, {{.*}} {segments = 2 : i64}
// CHECK-SAME: -> (tensor<10xi32>, tensor<6xi32>, tensor<4xi32>, tensor<i32>)
// CHECK: tok.unpad {{.*}} {segments = 2 : i64} {{.*}} -> tensor<10xf32>
// CHECK: tok.pad {{.*}} {segments = 2 : i64} {{.*}} -> tensor<4x5xf32>
// CHECK: tok.key_bias {{.*}} -> tensor<10xf32>
// CHECK: tok.pair_bias {{.*}} -> tensor<100xf32>
func.func @segments(%mask: tensor<32x5xi1> {tok.sharding = #rows}, %x: tensor<32x5xf32>)
    -> (tensor<32x5xf32>, tensor<80xf32>, tensor<800xf32>) {
  %plan:4 = tok.unpad_plan %mask {segments = 16}
      : (tensor<32x5xi1>) -> (tensor<80xi32>, tensor<48xi32>, tensor<32xi32>, tensor<i32>)
  %0 = tok.unpad %x, %plan#0 {segments = 16} : (tensor<32x5xf32>, tensor<80xi32>) -> tensor<80xf32>
  %1 = tok.pad %0, %plan#0 {segments = 16} : (tensor<80xf32>, tensor<80xi32>) -> tensor<32x5xf32>
  %2 = tok.key_bias %mask, %plan#0 {segments = 16}
      : (tensor<32x5xi1>, tensor<80xi32>) -> tensor<80xf32>
  %3 = tok.pair_bias %mask, %plan#0, %plan#1 {heads = 1, segments = 16}
      : (tensor<32x5xi1>, tensor<80xi32>, tensor<48xi32>) -> tensor<800xf32>
  return %1, %2, %3 : tensor<32x5xf32>, tensor<80xf32>, tensor<800xf32>
}

// CHECK-LABEL: @max_seqlen(
// CHECK: shard.all_reduce {{.*}} reduction = max {{.*}} -> tensor<i32>
func.func @max_seqlen(%mask: tensor<8x5xi1> {tok.sharding = #rows}) -> tensor<i32> {
  %plan:4 = tok.unpad_plan %mask {segments = 8}
      : (tensor<8x5xi1>) -> (tensor<40xi32>, tensor<16xi32>, tensor<8xi32>, tensor<i32>)
  return %plan#3 : tensor<i32>
}
