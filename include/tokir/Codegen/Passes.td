//===- Passes.td - The steps of code generation ------------*- tablegen -*-===//
//
// In the order in which the pipelines run them.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_CODEGEN_PASSES_TD
#define TOKIR_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

// Every step may use the whole of Emitter.h.
class CodegenPass<string flag, list<string> moreDialects = []>
    : Pass<flag, "::mlir::ModuleOp"> {
  let dependentDialects = !listconcat([
    "::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::func::FuncDialect",
    "::mlir::gpu::GPUDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect", "::mlir::tok::TokDialect",
    "::mlir::vector::VectorDialect"
  ], moreDialects);
}

def CPUOption : Option<"cpu", "cpu", "std::string", "\"native\"",
                       "The processor, as LLVM names it">;
def ChipOption : Option<"chip", "chip", "std::string", "\"sm_80\"",
                        "The GPU architecture">;

//===----------------------------------------------------------------------===//
// Around the steps
//===----------------------------------------------------------------------===//

def OnOwnFunctionsPass : Pass<"tok-on-own-functions", "::mlir::ModuleOp"> {
  let summary = "Run a pipeline on tokir's part of a host's module";
  let description = [{
    The public functions that use tokir, or that it can compile, go through the
    pipeline with all that they use. Other ops stay as they are. A nested module that
    uses tokir is treated in the same way.
  }];
  let options = [
    ListOption<"pipelines", "pipelines", "::mlir::OpPassManager",
               "The passes to run, as `builtin.module(...)`">,
    ListOption<"entries", "entries", "std::string",
               "The functions to compile, in place of that choice">
  ];
}

def SaveStagePass : Pass<"tok-save-stage", "::mlir::ModuleOp"> {
  let summary = "Write the module to a file";
  let options = [
    Option<"folder", "folder", "std::string", "\".\"", "The folder, which is made if need be">,
    Option<"fileName", "name", "std::string", "\"stage.mlir\"", "The file's name">
  ];
}

//===----------------------------------------------------------------------===//
// On tensors
//===----------------------------------------------------------------------===//

def InlineCallsPass : CodegenPass<"tok-inline-calls"> {
  let summary = "Inline every call, and drop the private functions";
  let description = [{
    Recursion is an error. Calls of a function with no body stay, with its declaration.
  }];
  let options = [
    Option<"keepSharded", "keep-sharded", "bool", "false",
           "Leave the calls of functions that have shardings of their own">
  ];
}

def InlineGlobalsPass : CodegenPass<"tok-inline-globals"> {
  let summary = "Make weights of immutable ml_program globals";
  let description = [{
    A global with a value becomes a constant. One without becomes a further argument
    of each function that loads it, under the global's name and in the order of the
    globals. Either keeps the global's `tok.sharding`. Globals that nothing uses are
    dropped.
  }];
}

def PrepareExternalCallsPass : CodegenPass<"tok-prepare-external-calls"> {
  let summary = "Give the calls of functions with no body their results' memory";
  let description = [{
    Each becomes the internal op `tok_rt.call`, in destination style. A result with a
    dynamic size is as large as the first argument of its type.
  }];
}

def DeclareEntriesPass : CodegenPass<"tok-declare-entries"> {
  let summary = "Record each function's signature for the runtime";
  let description = [{
    Writes the grid, and the whole type and the split of each argument and result,
    into the attribute `tokir.entry`, which outlives the tensors. Refuses ops and
    types that no back end can run.
  }];
}

def GuardPass : CodegenPass<"tok-guard"> {
  let summary = "Turn undefined behaviour into reported errors";
  let description = [{
    Asserts what ops need of their dynamic sizes, offsets and steps. An element
    access out of bounds and an integer division by zero become bad data.
    Elementwise ops on tensors first become linalg ops, and `scf.forall` becomes
    `scf.for`, to be checked as those. Where `--canonicalize` could mistake which
    dimensions a slice drops, or crash over them, a reshape drops them instead.
    Fast-math flags are dropped.
  }];
}

def ReadTablesInPlacePass : CodegenPass<"tok-read-tables-in-place"> {
  let summary = "Let a CPU look up rows of a shard without copying the shard";
  let description = [{
    Applies to a table argument that is only looked up, and whose columns are split
    or whose rows do not divide. Its sizes become dynamic: the runtime passes the
    number of real rows and the distance between them, so a rank can read its part
    of the whole table.
  }];
}

def ScheduleForCPUPass : CodegenPass<"tok-schedule-for-cpu"> {
  let summary = "Fuse ops, and replace them with tuned CPU tasks";
  let description = [{
    The `tok` ops that have no tuned form take their linalg form, and elementwise
    ops are fused. Then selections, the loss, reductions and contractions become
    kernels, each with the elementwise ops before and after it. A remark names
    each op that takes a slow form instead, and says why.
  }];
  let options = [CPUOption];
}

def ScheduleForGPUPass
    : CodegenPass<"tok-schedule-for-gpu", ["::mlir::NVVM::NVVMDialect"]> {
  let summary = "Fuse ops, and replace them with tuned GPU kernels";
  let description = [{
    The same as `--tok-schedule-for-cpu`, for a GPU.
  }];
}

def FusePass : CodegenPass<"tok-fuse"> {
  let summary = "Fuse linalg ops where that repeats no work";
}

