//===- Passes.td - Conversions out of the tok dialect ------*- tablegen -*-===//

#ifndef TOKIR_CONVERSION_PASSES_TD
#define TOKIR_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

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
