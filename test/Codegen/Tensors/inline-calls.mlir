// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-inline-calls \
// RUN:   | FileCheck %s --check-prefixes=CHECK,ALL --implicit-check-not=@subtract
// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-inline-calls=keep-sharded \
// RUN:   | FileCheck %s --check-prefixes=CHECK,KEEP --implicit-check-not=@subtract

// Each copy of the body gets its own call's operands.
// CHECK-LABEL: @main(
// CHECK-SAME: %[[X:.*]]: f32, %[[Y:.*]]: f32)
// CHECK-NEXT: %[[FIRST:.*]] = arith.subf %[[X]], %[[Y]] :
// CHECK-NEXT: %[[SECOND:.*]] = arith.subf %[[Y]], %[[FIRST]] :
// CHECK-NEXT: return %[[SECOND]] :
func.func private @subtract(%x: f32, %y: f32) -> f32 {
  %0 = arith.subf %x, %y : f32
  return %0 : f32
}
func.func @main(%x: f32, %y: f32) -> f32 {
  %0 = call @subtract(%x, %y) : (f32, f32) -> f32
  %1 = call @subtract(%y, %0) : (f32, f32) -> f32
  return %1 : f32
}

// -----

// `keep-sharded` leaves the call of a function with a sharding of its own.
// CHECK: @calls_sharded(%[[X:.*]]: tensor<4xf32>)
// ALL-NEXT: %[[Y:.*]] = math.exp %[[X]] :
// KEEP-NEXT: %[[Y:.*]] = call @split(%[[X]])
// CHECK-NEXT: return %[[Y]] :
shard.grid @grid(shape = 2)
func.func private @split(%x: tensor<4xf32> {tok.sharding = #tok.sharding<@grid, [[0]]>}) -> tensor<4xf32> {
  %0 = math.exp %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}
func.func @calls_sharded(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = call @split(%x) : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @main() {
  // expected-error @+1 {{is recursive: use a loop}}
  call @main() : () -> ()
  return
}

// -----

// CHECK: func.func private @external()
// CHECK: call @external()
func.func private @external()
func.func @main() {
  call @external() : () -> ()
  return
}

// -----

// expected-error @+1 {{must have one block: use scf to branch}}
func.func @main() {
  cf.br ^next
^next:
  return
}
