//===- Passes.td - The sharding passes ---------------------*- tablegen -*-===//

#ifndef TOKIR_SHARDING_PASSES_TD
#define TOKIR_SHARDING_PASSES_TD

include "mlir/Pass/PassBase.td"

def AnnotatePass : Pass<"tok-annotate", "::mlir::ModuleOp"> {
  let summary = "Give a function a grid, and its arguments shardings";
  let description = [{
    Writes the `shard.grid` and the `tok.sharding` attributes that a front end left
    out. For example, `grid=2x4 args=0:[[1],[]],ids:[[0]]` splits the rows of the
    first argument over axis 1, and the argument `ids` over axis 0. Dimensions after
    those listed are whole.

    An argument's name is that of its location, or its `%name` in a source file. A
    name may have wildcards, as in `*.q_proj.weight`, and must match an argument.
    Of two entries for one argument, the later holds.
  }];
  let options = [
    Option<"gridShape", "grid", "std::string", "", "The grid's shape, such as 2x4">,
    ListOption<"arguments", "args", "std::string",
               "For each argument to split, its position or name, a colon, and its axes">,
    ListOption<"results", "results", "std::string", "The same for results, by position">,
    Option<"functionName", "function", "std::string", "",
           "The function, if there are several public ones">
  ];
  let dependentDialects = ["::mlir::tok::TokDialect"];
}

def ShardPropagatePass : Pass<"tok-shard-propagate", "::mlir::ModuleOp"> {
  let summary = "Infer a sharding for every tensor";
  let description = [{
    Starts from `tok.sharding` on arguments and results and from `shard.shard`,
    and works in both directions to a fixed point. It completes the signature,
    and writes `tok.result_shardings` on each op that gives a tensor and
    `tok.iter_shardings` on each loop that carries one. Shardings that are
    already written are kept.

    A callee without shardings of its own is copied for each call, unless it is
    private and has no other. Where it pays to move an operand otherwise than its op
    alone would choose, a `shard.shard` is added. Linalg ops between a collapse and an
    expansion are rewritten without both, if the collapse would lose a split.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::tok::TokDialect"];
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

def StripAttributesPass : Pass<"tok-strip-attributes", "::mlir::ModuleOp"> {
  let summary = "Remove tokir's attributes from a partitioned program";
  let description = [{
    After `--tok-shard` and `--tok-to-linalg`, this leaves IR that a stock `mlir-opt`
    reads. Nothing then says how the arguments are split. A function that has
    shardings and is not partitioned is an error, since they would be lost.
  }];
}

def ReportPass : Pass<"tok-report", "::mlir::ModuleOp"> {
  let summary = "Print a table of the collectives";
  let description = [{
    Prints each collective's kind, grid axes, bytes, source location and reason
    to standard output, and then their total. The table is a comment, so the IR after
    it still parses. Where the tool writes bytecode to standard output, the table goes
    to standard error. The bytes are the larger of one rank's input and output, for
    one execution.
  }];
}

#endif // TOKIR_SHARDING_PASSES_TD
