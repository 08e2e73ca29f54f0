// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_
// A partitioned function is not split again.
// RUN: tokir-opt %s --tok-shard -o %t
// RUN: tokir-opt %t --tok-simplify --tok-shard | diff %t -

shard.grid @g(shape = 8)

#rows    = #tok.sharding<@g, [[0], []]>

// CHECK-LABEL: @router(
// CHECK: tok.grouped_topk %arg0, %arg1 {{.*}} -> (tensor<?x2xf32>, tensor<?x2xi32>)
func.func @router(%logits: tensor<?x8xf32> {tok.sharding = #rows}, %bias: tensor<8xf32>)
    -> tensor<?x2xi32> {
  %0:2 = tok.grouped_topk %logits, %bias {top_k = 2}
      : (tensor<?x8xf32>, tensor<8xf32>) -> (tensor<?x2xf32>, tensor<?x2xi32>)
  return %0#1 : tensor<?x2xi32>
}
