#map = affine_map<(d0) -> (d0)>
#map1 = affine_map<(d0, d1) -> (d0, d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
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
    %8 = tok.codebook_sum %arg0, %arg2, %6 {codebook_offsets = array<i64: 0, 5>, pad_id = -2 : i64, vocab_size = 10 : i64} : (tensor<6x4xf32>, tensor<3x2xi64>, index) -> tensor<3x4xf32>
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
    %18 = tok.codebook_sum_grad %all_reduce_1, %arg2 {codebook_offsets = array<i64: 0, 5>, pad_id = -2 : i64, padding_idx = 1 : i64, scale_grad_by_freq = true, vocab_size = 10 : i64} : (tensor<3x4xf32>, tensor<3x2xi64>) -> tensor<11x4xf32>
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
    %4 = linalg.generic {indexing_maps = [#map1], iterator_types = ["parallel", "parallel"]} outs(%3 : tensor<2x2xi64>) {
    ^bb0(%out: i64):
      %18 = linalg.index 0 : index
      %19 = linalg.index 1 : index
      %extracted = tensor.extract %values[%18, %19] : tensor<2x2xf32>
      %extracted_3 = tensor.extract %indices[%18, %19] : tensor<2x2xi32>
      %20 = arith.bitcast %extracted : f32 to i32
      %21 = arith.extsi %20 : i32 to i64
      %c32_i64 = arith.constant 32 : i64
      %22 = arith.shli %21, %c32_i64 : i64
      %23 = arith.extsi %extracted_3 : i32 to i64
      %c4294967295_i64 = arith.constant 4294967295 : i64
      %24 = arith.andi %23, %c4294967295_i64 : i64
      %25 = arith.ori %22, %24 : i64
      linalg.yield %25 : i64
    } -> tensor<2x2xi64>
    %all_gather = shard.all_gather %4 on @grid grid_axes = [1] gather_axis = 1 {tok.reason = "merges each shard's best columns in tok.topk"} : tensor<2x2xi64> -> tensor<2x4xi64>
    %5 = tensor.empty() : tensor<2x4xf32>
    %6 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%all_gather : tensor<2x4xi64>) outs(%5 : tensor<2x4xf32>) {
    ^bb0(%in: i64, %out: f32):
      %c32_i64 = arith.constant 32 : i64
      %18 = arith.shrsi %in, %c32_i64 : i64
      %19 = arith.trunci %18 : i64 to i32
      %20 = arith.bitcast %19 : i32 to f32
      linalg.yield %20 : f32
    } -> tensor<2x4xf32>
    %values_0, %indices_1 = tok.topk %6 {k = 2 : i64} : (tensor<2x4xf32>) -> (tensor<2x2xf32>, tensor<2x2xi32>)
    %7 = tensor.empty() : tensor<2x2xi32>
    %8 = linalg.generic {indexing_maps = [#map1, #map1], iterator_types = ["parallel", "parallel"]} ins(%indices_1 : tensor<2x2xi32>) outs(%7 : tensor<2x2xi32>) {
    ^bb0(%in: i32, %out: i32):
      %18 = linalg.index 0 : index
      %19 = arith.index_cast %in : i32 to index
      %extracted = tensor.extract %all_gather[%18, %19] : tensor<2x4xi64>
      %20 = arith.trunci %extracted : i64 to i32
      linalg.yield %20 : i32
    } -> tensor<2x2xi32>
    %9 = tensor.empty() : tensor<2xi64>
    %10 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%arg2 : tensor<2xi64>) outs(%9 : tensor<2xi64>) {
    ^bb0(%in: i64, %out: i64):
      %18 = linalg.index 0 : index
      %c2 = arith.constant 2 : index
      %proc_linear_idx_3 = shard.process_multi_index on @grid axes = [0] : index
      %19 = arith.muli %proc_linear_idx_3, %c2 : index
      %c3 = arith.constant 3 : index
      %20 = arith.subi %c3, %19 : index
      %21 = arith.cmpi slt, %18, %20 : index
      %c-1_i64 = arith.constant -1 : i64
      %22 = arith.select %21, %in, %c-1_i64 : i64
      linalg.yield %22 : i64
    } -> tensor<2xi64>
    %loss, %logsumexp, %remainder = tok.cross_entropy %arg0, %10, %0 {ignore_index = -1 : i64, label_smoothing = 2.500000e-01 : f64, vocab_size = 11 : i64} : (tensor<2x7xf32>, tensor<2xi64>, index) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>)
    %11 = tensor.empty() : tensor<2x3xf32>
    %12 = linalg.generic {indexing_maps = [#map2, #map2, #map2, #map1], iterator_types = ["parallel", "parallel"]} ins(%loss, %logsumexp, %remainder : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) outs(%11 : tensor<2x3xf32>) {
    ^bb0(%in: f32, %in_3: f32, %in_4: f32, %out: f32):
      %18 = linalg.index 1 : index
      %c0_5 = arith.constant 0 : index
      %19 = arith.cmpi eq, %18, %c0_5 : index
      %c1 = arith.constant 1 : index
      %20 = arith.cmpi eq, %18, %c1 : index
      %21 = arith.select %20, %in_3, %in_4 : f32
      %22 = arith.select %19, %in, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2x3xf32>
    %all_gather_2 = shard.all_gather %12 on @grid grid_axes = [1] gather_axis = 1 {tok.reason = "merges each shard's loss in tok.cross_entropy"} : tensor<2x3xf32> -> tensor<2x6xf32>
    %c11 = arith.constant 11 : index
    %13 = arith.subi %c11, %0 : index
    %c0 = arith.constant 0 : index
    %14 = tensor.empty() : tensor<2xf32>
    %15 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%10 : tensor<2xi64>) outs(%14 : tensor<2xf32>) {
    ^bb0(%in: i64, %out: f32):
      %18 = linalg.index 0 : index
      %cst = arith.constant -3.40282347E+38 : f32
      %c2 = arith.constant 2 : index
      %c1 = arith.constant 1 : index
      %19 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst) -> (f32) {
        %c3 = arith.constant 3 : index
        %23 = arith.muli %arg3, %c3 : index
        %24 = arith.addi %23, %c1 : index
        %extracted = tensor.extract %all_gather_2[%18, %24] : tensor<2x6xf32>
        %25 = arith.maximumf %arg4, %extracted : f32
        scf.yield %25 : f32
      }
      %cst_3 = arith.constant 0.000000e+00 : f32
      %20 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_3) -> (f32) {
        %c3 = arith.constant 3 : index
        %23 = arith.muli %arg3, %c3 : index
        %24 = arith.addi %23, %c1 : index
        %extracted = tensor.extract %all_gather_2[%18, %24] : tensor<2x6xf32>
        %25 = arith.subf %extracted, %19 : f32
        %26 = arith.addi %23, %c2 : index
        %extracted_4 = tensor.extract %all_gather_2[%18, %26] : tensor<2x6xf32>
        %27 = arith.addf %25, %extracted_4 : f32
        %28 = math.exp %27 : f32
        %29 = arith.addf %arg4, %28 : f32
        scf.yield %29 : f32
      }
      %21 = math.log %20 : f32
      %22 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_3) -> (f32) {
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
        %cst_4 = arith.constant 0.0227272734 : f32
        %38 = arith.index_cast %26 : index to i64
        %39 = arith.sitofp %38 : i64 to f32
        %40 = arith.mulf %39, %cst_4 : f32
        %41 = arith.select %34, %40, %cst_3 : f32
        %cst_5 = arith.constant 7.500000e-01 : f32
        %42 = arith.addf %41, %cst_5 : f32
        %43 = arith.select %37, %42, %41 : f32
        %c3 = arith.constant 3 : index
        %44 = arith.muli %arg3, %c3 : index
        %45 = arith.addi %44, %c1 : index
        %extracted = tensor.extract %all_gather_2[%18, %45] : tensor<2x6xf32>
        %46 = arith.subf %extracted, %19 : f32
        %47 = arith.addi %44, %c2 : index
        %extracted_6 = tensor.extract %all_gather_2[%18, %47] : tensor<2x6xf32>
        %48 = arith.addf %46, %extracted_6 : f32
        %cst_7 = arith.constant 0xFF800000 : f32
        %49 = arith.cmpf oeq, %48, %cst_7 : f32
        %50 = arith.subf %21, %48 : f32
        %cst_8 = arith.constant 0x7F800000 : f32
        %51 = arith.select %49, %cst_8, %50 : f32
        %52 = arith.cmpf ogt, %43, %cst_3 : f32
        %extracted_9 = tensor.extract %all_gather_2[%18, %44] : tensor<2x6xf32>
        %53 = arith.mulf %43, %51 : f32
        %54 = arith.addf %extracted_9, %53 : f32
        %55 = arith.select %52, %54, %cst_3 : f32
        %56 = arith.addf %arg4, %55 : f32
        scf.yield %56 : f32
      }
      linalg.yield %22 : f32
    } -> tensor<2xf32>
    %16 = linalg.generic {indexing_maps = [#map, #map], iterator_types = ["parallel"]} ins(%10 : tensor<2xi64>) outs(%14 : tensor<2xf32>) {
    ^bb0(%in: i64, %out: f32):
      %18 = linalg.index 0 : index
      %cst = arith.constant -3.40282347E+38 : f32
      %c2 = arith.constant 2 : index
      %c1 = arith.constant 1 : index
      %19 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst) -> (f32) {
        %c3 = arith.constant 3 : index
        %23 = arith.muli %arg3, %c3 : index
        %24 = arith.addi %23, %c1 : index
        %extracted = tensor.extract %all_gather_2[%18, %24] : tensor<2x6xf32>
        %25 = arith.maximumf %arg4, %extracted : f32
        scf.yield %25 : f32
      }
      %cst_3 = arith.constant 0.000000e+00 : f32
      %20 = scf.for %arg3 = %c0 to %c2 step %c1 iter_args(%arg4 = %cst_3) -> (f32) {
        %c3 = arith.constant 3 : index
        %23 = arith.muli %arg3, %c3 : index
        %24 = arith.addi %23, %c1 : index
        %extracted = tensor.extract %all_gather_2[%18, %24] : tensor<2x6xf32>
        %25 = arith.subf %extracted, %19 : f32
        %26 = arith.addi %23, %c2 : index
        %extracted_4 = tensor.extract %all_gather_2[%18, %26] : tensor<2x6xf32>
        %27 = arith.addf %25, %extracted_4 : f32
        %28 = math.exp %27 : f32
        %29 = arith.addf %arg4, %28 : f32
        scf.yield %29 : f32
      }
      %21 = math.log %20 : f32
      %22 = arith.addf %19, %21 : f32
      linalg.yield %22 : f32
    } -> tensor<2xf32>
    %17 = tok.cross_entropy_grad %15, %arg0, %10, %16, %0 {ignore_index = -1 : i64, label_smoothing = 2.500000e-01 : f64, vocab_size = 11 : i64} : (tensor<2xf32>, tensor<2x7xf32>, tensor<2xi64>, tensor<2xf32>, index) -> tensor<2x7xf32>
    return %1, %2, %values_0, %8, %15, %17 : tensor<2x7xf32>, tensor<2x7xf32>, tensor<2x2xf32>, tensor<2x2xi32>, tensor<2xf32>, tensor<2x7xf32>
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

