#map = affine_map<(d0, d1, d2) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  func.func @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi64>) -> tensor<4x3xi64> {
    %c0_i64 = arith.constant 0 : i64
    %c50 = arith.constant 50 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %0 = tensor.empty() : tensor<4x3x8xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "parallel", "parallel"]} ins(%ids : tensor<4x3xi64>) outs(%0 : tensor<4x3x8xf32>) {
    ^bb0(%in: i64, %out: f32):
      %11 = arith.index_cast %in : i64 to index
      %12 = linalg.index 2 : index
      %13 = arith.cmpi slt, %11, %c50 : index
      cf.assert %13, "index must be smaller than dim size"
      %14 = arith.cmpi sge, %in, %c0_i64 : i64
      cf.assert %14, "index must be larger or equal to 0"
      %extracted = tensor.extract %table[%11, %12] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x8xf32>
    %2 = tensor.empty() : tensor<8x50xf32>
    %transposed = linalg.transpose ins(%table : tensor<50x8xf32>) outs(%2 : tensor<8x50xf32>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %1 [[0, 1], [2]] : tensor<4x3x8xf32> into tensor<12x8xf32>
    %3 = tensor.empty() : tensor<12x50xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<12x50xf32>) -> tensor<12x50xf32>
    %5 = linalg.matmul ins(%collapsed, %transposed : tensor<12x8xf32>, tensor<8x50xf32>) outs(%4 : tensor<12x50xf32>) -> tensor<12x50xf32>
    %expanded = tensor.expand_shape %5 [[0, 1], [2]] output_shape [4, 3, 50] : tensor<12x50xf32> into tensor<4x3x50xf32>
    %extracted_slice = tensor.extract_slice %expanded[0, 0, 0] [4, 3, 47] [1, 1, 1] : tensor<4x3x50xf32> to tensor<4x3x47xf32>
    %6 = tensor.empty() : tensor<4x3xi64>
    %7 = linalg.fill ins(%c0_i64 : i64) outs(%6 : tensor<4x3xi64>) -> tensor<4x3xi64>
    %8 = tensor.empty() : tensor<4x3xf32>
    %9 = linalg.fill ins(%cst_0 : f32) outs(%8 : tensor<4x3xf32>) -> tensor<4x3xf32>
    %10:2 = linalg.generic {indexing_maps = [#map1, #map, #map], iterator_types = ["parallel", "parallel", "reduction"]} ins(%extracted_slice : tensor<4x3x47xf32>) outs(%9, %7 : tensor<4x3xf32>, tensor<4x3xi64>) {
    ^bb0(%in: f32, %out: f32, %out_1: i64):
      %11 = linalg.index 2 : index
      %12 = arith.index_cast %11 : index to i64
      %13 = arith.maximumf %in, %out : f32
      %14 = arith.cmpf ogt, %in, %out : f32
      %15 = arith.select %14, %12, %out_1 : i64
      linalg.yield %13, %15 : f32, i64
    } -> (tensor<4x3xf32>, tensor<4x3xi64>)
    return %10#1 : tensor<4x3xi64>
  }
}
