//===- PackViews.cpp - Views that are taken for packed buffers ------------===//
//
// Upstream's bufferization takes `strided<[?, 1]>` for a packed layout and
// merely casts it, although the rows of such a view may lie further apart than
// they are long.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Workarounds/Workarounds.h"

using namespace mlir;
using namespace mlir::tok;

static void packView(memref::CastOp cast) {
  auto from = dyn_cast<MemRefType>(cast.getSource().getType());
  auto to = dyn_cast<MemRefType>(cast.getType());
  if (!from || !to || from.getLayout().isIdentity() ||
      !to.getLayout().isIdentity() || from.getRank() < 2 ||
      from.areTrailingDimsContiguous(from.getRank()))
    return;
  Emitter e(cast);
  Value packed = e.allocate(e.dims(cast.getSource()), to.getElementType());
  memref::CopyOp::create(e, cast.getSource(), packed);
  cast.getSourceMutable().set(packed);
}

void tok::packViews(Operation *root) {
  llvm::for_each(collect<memref::CastOp>(root), packView);
}
