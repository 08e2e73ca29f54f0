// RUN: rm -rf %t
// RUN: tokir-opt %s --tok-save-stage="folder=%t/new name=before.mlir" --cse \
// RUN:   --tok-save-stage=folder=%t/new | FileCheck %s --check-prefix=AFTER
// RUN: FileCheck %s --check-prefix=BEFORE < %t/new/before.mlir
// RUN: tokir-opt %t/new/stage.mlir | FileCheck %s --check-prefix=AFTER

// RUN: not tokir-opt %s --tok-save-stage=folder=%t/new/stage.mlir/below 2>&1 \
// RUN:   | FileCheck %s --check-prefix=NO-FOLDER
// NO-FOLDER: error: cannot write the stages to '{{.*}}below'

// Each file has the module as it was at that point, and can be read back.
// BEFORE: @main(%[[X:.*]]: f32)
// BEFORE-NEXT: %[[FIRST:.*]] = math.exp %[[X]] :
// BEFORE-NEXT: %[[SECOND:.*]] = math.exp %[[X]] :
// BEFORE-NEXT: return %[[FIRST]], %[[SECOND]] :
// AFTER: @main(%[[X:.*]]: f32)
// AFTER-NEXT: %[[BOTH:.*]] = math.exp %[[X]] :
// AFTER-NEXT: return %[[BOTH]], %[[BOTH]] :
func.func @main(%x: f32) -> (f32, f32) {
  %0 = math.exp %x : f32
  %1 = math.exp %x : f32
  return %0, %1 : f32, f32
}
