//===- Lookups.cpp - Reads of whole rows as tok.embedding -----------------===//

#include "Bodies.h"
#include "Idioms.h"
#include "Support/Collect.h"
#include "Support/Tensors.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/Utils/InferIntRangeCommon.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::GenericOp;

static bool isTable(Value tensor) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  return type && type.getRank() == 2 && !type.getEncoding() &&
         type.getElementType().isIntOrFloat() && !hasNoElements(type);
}

static bool isId(Type type) {
  return type.isSignlessInteger(32) || type.isSignlessInteger(64);
}

/// Steps back over the casts that keep the value of an id.
static Value beforeWidening(Value id) {
  Operation *cast = id.getDefiningOp();
  if (!isa_and_present<arith::ExtSIOp, arith::IndexCastOp>(cast) ||
      !(id.getType().isIndex() || id.getType().isInteger(64)))
    return id;
  Value before = cast->getOperand(0);
  return isId(before.getType()) || before.getType().isIndex()
             ? beforeWidening(before)
             : id;
}

static bool isSizeOf(OpFoldResult size, Value table, int64_t dim) {
  if (std::optional<int64_t> known = getConstantIntValue(size))
    return known == getTensorType(table).getDimSize(dim);
  auto query = beforeWidening(cast<Value>(size)).getDefiningOp<tensor::DimOp>();
  std::optional<int64_t> asked =
      query ? query.getConstantIndex() : std::nullopt;
  if (!asked)
    return false;
  Value source = query.getSource();
  if (auto fill = source.getDefiningOp<linalg::FillOp>())
    source = fill.output();
  auto empty = source.getDefiningOp<tensor::EmptyOp>();
  if (empty && *asked >= 0 && *asked < getRank(empty))
    return isSizeOf(empty.getMixedSizes()[*asked], table, dim);
  return source == table && asked == dim;
}

/// Whether `condition` holds for each `id` that names a row of `table`.
static bool holdsForRows(Value condition, Value id, Value table) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    return holdsForRows(both.getLhs(), id, table) &&
           holdsForRows(both.getRhs(), id, table);
  auto compare = condition.getDefiningOp<arith::CmpIOp>();
  if (!compare || beforeWidening(compare.getLhs()) != id)
    return false;
  auto predicate = static_cast<intrange::CmpPredicate>(compare.getPredicate());
  std::optional<int64_t> bound = getConstantIntValue(compare.getRhs());
  if (!bound)
    return isSizeOf(compare.getRhs(), table, 0) &&
           (predicate == intrange::CmpPredicate::slt ||
            predicate == intrange::CmpPredicate::ult);
  int64_t numRows = getTensorType(table).getDimSize(0);
  APInt last = ShapedType::isStatic(numRows) ? APInt(64, numRows - 1)
                                             : APInt::getSignedMaxValue(64);
  return intrange::evaluatePred(
             predicate, ConstantIntRanges::fromSigned(APInt::getZero(64), last),
             ConstantIntRanges::constant(APInt(64, *bound, /*isSigned=*/true)))
      .value_or(false);
}

/// The loop that walks all columns of the table that `read` reads.
static std::optional<unsigned> getColumnLoop(GenericOp op,
                                             tensor::ExtractOp read) {
  Value table = read.getTensor();
  if (!isTable(table) || op.getRegion().isAncestor(table.getParentRegion()))
    return std::nullopt;
  std::optional<unsigned> loop = getCountedLoop(op, read.getIndices()[1]);
  if (!loop)
    return std::nullopt;
  OpBuilder builder(op);
  OpFoldResult size = cast<linalg::LinalgOp>(*op)
                          .createLoopRanges(builder, op.getLoc())[*loop]
                          .size;
  return isSizeOf(size, table, 1) ? loop : std::nullopt;
}

/// Gives `op` another input, and returns its element.
static Value addInput(GenericOp op, Value tensor, AffineMap map) {
  unsigned position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position, map);
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
  op.getInputsMutable().append(tensor);
  return op.getBody()->insertArgument(position, getElementTypeOrSelf(tensor),
                                      tensor.getLoc());
}

