//===- Passes.td - The sharding passes ---------------------*- tablegen -*-===//

#ifndef TOKIR_SHARDING_PASSES_TD
#define TOKIR_SHARDING_PASSES_TD

include "mlir/Pass/PassBase.td"

def ShardPropagatePass : Pass<"tok-shard-propagate", "::mlir::ModuleOp"> {
  let summary = "Infer a sharding for every tensor";
  let description = [{
    Starts from `tok.sharding` on arguments and results and from `shard.shard`,
    and works in both directions to a fixed point. It completes the signature,
    and writes `tok.result_shardings` on each op that gives a tensor and
    `tok.iter_shardings` on each loop that carries one. Shardings that are
    already written are kept.

    A callee without shardings of its own is copied for each call, unless it is
    private and has no other.
  }];
  let dependentDialects = ["::mlir::tok::TokDialect"];
}

def ShardPartitionPass : Pass<"tok-shard-partition", "::mlir::ModuleOp"> {
  let summary = "Turn a sharded function into one rank's program";
  let description = [{
    Gives every tensor its local type, inserts the collectives between one
    sharding and the next, and marks the function `tok.partitioned`. A tensor
    with no sharding is whole. Where an op cannot work on a split operand, the
    operand is gathered and a remark says so.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::shard::ShardDialect",
    "::mlir::tensor::TensorDialect",
    "::mlir::tok::TokDialect",
    "::mlir::ub::UBDialect"
  ];
}

def ReportPass : Pass<"tok-report", "::mlir::ModuleOp"> {
  let summary = "Print a table of the collectives";
  let description = [{
    Prints each collective's kind, grid axes, bytes, source location and reason
    to standard output. The table is a comment, so the IR after it still parses.
    The bytes are the larger of one rank's input and output, for one execution.
  }];
}

#endif // TOKIR_SHARDING_PASSES_TD
