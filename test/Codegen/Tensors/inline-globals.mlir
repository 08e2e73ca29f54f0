// RUN: tokir-opt %s --tok-inline-globals --mlir-print-debuginfo --mlir-print-local-scope \
// RUN:   | FileCheck %s --implicit-check-not=ml_program --implicit-check-not=memref.global

// CHECK: @main(%arg0: tensor<2xf32> {tok.sharding = #tok.sharding<@g, {{\[}}[0]]>} loc("outside"
// CHECK: %[[INSIDE:.*]] = arith.constant dense<[1.000000e+00, 2.000000e+00]>
// CHECK: return %[[INSIDE]], %arg0, %arg0
shard.grid @g(shape = 2)
memref.global "private" @unused : memref<i32> = dense<0>
ml_program.global private @inside(dense<[1.0, 2.0]> : tensor<2xf32>) : tensor<2xf32>
ml_program.global private @outside(#ml_program.extern : tensor<2xf32>) : tensor<2xf32>
    {tok.sharding = #tok.sharding<@g, [[0]]>}

func.func @main() -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %0 = ml_program.global_load_const @inside : tensor<2xf32>
  %1 = ml_program.global_load_const @outside : tensor<2xf32>
  %2 = ml_program.global_load @outside : tensor<2xf32>
  return %0, %1, %2 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}
