// RUN: tokir-opt %s --tok-guard | FileCheck %s
// RUN: mlir-opt %s --convert-gpu-to-nvvm | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: llvm.func @__nv_powif(f32, i64)
// CHECK-NOT: math.fpowi
// CHECK: math.powf
gpu.module @kernels {
  func.func @power(%x: f32, %n: i64) -> f32 {
    %0 = math.fpowi %x, %n : f32, i64
    return %0 : f32
  }
}
