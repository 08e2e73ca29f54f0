//===- Slabs.cpp - Rows that are never stored whole -----------------------===//

#include "Schedules/Slabs.h"
#include "PassDetail.h"
#include "Schedules/Contraction/Contraction.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

/// With fewer rows, the logits are small beside the weights.
static constexpr int64_t kMinRowsForSlabs = 64;
/// Fewer slabs would take more than a tenth of the logits' memory. A GPU's
/// top-k has temporaries of its own.
static constexpr int64_t kMinSlabsOnCPU = 11;
static constexpr int64_t kMinSlabsOnGPU = 14;
static constexpr int64_t kMaxSlabs = 16;

/// The contractions that only the kernel reads, on the way to `tensor`.
static SmallVector<linalg::GenericOp> findContractions(const Fusion &fusion,
                                                       Value tensor) {
  SmallVector<linalg::GenericOp> found;
  SetVector<Value> tensors;
  tensors.insert(tensor);
  for (size_t i = 0; i < tensors.size(); ++i) {
    Operation *op = tensors[i].getDefiningOp();
    if (fusion.contains(op))
      tensors.insert_range(op->getOperands());
    else if (auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
             generic && Contraction::match(generic) &&
             fusion.isReadOnlyByMembers(op))
      found.push_back(generic);
  }
  return found;
}

/// Tells the user of contractions whose results are stored, and may be large.
static void remarkOnStoredLogits(ArrayRef<linalg::GenericOp> ops,
                                 Value tensor) {
  ArrayRef<int64_t> rows = getTensorType(tensor).getShape().drop_back();
  if (ShapedType::isDynamicShape(rows) ||
      ShapedType::getNumElements(rows) >= kMinRowsForSlabs)
    for (linalg::GenericOp op : ops)
      fallBack(op, "its logits are stored whole, since they do not reach their "
                   "top-k or loss alone, row by row");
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
                                 function_ref<void(const Slab &)> body,
                                 function_ref<Expr()> mayCut) {
  Scheduler &e = fusion.getScheduler();
  Contraction product(head, op);
  Expr rows = product.numBatches * product.numRows,
       columns = product.numColumns;
  Expr isCut = rows >= kMinRowsForSlabs;
  if (mayCut && isCut.getConstant() != 0)
    isCut = isCut & mayCut();
  // A carried column takes up to five elements, with its origin in two lists.
  int64_t minSlabs = e.machine.isGPU ? kMinSlabsOnGPU : kMinSlabsOnCPU;
  Expr widest = columns / minSlabs - 5 * margin - kColumnGranule;
  Expr width =
      select(isCut, max(max(widest, columns / kMaxSlabs), margin), columns);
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
    body({source, /*index=*/first / width, first, offset, /*count=*/end - first,
          isFirst, isLast, carry});
  };
  if (isCut.getConstant() == 0)
    return emitSlab(e.index(0), e.i1(true));
  e.loop(0, max(count, 1), width,
         [&](Expr first) { emitSlab(first, first + width >= count); });
}

void tok::forEachSlab(Fusion &fusion, Value tensor, Expr count, int64_t margin,
                      function_ref<void(const Slab &)> body,
                      function_ref<Expr()> mayCut) {
  Scheduler &e = fusion.getScheduler();
  SmallVector<linalg::GenericOp> ops = findContractions(fusion, tensor);
  for (linalg::GenericOp op : ops) {
    Fusion head(e, op);
    head.addConsumers(Fusion::Extent::Columns);
    if (op->getBlock() != e.getInsertionBlock() || !yieldsOnly(head, tensor))
      continue;
    llvm::erase(ops, op);
    remarkOnStoredLogits(ops, tensor);
    return forEachSlabOfProduct(fusion, head, op, getElementTypeOrSelf(tensor),
                                count, margin, body, mayCut);
  }
  remarkOnStoredLogits(ops, tensor);
  showWhole(fusion, tensor, count, body);
}

void tok::showWhole(Fusion &fusion, Value tensor, Expr count,
                    function_ref<void(const Slab &)> body) {
  Scheduler &e = fusion.getScheduler();
  Expr zero = e.index(0), yes = e.i1(true);
  body({RowSource(fusion, tensor), /*index=*/zero, /*first=*/zero,
        /*offset=*/zero, count, /*isFirst=*/yes, /*isLast=*/yes,
        /*carry=*/nullptr});
}
