//===- VocabCuts.cpp - A slice of the real columns as a vocab_size --------===//
//
// The shards of 50257 columns begin elsewhere than those of 50304, so a slice
// of split logits would move all of them. The ops after it can skip the padding
// instead.
//
//===----------------------------------------------------------------------===//

#include "Analysis/MergeableReduction.h"
#include "Idioms.h"
#include "Support/Elements.h"
#include "Support/Limits.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::LinalgOp;
using tensor::ExtractSliceOp;

/// The dimension of the source along which `dim` of the slice runs.
static int64_t getSourceDim(ExtractSliceOp slice, int64_t dim) {
  llvm::SmallBitVector kept = ~slice.getDroppedDims();
  return *std::next(kept.set_bits_begin(), dim);
}

/// The size of which `dim` of the slice is a static prefix, or else 0.
static int64_t getUncutSize(ExtractSliceOp slice, int64_t dim) {
  int64_t along = getSourceDim(slice, dim);
  bool isPrefix = isZeroInteger(slice.getMixedOffsets()[along]) &&
                  isOneInteger(slice.getMixedStrides()[along]) &&
                  !slice.isDynamicSize(along);
  return isPrefix
             ? std::max<int64_t>(slice.getSourceType().getDimSize(along), 0)
             : 0;
}

static RankedTensorType getResizedType(Value tensor, int64_t dim,
                                       int64_t size) {
  SmallVector<int64_t> shape(getTensorType(tensor).getShape());
  shape[dim] = size;
  return getTensorType(tensor).clone(shape);
}

static void resize(Value tensor, int64_t dim, int64_t size) {
  tensor.setType(getResizedType(tensor, dim, size));
}

static void resizeSlice(ExtractSliceOp slice, int64_t dim, int64_t size) {
  SmallVector<int64_t> sizes(slice.getStaticSizes());
  sizes[getSourceDim(slice, dim)] = size;
  slice.setStaticSizes(sizes);
  resize(slice, dim, size);
}

/// The same slice, with all of `dim`.
static Value getUncut(ExtractSliceOp slice, int64_t dim) {
  OpBuilder builder(slice);
  auto uncut = cast<ExtractSliceOp>(builder.clone(*slice));
  resizeSlice(uncut, dim, getUncutSize(slice, dim));
  bool isAll = uncut.getType() == uncut.getSourceType() &&
               uncut.getType().hasStaticShape() &&
               llvm::all_of(uncut.getMixedOffsets(), isZeroInteger) &&
               llvm::all_of(uncut.getMixedStrides(), isOneInteger);
  return isAll ? slice.getSource() : uncut.getResult();
}

/// Whether `use` is the vocabulary of an op that can exclude its padding.
static bool isVocabulary(OpOperand &use, int64_t dim) {
  auto op = dyn_cast<VocabOpInterface>(use.getOwner());
  if (!op || op.getShardOffset() || use.getOperandNumber() != 0)
    return false;
  if (isa<EmbeddingOp, CodebookSumOp>(op))
    return dim == 0;
  return isa<CrossEntropyOp, LogProbsOp, SampleOp, TokenMaskOp, TopKOp,
             VocabMaskOp>(op) &&
         dim == getRank(use.get()) - 1;
}

static void limitVocabulary(VocabOpInterface op, int64_t size) {
  if (!op.getVocabSize())
    op->setAttr("vocab_size", Builder(op).getI64IntegerAttr(size));
}

namespace {
/// The tensors that have a slice's cut dimension, up to the ops that drop it.
/// Either all of them get the padding back, or none.
class Widening {
public:
  Widening(ExtractSliceOp slice, int64_t dim)
      : slice(slice), kept(slice.getType().getDimSize(dim)),
        padded(getUncutSize(slice, dim)) {
    dims.insert({slice, dim});
  }

  bool match();
  void apply();

private:
  bool addTensor(Value tensor, int64_t dim);
  bool addUse(OpOperand &use, int64_t dim);
  bool addLoop(LinalgOp op, AffineExpr index);
  bool addElementwise(Operation *op, int64_t dim);
  bool addProducer(Value other, int64_t dim);
  bool canWiden(Value other, int64_t dim) const;
  Value widen(Emitter &e, Value other, int64_t dim) const;
  void excludePadding(Operation *op, unsigned along);

  ExtractSliceOp slice;
  int64_t kept, padded;
  /// Each tensor's cut dimension.
  llvm::MapVector<Value, int64_t> dims;
  /// The operands that must be as long as those, and along which dimension.
  SmallVector<std::pair<OpOperand *, int64_t>> operands;
  /// The loop or dimension of each op that is cut, where the op could have two.
  llvm::MapVector<Operation *, unsigned> cutOps;
};
} // namespace

