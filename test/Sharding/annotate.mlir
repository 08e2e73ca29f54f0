// RUN: tokir-opt %s --tok-annotate='grid=2x4 args=1:[[0]],layer*.w:[[],[1]],%layer1.w:[[1,0]],bias:[[1]] results=0:[[0],[1]]' \
// RUN:   | FileCheck %s
// CHECK: shard.grid @grid(shape = 2x4)
// CHECK: @main(%arg0: i32,
// CHECK-SAME: %arg1: tensor<8x8xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[0], []]>},
// CHECK-SAME: %arg2: tensor<8x8xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[], [1]]>},
// CHECK-SAME: %arg3: tensor<8x8xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[1, 0], []]>},
// CHECK-SAME: %arg4: tensor<8xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[1]]>})
// CHECK-SAME: -> (tensor<8x8xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[0], [1]]>})

// RUN: tokir-opt %s --tok-annotate='grid=2 args=x:[[0]]' \
// RUN:   --tok-annotate='grid=2 args=0:[[0]] function=helper' | FileCheck %s --check-prefix=TWO
// TWO: shard.grid @grid(shape = 2)
// TWO-NOT: shard.grid
// TWO: @helper(tensor<8xf32> {tok.sharding = #tok.sharding<@grid, {{\[}}[0]]>})

// DEFINE: %{refuses} = 2>&1 | FileCheck %s --check-prefix=ERROR
// ERROR: error: {{.*}}[[WHY]]
// RUN: not tokir-opt %s --tok-annotate='args=x:[[0]]' %{refuses} -DWHY="expected the grid's shape"
// RUN: not tokir-opt %s --tok-annotate='grid=2x0' %{refuses} -DWHY="but got 'grid=2x0'"
// RUN: not tokir-opt %s --tok-annotate='grid=2 function=f' %{refuses} -DWHY="one function named 'f'"
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=5:[[0]]' %{refuses} -DWHY='a position below 5'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=y:[[0]]' %{refuses} -DWHY='names n, x, layer0.w'
// RUN: not tokir-opt --tok-annotate='grid=2 args=x:[[0]]' < %s %{refuses} -DWHY='one of the names bias'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=x' %{refuses} -DWHY='axes of each dimension'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=x:[0]' %{refuses} -DWHY='axes of each dimension'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=x:[[65536]]' %{refuses} -DWHY='no axis 65536'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=x:[[0],[0]]' %{refuses} -DWHY='axis 0'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=x:[[],[],[0]]' %{refuses} -DWHY='has rank 3'
// RUN: not tokir-opt %s --tok-annotate='grid=2 args=n:[]' %{refuses} -DWHY='only a ranked tensor'

func.func @main(%n: i32, %x: tensor<8x8xf32>, %layer0.w: tensor<8x8xf32>, %layer1.w: tensor<8x8xf32>,
                %b: tensor<8xf32> loc("bias")) -> tensor<8x8xf32> {
  return %x : tensor<8x8xf32>
}

func.func private @helper(tensor<8xf32>)
