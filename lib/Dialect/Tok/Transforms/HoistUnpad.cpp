//===- HoistUnpad.cpp - Packs a batch before the work on it ---------------===//
//
// The cone of an unpad is the row-wise ops whose results lead nowhere else. It
// is rebuilt on [N, ...] in place of [B, S, ...]. At its edge, a lookup takes
// unpadded ids, a pad with the same indices disappears, and any other tensor
// is unpadded. The ops then also run on the spare slots, so unless those are
// known to stay zero, a last select restores them.
//
//===----------------------------------------------------------------------===//

#include "HoistUnpad.h"

#include "Support/Elements.h"
#include "Support/Tensors.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

using OperandNumbers = SmallVector<unsigned, 2>;

/// The operands that begin with the two loops with which the result begins. No
/// operand may use those loops in any other way.
static std::optional<OperandNumbers> getRowOperands(linalg::LinalgOp op) {
  ArrayRef<AffineExpr> rows =
      op.getIndexingMapsArray().back().getResults().take_front(2);
  if (!llvm::all_of(rows, llvm::IsaPred<AffineDimExpr>) || rows[0] == rows[1] ||
      op.hasIndexSemantics() || !op.hasPureTensorSemantics() ||
      op.getBlock()->getNumArguments() != op->getNumOperands())
    return std::nullopt;
  OperandNumbers operands;
  for (auto [operand, map] : llvm::enumerate(op.getIndexingMapsArray())) {
    bool hasRows = map.getResults().take_front(2) == rows;
    for (AffineExpr index : map.getResults().drop_front(hasRows ? 2 : 0))
      for (AffineExpr row : rows)
        if (index.isFunctionOfDim(cast<AffineDimExpr>(row).getPosition()))
          return std::nullopt;
    if (hasRows)
      operands.push_back(operand);
  }
  return operands;
}

static bool isLookup(Operation *op) {
  return isa<EmbeddingOp, CodebookSumOp>(op);
}

/// If `op` computes each [b, s] of its one result on its own, returns the
/// operands of which it reads the same [b, s]. A lookup packs its ids itself.
static std::optional<OperandNumbers> getRowOperands(Operation *op) {
  if (op->getNumResults() != 1 || !isSafeOnAnyElements(op))
    return std::nullopt;
  if (auto structured = dyn_cast<linalg::LinalgOp>(op))
    return getRowOperands(structured);
  bool hasColumns = getTensorType(op->getResult(0)).getRank() > 2;
  if (isLookup(op))
    return hasColumns ? std::optional(OperandNumbers()) : std::nullopt;
  if (!OpTrait::hasElementwiseMappableTraits(op) &&
      !(isa<VocabMaskOp, TokenMaskOp>(op) && hasColumns))
    return std::nullopt;
  return getTensorOperands(op);
}

static bool isUniform(Value tensor) {
  return getSplatElement(tensor) || tensor.getDefiningOp<tensor::EmptyOp>();
}

/// Whether `size` is dimension `dim` of `tensor`.
static bool isDimOf(Expr size, Value tensor, int64_t dim) {
  if (std::optional<int64_t> constant = size.getConstant())
    return *constant == getTensorType(tensor).getDimSize(dim);
  auto query = Value(size).getDefiningOp<tensor::DimOp>();
  return query && query.getSource() == tensor &&
         query.getConstantIndex() == dim;
}

namespace {
class Hoister {
public:
  explicit Hoister(UnpadOp root) : root(root), e(root) {}

  /// Returns whether it would pay to rebuild the cone.
  bool findCone() {
    DenseMap<Value, unsigned> numRowUses;
    SmallVector<Value> worklist = {root.getInput()};
    while (!worklist.empty()) {
      Value value = worklist.pop_back_val();
      if (isUniform(value))
        continue;
      edge.insert(value);
      Operation *op = value.getDefiningOp();
      if (!value.hasNUses(++numRowUses[value]) || !op ||
          op->getBlock() != root->getBlock())
        continue;
      if (std::optional<OperandNumbers> operands = getRowOperands(op)) {
        edge.remove(value);
        cone.emplace_back(op, *operands);
        for (unsigned operand : *operands)
          worklist.push_back(op->getOperand(operand));
      }
    }

    // An unpad takes only integers and floats.
    auto canUnpad = [](Value v) {
      return getElementTypeOrSelf(v).isIntOrFloat();
    };
    if (!llvm::all_of(edge, canUnpad))
      return false;
    // Each tensor at the edge costs a copy, which light ops do not repay twice.
    auto isHeavy = [](auto &member) {
      return isLookup(member.first) || isa<linalg::LinalgOp>(member.first);
    };
    auto isElementwise = [](auto &member) {
      return OpTrait::hasElementwiseMappableTraits(member.first);
    };
    return llvm::any_of(edge, [&](Value v) { return getInversePad(v); }) ||
           (!addsSlots() &&
            (llvm::any_of(cone, isHeavy) ||
             (edge.size() <= 1 && llvm::any_of(cone, isElementwise))));
  }

