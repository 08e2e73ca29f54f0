// RUN: tokir-opt %s --tok-declare-entries --tok-bufferize -o %t
// RUN: tokir-opt %t --tok-host-to-llvm --canonicalize --cse | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %t --tok-host-to-llvm=on-gpu --canonicalize --cse | FileCheck %s --check-prefixes=CHECK,GPU

// An entry takes an array of `TokirArgument`s, of three words each: the data, the shape
// and the global shape. A result's number, data and shape go to the runtime. Only a CPU
// allows any alignment.
// CHECK-LABEL: llvm.func internal @tokir.entry.swap(
// CHECK-SAME: %[[ARGUMENTS:.*]]: !llvm.ptr)
// CHECK-DAG: %[[ZERO:.*]] = llvm.mlir.constant(0 : i64)
// CHECK-DAG: %[[ONE:.*]] = llvm.mlir.constant(1 : i64)
// CHECK-DAG: %[[NULL:.*]] = llvm.mlir.zero
// CPU: %[[DATA:.*]] = llvm.load %[[ARGUMENTS]] {alignment = 1 : i64} :
// GPU: %[[DATA:.*]] = llvm.load %[[ARGUMENTS]] :
// CHECK: %[[FIELD:.*]] = llvm.getelementptr %[[ARGUMENTS]][1]
// CHECK-NEXT: %[[SHAPE:.*]] = llvm.load %[[FIELD]] {{.*}}-> !llvm.ptr
// CHECK-NEXT: %[[SIZE:.*]] = llvm.load %[[SHAPE]] {{.*}}-> i64
// CHECK: %[[FIELD:.*]] = llvm.getelementptr %[[ARGUMENTS]][3]
// CHECK-NEXT: %[[SCALAR:.*]] = llvm.load %[[FIELD]] {{.*}}-> !llvm.ptr
// CHECK-NEXT: %[[N:.*]] = llvm.load %[[SCALAR]] {{.*}}-> i32
// CHECK: llvm.store %[[N]], %[[SLOT:.*]] : i32
// CHECK-NEXT: llvm.call @tokirRtSetResult(%[[ZERO]], %[[SLOT]], %[[NULL]], %[[NULL]])
// CHECK-DAG: %[[ADDRESS:.*]] = llvm.ptrtoint %[[DATA]] :
// CHECK-DAG: %[[RESULT:.*]] = llvm.inttoptr %[[ADDRESS]] :
// CHECK-DAG: llvm.store %[[SIZE]], %[[LOCAL:.*]] : i64
// CHECK-DAG: llvm.store %[[SIZE]], %[[GLOBAL:.*]] : i64
// CHECK: llvm.call @tokirRtSetResult(%[[ONE]], %[[RESULT]], %[[LOCAL]], %[[GLOBAL]])
// CHECK-NEXT: llvm.return{{$}}
func.func @swap(%x: tensor<?xf32> {tok.donate}, %n: i32) -> (i32, tensor<?xf32>) {
  return %n, %x : i32, tensor<?xf32>
}

// An allocation tells which result it will become, and the entry returns if it fails.
// CHECK-LABEL: llvm.func internal @tokir.entry.allocate(
// CHECK-DAG: %[[ZERO:.*]] = llvm.mlir.constant(0 : i64)
// CHECK-DAG: %[[RANK:.*]] = llvm.mlir.constant(1 : i64)
// CHECK-DAG: %[[BYTES:.*]] = llvm.mlir.constant(4 : i64)
// CHECK: %[[SIZE:.*]] = llvm.load {{.*}} -> i64
// CHECK: llvm.store %[[SIZE]], %[[SHAPE:.*]] : i64
// CHECK-NEXT: %[[DATA:.*]] = llvm.call @tokirRtAllocate(%[[SHAPE]], %[[RANK]], %[[BYTES]], %[[ZERO]])
// CHECK-NEXT: %[[STATUS:.*]] = llvm.call @tokirRtHasFailed()
// CHECK-NEXT: %[[FAILED:.*]] = llvm.icmp "ne" %[[STATUS]], %[[ZERO]] :
// CHECK-NEXT: llvm.cond_br %[[FAILED]], ^[[EXIT:.*]], ^[[REST:.*]]
// CHECK-NEXT: ^[[EXIT]]:
// CHECK-NEXT: llvm.return
// CHECK-NEXT: ^[[REST]]:
// CHECK: %[[ADDRESS:.*]] = llvm.ptrtoint %[[DATA]] :
// CHECK: %[[RESULT:.*]] = llvm.inttoptr %[[ADDRESS]] :
// CHECK: llvm.call @tokirRtSetResult(%[[ZERO]], %[[RESULT]],
func.func @allocate(%n: index) -> tensor<?xf32> {
  %0 = tensor.empty(%n) : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// A CPU uses a constant where it lies, and a GPU asks for the device's copy.
// CHECK-LABEL: llvm.func internal @tokir.entry.constant(
// CHECK-DAG: %[[GLOBAL:.*]] = llvm.mlir.addressof
// GPU-DAG: %[[BYTES:.*]] = llvm.mlir.constant(12 : i64)
// CHECK: %[[FIRST:.*]] = llvm.getelementptr %[[GLOBAL]][0, 0]
// CHECK: %[[ADDRESS:.*]] = llvm.ptrtoint %[[FIRST]] :
// CHECK: %[[HOST:.*]] = llvm.inttoptr %[[ADDRESS]] :
// CPU: llvm.call @tokirRtSetResult(%{{[0-9]+}}, %[[HOST]],
// GPU: %[[COPY:.*]] = llvm.call @tokirRtGetConstant(%[[HOST]], %[[BYTES]])
// GPU: %[[ADDRESS:.*]] = llvm.ptrtoint %[[COPY]] :
// GPU: %[[DEVICE:.*]] = llvm.inttoptr %[[ADDRESS]] :
// GPU: llvm.call @tokirRtSetResult(%{{[0-9]+}}, %[[DEVICE]],
func.func @constant() -> tensor<3xf32> {
  %0 = arith.constant dense<[1.0, 2.0, 3.0]> : tensor<3xf32>
  return %0 : tensor<3xf32>
}
