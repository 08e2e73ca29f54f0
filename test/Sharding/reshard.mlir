// RUN: tokir-opt %s --tok-shard-partition | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_

shard.grid @g(shape = 2x4x1)

// CHECK-LABEL: @slice(
// CHECK: shard.all_slice {{.*}} -> tensor<4x8xf32>
// CHECK: shard.all_slice {{.*}} -> tensor<4x2xf32>
func.func @slice(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0], [1]]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @gather_two_axes_at_once(
// CHECK: shard.all_gather {{.*}} grid_axes = [1, 0] {{.*}} -> tensor<8x8xf32>
func.func @gather_two_axes_at_once(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[1, 0], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], []]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @exchange(
// CHECK: shard.all_to_all {{.*}} : tensor<2x8xf32> -> tensor<8x2xf32>
func.func @exchange(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[1], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], [1]]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @scatter(
// CHECK: shard.reduce_scatter {{.*}} -> tensor<2x8xf32>
func.func @scatter(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], []], partial = [1]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[1], []]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @shrink_before_reducing(
// CHECK: shard.all_slice {{.*}} -> tensor<4x8xf32>
// CHECK: shard.all_reduce {{.*}} -> tensor<4x8xf32>
func.func @shrink_before_reducing(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], []], partial = [1]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @reduce_before_growing(
// CHECK: shard.all_reduce {{.*}} -> tensor<4x8xf32>
// CHECK: shard.all_gather {{.*}} -> tensor<8x8xf32>
func.func @reduce_before_growing(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []], partial = [1]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], []]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @shrink_before_growing(
// CHECK: shard.all_slice {{.*}} -> tensor<4x2xf32>
// CHECK: shard.all_gather {{.*}} -> tensor<8x2xf32>
func.func @shrink_before_growing(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], [1]]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @drop_an_inner_axis(
// CHECK: shard.all_gather {{.*}} grid_axes = [1] {{.*}} -> tensor<4x8xf32>
func.func @drop_an_inner_axis(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0, 1], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>}) {
  return %x : tensor<8x8xf32>
}

// Halves of 3 rows are not made of four eighths of 1 row.
// CHECK-LABEL: @shards_that_do_not_nest(
// CHECK: shard.all_gather {{.*}} grid_axes = [0, 1] {{.*}} -> tensor<8x8xf32>
// CHECK: tensor.extract_slice {{.*}} to tensor<5x8xf32>
// CHECK: tensor.pad
// CHECK: shard.all_slice {{.*}} : tensor<6x8xf32> -> tensor<3x8xf32>
func.func @shards_that_do_not_nest(
    %x: tensor<5x8xf32> {tok.sharding = #tok.sharding<@g, [[0, 1], []]>})
    -> (tensor<5x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>}) {
  return %x : tensor<5x8xf32>
}

// CHECK-LABEL: @uneven_exchange(
// CHECK: tensor.pad
// CHECK: shard.all_to_all {{.*}} : tensor<2x8xf32> -> tensor<8x2xf32>
// CHECK: tensor.extract_slice {{.*}} to tensor<5x2xf32>
func.func @uneven_exchange(
    %x: tensor<5x7xf32> {tok.sharding = #tok.sharding<@g, [[1], []]>})
    -> (tensor<5x7xf32> {tok.sharding = #tok.sharding<@g, [[], [1]]>}) {
  return %x : tensor<5x7xf32>
}

// CHECK-LABEL: @an_axis_of_one_rank(
// CHECK: return %arg0
func.func @an_axis_of_one_rank(
    %x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[2], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], [2]]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK-LABEL: @nothing_to_send(
// CHECK: tensor.empty() : tensor<0x2xf32>
func.func @nothing_to_send(
    %x: tensor<0x7xf32> {tok.sharding = #tok.sharding<@g, [[1], []]>})
    -> (tensor<0x7xf32> {tok.sharding = #tok.sharding<@g, [[], [1]]>}) {
  return %x : tensor<0x7xf32>
}
