//===- MergeableReduction.cpp - Reductions whose parts can merge ----------===//

#include "Analysis/MergeableReduction.h"

#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

static bool isCombiner(Operation *op) {
  return isa_and_present<arith::AddFOp, arith::AddIOp, arith::AndIOp,
                         arith::MaximumFOp, arith::MaxNumFOp, arith::MaxSIOp,
                         arith::MaxUIOp, arith::MinimumFOp, arith::MinNumFOp,
                         arith::MinSIOp, arith::MinUIOp, arith::MulFOp,
                         arith::MulIOp, arith::OrIOp, arith::XOrIOp>(op);
}

/// Most of the tiny floats have no infinity, NaN or zero to start from.
static bool hasIdentities(Type type) {
  return type.isIntOrIndex() || isa<Float8E4M3FNType, Float8E5M2Type>(type) ||
         (isa<FloatType>(type) && type.getIntOrFloatBitWidth() >= 16);
}

static Expr getIdentity(Emitter &e, Operation *combiner) {
  Type type = combiner->getResult(0).getType();
  if (auto real = dyn_cast<FloatType>(type)) {
    const llvm::fltSemantics &format = real.getFloatSemantics();
    APFloat identity =
        TypeSwitch<Operation *, APFloat>(combiner)
            .Case([&](arith::AddFOp) {
              return APFloat::getZero(format, /*Negative=*/true);
            })
            .Case([&](arith::MulFOp) { return APFloat::getOne(format); })
            .Case([&](arith::MaximumFOp) {
              return APFloat::getInf(format, /*Negative=*/true);
            })
            .Case([&](arith::MinimumFOp) { return APFloat::getInf(format); })
            .Default([&](Operation *) { return APFloat::getNaN(format); });
    return e.constant(e.getFloatAttr(type, identity));
  }
  unsigned bits = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  APInt identity =
      TypeSwitch<Operation *, APInt>(combiner)
          .Case([&](arith::MulIOp) { return APInt(bits, 1); })
          .Case([&](arith::MaxSIOp) { return APInt::getSignedMinValue(bits); })
          .Case([&](arith::MinSIOp) { return APInt::getSignedMaxValue(bits); })
          .Case<arith::AndIOp, arith::MinUIOp>(
              [&](auto) { return APInt::getAllOnes(bits); })
          .Default([&](Operation *) { return APInt::getZero(bits); });
  return e.constant(e.getIntegerAttr(type, identity));
}

/// Builds or folds the elementwise `op` on other operands, or vectors of them.
static Expr apply(Operation *op, ArrayRef<Expr> operands) {
  Emitter &e = operands.front().getEmitter();
  Type type = op->getResult(0).getType();
  if (auto vector = dyn_cast<VectorType>(operands.front().getType()))
    type = vector.clone(type);
  Operation *copy = e.create(e.getLoc(), op->getName().getIdentifier(),
                             e.unwrap(operands), type, op->getAttrs());
  SmallVector<Value> folded;
  bool hasFolded = succeeded(e.tryFold(copy, folded)) && !folded.empty();
  return e(hasFolded ? folded.front() : copy->getResult(0));
}

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

bool MergeableReduction::dependsOnResults(Value value) const {
  SetVector<Value> reached;
  reached.insert_range(op.getRegionOutputArgs());
  for (size_t i = 0; i < reached.size(); ++i)
    for (Operation *user : reached[i].getUsers())
      reached.insert_range(
          op.getBlock()->findAncestorOpInBlock(*user)->getResults());
  return reached.contains(value);
}

bool MergeableReduction::matchResult(unsigned i) {
  Value old = op.getRegionOutputArgs()[i];
  Value next = op.getBlock()->getTerminator()->getOperand(i);
  auto choice = next.getDefiningOp<arith::SelectOp>();
  if (choice &&
      (choice.getTrueValue() == old || choice.getFalseValue() == old)) {
    bool changesIf = choice.getFalseValue() == old;
    next = changesIf ? choice.getTrueValue() : choice.getFalseValue();
    if (dependsOnResults(choice.getCondition())) {
      bool agrees =
          !takes || (takes == choice.getCondition() && takesIf == changesIf);
      takes = choice.getCondition();
      takesIf = changesIf;
      combiners.push_back(nullptr);
      terms.push_back(next);
      return agrees && !dependsOnResults(next);
    }
  }
  Operation *combiner = next.getDefiningOp();
  if (!isCombiner(combiner) ||
      !llvm::is_contained(combiner->getOperands(), old))
    return false;
  combiners.push_back(combiner);
  terms.push_back(combiner->getOperand(combiner->getOperand(0) == old));
  return !dependsOnResults(terms.back());
}

