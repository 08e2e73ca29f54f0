//===- Routing.h - The router's schedules -----------------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_ROUTING_ROUTING_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_ROUTING_ROUTING_H

#include "Dialect/Tok/Utils/Routing.h"
#include "Schedules/Epilogue.h"
#include "Schedules/RowSource.h"

namespace mlir::tok {

/// What a router's kernel reads and writes.
struct RouterOperands {
  GroupedTopKOp op;
  const RowSource &logits;
  /// A buffer, if the op has a bias.
  Expr bias;
  /// Takes a weight and an id for each token and rank.
  const Epilogue &results;
};

bool fitsOnCPU(GroupedTopKOp op);
bool fitsOnGPU(GroupedTopKOp op);

void routeOnCPU(Scheduler &e, const RouterOperands &router);
void routeOnGPU(Scheduler &e, const RouterOperands &router);

/// The gradient on a CPU, for any scoring but a softmax.
Exprs scatterRouterGrad(Scheduler &e, GroupedTopKGradOp op);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_ROUTING_ROUTING_H
