//===- Registration.cpp - Making tokir known to MLIR ----------------------===//

#include "tokir/Pipelines/Registration.h"

#include "tokir/Dialect/Tok/IR/Tok.h"

using namespace mlir;

void tok::registerDialects(DialectRegistry &registry) {
  registry.insert<TokDialect>();
}

void tok::registerPassesAndPipelines() {}
