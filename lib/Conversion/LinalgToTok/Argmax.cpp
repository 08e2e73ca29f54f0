//===- Argmax.cpp - An argmax as tok.topk ---------------------------------===//
//
// Front ends spell the comparison in many ways, and disagree about NaN. So the
// body is not matched but run, on short rows, and compared with each known
// meaning.
//
//===----------------------------------------------------------------------===//

#include "Bodies.h"
#include "Idioms.h"
#include "Support/Elements.h"
#include "Support/Limits.h"
#include "Support/Tensors.h"

#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace mlir::tok;
using linalg::GenericOp;

namespace {
/// What the first NaN of a row does.
enum class OnNaN { Wins, IsSkipped, EndsTheSearch };

struct Best {
  double value;
  int64_t column;
};

class Argmax {
public:
  explicit Argmax(GenericOp op) : op(op) {}

  bool match();
  void raise();

private:
  bool matchOperands();
  bool onlyCompares();
  Best runBody(Best best, double value, int64_t column);
  bool agreesFrom(Best best, int64_t column);

  GenericOp op;
  OpOperand *rows = nullptr;
  /// Which of the two results is the value. The other is the column.
  unsigned valueResult = 0;
  /// The scalars that hold the current column.
  SmallVector<Value> counters;
  bool seeksMinimum = false;
  OnNaN onNaN = OnNaN::Wins;
};
} // namespace

bool Argmax::matchOperands() {
  if (op->getNumResults() != 2 || op.getNumReductionLoops() != 1)
    return false;
  valueResult = isa<FloatType>(getElementTypeOrSelf(op.getType(1)));
  Type type = getElementTypeOrSelf(op.getType(valueResult));
  for (OpOperand *input : op.getDpsInputOperands())
    if (getElementTypeOrSelf(input->get()) == type)
      rows = input;
  // A top-k gives +0 for -0, so it cannot stand in for the value.
  if (!rows || !isa<Float32Type, Float16Type, BFloat16Type>(type) ||
      !op->getResult(valueResult).use_empty())
    return false;

  AffineMap map = op.getMatchingIndexingMap(rows);
  if (!map.isPermutation())
    return false;
  unsigned last = map.getNumResults() - 1, loop = map.getDimPosition(last);
  int64_t length = op.getShape(rows).back();
  if (length < 1 || length > std::numeric_limits<int32_t>::max() ||
      llvm::any_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
        return op.getMatchingIndexingMap(&init) != map.dropResult(last);
      }))
    return false;

  SmallVector<Value> scalars(op.getRegionInputArgs());
  for (Operation &step : *op.getBody())
    llvm::append_range(scalars, step.getResults());
  counters = llvm::filter_to_vector(scalars, [&](Value scalar) {
    return getCountedLoop(op, scalar) == loop;
  });

  auto worst = dyn_cast_if_present<FloatAttr>(
      getUniformConstant(op.getOutputs()[valueResult]));
  if (!worst || !worst.getValue().isInfinity())
    return false;
  seeksMinimum = !worst.getValue().isNegative();
  auto first = dyn_cast_if_present<IntegerAttr>(
      getUniformConstant(op.getOutputs()[1 - valueResult]));
  return isZero(first) &&
         llvm::is_contained(ValueRange(counters).getTypes(), first.getType());
}

/// If so, the body depends only on how the values and the columns are ordered.
bool Argmax::onlyCompares() {
  DenseSet<Value> known(counters.begin(), counters.end());
  known.insert(op.getMatchingBlockArgument(rows));
  known.insert_range(op.getRegionOutputArgs());
  auto isKnown = [&](Value value) {
    return known.contains(value) ||
           (value.getType().isInteger(1) && matchPattern(value, m_Constant()));
  };
  for (Operation &step : *op.getBody()) {
    if (step.getNumResults() == 1 && isKnown(step.getResult(0)))
      continue;
    bool isLogic = isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(step) &&
                   step.getResult(0).getType().isInteger(1);
    if (!llvm::all_of(step.getOperands(), isKnown) ||
        !(isLogic || isa<arith::CmpFOp, arith::CmpIOp, arith::SelectOp,
                         arith::MaximumFOp, arith::MaxNumFOp, arith::MinimumFOp,
                         arith::MinNumFOp, linalg::YieldOp>(step)))
      return false;
    known.insert_range(step.getResults());
  }
  return true;
}

