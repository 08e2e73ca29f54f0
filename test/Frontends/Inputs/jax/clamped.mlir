module @jit__lambda {
  func.func public @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi32>) -> tensor<4x3x8xf32> {
    %expanded = tensor.expand_shape %ids [[0], [1, 2]] output_shape [4, 3, 1] : tensor<4x3xi32> into tensor<4x3x1xi32>
    %0 = tensor.empty() : tensor<4x3x1x8xf32>
    %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded : tensor<4x3x1xi32>) outs(%0 : tensor<4x3x1x8xf32>) {
    ^bb0(%in: i32, %out: f32):
      %2 = arith.index_cast %in : i32 to index
      %3 = linalg.index 3 : index
      %extracted = tensor.extract %table[%2, %3] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x1x8xf32>
    %collapsed = tensor.collapse_shape %1 [[0], [1], [2, 3]] : tensor<4x3x1x8xf32> into tensor<4x3x8xf32>
    func.return %collapsed : tensor<4x3x8xf32>
  }
}