bool Widening::addTensor(Value tensor, int64_t dim) {
  return getTensorType(tensor).getDimSize(dim) == kept &&
         dims.insert({tensor, dim}).first->second == dim;
}

bool Widening::addLoop(LinalgOp op, AffineExpr index) {
  auto loop = dyn_cast<AffineDimExpr>(index);
  if (!loop || !op.hasPureTensorSemantics() || !isSafeOnAnyElements(op))
    return false;
  if (auto [entry, isNew] = cutOps.insert({op, loop.getPosition()}); !isNew)
    return entry->second == loop.getPosition();
  bool reduces = op.getIteratorTypesArray()[loop.getPosition()] ==
                 utils::IteratorType::reduction;
  // A product with a mask inside would lose its schedule.
  if (auto reduction = MergeableReduction::match(op);
      reduces &&
      (!reduction || reduction->selects() || op.getNumDpsInputs() > 1))
    return false;

  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    std::optional<unsigned> dim = map.getResultPosition(index);
    if (!map.isProjectedPermutation(/*allowZeroInResults=*/true))
      return false;
    if (dim)
      operands.emplace_back(&operand, *dim);
    if (op.isDpsInit(&operand) &&
        (reduces ? dim.has_value()
                 : !dim || !addTensor(op.getTiedOpResult(&operand), *dim)))
      return false;
  }
  return true;
}

bool Widening::addElementwise(Operation *op, int64_t dim) {
  if (auto [entry, isNew] = cutOps.insert({op, dim}); !isNew)
    return entry->second == dim;
  for (unsigned operand : getTensorOperands(op))
    operands.emplace_back(&op->getOpOperand(operand), dim);
  return llvm::all_of(op->getResults(),
                      [&](Value result) { return addTensor(result, dim); });
}

bool Widening::addUse(OpOperand &use, int64_t dim) {
  Operation *user = use.getOwner();
  if (isVocabulary(use, dim)) {
    cutOps.insert({user, dim});
    return !isa<TokenMaskOp, VocabMaskOp>(user) ||
           addTensor(user->getResult(0), dim);
  }
  if (user->hasTrait<OpTrait::Elementwise>() || isa<shard::ShardOp>(user))
    return isSafeOnAnyElements(user) && addElementwise(user, dim);
  return llvm::TypeSwitch<Operation *, bool>(user)
      .Case([&](LinalgOp op) {
        return addLoop(op, op.getMatchingIndexingMap(&use).getResult(dim));
      })
      .Case([&](linalg::SoftmaxOp op) {
        return op.hasPureTensorSemantics() &&
               isa<Float32Type, Float16Type, BFloat16Type>(
                   getElementTypeOrSelf(op.getInput())) &&
               addElementwise(op, dim);
      })
      // A reshape may join the dimension only with sizes of 1.
      .Case([&](tensor::CollapseShapeOp op) {
        for (auto [to, group] : llvm::enumerate(op.getReassociationIndices()))
          if (llvm::is_contained(group, dim))
            return addTensor(op, to);
        return false;
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return !groupsMissingDim(op) &&
               llvm::any_of(op.getReassociationIndices()[dim],
                            [&](int64_t to) { return addTensor(op, to); });
      })
      .Case([&](ExtractSliceOp op) {
        return llvm::any_of(llvm::seq(getRank(op)), [&](int64_t to) {
          return getSourceDim(op, to) == dim && getUncutSize(op, to) == kept &&
                 addTensor(op, to);
        });
      })
      .Case([&](tensor::DimOp op) {
        return op.getConstantIndex().value_or(dim) != dim;
      })
      .Default(false);
}

/// Only what is free to make again, or as small as a bias.
bool Widening::canWiden(Value other, int64_t dim) const {
  if (const auto *known = dims.find(other); known != dims.end())
    return known->second == dim;
  RankedTensorType type = getTensorType(other);
  auto cut = other.getDefiningOp<ExtractSliceOp>();
  return type.getDimSize(dim) == kept &&
         type.getElementType().isSignlessIntOrIndexOrFloat() &&
         (type.getRank() == 1 || getSplatElement(other) ||
          other.getDefiningOp<tensor::EmptyOp>() ||
          (cut && getUncutSize(cut, dim) == padded));
}

