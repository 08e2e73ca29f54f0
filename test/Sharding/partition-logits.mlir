// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_
// A partitioned function is not split again.
// RUN: tokir-opt %s --tok-shard -o %t
// RUN: tokir-opt %t --tok-simplify --tok-shard | diff %t -

shard.grid @g(shape = 8)

#columns = #tok.sharding<@g, [[], [0]]>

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
// CHECK: shard.all_gather {{.*}} : tensor<2x3xi64> -> tensor<16x3xi64>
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

// CHECK-LABEL: @loss_by_vocabulary(
// CHECK: tok.cross_entropy {{.*}} {vocab_size = 101 : i64} {{.*}} -> (tensor<6xf32>, tensor<6xf32>, tensor<6xf32>)
// CHECK: shard.all_gather {{.*}} : tensor<6x3xf32> -> tensor<48x3xf32>
// CHECK: tok.cross_entropy_grad {{.*}} {vocab_size = 101 : i64} {{.*}} -> tensor<6x13xf16>
func.func @loss_by_vocabulary(%logits: tensor<6x101xf16> {tok.sharding = #columns},
                              %targets: tensor<6xi64>, %grad: tensor<6xf32>)
    -> (tensor<6xf32>, tensor<6x101xf16>) {
  %loss, %logsumexp = tok.cross_entropy %logits, %targets
      : (tensor<6x101xf16>, tensor<6xi64>) -> (tensor<6xf32>, tensor<6xf32>)
  %0 = tok.cross_entropy_grad %grad, %logits, %targets, %logsumexp
      : (tensor<6xf32>, tensor<6x101xf16>, tensor<6xi64>, tensor<6xf32>) -> tensor<6x101xf16>
  return %loss, %0 : tensor<6xf32>, tensor<6x101xf16>
}
