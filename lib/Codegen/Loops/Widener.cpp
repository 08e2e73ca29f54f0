//===- Widener.cpp - A loop's body for several columns --------------------===//

#include "Loops/RowLoop.h"
#include "PassDetail.h"
#include "tokir-c/ProgramABI.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

void tok::bypassCache(Operation *store) {
  auto wide = cast<vector::StoreOp>(store);
  wide.setNontemporal(true);
  wide.setAlignment(TOKIR_TENSOR_ALIGNMENT);
}

/// Maps each varying value to a vector, and any other to its first column's.
class RowLoop::Widener {
public:
  Widener(const RowLoop &rows, Emitter &e, IRMapping &mapping, Columns columns)
      : rows(rows), e(e), mapping(mapping), columns(columns) {}

  void emit(Operation *op) {
    if (rows.isUniform(op) || isConsecutive(op)) {
      e.clone(*op, mapping);
      return;
    }
    e.setLoc(op->getLoc());
    TypeSwitch<Operation *>(op)
        .Case<memref::LoadOp, memref::StoreOp, scf::ForOp, scf::IfOp>(
            [&](auto op) { widen(op); })
        .Default([&](Operation *op) { widenElementwise(op); });
  }

private:
  bool isConsecutive(Operation *op) const {
    return op->getNumResults() == 1 &&
           rows.getKind(op->getResult(0)) == Kind::Consecutive;
  }

  Expr get(Value value) { return e(mapping.lookupOrDefault(value)); }
  VectorType getVectorType(Value value) const {
    return VectorType::get(columns.width, value.getType());
  }

  Expr getVector(Value value) {
    VectorType type = getVectorType(value);
    Expr vector = get(value).as(e, type);
    if (rows.getKind(value) != Kind::Consecutive)
      return vector;
    return vector + e.lanes(columns.width, value.getType());
  }

  Expr getLane(Value value, int64_t lane) {
    if (rows.getKind(value) == Kind::Varying)
      return e.extract(get(value), lane);
    return rows.isUniform(value) ? get(value) : get(value) + lane;
  }

  Exprs getLanes(ValueRange values, int64_t lane) {
    return llvm::map_to_vector<4>(values,
                                  [&](Value v) { return getLane(v, lane); });
  }

  /// `values`, in the form that `targets` have.
  Exprs getLike(ValueRange values, ValueRange targets) {
    Exprs results;
    for (auto [value, target] : llvm::zip_equal(values, targets))
      results.push_back(rows.isUniform(target) ? get(value) : getVector(value));
    return results;
  }

  bool isAligned(ValueRange indices) const {
    return columns.isAligned &&
           indices.back() == rows.loop.getInductionVars().back();
  }

  void widen(memref::LoadOp load) {
    Value buffer = get(load.getMemRef());
    ValueRange indices = load.getIndices();
    Value result;
    if (rows.isStream(load.getMemRef(), indices)) {
      result = e.loadVector(buffer, getLanes(indices, 0), columns.width,
                            isAligned(indices));
    } else {
      result = e.makeVector(columns.width, [&](int64_t lane) {
        return e.load(buffer, getLanes(indices, lane));
      });
    }
    mapping.map(load.getResult(), result);
  }

  void widen(memref::StoreOp store) {
    Value buffer = get(store.getMemRef());
    ValueRange indices = store.getIndices();
    if (rows.isStream(store.getMemRef(), indices)) {
      Operation *wide = e.storeVector(getVector(store.getValue()), buffer,
                                      getLanes(indices, 0), isAligned(indices));
      if (columns.bypassesCache)
        bypassCache(wide);
      return;
    }
    for (int64_t lane : llvm::seq(columns.width))
      e.store(getLane(store.getValue(), lane), buffer, getLanes(indices, lane));
  }

  Exprs emitBlock(Block &block, ValueRange results) {
    for (Operation &op : block.without_terminator())
      emit(&op);
    return getLike(block.getTerminator()->getOperands(), results);
  }

  void widen(scf::ForOp loop) {
    auto body = [&](Expr index, ArrayRef<Expr> state) {
      mapping.map(loop.getInductionVar(), Value(index));
      mapping.map(loop.getRegionIterArgs(), e.unwrap(state));
      return emitBlock(*loop.getBody(), loop.getResults());
    };
    Exprs results =
        e.loop(get(loop.getLowerBound()), get(loop.getUpperBound()),
               get(loop.getStep()),
               getLike(loop.getInitArgs(), loop.getResults()), body);
    mapping.map(loop.getResults(), e.unwrap(results));
  }

  void widen(scf::IfOp branch) {
    auto types = llvm::map_to_vector(branch.getResults(), [&](Value result) {
      return rows.isUniform(result) ? result.getType() : getVectorType(result);
    });
    auto wide = scf::IfOp::create(e, types, get(branch.getCondition()),
                                  /*addThenBlock=*/false,
                                  /*addElseBlock=*/false);
    OpBuilder::InsertionGuard guard(e);
    for (auto [from, to] : llvm::zip(branch->getRegions(), wide->getRegions()))
      for (Block &block : from) {
        e.createBlock(&to);
        scf::YieldOp::create(e,
                             e.unwrap(emitBlock(block, branch.getResults())));
      }
    mapping.map(branch.getResults(), wide.getResults());
  }

  void widenElementwise(Operation *op) {
    OperationState state(op->getLoc(), op->getName());
    for (Value operand : op->getOperands())
      state.operands.push_back(getVector(operand));
    for (Value result : op->getResults())
      state.types.push_back(getVectorType(result));
    state.addAttributes(op->getAttrs());
    mapping.map(op->getResults(), e.create(state)->getResults());
  }

  const RowLoop &rows;
  Emitter &e;
  IRMapping &mapping;
  Columns columns;
};

void RowLoop::emitColumns(Emitter &e, IRMapping row, Columns columns) const {
  row.map(loop.getInductionVars().back(), Value(columns.first));
  Widener widener(*this, e, row, columns);
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (startsRow(&op))
      continue;
    if (columns.width == 1)
      e.clone(op, row);
    else
      widener.emit(&op);
  }
  e.setLoc(loop.getLoc());
}
