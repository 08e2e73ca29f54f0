// RUN: tokir-opt %s --tok-on-own-functions="pipelines=builtin.module(cse)" | FileCheck %s
// RUN: tokir-opt %s --tok-on-own-functions="pipelines=builtin.module(cse) entries=theirs" \
// RUN:   | FileCheck %s --check-prefix=CHOSEN

// CSE stands for the pipeline: where it ran, two equal values have become one.

// A function that uses tokir's ops is taken, with the one that it calls.
// CHECK-LABEL: func.func private @helper(
// CHECK-NEXT: %[[BOTH:.*]] = arith.addf
// CHECK-NEXT: return %[[BOTH]], %[[BOTH]] :
// CHECK-LABEL: func.func @ours(
// CHECK: %[[BOTH:.*]] = tok.embedding
// CHECK-NEXT: call @helper(%[[BOTH]], %[[BOTH]])
func.func private @helper(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>) {
  %0 = arith.addf %x, %y : tensor<4xf32>
  %1 = arith.addf %x, %y : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, tensor<4xf32>
}

func.func @ours(%table: tensor<8x4xf32>, %id: tensor<i32>) -> tensor<4xf32> {
  %0 = tok.embedding %table, %id : (tensor<8x4xf32>, tensor<i32>) -> tensor<4xf32>
  %1 = tok.embedding %table, %id : (tensor<8x4xf32>, tensor<i32>) -> tensor<4xf32>
  %2:2 = call @helper(%0, %1) : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
  return %2#0 : tensor<4xf32>
}

// One that takes a buffer is the host's.
// CHECK-LABEL: func.func @theirs(
// CHECK-NEXT: %[[FIRST:.*]] = memref.load
// CHECK-NEXT: %[[SECOND:.*]] = memref.load
// CHECK-NEXT: return %[[FIRST]], %[[SECOND]] :

// `entries` overrides that choice.
// CHOSEN-LABEL: func.func @theirs(
// CHOSEN-NEXT: %[[BOTH:.*]] = memref.load
// CHOSEN-NEXT: return %[[BOTH]], %[[BOTH]] :
// CHOSEN-LABEL: func.func @ours(
// CHOSEN-NEXT: %[[FIRST:.*]] = tok.embedding
// CHOSEN-NEXT: %[[SECOND:.*]] = tok.embedding
// CHOSEN-NEXT: call @helper(%[[FIRST]], %[[SECOND]])
func.func @theirs(%buffer: memref<f32>) -> (f32, f32) {
  %0 = memref.load %buffer[] : memref<f32>
  %1 = memref.load %buffer[] : memref<f32>
  return %0, %1 : f32, f32
}
