#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi64>) -> tensor<4x3x8xf32> {
    %c0_i64 = arith.constant 0 : i64
    %c50_i64 = arith.constant 50 : i64
    %0 = tensor.empty() : tensor<4x3x8xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%ids : tensor<4x3xi64>) outs(%0 : tensor<4x3x8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %2 = arith.cmpi slt, %in, %c0_i64 : i64
      %3 = arith.addi %in, %c50_i64 : i64
      %4 = arith.select %2, %3, %in : i64
      %5 = arith.index_cast %4 : i64 to index
      %6 = linalg.index 2 : index
      %extracted = tensor.extract %table[%5, %6] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x8xf32>
    return %1 : tensor<4x3x8xf32>
  }
}