/// Whether `condition` is logic on comparisons of nothing but `lhs` and `rhs`.
static bool comparesOnly(Value condition, Value lhs, Value rhs) {
  Operation *op = condition.getDefiningOp();
  if (isa_and_present<arith::CmpFOp>(op))
    return llvm::all_of(op->getOperands(),
                        [&](Value v) { return v == lhs || v == rhs; });
  if (isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
    return llvm::all_of(op->getOperands(),
                        [&](Value v) { return comparesOnly(v, lhs, rhs); });
  return matchPattern(condition, m_Constant());
}

/// Finds the key, and tries the condition on each way in which two keys can
/// relate. It must rank them, with one place for NaN.
bool MergeableReduction::matchComparison() {
  auto isKey = [&](unsigned i) {
    Value term = terms[i], best = op.getRegionOutputArgs()[i];
    auto integers = takes.getDefiningOp<arith::CmpIOp>();
    if (!integers)
      return comparesOnly(takes, term, best);
    return llvm::is_contained(integers.getOperands(), term) &&
           llvm::is_contained(integers.getOperands(), best);
  };
  auto results = llvm::seq(op->getNumResults());
  auto found = llvm::find_if(results, isKey);
  if (found == results.end() || op.getNumReductionLoops() != 1)
    return false;
  key = *found;

  Block scratch;
  Emitter e(op.getLoc(), OpBuilder::atBlockEnd(op.getBlock()));
  e.setInsertionPointToStart(&scratch);
  Type type = terms[key].getType();
  auto make = [&](auto literal) { return Expr(literal).as(e, type); };
  auto beats = [&](Expr lhs, Expr rhs) {
    return matchPattern(wins(lhs, rhs), m_One());
  };
  Expr low = make(0), high = make(1);
  if (type.isInteger(1) || beats(low, high) == beats(high, low))
    return false;
  bool takesNaN = false;
  if (isa<FloatType>(type)) {
    Expr nan = make(std::numeric_limits<double>::quiet_NaN());
    takesNaN = beats(nan, low);
    replacesNaN = beats(low, nan);
    if (takesNaN && replacesNaN)
      return false;
  }

  // A key that is combined must follow the same ranking.
  Operation *combiner = combiners[key];
  if (!combiner)
    return true;
  Value changes = op.getBlock()->getTerminator()->getOperand(key);
  Expr other = isa<FloatType>(type) ? high : make(-1);
  Expr winner = beats(other, low) ? other : low;
  bool skipsNaN =
      isa<arith::MaxNumFOp, arith::MinNumFOp>(combiner) && !takesNaN;
  return changes == combiner->getResult(0) &&
         (skipsNaN ||
          isa<arith::MaximumFOp, arith::MaxSIOp, arith::MaxUIOp,
              arith::MinimumFOp, arith::MinSIOp, arith::MinUIOp>(combiner)) &&
         matchPattern(apply(combiner, {low, other}) == winner, m_One());
}

std::optional<MergeableReduction>
MergeableReduction::match(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op->getNumResults() == 0)
    return std::nullopt;
  MergeableReduction reduction(op);
  for (unsigned i : llvm::seq(op->getNumResults()))
    if (!hasIdentities(op.getRegionOutputArgs()[i].getType()) ||
        !reduction.matchResult(i))
      return std::nullopt;
  if (reduction.selects() && !reduction.matchComparison())
    return std::nullopt;
  return reduction;
}

Value MergeableReduction::getOnlyTerm() const {
  Operation *yield = op.getBlock()->getTerminator();
  bool isPlain = terms.size() == 1 && combiners[0] &&
                 yield->getOperand(0) == combiners[0]->getResult(0);
  return isPlain ? terms[0] : Value();
}

