//===- OutlineTasks.cpp - A function for each loop over tasks -------------===//

#include "PassDetail.h"
#include "Program.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::tok {
#define GEN_PASS_DEF_OUTLINETASKSPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

/// Replaces `tasks` with a call of `function(begin, end, captured values...)`.
static void outline(scf::ParallelOp tasks, SymbolTable &symbols,
                    unsigned number) {
  Emitter e(tasks);
  SetVector<Value> used;
  getUsedValuesDefinedAbove(tasks.getRegion(), used);
  auto isConstant = [](Value v) { return matchPattern(v, m_Constant()); };
  SmallVector<Value> operands = {tasks.getLowerBound().front(),
                                 tasks.getUpperBound().front()};
  llvm::copy_if(used, std::back_inserter(operands), std::not_fn(isConstant));

  auto function = func::FuncOp::create(
      e.getLoc(), "tokir.task" + std::to_string(number),
      e.getFunctionType(ValueRange(operands).getTypes(), {}));
  function.setPrivate();
  function->setAttr(kTasksAttrName, e.getUnitAttr());
  symbols.insert(function);
  func::CallOp::create(e, function, operands);

  Block *entry = function.addEntryBlock();
  e.setInsertionPointToStart(entry);
  IRMapping mapping;
  mapping.map(ArrayRef(operands).drop_front(2),
              entry->getArguments().drop_front(2));
  for (Value constant : llvm::make_filter_range(used, isConstant))
    e.clone(*constant.getDefiningOp(), mapping);
  e.loop(e(entry->getArgument(0)), e(entry->getArgument(1)), 1, [&](Expr task) {
    mapping.map(tasks.getInductionVars().front(), Value(task));
    for (Operation &op : tasks.getBody()->without_terminator())
      e.clone(op, mapping);
  });
  func::ReturnOp::create(e);
  tasks.erase();

  // Outside the entry block, scratch would grow the stack with each iteration.
  for (auto scratch : collect<memref::AllocaOp>(function))
    scratch->moveBefore(&entry->front());
}

namespace {
struct OutlineTasks : tok::impl::OutlineTasksPassBase<OutlineTasks> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    unsigned count = 0;
    for (auto loop : collectOwn<scf::ParallelOp>(getOperation()))
      if (loop->hasAttr(kTasksAttrName))
        outline(loop, symbols, count++);
  }
};
} // namespace
