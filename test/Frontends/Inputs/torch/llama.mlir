#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0, d1) -> (0, d1)>
#map2 = affine_map<(d0, d1) -> (d0, 0)>
#map3 = affine_map<(d0, d1) -> (d0, d1)>
#map4 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map6 = affine_map<(d0, d1, d2, d3) -> ()>
#map7 = affine_map<(d0, d1, d2) -> (d0, d1)>
#map8 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map9 = affine_map<(d0, d1, d2) -> (d0, d1, 0)>
#map10 = affine_map<(d0, d1, d2) -> (d2)>
#map11 = affine_map<(d0, d1, d2, d3) -> (0, 0, d2, d3)>
#map12 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map13 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3, d4)>
#map14 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map15 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, 0)>
module {
  func.func @main(%ids: tensor<4x16xi64>, %llama.model.embed_tokens.weight: tensor<256x64xf32>, %llama.model.layers.0.self_attn.q_proj.weight: tensor<64x64xf32>, %llama.model.layers.0.self_attn.k_proj.weight: tensor<32x64xf32>, %llama.model.layers.0.self_attn.v_proj.weight: tensor<32x64xf32>, %llama.model.layers.0.self_attn.o_proj.weight: tensor<64x64xf32>, %llama.model.layers.0.mlp.gate_proj.weight: tensor<128x64xf32>, %llama.model.layers.0.mlp.up_proj.weight: tensor<128x64xf32>, %llama.model.layers.0.mlp.down_proj.weight: tensor<64x128xf32>, %llama.model.layers.0.input_layernorm.weight: tensor<64xf32>, %llama.model.layers.0.post_attention_layernorm.weight: tensor<64xf32>, %llama.model.norm.weight: tensor<64xf32>, %llama.lm_head.weight: tensor<256x64xf32>) -> tensor<4x16x256xf32> {
    %c2_i64 = arith.constant 2 : i64
    %c0_i64 = arith.constant 0 : i64
    %c1_i64 = arith.constant 1 : i64
    %c256 = arith.constant 256 : index
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 0xFF800000 : f32
    %cst_1 = arith.constant 1.000000e+00 : f32
    %cst_2 = arith.constant dense<0.000000e+00> : tensor<f32>
    %cst_3 = arith.constant dense<0xFF800000> : tensor<1x1x16x16xf32>
    %cst_4 = arith.constant 0.35355339059327379 : f64
    %cst_5 = arith.constant 9.9999999999999995E-7 : f64
    %cst_6 = arith.constant dense_resource<torch_tensor_4_torch.float32> : tensor<4xf32>
    %cst_7 = arith.constant 6.400000e+01 : f32
    %0 = tensor.empty() : tensor<16xi64>
    %1 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%0 : tensor<16xi64>) {
    ^bb0(%out: i64):
      %102 = linalg.index 0 : index
      %103 = arith.index_cast %102 : index to i64
      linalg.yield %103 : i64
    } -> tensor<16xi64>
    %expanded = tensor.expand_shape %1 [[0, 1]] output_shape [1, 16] : tensor<16xi64> into tensor<1x16xi64>
    %expanded_8 = tensor.expand_shape %1 [[0, 1]] output_shape [16, 1] : tensor<16xi64> into tensor<16x1xi64>
    %2 = tensor.empty() : tensor<16x16xi64>
    %3 = linalg.generic {indexing_maps = [#map1, #map2, #map3], iterator_types = ["parallel", "parallel"]} ins(%expanded, %expanded_8 : tensor<1x16xi64>, tensor<16x1xi64>) outs(%2 : tensor<16x16xi64>) {
    ^bb0(%in: i64, %in_51: i64, %out: i64):
      %102 = arith.subi %in, %in_51 : i64
      linalg.yield %102 : i64
    } -> tensor<16x16xi64>
    %4 = tensor.empty() : tensor<16x16xi1>
    %5 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel", "parallel"]} ins(%3 : tensor<16x16xi64>) outs(%4 : tensor<16x16xi1>) {
    ^bb0(%in: i64, %out: i1):
      %102 = arith.cmpi sge, %in, %c1_i64 : i64
      linalg.yield %102 : i1
    } -> tensor<16x16xi1>
    %6 = tensor.empty() : tensor<1x1x16x16xf32>
    %7 = linalg.generic {indexing_maps = [#map4, #map5, #map6, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%5, %cst_3, %cst_2 : tensor<16x16xi1>, tensor<1x1x16x16xf32>, tensor<f32>) outs(%6 : tensor<1x1x16x16xf32>) {
    ^bb0(%in: i1, %in_51: f32, %in_52: f32, %out: f32):
      %102 = arith.select %in, %in_51, %in_52 : f32
      linalg.yield %102 : f32
    } -> tensor<1x1x16x16xf32>
    %8 = tensor.empty() : tensor<4x16x64xf32>
    %9 = linalg.generic {indexing_maps = [#map7, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%ids : tensor<4x16xi64>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: i64, %out: f32):
      %102 = arith.index_cast %in : i64 to index
      %103 = linalg.index 2 : index
      %104 = arith.cmpi slt, %102, %c256 : index
      cf.assert %104, "index must be smaller than dim size"
      %105 = arith.cmpi sge, %in, %c0_i64 : i64
      cf.assert %105, "index must be larger or equal to 0"
      %extracted = tensor.extract %llama.model.embed_tokens.weight[%102, %103] : tensor<256x64xf32>
      linalg.yield %extracted : f32
    } -> tensor<4x16x64xf32>
    %expanded_9 = tensor.expand_shape %cst_6 [[0, 1, 2]] output_shape [1, 4, 1] : tensor<4xf32> into tensor<1x4x1xf32>
    %expanded_10 = tensor.expand_shape %1 [[0, 1, 2]] output_shape [1, 1, 16] : tensor<16xi64> into tensor<1x1x16xi64>
    %10 = tensor.empty() : tensor<1x1x16xf32>
    %11 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_10 : tensor<1x1x16xi64>) outs(%10 : tensor<1x1x16xf32>) {
    ^bb0(%in: i64, %out: f32):
      %102 = arith.sitofp %in : i64 to f32
      linalg.yield %102 : f32
    } -> tensor<1x1x16xf32>
    %12 = tensor.empty() : tensor<1x4x16xf32>
    %13 = linalg.fill ins(%cst : f32) outs(%12 : tensor<1x4x16xf32>) -> tensor<1x4x16xf32>
    %14 = linalg.batch_matmul ins(%expanded_9, %11 : tensor<1x4x1xf32>, tensor<1x1x16xf32>) outs(%13 : tensor<1x4x16xf32>) -> tensor<1x4x16xf32>
    %15 = tensor.empty() : tensor<1x16x4xf32>
    %transposed = linalg.transpose ins(%14 : tensor<1x4x16xf32>) outs(%15 : tensor<1x16x4xf32>) permutation = [0, 2, 1] 
    %concat = tensor.concat dim(2) %transposed, %transposed : (tensor<1x16x4xf32>, tensor<1x16x4xf32>) -> tensor<1x16x8xf32>
    %16 = tensor.empty() : tensor<1x16x8xf32>
    %17 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%concat : tensor<1x16x8xf32>) outs(%16 : tensor<1x16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.cos %in : f32
      linalg.yield %102 : f32
    } -> tensor<1x16x8xf32>
    %18 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%concat : tensor<1x16x8xf32>) outs(%16 : tensor<1x16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.sin %in : f32
      linalg.yield %102 : f32
    } -> tensor<1x16x8xf32>
    %19 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9 : tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %20 = tensor.empty() : tensor<4x16x1xf32>
    %21 = linalg.fill ins(%cst : f32) outs(%20 : tensor<4x16x1xf32>) -> tensor<4x16x1xf32>
    %22 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "reduction"]} ins(%19 : tensor<4x16x64xf32>) outs(%21 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.addf %in, %out : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %23 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%22 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.divf %in, %cst_7 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %24 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%23 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.truncf %cst_5 : f64 to f32
      %103 = arith.addf %in, %102 : f32
      linalg.yield %103 : f32
    } -> tensor<4x16x1xf32>
    %25 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%24 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.rsqrt %in : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %26 = linalg.generic {indexing_maps = [#map8, #map9, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9, %25 : tensor<4x16x64xf32>, tensor<4x16x1xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %27 = linalg.generic {indexing_maps = [#map10, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%llama.model.layers.0.input_layernorm.weight, %26 : tensor<64xf32>, tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %28 = tensor.empty() : tensor<64x64xf32>
    %transposed_11 = linalg.transpose ins(%llama.model.layers.0.self_attn.q_proj.weight : tensor<64x64xf32>) outs(%28 : tensor<64x64xf32>) permutation = [1, 0] 
    %collapsed = tensor.collapse_shape %27 [[0, 1], [2]] : tensor<4x16x64xf32> into tensor<64x64xf32>
    %29 = linalg.fill ins(%cst : f32) outs(%28 : tensor<64x64xf32>) -> tensor<64x64xf32>
    %30 = linalg.matmul ins(%collapsed, %transposed_11 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%29 : tensor<64x64xf32>) -> tensor<64x64xf32>
    %expanded_12 = tensor.expand_shape %30 [[0, 1], [2, 3]] output_shape [4, 16, 8, 8] : tensor<64x64xf32> into tensor<4x16x8x8xf32>
    %31 = tensor.empty() : tensor<4x8x16x8xf32>
    %transposed_13 = linalg.transpose ins(%expanded_12 : tensor<4x16x8x8xf32>) outs(%31 : tensor<4x8x16x8xf32>) permutation = [0, 2, 1, 3] 
    %32 = tensor.empty() : tensor<64x32xf32>
    %transposed_14 = linalg.transpose ins(%llama.model.layers.0.self_attn.k_proj.weight : tensor<32x64xf32>) outs(%32 : tensor<64x32xf32>) permutation = [1, 0] 
    %33 = linalg.fill ins(%cst : f32) outs(%32 : tensor<64x32xf32>) -> tensor<64x32xf32>
    %34 = linalg.matmul ins(%collapsed, %transposed_14 : tensor<64x64xf32>, tensor<64x32xf32>) outs(%33 : tensor<64x32xf32>) -> tensor<64x32xf32>
    %expanded_15 = tensor.expand_shape %34 [[0, 1], [2, 3]] output_shape [4, 16, 4, 8] : tensor<64x32xf32> into tensor<4x16x4x8xf32>
    %35 = tensor.empty() : tensor<4x4x16x8xf32>
    %transposed_16 = linalg.transpose ins(%expanded_15 : tensor<4x16x4x8xf32>) outs(%35 : tensor<4x4x16x8xf32>) permutation = [0, 2, 1, 3] 
    %transposed_17 = linalg.transpose ins(%llama.model.layers.0.self_attn.v_proj.weight : tensor<32x64xf32>) outs(%32 : tensor<64x32xf32>) permutation = [1, 0] 
    %36 = linalg.matmul ins(%collapsed, %transposed_17 : tensor<64x64xf32>, tensor<64x32xf32>) outs(%33 : tensor<64x32xf32>) -> tensor<64x32xf32>
    %expanded_18 = tensor.expand_shape %36 [[0, 1], [2, 3]] output_shape [4, 16, 4, 8] : tensor<64x32xf32> into tensor<4x16x4x8xf32>
    %transposed_19 = linalg.transpose ins(%expanded_18 : tensor<4x16x4x8xf32>) outs(%35 : tensor<4x4x16x8xf32>) permutation = [0, 2, 1, 3] 
    %expanded_20 = tensor.expand_shape %17 [[0], [1, 2], [3]] output_shape [1, 1, 16, 8] : tensor<1x16x8xf32> into tensor<1x1x16x8xf32>
    %expanded_21 = tensor.expand_shape %18 [[0], [1, 2], [3]] output_shape [1, 1, 16, 8] : tensor<1x16x8xf32> into tensor<1x1x16x8xf32>
    %37 = linalg.generic {indexing_maps = [#map5, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_13, %expanded_20 : tensor<4x8x16x8xf32>, tensor<1x1x16x8xf32>) outs(%31 : tensor<4x8x16x8xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x8xf32>
    %extracted_slice = tensor.extract_slice %transposed_13[0, 0, 0, 0] [4, 8, 16, 4] [1, 1, 1, 1] : tensor<4x8x16x8xf32> to tensor<4x8x16x4xf32>
    %extracted_slice_22 = tensor.extract_slice %transposed_13[0, 0, 0, 4] [4, 8, 16, 4] [1, 1, 1, 1] : tensor<4x8x16x8xf32> to tensor<4x8x16x4xf32>
    %38 = tensor.empty() : tensor<4x8x16x4xf32>
    %39 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_22 : tensor<4x8x16x4xf32>) outs(%38 : tensor<4x8x16x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.negf %in : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x4xf32>
    %concat_23 = tensor.concat dim(3) %39, %extracted_slice : (tensor<4x8x16x4xf32>, tensor<4x8x16x4xf32>) -> tensor<4x8x16x8xf32>
    %40 = linalg.generic {indexing_maps = [#map5, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_23, %expanded_21 : tensor<4x8x16x8xf32>, tensor<1x1x16x8xf32>) outs(%31 : tensor<4x8x16x8xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x8xf32>
    %41 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%37, %40 : tensor<4x8x16x8xf32>, tensor<4x8x16x8xf32>) outs(%31 : tensor<4x8x16x8xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.addf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x8xf32>
    %42 = linalg.generic {indexing_maps = [#map5, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%transposed_16, %expanded_20 : tensor<4x4x16x8xf32>, tensor<1x1x16x8xf32>) outs(%35 : tensor<4x4x16x8xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x4x16x8xf32>
    %extracted_slice_24 = tensor.extract_slice %transposed_16[0, 0, 0, 0] [4, 4, 16, 4] [1, 1, 1, 1] : tensor<4x4x16x8xf32> to tensor<4x4x16x4xf32>
    %extracted_slice_25 = tensor.extract_slice %transposed_16[0, 0, 0, 4] [4, 4, 16, 4] [1, 1, 1, 1] : tensor<4x4x16x8xf32> to tensor<4x4x16x4xf32>
    %43 = tensor.empty() : tensor<4x4x16x4xf32>
    %44 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%extracted_slice_25 : tensor<4x4x16x4xf32>) outs(%43 : tensor<4x4x16x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.negf %in : f32
      linalg.yield %102 : f32
    } -> tensor<4x4x16x4xf32>
    %concat_26 = tensor.concat dim(3) %44, %extracted_slice_24 : (tensor<4x4x16x4xf32>, tensor<4x4x16x4xf32>) -> tensor<4x4x16x8xf32>
    %45 = linalg.generic {indexing_maps = [#map5, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%concat_26, %expanded_21 : tensor<4x4x16x8xf32>, tensor<1x1x16x8xf32>) outs(%35 : tensor<4x4x16x8xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x4x16x8xf32>
    %46 = linalg.generic {indexing_maps = [#map5, #map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%42, %45 : tensor<4x4x16x8xf32>, tensor<4x4x16x8xf32>) outs(%35 : tensor<4x4x16x8xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.addf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x4x16x8xf32>
    %47 = tensor.empty() : tensor<4x4x2x16x8xf32>
    %48 = linalg.generic {indexing_maps = [#map12, #map13], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%46 : tensor<4x4x16x8xf32>) outs(%47 : tensor<4x4x2x16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x4x2x16x8xf32>
    %collapsed_27 = tensor.collapse_shape %48 [[0], [1, 2], [3], [4]] : tensor<4x4x2x16x8xf32> into tensor<4x8x16x8xf32>
    %49 = linalg.generic {indexing_maps = [#map12, #map13], iterator_types = ["parallel", "parallel", "parallel", "parallel", "parallel"]} ins(%transposed_19 : tensor<4x4x16x8xf32>) outs(%47 : tensor<4x4x2x16x8xf32>) {
    ^bb0(%in: f32, %out: f32):
      linalg.yield %in : f32
    } -> tensor<4x4x2x16x8xf32>
    %50 = tensor.empty() : tensor<4x8x8x16xf32>
    %transposed_28 = linalg.transpose ins(%collapsed_27 : tensor<4x8x16x8xf32>) outs(%50 : tensor<4x8x8x16xf32>) permutation = [0, 1, 3, 2] 
    %collapsed_29 = tensor.collapse_shape %41 [[0, 1], [2], [3]] : tensor<4x8x16x8xf32> into tensor<32x16x8xf32>
    %collapsed_30 = tensor.collapse_shape %transposed_28 [[0, 1], [2], [3]] : tensor<4x8x8x16xf32> into tensor<32x8x16xf32>
    %51 = tensor.empty() : tensor<32x16x16xf32>
    %52 = linalg.fill ins(%cst : f32) outs(%51 : tensor<32x16x16xf32>) -> tensor<32x16x16xf32>
    %53 = linalg.batch_matmul ins(%collapsed_29, %collapsed_30 : tensor<32x16x8xf32>, tensor<32x8x16xf32>) outs(%52 : tensor<32x16x16xf32>) -> tensor<32x16x16xf32>
    %expanded_31 = tensor.expand_shape %53 [[0, 1], [2], [3]] output_shape [4, 8, 16, 16] : tensor<32x16x16xf32> into tensor<4x8x16x16xf32>
    %54 = tensor.empty() : tensor<4x8x16x16xf32>
    %55 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%expanded_31 : tensor<4x8x16x16xf32>) outs(%54 : tensor<4x8x16x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.truncf %cst_4 : f64 to f32
      %103 = arith.mulf %in, %102 : f32
      linalg.yield %103 : f32
    } -> tensor<4x8x16x16xf32>
    %56 = linalg.generic {indexing_maps = [#map5, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%55, %7 : tensor<4x8x16x16xf32>, tensor<1x1x16x16xf32>) outs(%54 : tensor<4x8x16x16xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.addf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x16xf32>
    %57 = tensor.empty() : tensor<4x8x16xi64>
    %58 = linalg.fill ins(%c0_i64 : i64) outs(%57 : tensor<4x8x16xi64>) -> tensor<4x8x16xi64>
    %59 = tensor.empty() : tensor<4x8x16xf32>
    %60 = linalg.fill ins(%cst_0 : f32) outs(%59 : tensor<4x8x16xf32>) -> tensor<4x8x16xf32>
    %61:2 = linalg.generic {indexing_maps = [#map5, #map14, #map14], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%56 : tensor<4x8x16x16xf32>) outs(%60, %58 : tensor<4x8x16xf32>, tensor<4x8x16xi64>) {
    ^bb0(%in: f32, %out: f32, %out_51: i64):
      %102 = linalg.index 3 : index
      %103 = arith.index_cast %102 : index to i64
      %104 = arith.maximumf %in, %out : f32
      %105 = arith.cmpf ogt, %in, %out : f32
      %106 = arith.select %105, %103, %out_51 : i64
      linalg.yield %104, %106 : f32, i64
    } -> (tensor<4x8x16xf32>, tensor<4x8x16xi64>)
    %expanded_32 = tensor.expand_shape %61#0 [[0], [1], [2, 3]] output_shape [4, 8, 16, 1] : tensor<4x8x16xf32> into tensor<4x8x16x1xf32>
    %62 = linalg.generic {indexing_maps = [#map5, #map15, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%56, %expanded_32 : tensor<4x8x16x16xf32>, tensor<4x8x16x1xf32>) outs(%54 : tensor<4x8x16x16xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.subf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x16xf32>
    %63 = linalg.generic {indexing_maps = [#map5, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%62 : tensor<4x8x16x16xf32>) outs(%54 : tensor<4x8x16x16xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.exp %in : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x16xf32>
    %64 = tensor.empty() : tensor<4x8x16x1xf32>
    %65 = linalg.fill ins(%cst : f32) outs(%64 : tensor<4x8x16x1xf32>) -> tensor<4x8x16x1xf32>
    %66 = linalg.generic {indexing_maps = [#map5, #map15], iterator_types = ["parallel", "parallel", "parallel", "reduction"]} ins(%63 : tensor<4x8x16x16xf32>) outs(%65 : tensor<4x8x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.addf %in, %out : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x1xf32>
    %67 = linalg.generic {indexing_maps = [#map5, #map15, #map5], iterator_types = ["parallel", "parallel", "parallel", "parallel"]} ins(%63, %66 : tensor<4x8x16x16xf32>, tensor<4x8x16x1xf32>) outs(%54 : tensor<4x8x16x16xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.divf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x8x16x16xf32>
    %collapsed_33 = tensor.collapse_shape %67 [[0, 1], [2], [3]] : tensor<4x8x16x16xf32> into tensor<32x16x16xf32>
    %collapsed_34 = tensor.collapse_shape %49 [[0, 1, 2], [3], [4]] : tensor<4x4x2x16x8xf32> into tensor<32x16x8xf32>
    %68 = tensor.empty() : tensor<32x16x8xf32>
    %69 = linalg.fill ins(%cst : f32) outs(%68 : tensor<32x16x8xf32>) -> tensor<32x16x8xf32>
    %70 = linalg.batch_matmul ins(%collapsed_33, %collapsed_34 : tensor<32x16x16xf32>, tensor<32x16x8xf32>) outs(%69 : tensor<32x16x8xf32>) -> tensor<32x16x8xf32>
    %expanded_35 = tensor.expand_shape %70 [[0, 1], [2], [3]] output_shape [4, 8, 16, 8] : tensor<32x16x8xf32> into tensor<4x8x16x8xf32>
    %71 = tensor.empty() : tensor<4x16x8x8xf32>
    %transposed_36 = linalg.transpose ins(%expanded_35 : tensor<4x8x16x8xf32>) outs(%71 : tensor<4x16x8x8xf32>) permutation = [0, 2, 1, 3] 
    %transposed_37 = linalg.transpose ins(%llama.model.layers.0.self_attn.o_proj.weight : tensor<64x64xf32>) outs(%28 : tensor<64x64xf32>) permutation = [1, 0] 
    %collapsed_38 = tensor.collapse_shape %transposed_36 [[0, 1], [2, 3]] : tensor<4x16x8x8xf32> into tensor<64x64xf32>
    %72 = linalg.matmul ins(%collapsed_38, %transposed_37 : tensor<64x64xf32>, tensor<64x64xf32>) outs(%29 : tensor<64x64xf32>) -> tensor<64x64xf32>
    %expanded_39 = tensor.expand_shape %72 [[0, 1], [2]] output_shape [4, 16, 64] : tensor<64x64xf32> into tensor<4x16x64xf32>
    %73 = linalg.generic {indexing_maps = [#map8, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%9, %expanded_39 : tensor<4x16x64xf32>, tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.addf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %74 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73 : tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %75 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "reduction"]} ins(%74 : tensor<4x16x64xf32>) outs(%21 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.addf %in, %out : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %76 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%75 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.divf %in, %cst_7 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %77 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%76 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.truncf %cst_5 : f64 to f32
      %103 = arith.addf %in, %102 : f32
      linalg.yield %103 : f32
    } -> tensor<4x16x1xf32>
    %78 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%77 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.rsqrt %in : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %79 = linalg.generic {indexing_maps = [#map8, #map9, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73, %78 : tensor<4x16x64xf32>, tensor<4x16x1xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %80 = linalg.generic {indexing_maps = [#map10, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%llama.model.layers.0.post_attention_layernorm.weight, %79 : tensor<64xf32>, tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %81 = tensor.empty() : tensor<64x128xf32>
    %transposed_40 = linalg.transpose ins(%llama.model.layers.0.mlp.gate_proj.weight : tensor<128x64xf32>) outs(%81 : tensor<64x128xf32>) permutation = [1, 0] 
    %collapsed_41 = tensor.collapse_shape %80 [[0, 1], [2]] : tensor<4x16x64xf32> into tensor<64x64xf32>
    %82 = linalg.fill ins(%cst : f32) outs(%81 : tensor<64x128xf32>) -> tensor<64x128xf32>
    %83 = linalg.matmul ins(%collapsed_41, %transposed_40 : tensor<64x64xf32>, tensor<64x128xf32>) outs(%82 : tensor<64x128xf32>) -> tensor<64x128xf32>
    %expanded_42 = tensor.expand_shape %83 [[0, 1], [2]] output_shape [4, 16, 128] : tensor<64x128xf32> into tensor<4x16x128xf32>
    %84 = tensor.empty() : tensor<4x16x128xf32>
    %85 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_42 : tensor<4x16x128xf32>) outs(%84 : tensor<4x16x128xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.negf %in : f32
      %103 = math.exp %102 : f32
      %104 = arith.addf %103, %cst_1 : f32
      %105 = arith.divf %cst_1, %104 : f32
      linalg.yield %105 : f32
    } -> tensor<4x16x128xf32>
    %86 = linalg.generic {indexing_maps = [#map8, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%expanded_42, %85 : tensor<4x16x128xf32>, tensor<4x16x128xf32>) outs(%84 : tensor<4x16x128xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x128xf32>
    %transposed_43 = linalg.transpose ins(%llama.model.layers.0.mlp.up_proj.weight : tensor<128x64xf32>) outs(%81 : tensor<64x128xf32>) permutation = [1, 0] 
    %87 = linalg.matmul ins(%collapsed_41, %transposed_43 : tensor<64x64xf32>, tensor<64x128xf32>) outs(%82 : tensor<64x128xf32>) -> tensor<64x128xf32>
    %expanded_44 = tensor.expand_shape %87 [[0, 1], [2]] output_shape [4, 16, 128] : tensor<64x128xf32> into tensor<4x16x128xf32>
    %88 = linalg.generic {indexing_maps = [#map8, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%86, %expanded_44 : tensor<4x16x128xf32>, tensor<4x16x128xf32>) outs(%84 : tensor<4x16x128xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x128xf32>
    %89 = tensor.empty() : tensor<128x64xf32>
    %transposed_45 = linalg.transpose ins(%llama.model.layers.0.mlp.down_proj.weight : tensor<64x128xf32>) outs(%89 : tensor<128x64xf32>) permutation = [1, 0] 
    %collapsed_46 = tensor.collapse_shape %88 [[0, 1], [2]] : tensor<4x16x128xf32> into tensor<64x128xf32>
    %90 = linalg.matmul ins(%collapsed_46, %transposed_45 : tensor<64x128xf32>, tensor<128x64xf32>) outs(%29 : tensor<64x64xf32>) -> tensor<64x64xf32>
    %expanded_47 = tensor.expand_shape %90 [[0, 1], [2]] output_shape [4, 16, 64] : tensor<64x64xf32> into tensor<4x16x64xf32>
    %91 = linalg.generic {indexing_maps = [#map8, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%73, %expanded_47 : tensor<4x16x64xf32>, tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.addf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %92 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%91 : tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.fpowi %in, %c2_i64 : f32, i64
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %93 = linalg.generic {indexing_maps = [#map8, #map9], iterator_types = ["parallel", "parallel", "reduction"]} ins(%92 : tensor<4x16x64xf32>) outs(%21 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.addf %in, %out : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %94 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%93 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.divf %in, %cst_7 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %95 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%94 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = arith.truncf %cst_5 : f64 to f32
      %103 = arith.addf %in, %102 : f32
      linalg.yield %103 : f32
    } -> tensor<4x16x1xf32>
    %96 = linalg.generic {indexing_maps = [#map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%95 : tensor<4x16x1xf32>) outs(%20 : tensor<4x16x1xf32>) {
    ^bb0(%in: f32, %out: f32):
      %102 = math.rsqrt %in : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x1xf32>
    %97 = linalg.generic {indexing_maps = [#map8, #map9, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%91, %96 : tensor<4x16x64xf32>, tensor<4x16x1xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %98 = linalg.generic {indexing_maps = [#map10, #map8, #map8], iterator_types = ["parallel", "parallel", "parallel"]} ins(%llama.model.norm.weight, %97 : tensor<64xf32>, tensor<4x16x64xf32>) outs(%8 : tensor<4x16x64xf32>) {
    ^bb0(%in: f32, %in_51: f32, %out: f32):
      %102 = arith.mulf %in, %in_51 : f32
      linalg.yield %102 : f32
    } -> tensor<4x16x64xf32>
    %99 = tensor.empty() : tensor<64x256xf32>
    %transposed_48 = linalg.transpose ins(%llama.lm_head.weight : tensor<256x64xf32>) outs(%99 : tensor<64x256xf32>) permutation = [1, 0] 
    %collapsed_49 = tensor.collapse_shape %98 [[0, 1], [2]] : tensor<4x16x64xf32> into tensor<64x64xf32>
    %100 = linalg.fill ins(%cst : f32) outs(%99 : tensor<64x256xf32>) -> tensor<64x256xf32>
    %101 = linalg.matmul ins(%collapsed_49, %transposed_48 : tensor<64x64xf32>, tensor<64x256xf32>) outs(%100 : tensor<64x256xf32>) -> tensor<64x256xf32>
    %expanded_50 = tensor.expand_shape %101 [[0, 1], [2]] output_shape [4, 16, 256] : tensor<64x256xf32> into tensor<4x16x256xf32>
    return %expanded_50 : tensor<4x16x256xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      torch_tensor_4_torch.float32: "0x040000000000803FCDCCCC3D0AD7233C6F12833A"
    }
  }
#-}
