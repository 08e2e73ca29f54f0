// RUN: tokir-opt %s --split-input-file --verify-diagnostics --tok-inline-calls \
// RUN:   | FileCheck %s --implicit-check-not=@negate

// CHECK-LABEL: @main(
// CHECK-COUNT-2: arith.negf
func.func private @negate(%x: f32) -> f32 {
  %0 = arith.negf %x : f32
  return %0 : f32
}
func.func @main(%x: f32) -> f32 {
  %0 = call @negate(%x) : (f32) -> f32
  %1 = call @negate(%0) : (f32) -> f32
  return %1 : f32
}

// -----

func.func @main() {
  // expected-error @+1 {{is recursive: use a loop}}
  call @main() : () -> ()
  return
}

// -----

// CHECK: func.func private @external()
// CHECK: call @external()
func.func private @external()
func.func @main() {
  call @external() : () -> ()
  return
}

// -----

// expected-error @+1 {{must have one block: use scf to branch}}
func.func @main() {
  cf.br ^next
^next:
  return
}
