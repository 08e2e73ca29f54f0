// The pipelines compile our functions, and leave a host's as they are.
// RUN: tokir-opt %s --split-input-file --tok-lower-to-cpu=cpu=x86-64-v3 --verify-diagnostics \
// RUN:   | FileCheck %s --implicit-check-not=seed
// RUN: tokir-opt %s --split-input-file --tok-lower-to-gpu --verify-diagnostics -o /dev/null

// CHECK: llvm.func internal @tokir.entry.lookup(
// CHECK: memref.global "private" @counter
// CHECK-NEXT: func.func private @twice(%[[X:.*]]: i32)
// CHECK-NEXT: arith.addi %[[X]], %[[X]]
// CHECK: func.func @count(%{{.*}}: memref<i32>)
// CHECK: memref.get_global @counter
// CHECK: call @twice
// CHECK: llvm.func @start()
// CHECK: func.func @later(%[[T:.*]]: tensor<2xf32>)
// CHECK-NEXT: tosa.abs %[[T]]
ml_program.global private mutable @seed(dense<0> : tensor<i64>) : tensor<i64>
memref.global "private" @counter : memref<i32> = dense<0>

func.func private @twice(%x: i32) -> i32 {
  %0 = arith.addi %x, %x : i32
  return %0 : i32
}

func.func @lookup(%t: tensor<9x8xf32>, %id: i32) -> tensor<8xf32> {
  %row = call @twice(%id) : (i32) -> i32
  %ids = tensor.from_elements %row : tensor<i32>
  %0 = tok.embedding %t, %ids : (tensor<9x8xf32>, tensor<i32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

func.func @count(%out: memref<i32>) {
  %counter = memref.get_global @counter : memref<i32>
  %old = memref.load %counter[] : memref<i32>
  %new = call @twice(%old) : (i32) -> i32
  memref.store %new, %out[] : memref<i32>
  return
}

llvm.func @start() {
  llvm.return
}

func.func @later(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = tosa.abs %x : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// CHECK: module @ours
// CHECK: llvm.call @tokirRtAllReduce
// CHECK: module @theirs
// CHECK-NEXT: func.func @plain(%{{.*}}: tensor<2xf32>)
module @ours {
  shard.grid @g(shape = 4)
  func.func @main(%t: tensor<9x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>},
                  %ids: tensor<i32>) -> tensor<8xf32> {
    %0 = tok.embedding %t, %ids : (tensor<9x8xf32>, tensor<i32>) -> tensor<8xf32>
    return %0 : tensor<8xf32>
  }
}
module @theirs {
  func.func @plain(%x: tensor<2xf32>) -> tensor<2xf32> {
    return %x : tensor<2xf32>
  }
}

// -----

// expected-error @+1 {{'ml_program.func' op cannot be compiled: only the runtime can call}}
ml_program.func @lookup(%t: tensor<9x8xf32>, %ids: tensor<i32>) -> tensor<8xf32> {
  %0 = tok.embedding %t, %ids : (tensor<9x8xf32>, tensor<i32>) -> tensor<8xf32>
  ml_program.return %0 : tensor<8xf32>
}
