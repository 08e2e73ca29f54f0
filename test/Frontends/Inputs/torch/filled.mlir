#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map4 = affine_map<(d0, d1, d2) -> ()>
module {
  func.func @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi64>) -> tensor<4x3x8xf32> {
    %c0_i64 = arith.constant 0 : i64
    %c50_i64 = arith.constant 50 : i64
    %cst = arith.constant dense<-2.000000e+00> : tensor<f32>
    %0 = tensor.empty() : tensor<4x3xi1>
    %1 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi64>) outs(%0 : tensor<4x3xi1>) {
    ^bb0(%in: i64, %out: i1):
      %7 = arith.cmpi sge, %in, %c0_i64 : i64
      linalg.yield %7 : i1
    } -> tensor<4x3xi1>
    %expanded = tensor.expand_shape %1 [[0], [1, 2]] output_shape [4, 3, 1] : tensor<4x3xi1> into tensor<4x3x1xi1>
    %2 = tensor.empty() : tensor<4x3xi64>
    %3 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi64>) outs(%2 : tensor<4x3xi64>) {
    ^bb0(%in: i64, %out: i64):
      %7 = arith.maxsi %in, %c0_i64 : i64
      linalg.yield %7 : i64
    } -> tensor<4x3xi64>
    %4 = tensor.empty() : tensor<4x3x8xf32>
    %5 = linalg.generic {indexing_maps = [#map1, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%3 : tensor<4x3xi64>) outs(%4 : tensor<4x3x8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %7 = arith.cmpi slt, %in, %c0_i64 : i64
      %8 = arith.addi %in, %c50_i64 : i64
      %9 = arith.select %7, %8, %in : i64
      %10 = arith.index_cast %9 : i64 to index
      %11 = linalg.index 2 : index
      %extracted = tensor.extract %table[%10, %11] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x8xf32>
    %6 = linalg.generic {indexing_maps = [#map3, #map2, #map4, #map2], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded, %5, %cst : tensor<4x3x1xi1>, tensor<4x3x8xf32>, tensor<f32>) outs(%4 : tensor<4x3x8xf32>) {
    ^bb0(%in: i1, %in_0: f32, %in_1: f32, %out: f32):
      %7 = arith.select %in, %in_0, %in_1 : f32
      linalg.yield %7 : f32
    } -> tensor<4x3x8xf32>
    return %6 : tensor<4x3x8xf32>
  }
}
