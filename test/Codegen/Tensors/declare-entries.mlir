// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-declare-entries | FileCheck %s

// The name cannot clash with the C library's. The record has each value's name, whole
// type and axes, in order, and the body is left alone.
// CHECK: func.func @tokir.entry.free(%[[SHARD:.*]]: tensor<4x6xf32> {{.*}}, %[[COUNT:.*]]: i32)
// CHECK-SAME: tokir.entry = {arguments = [
// CHECK-SAME: {axes = [array<i16: 1>, array<i16>], donated = true, name = "rows", table = false, type = [[WHOLE:tensor<15x6xf32>]]},
// CHECK-SAME: {axes = [], donated = false, name = "", table = false, type = i32}],
// CHECK-SAME: grid = array<i64: 2, 4>, name = "free", results = [
// CHECK-SAME: {axes = [], donated = false, name = "", table = false, type = i32},
// CHECK-SAME: {axes = [array<i16: 1>, array<i16>], donated = false, name = "", table = false, type = [[WHOLE]]}]
// CHECK-NEXT: return %[[COUNT]], %[[SHARD]] :
shard.grid @grid(shape = 2x4)
#rows = #tok.sharding<@grid, [[1], []]>
!whole = tensor<15x6xf32>
func.func @free(%shard: tensor<4x6xf32> {tok.donate, tok.global_type = !whole, tok.sharding = #rows} loc("rows"),
                %count: i32)
    -> (i32, tensor<4x6xf32> {tok.global_type = !whole, tok.sharding = #rows})
    attributes {tok.partitioned} {
  return %count, %shard : i32, tensor<4x6xf32>
}

// -----

// expected-error @+1 {{argument 0 has the type 'tensor<*xf32>', which the runtime cannot pass}}
func.func @main(%x: tensor<*xf32>) {
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{cannot be compiled: a program consists of}}
  %0 = memref.alloc() : memref<4xf32>
  return
}

// -----

func.func @main() {
  // expected-error @+1 {{cannot be compiled with the type 'tensor<4xi3>'}}
  %0 = tensor.empty() : tensor<4xi3>
  return
}

// -----

shard.grid @grid(shape = 2)
// expected-error @+1 {{argument 0 must be partitioned by --tok-shard first}}
func.func @main(%x: tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>}) {
  return
}

// -----

// expected-error @+1 {{the program has no public function}}
module {}

// -----

// expected-error @below {{expected a grid of 1 to 2147483647 ranks}}
shard.grid @grid(shape = 0)
func.func @no_ranks(%x: tensor<2xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>})
    attributes {tok.partitioned} {
  return
}

// -----

func.func @missing_dimension(%x: tensor<2x3xf32>) -> tensor<6xf32> {
  // expected-error @below {{groups a dimension that does not exist}}
  %0 = tensor.collapse_shape %x [[4294967296, 1]] : tensor<2x3xf32> into tensor<6xf32>
  return %0 : tensor<6xf32>
}
