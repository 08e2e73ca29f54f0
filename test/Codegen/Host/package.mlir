// RUN: tokir-opt %s --tok-package=cpu=x86-64-v3 | FileCheck %s --check-prefixes=CHECK,CPU
// RUN: tokir-opt %s --tok-package="cpu=x86-64-v3 chip=sm_90" | FileCheck %s --check-prefixes=CHECK,GPU

// Each structure of ProgramABI.h is a global. It is defined before those that point to it.

// What the earlier steps left for this one is gone.
// CHECK: module {
// CHECK-NEXT: llvm.func @run(%{{.*}}: !llvm.ptr) {
// CHECK-NOT: gpu.binary
// CPU: constant @[[CHIP:.*]]("x86-64-v3\00")
// GPU: constant @[[CHIP:.*]]("sm_90\00")
// CHECK-DAG: constant @[[ENTRY_NAME:.*]]("embed\00")
// CHECK-DAG: constant @[[ARGUMENT_NAME:.*]]("ids\00")

// The argument: its name, TokirTypeI32, and flags that let only a CPU's be unaligned.
// CHECK: constant @[[ARGUMENTS:.*]]() {{.*}} : !llvm.struct<(ptr, i64, i64, i64, ptr)>
// CHECK-DAG: %[[NAME:.*]] = llvm.mlir.addressof @[[ARGUMENT_NAME]] :
// CHECK-DAG: %[[TYPE:.*]] = llvm.mlir.constant(3 : i64)
// CPU-DAG: %[[FLAGS:.*]] = llvm.mlir.constant(4 : i64)
// GPU-DAG: %[[FLAGS:.*]] = llvm.mlir.constant(0 : i64)
// CHECK: llvm.insertvalue %[[NAME]], %{{.*}}[0]
// CHECK-NEXT: llvm.insertvalue %[[TYPE]], %{{.*}}[1]
// CHECK-NEXT: llvm.insertvalue %[[FLAGS]], %{{.*}}[2]

// The entry: its name, its function and its arguments.
// CHECK: constant @[[ENTRIES:.*]]() {{.*}} : !llvm.struct<(ptr, ptr, i64, ptr, i64, ptr, i64, ptr)>
// CHECK-DAG: %[[NAME:.*]] = llvm.mlir.addressof @[[ENTRY_NAME]] :
// CHECK-DAG: %[[FUNCTION:.*]] = llvm.mlir.addressof @run :
// CHECK-DAG: %[[LIST:.*]] = llvm.mlir.addressof @[[ARGUMENTS]] :
// CHECK: llvm.insertvalue %[[NAME]], %{{.*}}[0]
// CHECK-NEXT: llvm.insertvalue %[[FUNCTION]], %{{.*}}[1]
// CHECK: llvm.insertvalue %[[LIST]], %{{.*}}[5]

// The messages and the kernels' names are arrays of strings.
// CHECK: constant @[[TEXT:.*]]("bad id\00")
// CHECK-NEXT: constant @[[MESSAGES:.*]]() {{.*}} : !llvm.struct<(ptr)>
// CHECK-NEXT: llvm.mlir.addressof @[[TEXT]] :
// CHECK: constant @[[TEXT:.*]]("lookup\00")
// CHECK-NEXT: constant @[[KERNELS:.*]]() {{.*}} : !llvm.struct<(ptr)>
// CHECK-NEXT: llvm.mlir.addressof @[[TEXT]] :
// CHECK: constant @[[PTX:.*]]("the PTX\00")

// CHECK: llvm.mlir.global external constant @tokirProgramInfo()
// CHECK-DAG: %[[TO_CHIP:.*]] = llvm.mlir.addressof @[[CHIP]] :
// CHECK-DAG: %[[TO_ENTRIES:.*]] = llvm.mlir.addressof @[[ENTRIES]] :
// CHECK-DAG: %[[TO_MESSAGES:.*]] = llvm.mlir.addressof @[[MESSAGES]] :
// CHECK-DAG: %[[TO_KERNELS:.*]] = llvm.mlir.addressof @[[KERNELS]] :
// CHECK-DAG: %[[TO_PTX:.*]] = llvm.mlir.addressof @[[PTX]] :
// CPU-DAG: %[[TARGET:.*]] = llvm.mlir.constant(0 : i64)
// GPU-DAG: %[[TARGET:.*]] = llvm.mlir.constant(1 : i64)
// CHECK: llvm.insertvalue %[[TARGET]], %{{.*}}[1]
// CHECK: llvm.insertvalue %[[TO_CHIP]], %{{.*}}[2]
// CHECK: llvm.insertvalue %[[TO_ENTRIES]], %{{.*}}[5]
// CHECK: llvm.insertvalue %[[TO_MESSAGES]], %{{.*}}[7]
// CHECK: llvm.insertvalue %[[TO_KERNELS]], %{{.*}}[9]
// CHECK: llvm.insertvalue %[[TO_PTX]], %{{.*}}[10]
#ids = {name = "ids", type = tensor<?xi32>, axes = [array<i16>], donated = false}
module attributes {tokir.kernel_names = ["lookup"], tokir.messages = ["bad id"]} {
  llvm.func @run(%arguments: !llvm.ptr)
      attributes {tokir.entry = {name = "embed", grid = array<i64>, arguments = [#ids], results = []}} {
    llvm.return
  }
  gpu.binary @tokir.kernels [#gpu.object<#nvvm.target, assembly = "the PTX">]
}
