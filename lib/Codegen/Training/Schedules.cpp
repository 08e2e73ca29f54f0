//===- Schedules.cpp - The training ops, for any target -------------------===//
//
// A team takes one row. The loss sweeps it once, rescaling its sum whenever the
// peak rises, and the gradient sweeps it once more. Neither keeps anything
// between the two but the log-sum-exp.
//
//===----------------------------------------------------------------------===//

#include "Training/Schedules.h"

#include "PassDetail.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::tok;

Expr Piece::load(Value buffer) const {
  Emitter &e = position.getEmitter();
  if (prefetch)
    prefetch(*this, buffer);
  return width == 1 ? e.load(buffer, position)
                    : e.loadVector(buffer, position, width, isAligned);
}

void Piece::store(Expr values, Value buffer) const {
  Emitter &e = position.getEmitter();
  if (width == 1)
    return e.store(values, buffer, position);
  auto type = VectorType::get(width, getElementTypeOrSelf(buffer));
  e.storeVector(values.as(e, type), buffer, position, isAligned);
}

void RowTeam::rewrite(Value buffer, Expr begin, Expr end, Producer body) {
  sweep(buffer, begin, end, {}, [&](Piece piece, ArrayRef<Expr>) {
    piece.store(body(piece), buffer);
    return Exprs();
  });
}

//===----------------------------------------------------------------------===//
// Working in place
//===----------------------------------------------------------------------===//

/// Bufferization takes a tensor that nothing reads any more for free space. It
/// cannot see that a schedule has left its result there.
static bool isUsedAsDestination(Value tensor) {
  return llvm::any_of(tensor.getUses(), [](OpOperand &use) {
    auto user = dyn_cast<DestinationStyleOpInterface>(use.getOwner());
    return user && user.isDpsInit(&use);
  });
}

/// The elements of `tensor` in a packed buffer that may be overwritten.
/// Bufferization makes it a copy where the tensor is still needed.
static Expr takeBuffer(Emitter &e, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (isUsedAsDestination(tensor))
    tensor =
        bufferization::AllocTensorOp::create(e, type, ValueRange(), tensor);
  // The region keeps folding from handing over another schedule's result, which
  // may have more readers.
  auto opaque = scf::ExecuteRegionOp::create(e, type);
  {
    OpBuilder::InsertionGuard guard(e);
    e.createBlock(&opaque.getRegion());
    scf::YieldOp::create(e, tensor);
  }
  auto packed = MemRefType::get(type.getShape(), type.getElementType());
  return e.emit<bufferization::ToBufferOp>(packed, opaque.getResult(0));
}

/// Whether `takeBuffer` at `op` is likely to need no copy.
static bool isSpentBy(Value tensor, Operation *op) {
  auto function = dyn_cast<func::FuncOp>(op->getParentOp());
  auto argument = dyn_cast<BlockArgument>(tensor);
  bool isOwned = argument ? function && argument.getOwner()->isEntryBlock() &&
                                function.getArgAttr(argument.getArgNumber(),
                                                    TokDialect::kDonateAttrName)
                          : isa<linalg::LinalgOp>(tensor.getDefiningOp());
  return isOwned && tensor.getParentBlock() == op->getBlock() &&
         llvm::none_of(tensor.getUsers(), [&](Operation *user) {
           return !isa<tensor::DimOp>(user) &&
                  op->isBeforeInBlock(
                      op->getBlock()->findAncestorOpInBlock(*user));
         });
}

//===----------------------------------------------------------------------===//
// The ops
//===----------------------------------------------------------------------===//

namespace {
/// The rows of a tensor, one for each token.
struct TokenRows {
  TokenRows(Emitter &e, Value tensor) : e(e), tokens(e.dims(tensor)) {
    pitch = tokens.pop_back_val();
    count = e.product(tokens);
  }

  Expr allocatePerToken() const { return e.allocate(tokens, e.getF32Type()); }
  Exprs locate(Expr row) const { return e.delinearize(row, tokens); }

  Emitter &e;
  Exprs tokens;
  Expr pitch, count;
};

class Scheduler {
public:
  Scheduler(Emitter &e, const TrainingTarget &target) : e(e), target(target) {}

  Exprs schedule(CrossEntropyOp op) {
    TokenRows rows(e, op.getLogits());
    VocabWindow window(e, op, rows.pitch);
    Expr logits = e.flatten(e.toBuffer(op.getLogits()));
    Expr targets = e.toBuffer(op.getTargets());
    Exprs results = llvm::map_to_vector<4>(
        op->getResults(), [&](Value) { return rows.allocatePerToken(); });

    target.forEachRow(rows.count, rows.pitch, [&](RowTeam &team, Expr row) {
      Expr begin = row * rows.pitch;
      LogitSums sums = sumLogits(team, logits, begin, begin + window.realCount,
                                 op.getLabelSmoothing() > 0);
      team.once([&] {
        Exprs token = rows.locate(row);
        Exprs values = LossTarget(op, window, e.load(targets, token))
                           .getLoss(sums, [&](Expr column) {
                             return e.load(logits, begin + column);
                           });
        for (auto [result, value] : llvm::zip_first(results, values))
          e.store(value, result, token);
      });
    });
    return llvm::map_to_vector<4>(
        results, [&](Expr result) { return e.toTensor(result); });
  }

