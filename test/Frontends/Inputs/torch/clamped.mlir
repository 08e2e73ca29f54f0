#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi64>) -> tensor<4x3x8xf32> {
    %c0_i64 = arith.constant 0 : i64
    %c49_i64 = arith.constant 49 : i64
    %c50 = arith.constant 50 : index
    %0 = tensor.empty() : tensor<4x3xi64>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi64>) outs(%0 : tensor<4x3xi64>) {
    ^bb0(%in: i64, %out: i64):
      %4 = arith.maxsi %in, %c0_i64 : i64
      %5 = arith.minsi %4, %c49_i64 : i64
      linalg.yield %5 : i64
    } -> tensor<4x3xi64>
    %2 = tensor.empty() : tensor<4x3x8xf32>
    %3 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%1 : tensor<4x3xi64>) outs(%2 : tensor<4x3x8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %4 = arith.index_cast %in : i64 to index
      %5 = linalg.index 2 : index
      %6 = arith.cmpi slt, %4, %c50 : index
      cf.assert %6, "index must be smaller than dim size"
      %7 = arith.cmpi sge, %in, %c0_i64 : i64
      cf.assert %7, "index must be larger or equal to 0"
      %extracted = tensor.extract %table[%4, %5] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x8xf32>
    return %3 : tensor<4x3x8xf32>
  }
}
