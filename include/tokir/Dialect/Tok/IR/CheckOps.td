//===- CheckOps.td - Reports of bad data -------------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_CHECKOPS_TD
#define TOKIR_DIALECT_TOK_IR_CHECKOPS_TD

include "tokir/Dialect/Tok/IR/TokOpBase.td"

def Tok_CheckOp : Op<Tok_Dialect, "check",
    [NoMemoryEffect, Tok_NoUnknownAttributes]> {
  let summary = "Reports bad data from inside a kernel";
  let description = [{
    Returns `condition`. If that is false, execution goes on, but the call will fail
    with the op's location and `message`.

    In the message, `{}` stands for `value`. To show two numbers, pack them into
    `value`: `{high}` and `{low}` stand for its halves as i32, and `{float}` for the
    low half as f32.

    The lowerings of other ops create this op, and guard their memory accesses with
    its result. So the check runs in whatever kernel those accesses are fused into,
    and is removed with them if they are unused.

    ```mlir
    func.func @guard(%id: i64, %size: i64) -> i1 {
      %in_range = arith.cmpi ult, %id, %size : i64
      %valid = tok.check %in_range, %id {message = "id {} is out of range"}
          : (i1, i64) -> i1
      return %valid : i1
    }
    ```
  }];
  let arguments = (ins I1:$condition, I64:$value, StrAttr:$message);
  let results = (outs I1:$result);
  let assemblyFormat =
      "operands attr-dict `:` functional-type(operands, results)";
  let hasFolder = 1;
}

#endif // TOKIR_DIALECT_TOK_IR_CHECKOPS_TD
