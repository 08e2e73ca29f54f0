// RUN: tokir-opt %s --tok-expand-math | FileCheck %s
// RUN: mlir-opt %s --arith-emulate-unsupported-floats='source-types=bf16 target-type=f32' \
// RUN:   --canonicalize | FileCheck %s --check-prefix=UPSTREAM

// The first sum is rounded to bf16 before the second.
// UPSTREAM: %[[SUM:.*]] = arith.addf
// UPSTREAM-NEXT: arith.addf %[[SUM]]
// CHECK-LABEL: @two_sums(
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.trunci {{.*}} to i16
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.trunci {{.*}} to i16
func.func @two_sums(%x: bf16, %y: bf16) -> bf16 {
  %0 = arith.addf %x, %y : bf16
  %1 = arith.addf %0, %y : bf16
  return %1 : bf16
}
