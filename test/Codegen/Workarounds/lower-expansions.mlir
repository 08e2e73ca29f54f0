// RUN: tokir-opt %s --tok-host-to-llvm | FileCheck %s --implicit-check-not=div
// RUN: mlir-opt %s --expand-strided-metadata | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: floordiv
// CHECK-LABEL: @expand(
// CHECK: llvm.insertvalue %arg5, %{{.*}}[3, 0]
func.func @expand(%x: memref<?xf32>, %rows: index) -> memref<?x4xf32> {
  %0 = memref.expand_shape %x [[0, 1]] output_shape [%rows, 4] : memref<?xf32> into memref<?x4xf32>
  return %0 : memref<?x4xf32>
}
