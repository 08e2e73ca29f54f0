//===- KeepSliceRanks.cpp - Slices whose shape folding cannot confuse -----===//
//
// A slice does not record which dimensions it drops, and upstream guesses when
// it folds one: of sizes [1, %n, 1], it takes `1x?` for `?x1`.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

/// A dimension of size 1 never takes a step, so its stride need not count.
static void resetIdleStrides(OffsetSizeAndStrideOpInterface slice) {
  SmallVector<int64_t> strides(slice.getStaticStrides());
  for (auto [stride, size] : llvm::zip_equal(strides, slice.getStaticSizes()))
    if (size == 1 && ShapedType::isStatic(stride))
      stride = 1;
  slice->setAttr("static_strides",
                 DenseI64ArrayAttr::get(slice.getContext(), strides));
}

static bool isAmbiguous(OffsetSizeAndStrideOpInterface slice,
                        const llvm::SmallBitVector &dropped) {
  if (dropped.none())
    return false;
  // Of a buffer, upstream tells the dropped dimensions by their strides, and
  // crashes if those have been scaled.
  if (!slice.hasUnitStride())
    return true;
  // Of a tensor, it takes the first ones of size 1. If it takes a kept one, and
  // another lies before the last that is dropped, `1x?` turns into `?x1`.
  bool mayTakeKept = false;
  for (int dim : llvm::seq(dropped.find_last())) {
    if (dropped[dim])
      continue;
    if (mayTakeKept)
      return true;
    mayTakeKept = slice.isDynamicSize(dim) || slice.getStaticSize(dim) == 1;
  }
  return false;
}

/// Groups each dropped dimension with the kept one before it. Leading ones join
/// the first that is kept.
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
  resetIdleStrides(extract);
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

static void expandSource(tensor::InsertSliceOp insert) {
  resetIdleStrides(insert);
  llvm::SmallBitVector dropped = insert.getDroppedDims();
  if (!isAmbiguous(insert, dropped))
    return;
  Emitter e(insert);
  insert.getSourceMutable().set(tensor::ExpandShapeOp::create(
      e, insert.getSourceType().clone(insert.getStaticSizes()),
      insert.getSource(), groupWithKept(dropped), insert.getMixedSizes()));
}

void tok::keepSliceRanks(Operation *root) {
  llvm::for_each(collect<tensor::ExtractSliceOp>(root), collapseResult);
  llvm::for_each(collect<tensor::InsertSliceOp>(root), expandSource);
}
