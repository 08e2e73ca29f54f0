// RUN: tokir-opt %s --tok-host-to-llvm | FileCheck %s --implicit-check-not=nuw
// RUN: mlir-opt %s --finalize-memref-to-llvm | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: llvm.getelementptr inbounds|nuw
// CHECK: %[[ADDRESS:.*]] = llvm.getelementptr inbounds
// CHECK: llvm.load %[[ADDRESS]]
func.func @reversed(%x: memref<4xf32, strided<[-1], offset: 3>>, %i: index) -> f32 {
  %0 = memref.load %x[%i] : memref<4xf32, strided<[-1], offset: 3>>
  return %0 : f32
}
