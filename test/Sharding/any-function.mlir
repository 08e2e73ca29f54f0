// RUN: tokir-opt %s --split-input-file --tok-shard --verify-diagnostics \
// RUN:   --allow-unregistered-dialect | FileCheck %s

// Each module has a grid of its own, under the same name.
// CHECK: module @two
// CHECK: ml_program.func @lookup(%arg0: tensor<50x8xf32>
// CHECK: %[[SUM:.*]] = shard.all_reduce
// CHECK: ml_program.return %[[SUM]]
// CHECK: module @four
// CHECK: func.func @same(%arg0: tensor<25x8xf32>
module @two {
  "host.initializer"() ({ "host.done"() : () -> () }) : () -> ()
  shard.grid @g(shape = 2)
  ml_program.func @lookup(%t: tensor<100x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>},
                          %ids: tensor<4xi32>) -> tensor<4x8xf32> {
    %0 = tok.embedding %t, %ids : (tensor<100x8xf32>, tensor<4xi32>) -> tensor<4x8xf32>
    ml_program.return %0 : tensor<4x8xf32>
  }
  module @four {
    shard.grid @g(shape = 4)
    func.func @same(%t: tensor<100x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>})
        -> tensor<100x8xf32> {
      return %t : tensor<100x8xf32>
    }
  }
}

// -----

shard.grid @g(shape = 2)
%x = arith.constant dense<1.0> : tensor<4xf32>
%s = shard.sharding @g split_axes = [[0]] : !shard.sharding
// expected-error @+1 {{a sharding is supported only in a function of a module}}
%y = shard.shard %x to %s : tensor<4xf32>

// -----

shard.grid @g(shape = 2)
func.func @misplaced(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-warning @+1 {{'tok.sharding' means nothing on an op}}
  %0 = math.exp %x {tok.sharding = #tok.sharding<@g, [[0]]>} : tensor<4xf32>
  return %0 : tensor<4xf32>
}
