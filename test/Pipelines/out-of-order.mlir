// A step that comes too early says what it needs, or leaves the program alone.
// RUN: not tokir-opt %s --tok-declare-entries --tok-host-to-llvm 2>&1 | FileCheck %s --check-prefix=HOST
// RUN: tokir-opt %s --tok-guard | FileCheck %s --check-prefix=GUARD

// HOST: error: 'arith.remsi' op needs --tok-bufferize first
// GUARD: arith.remsi %arg0, %arg1
func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %0 = arith.remsi %x, %y : tensor<?xi32>
  return %0 : tensor<?xi32>
}
