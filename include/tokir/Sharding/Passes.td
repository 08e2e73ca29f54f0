//===- Passes.td - The sharding passes ---------------------*- tablegen -*-===//

#ifndef TOKIR_SHARDING_PASSES_TD
#define TOKIR_SHARDING_PASSES_TD

include "mlir/Pass/PassBase.td"

def AnnotatePass : Pass<"tok-annotate", "::mlir::ModuleOp"> {
  let summary = "Give a function a grid, and its arguments shardings";
  let description = [{
    Adds a `shard.grid` and `tok.sharding` attributes, which a function exported by a
    front end lacks. For example, `grid=2x4 args=0:[[1],[]],ids:[[0]]` splits the rows
    of the first argument over axis 1, and the argument `ids` over axis 0. Dimensions
    after those listed are not split.

    An argument's name is the name in its MLIR location, or its `%name` in a source
    file. A name may have wildcards, as in `*.q_proj.weight`, and must match at least
    one argument. If two entries match the same argument, the later one wins.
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
    Starts from the `tok.sharding` attributes of arguments and results, and from
    `shard.shard` ops, and spreads them forwards and backwards until nothing changes.
    Shardings that are already written are kept. The pass then writes `tok.sharding`
    on the remaining arguments and results, `tok.result_shardings` on each op that
    returns a tensor, and `tok.iter_shardings` on each loop that carries one.

    It also changes the IR in three ways:

    - A called function without shardings of its own is copied for each call, unless
      it is private and called only once.
    - A `shard.shard` is added where the program sends less if an operand is resharded
      differently from what its op alone would choose.
    - If a `tensor.collapse_shape` would lose a split, the linalg ops between it and
      the matching expansion are rewritten to need neither reshape.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::tok::TokDialect"];
}

def ShardPartitionPass : Pass<"tok-shard-partition", "::mlir::ModuleOp"> {
  let summary = "Turn a sharded function into one rank's program";
  let description = [{
    Gives every tensor the type of its shard, inserts collectives wherever a tensor's
    sharding has to change, and marks the function `tok.partitioned`. A tensor with no
    sharding is replicated. Where an op cannot work on a split operand, the operand is
    gathered and a remark says so.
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
    Run it after `--tok-shard` and `--tok-to-linalg`, to get IR that a stock
    `mlir-opt` can read. That IR no longer says how the arguments are split. A
    function that has shardings but is not yet partitioned is an error, since its
    shardings would be lost.
  }];
}

def ReportPass : Pass<"tok-report", "::mlir::ModuleOp"> {
  let summary = "Print a table of the collectives";
  let description = [{
    Prints each collective's kind, grid axes, bytes, source location and reason to
    standard output, and then the total of the bytes. A collective's bytes are the
    larger of one rank's input and output, for one execution of it.

    The table is printed as a comment, so the IR after it still parses. If the tool
    writes bytecode to standard output, the table goes to standard error.
  }];
}

#endif // TOKIR_SHARDING_PASSES_TD
