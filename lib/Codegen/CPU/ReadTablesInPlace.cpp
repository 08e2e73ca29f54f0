//===- ReadTablesInPlace.cpp - Shards that need no copy -------------------===//
//
// A rank's shard is packed, and padded to the size of the others. Cutting one
// from a whole table would thus copy all of it, to look up a few rows.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Program.h"
#include "Support/Tensors.h"
#include "tokir/Conversion/TokToLinalg.h"

#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::tok {
#define GEN_PASS_DEF_READTABLESINPLACEPASS
#include "tokir/Codegen/Passes.h.inc"
} // namespace mlir::tok

using namespace mlir;
using namespace mlir::tok;

static bool isTableOfLookup(OpOperand &use) {
  return isa<EmbeddingOp, CodebookSumOp>(use.getOwner()) &&
         use.getOperandNumber() == 0;
}

static bool hasShardOffset(Operation *lookup) {
  return cast<VocabOpInterface>(lookup).getShardOffset() != nullptr;
}

static void makeDynamic(BlockArgument table, int64_t dim) {
  SmallVector<int64_t> shape(getTensorType(table).getShape());
  shape[dim] = ShapedType::kDynamic;
  table.setType(getTensorType(table).clone(shape));
}

static void lowerToLinalg(ArrayRef<Operation *> lookups) {
  RewritePatternSet patterns(lookups.front()->getContext());
  populateTokToLinalgPatterns(patterns);
  (void)applyOpPatternsGreedily(
      lookups, std::move(patterns),
      GreedyRewriteConfig().enableFolding(false).setStrictness(
          GreedyRewriteStrictness::ExistingOps));
}

/// Says whether `table` now takes the shape that `TokirValueTable` describes.
static bool readInPlace(BlockArgument table, const EntryValue &value,
                        ArrayRef<int64_t> grid) {
  if (value.isDonated || table.use_empty() ||
      !llvm::all_of(table.getUses(), isTableOfLookup))
    return false;
  auto whole = cast<RankedTensorType>(value.type);
  if (!whole.hasStaticShape() || !getTensorType(table).hasStaticShape() ||
      hasNoElements(whole))
    return false;
  int64_t rowShards = shard::collectiveProcessGroupSize(value.axes[0], grid);
  bool isPadded = whole.getDimSize(0) % rowShards != 0;
  if (isPadded ? !llvm::all_of(table.getUsers(), hasShardOffset)
               : value.axes[1].empty())
    return false;

  // A shard's lookup reads no further than the rows that it has.
  if (isPadded)
    makeDynamic(table, 0);
  lowerToLinalg(llvm::to_vector(table.getUsers()));
  // Only loads are left, and they stay within the first columns.
  makeDynamic(table, 1);
  return true;
}

namespace {
struct ReadTablesInPlace
    : tok::impl::ReadTablesInPlacePassBase<ReadTablesInPlace> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      std::optional<Entry> entry = Entry::readFrom(function);
      if (!entry)
        continue;
      for (auto [value, table] :
           llvm::zip(entry->arguments, function.getArguments())) {
        if (!readInPlace(table, value, entry->grid))
          continue;
        value.isTable = true;
        // They describe the old type.
        function.setArgAttrs(table.getArgNumber(), ArrayRef<NamedAttribute>());
      }
      function.setType(function.getFunctionType().clone(
          function.front().getArgumentTypes(), function.getResultTypes()));
      entry->writeTo(function);
    }
  }
};
} // namespace
