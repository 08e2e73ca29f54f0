//===- TrainingOps.td - A name from release 0.1 ------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_TRAININGOPS_TD
#define TOKIR_DIALECT_TOK_IR_TRAININGOPS_TD

include "tokir/Dialect/Tok/IR/EmbeddingOps.td"
include "tokir/Dialect/Tok/IR/LogitsOps.td"
include "tokir/Dialect/Tok/IR/RoutingOps.td"

class Tok_TrainingOp<string mnemonic, list<Trait> traits = []>
    : Tok_VocabOpBase<mnemonic, traits>;

#endif // TOKIR_DIALECT_TOK_IR_TRAININGOPS_TD