Value Widening::widen(Emitter &e, Value other, int64_t dim) const {
  if (auto cut = other.getDefiningOp<ExtractSliceOp>();
      cut && getUncutSize(cut, dim) == padded)
    return getUncut(cut, dim);
  RankedTensorType type = getResizedType(other, dim, padded);
  Exprs sizes = e.dims(other);
  sizes[dim] = padded;
  if (other.getDefiningOp<tensor::EmptyOp>())
    return e.castTo(e.empty(sizes, type.getElementType()), type);
  OpFoldResult element = getSplatElement(other);
  if (!element)
    return tensor::createPadHighOp(type, other, e.zero(type.getElementType()),
                                   /*nofold=*/false, e.getLoc(), e);
  if (auto constant = dyn_cast<Attribute>(element))
    return e.constant(DenseElementsAttr::get(type, constant));
  return e.castTo(e.filled(sizes, e(cast<Value>(element))), type);
}

/// Such as a row's maximum that was broadcast to the cut length.
bool Widening::addProducer(Value other, int64_t dim) {
  auto producer = other.getDefiningOp<LinalgOp>();
  if (!producer || dims.contains(other))
    return false;
  AffineMap map = producer.getIndexingMapMatchingResult(cast<OpResult>(other));
  return addLoop(producer, map.getResult(dim));
}

bool Widening::match() {
  for (size_t numTensors = 0, numOperands = 0;
       numTensors < dims.size() || numOperands < operands.size();) {
    if (numTensors < dims.size()) {
      auto [tensor, dim] = dims.begin()[numTensors++];
      for (OpOperand &use : tensor.getUses())
        if (!addUse(use, dim))
          return false;
    } else if (auto [use, dim] = operands[numOperands++];
               !canWiden(use->get(), dim) && !addProducer(use->get(), dim)) {
      return false;
    }
  }
  return llvm::all_of(operands, [&](auto operand) {
    return canWiden(operand.first->get(), operand.second);
  });
}

void Widening::excludePadding(Operation *op, unsigned along) {
  Emitter e(op);
  if (auto vocab = dyn_cast<VocabOpInterface>(op))
    return limitVocabulary(vocab, kept);
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op);
      softmax && softmax.getDimension() == along) {
    Value input = softmax.getInput();
    Value masked = e.map(input, getElementTypeOrSelf(input),
                         [&](ArrayRef<Expr> at, Expr x) {
                           return select(at[along] < kept, x, -kInfinity);
                         });
    return softmax.getInputMutable().set(e.castTo(masked, input.getType()));
  }
  auto linalgOp = dyn_cast<LinalgOp>(op);
  if (!linalgOp ||
      linalgOp.getIteratorTypesArray()[along] != utils::IteratorType::reduction)
    return;
  IRRewriter rewriter(op);
  if (!isa<linalg::GenericOp>(op))
    linalgOp = *linalg::generalizeNamedOp(rewriter, linalgOp);
  e.setInsertionPointToStart(linalgOp.getBlock());
  Expr column = e(linalg::IndexOp::create(e, along).getResult());
  MergeableReduction::match(linalgOp)->skipTermsUnless(e, column < kept);
}

void Widening::apply() {
  for (auto [operand, dim] : operands) {
    Emitter e(operand->getOwner());
    if (!dims.contains(operand->get()))
      operand->set(widen(e, operand->get(), dim));
  }
  for (auto [tensor, dim] : llvm::drop_begin(dims)) {
    if (auto inner = tensor.getDefiningOp<ExtractSliceOp>())
      resizeSlice(inner, dim, padded);
    else
      resize(tensor, dim, padded);
    if (auto expand = tensor.getDefiningOp<tensor::ExpandShapeOp>()) {
      SmallVector<int64_t> shape(expand.getStaticOutputShape());
      shape[dim] = padded;
      expand.setStaticOutputShape(shape);
    }
  }
  slice.replaceAllUsesWith(getUncut(slice, dims.front().second));
  for (auto [op, along] : cutOps)
    excludePadding(op, along);
}

void tok::raiseVocabCut(ExtractSliceOp slice) {
  for (int64_t dim : llvm::reverse(llvm::seq(getRank(slice)))) {
    int64_t kept = slice.getType().getDimSize(dim),
            padded = getUncutSize(slice, dim);
    if (kept < 2 || kept >= padded || slice.use_empty())
      continue;
    // Other ops would work on the padding too, so there must be little of it.
    if (Widening widening(slice, dim); kept > padded / 2 && widening.match())
      return widening.apply();
    for (OpOperand &use : llvm::make_early_inc_range(slice->getUses())) {
      if (!isVocabulary(use, dim) ||
          isa<TokenMaskOp, VocabMaskOp>(use.getOwner()))
        continue;
      limitVocabulary(cast<VocabOpInterface>(use.getOwner()), kept);
      use.set(getUncut(slice, dim));
    }
  }
}
