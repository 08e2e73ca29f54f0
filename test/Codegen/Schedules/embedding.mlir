// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize | FileCheck %s --check-prefixes=CHECK,GPU

// Only the sort differs between the targets.
// CHECK-LABEL: @table_gradient(
// CPU: scf.for
// GPU: gpu.launch
// CHECK-NOT: atomic
// CHECK: linalg.generic {{.*}} outs(%{{.*}} : tensor<1000x8xf32>)
func.func @table_gradient(%grad: tensor<?x8xf32>, %ids: tensor<?xi32>) -> tensor<1000x8xf32> {
  %0 = tok.embedding_grad %grad, %ids : (tensor<?x8xf32>, tensor<?xi32>) -> tensor<1000x8xf32>
  return %0 : tensor<1000x8xf32>
}
