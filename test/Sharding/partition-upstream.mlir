// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s --implicit-check-not=shard.all_ --implicit-check-not=shard.reduce_

shard.grid @g(shape = 4)

#rows    = #tok.sharding<@g, [[0], []]>
#columns = #tok.sharding<@g, [[], [0]]>
#whole   = #tok.sharding<@g, [[], []]>
#split   = #tok.sharding<@g, [[0]]>
#each    = affine_map<(i) -> (i)>

// CHECK-LABEL: @contraction(
// CHECK: linalg.matmul ins(%arg0, %arg1 : tensor<2x16xf32>, tensor<16x3xf32>)
// CHECK: shard.all_reduce {{.*}} -> tensor<2x3xf32>
func.func @contraction(%x: tensor<2x64xf32> {tok.sharding = #columns}, %w: tensor<64x3xf32>)
    -> tensor<2x3xf32> {
  %zeros = arith.constant dense<0.0> : tensor<2x3xf32>
  %0 = linalg.matmul ins(%x, %w : tensor<2x64xf32>, tensor<64x3xf32>)
      outs(%zeros : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}

// The padding is selected away, not multiplied by zero.
// CHECK-LABEL: @uneven_maximum(
// CHECK: linalg.generic
// CHECK: %[[IS_REAL:.*]] = arith.cmpi slt
// CHECK: %[[LOWEST:.*]] = arith.constant 0xFF800000 : f32
// CHECK: arith.select %[[IS_REAL]], %in, %[[LOWEST]]
// CHECK: shard.all_reduce {{.*}} reduction = max
func.func @uneven_maximum(%x: tensor<2x999xf32> {tok.sharding = #columns}, %init: tensor<2xf32>)
    -> tensor<2xf32> {
  %0 = linalg.reduce { arith.maximumf } ins(%x : tensor<2x999xf32>) outs(%init : tensor<2xf32>)
      dimensions = [1]
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @softmax(
// CHECK: linalg.softmax {{.*}} -> tensor<2x9xf32>
func.func @softmax(%x: tensor<7x9xf32> {tok.sharding = #rows}) -> tensor<7x9xf32> {
  %e = tensor.empty() : tensor<7x9xf32>
  %0 = linalg.softmax dimension(1) ins(%x : tensor<7x9xf32>) outs(%e : tensor<7x9xf32>)
      -> tensor<7x9xf32>
  return %0 : tensor<7x9xf32>
}

// CHECK-LABEL: @global_index(
// CHECK: %[[OFFSET:.*]] = arith.muli
// CHECK: %[[LOCAL:.*]] = linalg.index 0
// CHECK: %[[GLOBAL:.*]] = arith.addi %[[LOCAL]], %[[OFFSET]]
// CHECK: arith.index_cast %[[GLOBAL]]
func.func @global_index() -> (tensor<8xi32> {tok.sharding = #split}) {
  %e = tensor.empty() : tensor<8xi32>
  %0 = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]}
      outs(%e : tensor<8xi32>) {
  ^bb0(%out: i32):
    %i = linalg.index 0 : index
    %n = arith.index_cast %i : index to i32
    linalg.yield %n : i32
  } -> tensor<8xi32>
  return %0 : tensor<8xi32>
}

// CHECK-LABEL: @padding_is_not_an_index(
// CHECK: scf.if
// CHECK: tensor.extract %arg0
func.func @padding_is_not_an_index(%table: tensor<3xf32>, %at: tensor<7xi64> {tok.sharding = #split})
    -> tensor<7xf32> {
  %e = tensor.empty() : tensor<7xf32>
  %0 = linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%at : tensor<7xi64>) outs(%e : tensor<7xf32>) {
  ^bb0(%n: i64, %out: f32):
    %i = arith.index_cast %n : i64 to index
    %v = tensor.extract %table[%i] : tensor<3xf32>
    linalg.yield %v : f32
  } -> tensor<7xf32>
  return %0 : tensor<7xf32>
}

// CHECK-LABEL: @padding_is_not_a_divisor(
// CHECK: linalg.generic {{.*}} ins(%arg0 :
// CHECK: %[[SAFE:.*]] = linalg.generic {{.*}} ins(%arg1 :
// CHECK: arith.divsi %{{.*}}, %[[SAFE]]
func.func @padding_is_not_a_divisor(%x: tensor<7xi32> {tok.sharding = #split}, %y: tensor<7xi32>)
    -> tensor<7xi32> {
  %0 = arith.divsi %x, %y : tensor<7xi32>
  return %0 : tensor<7xi32>
}

// Only the row's owner adds to the sum.
// CHECK-LABEL: @one_row_of_a_split_sequence(
// CHECK: tensor.extract_slice %arg0{{.*}} : tensor<256x16xf32> to tensor<16xf32>
// CHECK: shard.all_reduce {{.*}} -> tensor<16xf32>
func.func @one_row_of_a_split_sequence(%x: tensor<1024x16xf32> {tok.sharding = #rows}, %at: index)
    -> tensor<16xf32> {
  %0 = tensor.extract_slice %x[%at, 0] [1, 16] [1, 1] : tensor<1024x16xf32> to tensor<16xf32>
  return %0 : tensor<16xf32>
}

// CHECK-LABEL: @sizes_are_global(
// CHECK-SAME: %arg1: index) -> index
// CHECK-NEXT: return %arg1
func.func @sizes_are_global(%x: tensor<?xf32> {tok.sharding = #split}) -> index {
  %c0 = arith.constant 0 : index
  %0 = tensor.dim %x, %c0 : tensor<?xf32>
  return %0 : index
}

// 7 and 8 have shards of one length, so only the global sizes can tell.
// CHECK-LABEL: @sizes_must_agree(
// CHECK: %[[SAME:.*]] = arith.cmpi eq, %arg3, %arg2
// CHECK: cf.assert %[[SAME]], "'arith.addf' op expects its operands' sizes to agree"
func.func @sizes_must_agree(%x: tensor<?xf32> {tok.sharding = #split}, %y: tensor<?xf32>)
    -> tensor<?xf32> {
  %0 = arith.addf %x, %y : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// A loop carries the global size beside the shard.
// CHECK-LABEL: @loop(
// CHECK: scf.for {{.*}} iter_args(%{{.*}} = %arg0, %{{.*}} = %arg2) -> (tensor<?xf32>, index)
func.func @loop(%x: tensor<?xf32> {tok.sharding = #split}, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%y = %x) -> tensor<?xf32> {
    %next = math.exp %y : tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %0 : tensor<?xf32>
}

// All ranks read the same flag, so all of them reach the collective or none.
// CHECK-LABEL: @branch_on_split_data(
// CHECK: %[[FLAGS:.*]] = shard.all_gather %arg0
// CHECK: %[[FLAG:.*]] = tensor.extract %[[FLAGS]]
// CHECK: scf.if %[[FLAG]]
// CHECK: shard.all_reduce
// CHECK: else
func.func @branch_on_split_data(
    %flags: tensor<4xi1> {tok.sharding = #split}, %table: tensor<8x4xf32> {tok.sharding = #rows},
    %ids: tensor<2xi32>, %other: tensor<2x4xf32>) -> tensor<2x4xf32> {
  %c1 = arith.constant 1 : index
  // expected-remark @+1 {{gathering operand 0 of tensor.extract}}
  %flag = tensor.extract %flags[%c1] : tensor<4xi1>
  %0 = scf.if %flag -> tensor<2x4xf32> {
    %rows = tok.embedding %table, %ids : (tensor<8x4xf32>, tensor<2xi32>) -> tensor<2x4xf32>
    %1 = math.exp %rows : tensor<2x4xf32>
    scf.yield %1 : tensor<2x4xf32>
  } else {
    scf.yield %other : tensor<2x4xf32>
  }
  return %0 : tensor<2x4xf32>
}
