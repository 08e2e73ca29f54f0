// RUN: tokir-opt %s --tok-shard --tok-to-linalg --tok-strip-attributes \
// RUN:   | mlir-opt --convert-shard-to-mpi | FileCheck %s --implicit-check-not=tok.
// RUN: not tokir-opt %s --tok-strip-attributes 2>&1 | FileCheck %s --check-prefix=EARLY

// CHECK: @lookup(%arg0: tensor<25x8xf32> {host.name = "wte"}, %arg1: tensor<4xi32>)
// CHECK: mpi.allreduce
// EARLY: error: the function's shardings would be lost: run --tok-shard first
shard.grid @g(shape = 4)
func.func @lookup(%t: tensor<100x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>, host.name = "wte"},
                  %ids: tensor<4xi32> {tok.donate}) -> tensor<4x8xf32> {
  %0 = tok.embedding %t, %ids : (tensor<100x8xf32>, tensor<4xi32>) -> tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}
