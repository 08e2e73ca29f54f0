//===- TokOps.td - All ops of the tok dialect --------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TOKOPS_TD
#define TOKIR_DIALECT_TOK_IR_TOKOPS_TD

include "tokir/Dialect/Tok/IR/CheckOps.td"
include "tokir/Dialect/Tok/IR/DispatchOps.td"
include "tokir/Dialect/Tok/IR/EmbeddingOps.td"
include "tokir/Dialect/Tok/IR/LogitsOps.td"
include "tokir/Dialect/Tok/IR/PackingOps.td"
include "tokir/Dialect/Tok/IR/RoutingOps.td"
include "tokir/Dialect/Tok/IR/SamplingOps.td"

#endif // TOKIR_DIALECT_TOK_IR_TOKOPS_TD
