// A step that comes too early says what it needs.
// RUN: not tokir-opt %s --tok-declare-entries --tok-host-to-llvm 2>&1 | FileCheck %s
// RUN: not tokir-opt %s --tok-expand-math 2>&1 | FileCheck %s
// RUN: not tokir-opt %s --tok-guard --tok-bufferize --tok-linalg-to-parallel --tok-map-to-tasks=cpu=x86-64-v3 \
// RUN:   --tok-lower-checks --tok-outline-tasks --tok-host-to-llvm 2>&1 | FileCheck %s --check-prefix=UNDECLARED

// One that comes again does no harm.
// RUN: tokir-opt %s --tok-lower-to-cpu=cpu=x86-64-v3 --tok-host-to-llvm | FileCheck %s --check-prefix=AGAIN
// AGAIN: llvm.func internal @tokir.task0.thunk

// UNDECLARED: error: a function that may fail needs --tok-declare-entries first
// CHECK: error: 'arith.remsi' op needs --tok-bufferize first
func.func @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
  %0 = arith.remsi %x, %y : tensor<?xi32>
  return %0 : tensor<?xi32>
}