/// Folds one iteration. The column is -1 if that fails.
Best Argmax::runBody(Best best, double value, int64_t column) {
  Block scratch;
  Emitter e(op);
  e.setInsertionPointToStart(&scratch);
  IRMapping mapping;
  auto set = [&](Value scalar, Expr literal) {
    mapping.map(scalar, literal.as(e, scalar.getType()));
  };
  set(op.getMatchingBlockArgument(rows), value);
  set(op.getRegionOutputArgs()[valueResult], best.value);
  set(op.getRegionOutputArgs()[1 - valueResult], best.column);
  for (Value counter : counters)
    set(counter, column);
  for (Operation &step : op.getBody()->without_terminator()) {
    SmallVector<Value> folded;
    if (!mapping.contains(step.getResult(0)) &&
        succeeded(e.tryFold(e.clone(step, mapping), folded)))
      mapping.map(step.getResults(), folded);
  }

  auto getResult = [&](unsigned i) {
    return mapping.lookupOrDefault(
        op.getBody()->getTerminator()->getOperand(i));
  };
  FloatAttr next;
  if (!matchPattern(getResult(valueResult), m_Constant(&next)))
    return {0, -1};
  return {next.getValueAsDouble(),
          getConstantIntValue(getResult(1 - valueResult)).value_or(-1)};
}

/// Whether the body does what `onNaN` says, on all rows that go on from `best`.
/// Three columns meet every order of a state and a value.
bool Argmax::agreesFrom(Best best, int64_t column) {
  if (column == 3)
    return true;
  for (double value : {-kInfinity, 0.0, 1.0, kInfinity, std::nan("")}) {
    Best expected = best;
    if (seeksMinimum ? value < best.value : value > best.value)
      expected = {value, column};
    else if (std::isnan(value) && !std::isnan(best.value) &&
             onNaN != OnNaN::IsSkipped)
      expected = {value, onNaN == OnNaN::Wins ? column : best.column};
    Best got = runBody(best, value, column);
    bool isSame = got.value == expected.value ||
                  (std::isnan(got.value) && std::isnan(expected.value));
    if (!isSame || got.column != expected.column ||
        !agreesFrom(expected, column + 1))
      return false;
  }
  return true;
}

bool Argmax::match() {
  if (!op.hasPureTensorSemantics() || !matchOperands() || !onlyCompares())
    return false;
  for (OnNaN guess : {OnNaN::Wins, OnNaN::IsSkipped, OnNaN::EndsTheSearch}) {
    onNaN = guess;
    if (agreesFrom({seeksMinimum ? kInfinity : -kInfinity, 0}, 0))
      return true;
  }
  return false;
}

void Argmax::raise() {
  Emitter e(op);
  Value input = rows->get();
  int64_t rank = getRank(input);
  SmallVector<Value> operands = {input};
  if (onNaN == OnNaN::EndsTheSearch) {
    Expr none = e.i32(std::numeric_limits<int32_t>::max());
    auto findNaN = [&](ArrayRef<Expr> at, Expr x,
                       ArrayRef<Expr> first) -> Exprs {
      return {min(first[0], select(isNaN(x), at.back().toI32(), none))};
    };
    operands.push_back(e.reduceRows(input, none, findNaN).front());
  }
  // In a top-k, a NaN wins.
  auto rate = [&](ArrayRef<Expr> at, ArrayRef<Expr> in) {
    Expr score = seeksMinimum ? -in[0] : in[0];
    if (onNaN == OnNaN::IsSkipped)
      return select(isNaN(score), -kInfinity, score);
    if (onNaN == OnNaN::EndsTheSearch)
      return select(at.back().toI32() < in[1], score, -kInfinity);
    return score;
  };
  if (seeksMinimum || onNaN != OnNaN::Wins)
    input =
        e.generate(e.dims(input), getElementTypeOrSelf(input), operands, rate);

  SmallVector<ReassociationIndices> groups;
  for (int64_t dim : llvm::seq(rank - 1))
    groups.push_back({dim});
  if (!groups.empty())
    groups.back().push_back(rank - 1);
  Value columns =
      e.collapse(TopKOp::create(e, input, /*k=*/1).getIndices(), groups);
  Value old = op->getResult(1 - valueResult);
  if (Type type = getElementTypeOrSelf(old); !type.isInteger(32))
    columns = e.map(columns, type,
                    [&](ArrayRef<Expr>, Expr x) { return x.to(type); });
  old.replaceAllUsesWith(e.castTo(columns, old.getType()));
  op.erase();
}

void tok::raiseArgmax(GenericOp op) {
  if (Argmax argmax(op); argmax.match())
    argmax.raise();
}
