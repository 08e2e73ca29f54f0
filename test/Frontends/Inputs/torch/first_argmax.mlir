#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
module {
  func.func @main(%logits: tensor<4x50xf32>) -> tensor<4xi64> {
    %c0_i64 = arith.constant 0 : i64
    %cst = arith.constant 0xFF800000 : f32
    %0 = tensor.empty() : tensor<50x4xf32>
    %transposed = linalg.transpose ins(%logits : tensor<4x50xf32>) outs(%0 : tensor<50x4xf32>) permutation = [1, 0] 
    %1 = tensor.empty() : tensor<4xi64>
    %2 = linalg.fill ins(%c0_i64 : i64) outs(%1 : tensor<4xi64>) -> tensor<4xi64>
    %3 = tensor.empty() : tensor<4xf32>
    %4 = linalg.fill ins(%cst : f32) outs(%3 : tensor<4xf32>) -> tensor<4xf32>
    %5:2 = linalg.generic {indexing_maps = [#map, #map1, #map1], iterator_types = ["reduction", "parallel"]} ins(%transposed : tensor<50x4xf32>) outs(%4, %2 : tensor<4xf32>, tensor<4xi64>) {
    ^bb0(%in: f32, %out: f32, %out_0: i64):
      %6 = linalg.index 0 : index
      %7 = arith.index_cast %6 : index to i64
      %8 = arith.maximumf %in, %out : f32
      %9 = arith.cmpf ogt, %in, %out : f32
      %10 = arith.select %9, %7, %out_0 : i64
      linalg.yield %8, %10 : f32, i64
    } -> (tensor<4xf32>, tensor<4xi64>)
    return %5#1 : tensor<4xi64>
  }
}
