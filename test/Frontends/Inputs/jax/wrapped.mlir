module @jit__lambda {
  func.func public @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi32>) -> tensor<4x3x8xf32> {
    %c50_i32 = arith.constant 50 : i32
    %c0_i32 = arith.constant 0 : i32
    %0 = tensor.empty() : tensor<4x3xi1>
    %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi32>) outs(%0 : tensor<4x3xi1>) {
    ^bb0(%in: i32, %out: i1):
      %8 = arith.cmpi slt, %in, %c0_i32 : i32
      linalg.yield %8 : i1
    } -> tensor<4x3xi1>
    %2 = tensor.empty() : tensor<4x3xi32>
    %3 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi32>) outs(%2 : tensor<4x3xi32>) {
    ^bb0(%in: i32, %out: i32):
      %8 = arith.addi %in, %c50_i32 : i32
      linalg.yield %8 : i32
    } -> tensor<4x3xi32>
    %4 = tensor.empty() : tensor<4x3xi32>
    %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%1, %3, %ids : tensor<4x3xi1>, tensor<4x3xi32>, tensor<4x3xi32>) outs(%4 : tensor<4x3xi32>) {
    ^bb0(%in: i1, %in_0: i32, %in_1: i32, %out: i32):
      %8 = arith.select %in, %in_0, %in_1 : i32
      linalg.yield %8 : i32
    } -> tensor<4x3xi32>
    %expanded = tensor.expand_shape %5 [[0], [1, 2]] output_shape [4, 3, 1] : tensor<4x3xi32> into tensor<4x3x1xi32>
    %6 = tensor.empty() : tensor<4x3x1x8xf32>
    %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded : tensor<4x3x1xi32>) outs(%6 : tensor<4x3x1x8xf32>) {
    ^bb0(%in: i32, %out: f32):
      %8 = arith.index_cast %in : i32 to index
      %9 = linalg.index 3 : index
      %extracted = tensor.extract %table[%8, %9] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x1x8xf32>
    %collapsed = tensor.collapse_shape %7 [[0], [1], [2, 3]] : tensor<4x3x1x8xf32> into tensor<4x3x8xf32>
    func.return %collapsed : tensor<4x3x8xf32>
  }
}
