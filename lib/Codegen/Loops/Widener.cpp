//===- Widener.cpp - A loop's body for several columns --------------------===//

#include "Loops/Vectorizer.h"
#include "PassDetail.h"
#include "Support/Tensors.h"
#include "Workarounds/Workarounds.h"
#include "tokir-c/ProgramABI.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

void tok::bypassCache(Operation *store) {
  auto wide = cast<vector::StoreOp>(store);
  wide.setNontemporal(true);
  wide.setAlignment(TOKIR_TENSOR_ALIGNMENT);
}

/// No buffer is aligned to more than the runtime promises.
static llvm::MaybeAlign getAlignment(Value buffer, int64_t width,
                                     bool isAligned) {
  if (!isAligned)
    return std::nullopt;
  int64_t bytes = width * getStorageBytes(getElementTypeOrSelf(buffer));
  return llvm::Align(llvm::MinAlign(bytes, TOKIR_TENSOR_ALIGNMENT));
}

Expr tok::loadColumns(Emitter &e, Value buffer, ArrayRef<Expr> indices,
                      int64_t width, bool isAligned) {
  Value view = viewBoolsAsBytes(e, buffer);
  Expr values = e.emit<vector::LoadOp>(
      VectorType::get(width, getElementTypeOrSelf(view)), view,
      e.unwrap(indices),
      /*nontemporal=*/false, getAlignment(buffer, width, isAligned));
  return view == buffer ? values : values != 0;
}

Operation *tok::storeColumns(Expr values, Value buffer, ArrayRef<Expr> indices,
                             bool isAligned) {
  Emitter &e = values.getEmitter();
  Value view = viewBoolsAsBytes(e, buffer);
  int64_t width = cast<VectorType>(values.getType()).getNumElements();
  return vector::StoreOp::create(e, values.to(getElementTypeOrSelf(view)), view,
                                 e.unwrap(indices), /*nontemporal=*/false,
                                 getAlignment(buffer, width, isAligned));
}

/// Maps each varying value to a vector, and any other to its first column's.
class Vectorizer::Widener {
public:
  Widener(const Vectorizer &rows, Emitter &e, IRMapping &mapping,
          Columns columns)
      : rows(rows), e(e), mapping(mapping), columns(columns) {}

  void emit(Operation *op) {
    if (rows.isUniform(op) || isConsecutive(op)) {
      e.clone(*op, mapping);
      return;
    }
    e.setLoc(op->getLoc());
    TypeSwitch<Operation *>(op)
        .Case<arith::CmpIOp, memref::LoadOp, memref::StoreOp, scf::ForOp,
              scf::IfOp>([&](auto op) { widen(op); })
        .Default([&](Operation *op) { widenElementwise(op); });
  }

  Expr getVector(Value value) {
    VectorType type = getVectorType(value);
    Expr vector = get(value).as(e, type);
    if (rows.getKind(value) != Kind::Consecutive)
      return vector;
    return vector + e.lanes(columns.width, value.getType());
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

  template <typename OpT>
  bool isAligned(OpT access) const {
    return columns.isAligned &&
           columns.isAligned(access.getMemRef(), access.getIndices().back());
  }

  /// Compares a counter with a limit in 32-bit lanes, which take half the work.
  void widen(arith::CmpIOp compare) {
    using Predicate = arith::CmpIPredicate;
    if (!llvm::is_contained(rows.counters, compare.getLhs()) ||
        !rows.isUniform(compare.getRhs()) ||
        llvm::is_contained(
            {Predicate::ult, Predicate::ule, Predicate::ugt, Predicate::uge},
            compare.getPredicate()))
      return widenElementwise(compare);
    Expr first = get(compare.getLhs());
    Expr lanes = e.lanes(columns.width, e.getI32Type());
    Expr limit =
        clamp(max(get(compare.getRhs()), -1) - first, -1, columns.width);
    mapping.map(compare.getResult(),
                Value(e.emit<arith::CmpIOp>(
                    compare.getPredicate(), Value(lanes),
                    Value(limit.toI32().as(e, lanes.getType())))));
  }

  /// Whether `value` grows by at most one with each column, and never falls.
  bool isGradual(Value value) const {
    if (rows.getKind(value) != Kind::Varying)
      return true;
    Operation *op = value.getDefiningOp();
    return isa_and_present<arith::AddIOp, arith::MinSIOp>(op) &&
           llvm::any_of(op->getOperands(),
                        [&](Value v) { return rows.isUniform(v); }) &&
           llvm::all_of(op->getOperands(),
                        [&](Value v) { return isGradual(v); });
  }

  /// How many neighbouring columns share each `index`, at the least, as when
  /// each reads its bit of a packed word.
  int64_t getRunLength(Value index) const {
    if (auto cast = index.getDefiningOp<arith::IndexCastOp>())
      index = cast.getIn();
    auto shift = index.getDefiningOp<arith::ShRSIOp>();
    if (!shift || !isGradual(shift.getLhs()))
      return 1;
    return 1 << std::clamp<int64_t>(
               getConstantIntValue(shift.getRhs()).value_or(0), 0, 30);
  }

  Expr gather(Value buffer, ValueRange indices) {
    auto loadLane = [&](int64_t lane) {
      return e.load(buffer, getLanes(indices, lane));
    };
    auto isUniform = [&](Value index) { return rows.isUniform(index); };
    int64_t run =
        !indices.empty() && llvm::all_of(indices.drop_back(), isUniform)
            ? getRunLength(indices.back())
            : 1;
    if (run < 4)
      return e.makeVector(columns.width, loadLane);
    // One load for each run of columns serves them all.
    Expr words = getVector(indices.back()).toI32();
    Expr values = loadLane(columns.width - 1);
    for (int64_t lane = 0; lane < columns.width; lane += run)
      values = select(words == e.extract(words, lane), loadLane(lane), values);
    return values;
  }

  void widen(memref::LoadOp load) {
    Value buffer = get(load.getMemRef());
    ValueRange indices = load.getIndices();
    Value result = rows.isStream(load.getMemRef(), indices)
                       ? loadColumns(e, buffer, getLanes(indices, 0),
                                     columns.width, isAligned(load))
                       : gather(buffer, indices);
    mapping.map(load.getResult(), result);
  }

  void widen(memref::StoreOp store) {
    Value buffer = get(store.getMemRef());
    ValueRange indices = store.getIndices();
    if (rows.isStream(store.getMemRef(), indices)) {
      Operation *wide = storeColumns(getVector(store.getValue()), buffer,
                                     getLanes(indices, 0), isAligned(store));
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

  const Vectorizer &rows;
  Emitter &e;
  IRMapping &mapping;
  Columns columns;
};

Exprs Vectorizer::emitColumns(Emitter &e, IRMapping &mapping,
                              Columns columns) const {
  Location loc = e.getLoc();
  Widener widener(*this, e, mapping, columns);
  for (Operation &op : body->without_terminator()) {
    if (startsRow(&op))
      continue;
    if (columns.width == 1)
      e.clone(op, mapping);
    else
      widener.emit(&op);
  }
  e.setLoc(loc);
  return llvm::map_to_vector<4>(
      body->getTerminator()->getOperands(), [&](Value value) {
        return columns.width == 1 ? e(mapping.lookupOrDefault(value))
                                  : widener.getVector(value);
      });
}
