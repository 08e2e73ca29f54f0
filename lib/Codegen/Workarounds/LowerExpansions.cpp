//===- LowerExpansions.cpp - The sizes of a memref.expand_shape -----------===//
//
// Upstream ignores the output shape and divides the source's sizes instead,
// which fails for a group with two dynamic sizes, or with a zero.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

static void lowerExpansion(memref::ExpandShapeOp expand) {
  Emitter e(expand);
  MemRefType type = expand.getType();
  auto source = memref::ExtractStridedMetadataOp::create(e, expand.getSrc());
  SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
  SmallVector<OpFoldResult> strides(sizes.size(), e.getIndexAttr(1));
  for (auto [dim, group] : llvm::enumerate(expand.getReassociationIndices())) {
    Expr stride = e(source.getStrides()[dim]);
    for (int64_t inner : llvm::reverse(group)) {
      strides[inner] = Value(stride);
      stride = stride * e(sizes[inner]);
    }
  }
  // The cast must spell out whatever its type knows.
  auto settle = [&](MutableArrayRef<OpFoldResult> values,
                    ArrayRef<int64_t> known) {
    for (auto [value, size] : llvm::zip_equal(values, known))
      if (ShapedType::isStatic(size))
        value = e.getIndexAttr(size);
  };
  OpFoldResult offset = source.getOffset();
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  settle(offset, knownOffset);
  settle(sizes, type.getShape());
  settle(strides, knownStrides);
  IRRewriter(e).replaceOpWithNewOp<memref::ReinterpretCastOp>(
      expand, type, source.getBaseBuffer(), offset, sizes, strides);
}

void tok::lowerExpansions(Operation *root) {
  llvm::for_each(collect<memref::ExpandShapeOp>(root), lowerExpansion);
}