  Exprs schedule(CrossEntropyGradOp op) {
    TokenRows rows(e, op.getLogits());
    VocabWindow window(e, op, rows.pitch);
    Expr gradLosses = e.toBuffer(op.getGradLoss());
    Expr targets = e.toBuffer(op.getTargets());
    Expr logsumexps = e.toBuffer(op.getLogsumexp());
    Type type = op.getType().getElementType();
    bool isInPlace = isSpentBy(op.getLogits(), op);
    Expr result = isInPlace ? takeBuffer(e, op.getLogits())
                            : e.allocate(append(rows.tokens, rows.pitch), type);
    Expr output = e.flatten(result);
    Expr logits = isInPlace ? output : e.flatten(e.toBuffer(op.getLogits()));

    target.forEachRow(rows.count, rows.pitch, [&](RowTeam &team, Expr row) {
      Exprs token = rows.locate(row);
      LossTarget wanted(op, window, e.load(targets, token));
      Expr gradLoss = e.load(gradLosses, token);
      Expr logsumexp = e.load(logsumexps, token);
      Expr begin = row * rows.pitch;
      Expr end = begin + select(wanted.isLive(), window.realCount, 0);
      auto getGradient = [&](Piece piece) {
        Expr lane = begin + wanted.getColumn() - piece.position;
        Expr isTarget = piece.width == 1
                            ? lane == 0
                            : e.lanes(piece.width, e.getI32Type()) ==
                                  clamp(lane, -1, piece.width).toI32();
        return wanted.getGradient(gradLoss, logsumexp, piece.load(logits),
                                  isTarget);
      };
      if (isInPlace)
        team.rewrite(output, begin, end, getGradient);
      else
        team.fill(output, begin, end, getGradient);
      team.rewrite(output, end, begin + rows.pitch,
                   [&](Piece) { return e.zero(type); });
    });
    return {e.toTensor(result)};
  }

  /// Only a softmax has a reduction. The rest goes the way of any row-wise op.
  Exprs schedule(GroupedTopKGradOp op) {
    if (op.getScoring() != Scoring::Softmax)
      return {};
    TokenRows rows(e, op.getLogits());
    Expr logits = e.flatten(e.toBuffer(op.getLogits()));
    Expr peaks = rows.allocatePerToken(), totals = rows.allocatePerToken();
    target.forEachRow(rows.count, rows.pitch, [&](RowTeam &team, Expr row) {
      LogitSums sums = sumLogits(team, logits, row * rows.pitch,
                                 (row + 1) * rows.pitch, /*needsGaps=*/false);
      team.once([&] {
        e.store(sums.peak, peaks, rows.locate(row));
        e.store(sums.total, totals, rows.locate(row));
      });
    });
    return {buildRouterGrad(e, op, {e.toTensor(peaks), e.toTensor(totals)})};
  }

  /// A team for each sorted id. The first of equal ids does the work.
  Exprs schedule(EmbeddingRenormOp op) {
    RowNorm norm(op);
    Exprs sizes = e.dims(op.getTable());
    Sorted rows = sortNamedRows(e, op, target.sort);
    rows.keys = e.toBuffer(rows.keys);
    rows.origins = e.toBuffer(rows.origins);
    Value norms = op.getNorms() ? e.toBuffer(op.getNorms()) : Value();
    Expr result = takeBuffer(e, op.getTable()), table = e.flatten(result);

    auto limitRow = [&](RowTeam &team, Expr position) {
      Expr begin = rows.getKey(position) * sizes[1], end = begin + sizes[1];
      Expr size = norms ? e.load(norms, e.delinearize(rows.getOrigin(position),
                                                      e.dims(norms)))
                        : measure(team, norm, table, begin, end);
      Expr scale = norm.getScale(size);
      e.when(norm.isTooLarge(size), [&] {
        team.rewrite(table, begin, end, [&](Piece piece) {
          return (piece.load(table).toF32() * scale).to(table.getElementType());
        });
      });
    };
    target.forEachRow(rows.count, sizes[1], [&](RowTeam &team, Expr position) {
      e.when(rows.isFirstBelow(position, sizes[0]),
             [&] { limitRow(team, position); });
    });
    return {e.toTensor(result)};
  }

private:
  LogitSums sumLogits(RowTeam &team, Value logits, Expr begin, Expr end,
                      bool needsGaps) {
    auto add = [&](Piece piece, ArrayRef<Expr> sums) {
      return LogitSums::from(sums).add(piece.load(logits)).toList();
    };
    auto allReduce = [&](Expr value, Combiner combine) {
      return team.allReduce(value, combine);
    };
    Exprs initial = LogitSums::ofNothing(e).toList();
    return LogitSums::from(team.sweep(logits, begin, end, initial, add))
        .merge(allReduce, needsGaps);
  }

  Expr measure(RowTeam &team, const RowNorm &norm, Value table, Expr begin,
               Expr end) {
    auto combine = [&](Expr lhs, Expr rhs) { return norm.combine(lhs, rhs); };
    auto add = [&](Piece piece, ArrayRef<Expr> terms) -> Exprs {
      return {combine(terms[0],
                      combineLanes(norm.getTerm(piece.load(table)), combine))};
    };
    Expr own = team.sweep(table, begin, end, norm.getIdentity(e), add)[0];
    return norm.finish(team.allReduce(own, combine));
  }

  Emitter &e;
  const TrainingTarget &target;
};
} // namespace

Exprs tok::scheduleTraining(Emitter &e, Operation *op,
                            const TrainingTarget &target) {
  return TypeSwitch<Operation *, Exprs>(op)
      .Case<CodebookSumGradOp, EmbeddingGradOp, EmbeddingSparseGradOp>(
          [&](auto op) { return buildTableGrad(e, op, target.sort); })
      .Case<CrossEntropyGradOp, CrossEntropyOp, EmbeddingRenormOp,
            GroupedTopKGradOp>(
          [&](auto op) { return Scheduler(e, target).schedule(op); })
      .Default([](Operation *) { return Exprs(); });
}
