//===- RowLoop.cpp - A parallel loop as rows of vectors -------------------===//

#include "Loops/RowLoop.h"

#include "PassDetail.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

static int64_t getStreamBytes(Value buffer) {
  return getStorageBytes(getElementTypeOrSelf(buffer));
}

FailureOr<RowLoop> RowLoop::analyze(scf::ParallelOp loop) {
  if (loop.getNumResults() != 0 ||
      !llvm::all_of(loop.getLowerBound(), isZeroInteger) ||
      !llvm::all_of(loop.getStep(), isOneInteger))
    return loop.emitOpError("must count from 0 in steps of 1, with no results");
  return RowLoop(loop);
}

Expr RowLoop::getNumRows(Emitter &e) const {
  return e.product(e.wrap(loop.getUpperBound().drop_back()));
}

Expr RowLoop::getNumColumns(Emitter &e) const {
  return e(loop.getUpperBound().back());
}

int64_t RowLoop::limitWidth(int64_t width) const {
  if (auto columns = getConstantIntValue(loop.getUpperBound().back()))
    width = std::min<int64_t>(width, llvm::bit_floor<uint64_t>(*columns));
  return std::max<int64_t>(width, 1);
}

int64_t RowLoop::getWidthByWidest(int64_t vectorBytes) const {
  if (body.isDivergent() || body.getStreams().empty())
    return 1;
  auto sizes = llvm::map_to_vector(body.getStreams(), getStreamBytes);
  return limitWidth(vectorBytes / *llvm::max_element(sizes));
}

int64_t RowLoop::getWidthByNarrowest(int64_t vectorBytes) const {
  if (body.isDivergent() || body.getStreams().empty())
    return 1;
  auto sizes = llvm::map_to_vector(body.getStreams(), getStreamBytes);
  return limitWidth(vectorBytes / *llvm::min_element(sizes));
}

Expr RowLoop::areRowsAligned(Emitter &e, int64_t width) const {
  // Every allocation and argument is aligned, so the layouts decide.
  Expr bits = e.index(0);
  for (Value buffer : body.getStreams()) {
    auto layout = memref::ExtractStridedMetadataOp::create(e, buffer);
    bits = bits | e(layout.getConstifiedMixedOffset());
    Exprs strides = e.wrap(layout.getConstifiedMixedStrides());
    for (auto [dim, stride] : llvm::enumerate(llvm::drop_end(strides)))
      if (e.dim(buffer, dim).getConstant() != 1)
        bits = bits | stride;
  }
  return bits % width == 0;
}

bool RowLoop::startsWithLoads() const {
  return llvm::any_of(loop.getBody()->getOps<memref::LoadOp>(),
                      [&](Operation *load) { return body.isUniform(load); });
}

SmallVector<memref::LoadOp> RowLoop::getStreamLoads() const {
  return llvm::filter_to_vector(collect<memref::LoadOp>(loop), [&](auto load) {
    return body.isStream(load.getMemRef(), load.getIndices()) &&
           load.getIndices().back() == loop.getInductionVars().back();
  });
}

SmallVector<Value> RowLoop::getRowGuards() const {
  SetVector<Value> guards;
  for (auto branch : loop.getBody()->getOps<scf::IfOp>()) {
    Operation *test = branch.getCondition().getDefiningOp();
    if (test && test->getParentOp() == loop && body.isUniform(test) &&
        !body.isUniform(branch))
      guards.insert(branch.getCondition());
  }
  return guards.takeVector();
}

int64_t RowLoop::getStreamedResultBytes() const {
  int64_t bytes = 0;
  for (auto store : collect<memref::StoreOp>(loop)) {
    Value buffer = store.getMemRef();
    auto readsIt = [&](Operation *user) {
      return isa<memref::LoadOp>(user) && loop->isAncestor(user);
    };
    if (!body.isStream(buffer, store.getIndices()) ||
        store.getIndices().back() != loop.getInductionVars().back() ||
        llvm::any_of(buffer.getUsers(), readsIt))
      return 0;
    bytes += getStreamBytes(buffer);
  }
  return bytes;
}

void RowLoop::prefetchColumn(Emitter &e, const IRMapping &row,
                             Expr column) const {
  for (memref::LoadOp load : getStreamLoads()) {
    Value buffer = load.getMemRef();
    ValueRange indices = load.getIndices();
    if (!llvm::all_of(indices.drop_back(), [&](Value index) {
          return row.contains(index) || loop.isDefinedOutsideOfLoop(index);
        }))
      continue;
    // Without the load's guard, a wild address would cost a page walk.
    Exprs at;
    for (auto [dim, index] : llvm::enumerate(indices.drop_back())) {
      Expr position = e(row.lookupOrDefault(index));
      at.push_back(select(inRange(position, e.dim(buffer, dim)), position, 0));
    }
    e.prefetch(buffer, append(at, column));
  }
}

Expr RowLoop::countAccesses(Emitter &e, Operation *op) const {
  Expr count = e.index(isa<memref::LoadOp, memref::StoreOp>(op));
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      if (!body.isUniform(&nested) || op != loop)
        count = count + countAccesses(e, &nested);
  auto inner = dyn_cast<scf::ForOp>(op);
  if (!inner || !loop.isDefinedOutsideOfLoop(inner.getUpperBound()))
    return count;
  return count * max(e(inner.getUpperBound()).toIndex(), 1);
}

Expr RowLoop::estimateCost(Emitter &e) const {
  return max(countAccesses(e, loop), 1);
}

IRMapping RowLoop::emitRowStart(Emitter &e, Expr row) const {
  IRMapping mapping;
  Exprs sizes = e.wrap(loop.getUpperBound().drop_back());
  for (auto [index, coordinate] :
       llvm::zip_first(e.delinearize(row, sizes), loop.getInductionVars()))
    mapping.map(coordinate, Value(index));
  body.emitRowStart(e, mapping);
  return mapping;
}

void RowLoop::emitColumns(Emitter &e, IRMapping row, Columns columns) const {
  Value column = loop.getInductionVars().back();
  row.map(column, Value(columns.first));
  auto isAligned = [&](Value, Value index) {
    return columns.isAligned && index == column;
  };
  body.emitColumns(e, row, {columns.width, isAligned, columns.bypassesCache});
}
