//===- VocabOps.td - A name from release 0.1 ---------------*- tablegen -*-===//

#ifndef TOKIR_DIALECT_TOK_IR_VOCABOPS_TD
#define TOKIR_DIALECT_TOK_IR_VOCABOPS_TD

include "tokir/Dialect/Tok/IR/LogitsOps.td"

#endif // TOKIR_DIALECT_TOK_IR_VOCABOPS_TD
