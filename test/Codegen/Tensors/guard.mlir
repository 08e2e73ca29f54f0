// RUN: tokir-opt %s --tok-guard --canonicalize | FileCheck %s

// CHECK-LABEL: @static_sizes(
// CHECK-NOT: cf.assert
func.func @static_sizes(%x: tensor<8xf32>) -> tensor<2xf32> {
  %0 = tensor.extract_slice %x[6] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @slice(
// CHECK: cf.assert {{.*}} "'tensor.extract_slice' op expects a slice that lies inside the tensor"
// CHECK: tensor.extract_slice
func.func @slice(%x: tensor<8xf32>, %offset: index) -> tensor<2xf32> {
  %0 = tensor.extract_slice %x[%offset] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %0 : tensor<2xf32>
}

// CHECK-LABEL: @tok_op(
// CHECK: cf.assert {{.*}} "'tok.topk' op
func.func @tok_op(%x: tensor<?xf32>) -> tensor<3xi32> {
  %0:2 = tok.topk %x {k = 3} : (tensor<?xf32>) -> (tensor<3xf32>, tensor<3xi32>)
  return %0#1 : tensor<3xi32>
}

// CHECK-LABEL: @element(
// CHECK: %[[INSIDE:.*]] = tok.check {{.*}}is outside the tensor
// CHECK: scf.if %[[INSIDE]]
// CHECK-NEXT: tensor.extract
func.func @element(%x: tensor<8xf32>, %i: index) -> f32 {
  %0 = tensor.extract %x[%i] : tensor<8xf32>
  return %0 : f32
}

// CHECK-LABEL: @division(
// CHECK: tok.check {{.*}}is divided by zero
// CHECK: %[[SAFE:.*]] = arith.select %{{.*}}, %arg1, %c1_i32
// CHECK: arith.divsi %arg0, %[[SAFE]]
func.func @division(%x: i32, %y: i32) -> i32 {
  %0 = arith.divsi %x, %y : i32
  return %0 : i32
}

// CHECK-LABEL: @ambiguous_slices(
// CHECK: %[[FULL:.*]] = tensor.extract_slice {{.*}} to tensor<1x?x1xf32>
// CHECK: tensor.collapse_shape %[[FULL]] {{.*}} into tensor<1x?xf32>
// CHECK: %[[NEW:.*]] = tensor.expand_shape %arg1 {{.*}} into tensor<1x?x1xf32>
// CHECK: tensor.insert_slice %[[NEW]]
func.func @ambiguous_slices(%x: tensor<2x?x2xf32>, %row: tensor<1x?xf32>, %n: index)
    -> (tensor<1x?xf32>, tensor<2x?x2xf32>) {
  %c1 = arith.constant 1 : index
  %0 = tensor.extract_slice %x[0, 0, %c1] [1, %n, 1] [1, 1, 1]
      : tensor<2x?x2xf32> to tensor<1x?xf32>
  %1 = tensor.insert_slice %row into %x[0, 0, %c1] [1, %n, 1] [1, 1, 1]
      : tensor<1x?xf32> into tensor<2x?x2xf32>
  return %0, %1 : tensor<1x?xf32>, tensor<2x?x2xf32>
}

// CHECK-LABEL: @last_position(
// CHECK: tensor.extract_slice {{.*}} to tensor<?x8xf32>
// CHECK-NEXT: return
func.func @last_position(%x: tensor<?x4x8xf32>, %n: index) -> tensor<?x8xf32> {
  %0 = tensor.extract_slice %x[0, 3, 0] [%n, 1, 8] [1, 1, 1]
      : tensor<?x4x8xf32> to tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: @forall(
// CHECK: scf.for {{.*}} iter_args(%[[OUT:.*]] = %arg0)
// CHECK: cf.assert {{.*}} "'tensor.insert_slice' op expects a slice that lies inside the tensor"
// CHECK: tensor.insert_slice %arg1 into %[[OUT]]
func.func @forall(%x: tensor<8xf32>, %y: tensor<1xf32>, %n: index) -> tensor<8xf32> {
  %0 = scf.forall (%i) in (%n) shared_outs(%out = %x) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %y into %out[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return %0 : tensor<8xf32>
}

// CHECK-LABEL: @lowest_padding(
// CHECK: cf.assert %false, "'tensor.pad' op expects padding that is not negative"
// CHECK: tensor.pad %arg0 low[0] high[2]
func.func @lowest_padding(%x: tensor<8xf32>, %fill: f32) -> tensor<?xf32> {
  %lowest = arith.constant -9223372036854775808 : index
  %0 = tensor.pad %x low[%lowest] high[2] {
  ^bb0(%i: index):
    tensor.yield %fill : f32
  } : tensor<8xf32> to tensor<?xf32>
  return %0 : tensor<?xf32>
}

// CHECK-LABEL: @unranked(
// CHECK-SAME:    %[[X:.*]]: tensor<4xf32>, %[[DIM:.*]]: index
// CHECK-NEXT:    %[[ANY:.*]] = tensor.cast %[[X]]
// CHECK-NEXT:    %[[SIZE:.*]] = tensor.dim %[[X]], %[[DIM]]
// CHECK-NEXT:    return %[[ANY]], %[[SIZE]]
func.func @unranked(%x: tensor<4xf32>, %dim: index) -> (tensor<*xf32>, index) {
  %any = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  %size = tensor.dim %any, %dim : tensor<*xf32>
  return %any, %size : tensor<*xf32>, index
}
