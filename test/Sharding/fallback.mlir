// RUN: tokir-opt %s --tok-shard --verify-diagnostics | FileCheck %s

// Where an op cannot work on shards it gets whole operands, and a remark.

shard.grid @g(shape = 2)

#rows    = #tok.sharding<@g, [[0], []]>
#columns = #tok.sharding<@g, [[], [0]]>
#split   = #tok.sharding<@g, [[0]]>

// CHECK-LABEL: @no_rule(
// CHECK: %[[WHOLE:.*]] = shard.all_gather %arg0
// CHECK: %[[RESULT:.*]] = tensor.insert %arg1 into %[[WHOLE]]
// CHECK: shard.all_slice %[[RESULT]]
func.func @no_rule(%x: tensor<8xf32> {tok.sharding = #split}, %v: f32, %i: index)
    -> (tensor<8xf32> {tok.sharding = #split}) {
  // expected-remark @+1 {{gathering operand 1 of tensor.insert, which has no sharding rule}}
  %0 = tensor.insert %v into %x[%i] : tensor<8xf32>
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @captured(
// CHECK: %[[WHOLE:.*]] = shard.all_gather %arg0
// CHECK: tensor.extract %[[WHOLE]]
func.func @captured(%x: tensor<8xf32> {tok.sharding = #split}) -> tensor<4xf32> {
  // expected-remark @+1 {{gathering a tensor used inside tensor.generate}}
  %0 = tensor.generate {
  ^bb0(%i: index):
    %v = tensor.extract %x[%i] : tensor<8xf32>
    tensor.yield %v : f32
  } : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @split_experts(
// CHECK: shard.all_gather %arg0
func.func @split_experts(%logits: tensor<4x8xf32> {tok.sharding = #columns}) -> tensor<4x2xi32> {
  // expected-remark @+1 {{gathering operand 0 of tok.grouped_topk: its dimension 1 cannot be split 2 ways here}}
  %0:2 = tok.grouped_topk %logits {top_k = 2}
      : (tensor<4x8xf32>) -> (tensor<4x2xf32>, tensor<4x2xi32>)
  return %0#1 : tensor<4x2xi32>
}

// Shards of 3 rows hold 12 elements, but those of the result 10.
// CHECK-LABEL: @boundaries_differ(
// CHECK: shard.all_gather %arg0
// CHECK: tensor.collapse_shape {{.*}} into tensor<20xf32>
func.func @boundaries_differ(%x: tensor<5x4xf32> {tok.sharding = #rows}) -> tensor<20xf32> {
  // expected-remark @+1 {{its dimension 0 cannot be split 2 ways here}}
  %0 = tensor.collapse_shape %x [[0, 1]] : tensor<5x4xf32> into tensor<20xf32>
  return %0 : tensor<20xf32>
}

// CHECK-LABEL: @one_segment(
// CHECK: shard.all_gather %arg0
func.func @one_segment(%mask: tensor<4x4xi1> {tok.sharding = #rows}) -> tensor<16xi32> {
  // expected-remark @+1 {{gathering operand 0 of tok.unpad_plan: its dimension 0 cannot be split 2 ways here}}
  %plan:4 = tok.unpad_plan %mask
      : (tensor<4x4xi1>) -> (tensor<16xi32>, tensor<5xi32>, tensor<4xi32>, tensor<i32>)
  return %plan#0 : tensor<16xi32>
}

// CHECK-LABEL: @in_order(
// CHECK: shard.all_gather %arg0
func.func @in_order(%x: tensor<8xf32> {tok.sharding = #split}, %one: tensor<f32>) -> tensor<f32> {
  // expected-remark @+1 {{gathering operand 0 of linalg.reduce}}
  %0 = linalg.reduce { arith.divf } ins(%x : tensor<8xf32>) outs(%one : tensor<f32>) dimensions = [0]
  return %0 : tensor<f32>
}
