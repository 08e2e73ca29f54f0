// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=x86-64-v3 --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=atomic
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=atomic

// Only the sort differs between the targets. A row of the table then finds its range
// of the sorted ids, and gathers their gradients.
// CHECK-LABEL: @table_gradient(
// CHECK: %[[KEYS:.*]] = linalg.generic
// CHECK:   tensor.extract %arg1[
// CPU: %[[ORDER:.*]] = scf.for
// CPU:   tensor.extract %[[KEYS]][
// CPU: %[[SORTED:.*]] = linalg.generic {{.*}} ins(%[[ORDER]] :
// CPU:   tensor.extract %[[KEYS]][
// GPU: gpu.launch
// GPU:   %[[KEY:.*]] = tensor.extract %[[KEYS]][
// GPU:   memref.store %[[KEY]], %[[SORTED_BUFFER:.*]][%[[RANK:.*]]] :
// GPU:   memref.store %{{.*}}, %[[ORDER_BUFFER:.*]][%[[RANK]]] :
// GPU-DAG: %[[SORTED:.*]] = bufferization.to_tensor %[[SORTED_BUFFER]] restrict
// GPU-DAG: %[[ORDER:.*]] = bufferization.to_tensor %[[ORDER_BUFFER]] restrict
// CHECK: %[[STARTS:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<1001xi64>)
// CHECK:   tensor.extract %[[SORTED]][
// CHECK: %[[TABLE:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<1000x8xf32>)
// CHECK:   %[[ROW:.*]] = linalg.index 0
// CHECK:   %[[COLUMN:.*]] = linalg.index 1
// CHECK:   %[[START:.*]] = tensor.extract %[[STARTS]][%[[ROW]]]
// CHECK:   %[[BEGIN:.*]] = arith.index_cast %[[START]] :
// CHECK:   scf.for %[[I:.*]] = %[[BEGIN]] to {{.*}} iter_args(%[[SUM:.*]] = %
// CHECK:     %[[ENTRY:.*]] = tensor.extract %[[ORDER]][%[[I]]]
// CHECK:     %[[TOKEN:.*]] = arith.index_cast %[[ENTRY]] :
// CHECK:     %[[GRAD:.*]] = tensor.extract %arg0[%[[TOKEN]], %[[COLUMN]]]
// CHECK:     arith.addf %[[SUM]], %[[GRAD]] :
// CHECK: return %[[TABLE]] :
func.func @table_gradient(%grad: tensor<?x8xf32>, %ids: tensor<?xi32>) -> tensor<1000x8xf32> {
  %0 = tok.embedding_grad %grad, %ids : (tensor<?x8xf32>, tensor<?xi32>) -> tensor<1000x8xf32>
  return %0 : tensor<1000x8xf32>
}
