//===- Logits.cpp - Rules for masks, top-k and the loss -------------------===//

#include "Dialect/Tok/Utils/Logits.h"
#include "Merges.h"
#include "Sharding/Rules/Rules.h"
#include "VocabShard.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

//===----------------------------------------------------------------------===//
// Masks
//===----------------------------------------------------------------------===//

static SmallVector<Value> buildMask(Operation *op, OpShard &shard) {
  int64_t column = getRank(op->getResult(0)) - 1;
  return cloneVocabOp(cast<VocabOpInterface>(op), shard, 0, column)
      ->getResults();
}

//===----------------------------------------------------------------------===//
// Top-k
//===----------------------------------------------------------------------===//

/// Returns this shard's best columns. Each is one i64, with the value's bits
/// above the global index, so that one collective carries both.
static Value findCandidates(TopKOp op, OpShard &shard, int64_t column) {
  // Never more than the shard is wide. A shard then runs out of candidates only
  // where the vocabulary ends, so no filler comes before a real -inf.
  Expr count = min(shard.dim(shard.getOperand(0), column), op.getK());
  int64_t k = std::max<int64_t>(count.getConstant().value_or(op.getK()), 1);
  auto local = cast<TopKOp>(cloneVocabOp(op, shard, 0, column));
  local.setK(k);
  for (Value result : local->getResults())
    result.setType(
        withDimSize(cast<RankedTensorType>(result.getType()), column, k));

  Type bits =
      shard.getIntegerType(op.getValues().getType().getElementTypeBitWidth());
  auto pack = [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
    return (in[0].bitcast(bits).toI64() << 32) | (in[1].toI64() & 0xffffffffLL);
  };
  Exprs sizes = shard.dims(local.getValues());
  Expr packed =
      shard.generate(sizes, shard.getI64Type(), local.getResults(), pack);
  if (count.getConstant() == k)
    return packed;
  sizes.back() = count;
  return shard.extractSlice(packed, Exprs(sizes.size(), 0), sizes);
}

/// The gathered candidates are in the order of the shards, and of equal values
/// in one shard the lower index comes first. So ties fall as they would have.
static SmallVector<Value> buildTopK(TopKOp op, OpShard &shard) {
  int64_t column = getRank(op.getInput()) - 1;
  if (!shard.isSplit(0, column))
    return shard.cloneOp()->getResults();

  Value own = findCandidates(op, shard, column);
  Findings findings(shard, own, column,
                    "merges each shard's best columns in tok.topk");
  Exprs sizes = shard.dims(own);
  Expr count = max(sizes.back(), 1);
  sizes.back() = sizes.back() * shard.getNumShards(0, column);
  auto loadCandidate = [&](ArrayRef<Expr> row, Expr candidate) {
    return findings.load(candidate / count, append(row, candidate % count));
  };

  Type type = op.getValues().getType().getElementType();
  Type bits = shard.getIntegerType(type.getIntOrFloatBitWidth());
  Value values =
      shard.generate(sizes, type, {}, [&](ArrayRef<Expr> at, ArrayRef<Expr>) {
        return (loadCandidate(at.drop_back(), at.back()) >> 32)
            .to(bits)
            .bitcast(type);
      });
  auto best = TopKOp::create(shard, shard.getResultType(0),
                             shard.getResultType(1), values, ValueRange(),
                             op.getKAttr(), /*vocab_size=*/nullptr);
  auto unpackIndex = [&](ArrayRef<Expr> position, ArrayRef<Expr> in) {
    return loadCandidate(position.drop_back(), in[0].toIndex()).toI32();
  };
  Value winners = best.getIndices();
  Expr indices = shard.generate(shard.dims(winners), shard.getI32Type(),
                                winners, unpackIndex);
  return {best.getValues(), shard.castTo(indices, winners.getType())};
}

//===----------------------------------------------------------------------===//
// Cross entropy
//===----------------------------------------------------------------------===//

