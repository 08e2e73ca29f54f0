// RUN: tokir-opt %s --tok-expand-math | FileCheck %s

// CHECK-LABEL: @exp(
// CHECK-NOT: math.exp
// CHECK: math.fma {{.*}} : vector<8xf32>
func.func @exp(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// Each sum is rounded to bf16 before the next.
// CHECK-LABEL: @bf16(
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.trunci {{.*}} to i16
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.trunci {{.*}} to i16
func.func @bf16(%x: bf16, %y: bf16) -> bf16 {
  %0 = arith.addf %x, %y : bf16
  %1 = arith.addf %0, %y : bf16
  return %1 : bf16
}
