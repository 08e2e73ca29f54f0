// RUN: tokir-opt %s --tok-shard --tok-report | FileCheck %s
// The table is a comment, so the output still parses.
// RUN: tokir-opt %s --tok-shard --tok-report | tokir-opt -o /dev/null
// RUN: tokir-opt %s --tok-shard --tok-report --emit-bytecode 2> %t | tokir-opt -o /dev/null
// RUN: FileCheck %s --input-file=%t
// RUN: tokir-opt %s --tok-shard --tok-report --emit-bytecode -o /dev/null | FileCheck %s

shard.grid @g(shape = 2x4)

// CHECK: // @decode: 2 collectives
// CHECK-NEXT: // kind axes bytes location reason
func.func @decode(%table: tensor<100x16xbf16> {tok.sharding = #tok.sharding<@g, [[1], []]>},
                  %ids: tensor<?xi32>,
                  %logits: tensor<3x800xf32> {tok.sharding = #tok.sharding<@g, [[], [0, 1]]>})
    -> (tensor<?x16xbf16>, tensor<3x2xi32>) {
  // CHECK-NEXT: // all_reduce [1] 32 x ? {{.*}}report.mlir:[[@LINE+1]]:8 finishes the partial sum in result 0 of tok.embedding
  %0 = tok.embedding %table, %ids : (tensor<100x16xbf16>, tensor<?xi32>) -> tensor<?x16xbf16>
  // CHECK-NEXT: // all_gather [0, 1] 384 {{.*}}report.mlir:[[@LINE+1]]:10 merges each shard's best columns in tok.topk
  %1:2 = tok.topk %logits {k = 2} : (tensor<3x800xf32>) -> (tensor<3x2xf32>, tensor<3x2xi32>)
  // CHECK-NEXT: // total: 384 + 32 x ? bytes
  return %0, %1#1 : tensor<?x16xbf16>, tensor<3x2xi32>
}

// CHECK: // @move: 1 collective{{$}}
// CHECK: // all_to_all [0] 128 {{.*}} moves operand 0 of func.return from {{\[}}[0], []] to {{\[}}[], [0]]
func.func @move(%x: tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[0], []]>})
    -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@g, [[], [0]]>}) {
  return %x : tensor<8x8xf32>
}

// CHECK: // @by_hand: 1 collective
// CHECK: // all_reduce [0] 32 layer0.mlp at model.py:3:4 written in the source
func.func @by_hand(%x: tensor<8xf32>) -> tensor<8xf32> attributes {tok.partitioned} {
  %0 = shard.all_reduce %x on @g grid_axes = [0] : tensor<8xf32> -> tensor<8xf32>
      loc("layer0.mlp"("model.py":3:4))
  return %0 : tensor<8xf32>
}

// CHECK: // @silent: 0 collectives
// CHECK-NOT: kind
func.func @silent() {
  return
}
