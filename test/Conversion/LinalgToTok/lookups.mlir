// RUN: tokir-opt %s --tok-raise | FileCheck %s

#ids = affine_map<(i, j) -> (i)>
#all = affine_map<(i, j) -> (i, j)>
#rows = {indexing_maps = [#ids, #all], iterator_types = ["parallel", "parallel"]}

// CHECK-LABEL: @gather(
// CHECK: %[[IDS:.*]] = tensor.collapse_shape %arg1
// CHECK: %[[ROWS:.*]] = tok.embedding %arg0, %[[IDS]] :
// CHECK: return %[[ROWS]]
func.func @gather(%t: tensor<9x8xf32>, %ids: tensor<?x1xi32>) -> tensor<?x8xf32> {
  %0 = tensor.gather %t[%ids] gather_dims([0])
      : (tensor<9x8xf32>, tensor<?x1xi32>) -> tensor<?x8xf32>
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: @dynamic_table(
// CHECK-NEXT: %[[ROWS:.*]] = tok.embedding %arg0, %arg1
// CHECK-NEXT: return %[[ROWS]]
func.func @dynamic_table(%t: tensor<?x?xf32>, %ids: tensor<4xi64>) -> tensor<4x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %width = tensor.dim %t, %c1 : tensor<?x?xf32>
  %init = tensor.empty(%width) : tensor<4x?xf32>
  %0 = linalg.generic #rows ins(%ids : tensor<4xi64>) outs(%init : tensor<4x?xf32>) {
  ^bb0(%id: i64, %old: f32):
    %row = arith.index_cast %id : i64 to index
    %size = tensor.dim %t, %c0 : tensor<?x?xf32>
    %fits = arith.cmpi slt, %row, %size : index
    cf.assert %fits, "too large"
    %column = linalg.index 1 : index
    %x = tensor.extract %t[%row, %column] : tensor<?x?xf32>
    linalg.yield %x : f32
  } -> tensor<4x?xf32>
  return %0 : tensor<4x?xf32>
}

// The lookup reports an id of 9, but not one of 5.
// CHECK-LABEL: @stricter_assertion(
// CHECK: %[[ROWS:.*]] = tok.embedding %arg0, %arg1
// CHECK: linalg.generic {{.*}} ins(%arg1, %[[ROWS]] :
// CHECK-NOT: "wide"
// CHECK: cf.assert %{{.*}}, "narrow"
func.func @stricter_assertion(%t: tensor<9x8xf32>, %ids: tensor<4xi32>, %init: tensor<4x8xf32>)
    -> tensor<4x8xf32> {
  %c5 = arith.constant 5 : i32
  %c9 = arith.constant 9 : i32
  %0 = linalg.generic #rows ins(%ids : tensor<4xi32>) outs(%init : tensor<4x8xf32>) {
  ^bb0(%id: i32, %old: f32):
    %wide = arith.cmpi ult, %id, %c9 : i32
    cf.assert %wide, "wide"
    %narrow = arith.cmpi ult, %id, %c5 : i32
    cf.assert %narrow, "narrow"
    %row = arith.index_cast %id : i32 to index
    %column = linalg.index 1 : index
    %x = tensor.extract %t[%row, %column] : tensor<9x8xf32>
    linalg.yield %x : f32
  } -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @a_row_for_each_column(
// CHECK-NOT: tok.embedding
// CHECK: tensor.extract %arg0
func.func @a_row_for_each_column(%t: tensor<9x8xf32>, %ids: tensor<4x8xindex>,
                                 %init: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = linalg.generic {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<4x8xindex>) outs(%init : tensor<4x8xf32>) {
  ^bb0(%row: index, %old: f32):
    %column = linalg.index 1 : index
    %x = tensor.extract %t[%row, %column] : tensor<9x8xf32>
    linalg.yield %x : f32
  } -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// CHECK-LABEL: @part_of_each_row(
// CHECK-NOT: tok.embedding
// CHECK: tensor.extract %arg0
func.func @part_of_each_row(%t: tensor<9x8xf32>, %ids: tensor<4xindex>, %init: tensor<4x6xf32>)
    -> tensor<4x6xf32> {
  %0 = linalg.generic #rows ins(%ids : tensor<4xindex>) outs(%init : tensor<4x6xf32>) {
  ^bb0(%row: index, %old: f32):
    %column = linalg.index 1 : index
    %x = tensor.extract %t[%row, %column] : tensor<9x8xf32>
    linalg.yield %x : f32
  } -> tensor<4x6xf32>
  return %0 : tensor<4x6xf32>
}
