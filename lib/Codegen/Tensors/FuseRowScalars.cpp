//===- FuseRowScalars.cpp - Producers of what a row starts with -----------===//
//
// A codebook sum reads a few ids for each of its rows, with `tensor.extract`.
// Upstream fuses only operands, so whatever computes those ids would be a
// kernel of its own.
//
//===----------------------------------------------------------------------===//

#include "PassDetail.h"
#include "Support/Tensors.h"
#include "Tensors/Rewrites.h"

#include "mlir/Dialect/Affine/Utils.h"

using namespace mlir;
using namespace mlir::tok;
using linalg::GenericOp;

/// For all copies of the producer's body together.
static constexpr size_t kMaxInlinedOps = 512;

/// The column that `read` takes from the row that `consumer` is at, if it does
/// so.
static std::optional<int64_t> getColumnOfOwnRow(tensor::ExtractOp read,
                                                GenericOp consumer) {
  ValueRange indices = read.getIndices();
  if (read->getParentOp() != consumer ||
      indices.size() != consumer.getNumLoops())
    return std::nullopt;
  for (auto [dim, index] : llvm::enumerate(indices.drop_back())) {
    auto loop = index.getDefiningOp<linalg::IndexOp>();
    if (!loop || loop.getDim() != dim)
      return std::nullopt;
  }
  return getConstantIntValue(indices.back());
}

/// The reads of `tensor`, if one op reads each column once at the start of a
/// row.
static SmallVector<tensor::ExtractOp> findRowReads(Value tensor) {
  SmallVector<tensor::ExtractOp> reads;
  llvm::SmallDenseSet<int64_t> columns;
  GenericOp consumer;
  for (Operation *user : tensor.getUsers()) {
    if (isa<tensor::DimOp>(user))
      continue;
    auto read = dyn_cast<tensor::ExtractOp>(user);
    consumer = consumer ? consumer : dyn_cast<GenericOp>(user->getParentOp());
    if (!read || !consumer || !consumer.isAllParallelLoops() ||
        consumer->getBlock() != tensor.getParentBlock())
      return {};
    std::optional<int64_t> column = getColumnOfOwnRow(read, consumer);
    if (!column || !columns.insert(*column).second)
      return {};
    reads.push_back(read);
  }
  if (static_cast<int64_t>(reads.size()) !=
      getTensorType(tensor).getShape().back())
    return {};
  return reads;
}

static void computeInPlaceOf(tensor::ExtractOp read, GenericOp producer) {
  Emitter e(read);
  SmallVector<Value> loops(read.getIndices());
  IRMapping mapping;
  for (OpOperand *input : producer.getDpsInputOperands()) {
    Value element = input->get();
    if (!producer.isScalar(input))
      element = e.load(
          element,
          e.wrap(*affine::expandAffineMap(
              e, e.getLoc(), producer.getMatchingIndexingMap(input), loops)));
    mapping.map(producer.getMatchingBlockArgument(input), element);
  }
  for (Operation &op : producer.getBody()->without_terminator())
    e.clone(op, mapping);
  read.replaceAllUsesWith(mapping.lookupOrDefault(
      producer.getBody()->getTerminator()->getOperand(0)));
  read.erase();
  producer.walk([&](linalg::IndexOp index) {
    IRRewriter(e).replaceOp(mapping.lookup(index.getOperation()),
                            loops[index.getDim()]);
  });
}

void tok::fuseRowScalars(Operation *root) {
  for (GenericOp producer : collect<GenericOp>(root)) {
    if (producer->getNumResults() != 1 || producer.getNumLoops() == 0 ||
        !producer.getIndexingMapsArray().back().isIdentity() ||
        !producer.getRegionOutputArgs().front().use_empty() ||
        !isMemoryEffectFree(producer) ||
        collect<linalg::LinalgOp>(producer).size() > 1)
      continue;
    SmallVector<tensor::ExtractOp> reads = findRowReads(producer.getResult(0));
    if (reads.size() * collect<Operation *>(producer).size() <= kMaxInlinedOps)
      for (tensor::ExtractOp read : reads)
        computeInPlaceOf(read, producer);
  }
}