bool MergeableReduction::mayStopAtNaN() const {
  return selects() && combiners[key] && isa<FloatType>(terms[key].getType());
}

bool MergeableReduction::canAppendParts() const {
  if (!mayStopAtNaN())
    return true;
  // Otherwise a NaN in the key changes how all later parts select.
  if (isa<arith::MaximumFOp, arith::MinimumFOp>(combiners[key]))
    return !replacesNaN;
  auto initial =
      dyn_cast_if_present<FloatAttr>(getUniformConstant(op.getDpsInits()[key]));
  return initial && !initial.getValue().isNaN();
}

void MergeableReduction::skipTermsUnless(Emitter &e, Expr isReal) {
  OpBuilder::InsertionGuard guard(e);
  for (auto [combiner, term, old] :
       llvm::zip_equal(combiners, terms, op.getRegionOutputArgs())) {
    e.setInsertionPoint(combiner);
    term = select(isReal, e(term), getIdentity(e, combiner));
    combiner->setOperand(combiner->getOperand(0) == old, term);
  }
}

//===----------------------------------------------------------------------===//
// States
//===----------------------------------------------------------------------===//

Expr MergeableReduction::wins(Expr challenger, Expr best) const {
  Emitter &e = best.getEmitter();
  std::function<Expr(Value)> evaluate = [&](Value value) {
    if (value == terms[key])
      return challenger;
    if (value == op.getRegionOutputArgs()[key])
      return best;
    if (TypedAttr constant; matchPattern(value, m_Constant(&constant)))
      return e.constant(constant).as(e, best.getType());
    Operation *logic = value.getDefiningOp();
    return apply(logic, llvm::map_to_vector<4>(logic->getOperands(), evaluate));
  };
  return takesIf ? evaluate(takes) : ~evaluate(takes);
}

SmallVector<Type> MergeableReduction::getStateTypes() const {
  SmallVector<Type> types(ValueRange(terms).getTypes());
  if (selects())
    types.push_back(IndexType::get(op.getContext()));
  return types;
}

Exprs MergeableReduction::getEmptyState(Emitter &e,
                                        ArrayRef<Expr> initial) const {
  Exprs state(initial);
  for (auto [i, combiner] : llvm::enumerate(combiners))
    if (combiner && !(selects() && i == key))
      state[i] = getIdentity(e, combiner);
  if (selects())
    state.push_back(e.index(-1));
  return state;
}

Exprs MergeableReduction::merge(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) const {
  Expr takesRight;
  if (selects()) {
    Expr isLeftLater = lhs.back() > rhs.back();
    takesRight = isLeftLater ^ wins(select(isLeftLater, lhs[key], rhs[key]),
                                    select(isLeftLater, rhs[key], lhs[key]));
  }
  return llvm::map_to_vector<4>(llvm::seq(lhs.size()), [&](size_t i) {
    if (i < combiners.size() && combiners[i])
      return apply(combiners[i], {lhs[i], rhs[i]});
    return select(takesRight, rhs[i], lhs[i]);
  });
}

Exprs MergeableReduction::finish(ArrayRef<Expr> state,
                                 ArrayRef<Expr> initial) const {
  Exprs results(state.take_front(terms.size()));
  for (auto [result, first, combiner] :
       llvm::zip_equal(results, initial, combiners))
    if (combiner)
      result = apply(combiner, {first, result});
  return results;
}

SmallVector<Value> MergeableReduction::trackWinner(Emitter &e, Value hasTaken,
                                                   Value winner) const {
  auto replace = [&](Value next, Value old) -> Value {
    return arith::SelectOp::create(e, takes, takesIf ? next : old,
                                   takesIf ? old : next);
  };
  return {replace(e.i1(true), hasTaken), replace(terms[key], winner)};
}

Exprs MergeableReduction::appendPart(ArrayRef<Expr> results,
                                     ArrayRef<Expr> part) const {
  Expr takesPart;
  if (selects())
    takesPart = part[terms.size()] & wins(part.back(), results[key]);
  return llvm::map_to_vector<4>(llvm::seq(terms.size()), [&](size_t i) {
    return combiners[i] ? apply(combiners[i], {results[i], part[i]})
                        : select(takesPart, part[i], results[i]);
  });
}
