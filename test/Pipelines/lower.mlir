// RUN: tokir-opt %s --tok-lower-to-cpu=cpu=haswell | FileCheck %s --check-prefix=CPU --implicit-check-not=abort
// RUN: tokir-opt %s --tok-lower-to-cpu="cpu=haswell checks=false" | FileCheck %s --check-prefix=UNCHECKED
// RUN: tokir-opt %s --tok-lower-to-gpu | FileCheck %s --check-prefix=GPU
// RUN: tokir-opt %s --tok-lower-to-nvvm="chip=sm_90 emit=nvvm" | FileCheck %s --check-prefix=NVVM
// RUN: tokir-opt %s --tok-lower-to-nvvm="chip=sm_90 emit=ptx" | FileCheck %s --check-prefix=PTX
// RUN: tokir-opt %s --tok-lower-to-cpu=cpu=haswell --tok-package=cpu=haswell | FileCheck %s --check-prefix=PACKAGE

// A partitioned program is not split again.
// RUN: tokir-opt %s --tok-shard | tokir-opt --tok-lower-to-gpu | FileCheck %s --check-prefix=GPU

// RUN: not tokir-opt %s --tok-lower-to-cpu=cpu=abacus 2>&1 | FileCheck %s --check-prefix=BAD-NAME
// RUN: not tokir-opt %s --tok-lower-to-nvvm=chip=abacus 2>&1 | FileCheck %s --check-prefix=BAD-NAME
// BAD-NAME: error: {{.*}}'abacus'

// The lookup is a function for the threads, and its sum a call of the runtime.
// CPU-DAG: llvm.func {{.*}}@tokir.entry.embed(
// CPU-DAG: llvm.call @tokirRtParallelFor(
// CPU-DAG: llvm.call @tokirRtAllReduce(
// CPU-DAG: llvm.load {{.*}} -> vector<8xf32>
// CPU-DAG: llvm.atomicrmw
// UNCHECKED-NOT: llvm.atomicrmw

// GPU-LABEL: func.func @tokir.entry.embed(
// GPU: gpu.launch_func @[[KERNELS:.*]]::@[[NAME:embedding[a-z_0-9]*]]
// GPU-NOT: gpu.launch_func
// GPU: llvm.call @tokirRtAllReduce(
// GPU-NOT: tokirRtAllReduce(
// GPU: gpu.module @[[KERNELS]]
// GPU: gpu.func @[[NAME]](
// GPU: vector.store {{.*}} vector<4xf32>

// NVVM: llvm.call @tokirRtLaunch
// NVVM: gpu.module {{.*}}#nvvm.target<{{.*}}chip = "sm_90"
// NVVM: nvvm.read.ptx.sreg.tid.x

// PTX: gpu.binary {{.*}}.target sm_90{{.*}}ld.global.nc.v4.b32{{.*}}st.global.v4.b32

// PACKAGE-DAG: llvm.mlir.global {{.*}}@tokirProgramInfo
// PACKAGE-DAG: avx2

shard.grid @grid(shape = 4)

func.func @embed(%table: tensor<999x64xf32> {tok.sharding = #tok.sharding<@grid, [[0], []]>},
                 %ids: tensor<?xi32>) -> tensor<?x64xf32> {
  %0 = tok.embedding %table, %ids : (tensor<999x64xf32>, tensor<?xi32>) -> tensor<?x64xf32>
  return %0 : tensor<?x64xf32>
}
