//===- Assignment.cpp - The best split of one op --------------------------===//
//
// A factor's candidates are the splits that its dimensions already have, and
// their prefixes. There are few, so every combination is priced.
//
//===----------------------------------------------------------------------===//

#include "Assignment.h"

#include "ReshardPlan.h"

using namespace mlir;
using namespace mlir::tok;

bool TensorState::refine(const Grid &grid, const Layout &proposal,
                         ArrayRef<AxisSet> avoided) {
  if (isFixed)
    return false;
  bool changed = false;
  for (auto [dim, have] : llvm::enumerate(layout.dims)) {
    ArrayRef<int16_t> want = proposal.dims[dim];
    if (want.take_front(have.size()) != ArrayRef(have))
      continue;
    AxisSet taken = layout.getSplitAxes() | layout.partial |
                    (avoided.empty() ? 0 : avoided[dim]);
    for (auto next = want; next.size() > have.size(); next = next.drop_back()) {
      if ((toSet(next.drop_front(have.size())) & taken) ||
          !grid.shardsNest(type.getDimSize(dim), have, next) ||
          !grid.shardsNest(type.getDimSize(dim), next, want))
        continue;
      have = Axes(next);
      changed = true;
      break;
    }
  }
  return changed;
}

bool tok::areSummable(ArrayRef<TensorState *> tensors) {
  return llvm::all_of(tensors, [](TensorState *tensor) {
    return tensor && isSummable(tensor->type.getElementType());
  });
}

int64_t Assignment::getNumShards(const Grid &grid) const {
  int64_t product = 1;
  for (const Axes &axes : factorAxes)
    product *= grid.getNumShards(axes);
  return product;
}

namespace {
class Search {
public:
  Search(const Grid &grid, const ShardingRule &rule,
         ArrayRef<TensorState *> operands, ArrayRef<TensorState *> results,
         function_ref<ArrayRef<Axes>(const Factor &)> getOffers = nullptr)
      : grid(grid), rule(rule), operands(operands), results(results),
        factorAxes(rule.factors.size()) {
    for (const Factor &factor : rule.factors)
      candidates.push_back(getCandidates(factor, getOffers ? getOffers(factor)
                                                           : ArrayRef<Axes>()));
  }

  void visitAll(AxisSet carriedAxes, function_ref<void(Assignment)> callback) {
    carried = carriedAxes;
    visit(0, carried, callback);
  }

  Assignment choose() {
    std::optional<Assignment> best;
    Price bestPrice;
    auto keepBest = [&](Assignment assignment) {
      Price price = getPrice(assignment);
      if (!best || price < bestPrice) {
        best = std::move(assignment);
        bestPrice = price;
      }
    };
    // A sum that the results do not keep is finished before the op or after
    // it. Before wins a tie, since the operand's other users can share it.
    AxisSet passable = getPassableAxes(), kept = passable;
    for (TensorState *result : results)
      kept &= result ? result->layout.partial : 0;
    visitAll(kept, keepBest);
    if (kept != passable)
      visitAll(passable, keepBest);
    return std::move(*best);
  }

private:
  /// Stationary operands moved, then bytes, then the inverse of the number of
  /// shards and of axes. Less is better.
  using Price = std::tuple<int, double, int64_t, int>;

  /// The axes of the partial sums that could pass through the op.
  AxisSet getPassableAxes() const {
    if (!areSummable(results))
      return 0;
    AxisSet axes = 0;
    for (unsigned addend : rule.addends)
      axes |= operands[addend]->layout.partial;
    for (TensorState *operand : operands)
      if (operand)
        axes &= ~operand->layout.getSplitAxes();
    return axes;
  }

  SmallVector<Axes> getCandidates(const Factor &factor,
                                  ArrayRef<Axes> offers) const {
    SmallVector<Axes> found;
    auto addPrefixes = [&](Axes axes) {
      for (; !axes.empty(); axes.pop_back()) {
        int64_t numShards = grid.getNumShards(axes);
        if (!llvm::is_contained(found, axes) &&
            (numShards == 1 || !factor.canSplit || factor.canSplit(numShards)))
          found.push_back(axes);
      }
    };
    if (factor.kind != FactorKind::Reduction || areSummable(results)) {
      for (auto [isResult, tensor, dim] : factor.dims)
        addPrefixes((isResult ? results : operands)[tensor]->layout.dims[dim]);
      llvm::for_each(offers, addPrefixes);
    }
    found.emplace_back();
    return found;
  }

