//===- KeepSliceRanks.cpp - Slices whose shape folding cannot confuse -----===//

#include "PassDetail.h"
#include "Tensors/Rewrites.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

static bool isAmbiguous(OffsetSizeAndStrideOpInterface slice,
                        const llvm::SmallBitVector &dropped) {
  if (dropped.none())
    return false;
  // Of a buffer, upstream tells the dropped dimensions by their strides, and
  // crashes if those have been scaled.
  if (!slice.hasUnitStride())
    return true;
  // Of a tensor, it takes the first ones of size 1. With two kept dimensions
  // before a dropped one, that can turn `1x?` into `?x1`.
  return dropped.find_last() + 1 - dropped.count() >= 2;
}

/// Groups each dropped dimension with the kept one before it, or the first.
static SmallVector<ReassociationIndices>
groupWithKept(const llvm::SmallBitVector &dropped) {
  if (dropped.all())
    return {};
  SmallVector<ReassociationIndices> groups(1);
  for (int64_t dim : llvm::seq<int64_t>(dropped.size())) {
    if (!dropped[dim] && dim != dropped.find_first_unset())
      groups.emplace_back();
    groups.back().push_back(dim);
  }
  return groups;
}

static void collapseResult(tensor::ExtractSliceOp extract) {
  llvm::SmallBitVector dropped = extract.getDroppedDims();
  if (!isAmbiguous(extract, dropped))
    return;
  Emitter e(extract);
  RankedTensorType type = extract.getType();
  Operation *full = e.clone(*extract);
  full->getResult(0).setType(type.clone(extract.getStaticSizes()));
  IRRewriter(e).replaceOpWithNewOp<tensor::CollapseShapeOp>(
      extract, type, full->getResult(0), groupWithKept(dropped));
}

template <typename OpT>
static void expandSource(OpT insert, Operation *before) {
  llvm::SmallBitVector dropped = insert.getDroppedDims();
  if (!isAmbiguous(insert, dropped))
    return;
  Emitter e(before);
  insert.getSourceMutable().set(tensor::ExpandShapeOp::create(
      e, insert.getSourceType().clone(insert.getStaticSizes()),
      insert.getSource(), groupWithKept(dropped), insert.getMixedSizes()));
}

void tok::keepSliceRanks(Operation *root) {
  for (Operation *op : collect<Operation *>(root))
    TypeSwitch<Operation *>(op)
        .Case(collapseResult)
        .Case([&](tensor::InsertSliceOp insert) { expandSource(insert, op); })
        .Case([&](tensor::ParallelInsertSliceOp insert) {
          expandSource(insert, op->getParentOp());
        });
}
