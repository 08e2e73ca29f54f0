#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi64>) -> tensor<4x3x8xf32> {
    %c50 = arith.constant 50 : index
    %c0_i64 = arith.constant 0 : i64
    %0 = tensor.empty() : tensor<4x3x8xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%ids : tensor<4x3xi64>) outs(%0 : tensor<4x3x8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %2 = arith.index_cast %in : i64 to index
      %3 = linalg.index 2 : index
      %4 = arith.cmpi slt, %2, %c50 : index
      cf.assert %4, "index must be smaller than dim size"
      %5 = arith.cmpi sge, %in, %c0_i64 : i64
      cf.assert %5, "index must be larger or equal to 0"
      %extracted = tensor.extract %table[%2, %3] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x8xf32>
    return %1 : tensor<4x3x8xf32>
  }
}
