// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_

shard.grid @g(shape = 4)

#rows    = #tok.sharding<@g, [[0], []]>
#columns = #tok.sharding<@g, [[], [0]]>
#whole   = #tok.sharding<@g, [[], []]>
#split   = #tok.sharding<@g, [[0]]>

// The padding row stays global, as the ids do.
// CHECK-LABEL: @gradient_by_rows(
// CHECK: tok.embedding_grad %arg0, %arg1, %{{.*}} {padding_idx = -1 : i64, vocab_size = 101 : i64}
// CHECK-SAME: -> tensor<26x8xf32>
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
// CHECK: tok.embedding_sparse_grad {{.*}} -> (tensor<?xi64>, tensor<?x2xf32>)
func.func @sparse_gradient_by_columns(%grad: tensor<6x8xf32> {tok.sharding = #columns},
                                      %ids: tensor<6xi32>) -> tensor<?x8xf32> {
  %rows, %values = tok.embedding_sparse_grad %grad, %ids {vocab_size = 9}
      : (tensor<6x8xf32>, tensor<6xi32>) -> (tensor<?xi64>, tensor<?x8xf32>)
  return %values : tensor<?x8xf32>
}

// CHECK-LABEL: @infinity_norm_by_columns(
// CHECK: %[[NORMS:.*]] = shard.all_reduce {{.*}} reduction = max {{.*}} -> tensor<6xf32>
// CHECK: tok.embedding_renorm %arg0, %arg1, %{{.*}} : (tensor<9x2xf16>, tensor<6xi32>, tensor<6xf32>)
func.func @infinity_norm_by_columns(%table: tensor<9x8xf16> {tok.sharding = #columns},
                                    %ids: tensor<6xi32>) -> tensor<9x8xf16> {
  %0 = tok.embedding_renorm %table, %ids {max_norm = 1.0, norm_type = 0x7FF0000000000000 : f64}
      : (tensor<9x8xf16>, tensor<6xi32>) -> tensor<9x8xf16>
  return %0 : tensor<9x8xf16>
}

// CHECK-LABEL: @loss_by_vocabulary(
// CHECK: tok.cross_entropy {{.*}} {vocab_size = 101 : i64} {{.*}} -> (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>)
// CHECK: shard.all_gather {{.*}} : tensor<6x3xf32> -> tensor<6x12xf32>
// CHECK: tok.cross_entropy_grad {{.*}} {vocab_size = 101 : i64} {{.*}} -> tensor<6x26xf16>
func.func @loss_by_vocabulary(%logits: tensor<6x101xf16> {tok.sharding = #columns},
                              %targets: tensor<6xi64>, %grad: tensor<6xf32>)
    -> (tensor<6xf32>, tensor<6x101xf16>) {
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      : (tensor<6x101xf16>, tensor<6xi64>) -> (tensor<6xf32>, tensor<6xf32>)
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp
      : (tensor<6xf32>, tensor<6x101xf16>, tensor<6xi64>, tensor<6xf32>) -> tensor<6x101xf16>
  return %loss, %0 : tensor<6xf32>, tensor<6x101xf16>
}