/// Moves `read` out of `op` as a lookup, with the code that computes its ids.
/// So a clamp or a wrap-around keeps its meaning, however it is written.
static EmbeddingOp hoistLookup(GenericOp op, tensor::ExtractOp read) {
  std::optional<unsigned> column = getColumnLoop(op, read);
  if (!column)
    return nullptr;
  // A body that asks for the table's size would need all of the table.
  for (auto size : llvm::to_vector(op.getBody()->getOps<tensor::DimOp>()))
    if (size.getSource() == read.getTensor() &&
        !op.getRegion().isAncestor(size.getIndex().getParentRegion()))
      size->moveBefore(op);
  Value id = beforeWidening(read.getIndices()[0]);
  BodySlice slice(op);
  if (!slice.add(id) || !slice.readsTensors())
    return nullptr;
  SmallVector<std::pair<Value, bool>> guards;
  for (Operation *inner = read; inner->getParentOp() != op;
       inner = inner->getParentOp()) {
    auto branch = dyn_cast<scf::IfOp>(inner->getParentOp());
    if (!branch || !slice.add(branch.getCondition()))
      return nullptr;
    guards.emplace_back(branch.getCondition(),
                        inner->getBlock() == branch.thenBlock());
  }
  if (slice.getLoops()[*column])
    return nullptr;

  Emitter e(op);
  auto loops = llvm::to_vector_of<unsigned>(slice.getLoops().set_bits());
  Type type = isId(id.getType()) ? id.getType() : e.getI64Type();
  Value ids =
      slice.build(e, loops, type, {}, [&](const IRMapping &code, ValueRange) {
        Expr row = e(code.lookupOrDefault(id)).to(type);
        // Row 0 stands in where the body would not have read.
        for (auto [condition, holds] : guards) {
          Expr value = e(code.lookupOrDefault(condition));
          row = holds ? select(value, row, 0) : select(value, 0, row);
        }
        return row;
      });
  if (auto copied = getCopied(ids.getDefiningOp<linalg::LinalgOp>());
      copied && copied->map.isIdentity() &&
      copied->tensor.getType() == ids.getType())
    std::exchange(ids, copied->tensor).getDefiningOp()->erase();
  auto lookup = EmbeddingOp::create(e, read.getTensor(), ids);

  // The lookup reports these ids itself.
  for (auto check : llvm::to_vector(op.getBody()->getOps<cf::AssertOp>()))
    if (guards.empty() && holdsForRows(check.getArg(), id, read.getTensor()))
      check.erase();
  loops.push_back(*column);
  read.replaceAllUsesWith(
      addInput(op, lookup,
               AffineMap::getMultiDimMapWithTargets(op.getNumLoops(), loops,
                                                    e.getContext())));
  read.erase();
  return lookup;
}

/// Drops what the lookups have taken over, which is often all of `op`.
static void eraseLeftovers(GenericOp op) {
  IRRewriter rewriter(op);
  (void)runRegionDCE(rewriter, op.getRegion());
  op = linalg::deduplicateOperandsAndRemoveDeadResults(rewriter, op,
                                                       /*removeOutputs=*/false)
           .value_or(op);
  std::optional<Access> copied = getCopied(op);
  if (copied && copied->map.isIdentity()) {
    Emitter e(op);
    rewriter.replaceOp(op, Value(e.castTo(copied->tensor, op.getType(0))));
  }
}

std::optional<SmallVector<ReassociationIndices>>
tok::getGroupsOfIds(Operation *op) {
  auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(op);
  if (!collapse || groupsMissingDim(collapse) || getRank(collapse) == 0)
    return std::nullopt;
  SmallVector<ReassociationIndices> groups = collapse.getReassociationIndices();
  ReassociationIndices units = groups.pop_back_val();
  units.pop_back();
  if (units.empty() || llvm::any_of(units, [&](int64_t dim) {
        return collapse.getSrcType().getDimSize(dim) != 1;
      }))
    return std::nullopt;
  if (!groups.empty())
    groups.back().append(units);
  return groups;
}

