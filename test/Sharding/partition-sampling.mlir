// RUN: tokir-opt %s --tok-shard | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_

shard.grid @g(shape = 8)

#columns = #tok.sharding<@g, [[], [0]]>
!logits = tensor<2x80000xf32>
!seeds = tensor<2xi64>

// CHECK-LABEL: @edits(
// CHECK: tok.penalize %arg0, {{.*}} shard(%{{.*}}) {vocab_size = 80000 : i64} : (tensor<2x10000xf32>,
func.func @edits(%logits: !logits {tok.sharding = #columns}, %ids: tensor<2x3xi32>, %factor: tensor<f32>) -> !logits {
  %0 = tok.penalize %logits, %ids, %ids repetition(%factor)
      : (!logits, tensor<2x3xi32>, tensor<2x3xi32>, tensor<f32>) -> !logits
  return %0 : !logits
}

// CHECK-LABEL: @nucleus(
// CHECK: tok.sample_records {{.*}} -> tensor<2x64xi64>
// CHECK: shard.all_gather
// CHECK: tok.mass_ahead {{.*}} -> tensor<2x512x2xi64>
// CHECK: shard.all_reduce
func.func @nucleus(%logits: !logits {tok.sharding = #columns}, %seeds: !seeds, %p: tensor<f32>) -> tensor<2xi32> {
  %0 = tok.sample %logits, %seeds, %seeds top_p(%p) : (!logits, !seeds, !seeds, tensor<f32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// No row can turn this top-k off, so the best columns are all that it takes.
// CHECK-LABEL: @constant_top_k(
// CHECK-NOT: tok.sample_records
// CHECK: shard.all_gather {{.*}} tensor<2x50xi64>
func.func @constant_top_k(%logits: !logits {tok.sharding = #columns}, %seeds: !seeds, %p: tensor<f32>) -> tensor<2xi32> {
  %k = arith.constant dense<50> : tensor<i32>
  %0 = tok.sample %logits, %seeds, %seeds top_k(%k) top_p(%p)
      : (!logits, !seeds, !seeds, tensor<i32>, tensor<f32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}
