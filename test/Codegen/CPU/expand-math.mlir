// RUN: tokir-opt %s --tok-expand-math --canonicalize | FileCheck %s

// CHECK-LABEL: @exp(
// CHECK-NOT: math.
// CHECK-COUNT-8: math.fma {{.*}} : vector<8xf32>
// CHECK: %[[SCALED:.*]] = math.fma %{{.*}}, %[[FACTOR:.*]], %[[FACTOR]]
// CHECK-NEXT: %[[RESULT:.*]] = arith.mulf %[[SCALED]]
// CHECK-NEXT: return %[[RESULT]]
func.func @exp(%x: vector<8xf32>) -> vector<8xf32> {
  %0 = math.exp %x : vector<8xf32>
  return %0 : vector<8xf32>
}

// NaN is chosen before the lanes are narrowed.
// CHECK-LABEL: @round(
// CHECK: %[[IS_NAN:.*]] = arith.cmpf uno, %arg0, %arg0
// CHECK: %[[ROUNDED:.*]] = arith.select %[[IS_NAN]], {{.*}} vector<8xi32>
// CHECK: %[[HIGH:.*]] = arith.shrui %[[ROUNDED]]
// CHECK: arith.trunci %[[HIGH]]
func.func @round(%x: vector<8xf32>) -> vector<8xbf16> {
  %0 = arith.truncf %x : vector<8xf32> to vector<8xbf16>
  return %0 : vector<8xbf16>
}
