//===- Passes.td - Conversions to and from tok ops ---------*- tablegen -*-===//

#ifndef TOKIR_CONVERSION_PASSES_TD
#define TOKIR_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def RaisePass : Pass<"tok-raise"> {
  let summary = "Turn the idioms of front ends into tok ops";
  let description = [{
    Recognises the linalg and tensor code that front ends emit for these operations,
    and replaces it. No result changes, not even for ties or NaN.

    - A read of whole rows, in a `linalg.generic` or as a `tensor.gather`, becomes a
      `tok.embedding`. Code that clamps the ids or wraps negative ones is kept, and
      runs on the ids before the lookup.
    - A sum in f32 of up to 64 such rows becomes a `tok.codebook_sum`.
    - An argmax or argmin of floats, over a static last dimension, becomes a
      `tok.topk`, unless the maximum or minimum itself is used too.
    - A slice that cuts the padding off a vocabulary becomes a `vocab_size` attribute,
      or a mask in the reductions that follow it.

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
    Row-wise ops become `linalg.generic`s that can fuse with their neighbours. Ops
    that select or scan, such as a top-k or a plan, become reductions and loops. Those
    are correct for any size, but simple rather than fast.

    Bad data, such as an id out of range, contributes zeros. It is reported only with
    the option `checks`, which keeps the `tok.check` ops.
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
    Replaces the collectives, and the ops that ask for a rank's position in the grid,
    with calls of the functions in `tokir-c/ProgramABI.h`.

    The pipelines run this pass on buffers, after `--tok-prepare-collectives`. You can
    also run it alone, on tensors. Each call then reads its input through
    `bufferization.to_buffer` and writes a new buffer. In that case, bufferize before
    running CSE, which could merge two such reads although a write lies between them.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect", "::mlir::linalg::LinalgDialect",
    "::mlir::LLVM::LLVMDialect", "::mlir::memref::MemRefDialect",
    "::mlir::tensor::TensorDialect"
  ];
}

#endif // TOKIR_CONVERSION_PASSES_TD
