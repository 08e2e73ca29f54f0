module @jit__lambda {
  func.func public @main(%table: tensor<50x8xf16>, %ids: tensor<4x3xi32>) -> tensor<4x8xf16> {
    %cst = arith.constant 0.000000e+00 : f32
    %c50_i32 = arith.constant 50 : i32
    %c0_i32 = arith.constant 0 : i32
    %0 = tensor.empty() : tensor<4x3xi1>
    %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi32>) outs(%0 : tensor<4x3xi1>) {
    ^bb0(%in: i32, %out: i1):
      %15 = arith.cmpi slt, %in, %c0_i32 : i32
      linalg.yield %15 : i1
    } -> tensor<4x3xi1>
    %2 = tensor.empty() : tensor<4x3xi32>
    %3 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi32>) outs(%2 : tensor<4x3xi32>) {
    ^bb0(%in: i32, %out: i32):
      %15 = arith.addi %in, %c50_i32 : i32
      linalg.yield %15 : i32
    } -> tensor<4x3xi32>
    %4 = tensor.empty() : tensor<4x3xi32>
    %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%1, %3, %ids : tensor<4x3xi1>, tensor<4x3xi32>, tensor<4x3xi32>) outs(%4 : tensor<4x3xi32>) {
    ^bb0(%in: i1, %in_0: i32, %in_1: i32, %out: i32):
      %15 = arith.select %in, %in_0, %in_1 : i32
      linalg.yield %15 : i32
    } -> tensor<4x3xi32>
    %expanded = tensor.expand_shape %5 [[0], [1, 2]] output_shape [4, 3, 1] : tensor<4x3xi32> into tensor<4x3x1xi32>
    %6 = tensor.empty() : tensor<4x3x1x8xf16>
    %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded : tensor<4x3x1xi32>) outs(%6 : tensor<4x3x1x8xf16>) {
    ^bb0(%in: i32, %out: f16):
      %15 = arith.index_cast %in : i32 to index
      %16 = linalg.index 3 : index
      %extracted = tensor.extract %table[%15, %16] : tensor<50x8xf16>
      linalg.yield %extracted : f16
    } -> tensor<4x3x1x8xf16>
    %8 = tensor.empty() : tensor<4x3x1x8xf32>
    %9 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%7 : tensor<4x3x1x8xf16>) outs(%8 : tensor<4x3x1x8xf32>) {
    ^bb0(%in: f16, %out: f32):
      %15 = arith.extf %in : f16 to f32
      linalg.yield %15 : f32
    } -> tensor<4x3x1x8xf32>
    %collapsed = tensor.collapse_shape %9 [[0], [1], [2, 3]] : tensor<4x3x1x8xf32> into tensor<4x3x8xf32>
    %10 = tensor.empty() : tensor<4x8xf32>
    %11 = linalg.fill ins(%cst : f32) outs(%10 : tensor<4x8xf32>) -> tensor<4x8xf32>
    %12 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%collapsed : tensor<4x3x8xf32>) outs(%11 : tensor<4x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %15 = arith.addf %out, %in : f32
      linalg.yield %15 : f32
    } -> tensor<4x8xf32>
    %13 = tensor.empty() : tensor<4x8xf16>
    %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<4x8xf32>) outs(%13 : tensor<4x8xf16>) {
    ^bb0(%in: f32, %out: f16):
      %15 = arith.truncf %in : f32 to f16
      linalg.yield %15 : f16
    } -> tensor<4x8xf16>
    func.return %14 : tensor<4x8xf16>
  }
}