template <typename OpT>
static OpT cloneLossOp(OpT op, OpShard &shard) {
  Value targets = skipPadding(shard, op.getTargetsMutable().getOperandNumber(),
                              op.getIgnoreIndex())
                      .ids;
  auto local = cast<OpT>(cloneVocabOp(op, shard,
                                      op.getLogitsMutable().getOperandNumber(),
                                      getRank(op.getTargets())));
  local.getTargetsMutable().assign(targets);
  return local;
}

namespace {
/// The results of `tok.cross_entropy`, in their order.
enum LossTerm : int64_t { kLoss, kLogSumExp, kRemainder, kNumLossTerms };
} // namespace

/// One token's results, from the `terms` of each shard and its `weight`.
static Exprs mergeLosses(Emitter &e, int64_t numShards,
                         function_ref<Expr(Expr, LossTerm)> term,
                         function_ref<Expr(Expr)> weight) {
  MergedLevels levels(e, numShards, [&](Expr i) -> Exprs {
    return {term(i, kLogSumExp), term(i, kRemainder)};
  });
  Expr loss = levels.sum([&](Expr i) {
    Expr part = weight(i);
    return select(part > 0, term(i, kLoss) - part * levels.getLogShare(i), 0.0);
  });
  return {loss, levels.getLogSumExp(), levels.getRemainder()};
}

static SmallVector<Value> buildLoss(CrossEntropyOp op, OpShard &shard) {
  int64_t column = getRank(op.getTargets());
  CrossEntropyOp clone = cloneLossOp(op, shard);
  if (!shard.isSplit(0, column))
    return clone->getResults();
  auto local = CrossEntropyOp::create(
      shard, SmallVector<Type>(kNumLossTerms, shard.getResultType(0)),
      clone.getOperands(), clone.getProperties());
  clone.erase();

  Exprs tokens = shard.dims(local.getTargets());
  Value packed = shard.generate(
      append(tokens, int64_t{kNumLossTerms}), shard.getF32Type(),
      local.getResults(), [](ArrayRef<Expr> at, ArrayRef<Expr> in) {
        return select(at.back() == 0, in[0],
                      select(at.back() == 1, in[1], in[2]));
      });
  Findings terms(shard, packed, column,
                 "merges each shard's loss in tok.cross_entropy");

  Expr width = shard.dim(local.getLogits(), column);
  VocabWindow window(shard, local, width);
  auto merge = [&](ArrayRef<Expr> token, Expr target) {
    auto term = [&](Expr i, int64_t which) {
      return terms.load(i, append(token, which));
    };
    auto weight = [&](Expr i) {
      VocabWindow other = window;
      other.offset = i * width;
      other.realCount = clamp(window.vocabSize - other.offset, 0, width);
      return LossTarget(local, other, target).getWeight();
    };
    return mergeLosses(shard, shard.getNumShards(0, column), term, weight);
  };
  Exprs results = shard.mapToSeveral(
      local.getTargets(),
      SmallVector<Type>(op->getNumResults(), shard.getF32Type()),
      [&](ArrayRef<Expr> token, Expr target) {
        Exprs merged = merge(token, target);
        merged.truncate(op->getNumResults());
        return merged;
      });
  return llvm::map_to_vector(llvm::seq(op->getNumResults()), [&](unsigned i) {
    return Value(shard.castTo(results[i], shard.getResultType(i)));
  });
}

static SmallVector<Value> buildLossGrad(CrossEntropyGradOp op, OpShard &shard) {
  return {cloneLossOp(op, shard)};
}

void tok::registerLogitsRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachRule<VocabMaskOp, getColumnwiseRule<VocabMaskOp>, buildMask>(context);
    attachRule<TokenMaskOp, getColumnwiseRule<TokenMaskOp>, buildMask>(context);
    attachRule<TopKOp, getRowSummaryRule, buildTopK>(context);
    attachRule<CrossEntropyOp, getRowSummaryRule, buildLoss>(context);
    attachRule<CrossEntropyGradOp, getColumnwiseRule<CrossEntropyGradOp>,
               buildLossGrad>(context);
  });
}
