// RUN: tokir-opt %s --tok-schedule-for-cpu=cpu=haswell --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,CPU --implicit-check-not=linalg.
// RUN: tokir-opt %s --tok-schedule-for-gpu --canonicalize --cse \
// RUN:   | FileCheck %s --check-prefixes=CHECK,GPU --implicit-check-not=linalg. \
// RUN:       --implicit-check-not=gpu.launch --implicit-check-not=scf.parallel

// The peak, the sum and the quotients are one kernel.
// CHECK-LABEL: @softmax(
// CHECK: %[[RESULT:.*]] = memref.alloc() : memref<512x1024xf32>
// CHECK: %[[FLAT:.*]] = memref.collapse_shape %[[RESULT]]
// CPU: scf.parallel
// GPU: gpu.launch
// CHECK: arith.max{{.*}} : vector<
// GPU: gpu.shuffle xor
// CHECK: math.exp {{.*}} : vector<
// CHECK: %[[SHARE:.*]] = arith.divf {{.*}} : vector<
// CHECK: vector.store %[[SHARE]], %[[FLAT]]
func.func @softmax(%x: tensor<512x1024xf32>) -> tensor<512x1024xf32> {
  %empty = tensor.empty() : tensor<512x1024xf32>
  %0 = linalg.softmax dimension(1) ins(%x : tensor<512x1024xf32>) outs(%empty : tensor<512x1024xf32>)
      -> tensor<512x1024xf32>
  return %0 : tensor<512x1024xf32>
}

// Each chunk of a long row leaves its own peak and sum. The second kernel
// rescales and merges those.
// CHECK-LABEL: @long_softmax(
// CPU: %[[PEAKS:.*]] = memref.alloc() : memref<8xf32>
// CPU: %[[SUMS:.*]] = memref.alloc() : memref<8xf32>
// GPU: %[[PEAKS:.*]] = memref.alloc() : memref<64xf32>
// GPU: %[[SUMS:.*]] = memref.alloc() : memref<64xf32>
// CHECK: {{scf.parallel|gpu.launch}}
// CHECK: memref.store %{{.*}}, %[[PEAKS]]
// CHECK: memref.store %{{.*}}, %[[SUMS]]
// CHECK: {{scf.parallel|gpu.launch}}
// CHECK: %[[SUM:.*]] = memref.load %[[SUMS]]
// CHECK: %[[FACTOR:.*]] = math.exp %{{.*}} : f32
// CHECK: arith.mulf %[[SUM]], %[[FACTOR]]
func.func @long_softmax(%x: tensor<131072xf32>) -> tensor<131072xf32> {
  %empty = tensor.empty() : tensor<131072xf32>
  %0 = linalg.softmax dimension(0) ins(%x : tensor<131072xf32>) outs(%empty : tensor<131072xf32>)
      -> tensor<131072xf32>
  return %0 : tensor<131072xf32>
}

// Lanes remember the column that they took, so the later of two must win its
// comparison, as it would in order.
// CHECK-LABEL: @argmax(
// CHECK: {{scf.parallel|gpu.launch}}
// CHECK: %[[IS_LATER:.*]] = arith.cmpi sgt, {{.*}} : vector<{{[0-9]+}}xindex>
// CHECK: %[[WINS:.*]] = arith.cmpf ogt
// CHECK: arith.xori %[[IS_LATER]], %[[WINS]]
func.func @argmax(%x: tensor<512x1024xf32>, %lowest: tensor<512xf32>, %none: tensor<512xindex>)
    -> tensor<512xindex> {
  %0:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<512x1024xf32>) outs(%lowest, %none : tensor<512xf32>, tensor<512xindex>) {
  ^bb0(%value: f32, %best: f32, %where: index):
    %better = arith.cmpf ogt, %value, %best : f32
    %column = linalg.index 1 : index
    %1 = arith.select %better, %value, %best : f32
    %2 = arith.select %better, %column, %where : index
    linalg.yield %1, %2 : f32, index
  } -> (tensor<512xf32>, tensor<512xindex>)
  return %0#1 : tensor<512xindex>
}

// Down the columns, 64 parts of 64 rows are summed first.
// CHECK-LABEL: @column_sums(
// CHECK: %[[PARTS:.*]] = linalg.generic {{.*}} ["parallel", "parallel"]} outs(%{{.*}} : tensor<64x8xf32>)
// CHECK: linalg.index 0
// CHECK: linalg.index 1
// CHECK: linalg.yield
// CHECK: linalg.generic {{.*}} ["parallel"]} outs(%{{.*}} : tensor<8xf32>)
// CHECK: linalg.index 0
// CHECK: tensor.extract %[[PARTS]]
// CHECK: linalg.yield
func.func @column_sums(%x: tensor<4096x8xf32>, %initial: tensor<8xf32>) -> tensor<8xf32> {
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<4096x8xf32>) outs(%initial : tensor<8xf32>) dimensions = [0]
  return %0 : tensor<8xf32>
}
