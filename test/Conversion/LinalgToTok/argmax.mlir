// DEFINE: %{test} = ogt
// DEFINE: %{first} = 0
// DEFINE: %{raise} = sed 's/TEST/%{test}/; s/FIRST/%{first}/' %s | tokir-opt --tok-raise
// RUN: %{raise} | FileCheck %s --check-prefix=RAISED

// The last of equal values wins.
// REDEFINE: %{test} = oge
// RUN: %{raise} | FileCheck %s --check-prefix=LEFT

// Whatever follows a NaN wins.
// REDEFINE: %{test} = ugt
// RUN: %{raise} | FileCheck %s --check-prefix=LEFT

// A row of -inf has no column.
// REDEFINE: %{test} = ogt
// REDEFINE: %{first} = -1
// RUN: %{raise} | FileCheck %s --check-prefix=LEFT

// RAISED: %[[NUMBERS:.*]] = linalg.generic {{.*}} ins(%arg0 :
// RAISED: %[[IS_NAN:.*]] = arith.cmpf uno, %in, %in
// RAISED: arith.select %[[IS_NAN]], %{{.*}}, %in
// RAISED: tok.topk %[[NUMBERS]] {k = 1 : i64}
// LEFT-NOT: tok.topk
// LEFT: "reduction"
// LEFT-NOT: tok.topk
func.func @argmax(%x: tensor<9xf32>) -> tensor<index> {
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %first = arith.constant dense<FIRST> : tensor<index>
  %0:2 = linalg.generic {
      indexing_maps = [affine_map<(j) -> (j)>, affine_map<(j) -> ()>, affine_map<(j) -> ()>],
      iterator_types = ["reduction"]}
      ins(%x : tensor<9xf32>) outs(%first, %lowest : tensor<index>, tensor<f32>) {
  ^bb0(%value: f32, %found: index, %best: f32):
    %column = linalg.index 0 : index
    %wins = arith.cmpf TEST, %value, %best : f32
    %new_found = arith.select %wins, %column, %found : index
    %new_best = arith.select %wins, %value, %best : f32
    linalg.yield %new_found, %new_best : index, f32
  } -> (tensor<index>, tensor<f32>)
  return %0#0 : tensor<index>
}