  Value rebuild() {
    emitSizeChecks(e, root);
    auto pad = getInversePad(root.getInput());
    batch = pad ? e.wrap(ArrayRef<OpFoldResult>(pad.getBatchShape()))
                : Exprs{e.dim(root.getInput(), 0), e.dim(root.getInput(), 1)};
    auto plan = root.getIndices().getDefiningOp<UnpadPlanOp>();
    areInRange = plan && plan.getIndices() == root.getIndices() &&
                 plan.getSegments() == root.getSegments() &&
                 !plan.getShardOffset() &&
                 isDimOf(batch[0], plan.getMask(), 0) &&
                 isDimOf(batch[1], plan.getMask(), 1);
    areAllReal = areInRange && plan.getSegments() == 1 &&
                 plan.getIndices().getType().isDynamicDim(0);

    for (auto &[op, operands] : llvm::reverse(cone)) {
      Packed result = isLookup(op) ? packLookup(op) : packOp(op, operands);
      packed[op->getResult(0)] = result;
    }
    return e.castTo(restoreSpareSlots(getPacked(root.getInput())),
                    root.getType());
  }

private:
  struct Packed {
    Value value;
    /// What the slots that are not real hold, where that is known.
    TypedAttr spare;
  };

  PadOp getInversePad(Value value) {
    auto pad = value.getDefiningOp<PadOp>();
    return pad && pad.getIndices() == root.getIndices() &&
                   pad.getSegments() == root.getSegments() &&
                   !pad.getShardOffset()
               ? pad
               : nullptr;
  }

  bool addsSlots() {
    ArrayRef<int64_t> rows = root.getInput().getType().getShape().take_front(2);
    return ShapedType::isStaticShape(rows) &&
           root.getType().getDimSize(0) > rows[0] * rows[1];
  }

  RankedTensorType getPackedType(Value padded) {
    SmallVector<int64_t> shape(getTensorType(padded).getShape().drop_front());
    shape.front() = root.getType().getDimSize(0);
    return getTensorType(padded).clone(shape);
  }

  /// Once packed, batches of different shapes would look alike.
  void requireSameBatch(Value padded) {
    for (int64_t dim : {0, 1})
      e.require(e.dim(padded, dim) == batch[dim],
                "expected row-wise operands of one batch shape");
  }

  Value unpad(Value padded, TypedAttr fill = {}) {
    requireSameBatch(padded);
    areIndicesChecked = true;
    return UnpadOp::create(e, getPackedType(padded), padded, root.getIndices(),
                           /*shard_offset=*/nullptr, fill,
                           root.getSegmentsAttr());
  }

  Packed getPacked(Value padded) {
    Packed &result = packed[padded];
    if (result.value)
      return result;
    Type element = getTensorType(padded).getElementType();
    if (PadOp pad = getInversePad(padded)) {
      emitSizeChecks(e, pad);
      requireSameBatch(padded);
      result = {pad.getPacked(), nullptr};
    } else if (isUniform(padded)) {
      Exprs sizes = e.dims(padded);
      sizes.erase(sizes.begin());
      sizes.front() = e.dim(root.getIndices(), 0);
      OpFoldResult splat = getSplatElement(padded);
      result.spare = getUniformConstant(padded);
      result.value = result.spare ? e.filled(sizes, e.constant(result.spare))
                     : splat      ? e.filled(sizes, e(cast<Value>(splat)))
                                  : e.empty(sizes, element);
    } else {
      result = {unpad(padded), e.getZeroAttr(element)};
    }
    result.value = e.castTo(result.value, getPackedType(padded));
    return result;
  }

  /// For each slot, whether its index names a position in its segment.
  Value getRealSlots() {
    if (realSlots)
      return realSlots;
    Expr numSlots = e.dim(root.getIndices(), 0);
    int64_t segments = root.getSegments();
    Expr slotsEach = max(numSlots / segments, 1);
    Expr positionsEach = batch[0] * batch[1] / segments;
    SmallVector<Value> inputs = {root.getIndices()};
    // With no unpad left, this is the cheapest op that reports a bad index.
    if (!areIndicesChecked && !areInRange)
      inputs.push_back(KeyBiasOp::create(
          e, getTensorType(root.getIndices()).clone(e.getF32Type()),
          e.filled(batch, e.i1(true)), root.getIndices(),
          /*shard_offset=*/nullptr,
          /*fill=*/FloatAttr(), root.getSegmentsAttr()));
    auto body = [&](ArrayRef<Expr> slot, ArrayRef<Expr> in) {
      if (areInRange)
        return in[0] >= 0;
      Expr position = in[0].toIndex();
      if (segments > 1)
        position = position - slot[0] / slotsEach * positionsEach;
      Expr isReal = inRange(position, positionsEach);
      return in.size() > 1 ? isReal & (in[1] == 0) : isReal;
    };
    return realSlots = e.generate(numSlots, e.getI1Type(), inputs, body);
  }