  void visit(size_t factor, AxisSet used,
             function_ref<void(Assignment)> callback) {
    if (factor == factorAxes.size())
      return callback(getAssignment());
    for (const Axes &axes : candidates[factor]) {
      if (toSet(axes) & used)
        continue;
      factorAxes[factor] = axes;
      visit(factor + 1, used | toSet(axes), callback);
    }
  }

  Assignment getAssignment() const {
    auto getWhole = [](TensorState *tensor) {
      return Layout::whole(tensor ? tensor->type.getRank() : 0);
    };
    Assignment result{factorAxes, carried, 0,
                      llvm::map_to_vector(operands, getWhole),
                      llvm::map_to_vector(results, getWhole)};
    for (auto [factor, axes] : llvm::zip_equal(rule.factors, factorAxes)) {
      for (auto [isResult, tensor, dim] : factor.dims)
        (isResult ? result.results : result.operands)[tensor].dims[dim] = axes;
      if (factor.kind == FactorKind::Reduction)
        result.reduced |= toSet(axes);
    }
    for (unsigned addend : rule.addends)
      result.operands[addend].partial |= carried;
    for (unsigned accumulator : rule.accumulators)
      result.operands[accumulator].partial |= result.reduced;
    for (Layout &layout : result.results)
      layout.partial = carried | result.reduced;
    result.mergeCost = getMergeCost(result);
    return result;
  }

  /// A merge is one collective, of the results that the factor does not split.
  double getMergeCost(const Assignment &assignment) const {
    double bytes = 0;
    for (auto [factor, axes] : llvm::zip_equal(rule.factors, factorAxes)) {
      int64_t numShards = grid.getNumShards(axes);
      if (factor.kind != FactorKind::Merge || numShards == 1)
        continue;
      bytes += kLatencyBytes;
      for (auto [result, layout] : llvm::zip(results, assignment.results))
        if (result && !(layout.getSplitAxes() & toSet(axes)))
          bytes += (factor.mergesInTransit ? 1 : numShards) *
                   estimateBytes(grid, result->type, layout);
    }
    return bytes;
  }

  Price getPrice(const Assignment &assignment) const {
    int numMoved = 0;
    for (unsigned index : rule.stationary)
      numMoved +=
          operands[index]->layout.dims != assignment.operands[index].dims;

    double bytes = assignment.mergeCost;
    for (auto [operand, layout] : llvm::zip(operands, assignment.operands))
      if (operand)
        bytes += getReshardCost(grid, operand->type, operand->layout, layout);
    for (auto [result, layout] : llvm::zip(results, assignment.results)) {
      if (!result)
        continue;
      TensorState wanted = *result;
      wanted.refine(grid, layout);
      bytes += getReshardCost(grid, wanted.type, layout, wanted.layout);
    }

    Axes split;
    for (const Axes &axes : factorAxes)
      split.append(axes);
    return {numMoved, bytes, -grid.getNumShards(split),
            -static_cast<int>(split.size())};
  }

  const Grid &grid;
  const ShardingRule &rule;
  ArrayRef<TensorState *> operands;
  ArrayRef<TensorState *> results;
  SmallVector<Axes> factorAxes;
  AxisSet carried = 0;
  SmallVector<SmallVector<Axes>> candidates;
};
} // namespace

Assignment tok::chooseAssignment(const Grid &grid, const ShardingRule &rule,
                                 ArrayRef<TensorState *> operands,
                                 ArrayRef<TensorState *> results) {
  return Search(grid, rule, operands, results).choose();
}

void tok::visitAssignments(
    const Grid &grid, const ShardingRule &rule,
    ArrayRef<TensorState *> operands, ArrayRef<TensorState *> results,
    AxisSet carried, function_ref<ArrayRef<Axes>(const Factor &)> getOffers,
    function_ref<void(Assignment)> visit) {
  Search(grid, rule, operands, results, getOffers).visitAll(carried, visit);
}
