// RUN: tokir-opt %s --tok-guard | FileCheck %s

// Upstream leaves a null result, so it either crashes or fails to verify.
// RUN: mlir-opt %s
// RUN: sh -c "! mlir-opt %s --scf-forall-to-for"

// CHECK-LABEL: @forall(
// CHECK: scf.for %[[I:.*]] = {{.*}} iter_args(%[[OUT:.*]] = %arg0)
// CHECK: %[[NEXT:.*]] = tensor.insert_slice %arg1 into %[[OUT]][%[[I]]]
// CHECK: scf.yield %[[NEXT]]
func.func @forall(%x: tensor<8xf32>, %y: tensor<1xf32>) -> tensor<8xf32> {
  %0 = scf.forall (%i) in (8) shared_outs(%out = %x) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %y into %out[%i] [1] [1] : tensor<1xf32> into tensor<8xf32>
    }
  }
  return %0 : tensor<8xf32>
}
