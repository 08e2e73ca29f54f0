// RUN: tokir-opt %s --tok-guard | FileCheck %s
// RUN: mlir-opt %s --convert-math-to-llvm | FileCheck %s --check-prefix=UPSTREAM

// UPSTREAM: math.isnormal
// CHECK: %[[SIZE:.*]] = math.absf %arg0
// CHECK-DAG: %[[LARGE:.*]] = arith.cmpf oge, %[[SIZE]]
// CHECK-DAG: %[[FINITE:.*]] = arith.cmpf olt, %[[SIZE]]
// CHECK: arith.andi %[[LARGE]], %[[FINITE]]
func.func @normal(%x: f32) -> i1 {
  %0 = math.isnormal %x : f32
  return %0 : i1
}
