//===- Passes.td - Conversions to and from tok ops ---------*- tablegen -*-===//

#ifndef TOKIR_CONVERSION_PASSES_TD
#define TOKIR_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def RaisePass : Pass<"tok-raise"> {
  let summary = "Turn the idioms of front ends into tok ops";
  let description = [{
    No result changes, for ties and NaN either.

    - A read of whole rows, in a `linalg.generic` or as a `tensor.gather`, becomes a
      `tok.embedding`. Clamps and wrapped negative ids stay, and apply to the ids.
    - A sum over up to 64 such rows, in f32, becomes a `tok.codebook_sum`.
    - An argmax or argmin of floats, over a static last dimension, becomes a
      `tok.topk`, unless its value is used too.
    - A slice that cuts the padding off a vocabulary becomes a `vocab_size`, or a mask
      in the reductions that it leads to.

    Functions whose shardings are already propagated are left alone.
  }];
  let dependentDialects = [
    "::mlir::affine::AffineDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::tok::TokDialect"
  ];
}

def TokToLinalgPass : Pass<"tok-to-linalg"> {
  let summary = "Lower every tok op to upstream dialects";
  let description = [{
    Row-wise ops become `linalg.generic`s that can fuse with their neighbours.
    Selections and scans become reductions and loops: right for any size, and
    simple rather than fast. Bad data contributes zeros, and is not reported
    unless `checks` keeps the `tok.check` ops.
  }];
  let options = [
    Option<"checks", "checks", "bool", "false",
           "Keep the tok.check ops that report bad data">
  ];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

def LowerCollectivesPass : Pass<"tok-lower-collectives", "::mlir::ModuleOp"> {
  let summary = "Lower the shard dialect to calls of the runtime";
  let description = [{
    Replaces the collectives, and the ops that ask for a rank's place in the grid,
    with calls of the functions in `tokir-c/ProgramABI.h`. The pipelines run it
    on buffers, after `--tok-prepare-collectives`. It also runs alone on tensors:
    each call then reads through `bufferization.to_buffer` and writes a new buffer.
    In that case, bufferize before running CSE, which could merge two such reads
    across a write.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // TOKIR_CONVERSION_PASSES_TD