def PrepareCollectivesPass : CodegenPass<"tok-prepare-collectives"> {
  let summary = "Turn collectives into ops that bufferization can see through";
  let description = [{
    Each becomes a `tok_rt.exchange` of whole blocks, in destination style, with the
    transposes that it needs. That op is internal, and may change with any release.
    `--tok-lower-collectives` later makes it a call of the runtime.
  }];
}

def BufferizePass : CodegenPass<"tok-bufferize"> {
  let summary = "Replace tensors with buffers";
  let description = [{
    Arguments and results become packed buffers. Only an argument marked
    `tok.donate` may be overwritten. An op that has no lowering, and that folding
    has not removed, is an error.
  }];
}

//===----------------------------------------------------------------------===//
// On buffers
//===----------------------------------------------------------------------===//

def CanonicalizePass : CodegenPass<"tok-canonicalize"> {
  let summary = "Canonicalize code whose buffers may be empty";
  let description = [{
    Does what `--canonicalize` does. Where folding gives the source of a
    `memref.subview` a static size of 0, which upstream's verifier refuses, a
    `memref.reinterpret_cast` takes its place.
  }];
}

def FreeBuffersPass : CodegenPass<"tok-free-buffers"> {
  let summary = "Free each buffer after its last use";
  let description = [{
    A buffer that leaves a branch or a loop is left to the runtime, which frees it
    when the call ends.
  }];
}

def LinalgToParallelPass : CodegenPass<"tok-linalg-to-parallel"> {
  let summary = "Lower linalg ops and copies to one scf.parallel each";
  let description = [{
    The innermost dimension is the result's. Reductions are loops inside, in a
    fixed order, so the result does not depend on the number of threads.
  }];
}

def MapToTasksPass : CodegenPass<"tok-map-to-tasks"> {
  let summary = "Vectorise each scf.parallel and cut it into CPU tasks";
  let options = [CPUOption];
}

def MapToThreadsPass : CodegenPass<"tok-map-to-threads"> {
  let summary = "Launch each scf.parallel with 16 bytes to a GPU thread";
}

def LowerChecksPass : CodegenPass<"tok-lower-checks"> {
  let summary = "Make tok.check write to the call's record of bad data";
}

def LowerExternalCallsPass : CodegenPass<"tok-lower-external-calls"> {
  let summary = "Call the host's functions through the runtime";
  let description = [{
    Each is an undefined symbol of the program, with the type `TokirExternalFunction`.
  }];
}

def MoveScalarsToDevicePass : CodegenPass<"tok-move-scalars-to-device"> {
  let summary = "Keep host code away from device memory";
  let description = [{
    Scalar code that touches buffers becomes a kernel of one thread. The host waits
    for a value only if a size, a branch or a result depends on it.
  }];
}

def OutlineTasksPass : CodegenPass<"tok-outline-tasks"> {
  let summary = "Make each loop over CPU tasks a function";
}

def OutlineKernelsPass : CodegenPass<"tok-outline-kernels"> {
  let summary = "Move the kernels into one gpu.module";
  let description = [{
    A kernel is named after the ops that it came from, and their line. A buffer that
    it only reads, and that is none of those it writes, is marked `llvm.readonly`.
  }];
}

//===----------------------------------------------------------------------===//
// To LLVM
//===----------------------------------------------------------------------===//

def ExpandMathPass : CodegenPass<"tok-expand-math"> {
  let summary = "Expand the arithmetic that the host has no instruction for";
  let description = [{
    Narrow floats compute in f32, and `math.exp` and `math.tanh` become polynomials
    that vectorise. Kernels in a `gpu.module` keep what the GPU has.
  }];
}

def KernelsToNVVMPass
    : CodegenPass<"tok-kernels-to-nvvm", ["::mlir::NVVM::NVVMDialect"]> {
  let summary = "Lower the kernels to the NVVM dialect, for one chip";
  let options = [
    ChipOption,
    Option<"dependentLaunch", "dependent-launch", "bool", "false",
           "Let each kernel start while the one before it ends; from sm_90 on">
  ];
}

def SerializeKernelsPass
    : CodegenPass<"tok-serialize-kernels", ["::mlir::NVVM::NVVMDialect"]> {
  let summary = "Compile the kernels to a gpu.binary";
  let description = [{
    A function that libdevice would have supplied, had it been found, is an error.
    So is a call whose types differ from those of libdevice's function.
  }];
  let options = [
    Option<"cubin", "cubin", "bool", "false", "Add a cubin to the PTX">,
    Option<"cudaRoot", "cuda-root", "std::string", "",
           "The folder with bin/ptxas and nvvm/libdevice">
  ];
}

def HostToLLVMPass : CodegenPass<"tok-host-to-llvm"> {
  let summary = "Lower host code to LLVM, on top of the runtime";
  let description = [{
    Arguments, results, allocations, launches, tasks and failed assertions all go
    through `tokir-c/ProgramABI.h`.
  }];
  let options = [
    Option<"onGPU", "on-gpu", "bool", "false", "Buffers lie in GPU memory">
  ];
}

def PackagePass : CodegenPass<"tok-package"> {
  let summary = "Export the program's description";
  let description = [{
    Defines `tokirProgramInfo`, with the entries, the messages and the kernels.
  }];
  let options = [
    CPUOption,
    Option<"chip", "chip", "std::string", "", "The GPU, if the program is for one">
  ];
}

#endif // TOKIR_CODEGEN_PASSES_TD
