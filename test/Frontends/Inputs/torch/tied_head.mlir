#map = affine_map<(d0, d1) -> (d0)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
module {
  func.func @main(%table: tensor<50x8xf32>, %ids: tensor<4xi64>) -> tensor<4x50xf32> {
    %c50 = arith.constant 50 : index
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<4x8xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4xi64>) outs(%0 : tensor<4x8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %6 = arith.index_cast %in : i64 to index
      %7 = linalg.index 1 : index
      %8 = arith.cmpi slt, %6, %c50 : index
      cf.assert %8, "index must be smaller than dim size"
      %9 = arith.cmpi sge, %in, %c0_i64 : i64
      cf.assert %9, "index must be larger or equal to 0"
      %extracted = tensor.extract %table[%6, %7] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x8xf32>
    %2 = tensor.empty() : tensor<8x50xf32>
    %transposed = linalg.transpose ins(%table : tensor<50x8xf32>) outs(%2 : tensor<8x50xf32>) permutation = [1, 0] 
    %3 = tensor.empty() : tensor<4x50xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<4x50xf32>) -> tensor<4x50xf32>
    %5 = linalg.matmul ins(%1, %transposed : tensor<4x8xf32>, tensor<8x50xf32>) outs(%4 : tensor<4x50xf32>) -> tensor<4x50xf32>
    return %5 : tensor<4x50xf32>
  }
}