  /// Gives the slots that are not real the id that yields zeros.
  Packed packLookup(Operation *op) {
    Value ids = op->getOperand(1);
    Type type = getTensorType(ids).getElementType();
    std::optional<int64_t> padId = isa<EmbeddingOp>(op)
                                       ? cast<EmbeddingOp>(op).getPadId()
                                       : cast<CodebookSumOp>(op).getPadId();
    bool fits = padId && llvm::isIntN(type.getIntOrFloatBitWidth(), *padId);
    Operation *lookup = nullptr;
    if (areAllReal || (areInRange && fits)) {
      ids = unpad(ids, fits ? e.getIntegerAttr(type, *padId) : nullptr);
      lookup = e.clone(*op);
    } else {
      // Without a pad_id every negative id is bad data, and has to stay so.
      int64_t spareId = padId.value_or(std::numeric_limits<int64_t>::min());
      Type wide = fits ? type : e.getI64Type();
      auto body = [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
        Expr id = in[0].to(wide);
        return select(in[1], padId ? id : max(id, spareId + 1), spareId);
      };
      ids = unpad(ids);
      ids = e.generate(e.dims(ids), wide, {ids, getRealSlots()}, body);
      lookup = e.clone(*op);
      lookup->setAttr("pad_id", e.getI64IntegerAttr(spareId));
    }
    lookup->setOperand(1, ids);
    Value rows = lookup->getResult(0);
    rows.setType(getPackedType(rows));
    return {rows, e.getZeroAttr(getTensorType(rows).getElementType())};
  }

  /// Zero, if an elementwise op gives that for what the spare slots hold.
  TypedAttr foldSpare(Operation *op) {
    if (!OpTrait::hasElementwiseMappableTraits(op))
      return {};
    SmallVector<Value> scalars;
    for (Value operand : op->getOperands()) {
      TypedAttr spare = packed.lookup(operand).spare;
      if (!spare)
        return {};
      scalars.push_back(e.constant(spare));
    }
    Operation *scalar = e.clone(*op);
    scalar->setOperands(scalars);
    scalar->getResult(0).setType(getElementTypeOrSelf(op->getResult(0)));
    SmallVector<Value> folded;
    if (failed(e.tryFold(scalar, folded)) || folded.empty())
      return {};
    TypedAttr result = getUniformConstant(folded.front());
    return isZero(result) ? result : nullptr;
  }

  /// The two loops over the batch become one.
  Value packStructured(linalg::LinalgOp op, ValueRange operands) {
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    unsigned dropped = maps.back().getDimPosition(1);
    llvm::SmallBitVector projected(op.getNumLoops());
    projected.set(dropped);
    for (AffineMap &map : maps)
      map = compressDims(map.isFunctionOfDim(dropped) ? map.dropResult(1) : map,
                         projected);
    SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
    iterators.erase(iterators.begin() + dropped);
    auto generic = linalg::GenericOp::create(
        e, op.getLoc(), operands.back().getType(), operands.drop_back(),
        operands.back(), maps, iterators);
    IRMapping mapping;
    op->getRegion(0).cloneInto(&generic.getRegion(), mapping);
    return generic.getResult(0);
  }

  Packed packOp(Operation *op, ArrayRef<unsigned> rowOperands) {
    SmallVector<Value> operands = op->getOperands();
    for (unsigned operand : rowOperands)
      operands[operand] = getPacked(operands[operand]).value;
    if (auto structured = dyn_cast<linalg::LinalgOp>(op))
      return {packStructured(structured, operands), nullptr};
    Operation *copy = e.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(getPackedType(op->getResult(0)));
    return {copy->getResult(0), foldSpare(op)};
  }

  /// A spare slot becomes `fill`, and a slot with a bad index zero.
  Value restoreSpareSlots(Packed rows) {
    TypedAttr fill = root.getFillValue();
    if (areAllReal || (isZero(rows.spare) && isZero(fill) && areIndicesChecked))
      return rows.value;
    auto body = [&](ArrayRef<Expr>, ArrayRef<Expr> in) {
      Expr other =
          select(in[2] == -1, e.constant(fill), e.zero(fill.getType()));
      return select(in[1], in[0], other);
    };
    return e.generate(e.dims(rows.value), fill.getType(),
                      {rows.value, getRealSlots(), root.getIndices()}, body);
  }

  UnpadOp root;
  Emitter e;
  /// Each op comes before those whose results it reads.
  SmallVector<std::pair<Operation *, OperandNumbers>> cone;
  /// What the cone reads, apart from ids and uniform tensors.
  SetVector<Value> edge;

  /// B and S.
  Exprs batch;
  /// What a plan guarantees of the indices: none is bad, and none is -1.
  bool areInRange = false;
  bool areAllReal = false;
  bool areIndicesChecked = false;
  Value realSlots;
  DenseMap<Value, Packed> packed;
};
} // namespace

void tok::hoistUnpad(UnpadOp unpad) {
  Hoister hoister(unpad);
  if (!unpad.getShardOffset() && hoister.findCone())
    unpad.replaceAllUsesWith(hoister.rebuild());
}
