//===- RowLoop.cpp - What the columns of a row share ----------------------===//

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
  RowLoop rows(loop);
  rows.kinds[loop.getInductionVars().back()] = Kind::Consecutive;
  rows.classify(*loop.getBody());
  return rows;
}

void RowLoop::classify(Block &block) {
  for (Operation &op : block)
    classify(&op);
}

bool RowLoop::markVarying(ValueRange targets, ValueRange sources) {
  bool changed = false;
  for (auto [target, source] : llvm::zip_equal(targets, sources)) {
    if (isUniform(source) || !isUniform(target))
      continue;
    kinds[target] = Kind::Varying;
    changed = true;
  }
  return changed;
}

void RowLoop::classify(Operation *op) {
  auto areUniform = [&](ValueRange values) {
    return llvm::all_of(values, [&](Value v) { return isUniform(v); });
  };
  bool dependsOnColumn = false;
  op->walk([&](Operation *nested) {
    dependsOnColumn |= !areUniform(nested->getOperands());
    for (Value operand : nested->getOperands())
      if (!startsRow(operand.getDefiningOp()))
        lateOps.insert(op);
  });
  if (!dependsOnColumn)
    return;
  columnOps.insert(op);

  if (auto branch = dyn_cast<scf::IfOp>(op);
      branch && isUniform(branch.getCondition())) {
    for (Region &region : op->getRegions())
      for (Block &block : region) {
        classify(block);
        markVarying(op->getResults(), block.getTerminator()->getOperands());
      }
    return;
  }
  if (auto inner = dyn_cast<scf::ForOp>(op);
      inner && areUniform({inner.getLowerBound(), inner.getUpperBound(),
                           inner.getStep()})) {
    markVarying(inner.getRegionIterArgs(), inner.getInitArgs());
    do
      classify(*inner.getBody());
    while (markVarying(inner.getRegionIterArgs(), inner.getYieldedValues()));
    markVarying(inner.getResults(), inner.getRegionIterArgs());
    return;
  }

  Kind kind = Kind::Varying;
  if (isa<arith::AddIOp, arith::SubIOp>(op) && isUniform(op->getOperand(1)))
    kind = getKind(op->getOperand(0));
  else if (isa<arith::AddIOp>(op) && isUniform(op->getOperand(0)))
    kind = getKind(op->getOperand(1));
  for (Value result : op->getResults())
    kinds[result] = kind;

  auto noteAccess = [&](auto access) {
    isDivergent |= !isUniform(access.getMemRef());
    if (isStream(access.getMemRef(), access.getIndices()))
      streams.insert(access.getMemRef());
  };
  if (auto load = dyn_cast<memref::LoadOp>(op))
    noteAccess(load);
  else if (auto store = dyn_cast<memref::StoreOp>(op))
    noteAccess(store);
  else if (!op->hasTrait<OpTrait::Vectorizable>() &&
           !isa<scf::YieldOp, UnrealizedConversionCastOp>(op))
    isDivergent = true;
}

bool RowLoop::isStream(Value buffer, ValueRange indices) const {
  auto type = cast<MemRefType>(buffer.getType());
  // An i1 takes a byte in a buffer, but a bit in a vector.
  return !indices.empty() && getKind(indices.back()) == Kind::Consecutive &&
         llvm::all_of(indices.drop_back(),
                      [&](Value index) { return isUniform(index); }) &&
         type.isLastDimUnitStride() && !type.getElementType().isInteger(1) &&
         loop.isDefinedOutsideOfLoop(buffer);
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
  if (isDivergent || streams.empty())
    return 1;
  auto sizes = llvm::map_to_vector(streams, getStreamBytes);
  return limitWidth(vectorBytes / *llvm::max_element(sizes));
}

int64_t RowLoop::getWidthByNarrowest(int64_t vectorBytes) const {
  if (isDivergent || streams.empty())
    return 1;
  auto sizes = llvm::map_to_vector(streams, getStreamBytes);
  return limitWidth(vectorBytes / *llvm::min_element(sizes));
}

Expr RowLoop::areRowsAligned(Emitter &e, int64_t width) const {
  // Every allocation and argument is aligned, so the layouts decide.
  Expr bits = e.index(0);
  for (Value buffer : streams) {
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
                      [&](Operation *load) { return isUniform(load); });
}

SmallVector<memref::LoadOp> RowLoop::getStreamLoads() const {
  return llvm::filter_to_vector(collect<memref::LoadOp>(loop), [&](auto load) {
    return isStream(load.getMemRef(), load.getIndices()) &&
           load.getIndices().back() == loop.getInductionVars().back();
  });
}

int64_t RowLoop::getStreamedResultBytes() const {
  int64_t bytes = 0;
  for (auto store : collect<memref::StoreOp>(loop)) {
    Value buffer = store.getMemRef();
    auto readsIt = [&](Operation *user) {
      return isa<memref::LoadOp>(user) && loop->isAncestor(user);
    };
    if (!isStream(buffer, store.getIndices()) ||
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
      if (!isUniform(&nested) || op != loop)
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
  for (Operation &op : loop.getBody()->without_terminator())
    if (startsRow(&op))
      e.clone(op, mapping);
  return mapping;
}
