//===- Tasks.cpp - Work for the CPU's threads -----------------------------===//

#include "CPU/Tasks.h"

#include "PassDetail.h"
#include "Program.h"

using namespace mlir;
using namespace mlir::tok;

void tok::emitTasks(Emitter &e, Expr count, Expr itemCost,
                    function_ref<void(Expr, Expr)> body) {
  Type index = e.getIndexType();
  Expr batch = max(kTaskCost / max(itemCost.as(e, index), 1), 1);
  Expr numTasks = ceilDiv(count, batch);
  Operation *tasks = e.parallel(numTasks, [&](ArrayRef<Expr> at) {
    Expr begin = at[0] * batch;
    body(begin, min(begin + batch, count));
  });
  tasks->setAttr(kTasksAttrName, e.getUnitAttr());

  // A loop of one task would be folded away, and leave its scratch on the
  // caller's stack for as long as the program runs.
  if (numTasks.getConstant() != 1 || collect<memref::AllocaOp>(tasks).empty())
    return;
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(tasks);
  cast<scf::ParallelOp>(tasks).getUpperBoundMutable().assign(
      e.emit<LLVM::FreezeOp>(Value(e.i64(1))).toIndex());
}

Expr tok::allocateScratch(Emitter &e, ArrayRef<int64_t> shape,
                          Type elementType) {
  return e.emit<memref::AllocaOp>(MemRefType::get(shape, elementType),
                                  e.getI64IntegerAttr(kCacheLineBytes));
}

void tok::finishBypassingStores(Emitter &e) {
  // Nothing weaker orders them.
  LLVM::FenceOp::create(e, LLVM::AtomicOrdering::seq_cst);
}

FailureOr<Processor> tok::lookUpProcessor(StringRef name, Location loc) {
  llvm::Expected<Processor> processor = Processor::lookUp(name);
  if (!processor)
    return emitError(loc, llvm::toString(processor.takeError()));
  return std::move(*processor);
}
