//===- Exchange.td - Ops that become calls of the runtime --*- tablegen -*-===//

#ifndef TOKIR_LIB_CODEGEN_HOST_EXCHANGE_TD
#define TOKIR_LIB_CODEGEN_HOST_EXCHANGE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def TokRuntimeDialect : Dialect {
  let name = "tok_rt";
  let cppNamespace = "::mlir::tok::rt";
  let summary = "Future calls of the runtime, which bufferization must see";
  let description = [{
    These ops live only between two steps of code generation, and may change with
    any release.
  }];
  let dependentDialects = ["::mlir::memref::MemRefDialect"];
}

def ExchangeKind : I32EnumAttr<"ExchangeKind", "a collective of the runtime", [
    I32EnumAttrCase<"AllReduce", 0, "all_reduce">,
    I32EnumAttrCase<"ReduceScatter", 1, "reduce_scatter">,
    I32EnumAttrCase<"AllGather", 2, "all_gather">,
    I32EnumAttrCase<"AllToAll", 3, "all_to_all">]> {
  let cppNamespace = "::mlir::tok::rt";
}

// The values are those of TokirReduction.
def Reduction : I32EnumAttr<"Reduction", "a reduction of the runtime", [
    I32EnumAttrCase<"Sum", 0, "sum">,
    I32EnumAttrCase<"Max", 1, "max">,
    I32EnumAttrCase<"Min", 2, "min">]> {
  let cppNamespace = "::mlir::tok::rt";
}

def Blocks : AnyTypeOf<[AnyRankedTensor, AnyMemRef]>;

def ExchangeOp : Op<TokRuntimeDialect, "exchange", [
    DestinationStyleOpInterface,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Exchange whole blocks among a group of ranks";
  let description = [{
    `input` and `output` each hold one block of `count` elements, or one for each
    rank of the group, end to end. The group is the ranks that differ only along
    `axes` of a grid of shape `grid`. All of `output` is written, and none read.

    ```mlir
    %sum = tok_rt.exchange all_reduce by sum along [1] of [2, 4] count %c24
        ins(%x : tensor<3x8xf32>) outs(%empty : tensor<3x8xf32>) -> tensor<3x8xf32>
    ```
  }];
  let arguments = (ins ExchangeKind:$kind, OptionalAttr<Reduction>:$reduction,
                       DenseI16ArrayAttr:$axes, DenseI64ArrayAttr:$grid,
                       Index:$count, Blocks:$input, Blocks:$output);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let assemblyFormat = [{
    $kind (`by` $reduction^)? `along` $axes `of` $grid `count` $count attr-dict
    `ins` `(` $input `:` type($input) `)` `outs` `(` $output `:` type($output) `)`
    (`->` type($result)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getOutputMutable(); }
  }];
}

def CallOp : Op<TokRuntimeDialect, "call",
                [AttrSizedOperandSegments, DestinationStyleOpInterface]> {
  let summary = "Call a function of the host";
  let description = [{
    The function reads `inputs`, and writes all of `outputs`. It may have other
    effects too.

    ```mlir
    %y = tok_rt.call "attend" ins(%x, %scale) outs(%empty)
        : (tensor<4x8xf32>, f32), (tensor<4x8xf32>) -> tensor<4x8xf32>
    ```
  }];
  let arguments = (ins StrAttr:$callee, Variadic<AnyType>:$inputs,
                       Variadic<Blocks>:$outputs);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let assemblyFormat = [{
    $callee `ins` `(` $inputs `)` `outs` `(` $outputs `)` attr-dict
    `:` `(` type($inputs) `)` `,` `(` type($outputs) `)` (`->` type($results)^)?
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() { return getOutputsMutable(); }
  }];
}

#endif // TOKIR_LIB_CODEGEN_HOST_EXCHANGE_TD
