module @jit__lambda {
  func.func public @main(%table: tensor<50x8xf32>, %ids: tensor<4x3xi32>) -> tensor<4x3xi32> {
    %cst = arith.constant 0xFF800000 : f32
    %cst_0 = arith.constant 0.000000e+00 : f32
    %c50_i32 = arith.constant 50 : i32
    %c0_i32 = arith.constant 0 : i32
    %0 = tensor.empty() : tensor<4x3xi1>
    %1 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi32>) outs(%0 : tensor<4x3xi1>) {
    ^bb0(%in: i32, %out: i1):
      %20 = arith.cmpi slt, %in, %c0_i32 : i32
      linalg.yield %20 : i1
    } -> tensor<4x3xi1>
    %2 = tensor.empty() : tensor<4x3xi32>
    %3 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<4x3xi32>) outs(%2 : tensor<4x3xi32>) {
    ^bb0(%in: i32, %out: i32):
      %20 = arith.addi %in, %c50_i32 : i32
      linalg.yield %20 : i32
    } -> tensor<4x3xi32>
    %4 = tensor.empty() : tensor<4x3xi32>
    %5 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%1, %3, %ids : tensor<4x3xi1>, tensor<4x3xi32>, tensor<4x3xi32>) outs(%4 : tensor<4x3xi32>) {
    ^bb0(%in: i1, %in_2: i32, %in_3: i32, %out: i32):
      %20 = arith.select %in, %in_2, %in_3 : i32
      linalg.yield %20 : i32
    } -> tensor<4x3xi32>
    %expanded = tensor.expand_shape %5 [[0], [1, 2]] output_shape [4, 3, 1] : tensor<4x3xi32> into tensor<4x3x1xi32>
    %6 = tensor.empty() : tensor<4x3x1x8xf32>
    %7 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>, affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded : tensor<4x3x1xi32>) outs(%6 : tensor<4x3x1x8xf32>) {
    ^bb0(%in: i32, %out: f32):
      %20 = arith.index_cast %in : i32 to index
      %21 = linalg.index 3 : index
      %extracted = tensor.extract %table[%20, %21] : tensor<50x8xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x3x1x8xf32>
    %8 = tensor.empty() : tensor<8x50xf32>
    %9 = linalg.generic {indexing_maps = [affine_map<(d0, d1) -> (d1, d0)>, affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} ins(%table : tensor<50x8xf32>) outs(%8 : tensor<8x50xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<8x50xf32>
    %collapsed = tensor.collapse_shape %7 [[0, 1], [2, 3]] : tensor<4x3x1x8xf32> into tensor<12x8xf32>
    %10 = tensor.empty() : tensor<12x50xf32>
    %11 = linalg.fill ins(%cst_0 : f32) outs(%10 : tensor<12x50xf32>) -> tensor<12x50xf32>
    %12 = linalg.matmul ins(%collapsed, %9 : tensor<12x8xf32>, tensor<8x50xf32>) outs(%11 : tensor<12x50xf32>) -> tensor<12x50xf32>
    %expanded_1 = tensor.expand_shape %12 [[0, 1], [2]] output_shape [4, 3, 50] : tensor<12x50xf32> into tensor<4x3x50xf32>
    %extracted_slice = tensor.extract_slice %expanded_1[0, 0, 0] [4, 3, 47] [1, 1, 1] : tensor<4x3x50xf32> to tensor<4x3x47xf32>
    %13 = tensor.empty() : tensor<4x3x47xi32>
    %14 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>], iterator_types = ["parallel", "parallel", "parallel"]} outs(%13 : tensor<4x3x47xi32>) {
    ^bb0(%out: i32):
      %20 = linalg.index 2 : index
      %21 = arith.index_cast %20 : index to i32
      linalg.yield %21 : i32
    } -> tensor<4x3x47xi32>
    %15 = tensor.empty() : tensor<4x3xf32>
    %16 = linalg.fill ins(%cst : f32) outs(%15 : tensor<4x3xf32>) -> tensor<4x3xf32>
    %17 = tensor.empty() : tensor<4x3xi32>
    %18 = linalg.fill ins(%c0_i32 : i32) outs(%17 : tensor<4x3xi32>) -> tensor<4x3xi32>
    %19:2 = linalg.generic {indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>, affine_map<(d0, d1, d2) -> (d0, d1)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%extracted_slice, %14 : tensor<4x3x47xf32>, tensor<4x3x47xi32>) outs(%16, %18 : tensor<4x3xf32>, tensor<4x3xi32>) {
    ^bb0(%in: f32, %in_2: i32, %out: f32, %out_3: i32):
      %20 = arith.cmpf ogt, %out, %in : f32
      %21 = arith.cmpf une, %out, %out : f32
      %22 = arith.ori %20, %21 : i1
      %23 = arith.cmpf oeq, %out, %in : f32
      %24 = arith.cmpi slt, %out_3, %in_2 : i32
      %25 = arith.andi %23, %24 : i1
      %26 = arith.ori %22, %25 : i1
      %27 = arith.select %22, %out, %in : f32
      %28 = arith.select %26, %out_3, %in_2 : i32
      linalg.yield %27, %28 : f32, i32
    } -> (tensor<4x3xf32>, tensor<4x3xi32>)
    func.return %19#1 : tensor<4x3xi32>
  }
}
