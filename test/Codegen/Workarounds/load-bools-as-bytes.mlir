// RUN: tokir-opt %s --tok-host-to-llvm | FileCheck %s
// RUN: mlir-opt %s --finalize-memref-to-llvm | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: llvm.load {{.*}} -> i1
// CHECK: %[[BYTE:.*]] = llvm.load {{.*}} -> i8
// CHECK: llvm.icmp "ne" %[[BYTE]]
func.func @load(%flags: memref<4xi1>, %i: index) -> i1 {
  %0 = memref.load %flags[%i] : memref<4xi1>
  return %0 : i1
}
