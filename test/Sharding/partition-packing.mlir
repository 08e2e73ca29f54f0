// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_
// A partitioned function is not split again.
// RUN: tokir-opt %s --tok-shard -o %t
// RUN: tokir-opt %t --tok-simplify --tok-shard | diff %t -

shard.grid @g(shape = 8)

#rows    = #tok.sharding<@g, [[0], []]>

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
