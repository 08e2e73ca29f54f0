// RUN: tokir-opt %s --tok-to-linalg --canonicalize | FileCheck %s --implicit-check-not='= tok.'
// RUN: tokir-opt %s --tok-to-linalg=checks | FileCheck %s --check-prefix=REPORT

// Spare slots start as -1.
// CHECK-LABEL: @unpad_plan(
// CHECK: %[[SPARE:.*]] = linalg.fill ins(%c-1_i32
// CHECK: scf.for {{.*}} = %[[SPARE]])
func.func @unpad_plan(%mask: tensor<2x4xi1>) -> tensor<6xi32> {
  %0:4 = tok.unpad_plan %mask
      : (tensor<2x4xi1>) -> (tensor<6xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
  return %0#0 : tensor<6xi32>
}

// CHECK-LABEL: @unpad(
// CHECK: linalg.generic {{.*}} ins(%arg1 : tensor<6xi32>)
// CHECK: scf.if
// CHECK-NEXT: tensor.extract %arg0
func.func @unpad(%x: tensor<2x4x8xf16>, %indices: tensor<6xi32>) -> tensor<6x8xf16> {
  %0 = tok.unpad %x, %indices : (tensor<2x4x8xf16>, tensor<6xi32>) -> tensor<6x8xf16>
  return %0 : tensor<6x8xf16>
}

// Each position finds its slot, so the result is not cleared first.
// CHECK-LABEL: @pad(
// CHECK: scf.for {{.*}} -> (tensor<8xi32>)
// CHECK: %[[RESULT:.*]] = tensor.empty() : tensor<2x4x8xf16>
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[RESULT]]
// REPORT-LABEL: @pad(
// REPORT: tok.check {{.*}}is repeated
func.func @pad(%packed: tensor<6x8xf16>, %indices: tensor<6xi32>) -> tensor<2x4x8xf16> {
  %0 = tok.pad %packed, %indices : (tensor<6x8xf16>, tensor<6xi32>) -> tensor<2x4x8xf16>
  return %0 : tensor<2x4x8xf16>
}

// CHECK-LABEL: @biases(
// CHECK: arith.constant -1.000000e+04 : f32
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<6xf32>)
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<64xf32>)
func.func @biases(%mask: tensor<2x4xi1>, %indices: tensor<6xi32>, %totals: tensor<3xi32>)
    -> (tensor<6xf32>, tensor<64xf32>) {
  %0 = tok.key_bias %mask, %indices : (tensor<2x4xi1>, tensor<6xi32>) -> tensor<6xf32>
  %1 = tok.pair_bias %mask, %indices, %totals {heads = 2}
      : (tensor<2x4xi1>, tensor<6xi32>, tensor<3xi32>) -> tensor<64xf32>
  return %0, %1 : tensor<6xf32>, tensor<64xf32>
}
