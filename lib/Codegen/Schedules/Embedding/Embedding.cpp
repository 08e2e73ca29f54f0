//===- Embedding.cpp - The schedules of a table's updates -----------------===//

#include "Dialect/Tok/Utils/Embedding.h"
#include "Schedules/InPlace.h"
#include "Schedules/Schedule.h"
#include "Support/Tensors.h"

using namespace mlir;
using namespace mlir::tok;

template <typename OpT>
static Exprs scheduleTableGrad(Scheduler &e, OpT op) {
  return buildTableGrad(e, op, getSort(e.machine));
}

static Expr measure(Emitter &e, RowTeam &team, const RowNorm &norm, Value table,
                    Row row) {
  auto combine = [&](Expr lhs, Expr rhs) { return norm.combine(lhs, rhs); };
  auto add = [&](Piece piece, ArrayRef<Expr> terms) -> Exprs {
    return {combine(terms[0],
                    combineLanes(norm.getTerm(piece.load(table)), combine))};
  };
  Expr own =
      team.sweep(row, e.index(0), row.pitch, norm.getIdentity(e), add)[0];
  return norm.finish(team.allReduce(own, combine));
}

/// A team for each sorted id. The first of equal ids does the work.
static Exprs scheduleRenorm(Scheduler &e, EmbeddingRenormOp op) {
  RowNorm norm(op);
  Exprs sizes = e.dims(op.getTable());
  Sorted rows = sortNamedRows(e, op, getSort(e.machine));
  rows.keys = e.toBuffer(rows.keys);
  rows.origins = e.toBuffer(rows.origins);
  Value norms = op.getNorms() ? e.toBuffer(op.getNorms()) : Value();
  Expr result = takeBuffer(e, op.getTable()), table = e.flatten(result);

  auto limitRow = [&](RowTeam &team, Expr position) {
    Row row{rows.getKey(position), sizes[1],
            getStorageBytes(table.getElementType())};
    Expr size = norms ? e.load(norms, e.delinearize(rows.getOrigin(position),
                                                    e.dims(norms)))
                      : measure(e, team, norm, table, row);
    Expr scale = norm.getScale(size);
    e.when(norm.isTooLarge(size), [&] {
      team.rewrite(table, row, e.index(0), row.pitch, [&](Piece piece) {
        return (piece.load(table).toF32() * scale).to(table.getElementType());
      });
    });
  };
  e.forEachRow(rows.count, sizes[1], [&](RowTeam &team, Expr position) {
    e.when(rows.isFirstBelow(position, sizes[0]),
           [&] { limitRow(team, position); });
  });
  return {e.toTensor(result)};
}

void tok::registerEmbeddingSchedules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, TokDialect *) {
    attachSchedule<EmbeddingGradOp, scheduleTableGrad<EmbeddingGradOp>>(
        context);
    attachSchedule<CodebookSumGradOp, scheduleTableGrad<CodebookSumGradOp>>(
        context);
    attachSchedule<EmbeddingSparseGradOp,
                   scheduleTableGrad<EmbeddingSparseGradOp>>(context);
    attachSchedule<EmbeddingRenormOp, scheduleRenorm>(context);
  });
}
