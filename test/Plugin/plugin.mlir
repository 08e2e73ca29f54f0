// The stock mlir-opt with the plugin does what tokir-opt does.
// DEFINE: %{opt} = mlir-opt --load-dialect-plugin=%tokir_lib_dir/TokirPlugin.so

// RUN: not mlir-opt %s 2>&1 | FileCheck %s --check-prefix=STOCK
// STOCK: unregistered dialect

// RUN: %{opt} %s --pass-pipeline='builtin.module(tok-shard,tok-to-linalg)' \
// RUN:   | FileCheck %s
// CHECK: tok.partitioned
// CHECK: linalg.generic
// CHECK: shard.all_reduce

// RUN: %{opt} --load-pass-plugin=%tokir_lib_dir/TokirPlugin.so %s -o %t.plugin \
// RUN:   --pass-pipeline='builtin.module(tok-lower-to-cpu)'
// RUN: tokir-opt %s --tok-lower-to-cpu | diff - %t.plugin

// RUN: %{opt} %s -o %t.plugin \
// RUN:   --pass-pipeline='builtin.module(tok-lower-to-nvvm{chip=sm_90 emit=ptx})'
// RUN: tokir-opt %s --tok-lower-to-nvvm='chip=sm_90 emit=ptx' | diff - %t.plugin

shard.grid @grid(shape = 2)

func.func @main(
    %table: tensor<5x4xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>},
    %ids: tensor<?xi32>)
    -> (tensor<?x4xf32> {tok.sharding = #tok.sharding<@grid, [[], []]>}) {
  %rows = tok.embedding %table, %ids
      : (tensor<5x4xf32>, tensor<?xi32>) -> tensor<?x4xf32>
  return %rows : tensor<?x4xf32>
}
