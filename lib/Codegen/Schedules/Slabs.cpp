//===- Slabs.cpp - Rows that are never stored whole -----------------------===//

#include "Schedules/Slabs.h"
#include "PassDetail.h"
#include "Schedules/Contraction/Contraction.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

/// With fewer rows, the logits are small beside the weights.
static constexpr int64_t kMinRowsForSlabs = 64;
static constexpr int64_t kNumSlabs = 16;

/// A contraction that `tensor` is an elementwise function of.
static linalg::GenericOp findContraction(const Fusion &fusion, Value tensor) {
  SetVector<Value> tensors;
  tensors.insert(tensor);
  for (size_t i = 0; i < tensors.size(); ++i) {
    Operation *op = tensors[i].getDefiningOp();
    if (fusion.contains(op))
      tensors.insert_range(op->getOperands());
    else if (auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
             generic && Contraction::match(generic))
      return generic;
  }
  return nullptr;
}

/// Whether `tensor` is all that the rest of the program sees of `head`.
static bool yieldsOnly(const Fusion &head, Value tensor) {
  if (!head.contains(tensor.getDefiningOp()) || !getOnlyReader(tensor))
    return false;
  while (isView(tensor.getDefiningOp()) &&
         getOnlyReader(tensor.getDefiningOp()->getOperand(0)))
    tensor = tensor.getDefiningOp()->getOperand(0);
  return head.getOutputs() == SmallVector<Value>{tensor};
}

static void forEachSlabOfProduct(Fusion &fusion, Fusion &head,
                                 linalg::GenericOp op, Type type, Expr count,
                                 int64_t margin,
                                 function_ref<void(const Slab &)> body) {
  Scheduler &e = fusion.getScheduler();
  Contraction product(head, op);
  Expr rows = product.numBatches * product.numRows,
       columns = product.numColumns;
  Expr isCut = rows >= kMinRowsForSlabs;
  Expr width = select(isCut, max(columns / kNumSlabs, margin), columns);
  width = max(ceilDiv(width, kColumnGranule), 1) * kColumnGranule;
  // Whole sectors keep the rows aligned.
  Expr pitch = width + select(isCut, e.index(llvm::alignTo(margin, 16)), 0);
  Expr buffer = e.allocate(rows * pitch, type);
  RowSource source(fusion, buffer, rows, pitch);
  auto carry = [&](Expr value, Expr row, Expr column) {
    e.store(value, buffer, row * pitch + column.toIndex());
  };

  auto emitSlab = [&](Expr first, Expr isLast) {
    Expr end = min(first + width, count), isFirst = first == 0;
    Expr offset = select(isFirst, e.index(0), margin);
    multiply(product, Epilogue(head, buffer, pitch, first, offset), first, end);
    body({source, first / width, first, offset, end - first, isFirst, isLast,
          carry});
  };
  if (isCut.getConstant() == 0)
    return emitSlab(e.index(0), e.i1(true));
  e.loop(0, max(count, 1), width,
         [&](Expr first) { emitSlab(first, first + width >= count); });
}

void tok::forEachSlab(Fusion &fusion, Value tensor, Expr count, int64_t margin,
                      function_ref<void(const Slab &)> body) {
  Scheduler &e = fusion.getScheduler();
  linalg::GenericOp op = findContraction(fusion, tensor);
  if (op && op->getBlock() == e.getInsertionBlock()) {
    Fusion head(e, op);
    head.addConsumers(Fusion::Extent::Columns);
    if (yieldsOnly(head, tensor))
      return forEachSlabOfProduct(
          fusion, head, op, getElementTypeOrSelf(tensor), count, margin, body);
  }
  Expr zero = e.index(0), yes = e.i1(true);
  body({RowSource(fusion, tensor), zero, zero, zero, count, yes, yes, nullptr});
}
