// RUN: tokir-opt %s --tok-lower-to-cpu="cpu=x86-64-v3 entries=ours" | FileCheck %s
// RUN: not tokir-opt %s --tok-lower-to-cpu="cpu=x86-64-v3 entries=other" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=MISSING

// CHECK: llvm.func internal @tokir.entry.ours(
// CHECK: func.func @theirs(%[[X:.*]]: f32)
// CHECK-NEXT: math.exp %[[X]]
// MISSING: error: there is no public function 'other'
func.func @theirs(%x: f32) -> f32 {
  %0 = math.exp %x : f32
  return %0 : f32
}

func.func @ours(%x: f32) -> f32 {
  %0 = call @theirs(%x) : (f32) -> f32
  return %0 : f32
}
