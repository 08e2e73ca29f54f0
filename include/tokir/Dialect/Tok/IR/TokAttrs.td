//===- TokAttrs.td - Attributes of the tok dialect ---------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TOKATTRS_TD
#define TOKIR_DIALECT_TOK_IR_TOKATTRS_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "tokir/Dialect/Tok/IR/TokBase.td"

def Tok_ShardingAttr : AttrDef<Tok_Dialect, "Sharding"> {
  let mnemonic = "sharding";
  let summary = "How a tensor is split over a grid";
  let description = [{
    Lists, for each dimension of a tensor, the grid axes that split it, outermost
    first. For example, `[[1], []]` splits a matrix's rows over axis 1, and does
    not split its columns.

    If a dimension has size n, and the sizes of its axes multiply to p, shard i
    starts at `i * ceil(n / p)`. Positions past n are padding. `partial` marks a
    partial sum: the true value is the sum of what the ranks along those axes
    hold.

    ```mlir
    shard.grid @grid(shape = 2x4)
    func.func private @rows(
        tensor<50257x768xf32> {tok.sharding = #tok.sharding<@grid, [[1], []]>})
      -> (tensor<8x768xf32>
          {tok.sharding = #tok.sharding<@grid, [[0], []], partial = [1]>})
    ```
  }];
  let parameters = (ins
    "::mlir::FlatSymbolRefAttr":$grid,
    ArrayRefParameter<"::mlir::shard::GridAxesAttr">:$splitAxes,
    ArrayRefParameter<"::mlir::shard::GridAxis">:$partialAxes);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;

  let extraClassDeclaration = [{
    int64_t getRank() const { return getSplitAxes().size(); }

    /// The axes that split dimension `dim`.
    ::llvm::ArrayRef<::mlir::shard::GridAxis> getAxes(int64_t dim) const {
      return getSplitAxes()[dim].asArrayRef();
    }

    /// Checks that this suits a value of `type`, and the grid that it names as
    /// seen from `user`.
    ::llvm::LogicalResult verifyUse(
        ::mlir::Type type, ::mlir::Operation *user,
        ::llvm::function_ref<::mlir::InFlightDiagnostic()> emitError) const;
  }];
}

class Tok_Enum<string name, string summary, list<I32EnumCase> cases>
    : I32Enum<name, summary, cases> {
  let cppNamespace = Tok_Dialect.cppNamespace;
}

class Tok_EnumAttr<EnumInfo info, string name>
    : EnumAttr<Tok_Dialect, info, name> {
  let assemblyFormat = "`<` $value `>`";
}

def Tok_Scoring : Tok_Enum<"Scoring", "how a logit becomes a score", [
  I32EnumCase<"Sigmoid", 0, "sigmoid">,
  I32EnumCase<"Softmax", 1, "softmax">,
  I32EnumCase<"SqrtSoftplus", 2, "sqrt_softplus">
]>;
def Tok_ScoringAttr : Tok_EnumAttr<Tok_Scoring, "scoring">;

def Tok_GroupScore : Tok_Enum<"GroupScore", "how a group of experts is judged", [
  I32EnumCase<"Top2Sum", 0, "top2_sum">,
  I32EnumCase<"Max", 1, "max">
]>;
def Tok_GroupScoreAttr : Tok_EnumAttr<Tok_GroupScore, "group_score">;

def Tok_TopPOf : Tok_Enum<"TopPOf", "whose mass `top_p` is a share of", [
  I32EnumCase<"Kept", 0, "kept">,
  I32EnumCase<"TopK", 1, "top_k">,
  I32EnumCase<"All", 2, "all">
]>;
def Tok_TopPOfAttr : Tok_EnumAttr<Tok_TopPOf, "top_p_of">;

#endif // TOKIR_DIALECT_TOK_IR_TOKATTRS_TD
