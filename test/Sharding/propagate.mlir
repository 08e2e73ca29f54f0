// RUN: tokir-opt %s --tok-shard-propagate | FileCheck %s
// A second run finds nothing to add.
// RUN: tokir-opt %s --tok-shard-propagate -o %t
// RUN: tokir-opt %t --tok-shard-propagate | diff %t -

shard.grid @g(shape = 2x4)

#rows    = #tok.sharding<@g, [[0], []]>
#columns = #tok.sharding<@g, [[], [1]]>
#tiles   = #tok.sharding<@g, [[0], [1]]>
#vocab   = #tok.sharding<@g, [[1], []]>
#whole   = #tok.sharding<@g, [[], []]>

// CHECK-LABEL: @forwards(
// CHECK-SAME: -> (tensor<8x8xf16> {tok.sharding = #tok.sharding<@g, {{\[}}[0], []]>})
// CHECK: math.exp {{.*}}tok.result_shardings = [#tok.sharding<@g, {{\[}}[0], []]>]
// CHECK: arith.truncf {{.*}}tok.result_shardings = [#tok.sharding<@g, {{\[}}[0], []]>]
func.func @forwards(%x: tensor<8x8xf32> {tok.sharding = #rows}) -> tensor<8x8xf16> {
  %0 = math.exp %x : tensor<8x8xf32>
  %1 = arith.truncf %0 : tensor<8x8xf32> to tensor<8x8xf16>
  return %1 : tensor<8x8xf16>
}

// CHECK-LABEL: @backwards(
// CHECK-SAME: %arg0: tensor<8x?xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[0], [1]]>}
func.func @backwards(%x: tensor<8x?xf32>) -> (tensor<8x?xf32> {tok.sharding = #tiles}) {
  %0 = math.exp %x : tensor<8x?xf32>
  return %0 : tensor<8x?xf32>
}

// Forwards from %x to %0, backwards to %y, and forwards again to %1.
// CHECK-LABEL: @fixed_point(
// CHECK-SAME: %arg1: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[0], []]>}
// CHECK: math.exp {{.*}}<@g, {{\[}}[0], []]>
func.func @fixed_point(%x: tensor<8x8xf32> {tok.sharding = #rows}, %y: tensor<8x8xf32>)
    -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %1 = math.exp %y : tensor<8x8xf32>
  %0 = arith.mulf %x, %y : tensor<8x8xf32>
  return %0, %1 : tensor<8x8xf32>, tensor<8x8xf32>
}

// Slicing is free, and gathering is not.
// CHECK-LABEL: @one_user_needs_it_whole(
// CHECK-SAME: %arg0: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[], []]>}
func.func @one_user_needs_it_whole(%x: tensor<8x8xf32>)
    -> (tensor<8x8xf32> {tok.sharding = #rows}, tensor<8x8xf32> {tok.sharding = #whole}) {
  %0 = math.exp %x : tensor<8x8xf32>
  %1 = math.log %x : tensor<8x8xf32>
  return %0, %1 : tensor<8x8xf32>, tensor<8x8xf32>
}

// CHECK-LABEL: @transpose_and_broadcast(
// CHECK: linalg.transpose {{.*}}<@g, {{\[}}[1], [0]]>
// CHECK: linalg.broadcast {{.*}}<@g, {{\[}}[1], [], [0]]>
func.func @transpose_and_broadcast(%x: tensor<4x8xf32> {tok.sharding = #tiles})
    -> tensor<8x3x4xf32> {
  %e = tensor.empty() : tensor<8x4xf32>
  %0 = linalg.transpose ins(%x : tensor<4x8xf32>) outs(%e : tensor<8x4xf32>)
      permutation = [1, 0]
  %f = tensor.empty() : tensor<8x3x4xf32>
  %1 = linalg.broadcast ins(%0 : tensor<8x4xf32>) outs(%f : tensor<8x3x4xf32>)
      dimensions = [1]
  return %1 : tensor<8x3x4xf32>
}

// CHECK-LABEL: @reshapes(
// CHECK: tensor.expand_shape {{.*}}<@g, {{\[}}[0], [1], []]>
// CHECK: tensor.collapse_shape {{.*}}<@g, {{\[}}[0]]>
func.func @reshapes(%x: tensor<6x8xf32> {tok.sharding = #tiles},
                    %y: tensor<6x?xf32> {tok.sharding = #rows})
    -> (tensor<6x4x2xf32>, tensor<?xf32>) {
  %0 = tensor.expand_shape %x [[0], [1, 2]] output_shape [6, 4, 2]
      : tensor<6x8xf32> into tensor<6x4x2xf32>
  %1 = tensor.collapse_shape %y [[0, 1]] : tensor<6x?xf32> into tensor<?xf32>
  return %0, %1 : tensor<6x4x2xf32>, tensor<?xf32>
}

// CHECK-LABEL: @slice_and_concat(
// CHECK: tensor.extract_slice {{.*}}<@g, {{\[}}[0], [1]]>
// CHECK: tensor.concat {{.*}}<@g, {{\[}}[0], [], [1]]>
func.func @slice_and_concat(
    %x: tensor<4x9x8xf32> {tok.sharding = #tok.sharding<@g, [[0], [], [1]]>})
    -> (tensor<4x8xf32>, tensor<4x18x8xf32>) {
  %last = tensor.extract_slice %x[0, 8, 0] [4, 1, 8] [1, 1, 1]
      : tensor<4x9x8xf32> to tensor<4x8xf32>
  %twice = tensor.concat dim(1) %x, %x
      : (tensor<4x9x8xf32>, tensor<4x9x8xf32>) -> tensor<4x18x8xf32>
  return %last, %twice : tensor<4x8xf32>, tensor<4x18x8xf32>
}

// CHECK-LABEL: @tied_head(
// CHECK-SAME: -> (tensor<6x50257xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[0], [1]]>})
func.func @tied_head(%table: tensor<50257x64xf32> {tok.sharding = #vocab},
                     %ids: tensor<6xi32> {tok.sharding = #tok.sharding<@g, [[0]]>})
    -> tensor<6x50257xf32> {
  %h = tok.embedding %table, %ids
      : (tensor<50257x64xf32>, tensor<6xi32>) -> tensor<6x64xf32>
  %e = tensor.empty() : tensor<64x50257xf32>
  %head = linalg.transpose ins(%table : tensor<50257x64xf32>)
      outs(%e : tensor<64x50257xf32>) permutation = [1, 0]
  %zeros = arith.constant dense<0.0> : tensor<6x50257xf32>
  %logits = linalg.matmul ins(%h, %head : tensor<6x64xf32>, tensor<64x50257xf32>)
      outs(%zeros : tensor<6x50257xf32>) -> tensor<6x50257xf32>
  return %logits : tensor<6x50257xf32>
}

// A pin holds for the value itself, and for all its users.
// CHECK-LABEL: @pin(
// CHECK: math.exp {{.*}}<@g, {{\[}}[], [1]]>
func.func @pin(%x: tensor<8x8xf32> {tok.sharding = #rows}) -> tensor<8x8xf32> {
  %0 = math.exp %x : tensor<8x8xf32>
  %s = shard.sharding @g split_axes = [[], [1]] : !shard.sharding
  %1 = shard.shard %0 to %s : tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// CHECK-LABEL: @pin_for_users(
// CHECK: math.exp {{.*}}<@g, {{\[}}[0], []]>
// CHECK: shard.shard {{.*}}<@g, {{\[}}[], [0]]>
func.func @pin_for_users(%x: tensor<8x8xf32> {tok.sharding = #rows}) -> tensor<8x8xf32> {
  %0 = math.exp %x : tensor<8x8xf32>
  %s = shard.sharding @g split_axes = [[], [0]] : !shard.sharding
  %1 = shard.shard %0 to %s annotate_for_users : tensor<8x8xf32>
  return %1 : tensor<8x8xf32>
}

// The split enters the loop's state through its body.
// CHECK-LABEL: @loop(
// CHECK-SAME: %arg1: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[0], []]>}
// CHECK: tok.iter_shardings = [#tok.sharding<@g, {{\[}}[0], []]>]
func.func @loop(%x: tensor<8x8xf32> {tok.sharding = #rows}, %start: tensor<8x8xf32>,
                %n: index) -> tensor<8x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %start) -> tensor<8x8xf32> {
    %next = arith.mulf %p, %x : tensor<8x8xf32>
    scf.yield %next : tensor<8x8xf32>
  }
  return %0 : tensor<8x8xf32>
}

// CHECK-LABEL: @branch(
// CHECK-SAME: %arg1: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[], [1]]>}
// CHECK-SAME: -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[], [1]]>})
func.func @branch(%x: tensor<8x8xf32> {tok.sharding = #columns}, %y: tensor<8x8xf32>,
                  %which: i1) -> tensor<8x8xf32> {
  %0 = scf.if %which -> tensor<8x8xf32> {
    scf.yield %x : tensor<8x8xf32>
  } else {
    scf.yield %y : tensor<8x8xf32>
  }
  return %0 : tensor<8x8xf32>
}

// Each call gets a copy, and the public function stays as it was.
// CHECK: func.func @square(%arg0: tensor<8x8xf32>) -> tensor<8x8xf32>
// CHECK: func.func private @[[BY_COLUMNS:.*]](%arg0: {{[^)]*}}<@g, {{\[}}[], [1]]>
// CHECK: func.func private @[[BY_ROWS:.*]](%arg0: {{[^)]*}}<@g, {{\[}}[0], []]>
// CHECK: func.func @calls(
// CHECK: call @[[BY_ROWS]](%arg0)
// CHECK: call @[[BY_COLUMNS]](%arg1)
func.func @square(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = arith.mulf %x, %x : tensor<8x8xf32>
  return %0 : tensor<8x8xf32>
}
func.func @calls(%x: tensor<8x8xf32> {tok.sharding = #rows},
                 %y: tensor<8x8xf32> {tok.sharding = #columns})
    -> (tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = call @square(%x) : (tensor<8x8xf32>) -> tensor<8x8xf32>
  %1 = call @square(%y) : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return %0, %1 : tensor<8x8xf32>, tensor<8x8xf32>
}

// CHECK-LABEL: @not_sharded(
// CHECK-NOT: sharding
func.func @not_sharded(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = math.exp %x : tensor<8xf32>
  return %0 : tensor<8xf32>
}
