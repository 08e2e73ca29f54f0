// RUN: tokir-opt %s --split-input-file --tok-host-to-llvm --canonicalize --cse | FileCheck %s

// A task's captures go into a closure, from which a thunk takes them in the same order.
// CHECK-LABEL: llvm.func internal @task.thunk(
// CHECK-SAME: %[[BEGIN:.*]]: i64, %[[END:.*]]: i64, %[[CLOSURE:.*]]: !llvm.ptr)
// CHECK-NEXT: %[[FIELD:.*]] = llvm.getelementptr %[[CLOSURE]][0, 0]
// CHECK-NEXT: %[[A:.*]] = llvm.load %[[FIELD]] :
// CHECK-NEXT: %[[FIELD:.*]] = llvm.getelementptr %[[CLOSURE]][0, 1]
// CHECK-NEXT: %[[B:.*]] = llvm.load %[[FIELD]] :
// CHECK-NEXT: llvm.call @task(%[[BEGIN]], %[[END]], %[[A]], %[[B]])
// CHECK-LABEL: llvm.func internal @run_tasks(
// CHECK-SAME: %[[COUNT:.*]]: i64, %[[A:.*]]: f32, %[[B:.*]]: f32)
// CHECK-DAG: %[[THUNK:.*]] = llvm.mlir.addressof @task.thunk
// CHECK-DAG: %[[CLOSURE:.*]] = llvm.alloca
// CHECK: %[[FIELD:.*]] = llvm.getelementptr %[[CLOSURE]][0, 0]
// CHECK-NEXT: llvm.store %[[A]], %[[FIELD]] :
// CHECK-NEXT: %[[FIELD:.*]] = llvm.getelementptr %[[CLOSURE]][0, 1]
// CHECK-NEXT: llvm.store %[[B]], %[[FIELD]] :
// CHECK-NEXT: llvm.call @tokirRtParallelFor(%[[THUNK]], %[[CLOSURE]], %[[COUNT]])
func.func private @task(%begin: index, %end: index, %a: f32, %b: f32) attributes {tokir.tasks} {
  return
}
func.func @run_tasks(%count: index, %a: f32, %b: f32) {
  %c0 = arith.constant 0 : index
  call @task(%c0, %count, %a, %b) : (index, index, f32, f32) -> ()
  return
}

// -----

// A failed assertion gives the runtime the number of its message.
// CHECK: tokir.messages = ["model.mlir:7:3: too short"]
// CHECK: llvm.func internal @assertion(%[[HOLDS:.*]]: i1)
// CHECK-DAG: %[[MESSAGE:.*]] = llvm.mlir.constant(0 : i64)
// CHECK-DAG: %[[TRUE:.*]] = llvm.mlir.constant(true)
// CHECK: %[[FAILS:.*]] = llvm.xor %[[HOLDS]], %[[TRUE]] :
// CHECK-NEXT: llvm.cond_br %[[FAILS]], ^[[REPORT:.*]], ^
// CHECK-NEXT: ^[[REPORT]]:
// CHECK-NEXT: llvm.call @tokirRtFail(%[[MESSAGE]])
func.func @assertion(%holds: i1) {
  cf.assert %holds, "too short" loc("model.mlir":7:3)
  return
}

// -----

// A launch passes the kernel's number, the grid and the block, and the addresses of
// the parameters.
// CHECK: tokir.kernel_names = ["kernel"]
// CHECK: llvm.func internal @launch(%[[BLOCKS:.*]]: i64, %[[THREADS:.*]]: i64, %[[X:.*]]: f32)
// CHECK: %[[KERNEL:.*]] = llvm.mlir.constant(0 : i64)
// CHECK: llvm.store %[[X]], %[[SLOT:.*]] : f32
// CHECK-DAG: llvm.store %[[SLOT]], %[[PARAMETERS:.*]] : !llvm.ptr,
// CHECK-DAG: llvm.store %[[BLOCKS]], %[[DIMS:.*]] : i64
// CHECK-DAG: %[[FOURTH:.*]] = llvm.getelementptr %[[DIMS]][3]
// CHECK-DAG: llvm.store %[[THREADS]], %[[FOURTH]] :
// CHECK: llvm.call @tokirRtLaunch(%[[KERNEL]], %[[DIMS]], %[[PARAMETERS]])
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @kernel(%x: f32) kernel {
      gpu.return
    }
  }
  func.func @launch(%blocks: index, %threads: index, %x: f32) {
    %one = arith.constant 1 : index
    gpu.launch_func @kernels::@kernel blocks in (%blocks, %one, %one) threads in (%threads, %one, %one)
        args(%x : f32)
    return
  }
}