static EmbeddingOp dropUnitDims(EmbeddingOp lookup) {
  Operation *collapse = getOnlyUser(lookup);
  auto groups = getGroupsOfIds(collapse);
  if (!groups)
    return lookup;
  Emitter e(collapse);
  e.setLoc(lookup.getLoc());
  auto fewer = EmbeddingOp::create(e, lookup.getTable(),
                                   e.collapse(lookup.getIds(), *groups));
  IRRewriter(e).replaceOp(
      collapse, Value(e.castTo(fewer, collapse->getResult(0).getType())));
  return fewer;
}

/// A lookup with a fill value reads first, and selects afterwards. Keeps the
/// ids whose rows it discards from being read, and so from being reported.
static void skipDiscardedRows(EmbeddingOp lookup) {
  auto user = dyn_cast_if_present<GenericOp>(getOnlyUser(lookup));
  if (!user || user.isDpsInit(&*lookup->use_begin()))
    return;
  AffineMap map = user.getMatchingIndexingMap(&*lookup->use_begin());
  Value element = user.getMatchingBlockArgument(&*lookup->use_begin());
  auto choice = element.hasOneUse()
                    ? dyn_cast<arith::SelectOp>(*element.user_begin())
                    : nullptr;
  BodySlice slice(user);
  if (!choice || !map.isProjectedPermutation() ||
      !slice.add(choice.getCondition()))
    return;
  SmallVector<unsigned> loops;
  llvm::SmallBitVector others = slice.getLoops();
  for (unsigned dim : llvm::seq(map.getNumResults() - 1))
    others.reset(loops.emplace_back(map.getDimPosition(dim)));
  if (others.any())
    return;

  Emitter e(user);
  auto mask = [&](const IRMapping &code, ValueRange id) {
    Expr condition = e(code.lookupOrDefault(choice.getCondition()));
    return choice.getTrueValue() == element ? select(condition, e(id[0]), 0)
                                            : select(condition, 0, e(id[0]));
  };
  Value old = lookup.getIds();
  Value ids = slice.build(e, loops, getElementTypeOrSelf(old), old, mask);
  e.setLoc(lookup.getLoc());
  Value rows = EmbeddingOp::create(e, lookup.getTable(), ids);
  user->replaceUsesOfWith(lookup, e.castTo(rows, lookup.getType()));
}

void tok::raiseLookups(GenericOp op) {
  // A check is the mark of our own lowering, which has another meaning for bad
  // ids.
  if (!op.hasPureTensorSemantics() || !collect<CheckOp>(op).empty() ||
      llvm::any_of(op->getOperandTypes(), hasNoElements))
    return;
  SmallVector<EmbeddingOp> lookups;
  for (tensor::ExtractOp read : collect<tensor::ExtractOp>(op))
    if (EmbeddingOp lookup = hoistLookup(op, read))
      lookups.push_back(lookup);
  if (lookups.empty())
    return;
  eraseLeftovers(op);
  for (EmbeddingOp lookup : lookups)
    skipDiscardedRows(dropUnitDims(lookup));
}

void tok::raiseGather(tensor::GatherOp op) {
  Value table = op.getSource();
  int64_t rank = getRank(op.getIndices());
  if (!isTable(table) || op.getGatherDims() != ArrayRef<int64_t>(0))
    return;
  Emitter e(op);
  Value ids = op.getIndices();
  if (!isId(getElementTypeOrSelf(ids)))
    ids = e.map(ids, e.getI64Type(),
                [](ArrayRef<Expr>, Expr id) { return id.toI64(); });
  auto lookup = EmbeddingOp::create(e, table, ids);
  Value rows = lookup;
  if (getRank(op) == rank) {
    SmallVector<ReassociationIndices> groups;
    for (int64_t dim : llvm::seq(rank))
      groups.push_back({dim});
    groups.back().push_back(rank);
    rows = e.collapse(rows, groups);
  }
  IRRewriter(e).replaceOp(op, Value(e.castTo(rows, op.getType())));
  skipDiscardedRows(dropUnitDims(lookup));
}
