// Adds `left * transpose(right)` to `sums`. Nothing here says which lane holds
// which element: MLIR's lowering decides that.

#product = {
  indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>,
                   affine_map<(m, n, k) -> (m, n)>],
  iterator_types = ["parallel", "parallel", "reduction"]
}

gpu.module @kernels {
  gpu.func @contract(%left: memref<16xDEPTHxf16>, %right: memref<8xDEPTHxf16>,
                     %sums: memref<16x8xf32>) kernel {
    %0 = arith.constant 0 : index
    %half = arith.constant 0.0 : f16
    %float = arith.constant 0.0 : f32
    %a = vector.transfer_read %left[%0, %0], %half {in_bounds = [true, true]}
        : memref<16xDEPTHxf16>, vector<16xDEPTHxf16>
    %b = vector.transfer_read %right[%0, %0], %half {in_bounds = [true, true]}
        : memref<8xDEPTHxf16>, vector<8xDEPTHxf16>
    %c = vector.transfer_read %sums[%0, %0], %float {in_bounds = [true, true]}
        : memref<16x8xf32>, vector<16x8xf32>
    %d = vector.contract #product %a, %b, %c
        : vector<16xDEPTHxf16>, vector<8xDEPTHxf16> into vector<16x8xf32>
    vector.transfer_write %d, %sums[%0, %0] {in_bounds = [true, true]}
        : vector<16x8xf32>, memref<16x8xf32>
    gpu.return
  }
}
