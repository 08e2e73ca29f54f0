//===- ShardMerge.cpp - Merges the shards of a reduction ------------------===//

#include "ShardMerge.h"

#include "Support/Tensors.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::tok;
using shard::ReductionKind;

/// A part may overflow where the whole does not.
static bool promisesNoOverflow(Operation *combiner) {
  auto integer =
      dyn_cast_if_present<arith::ArithIntegerOverflowFlagsInterface>(combiner);
  return integer && (integer.hasNoSignedWrap() || integer.hasNoUnsignedWrap());
}

std::optional<ReductionKind> tok::getAllReduceKind(Operation *combiner) {
  if (!combiner || combiner->getNumResults() != 1 ||
      promisesNoOverflow(combiner))
    return std::nullopt;
  Type type = combiner->getResult(0).getType();
  // A collective need not wrap a sum of bits around, as arith does.
  if (!isSummable(type) || type.isInteger(1))
    return std::nullopt;
  if (isa<arith::AddFOp, arith::AddIOp>(combiner))
    return ReductionKind::Sum;
  // Not maxnumf and minnumf: in a collective, a NaN wins.
  if (isa<arith::MaximumFOp, arith::MaxSIOp>(combiner))
    return ReductionKind::Max;
  if (isa<arith::MinimumFOp, arith::MinSIOp>(combiner))
    return ReductionKind::Min;
  return std::nullopt;
}

static unsigned getNumBits(Type type) {
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

std::optional<ShardMerge> ShardMerge::match(linalg::LinalgOp whole) {
  std::optional<MergeableReduction> reduction =
      MergeableReduction::match(whole);
  if (!reduction || !reduction->canAppendParts())
    return std::nullopt;
  AffineMap map = whole.getIndexingMapsArray().back();
  // A selection's parts must follow each other, not interleave.
  if (reduction->selects())
    for (auto [loop, iterator] : llvm::enumerate(whole.getIteratorTypesArray()))
      if (iterator == utils::IteratorType::parallel &&
          !map.getResultPosition(getAffineDimExpr(loop, whole.getContext())))
        return std::nullopt;

  ShardMerge merge(*reduction);
  merge.kind = getAllReduceKind(reduction->getCombiner(0));
  RankedTensorType first = getTensorType(whole->getResult(0));
  for (auto [i, result] : llvm::enumerate(whole->getResults())) {
    RankedTensorType type = getTensorType(result);
    Operation *combiner = reduction->getCombiner(i);
    if (whole.getIndexingMapMatchingResult(result) != map ||
        type.getShape() != first.getShape() || promisesNoOverflow(combiner) ||
        !type.getElementType().isSignlessIntOrIndexOrFloat() ||
        getNumBits(type.getElementType()) > 64)
      return std::nullopt;
    if (type != first || getAllReduceKind(combiner) != merge.kind)
      merge.kind = std::nullopt;
  }
  return merge;
}

linalg::GenericOp ShardMerge::reducePart(OpShard &shard,
                                         linalg::GenericOp local) {
  MergeableReduction body = *MergeableReduction::match(local);
  inits = local.getDpsInits();
  Exprs sizes = shard.dims(inits.front());
  auto fill = [&](Expr element) -> Value {
    return shard.castTo(shard.filled(sizes, element),
                        getTensorType(inits.front()).clone(element.getType()));
  };
  SmallVector<Value> outputs = inits;
  Exprs identities = body.getEmptyState(shard, Exprs(inits.size()));
  for (auto [output, identity] : llvm::zip(outputs, identities))
    if (!identity.isLiteral())
      output = fill(identity);

  if (body.selects()) {
    outputs.push_back(fill(shard.i1(false)));
    outputs.push_back(inits[body.getKey()]);
    Block *block = local.getBody();
    Value hasTaken = block->addArgument(shard.getI1Type(), shard.getLoc());
    Value winner = block->addArgument(getElementTypeOrSelf(outputs.back()),
                                      shard.getLoc());
    OpBuilder::InsertionGuard guard(shard);
    shard.setInsertionPoint(block->getTerminator());
    block->getTerminator()->insertOperands(
        inits.size(), body.trackWinner(shard, hasTaken, winner));
  }

  SmallVector<AffineMap> maps = local.getIndexingMapsArray();
  maps.resize(local.getNumDpsInputs() + outputs.size(), maps.back());
  auto part = linalg::GenericOp::create(shard, ValueRange(outputs).getTypes(),
                                        local.getInputs(), outputs, maps,
                                        local.getIteratorTypesArray());
  part.getRegion().takeBody(local.getRegion());
  local.erase();
  return part;
}

/// Values of several types travel together as the bits of one.
static Expr toWord(Expr value, Type word) {
  if (value.getType() != word && isa<FloatType>(value.getType()))
    value = value.bitcast(
        IntegerType::get(word.getContext(), getNumBits(value.getType())));
  return value.to(word);
}

static Expr fromWord(Expr word, Type type) {
  if (word.getType() == type || !isa<FloatType>(type))
    return word.to(type);
  return word.to(IntegerType::get(type.getContext(), getNumBits(type)))
      .bitcast(type);
}

SmallVector<Value> ShardMerge::merge(OpShard &shard, ValueRange part,
                                     ArrayRef<int16_t> axes,
                                     const Twine &reason) const {
  SmallVector<Type> types = llvm::map_to_vector(
      part, [](Value tensor) { return getElementTypeOrSelf(tensor); });
  bool isWide =
      llvm::any_of(types, [](Type type) { return getNumBits(type) > 32; });
  Type word = kind ? types.front() : shard.getIntegerType(isWide ? 64 : 32);

  // The words are indexed by shard, by value of the part, and as a result is.
  Exprs sizes = {1, part.size()};
  sizes.append(shard.dims(part.front()));
  auto pack = [&](ArrayRef<Expr> position, ArrayRef<Expr>) {
    Expr packed;
    for (auto [i, tensor] : llvm::enumerate(part)) {
      Expr own = toWord(shard.load(tensor, position.drop_front(2)), word);
      packed = i == 0 ? own : select(position[1] == i, own, packed);
    }
    return packed;
  };
  Value words = shard.generate(sizes, word, {}, pack);
  words = kind ? shard.allReduce(words, axes, *kind, reason)
               : shard.allGather(words, axes, 0, reason);

  auto mergeAt = [&](ArrayRef<Expr> position, Expr) {
    auto appendShard = [&](Expr source, ArrayRef<Expr> results) {
      Exprs values;
      for (auto [i, type] : llvm::enumerate(types)) {
        Exprs indices = {source, i};
        llvm::append_range(indices, position);
        values.push_back(fromWord(shard.load(words, indices), type));
      }
      return reduction.appendPart(results, values);
    };
    Exprs initial = llvm::map_to_vector<4>(
        inits, [&](Value init) { return shard.load(init, position); });
    return shard.loop(0, shard.dim(words, 0), 1, initial, appendShard);
  };
  return shard.castTo(
      shard.mapToSeveral(part.front(), ArrayRef(types).take_front(inits.size()),
                         mergeAt),
      ValueRange(inits).getTypes());
}
