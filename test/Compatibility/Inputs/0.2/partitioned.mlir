#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
module {
  shard.grid @grid(shape = 2x2)
  func.func @tables(%arg0: tensor<6x4xf32> {tok.donate, tok.global_type = tensor<11x4xf32>, tok.sharding = #tok.sharding<@grid, [[1], []]>}, %arg1: tensor<?xi32> {tok.global_type = tensor<?xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, %arg2: tensor<3x2xi64> {tok.global_type = tensor<3x2xi64>, tok.sharding = #tok.sharding<@grid, [[], []]>}, %arg3: index) -> (tensor<?x4xf32> {tok.global_type = tensor<?x4xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<2x4xf32> {tok.global_type = tensor<3x4xf32>, tok.sharding = #tok.sharding<@grid, [[1], []]>}, tensor<11x4xf32> {tok.global_type = tensor<11x4xf32>, tok.sharding = #tok.sharding<@grid, [[], []]>}, tensor<11x4xf32> {tok.global_type = tensor<11x4xf32>, tok.sharding = #tok.sharding<@grid, [[], []]>}, tensor<?xi64> {tok.global_type = tensor<?xi64>, tok.sharding = #tok.sharding<@grid, [[]]>}, tensor<?x4xf32> {tok.global_type = tensor<?x4xf32>, tok.sharding = #tok.sharding<@grid, [[], []]>}, tensor<6x4xf32> {tok.global_type = tensor<11x4xf32>, tok.sharding = #tok.sharding<@grid, [[1], []]>}, index) attributes {tok.partitioned} {
    %c2 = arith.constant 2 : index
    %c1 = arith.constant 1 : index
    %0 = arith.addi %arg3, %c1 : index
    %1 = arith.divui %0, %c2 : index
    %proc_linear_idx = shard.process_multi_index on @grid axes = [0] : index
    %2 = arith.muli %proc_linear_idx, %1 : index
    %3 = arith.subi %arg3, %2 : index
    %c0 = arith.constant 0 : index
    %dim = tensor.dim %arg1, %c0 : tensor<?xi32>
    %4 = tensor.empty(%dim) : tensor<?xi32>
    %5 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg1 : tensor<?xi32>) outs(%4 : tensor<?xi32>) {
    ^bb0(%in: i32, %out: i32):
      %20 = linalg.index 0 : index
      %21 = arith.cmpi slt, %20, %3 : index
      %c-7_i32 = arith.constant -7 : i32
      %22 = arith.select %21, %in, %c-7_i32 : i32
      linalg.yield %22 : i32
    } -> tensor<?xi32>
    %c6 = arith.constant 6 : index
    %proc_linear_idx_0 = shard.process_multi_index on @grid axes = [1] : index
    %6 = arith.muli %proc_linear_idx_0, %c6 : index
    %7 = tok.embedding %arg0, %5, %6 {pad_id = -7 : i64, vocab_size = 10 : i64} : (tensor<6x4xf32>, tensor<?xi32>, index) -> tensor<?x4xf32>
    %all_reduce = shard.all_reduce %7 on @grid grid_axes = [1] {tok.reason = "finishes the partial sum in result 0 of tok.embedding"} : tensor<?x4xf32> -> tensor<?x4xf32>
    %8 = tok.codebook_sum %arg0, %arg2, %6 {codebook_offsets = array<i64: 0, 5>, codebook_sizes = array<i64: 5, 5>, pad_id = -2 : i64, vocab_size = 10 : i64} : (tensor<6x4xf32>, tensor<3x2xi64>, index) -> tensor<3x4xf32>
    %all_reduce_1 = shard.all_reduce %8 on @grid grid_axes = [1] {tok.reason = "finishes the partial sum in result 0 of tok.codebook_sum"} : tensor<3x4xf32> -> tensor<3x4xf32>
    %9 = arith.cmpi eq, %arg3, %arg3 : index
    cf.assert %9, "'tok.embedding_grad' op expects the gradient to match the ids in dimension 0"
    %10 = tensor.empty(%dim) : tensor<?xi64>
    %11 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg1 : tensor<?xi32>) outs(%10 : tensor<?xi64>) {
    ^bb0(%in: i32, %out: i64):
      %20 = linalg.index 0 : index
      %21 = arith.extsi %in : i32 to i64
      %22 = arith.cmpi slt, %20, %3 : index
      %c-7_i64 = arith.constant -7 : i64
      %23 = arith.select %22, %21, %c-7_i64 : i64
      linalg.yield %23 : i64
    } -> tensor<?xi64>
    %12 = tok.embedding_grad %all_reduce, %11 {pad_id = -7 : i64, padding_idx = -1 : i64, vocab_size = 10 : i64} : (tensor<?x4xf32>, tensor<?xi64>) -> tensor<11x4xf32>
    %all_gather = shard.all_gather %arg1 on @grid grid_axes = [0] gather_axis = 0 {tok.reason = "moves the ids that scale_grad_by_freq counts from [[0]] to [[]]"} : tensor<?xi32> -> tensor<?xi32>
    %extracted_slice = tensor.extract_slice %all_gather[0] [%arg3] [1] : tensor<?xi32> to tensor<?xi32>
    %cst = arith.constant 1.000000e+00 : f32
    %13 = tensor.empty(%arg3) : tensor<?x1xf32>
    %14 = linalg.fill ins(%cst : f32) outs(%13 : tensor<?x1xf32>) -> tensor<?x1xf32>
    %15 = tok.embedding_grad %14, %extracted_slice {pad_id = -7 : i64, padding_idx = -1 : i64, vocab_size = 10 : i64} : (tensor<?x1xf32>, tensor<?xi32>) -> tensor<11x1xf32>
    %16 = tensor.empty() : tensor<11x4xf32>
    %17 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%12 : tensor<11x4xf32>) outs(%16 : tensor<11x4xf32>) {
    ^bb0(%in: f32, %out: f32):
      %20 = linalg.index 0 : index
      %extracted = tensor.extract %15[%20, %c0] : tensor<11x1xf32>
      %21 = arith.maximumf %extracted, %cst : f32
      %22 = arith.divf %in, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<11x4xf32>
    %all_reduce_2 = shard.all_reduce %17 on @grid grid_axes = [0] {tok.reason = "finishes the partial sum in result 0 of tok.embedding_grad"} : tensor<11x4xf32> -> tensor<11x4xf32>
    %18 = tok.codebook_sum_grad %all_reduce_1, %arg2 {codebook_offsets = array<i64: 0, 5>, codebook_sizes = array<i64: 5, 5>, pad_id = -2 : i64, padding_idx = 1 : i64, scale_grad_by_freq = true, vocab_size = 10 : i64} : (tensor<3x4xf32>, tensor<3x2xi64>) -> tensor<11x4xf32>
    %all_gather_3 = shard.all_gather %all_reduce on @grid grid_axes = [0] gather_axis = 0 {tok.reason = "moves operand 0 of tok.embedding_sparse_grad from [[0], []] to [[], []]"} : tensor<?x4xf32> -> tensor<?x4xf32>
    %extracted_slice_4 = tensor.extract_slice %all_gather_3[0, 0] [%arg3, 4] [1, 1] : tensor<?x4xf32> to tensor<?x4xf32>
    %all_gather_5 = shard.all_gather %arg1 on @grid grid_axes = [0] gather_axis = 0 {tok.reason = "moves operand 1 of tok.embedding_sparse_grad from [[0]] to [[]]"} : tensor<?xi32> -> tensor<?xi32>
    %extracted_slice_6 = tensor.extract_slice %all_gather_5[0] [%arg3] [1] : tensor<?xi32> to tensor<?xi32>
    %rows, %values = tok.embedding_sparse_grad %extracted_slice_4, %extracted_slice_6 {pad_id = -7 : i64, padding_idx = 9 : i64, scale_grad_by_freq = true, vocab_size = 10 : i64} : (tensor<?x4xf32>, tensor<?xi32>) -> (tensor<?xi64>, tensor<?x4xf32>)
    %all_gather_7 = shard.all_gather %arg1 on @grid grid_axes = [0] gather_axis = 0 {tok.reason = "moves the ids of tok.embedding_renorm from [[0]] to [[]]"} : tensor<?xi32> -> tensor<?xi32>
    %extracted_slice_8 = tensor.extract_slice %all_gather_7[0] [%arg3] [1] : tensor<?xi32> to tensor<?xi32>
    %19 = tok.embedding_renorm %arg0, %extracted_slice_8, %6 {max_norm = 1.500000e+00 : f64, norm_type = 1.000000e+00 : f64, pad_id = -7 : i64, vocab_size = 10 : i64} : (tensor<6x4xf32>, tensor<?xi32>, index) -> tensor<6x4xf32>
    %cst_9 = arith.constant 0.000000e+00 : f32
    %padded = tensor.pad %all_reduce_1 low[0, 0] high[1, 0] {
    ^bb0(%arg4: index, %arg5: index):
      tensor.yield %cst_9 : f32
    } : tensor<3x4xf32> to tensor<4x4xf32>
    %all_slice = shard.all_slice %padded on @grid grid_axes = [1] slice_axis = 0 : tensor<4x4xf32> -> tensor<2x4xf32>
    return %all_reduce, %all_slice, %all_reduce_2, %18, %rows, %values, %19, %arg3 : tensor<?x4xf32>, tensor<2x4xf32>, tensor<11x4xf32>, tensor<11x4xf32>, tensor<?xi64>, tensor<?x4xf32>, tensor<6x4xf32>, index
  }
  func.func @vocabulary(%arg0: tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, %arg1: tensor<2x1xi32> {tok.global_type = tensor<3x1xi32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg2: tensor<2xi64> {tok.global_type = tensor<3xi64>, tok.sharding = #tok.sharding<@grid, [[0]]>}) -> (tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, tensor<2x2xf32> {tok.global_type = tensor<3x2xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<2x2xi32> {tok.global_type = tensor<3x2xi32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<2xf32> {tok.global_type = tensor<3xf32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}) attributes {tok.partitioned} {
    %c7 = arith.constant 7 : index
    %proc_linear_idx = shard.process_multi_index on @grid axes = [1] : index
    %0 = arith.muli %proc_linear_idx, %c7 : index
    %1 = tok.vocab_mask %arg0, %0 {fill = -5.000000e+01 : f64, vocab_size = 11 : i64} : (tensor<2x7xf32>, index) -> tensor<2x7xf32>
    %2 = tok.token_mask %arg0, %arg1, %0 {fill = -6.000000e+01 : f64, vocab_size = 11 : i64} : (tensor<2x7xf32>, tensor<2x1xi32>, index) -> tensor<2x7xf32>
    %values, %indices = tok.topk %arg0, %0 {k = 2 : i64, vocab_size = 11 : i64} : (tensor<2x7xf32>, index) -> (tensor<2x2xf32>, tensor<2x2xi32>)
    %3 = tensor.empty() : tensor<2x2xi64>
    %4 = linalg.generic {indexing_maps = [#map1, #map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%values, %indices : tensor<2x2xf32>, tensor<2x2xi32>) outs(%3 : tensor<2x2xi64>) {
    ^bb0(%in: f32, %in_3: i32, %out: i64):
      %17 = arith.bitcast %in : f32 to i32
      %18 = arith.extsi %17 : i32 to i64
      %c32_i64 = arith.constant 32 : i64
      %19 = arith.shli %18, %c32_i64 : i64
      %20 = arith.extsi %in_3 : i32 to i64
      %c4294967295_i64 = arith.constant 4294967295 : i64
      %21 = arith.andi %20, %c4294967295_i64 : i64
      %22 = arith.ori %19, %21 : i64
      linalg.yield %22 : i64
    } -> tensor<2x2xi64>
    %c2 = arith.constant 2 : index
    %all_gather = shard.all_gather %4 on @grid grid_axes = [1] gather_axis = 0 {tok.reason = "merges each shard's best columns in tok.topk"} : tensor<2x2xi64> -> tensor<4x2xi64>
    %5 = tensor.empty() : tensor<2x4xf32>
    %6 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel"]} outs(%5 : tensor<2x4xf32>) {
    ^bb0(%out: f32):
      %17 = linalg.index 0 : index
      %18 = linalg.index 1 : index
      %19 = arith.divui %18, %c2 : index
      %20 = arith.remui %18, %c2 : index
      %21 = arith.muli %19, %c2 : index
      %22 = arith.addi %21, %17 : index
      %extracted = tensor.extract %all_gather[%22, %20] : tensor<4x2xi64>
      %c32_i64 = arith.constant 32 : i64
      %23 = arith.shrsi %extracted, %c32_i64 : i64
      %24 = arith.trunci %23 : i64 to i32
      %25 = arith.bitcast %24 : i32 to f32
      linalg.yield %25 : f32
    } -> tensor<2x4xf32>
    %values_0, %indices_1 = tok.topk %6 {k = 2 : i64} : (tensor<2x4xf32>) -> (tensor<2x2xf32>, tensor<2x2xi32>)
    %7 = tensor.empty() : tensor<2x2xi32>
    %8 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%indices_1 : tensor<2x2xi32>) outs(%7 : tensor<2x2xi32>) {
    ^bb0(%in: i32, %out: i32):
      %17 = linalg.index 0 : index
      %18 = arith.index_cast %in : i32 to index
      %19 = arith.divui %18, %c2 : index
      %20 = arith.remui %18, %c2 : index
      %21 = arith.muli %19, %c2 : index
      %22 = arith.addi %21, %17 : index
      %extracted = tensor.extract %all_gather[%22, %20] : tensor<4x2xi64>
      %23 = arith.trunci %extracted : i64 to i32
      linalg.yield %23 : i32
    } -> tensor<2x2xi32>
    %9 = tensor.empty() : tensor<2xi64>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg2 : tensor<2xi64>) outs(%9 : tensor<2xi64>) {
    ^bb0(%in: i64, %out: i64):
      %17 = linalg.index 0 : index
      %proc_linear_idx_3 = shard.process_multi_index on @grid axes = [0] : index
      %18 = arith.muli %proc_linear_idx_3, %c2 : index
      %c3 = arith.constant 3 : index
      %19 = arith.subi %c3, %18 : index
      %20 = arith.cmpi slt, %17, %19 : index
      %c-1_i64 = arith.constant -1 : i64
      %21 = arith.select %20, %in, %c-1_i64 : i64
      linalg.yield %21 : i64
    } -> tensor<2xi64>
    %loss, %logsumexp, %remainder = tok.cross_entropy %arg0, %10, %0 {ignore_index = -1 : i64, label_smoothing = 2.500000e-01 : f64, vocab_size = 11 : i64} : (tensor<2x7xf32>, tensor<2xi64>, index) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
    %11 = tensor.empty() : tensor<2x3xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map2, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%loss, %logsumexp, %remainder : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) outs(%11 : tensor<2x3xf32>) {
    ^bb0(%in: f32, %in_3: f32, %in_4: f32, %out: f32):
      %17 = linalg.index 1 : index
      %c0_5 = arith.constant 0 : index
      %18 = arith.cmpi eq, %17, %c0_5 : index
      %c1 = arith.constant 1 : index
      %19 = arith.cmpi eq, %17, %c1 : index
      %20 = arith.select %19, %in_3, %in_4 : f32
      %21 = arith.select %18, %in, %20 : f32
      linalg.yield %21 : f32
    } -> tensor<2x3xf32>
    %all_gather_2 = shard.all_gather %12 on @grid grid_axes = [1] gather_axis = 0 {tok.reason = "merges each shard's loss in tok.cross_entropy"} : tensor<2x3xf32> -> tensor<4x3xf32>
    %c11 = arith.constant 11 : index
    %13 = arith.subi %c11, %0 : index
    %c0 = arith.constant 0 : index
    %14 = tensor.empty() : tensor<2xf32>
    %15:2 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%10 : tensor<2xi64>) outs(%14, %14 : tensor<2xf32>, tensor<2xf32>) {
    ^bb0(%in: i64, %out: f32, %out_3: f32):
      %17 = linalg.index 0 : index
      %cst = arith.constant -3.40282347E+38 : f32
      %c1 = arith.constant 1 : index
      %18 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst) -> (f32) {
        %23 = arith.muli %arg3, %c2 : index
        %24 = arith.addi %23, %17 : index
        %extracted = tensor.extract %all_gather_2[%24, %c1] : tensor<4x3xf32>
        %25 = arith.maximumf %arg4, %extracted : f32
        scf.yield %25 : f32
      }
      %cst_4 = arith.constant 0.000000e+00 : f32
      %19 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_4) -> (f32) {
        %23 = arith.muli %arg3, %c2 : index
        %24 = arith.addi %23, %17 : index
        %extracted = tensor.extract %all_gather_2[%24, %c1] : tensor<4x3xf32>
        %extracted_5 = tensor.extract %all_gather_2[%24, %c2] : tensor<4x3xf32>
        %25 = arith.subf %extracted, %18 : f32
        %26 = arith.addf %25, %extracted_5 : f32
        %27 = math.exp %26 : f32
        %28 = arith.addf %arg4, %27 : f32
        scf.yield %28 : f32
      }
      %20 = math.log %19 : f32
      %21 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_4) -> (f32) {
        %23 = arith.muli %arg3, %c7 : index
        %24 = arith.subi %c11, %23 : index
        %25 = arith.maxsi %24, %c0 : index
        %26 = arith.minsi %25, %c7 : index
        %27 = arith.index_cast %in : i64 to index
        %c-1 = arith.constant -1 : index
        %28 = arith.cmpi eq, %27, %c-1 : index
        %29 = arith.cmpi ult, %27, %c11 : index
        %30 = arith.ori %28, %29 : i1
        %31 = arith.index_cast %27 : index to i64
        %32 = tok.check %30, %31 {message = "'tok.cross_entropy' op: target {} is outside the vocabulary of 11 columns"} : (i1, i64) -> i1
        %true = arith.constant true
        %33 = arith.xori %28, %true : i1
        %34 = arith.andi %32, %33 : i1
        %35 = arith.subi %27, %23 : index
        %36 = arith.cmpi ult, %35, %26 : index
        %37 = arith.andi %34, %36 : i1
        %cst_5 = arith.constant 0.0227272734 : f32
        %38 = arith.index_cast %26 : index to i64
        %39 = arith.sitofp %38 : i64 to f32
        %40 = arith.mulf %39, %cst_5 : f32
        %41 = arith.select %34, %40, %cst_4 : f32
        %cst_6 = arith.constant 7.500000e-01 : f32
        %42 = arith.addf %41, %cst_6 : f32
        %43 = arith.select %37, %42, %41 : f32
        %44 = arith.cmpf ogt, %43, %cst_4 : f32
        %45 = arith.muli %arg3, %c2 : index
        %46 = arith.addi %45, %17 : index
        %extracted = tensor.extract %all_gather_2[%46, %c0] : tensor<4x3xf32>
        %extracted_7 = tensor.extract %all_gather_2[%46, %c1] : tensor<4x3xf32>
        %extracted_8 = tensor.extract %all_gather_2[%46, %c2] : tensor<4x3xf32>
        %47 = arith.subf %extracted_7, %18 : f32
        %48 = arith.addf %47, %extracted_8 : f32
        %cst_9 = arith.constant 0xFF800000 : f32
        %49 = arith.cmpf oeq, %48, %cst_9 : f32
        %50 = arith.subf %48, %20 : f32
        %51 = arith.select %49, %48, %50 : f32
        %52 = arith.mulf %43, %51 : f32
        %53 = arith.subf %extracted, %52 : f32
        %54 = arith.select %44, %53, %cst_4 : f32
        %55 = arith.addf %arg4, %54 : f32
        scf.yield %55 : f32
      }
      %22 = arith.addf %18, %20 : f32
      linalg.yield %21, %22 : f32, f32
    } -> (tensor<2xf32>, tensor<2xf32>)
    %16 = tok.cross_entropy_grad %15#0, %arg0, %10, %15#1, %0 {ignore_index = -1 : i64, label_smoothing = 2.500000e-01 : f64, vocab_size = 11 : i64} : (tensor<2xf32>, tensor<2x7xf32>, tensor<2xi64>, tensor<2xf32>, index) -> tensor<2x7xf32>
    return %1, %2, %values_0, %8, %15#0, %16 : tensor<2x7xf32>, tensor<2x7xf32>, tensor<2x2xf32>, tensor<2x2xi32>, tensor<2xf32>, tensor<2x7xf32>
  }
  func.func @routing(%arg0: tensor<1x8xf32> {tok.global_type = tensor<3x8xf32>, tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, %arg1: tensor<8xf32> {tok.global_type = tensor<8xf32>, tok.sharding = #tok.sharding<@grid, [[]]>}) -> (tensor<1x3xf32> {tok.global_type = tensor<3x3xf32>, tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<1x3xi32> {tok.global_type = tensor<3x3xi32>, tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<1x8xf32> {tok.global_type = tensor<3x8xf32>, tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<1x3xf32> {tok.global_type = tensor<3x3xf32>, tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}, tensor<1x3xf32> {tok.global_type = tensor<3x3xf32>, tok.sharding = #tok.sharding<@grid, [[0, 1], []]>}) attributes {tok.partitioned} {
    %weights, %ids = tok.grouped_topk %arg0, %arg1 {group_score = #tok.group_score<max>, n_group = 4 : i64, renormalize = false, scale = 2.500000e+00 : f64, score_type = f16, scoring = #tok.scoring<softmax>, top_k = 3 : i64, topk_group = 2 : i64} : (tensor<1x8xf32>, tensor<8xf32>) -> (tensor<1x3xf32>, tensor<1x3xi32>)
    %proc_linear_idx = shard.process_multi_index on @grid axes = [0] : index
    %proc_linear_idx_0 = shard.process_multi_index on @grid axes = [1] : index
    %c2 = arith.constant 2 : index
    %0 = arith.muli %proc_linear_idx, %c2 : index
    %1 = arith.addi %0, %proc_linear_idx_0 : index
    %c3 = arith.constant 3 : index
    %2 = arith.subi %c3, %1 : index
    %3 = tensor.empty() : tensor<1x3xi32>
    %4 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%ids : tensor<1x3xi32>) outs(%3 : tensor<1x3xi32>) {
    ^bb0(%in: i32, %out: i32):
      %6 = linalg.index 0 : index
      %7 = arith.cmpi slt, %6, %2 : index
      %c0_i32 = arith.constant 0 : i32
      %8 = arith.select %7, %in, %c0_i32 : i32
      linalg.yield %8 : i32
    } -> tensor<1x3xi32>
    %5 = tok.grouped_topk_grad %weights, %arg0, %4 {group_score = #tok.group_score<max>, n_group = 4 : i64, renormalize = false, scale = 2.500000e+00 : f64, score_type = f16, scoring = #tok.scoring<softmax>, top_k = 3 : i64, topk_group = 2 : i64} : (tensor<1x3xf32>, tensor<1x8xf32>, tensor<1x3xi32>) -> tensor<1x8xf32>
    %weights_1, %ids_2 = tok.grouped_topk %arg0 {scoring = #tok.scoring<sqrt_softplus>, top_k = 3 : i64} : (tensor<1x8xf32>) -> (tensor<1x3xf32>, tensor<1x3xi32>)
    %weights_3, %ids_4 = tok.grouped_topk %arg0 {n_group = 2 : i64, top_k = 3 : i64} : (tensor<1x8xf32>) -> (tensor<1x3xf32>, tensor<1x3xi32>)
    return %weights, %ids, %5, %weights_1, %weights_3 : tensor<1x3xf32>, tensor<1x3xi32>, tensor<1x8xf32>, tensor<1x3xf32>, tensor<1x3xf32>
  }
  func.func @packing(%arg0: tensor<2x5xi1> {tok.global_type = tensor<4x5xi1>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg1: tensor<2x5xf16> {tok.global_type = tensor<4x5xf16>, tok.sharding = #tok.sharding<@grid, [[0], []]>}) -> (tensor<10xi32> {tok.global_type = tensor<20xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<3xi32> {tok.global_type = tensor<6xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<2xi32> {tok.global_type = tensor<4xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<i32> {tok.global_type = tensor<i32>, tok.sharding = #tok.sharding<@grid, []>}, tensor<10xf16> {tok.global_type = tensor<20xf16>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<2x5xf16> {tok.global_type = tensor<4x5xf16>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<10xf32> {tok.global_type = tensor<20xf32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<84xf32> {tok.global_type = tensor<168xf32>, tok.sharding = #tok.sharding<@grid, [[0]]>}) attributes {tok.partitioned} {
    %c2 = arith.constant 2 : index
    %proc_linear_idx = shard.process_multi_index on @grid axes = [0] : index
    %0 = arith.muli %proc_linear_idx, %c2 : index
    %indices, %cu_seqlens, %lengths, %max_seqlen = tok.unpad_plan %arg0, %0 {align = 2 : i64, min_length = 3 : i64} : (tensor<2x5xi1>, index) -> (tensor<10xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>)
    %all_reduce = shard.all_reduce %max_seqlen on @grid grid_axes = [0] reduction =  max {tok.reason = "finds the max_seqlen of all shards in tok.unpad_plan"} : tensor<i32> -> tensor<i32>
    %1 = tok.unpad %arg1, %indices, %0 {fill = -3.000000e+00 : f64} : (tensor<2x5xf16>, tensor<10xi32>, index) -> tensor<10xf16>
    %2 = tok.pad %1, %indices, %0 : (tensor<10xf16>, tensor<10xi32>, index) -> tensor<2x5xf16>
    %3 = tok.key_bias %arg0, %indices, %0 {fill = -5.000000e+00 : f64} : (tensor<2x5xi1>, tensor<10xi32>, index) -> tensor<10xf32>
    %4 = tok.pair_bias %arg0, %indices, %cu_seqlens, %0 {fill = -6.000000e+00 : f64, heads = 2 : i64} : (tensor<2x5xi1>, tensor<10xi32>, tensor<3xi32>, index) -> tensor<84xf32>
    return %indices, %cu_seqlens, %lengths, %all_reduce, %1, %2, %3, %4 : tensor<10xi32>, tensor<3xi32>, tensor<2xi32>, tensor<i32>, tensor<10xf16>, tensor<2x5xf16>, tensor<10xf32>, tensor<84xf32>
  }
  func.func @scores(%arg0: tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, %arg1: tensor<2x2xi32> {tok.global_type = tensor<3x2xi32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg2: tensor<2xi64> {tok.global_type = tensor<3xi64>, tok.sharding = #tok.sharding<@grid, [[0]]>}) -> (tensor<2x2xf32> {tok.global_type = tensor<3x2xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<2xf32> {tok.global_type = tensor<3xf32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}, tensor<2x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[0], [1]]>}) attributes {tok.partitioned} {
    %0 = tensor.empty() : tensor<2x2xi64>
    %1 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<2x2xi32>) outs(%0 : tensor<2x2xi64>) {
    ^bb0(%in: i32, %out: i64):
      %19 = linalg.index 0 : index
      %20 = arith.extsi %in : i32 to i64
      %c2_3 = arith.constant 2 : index
      %proc_linear_idx_4 = shard.process_multi_index on @grid axes = [0] : index
      %21 = arith.muli %proc_linear_idx_4, %c2_3 : index
      %c3 = arith.constant 3 : index
      %22 = arith.subi %c3, %21 : index
      %23 = arith.cmpi slt, %19, %22 : index
      %c-1_i64 = arith.constant -1 : i64
      %24 = arith.select %23, %20, %c-1_i64 : i64
      linalg.yield %24 : i64
    } -> tensor<2x2xi64>
    %c7 = arith.constant 7 : index
    %proc_linear_idx = shard.process_multi_index on @grid axes = [1] : index
    %2 = arith.muli %proc_linear_idx, %c7 : index
    %log_probs, %logsumexp, %entropy, %remainder = tok.log_probs %arg0, %1, %2 {vocab_size = 11 : i64} : (tensor<2x7xf32>, tensor<2x2xi64>, index) -> (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
    %3 = tensor.empty() : tensor<2x5xf32>
    %4 = linalg.generic {indexing_maps = [#map2, #map2, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%logsumexp, %entropy, %remainder : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) outs(%3 : tensor<2x5xf32>) {
    ^bb0(%in: f32, %in_3: f32, %in_4: f32, %out: f32):
      %19 = linalg.index 0 : index
      %20 = linalg.index 1 : index
      %c3 = arith.constant 3 : index
      %21 = arith.subi %20, %c3 : index
      %c0_5 = arith.constant 0 : index
      %22 = arith.cmpi sge, %21, %c0_5 : index
      %23 = arith.cmpi eq, %20, %c0_5 : index
      %c1 = arith.constant 1 : index
      %24 = arith.cmpi eq, %20, %c1 : index
      %25 = arith.select %24, %in_3, %in_4 : f32
      %26 = arith.select %23, %in, %25 : f32
      %27 = scf.if %22 -> (f32) {
        %extracted = tensor.extract %log_probs[%19, %21] : tensor<2x2xf32>
        scf.yield %extracted : f32
      } else {
        scf.yield %26 : f32
      }
      linalg.yield %27 : f32
    } -> tensor<2x5xf32>
    %c2 = arith.constant 2 : index
    %all_gather = shard.all_gather %4 on @grid grid_axes = [1] gather_axis = 0 {tok.reason = "merges each shard's sums in tok.log_probs"} : tensor<2x5xf32> -> tensor<4x5xf32>
    %c11 = arith.constant 11 : index
    %5 = arith.subi %c11, %2 : index
    %c0 = arith.constant 0 : index
    %6 = tensor.empty() : tensor<2x2xf32>
    %7 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%1 : tensor<2x2xi64>) outs(%6 : tensor<2x2xf32>) {
    ^bb0(%in: i64, %out: f32):
      %19 = linalg.index 0 : index
      %20 = linalg.index 1 : index
      %21 = arith.index_cast %in : i64 to index
      %22 = arith.cmpi ult, %21, %c11 : index
      %cst = arith.constant 0.000000e+00 : f32
      %23 = scf.if %22 -> (f32) {
        %24 = arith.divui %21, %c7 : index
        %c3 = arith.constant 3 : index
        %25 = arith.addi %20, %c3 : index
        %26 = arith.muli %24, %c2 : index
        %27 = arith.addi %26, %19 : index
        %extracted = tensor.extract %all_gather[%27, %25] : tensor<4x5xf32>
        %cst_3 = arith.constant -3.40282347E+38 : f32
        %c1 = arith.constant 1 : index
        %28 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_3) -> (f32) {
          %37 = arith.muli %arg3, %c2 : index
          %38 = arith.addi %37, %19 : index
          %extracted_7 = tensor.extract %all_gather[%38, %c0] : tensor<4x5xf32>
          %39 = arith.maximumf %arg4, %extracted_7 : f32
          scf.yield %39 : f32
        }
        %29 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst) -> (f32) {
          %37 = arith.muli %arg3, %c2 : index
          %38 = arith.addi %37, %19 : index
          %extracted_7 = tensor.extract %all_gather[%38, %c0] : tensor<4x5xf32>
          %extracted_8 = tensor.extract %all_gather[%38, %c2] : tensor<4x5xf32>
          %39 = arith.subf %extracted_7, %28 : f32
          %40 = arith.addf %39, %extracted_8 : f32
          %41 = math.exp %40 : f32
          %42 = arith.addf %arg4, %41 : f32
          scf.yield %42 : f32
        }
        %30 = math.log %29 : f32
        %extracted_4 = tensor.extract %all_gather[%27, %c0] : tensor<4x5xf32>
        %extracted_5 = tensor.extract %all_gather[%27, %c2] : tensor<4x5xf32>
        %31 = arith.subf %extracted_4, %28 : f32
        %32 = arith.addf %31, %extracted_5 : f32
        %cst_6 = arith.constant 0xFF800000 : f32
        %33 = arith.cmpf oeq, %32, %cst_6 : f32
        %34 = arith.subf %32, %30 : f32
        %35 = arith.select %33, %32, %34 : f32
        %36 = arith.addf %extracted, %35 : f32
        scf.yield %36 : f32
      } else {
        scf.yield %cst : f32
      }
      linalg.yield %23 : f32
    } -> tensor<2x2xf32>
    %8 = tensor.empty() : tensor<2xf32>
    %9:3 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel"]} ins(%logsumexp : tensor<2xf32>) outs(%8, %8, %8 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
    ^bb0(%in: f32, %out: f32, %out_3: f32, %out_4: f32):
      %19 = linalg.index 0 : index
      %cst = arith.constant -3.40282347E+38 : f32
      %c1 = arith.constant 1 : index
      %20 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst) -> (f32) {
        %29 = arith.muli %arg3, %c2 : index
        %30 = arith.addi %29, %19 : index
        %extracted = tensor.extract %all_gather[%30, %c0] : tensor<4x5xf32>
        %31 = arith.maximumf %arg4, %extracted : f32
        scf.yield %31 : f32
      }
      %cst_5 = arith.constant 0.000000e+00 : f32
      %21 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_5) -> (f32) {
        %29 = arith.muli %arg3, %c2 : index
        %30 = arith.addi %29, %19 : index
        %extracted = tensor.extract %all_gather[%30, %c0] : tensor<4x5xf32>
        %extracted_7 = tensor.extract %all_gather[%30, %c2] : tensor<4x5xf32>
        %31 = arith.subf %extracted, %20 : f32
        %32 = arith.addf %31, %extracted_7 : f32
        %33 = math.exp %32 : f32
        %34 = arith.addf %arg4, %33 : f32
        scf.yield %34 : f32
      }
      %22 = math.log %21 : f32
      %23 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_5) -> (f32) {
        %29 = arith.muli %arg3, %c2 : index
        %30 = arith.addi %29, %19 : index
        %extracted = tensor.extract %all_gather[%30, %c0] : tensor<4x5xf32>
        %extracted_7 = tensor.extract %all_gather[%30, %c2] : tensor<4x5xf32>
        %31 = arith.subf %extracted, %20 : f32
        %32 = arith.addf %31, %extracted_7 : f32
        %cst_8 = arith.constant 0xFF800000 : f32
        %33 = arith.cmpf oeq, %32, %cst_8 : f32
        %34 = arith.subf %32, %22 : f32
        %35 = arith.select %33, %32, %34 : f32
        %36 = math.exp %35 : f32
        %37 = arith.cmpf oeq, %36, %cst_5 : f32
        %extracted_9 = tensor.extract %all_gather[%30, %c1] : tensor<4x5xf32>
        %38 = arith.subf %extracted_9, %35 : f32
        %39 = arith.mulf %36, %38 : f32
        %40 = arith.select %37, %cst_5, %39 : f32
        %41 = arith.addf %arg4, %40 : f32
        scf.yield %41 : f32
      }
      %24 = arith.addf %20, %22 : f32
      %cst_6 = arith.constant 0xFF800000 : f32
      %25 = arith.cmpf oeq, %22, %cst_6 : f32
      %26 = arith.subf %20, %24 : f32
      %27 = arith.addf %26, %22 : f32
      %28 = arith.select %25, %cst_5, %27 : f32
      linalg.yield %24, %23, %28 : f32, f32, f32
    } -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
    %10 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%arg1 : tensor<2x2xi32>) outs(%0 : tensor<2x2xi64>) {
    ^bb0(%in: i32, %out: i64):
      %19 = linalg.index 0 : index
      %20 = arith.extsi %in : i32 to i64
      %proc_linear_idx_3 = shard.process_multi_index on @grid axes = [0] : index
      %21 = arith.muli %proc_linear_idx_3, %c2 : index
      %c3 = arith.constant 3 : index
      %22 = arith.subi %c3, %21 : index
      %23 = arith.cmpi slt, %19, %22 : index
      %c-1_i64 = arith.constant -1 : i64
      %24 = arith.select %23, %20, %c-1_i64 : i64
      linalg.yield %24 : i64
    } -> tensor<2x2xi64>
    %11 = tok.log_probs_grad %7, %9#0, %9#1, %arg0, %10, %9#0, %9#1, %9#2, %2 {vocab_size = 11 : i64} : (tensor<2x2xf32>, tensor<2xf32>, tensor<2xf32>, tensor<2x7xf32>, tensor<2x2xi64>, tensor<2xf32>, tensor<2xf32>, tensor<2xf32>, index) -> tensor<2x7xf32>
    %12 = tensor.empty() : tensor<2xi64>
    %13 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg2 : tensor<2xi64>) outs(%12 : tensor<2xi64>) {
    ^bb0(%in: i64, %out: i64):
      %19 = linalg.index 0 : index
      %proc_linear_idx_3 = shard.process_multi_index on @grid axes = [0] : index
      %20 = arith.muli %proc_linear_idx_3, %c2 : index
      %c3 = arith.constant 3 : index
      %21 = arith.subi %c3, %20 : index
      %22 = arith.cmpi slt, %19, %21 : index
      %c-100_i64 = arith.constant -100 : i64
      %23 = arith.select %22, %in, %c-100_i64 : i64
      linalg.yield %23 : i64
    } -> tensor<2xi64>
    %loss, %logsumexp_0, %remainder_1 = tok.cross_entropy %arg0, %13, %2 {vocab_size = 13 : i64} : (tensor<2x7xf32>, tensor<2xi64>, index) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
    %14 = tensor.empty() : tensor<2x3xf32>
    %15 = linalg.generic {indexing_maps = [#map2, #map2, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%loss, %logsumexp_0, %remainder_1 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) outs(%14 : tensor<2x3xf32>) {
    ^bb0(%in: f32, %in_3: f32, %in_4: f32, %out: f32):
      %19 = linalg.index 1 : index
      %20 = arith.cmpi eq, %19, %c0 : index
      %c1 = arith.constant 1 : index
      %21 = arith.cmpi eq, %19, %c1 : index
      %22 = arith.select %21, %in_3, %in_4 : f32
      %23 = arith.select %20, %in, %22 : f32
      linalg.yield %23 : f32
    } -> tensor<2x3xf32>
    %all_gather_2 = shard.all_gather %15 on @grid grid_axes = [1] gather_axis = 0 {tok.reason = "merges each shard's loss in tok.cross_entropy"} : tensor<2x3xf32> -> tensor<4x3xf32>
    %c13 = arith.constant 13 : index
    %16 = arith.subi %c13, %2 : index
    %17:3 = linalg.generic {indexing_maps = [#map, #map, #map, #map], iterator_types = ["parallel"]} ins(%13 : tensor<2xi64>) outs(%8, %8, %8 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
    ^bb0(%in: i64, %out: f32, %out_3: f32, %out_4: f32):
      %19 = linalg.index 0 : index
      %cst = arith.constant -3.40282347E+38 : f32
      %c1 = arith.constant 1 : index
      %20 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst) -> (f32) {
        %29 = arith.muli %arg3, %c2 : index
        %30 = arith.addi %29, %19 : index
        %extracted = tensor.extract %all_gather_2[%30, %c1] : tensor<4x3xf32>
        %31 = arith.maximumf %arg4, %extracted : f32
        scf.yield %31 : f32
      }
      %cst_5 = arith.constant 0.000000e+00 : f32
      %21 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_5) -> (f32) {
        %29 = arith.muli %arg3, %c2 : index
        %30 = arith.addi %29, %19 : index
        %extracted = tensor.extract %all_gather_2[%30, %c1] : tensor<4x3xf32>
        %extracted_7 = tensor.extract %all_gather_2[%30, %c2] : tensor<4x3xf32>
        %31 = arith.subf %extracted, %20 : f32
        %32 = arith.addf %31, %extracted_7 : f32
        %33 = math.exp %32 : f32
        %34 = arith.addf %arg4, %33 : f32
        scf.yield %34 : f32
      }
      %22 = math.log %21 : f32
      %23 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_5) -> (f32) {
        %29 = arith.muli %arg3, %c7 : index
        %30 = arith.subi %c13, %29 : index
        %31 = arith.maxsi %30, %c0 : index
        %32 = arith.minsi %31, %c7 : index
        %33 = arith.index_cast %in : i64 to index
        %c-100 = arith.constant -100 : index
        %34 = arith.cmpi eq, %33, %c-100 : index
        %35 = arith.cmpi ult, %33, %c13 : index
        %36 = arith.ori %34, %35 : i1
        %37 = arith.index_cast %33 : index to i64
        %38 = tok.check %36, %37 {message = "'tok.cross_entropy' op: target {} is outside the vocabulary of 13 columns"} : (i1, i64) -> i1
        %true = arith.constant true
        %39 = arith.xori %34, %true : i1
        %40 = arith.andi %38, %39 : i1
        %41 = arith.subi %33, %29 : index
        %42 = arith.cmpi ult, %41, %32 : index
        %43 = arith.andi %40, %42 : i1
        %44 = arith.index_cast %32 : index to i64
        %45 = arith.sitofp %44 : i64 to f32
        %46 = arith.mulf %45, %cst_5 : f32
        %47 = arith.select %40, %46, %cst_5 : f32
        %cst_7 = arith.constant 1.000000e+00 : f32
        %48 = arith.addf %47, %cst_7 : f32
        %49 = arith.select %43, %48, %47 : f32
        %50 = arith.cmpf ogt, %49, %cst_5 : f32
        %51 = arith.muli %arg3, %c2 : index
        %52 = arith.addi %51, %19 : index
        %extracted = tensor.extract %all_gather_2[%52, %c0] : tensor<4x3xf32>
        %extracted_8 = tensor.extract %all_gather_2[%52, %c1] : tensor<4x3xf32>
        %extracted_9 = tensor.extract %all_gather_2[%52, %c2] : tensor<4x3xf32>
        %53 = arith.subf %extracted_8, %20 : f32
        %54 = arith.addf %53, %extracted_9 : f32
        %cst_10 = arith.constant 0xFF800000 : f32
        %55 = arith.cmpf oeq, %54, %cst_10 : f32
        %56 = arith.subf %54, %22 : f32
        %57 = arith.select %55, %54, %56 : f32
        %58 = arith.mulf %49, %57 : f32
        %59 = arith.subf %extracted, %58 : f32
        %60 = arith.select %50, %59, %cst_5 : f32
        %61 = arith.addf %arg4, %60 : f32
        scf.yield %61 : f32
      }
      %24 = arith.addf %20, %22 : f32
      %cst_6 = arith.constant 0xFF800000 : f32
      %25 = arith.cmpf oeq, %22, %cst_6 : f32
      %26 = arith.subf %20, %24 : f32
      %27 = arith.addf %26, %22 : f32
      %28 = arith.select %25, %cst_5, %27 : f32
      linalg.yield %23, %24, %28 : f32, f32, f32
    } -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
    %18 = tok.cross_entropy_grad %17#0, %arg0, %13, %17#1, %17#2, %2 {vocab_size = 13 : i64} : (tensor<2xf32>, tensor<2x7xf32>, tensor<2xi64>, tensor<2xf32>, tensor<2xf32>, index) -> tensor<2x7xf32>
    return %7, %9#1, %11, %18 : tensor<2x2xf32>, tensor<2xf32>, tensor<2x7xf32>, tensor<2x7xf32>
  }
  func.func @sampling(%arg0: tensor<3x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[], [1]]>}, %arg1: tensor<3x2xi32> {tok.global_type = tensor<3x2xi32>, tok.sharding = #tok.sharding<@grid, [[], []]>}, %arg2: tensor<3x2xf32> {tok.global_type = tensor<3x2xf32>, tok.sharding = #tok.sharding<@grid, [[], []]>}, %arg3: tensor<3xi64> {tok.global_type = tensor<3xi64>, tok.sharding = #tok.sharding<@grid, [[]]>}, %arg4: tensor<3xi32> {tok.global_type = tensor<3xi32>, tok.sharding = #tok.sharding<@grid, [[]]>}, %arg5: tensor<3xf32> {tok.global_type = tensor<3xf32>, tok.sharding = #tok.sharding<@grid, [[]]>}, %arg6: tensor<f32> {tok.global_type = tensor<f32>, tok.sharding = #tok.sharding<@grid, []>}) -> (tensor<3x7xf32> {tok.global_type = tensor<3x13xf32>, tok.sharding = #tok.sharding<@grid, [[], [1]]>}, tensor<3xi32> {tok.global_type = tensor<3xi32>, tok.sharding = #tok.sharding<@grid, [[]]>}, tensor<3xi32> {tok.global_type = tensor<3xi32>, tok.sharding = #tok.sharding<@grid, [[]]>}, tensor<3xi32> {tok.global_type = tensor<3xi32>, tok.sharding = #tok.sharding<@grid, [[]]>}) attributes {tok.partitioned} {
    %c7 = arith.constant 7 : index
    %proc_linear_idx = shard.process_multi_index on @grid axes = [1] : index
    %0 = arith.muli %proc_linear_idx, %c7 : index
    %1 = tok.penalize %arg0, %arg1, %arg1 repetition(%arg5) frequency(%arg6) presence(%arg5) shard(%0) {vocab_size = 11 : i64} : (tensor<3x7xf32>, tensor<3x2xi32>, tensor<3x2xi32>, tensor<3xf32>, tensor<f32>, tensor<3xf32>, index) -> tensor<3x7xf32>
    %2 = tok.logit_bias %1, %arg1, %arg2, %0 {vocab_size = 11 : i64} : (tensor<3x7xf32>, tensor<3x2xi32>, tensor<3x2xf32>, index) -> tensor<3x7xf32>
    %c11 = arith.constant 11 : index
    %3 = tok.sample_records %2, %arg3, %arg4, %arg5, %0 {vocab_size = 11 : i64} : (tensor<3x7xf32>, tensor<3xi64>, tensor<3xi32>, tensor<3xf32>, index) -> tensor<3x64xi64>
    %4 = arith.subi %c11, %0 : index
    %c0 = arith.constant 0 : index
    %5 = arith.maxsi %4, %c0 : index
    %6 = arith.minsi %5, %c7 : index
    %c6 = arith.constant 6 : index
    %7 = arith.addi %6, %c6 : index
    %values, %indices = tok.topk %2, %7, %c6 {k = 6 : i64} : (tensor<3x7xf32>, index, index) -> (tensor<3x6xf32>, tensor<3x6xi32>)
    %8 = tensor.empty() : tensor<3x70xi64>
    %9 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel"]} outs(%8 : tensor<3x70xi64>) {
    ^bb0(%out: i64):
      %30 = linalg.index 0 : index
      %31 = linalg.index 1 : index
      %c64 = arith.constant 64 : index
      %32 = arith.subi %31, %c64 : index
      %33 = arith.maxsi %32, %c0 : index
      %extracted = tensor.extract %indices[%30, %33] : tensor<3x6xi32>
      %extracted_5 = tensor.extract %values[%30, %33] : tensor<3x6xf32>
      %cst_6 = arith.constant 0.000000e+00 : f32
      %34 = arith.addf %extracted_5, %cst_6 : f32
      %35 = arith.bitcast %34 : f32 to i32
      %36 = arith.cmpf uno, %34, %34 : f32
      %c31_i32 = arith.constant 31 : i32
      %37 = arith.shrsi %35, %c31_i32 : i32
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %38 = arith.andi %37, %c2147483647_i32 : i32
      %39 = arith.xori %35, %38 : i32
      %40 = arith.select %36, %c2147483647_i32, %39 : i32
      %41 = arith.index_cast %extracted : i32 to index
      %42 = arith.subi %41, %c6 : index
      %43 = arith.addi %42, %0 : index
      %44 = arith.extsi %40 : i32 to i64
      %c32_i64 = arith.constant 32 : i64
      %45 = arith.shli %44, %c32_i64 : i64
      %46 = arith.index_cast %43 : index to i64
      %c2147483647_i64 = arith.constant 2147483647 : i64
      %47 = arith.xori %46, %c2147483647_i64 : i64
      %48 = arith.ori %45, %47 : i64
      %c0_i32 = arith.constant 0 : i32
      %49 = arith.cmpi slt, %extracted, %c0_i32 : i32
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %50 = arith.select %49, %c-9223372036854775808_i64, %48 : i64
      %51 = arith.cmpi slt, %31, %c64 : index
      %52 = scf.if %51 -> (i64) {
        %extracted_7 = tensor.extract %3[%30, %31] : tensor<3x64xi64>
        scf.yield %extracted_7 : i64
      } else {
        scf.yield %50 : i64
      }
      linalg.yield %52 : i64
    } -> tensor<3x70xi64>
    %c3 = arith.constant 3 : index
    %all_gather = shard.all_gather %9 on @grid grid_axes = [1] gather_axis = 0 {tok.reason = "gathers each shard's records in tok.sample"} : tensor<3x70xi64> -> tensor<6x70xi64>
    %10 = tensor.empty() : tensor<3x12xf32>
    %11 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel"]} outs(%10 : tensor<3x12xf32>) {
    ^bb0(%out: f32):
      %30 = linalg.index 0 : index
      %31 = linalg.index 1 : index
      %32 = arith.divui %31, %c6 : index
      %33 = arith.remui %31, %c6 : index
      %c64 = arith.constant 64 : index
      %34 = arith.addi %33, %c64 : index
      %35 = arith.muli %32, %c3 : index
      %36 = arith.addi %35, %30 : index
      %extracted = tensor.extract %all_gather[%36, %34] : tensor<6x70xi64>
      %c-9187343239835811841_i64 = arith.constant -9187343239835811841 : i64
      %37 = arith.maxsi %extracted, %c-9187343239835811841_i64 : i64
      %c32_i64 = arith.constant 32 : i64
      %38 = arith.shrsi %37, %c32_i64 : i64
      %39 = arith.trunci %38 : i64 to i32
      %c31_i32 = arith.constant 31 : i32
      %40 = arith.shrsi %39, %c31_i32 : i32
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %41 = arith.andi %40, %c2147483647_i32 : i32
      %42 = arith.xori %39, %41 : i32
      %43 = arith.bitcast %42 : i32 to f32
      linalg.yield %43 : f32
    } -> tensor<3x12xf32>
    %values_0, %indices_1 = tok.topk %11 {k = 6 : i64} : (tensor<3x12xf32>) -> (tensor<3x6xf32>, tensor<3x6xi32>)
    %12 = tensor.empty() : tensor<3x2x64xf64>
    %13 = linalg.generic {indexing_maps = [#map3], iterator_types = ["parallel", "parallel", "parallel"]} outs(%12 : tensor<3x2x64xf64>) {
    ^bb0(%out: f64):
      %30 = linalg.index 0 : index
      %31 = linalg.index 1 : index
      %32 = linalg.index 2 : index
      %33 = arith.muli %31, %c3 : index
      %34 = arith.addi %33, %30 : index
      %extracted = tensor.extract %all_gather[%34, %32] : tensor<6x70xi64>
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %35 = arith.cmpi ne, %extracted, %c-9223372036854775808_i64 : i64
      %cst_5 = arith.constant 0xFFF0000000000000 : f64
      %36 = scf.if %35 -> (f64) {
        %extracted_6 = tensor.extract %arg3[%30] : tensor<3xi64>
        %extracted_7 = tensor.extract %arg4[%30] : tensor<3xi32>
        %extracted_8 = tensor.extract %arg5[%30] : tensor<3xf32>
        %true = arith.constant true
        %c0_i32 = arith.constant 0 : i32
        %cst_9 = arith.constant 0.000000e+00 : f32
        %37 = arith.cmpf ogt, %extracted_8, %cst_9 : f32
        %cst_10 = arith.constant 1.000000e+00 : f32
        %38 = arith.xori %37, %true : i1
        %39 = arith.select %38, %cst_10, %extracted_8 : f32
        %40 = arith.extf %39 : f32 to f64
        %cst_11 = arith.constant 1.000000e+00 : f64
        %41 = arith.divf %cst_11, %40 : f64
        %c32_i64 = arith.constant 32 : i64
        %42 = arith.shrsi %extracted_6, %c32_i64 : i64
        %43 = arith.trunci %extracted_6 : i64 to i32
        %c-862048943_i32 = arith.constant -862048943 : i32
        %44 = arith.muli %43, %c-862048943_i32 : i32
        %c15_i32 = arith.constant 15 : i32
        %45 = arith.shli %44, %c15_i32 : i32
        %c17_i32 = arith.constant 17 : i32
        %46 = arith.shrui %44, %c17_i32 : i32
        %47 = arith.ori %45, %46 : i32
        %c461845907_i32 = arith.constant 461845907 : i32
        %48 = arith.muli %47, %c461845907_i32 : i32
        %c13_i32 = arith.constant 13 : i32
        %49 = arith.shli %48, %c13_i32 : i32
        %c19_i32 = arith.constant 19 : i32
        %50 = arith.shrui %48, %c19_i32 : i32
        %51 = arith.ori %49, %50 : i32
        %c5_i32 = arith.constant 5 : i32
        %52 = arith.muli %51, %c5_i32 : i32
        %c-430675100_i32 = arith.constant -430675100 : i32
        %53 = arith.addi %52, %c-430675100_i32 : i32
        %54 = arith.trunci %42 : i64 to i32
        %55 = arith.muli %54, %c-862048943_i32 : i32
        %56 = arith.shli %55, %c15_i32 : i32
        %57 = arith.shrui %55, %c17_i32 : i32
        %58 = arith.ori %56, %57 : i32
        %59 = arith.muli %58, %c461845907_i32 : i32
        %60 = arith.xori %53, %59 : i32
        %61 = arith.shli %60, %c13_i32 : i32
        %62 = arith.shrui %60, %c19_i32 : i32
        %63 = arith.ori %61, %62 : i32
        %64 = arith.muli %63, %c5_i32 : i32
        %65 = arith.addi %64, %c-430675100_i32 : i32
        %66 = arith.muli %extracted_7, %c-862048943_i32 : i32
        %67 = arith.shli %66, %c15_i32 : i32
        %68 = arith.shrui %66, %c17_i32 : i32
        %69 = arith.ori %67, %68 : i32
        %70 = arith.muli %69, %c461845907_i32 : i32
        %71 = arith.xori %65, %70 : i32
        %72 = arith.shli %71, %c13_i32 : i32
        %73 = arith.shrui %71, %c19_i32 : i32
        %74 = arith.ori %72, %73 : i32
        %75 = arith.muli %74, %c5_i32 : i32
        %76 = arith.addi %75, %c-430675100_i32 : i32
        %77 = arith.shrsi %extracted, %c32_i64 : i64
        %78 = arith.trunci %77 : i64 to i32
        %c31_i32 = arith.constant 31 : i32
        %79 = arith.shrsi %78, %c31_i32 : i32
        %c2147483647_i32 = arith.constant 2147483647 : i32
        %80 = arith.andi %79, %c2147483647_i32 : i32
        %81 = arith.xori %78, %80 : i32
        %82 = arith.bitcast %81 : i32 to f32
        %83 = arith.trunci %extracted : i64 to i32
        %84 = arith.xori %83, %c2147483647_i32 : i32
        %85 = arith.muli %84, %c-862048943_i32 : i32
        %86 = arith.shli %85, %c15_i32 : i32
        %87 = arith.shrui %85, %c17_i32 : i32
        %88 = arith.ori %86, %87 : i32
        %89 = arith.muli %88, %c461845907_i32 : i32
        %90 = arith.xori %76, %89 : i32
        %91 = arith.shli %90, %c13_i32 : i32
        %92 = arith.shrui %90, %c19_i32 : i32
        %93 = arith.ori %91, %92 : i32
        %94 = arith.muli %93, %c5_i32 : i32
        %95 = arith.addi %94, %c-430675100_i32 : i32
        %c16_i32 = arith.constant 16 : i32
        %96 = arith.xori %95, %c16_i32 : i32
        %97 = arith.shrui %96, %c16_i32 : i32
        %98 = arith.xori %96, %97 : i32
        %c-2048144789_i32 = arith.constant -2048144789 : i32
        %99 = arith.muli %98, %c-2048144789_i32 : i32
        %100 = arith.shrui %99, %c13_i32 : i32
        %101 = arith.xori %99, %100 : i32
        %c-1028477387_i32 = arith.constant -1028477387 : i32
        %102 = arith.muli %101, %c-1028477387_i32 : i32
        %103 = arith.shrui %102, %c16_i32 : i32
        %104 = arith.xori %102, %103 : i32
        %105 = arith.cmpi slt, %104, %c0_i32 : i32
        %c-1_i32 = arith.constant -1 : i32
        %106 = arith.xori %104, %c-1_i32 : i32
        %107 = arith.select %105, %106, %104 : i32
        %108 = arith.sitofp %107 : i32 to f32
        %cst_12 = arith.constant 5.000000e-01 : f32
        %109 = arith.addf %108, %cst_12 : f32
        %cst_13 = arith.constant 2.32830644E-10 : f32
        %110 = arith.mulf %109, %cst_13 : f32
        %111 = math.log %110 : f32
        %112 = arith.negf %110 : f32
        %113 = math.log1p %112 : f32
        %114 = arith.select %105, %111, %113 : f32
        %115 = arith.negf %114 : f32
        %116 = math.log %115 : f32
        %117 = arith.negf %116 : f32
        %118 = arith.extf %82 : f32 to f64
        %119 = arith.extf %117 : f32 to f64
        %120 = math.fma %118, %41, %119 : f64
        %121 = math.absf %82 : f32
        %cst_14 = arith.constant 3.40282347E+38 : f32
        %122 = arith.cmpf ole, %121, %cst_14 : f32
        %123 = arith.select %122, %120, %cst_5 : f64
        scf.yield %123 : f64
      } else {
        scf.yield %cst_5 : f64
      }
      linalg.yield %36 : f64
    } -> tensor<3x2x64xf64>
    %14 = tensor.empty() : tensor<3x128xi64>
    %15 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel"]} outs(%14 : tensor<3x128xi64>) {
    ^bb0(%out: i64):
      %30 = linalg.index 0 : index
      %31 = linalg.index 1 : index
      %c64 = arith.constant 64 : index
      %32 = arith.divui %31, %c64 : index
      %33 = arith.remui %31, %c64 : index
      %34 = arith.muli %32, %c3 : index
      %35 = arith.addi %34, %30 : index
      %extracted = tensor.extract %all_gather[%35, %33] : tensor<6x70xi64>
      %extracted_5 = tensor.extract %arg4[%30] : tensor<3xi32>
      %extracted_6 = tensor.extract %arg5[%30] : tensor<3xf32>
      %36 = arith.extsi %extracted_5 : i32 to i64
      %extracted_7 = tensor.extract %arg6[] : tensor<f32>
      %c0_i64 = arith.constant 0 : i64
      %37 = arith.cmpi sgt, %36, %c0_i64 : i64
      %c11_i64 = arith.constant 11 : i64
      %38 = arith.cmpi slt, %36, %c11_i64 : i64
      %39 = arith.andi %37, %38 : i1
      %true = arith.constant true
      %40 = arith.xori %39, %true : i1
      %c6_i64 = arith.constant 6 : i64
      %41 = arith.cmpi sle, %36, %c6_i64 : i64
      %42 = arith.ori %40, %41 : i1
      %c0_i32 = arith.constant 0 : i32
      %43 = arith.cmpi sge, %extracted_5, %c0_i32 : i32
      %44 = arith.andi %43, %42 : i1
      %cst_8 = arith.constant 0.000000e+00 : f32
      %45 = arith.cmpf oge, %extracted_6, %cst_8 : f32
      %46 = arith.andi %44, %45 : i1
      %47 = arith.andi %46, %45 : i1
      %48 = arith.cmpf oge, %extracted_7, %cst_8 : f32
      %49 = arith.andi %47, %48 : i1
      %50 = arith.cmpf ogt, %extracted_6, %cst_8 : f32
      %51 = arith.andi %49, %50 : i1
      %52 = arith.andi %51, %39 : i1
      %cst_9 = arith.constant 1.000000e+00 : f32
      %53 = arith.cmpf olt, %extracted_6, %cst_9 : f32
      %54 = arith.andi %51, %53 : i1
      %55 = arith.cmpi eq, %33, %c0 : index
      %56 = arith.cmpi eq, %32, %c0 : index
      %57 = arith.andi %56, %54 : i1
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %58 = arith.cmpi ne, %extracted, %c-9223372036854775808_i64 : i64
      %59 = arith.select %55, %57, %58 : i1
      %60 = scf.if %59 -> (i64) {
        %c2 = arith.constant 2 : index
        %c1 = arith.constant 1 : index
        %61 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %c-9223372036854775808_i64) -> (i64) {
          %102 = arith.muli %arg7, %c3 : index
          %103 = arith.addi %102, %30 : index
          %extracted_11 = tensor.extract %all_gather[%103, %c0] : tensor<6x70xi64>
          %104 = arith.maxsi %arg8, %extracted_11 : i64
          scf.yield %104 : i64
        }
        %62 = scf.if %52 -> (i64) {
          %102 = arith.index_cast %36 : i64 to index
          %103 = arith.subi %102, %c1 : index
          %extracted_11 = tensor.extract %indices_1[%30, %103] : tensor<3x6xi32>
          %104 = arith.index_cast %extracted_11 : i32 to index
          %105 = arith.divui %104, %c6 : index
          %106 = arith.remui %104, %c6 : index
          %107 = arith.addi %106, %c64 : index
          %108 = arith.muli %105, %c3 : index
          %109 = arith.addi %108, %30 : index
          %extracted_12 = tensor.extract %all_gather[%109, %107] : tensor<6x70xi64>
          scf.yield %extracted_12 : i64
        } else {
          scf.yield %c-9223372036854775808_i64 : i64
        }
        %c-9187343239835811840_i64 = arith.constant -9187343239835811840 : i64
        %63 = arith.maxsi %62, %c-9187343239835811840_i64 : i64
        %extracted_10 = tensor.extract %13[%30, %32, %33] : tensor<3x2x64xf64>
        %c32_i64 = arith.constant 32 : i64
        %64 = arith.shrsi %61, %c32_i64 : i64
        %65 = arith.trunci %64 : i64 to i32
        %c31_i32 = arith.constant 31 : i32
        %66 = arith.shrsi %65, %c31_i32 : i32
        %c2147483647_i32 = arith.constant 2147483647 : i32
        %67 = arith.andi %66, %c2147483647_i32 : i32
        %68 = arith.xori %65, %67 : i32
        %69 = arith.bitcast %68 : i32 to f32
        %70 = arith.extf %69 : f32 to f64
        %71 = arith.cmpf oeq, %extracted_7, %cst_9 : f32
        %72 = math.log %extracted_7 : f32
        %73 = arith.mulf %extracted_6, %72 : f32
        %74 = arith.select %71, %cst_8, %73 : f32
        %75 = arith.extf %74 : f32 to f64
        %76 = arith.addf %70, %75 : f64
        %77 = arith.truncf %76 : f64 to f32
        %78 = arith.addf %77, %cst_8 : f32
        %79 = arith.bitcast %78 : f32 to i32
        %80 = arith.cmpf uno, %78, %78 : f32
        %81 = arith.shrsi %79, %c31_i32 : i32
        %82 = arith.andi %81, %c2147483647_i32 : i32
        %83 = arith.xori %79, %82 : i32
        %84 = arith.select %80, %c2147483647_i32, %83 : i32
        %85 = arith.extf %77 : f32 to f64
        %86 = arith.cmpf olt, %85, %76 : f64
        %c1_i32 = arith.constant 1 : i32
        %87 = arith.select %86, %c1_i32, %c0_i32 : i32
        %88 = arith.addi %84, %87 : i32
        %89 = arith.cmpf ogt, %extracted_7, %cst_8 : f32
        %90 = arith.extsi %88 : i32 to i64
        %91 = arith.shli %90, %c32_i64 : i64
        %92 = arith.maxsi %91, %c-9187343239835811840_i64 : i64
        %93 = arith.minsi %92, %61 : i64
        %94 = arith.select %89, %93, %c-9187343239835811840_i64 : i64
        %95 = arith.select %50, %94, %61 : i64
        %96 = arith.maxsi %95, %63 : i64
        %97 = arith.cmpi slt, %extracted, %96 : i64
        %c1_i64 = arith.constant 1 : i64
        %98 = arith.subi %96, %c1_i64 : i64
        %99 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %97) -> (i1) {
          %102:2 = scf.while (%arg9 = %arg8, %arg10 = %c1) : (i1, index) -> (i1, index) {
            %103 = arith.cmpi slt, %arg10, %c64 : index
            %c63 = arith.constant 63 : index
            %104 = arith.minsi %arg10, %c63 : index
            %105 = arith.muli %arg7, %c3 : index
            %106 = arith.addi %105, %30 : index
            %extracted_11 = tensor.extract %all_gather[%106, %104] : tensor<6x70xi64>
            %107 = arith.cmpi ne, %extracted_11, %c-9223372036854775808_i64 : i64
            %108 = arith.andi %103, %107 : i1
            scf.condition(%108) %arg9, %arg10 : i1, index
          } do {
          ^bb0(%arg9: i1, %arg10: index):
            %103 = arith.muli %arg7, %c3 : index
            %104 = arith.addi %103, %30 : index
            %extracted_11 = tensor.extract %all_gather[%104, %arg10] : tensor<6x70xi64>
            %105 = arith.cmpi sgt, %extracted_11, %extracted : i64
            %extracted_12 = tensor.extract %13[%30, %arg7, %arg10] : tensor<3x2x64xf64>
            %106 = arith.cmpf oge, %extracted_12, %extracted_10 : f64
            %107 = arith.andi %105, %106 : i1
            %108 = arith.ori %arg9, %107 : i1
            %109 = arith.addi %arg10, %c1 : index
            scf.yield %108, %109 : i1, index
          }
          scf.yield %102#0 : i1
        }
        %100 = arith.select %99, %c-9223372036854775808_i64, %extracted : i64
        %101 = arith.select %55, %98, %100 : i64
        scf.yield %101 : i64
      } else {
        scf.yield %c-9223372036854775808_i64 : i64
      }
      linalg.yield %60 : i64
    } -> tensor<3x128xi64>
    %16 = tensor.empty() : tensor<3xf32>
    %17 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%16 : tensor<3xf32>) {
    ^bb0(%out: f32):
      %30 = linalg.index 0 : index
      %extracted = tensor.extract %arg4[%30] : tensor<3xi32>
      %extracted_5 = tensor.extract %arg5[%30] : tensor<3xf32>
      %31 = arith.extsi %extracted : i32 to i64
      %extracted_6 = tensor.extract %arg6[] : tensor<f32>
      %c0_i64 = arith.constant 0 : i64
      %32 = arith.cmpi sgt, %31, %c0_i64 : i64
      %c11_i64 = arith.constant 11 : i64
      %33 = arith.cmpi slt, %31, %c11_i64 : i64
      %34 = arith.andi %32, %33 : i1
      %true = arith.constant true
      %35 = arith.xori %34, %true : i1
      %c6_i64 = arith.constant 6 : i64
      %36 = arith.cmpi sle, %31, %c6_i64 : i64
      %37 = arith.ori %35, %36 : i1
      %c0_i32 = arith.constant 0 : i32
      %38 = arith.cmpi sge, %extracted, %c0_i32 : i32
      %39 = arith.andi %38, %37 : i1
      %cst_7 = arith.constant 0.000000e+00 : f32
      %40 = arith.cmpf oge, %extracted_5, %cst_7 : f32
      %41 = arith.andi %39, %40 : i1
      %42 = arith.andi %41, %40 : i1
      %43 = arith.cmpf oge, %extracted_6, %cst_7 : f32
      %44 = arith.andi %42, %43 : i1
      %45 = arith.cmpf ogt, %extracted_5, %cst_7 : f32
      %46 = arith.andi %44, %45 : i1
      %cst_8 = arith.constant 1.000000e+00 : f32
      %47 = arith.cmpf olt, %extracted_5, %cst_8 : f32
      %48 = arith.andi %46, %47 : i1
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %c2 = arith.constant 2 : index
      %c1 = arith.constant 1 : index
      %49 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %c-9223372036854775808_i64) -> (i64) {
        %57 = arith.muli %arg7, %c3 : index
        %58 = arith.addi %57, %30 : index
        %extracted_10 = tensor.extract %all_gather[%58, %c0] : tensor<6x70xi64>
        %59 = arith.maxsi %arg8, %extracted_10 : i64
        scf.yield %59 : i64
      }
      %c32_i64 = arith.constant 32 : i64
      %50 = arith.shrsi %49, %c32_i64 : i64
      %51 = arith.trunci %50 : i64 to i32
      %c31_i32 = arith.constant 31 : i32
      %52 = arith.shrsi %51, %c31_i32 : i32
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %53 = arith.andi %52, %c2147483647_i32 : i32
      %54 = arith.xori %51, %53 : i32
      %55 = arith.bitcast %54 : i32 to f32
      %cst_9 = arith.constant 0x7FC00000 : f32
      %56 = arith.select %48, %55, %cst_9 : f32
      linalg.yield %56 : f32
    } -> tensor<3xf32>
    %18 = tok.mass_ahead %2, %15, %17, %arg5, %0 {vocab_size = 11 : i64} : (tensor<3x7xf32>, tensor<3x128xi64>, tensor<3xf32>, tensor<3xf32>, index) -> tensor<3x128x2xi64>
    %all_reduce = shard.all_reduce %18 on @grid grid_axes = [1] {tok.reason = "adds up the mass ahead of each record in tok.sample"} : tensor<3x128x2xi64> -> tensor<3x128x2xi64>
    %19 = tensor.empty() : tensor<3xi32>
    %20 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%19 : tensor<3xi32>) {
    ^bb0(%out: i32):
      %30 = linalg.index 0 : index
      %extracted = tensor.extract %arg3[%30] : tensor<3xi64>
      %extracted_5 = tensor.extract %arg4[%30] : tensor<3xi32>
      %extracted_6 = tensor.extract %arg5[%30] : tensor<3xf32>
      %31 = arith.extsi %extracted_5 : i32 to i64
      %extracted_7 = tensor.extract %arg6[] : tensor<f32>
      %c0_i64 = arith.constant 0 : i64
      %32 = arith.cmpi sgt, %31, %c0_i64 : i64
      %c11_i64 = arith.constant 11 : i64
      %33 = arith.cmpi slt, %31, %c11_i64 : i64
      %34 = arith.andi %32, %33 : i1
      %true = arith.constant true
      %35 = arith.xori %34, %true : i1
      %c6_i64 = arith.constant 6 : i64
      %36 = arith.cmpi sle, %31, %c6_i64 : i64
      %37 = arith.ori %35, %36 : i1
      %c0_i32 = arith.constant 0 : i32
      %38 = arith.cmpi sge, %extracted_5, %c0_i32 : i32
      %39 = arith.andi %38, %37 : i1
      %cst_8 = arith.constant 0.000000e+00 : f32
      %40 = arith.cmpf oge, %extracted_6, %cst_8 : f32
      %41 = arith.andi %39, %40 : i1
      %42 = arith.andi %41, %40 : i1
      %43 = arith.cmpf oge, %extracted_7, %cst_8 : f32
      %44 = arith.andi %42, %43 : i1
      %45 = arith.cmpf ogt, %extracted_6, %cst_8 : f32
      %46 = arith.andi %44, %45 : i1
      %47 = arith.andi %46, %34 : i1
      %cst_9 = arith.constant 1.000000e+00 : f32
      %48 = arith.cmpf olt, %extracted_6, %cst_9 : f32
      %49 = arith.andi %46, %48 : i1
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %c2 = arith.constant 2 : index
      %c1 = arith.constant 1 : index
      %50 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %c-9223372036854775808_i64) -> (i64) {
        %238 = arith.muli %arg7, %c3 : index
        %239 = arith.addi %238, %30 : index
        %extracted_16 = tensor.extract %all_gather[%239, %c0] : tensor<6x70xi64>
        %240 = arith.maxsi %arg8, %extracted_16 : i64
        scf.yield %240 : i64
      }
      %c-9187343239835811840_i64 = arith.constant -9187343239835811840 : i64
      %c32_i64 = arith.constant 32 : i64
      %51 = arith.shrsi %50, %c32_i64 : i64
      %52 = arith.trunci %51 : i64 to i32
      %c31_i32 = arith.constant 31 : i32
      %53 = arith.shrsi %52, %c31_i32 : i32
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %54 = arith.andi %53, %c2147483647_i32 : i32
      %55 = arith.xori %52, %54 : i32
      %56 = arith.bitcast %55 : i32 to f32
      %57 = arith.extf %56 : f32 to f64
      %58 = arith.cmpf oeq, %extracted_7, %cst_9 : f32
      %59 = math.log %extracted_7 : f32
      %60 = arith.mulf %extracted_6, %59 : f32
      %61 = arith.select %58, %cst_8, %60 : f32
      %62 = arith.extf %61 : f32 to f64
      %63 = arith.addf %57, %62 : f64
      %64 = arith.truncf %63 : f64 to f32
      %65 = arith.addf %64, %cst_8 : f32
      %66 = arith.bitcast %65 : f32 to i32
      %67 = arith.cmpf uno, %65, %65 : f32
      %68 = arith.shrsi %66, %c31_i32 : i32
      %69 = arith.andi %68, %c2147483647_i32 : i32
      %70 = arith.xori %66, %69 : i32
      %71 = arith.select %67, %c2147483647_i32, %70 : i32
      %72 = arith.extf %64 : f32 to f64
      %73 = arith.cmpf olt, %72, %63 : f64
      %c1_i32 = arith.constant 1 : i32
      %74 = arith.select %73, %c1_i32, %c0_i32 : i32
      %75 = arith.addi %71, %74 : i32
      %76 = arith.cmpf ogt, %extracted_7, %cst_8 : f32
      %77 = arith.extsi %75 : i32 to i64
      %78 = arith.shli %77, %c32_i64 : i64
      %79 = arith.maxsi %78, %c-9187343239835811840_i64 : i64
      %80 = arith.minsi %79, %50 : i64
      %81 = arith.select %76, %80, %c-9187343239835811840_i64 : i64
      %82 = arith.select %45, %81, %50 : i64
      %83 = scf.if %47 -> (i64) {
        %238 = arith.index_cast %31 : i64 to index
        %239 = arith.subi %238, %c1 : index
        %extracted_16 = tensor.extract %indices_1[%30, %239] : tensor<3x6xi32>
        %240 = arith.index_cast %extracted_16 : i32 to index
        %241 = arith.divui %240, %c6 : index
        %242 = arith.remui %240, %c6 : index
        %c64 = arith.constant 64 : index
        %243 = arith.addi %242, %c64 : index
        %244 = arith.muli %241, %c3 : index
        %245 = arith.addi %244, %30 : index
        %extracted_17 = tensor.extract %all_gather[%245, %243] : tensor<6x70xi64>
        scf.yield %extracted_17 : i64
      } else {
        scf.yield %c-9223372036854775808_i64 : i64
      }
      %84 = arith.maxsi %83, %c-9187343239835811840_i64 : i64
      %85 = arith.maxsi %82, %84 : i64
      %extracted_10 = tensor.extract %all_reduce[%30, %c0, %c1] : tensor<3x128x2xi64>
      %86 = arith.sitofp %extracted_10 : i64 to f64
      %87 = arith.select %49, %extracted_6, %cst_8 : f32
      %88 = arith.extf %87 : f32 to f64
      %89 = arith.mulf %86, %88 : f64
      %90 = math.ceil %89 : f64
      %91 = arith.fptosi %90 : f64 to i64
      %c1_i64 = arith.constant 1 : i64
      %92 = arith.maxsi %91, %c1_i64 : i64
      %93 = arith.xori %45, %true : i1
      %94 = arith.select %93, %cst_9, %extracted_6 : f32
      %95 = arith.extf %94 : f32 to f64
      %cst_11 = arith.constant 1.000000e+00 : f64
      %96 = arith.divf %cst_11, %95 : f64
      %97 = arith.shrsi %extracted, %c32_i64 : i64
      %98 = arith.trunci %extracted : i64 to i32
      %c-862048943_i32 = arith.constant -862048943 : i32
      %99 = arith.muli %98, %c-862048943_i32 : i32
      %c15_i32 = arith.constant 15 : i32
      %100 = arith.shli %99, %c15_i32 : i32
      %c17_i32 = arith.constant 17 : i32
      %101 = arith.shrui %99, %c17_i32 : i32
      %102 = arith.ori %100, %101 : i32
      %c461845907_i32 = arith.constant 461845907 : i32
      %103 = arith.muli %102, %c461845907_i32 : i32
      %c13_i32 = arith.constant 13 : i32
      %104 = arith.shli %103, %c13_i32 : i32
      %c19_i32 = arith.constant 19 : i32
      %105 = arith.shrui %103, %c19_i32 : i32
      %106 = arith.ori %104, %105 : i32
      %c5_i32 = arith.constant 5 : i32
      %107 = arith.muli %106, %c5_i32 : i32
      %c-430675100_i32 = arith.constant -430675100 : i32
      %108 = arith.addi %107, %c-430675100_i32 : i32
      %109 = arith.trunci %97 : i64 to i32
      %110 = arith.muli %109, %c-862048943_i32 : i32
      %111 = arith.shli %110, %c15_i32 : i32
      %112 = arith.shrui %110, %c17_i32 : i32
      %113 = arith.ori %111, %112 : i32
      %114 = arith.muli %113, %c461845907_i32 : i32
      %115 = arith.xori %108, %114 : i32
      %116 = arith.shli %115, %c13_i32 : i32
      %117 = arith.shrui %115, %c19_i32 : i32
      %118 = arith.ori %116, %117 : i32
      %119 = arith.muli %118, %c5_i32 : i32
      %120 = arith.addi %119, %c-430675100_i32 : i32
      %121 = arith.muli %extracted_5, %c-862048943_i32 : i32
      %122 = arith.shli %121, %c15_i32 : i32
      %123 = arith.shrui %121, %c17_i32 : i32
      %124 = arith.ori %122, %123 : i32
      %125 = arith.muli %124, %c461845907_i32 : i32
      %126 = arith.xori %120, %125 : i32
      %127 = arith.shli %126, %c13_i32 : i32
      %128 = arith.shrui %126, %c19_i32 : i32
      %129 = arith.ori %127, %128 : i32
      %130 = arith.muli %129, %c5_i32 : i32
      %131 = arith.addi %130, %c-430675100_i32 : i32
      %132 = arith.trunci %50 : i64 to i32
      %133 = arith.xori %132, %c2147483647_i32 : i32
      %134 = arith.muli %133, %c-862048943_i32 : i32
      %135 = arith.shli %134, %c15_i32 : i32
      %136 = arith.shrui %134, %c17_i32 : i32
      %137 = arith.ori %135, %136 : i32
      %138 = arith.muli %137, %c461845907_i32 : i32
      %139 = arith.xori %131, %138 : i32
      %140 = arith.shli %139, %c13_i32 : i32
      %141 = arith.shrui %139, %c19_i32 : i32
      %142 = arith.ori %140, %141 : i32
      %143 = arith.muli %142, %c5_i32 : i32
      %144 = arith.addi %143, %c-430675100_i32 : i32
      %c16_i32 = arith.constant 16 : i32
      %145 = arith.xori %144, %c16_i32 : i32
      %146 = arith.shrui %145, %c16_i32 : i32
      %147 = arith.xori %145, %146 : i32
      %c-2048144789_i32 = arith.constant -2048144789 : i32
      %148 = arith.muli %147, %c-2048144789_i32 : i32
      %149 = arith.shrui %148, %c13_i32 : i32
      %150 = arith.xori %148, %149 : i32
      %c-1028477387_i32 = arith.constant -1028477387 : i32
      %151 = arith.muli %150, %c-1028477387_i32 : i32
      %152 = arith.shrui %151, %c16_i32 : i32
      %153 = arith.xori %151, %152 : i32
      %154 = arith.cmpi slt, %153, %c0_i32 : i32
      %c-1_i32 = arith.constant -1 : i32
      %155 = arith.xori %153, %c-1_i32 : i32
      %156 = arith.select %154, %155, %153 : i32
      %157 = arith.sitofp %156 : i32 to f32
      %cst_12 = arith.constant 5.000000e-01 : f32
      %158 = arith.addf %157, %cst_12 : f32
      %cst_13 = arith.constant 2.32830644E-10 : f32
      %159 = arith.mulf %158, %cst_13 : f32
      %160 = math.log %159 : f32
      %161 = arith.negf %159 : f32
      %162 = math.log1p %161 : f32
      %163 = arith.select %154, %160, %162 : f32
      %164 = arith.negf %163 : f32
      %165 = math.log %164 : f32
      %166 = arith.negf %165 : f32
      %167 = arith.extf %166 : f32 to f64
      %168 = math.fma %57, %96, %167 : f64
      %169 = arith.addf %56, %cst_8 : f32
      %170 = arith.bitcast %169 : f32 to i32
      %171 = arith.cmpf uno, %169, %169 : f32
      %172 = arith.shrsi %170, %c31_i32 : i32
      %173 = arith.andi %172, %c2147483647_i32 : i32
      %174 = arith.xori %170, %173 : i32
      %175 = arith.select %171, %c2147483647_i32, %174 : i32
      %176 = arith.extsi %175 : i32 to i64
      %177 = arith.shli %176, %c32_i64 : i64
      %178 = arith.extsi %133 : i32 to i64
      %c2147483647_i64 = arith.constant 2147483647 : i64
      %179 = arith.xori %178, %c2147483647_i64 : i64
      %180 = arith.ori %177, %179 : i64
      %181 = math.absf %56 : f32
      %cst_14 = arith.constant 3.40282347E+38 : f32
      %182 = arith.cmpf ole, %181, %cst_14 : f32
      %cst_15 = arith.constant 0xFFF0000000000000 : f64
      %183 = arith.select %182, %168, %cst_15 : f64
      %184 = arith.select %182, %180, %c-9223372036854775808_i64 : i64
      %185:2 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %183, %arg9 = %184) -> (f64, i64) {
        %238:3 = scf.while (%arg10 = %arg8, %arg11 = %arg9, %arg12 = %c1) : (f64, i64, index) -> (f64, i64, index) {
          %c64 = arith.constant 64 : index
          %239 = arith.cmpi slt, %arg12, %c64 : index
          %c63 = arith.constant 63 : index
          %240 = arith.minsi %arg12, %c63 : index
          %241 = arith.muli %arg7, %c3 : index
          %242 = arith.addi %241, %30 : index
          %extracted_16 = tensor.extract %all_gather[%242, %240] : tensor<6x70xi64>
          %243 = arith.cmpi ne, %extracted_16, %c-9223372036854775808_i64 : i64
          %244 = arith.andi %239, %243 : i1
          scf.condition(%244) %arg10, %arg11, %arg12 : f64, i64, index
        } do {
        ^bb0(%arg10: f64, %arg11: i64, %arg12: index):
          %extracted_16 = tensor.extract %13[%30, %arg7, %arg12] : tensor<3x2x64xf64>
          %239 = arith.muli %arg7, %c3 : index
          %240 = arith.addi %239, %30 : index
          %extracted_17 = tensor.extract %all_gather[%240, %arg12] : tensor<6x70xi64>
          %241 = arith.cmpi sge, %extracted_17, %85 : i64
          %c64 = arith.constant 64 : index
          %242 = arith.muli %arg7, %c64 : index
          %243 = arith.addi %242, %arg12 : index
          %extracted_18 = tensor.extract %15[%30, %243] : tensor<3x128xi64>
          %244 = arith.cmpi ne, %extracted_18, %c-9223372036854775808_i64 : i64
          %245 = arith.andi %241, %244 : i1
          %246 = arith.xori %47, %true : i1
          %extracted_19 = tensor.extract %all_reduce[%30, %243, %c0] : tensor<3x128x2xi64>
          %247 = arith.cmpi slt, %extracted_19, %31 : i64
          %248 = arith.ori %246, %247 : i1
          %249 = arith.andi %245, %248 : i1
          %250 = arith.xori %49, %true : i1
          %extracted_20 = tensor.extract %all_reduce[%30, %243, %c1] : tensor<3x128x2xi64>
          %251 = arith.cmpi slt, %extracted_20, %92 : i64
          %252 = arith.ori %250, %251 : i1
          %253 = arith.andi %249, %252 : i1
          %254 = arith.select %253, %extracted_16, %cst_15 : f64
          %255 = arith.select %253, %extracted_17, %c-9223372036854775808_i64 : i64
          %256 = arith.cmpf ogt, %arg10, %254 : f64
          %257 = arith.cmpf oeq, %arg10, %254 : f64
          %258 = arith.cmpi sgt, %arg11, %255 : i64
          %259 = arith.andi %257, %258 : i1
          %260 = arith.ori %256, %259 : i1
          %261 = arith.select %260, %arg10, %254 : f64
          %262 = arith.select %260, %arg11, %255 : i64
          %263 = arith.addi %arg12, %c1 : index
          scf.yield %261, %262, %263 : f64, i64, index
        }
        scf.yield %238#0, %238#1 : f64, i64
      }
      %186 = arith.xori %38, %true : i1
      %187 = arith.ori %186, %40 : i1
      %188 = arith.shli %31, %c32_i64 : i64
      %189 = arith.bitcast %extracted_6 : f32 to i32
      %190 = arith.extsi %189 : i32 to i64
      %c4294967295_i64 = arith.constant 4294967295 : i64
      %191 = arith.andi %190, %c4294967295_i64 : i64
      %192 = arith.ori %188, %191 : i64
      %193 = tok.check %187, %192 {message = "'tok.sample' op: at position {high}, temperature is {float}, but must be 0 or more"} : (i1, i64) -> i1
      %194 = arith.andi %38, %193 : i1
      %195 = arith.xori %194, %true : i1
      %196 = arith.ori %195, %40 : i1
      %197 = tok.check %196, %192 {message = "'tok.sample' op: at position {high}, top_p is {float}, but must be 0 or more"} : (i1, i64) -> i1
      %198 = arith.andi %194, %197 : i1
      %199 = arith.xori %198, %true : i1
      %200 = arith.ori %199, %43 : i1
      %201 = arith.bitcast %extracted_7 : f32 to i32
      %202 = arith.extsi %201 : i32 to i64
      %203 = arith.andi %202, %c4294967295_i64 : i64
      %204 = arith.ori %188, %203 : i64
      %205 = tok.check %200, %204 {message = "'tok.sample' op: at position {high}, min_p is {float}, but must be 0 or more"} : (i1, i64) -> i1
      %206 = arith.andi %198, %205 : i1
      %207 = arith.xori %206, %true : i1
      %208 = arith.ori %207, %37 : i1
      %209 = arith.andi %31, %c4294967295_i64 : i64
      %210 = arith.ori %188, %209 : i64
      %211 = tok.check %208, %210 {message = "'tok.sample' op: at position {high}, top_k is {low}, but max_top_k is 6"} : (i1, i64) -> i1
      %212 = arith.andi %206, %211 : i1
      %c-9187343239835811841_i64 = arith.constant -9187343239835811841 : i64
      %213 = arith.maxsi %50, %c-9187343239835811841_i64 : i64
      %214 = arith.shrsi %213, %c32_i64 : i64
      %215 = arith.trunci %214 : i64 to i32
      %216 = arith.shrsi %215, %c31_i32 : i32
      %217 = arith.andi %216, %c2147483647_i32 : i32
      %218 = arith.xori %215, %217 : i32
      %219 = arith.bitcast %218 : i32 to f32
      %220 = arith.xori %212, %true : i1
      %221 = arith.ori %220, %182 : i1
      %222 = arith.bitcast %219 : f32 to i32
      %223 = arith.extsi %222 : i32 to i64
      %224 = arith.andi %223, %c4294967295_i64 : i64
      %225 = arith.ori %188, %224 : i64
      %226 = tok.check %221, %225 {message = "'tok.sample' op: at position {high}, the best logit is {float}"} : (i1, i64) -> i1
      %227 = arith.andi %212, %226 : i1
      %228 = arith.trunci %185#1 : i64 to i32
      %229 = arith.xori %228, %c2147483647_i32 : i32
      %230 = arith.select %227, %229, %c-1_i32 : i32
      %false = arith.constant false
      %231 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %false) -> (i1) {
        %c63 = arith.constant 63 : index
        %extracted_16 = tensor.extract %13[%30, %arg7, %c63] : tensor<3x2x64xf64>
        %238 = arith.muli %arg7, %c3 : index
        %239 = arith.addi %238, %30 : index
        %extracted_17 = tensor.extract %all_gather[%239, %c63] : tensor<6x70xi64>
        %extracted_18 = tensor.extract %all_gather[%239, %c0] : tensor<6x70xi64>
        %240 = arith.cmpi ne, %extracted_17, %extracted_18 : i64
        %241 = arith.cmpi sge, %extracted_18, %85 : i64
        %242 = arith.andi %240, %241 : i1
        %243 = arith.cmpi ne, %85, %50 : i64
        %244 = arith.andi %242, %243 : i1
        %245 = arith.cmpf ogt, %extracted_16, %185#0 : f64
        %246 = arith.andi %244, %245 : i1
        %247 = arith.ori %arg8, %246 : i1
        scf.yield %247 : i1
      }
      %232 = arith.cmpi sge, %230, %c0_i32 : i32
      %233 = arith.andi %231, %232 : i1
      %234 = arith.xori %233, %true : i1
      %c63_i64 = arith.constant 63 : i64
      %235 = arith.ori %188, %c63_i64 : i64
      %236 = tok.check %234, %235 {message = "'tok.sample' op: at position {high}, a shard has more than {low} columns that could be drawn"} : (i1, i64) -> i1
      %237 = arith.select %236, %230, %c-1_i32 : i32
      linalg.yield %237 : i32
    } -> tensor<3xi32>
    %all_gather_2 = shard.all_gather %arg0 on @grid grid_axes = [1] gather_axis = 1 {tok.reason = "moves operand 0 of tok.sample from [[], [1]] to [[], []]"} : tensor<3x7xf32> -> tensor<3x14xf32>
    %extracted_slice = tensor.extract_slice %all_gather_2[0, 0] [3, 13] [1, 1] : tensor<3x14xf32> to tensor<3x13xf32>
    %21 = tok.sample %extracted_slice, %arg3, %arg4 top_k(%arg4) top_p(%arg5) {top_p_of = #tok.top_p_of<top_k>} : (tensor<3x13xf32>, tensor<3xi64>, tensor<3xi32>, tensor<3xi32>, tensor<3xf32>) -> tensor<3xi32>
    %cst = arith.constant 1.000000e+00 : f32
    %22 = tensor.empty() : tensor<f32>
    %23 = linalg.fill ins(%cst : f32) outs(%22 : tensor<f32>) -> tensor<f32>
    %24 = tok.sample_records %arg0, %arg3, %arg4, %23, %0 {vocab_size = 13 : i64} : (tensor<3x7xf32>, tensor<3xi64>, tensor<3xi32>, tensor<f32>, index) -> tensor<3x64xi64>
    %all_gather_3 = shard.all_gather %24 on @grid grid_axes = [1] gather_axis = 0 {tok.reason = "gathers each shard's records in tok.sample"} : tensor<3x64xi64> -> tensor<6x64xi64>
    %25 = linalg.generic {indexing_maps = [#map3], iterator_types = ["parallel", "parallel", "parallel"]} outs(%12 : tensor<3x2x64xf64>) {
    ^bb0(%out: f64):
      %30 = linalg.index 0 : index
      %31 = linalg.index 1 : index
      %32 = linalg.index 2 : index
      %33 = arith.muli %31, %c3 : index
      %34 = arith.addi %33, %30 : index
      %extracted = tensor.extract %all_gather_3[%34, %32] : tensor<6x64xi64>
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %35 = arith.cmpi ne, %extracted, %c-9223372036854775808_i64 : i64
      %cst_5 = arith.constant 0xFFF0000000000000 : f64
      %36 = scf.if %35 -> (f64) {
        %extracted_6 = tensor.extract %arg3[%30] : tensor<3xi64>
        %extracted_7 = tensor.extract %arg4[%30] : tensor<3xi32>
        %c0_i32 = arith.constant 0 : i32
        %cst_8 = arith.constant 1.000000e+00 : f64
        %c32_i64 = arith.constant 32 : i64
        %37 = arith.shrsi %extracted_6, %c32_i64 : i64
        %38 = arith.trunci %extracted_6 : i64 to i32
        %c-862048943_i32 = arith.constant -862048943 : i32
        %39 = arith.muli %38, %c-862048943_i32 : i32
        %c15_i32 = arith.constant 15 : i32
        %40 = arith.shli %39, %c15_i32 : i32
        %c17_i32 = arith.constant 17 : i32
        %41 = arith.shrui %39, %c17_i32 : i32
        %42 = arith.ori %40, %41 : i32
        %c461845907_i32 = arith.constant 461845907 : i32
        %43 = arith.muli %42, %c461845907_i32 : i32
        %c13_i32 = arith.constant 13 : i32
        %44 = arith.shli %43, %c13_i32 : i32
        %c19_i32 = arith.constant 19 : i32
        %45 = arith.shrui %43, %c19_i32 : i32
        %46 = arith.ori %44, %45 : i32
        %c5_i32 = arith.constant 5 : i32
        %47 = arith.muli %46, %c5_i32 : i32
        %c-430675100_i32 = arith.constant -430675100 : i32
        %48 = arith.addi %47, %c-430675100_i32 : i32
        %49 = arith.trunci %37 : i64 to i32
        %50 = arith.muli %49, %c-862048943_i32 : i32
        %51 = arith.shli %50, %c15_i32 : i32
        %52 = arith.shrui %50, %c17_i32 : i32
        %53 = arith.ori %51, %52 : i32
        %54 = arith.muli %53, %c461845907_i32 : i32
        %55 = arith.xori %48, %54 : i32
        %56 = arith.shli %55, %c13_i32 : i32
        %57 = arith.shrui %55, %c19_i32 : i32
        %58 = arith.ori %56, %57 : i32
        %59 = arith.muli %58, %c5_i32 : i32
        %60 = arith.addi %59, %c-430675100_i32 : i32
        %61 = arith.muli %extracted_7, %c-862048943_i32 : i32
        %62 = arith.shli %61, %c15_i32 : i32
        %63 = arith.shrui %61, %c17_i32 : i32
        %64 = arith.ori %62, %63 : i32
        %65 = arith.muli %64, %c461845907_i32 : i32
        %66 = arith.xori %60, %65 : i32
        %67 = arith.shli %66, %c13_i32 : i32
        %68 = arith.shrui %66, %c19_i32 : i32
        %69 = arith.ori %67, %68 : i32
        %70 = arith.muli %69, %c5_i32 : i32
        %71 = arith.addi %70, %c-430675100_i32 : i32
        %72 = arith.shrsi %extracted, %c32_i64 : i64
        %73 = arith.trunci %72 : i64 to i32
        %c31_i32 = arith.constant 31 : i32
        %74 = arith.shrsi %73, %c31_i32 : i32
        %c2147483647_i32 = arith.constant 2147483647 : i32
        %75 = arith.andi %74, %c2147483647_i32 : i32
        %76 = arith.xori %73, %75 : i32
        %77 = arith.bitcast %76 : i32 to f32
        %78 = arith.trunci %extracted : i64 to i32
        %79 = arith.xori %78, %c2147483647_i32 : i32
        %80 = arith.muli %79, %c-862048943_i32 : i32
        %81 = arith.shli %80, %c15_i32 : i32
        %82 = arith.shrui %80, %c17_i32 : i32
        %83 = arith.ori %81, %82 : i32
        %84 = arith.muli %83, %c461845907_i32 : i32
        %85 = arith.xori %71, %84 : i32
        %86 = arith.shli %85, %c13_i32 : i32
        %87 = arith.shrui %85, %c19_i32 : i32
        %88 = arith.ori %86, %87 : i32
        %89 = arith.muli %88, %c5_i32 : i32
        %90 = arith.addi %89, %c-430675100_i32 : i32
        %c16_i32 = arith.constant 16 : i32
        %91 = arith.xori %90, %c16_i32 : i32
        %92 = arith.shrui %91, %c16_i32 : i32
        %93 = arith.xori %91, %92 : i32
        %c-2048144789_i32 = arith.constant -2048144789 : i32
        %94 = arith.muli %93, %c-2048144789_i32 : i32
        %95 = arith.shrui %94, %c13_i32 : i32
        %96 = arith.xori %94, %95 : i32
        %c-1028477387_i32 = arith.constant -1028477387 : i32
        %97 = arith.muli %96, %c-1028477387_i32 : i32
        %98 = arith.shrui %97, %c16_i32 : i32
        %99 = arith.xori %97, %98 : i32
        %100 = arith.cmpi slt, %99, %c0_i32 : i32
        %c-1_i32 = arith.constant -1 : i32
        %101 = arith.xori %99, %c-1_i32 : i32
        %102 = arith.select %100, %101, %99 : i32
        %103 = arith.sitofp %102 : i32 to f32
        %cst_9 = arith.constant 5.000000e-01 : f32
        %104 = arith.addf %103, %cst_9 : f32
        %cst_10 = arith.constant 2.32830644E-10 : f32
        %105 = arith.mulf %104, %cst_10 : f32
        %106 = math.log %105 : f32
        %107 = arith.negf %105 : f32
        %108 = math.log1p %107 : f32
        %109 = arith.select %100, %106, %108 : f32
        %110 = arith.negf %109 : f32
        %111 = math.log %110 : f32
        %112 = arith.negf %111 : f32
        %113 = arith.extf %77 : f32 to f64
        %114 = arith.extf %112 : f32 to f64
        %115 = math.fma %113, %cst_8, %114 : f64
        %116 = math.absf %77 : f32
        %cst_11 = arith.constant 3.40282347E+38 : f32
        %117 = arith.cmpf ole, %116, %cst_11 : f32
        %118 = arith.select %117, %115, %cst_5 : f64
        scf.yield %118 : f64
      } else {
        scf.yield %cst_5 : f64
      }
      linalg.yield %36 : f64
    } -> tensor<3x2x64xf64>
    %26 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel"]} outs(%14 : tensor<3x128xi64>) {
    ^bb0(%out: i64):
      %30 = linalg.index 0 : index
      %31 = linalg.index 1 : index
      %c64 = arith.constant 64 : index
      %32 = arith.divui %31, %c64 : index
      %33 = arith.remui %31, %c64 : index
      %34 = arith.muli %32, %c3 : index
      %35 = arith.addi %34, %30 : index
      %extracted = tensor.extract %all_gather_3[%35, %33] : tensor<6x64xi64>
      %extracted_5 = tensor.extract %arg4[%30] : tensor<3xi32>
      %extracted_6 = tensor.extract %arg5[%30] : tensor<3xf32>
      %c0_i32 = arith.constant 0 : i32
      %36 = arith.cmpi sge, %extracted_5, %c0_i32 : i32
      %cst_7 = arith.constant 0.000000e+00 : f32
      %37 = arith.cmpf oge, %extracted_6, %cst_7 : f32
      %38 = arith.andi %36, %37 : i1
      %39 = arith.cmpf olt, %extracted_6, %cst : f32
      %40 = arith.andi %38, %39 : i1
      %41 = arith.cmpi eq, %33, %c0 : index
      %42 = arith.cmpi eq, %32, %c0 : index
      %43 = arith.andi %42, %40 : i1
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %44 = arith.cmpi ne, %extracted, %c-9223372036854775808_i64 : i64
      %45 = arith.select %41, %43, %44 : i1
      %46 = scf.if %45 -> (i64) {
        %c2 = arith.constant 2 : index
        %c1 = arith.constant 1 : index
        %extracted_8 = tensor.extract %25[%30, %32, %33] : tensor<3x2x64xf64>
        %c-9187343239835811840_i64 = arith.constant -9187343239835811840 : i64
        %47 = arith.cmpi slt, %extracted, %c-9187343239835811840_i64 : i64
        %c-9187343239835811841_i64 = arith.constant -9187343239835811841 : i64
        %48 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %47) -> (i1) {
          %51:2 = scf.while (%arg9 = %arg8, %arg10 = %c1) : (i1, index) -> (i1, index) {
            %52 = arith.cmpi slt, %arg10, %c64 : index
            %c63 = arith.constant 63 : index
            %53 = arith.minsi %arg10, %c63 : index
            %54 = arith.muli %arg7, %c3 : index
            %55 = arith.addi %54, %30 : index
            %extracted_9 = tensor.extract %all_gather_3[%55, %53] : tensor<6x64xi64>
            %56 = arith.cmpi ne, %extracted_9, %c-9223372036854775808_i64 : i64
            %57 = arith.andi %52, %56 : i1
            scf.condition(%57) %arg9, %arg10 : i1, index
          } do {
          ^bb0(%arg9: i1, %arg10: index):
            %52 = arith.muli %arg7, %c3 : index
            %53 = arith.addi %52, %30 : index
            %extracted_9 = tensor.extract %all_gather_3[%53, %arg10] : tensor<6x64xi64>
            %54 = arith.cmpi sgt, %extracted_9, %extracted : i64
            %extracted_10 = tensor.extract %25[%30, %arg7, %arg10] : tensor<3x2x64xf64>
            %55 = arith.cmpf oge, %extracted_10, %extracted_8 : f64
            %56 = arith.andi %54, %55 : i1
            %57 = arith.ori %arg9, %56 : i1
            %58 = arith.addi %arg10, %c1 : index
            scf.yield %57, %58 : i1, index
          }
          scf.yield %51#0 : i1
        }
        %49 = arith.select %48, %c-9223372036854775808_i64, %extracted : i64
        %50 = arith.select %41, %c-9187343239835811841_i64, %49 : i64
        scf.yield %50 : i64
      } else {
        scf.yield %c-9223372036854775808_i64 : i64
      }
      linalg.yield %46 : i64
    } -> tensor<3x128xi64>
    %27 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%16 : tensor<3xf32>) {
    ^bb0(%out: f32):
      %30 = linalg.index 0 : index
      %extracted = tensor.extract %arg4[%30] : tensor<3xi32>
      %extracted_5 = tensor.extract %arg5[%30] : tensor<3xf32>
      %c0_i32 = arith.constant 0 : i32
      %31 = arith.cmpi sge, %extracted, %c0_i32 : i32
      %cst_6 = arith.constant 0.000000e+00 : f32
      %32 = arith.cmpf oge, %extracted_5, %cst_6 : f32
      %33 = arith.andi %31, %32 : i1
      %34 = arith.cmpf olt, %extracted_5, %cst : f32
      %35 = arith.andi %33, %34 : i1
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %c2 = arith.constant 2 : index
      %c1 = arith.constant 1 : index
      %36 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %c-9223372036854775808_i64) -> (i64) {
        %44 = arith.muli %arg7, %c3 : index
        %45 = arith.addi %44, %30 : index
        %extracted_8 = tensor.extract %all_gather_3[%45, %c0] : tensor<6x64xi64>
        %46 = arith.maxsi %arg8, %extracted_8 : i64
        scf.yield %46 : i64
      }
      %c32_i64 = arith.constant 32 : i64
      %37 = arith.shrsi %36, %c32_i64 : i64
      %38 = arith.trunci %37 : i64 to i32
      %c31_i32 = arith.constant 31 : i32
      %39 = arith.shrsi %38, %c31_i32 : i32
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %40 = arith.andi %39, %c2147483647_i32 : i32
      %41 = arith.xori %38, %40 : i32
      %42 = arith.bitcast %41 : i32 to f32
      %cst_7 = arith.constant 0x7FC00000 : f32
      %43 = arith.select %35, %42, %cst_7 : f32
      linalg.yield %43 : f32
    } -> tensor<3xf32>
    %28 = tok.mass_ahead %arg0, %26, %27, %23, %0 {vocab_size = 13 : i64} : (tensor<3x7xf32>, tensor<3x128xi64>, tensor<3xf32>, tensor<f32>, index) -> tensor<3x128x2xi64>
    %all_reduce_4 = shard.all_reduce %28 on @grid grid_axes = [1] {tok.reason = "adds up the mass ahead of each record in tok.sample"} : tensor<3x128x2xi64> -> tensor<3x128x2xi64>
    %29 = linalg.generic {indexing_maps = [#map], iterator_types = ["parallel"]} outs(%19 : tensor<3xi32>) {
    ^bb0(%out: i32):
      %30 = linalg.index 0 : index
      %extracted = tensor.extract %arg3[%30] : tensor<3xi64>
      %extracted_5 = tensor.extract %arg4[%30] : tensor<3xi32>
      %extracted_6 = tensor.extract %arg5[%30] : tensor<3xf32>
      %c0_i32 = arith.constant 0 : i32
      %31 = arith.cmpi sge, %extracted_5, %c0_i32 : i32
      %cst_7 = arith.constant 0.000000e+00 : f32
      %32 = arith.cmpf oge, %extracted_6, %cst_7 : f32
      %33 = arith.andi %31, %32 : i1
      %34 = arith.cmpf olt, %extracted_6, %cst : f32
      %35 = arith.andi %33, %34 : i1
      %c-9223372036854775808_i64 = arith.constant -9223372036854775808 : i64
      %c2 = arith.constant 2 : index
      %c1 = arith.constant 1 : index
      %36 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %c-9223372036854775808_i64) -> (i64) {
        %175 = arith.muli %arg7, %c3 : index
        %176 = arith.addi %175, %30 : index
        %extracted_14 = tensor.extract %all_gather_3[%176, %c0] : tensor<6x64xi64>
        %177 = arith.maxsi %arg8, %extracted_14 : i64
        scf.yield %177 : i64
      }
      %c-9187343239835811840_i64 = arith.constant -9187343239835811840 : i64
      %extracted_8 = tensor.extract %all_reduce_4[%30, %c0, %c1] : tensor<3x128x2xi64>
      %37 = arith.sitofp %extracted_8 : i64 to f64
      %38 = arith.select %35, %extracted_6, %cst_7 : f32
      %39 = arith.extf %38 : f32 to f64
      %40 = arith.mulf %37, %39 : f64
      %41 = math.ceil %40 : f64
      %42 = arith.fptosi %41 : f64 to i64
      %c1_i64 = arith.constant 1 : i64
      %43 = arith.maxsi %42, %c1_i64 : i64
      %cst_9 = arith.constant 1.000000e+00 : f64
      %c32_i64 = arith.constant 32 : i64
      %44 = arith.shrsi %extracted, %c32_i64 : i64
      %45 = arith.trunci %extracted : i64 to i32
      %c-862048943_i32 = arith.constant -862048943 : i32
      %46 = arith.muli %45, %c-862048943_i32 : i32
      %c15_i32 = arith.constant 15 : i32
      %47 = arith.shli %46, %c15_i32 : i32
      %c17_i32 = arith.constant 17 : i32
      %48 = arith.shrui %46, %c17_i32 : i32
      %49 = arith.ori %47, %48 : i32
      %c461845907_i32 = arith.constant 461845907 : i32
      %50 = arith.muli %49, %c461845907_i32 : i32
      %c13_i32 = arith.constant 13 : i32
      %51 = arith.shli %50, %c13_i32 : i32
      %c19_i32 = arith.constant 19 : i32
      %52 = arith.shrui %50, %c19_i32 : i32
      %53 = arith.ori %51, %52 : i32
      %c5_i32 = arith.constant 5 : i32
      %54 = arith.muli %53, %c5_i32 : i32
      %c-430675100_i32 = arith.constant -430675100 : i32
      %55 = arith.addi %54, %c-430675100_i32 : i32
      %56 = arith.trunci %44 : i64 to i32
      %57 = arith.muli %56, %c-862048943_i32 : i32
      %58 = arith.shli %57, %c15_i32 : i32
      %59 = arith.shrui %57, %c17_i32 : i32
      %60 = arith.ori %58, %59 : i32
      %61 = arith.muli %60, %c461845907_i32 : i32
      %62 = arith.xori %55, %61 : i32
      %63 = arith.shli %62, %c13_i32 : i32
      %64 = arith.shrui %62, %c19_i32 : i32
      %65 = arith.ori %63, %64 : i32
      %66 = arith.muli %65, %c5_i32 : i32
      %67 = arith.addi %66, %c-430675100_i32 : i32
      %68 = arith.muli %extracted_5, %c-862048943_i32 : i32
      %69 = arith.shli %68, %c15_i32 : i32
      %70 = arith.shrui %68, %c17_i32 : i32
      %71 = arith.ori %69, %70 : i32
      %72 = arith.muli %71, %c461845907_i32 : i32
      %73 = arith.xori %67, %72 : i32
      %74 = arith.shli %73, %c13_i32 : i32
      %75 = arith.shrui %73, %c19_i32 : i32
      %76 = arith.ori %74, %75 : i32
      %77 = arith.muli %76, %c5_i32 : i32
      %78 = arith.addi %77, %c-430675100_i32 : i32
      %79 = arith.shrsi %36, %c32_i64 : i64
      %80 = arith.trunci %79 : i64 to i32
      %c31_i32 = arith.constant 31 : i32
      %81 = arith.shrsi %80, %c31_i32 : i32
      %c2147483647_i32 = arith.constant 2147483647 : i32
      %82 = arith.andi %81, %c2147483647_i32 : i32
      %83 = arith.xori %80, %82 : i32
      %84 = arith.bitcast %83 : i32 to f32
      %85 = arith.trunci %36 : i64 to i32
      %86 = arith.xori %85, %c2147483647_i32 : i32
      %87 = arith.muli %86, %c-862048943_i32 : i32
      %88 = arith.shli %87, %c15_i32 : i32
      %89 = arith.shrui %87, %c17_i32 : i32
      %90 = arith.ori %88, %89 : i32
      %91 = arith.muli %90, %c461845907_i32 : i32
      %92 = arith.xori %78, %91 : i32
      %93 = arith.shli %92, %c13_i32 : i32
      %94 = arith.shrui %92, %c19_i32 : i32
      %95 = arith.ori %93, %94 : i32
      %96 = arith.muli %95, %c5_i32 : i32
      %97 = arith.addi %96, %c-430675100_i32 : i32
      %c16_i32 = arith.constant 16 : i32
      %98 = arith.xori %97, %c16_i32 : i32
      %99 = arith.shrui %98, %c16_i32 : i32
      %100 = arith.xori %98, %99 : i32
      %c-2048144789_i32 = arith.constant -2048144789 : i32
      %101 = arith.muli %100, %c-2048144789_i32 : i32
      %102 = arith.shrui %101, %c13_i32 : i32
      %103 = arith.xori %101, %102 : i32
      %c-1028477387_i32 = arith.constant -1028477387 : i32
      %104 = arith.muli %103, %c-1028477387_i32 : i32
      %105 = arith.shrui %104, %c16_i32 : i32
      %106 = arith.xori %104, %105 : i32
      %107 = arith.cmpi slt, %106, %c0_i32 : i32
      %c-1_i32 = arith.constant -1 : i32
      %108 = arith.xori %106, %c-1_i32 : i32
      %109 = arith.select %107, %108, %106 : i32
      %110 = arith.sitofp %109 : i32 to f32
      %cst_10 = arith.constant 5.000000e-01 : f32
      %111 = arith.addf %110, %cst_10 : f32
      %cst_11 = arith.constant 2.32830644E-10 : f32
      %112 = arith.mulf %111, %cst_11 : f32
      %113 = math.log %112 : f32
      %114 = arith.negf %112 : f32
      %115 = math.log1p %114 : f32
      %116 = arith.select %107, %113, %115 : f32
      %117 = arith.negf %116 : f32
      %118 = math.log %117 : f32
      %119 = arith.negf %118 : f32
      %120 = arith.extf %84 : f32 to f64
      %121 = arith.extf %119 : f32 to f64
      %122 = math.fma %120, %cst_9, %121 : f64
      %123 = arith.addf %84, %cst_7 : f32
      %124 = arith.bitcast %123 : f32 to i32
      %125 = arith.cmpf uno, %123, %123 : f32
      %126 = arith.shrsi %124, %c31_i32 : i32
      %127 = arith.andi %126, %c2147483647_i32 : i32
      %128 = arith.xori %124, %127 : i32
      %129 = arith.select %125, %c2147483647_i32, %128 : i32
      %130 = arith.extsi %129 : i32 to i64
      %131 = arith.shli %130, %c32_i64 : i64
      %132 = arith.extsi %86 : i32 to i64
      %c2147483647_i64 = arith.constant 2147483647 : i64
      %133 = arith.xori %132, %c2147483647_i64 : i64
      %134 = arith.ori %131, %133 : i64
      %135 = math.absf %84 : f32
      %cst_12 = arith.constant 3.40282347E+38 : f32
      %136 = arith.cmpf ole, %135, %cst_12 : f32
      %cst_13 = arith.constant 0xFFF0000000000000 : f64
      %137 = arith.select %136, %122, %cst_13 : f64
      %138 = arith.select %136, %134, %c-9223372036854775808_i64 : i64
      %139:2 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %137, %arg9 = %138) -> (f64, i64) {
        %175:3 = scf.while (%arg10 = %arg8, %arg11 = %arg9, %arg12 = %c1) : (f64, i64, index) -> (f64, i64, index) {
          %c64 = arith.constant 64 : index
          %176 = arith.cmpi slt, %arg12, %c64 : index
          %c63 = arith.constant 63 : index
          %177 = arith.minsi %arg12, %c63 : index
          %178 = arith.muli %arg7, %c3 : index
          %179 = arith.addi %178, %30 : index
          %extracted_14 = tensor.extract %all_gather_3[%179, %177] : tensor<6x64xi64>
          %180 = arith.cmpi ne, %extracted_14, %c-9223372036854775808_i64 : i64
          %181 = arith.andi %176, %180 : i1
          scf.condition(%181) %arg10, %arg11, %arg12 : f64, i64, index
        } do {
        ^bb0(%arg10: f64, %arg11: i64, %arg12: index):
          %extracted_14 = tensor.extract %25[%30, %arg7, %arg12] : tensor<3x2x64xf64>
          %176 = arith.muli %arg7, %c3 : index
          %177 = arith.addi %176, %30 : index
          %extracted_15 = tensor.extract %all_gather_3[%177, %arg12] : tensor<6x64xi64>
          %178 = arith.cmpi sge, %extracted_15, %c-9187343239835811840_i64 : i64
          %c64 = arith.constant 64 : index
          %179 = arith.muli %arg7, %c64 : index
          %180 = arith.addi %179, %arg12 : index
          %extracted_16 = tensor.extract %26[%30, %180] : tensor<3x128xi64>
          %181 = arith.cmpi ne, %extracted_16, %c-9223372036854775808_i64 : i64
          %182 = arith.andi %178, %181 : i1
          %true_17 = arith.constant true
          %183 = arith.xori %35, %true_17 : i1
          %extracted_18 = tensor.extract %all_reduce_4[%30, %180, %c1] : tensor<3x128x2xi64>
          %184 = arith.cmpi slt, %extracted_18, %43 : i64
          %185 = arith.ori %183, %184 : i1
          %186 = arith.andi %182, %185 : i1
          %187 = arith.select %186, %extracted_14, %cst_13 : f64
          %188 = arith.select %186, %extracted_15, %c-9223372036854775808_i64 : i64
          %189 = arith.cmpf ogt, %arg10, %187 : f64
          %190 = arith.cmpf oeq, %arg10, %187 : f64
          %191 = arith.cmpi sgt, %arg11, %188 : i64
          %192 = arith.andi %190, %191 : i1
          %193 = arith.ori %189, %192 : i1
          %194 = arith.select %193, %arg10, %187 : f64
          %195 = arith.select %193, %arg11, %188 : i64
          %196 = arith.addi %arg12, %c1 : index
          scf.yield %194, %195, %196 : f64, i64, index
        }
        scf.yield %175#0, %175#1 : f64, i64
      }
      %true = arith.constant true
      %140 = arith.xori %31, %true : i1
      %141 = arith.ori %140, %32 : i1
      %142 = arith.extsi %extracted_5 : i32 to i64
      %143 = arith.shli %142, %c32_i64 : i64
      %144 = arith.bitcast %extracted_6 : f32 to i32
      %145 = arith.extsi %144 : i32 to i64
      %c4294967295_i64 = arith.constant 4294967295 : i64
      %146 = arith.andi %145, %c4294967295_i64 : i64
      %147 = arith.ori %143, %146 : i64
      %148 = tok.check %141, %147 {message = "'tok.sample' op: at position {high}, top_p is {float}, but must be 0 or more"} : (i1, i64) -> i1
      %149 = arith.andi %31, %148 : i1
      %c-9187343239835811841_i64 = arith.constant -9187343239835811841 : i64
      %150 = arith.maxsi %36, %c-9187343239835811841_i64 : i64
      %151 = arith.shrsi %150, %c32_i64 : i64
      %152 = arith.trunci %151 : i64 to i32
      %153 = arith.shrsi %152, %c31_i32 : i32
      %154 = arith.andi %153, %c2147483647_i32 : i32
      %155 = arith.xori %152, %154 : i32
      %156 = arith.bitcast %155 : i32 to f32
      %157 = arith.xori %149, %true : i1
      %158 = arith.ori %157, %136 : i1
      %159 = arith.bitcast %156 : f32 to i32
      %160 = arith.extsi %159 : i32 to i64
      %161 = arith.andi %160, %c4294967295_i64 : i64
      %162 = arith.ori %143, %161 : i64
      %163 = tok.check %158, %162 {message = "'tok.sample' op: at position {high}, the best logit is {float}"} : (i1, i64) -> i1
      %164 = arith.andi %149, %163 : i1
      %165 = arith.trunci %139#1 : i64 to i32
      %166 = arith.xori %165, %c2147483647_i32 : i32
      %167 = arith.select %164, %166, %c-1_i32 : i32
      %false = arith.constant false
      %168 = scf.for %arg7 = %c0 to %c2 step %c1 iter_args(%arg8 = %false) -> (i1) {
        %c63 = arith.constant 63 : index
        %extracted_14 = tensor.extract %25[%30, %arg7, %c63] : tensor<3x2x64xf64>
        %175 = arith.muli %arg7, %c3 : index
        %176 = arith.addi %175, %30 : index
        %extracted_15 = tensor.extract %all_gather_3[%176, %c63] : tensor<6x64xi64>
        %extracted_16 = tensor.extract %all_gather_3[%176, %c0] : tensor<6x64xi64>
        %177 = arith.cmpi ne, %extracted_15, %extracted_16 : i64
        %178 = arith.cmpi sge, %extracted_16, %c-9187343239835811840_i64 : i64
        %179 = arith.andi %177, %178 : i1
        %180 = arith.cmpi ne, %36, %c-9187343239835811840_i64 : i64
        %181 = arith.andi %179, %180 : i1
        %182 = arith.cmpf ogt, %extracted_14, %139#0 : f64
        %183 = arith.andi %181, %182 : i1
        %184 = arith.ori %arg8, %183 : i1
        scf.yield %184 : i1
      }
      %169 = arith.cmpi sge, %167, %c0_i32 : i32
      %170 = arith.andi %168, %169 : i1
      %171 = arith.xori %170, %true : i1
      %c63_i64 = arith.constant 63 : i64
      %172 = arith.ori %143, %c63_i64 : i64
      %173 = tok.check %171, %172 {message = "'tok.sample' op: at position {high}, a shard has more than {low} columns that could be drawn"} : (i1, i64) -> i1
      %174 = arith.select %173, %167, %c-1_i32 : i32
      linalg.yield %174 : i32
    } -> tensor<3xi32>
    return %2, %20, %21, %29 : tensor<3x7xf32>, tensor<3xi32>, tensor<3xi32>, tensor<3xi32>
  }
  func.func @experts(%arg0: tensor<2x3xf32> {tok.global_type = tensor<4x3xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg1: tensor<2x2xi32> {tok.global_type = tensor<4x2xi32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}) -> (tensor<2x2xf32> {tok.global_type = tensor<4x2xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<12xi32> {tok.global_type = tensor<24xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<2x2xi32> {tok.global_type = tensor<4x2xi32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<4xi32> {tok.global_type = tensor<8xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<3xi32> {tok.global_type = tensor<6xi32>, tok.sharding = #tok.sharding<@grid, [[0]]>}, tensor<2x3xf32> {tok.global_type = tensor<4x3xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<12x3xf32> {tok.global_type = tensor<24x3xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, tensor<2x2xf32> {tok.global_type = tensor<4x2xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}) attributes {tok.partitioned} {
    %0 = tok.route_weights %arg0, %arg1 {renormalize = false, scale = 2.500000e+00 : f64, score_type = f16, scoring = #tok.scoring<softmax>} : (tensor<2x3xf32>, tensor<2x2xi32>) -> tensor<2x2xf32>
    %proc_linear_idx = shard.process_multi_index on @grid axes = [0] : index
    %sources, %slots, %offsets, %counts = tok.dispatch_plan %arg1, %proc_linear_idx {align = 2 : i64, capacity = 4 : i64, num_experts = 3 : i64} : (tensor<2x2xi32>, index) -> (tensor<12xi32>, tensor<2x2xi32>, tensor<4xi32>, tensor<3xi32>)
    %all_gather = shard.all_gather %sources on @grid grid_axes = [0] gather_axis = 0 {tok.reason = "moves operand 1 of tok.embedding from [[0]] to [[]]"} : tensor<12xi32> -> tensor<24xi32>
    %c2 = arith.constant 2 : index
    %1 = arith.muli %proc_linear_idx, %c2 : index
    %2 = tok.embedding %arg0, %all_gather, %1 {pad_id = -1 : i64, vocab_size = 4 : i64} : (tensor<2x3xf32>, tensor<24xi32>, index) -> tensor<24x3xf32>
    %reduce_scatter = shard.reduce_scatter %2 on @grid grid_axes = [0] scatter_axis = 0 {tok.reason = "finishes the partial sum in result 0 of tok.embedding"} : tensor<24x3xf32> -> tensor<12x3xf32>
    %3 = tok.combine %reduce_scatter, %slots, %0, %proc_linear_idx : (tensor<12x3xf32>, tensor<2x2xi32>, tensor<2x2xf32>, index) -> tensor<2x3xf32>
    %grad_rows, %grad_weights = tok.combine_grad %3, %reduce_scatter, %slots, %0, %proc_linear_idx : (tensor<2x3xf32>, tensor<12x3xf32>, tensor<2x2xi32>, tensor<2x2xf32>, index) -> (tensor<12x3xf32>, tensor<2x2xf32>)
    return %0, %sources, %slots, %offsets, %counts, %3, %grad_rows, %grad_weights : tensor<2x2xf32>, tensor<12xi32>, tensor<2x2xi32>, tensor<4xi32>, tensor<3xi32>, tensor<2x3xf32>, tensor<12x3xf32>, tensor<2x2xf32>
  }
  func.func @others(%arg0: tensor<2x4xf32> {tok.global_type = tensor<4x4xf32>, tok.sharding = #tok.sharding<@grid, [[0], []]>}, %arg1: index) -> (tensor<4x2xf32> {tok.global_type = tensor<4x4xf32>, tok.sharding = #tok.sharding<@grid, [[], [0]]>}, tensor<2xi32> {tok.global_type = tensor<2xi32>, tok.sharding = #tok.sharding<@grid, [[]]>}, i1) attributes {tok.partitioned} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %0 = scf.for %arg2 = %c0 to %arg1 step %c1 iter_args(%arg3 = %arg0) -> (tensor<2x4xf32>) {
      %4 = arith.addf %arg3, %arg3 : tensor<2x4xf32>
      scf.yield %4 : tensor<2x4xf32>
    }
    %cst = arith.constant dense<[3, 4]> : tensor<2xi32>
    %1 = arith.cmpi sgt, %arg1, %c0 : index
    %2 = arith.index_cast %arg1 : index to i64
    %3 = tok.check %1, %2 {message = "{} steps are too few"} : (i1, i64) -> i1
    %all_to_all = shard.all_to_all %0 on @grid grid_axes = [0] split_axis = 1 concat_axis = 0 {tok.reason = "moves operand 0 of func.return from [[0], []] to [[], [0]]"} : tensor<2x4xf32> -> tensor<4x2xf32>
    return %all_to_all, %cst, %3 : tensor<4x2xf32>, tensor<2xi32>, i1
  }
}

