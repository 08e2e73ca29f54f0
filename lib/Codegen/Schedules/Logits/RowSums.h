//===- RowSums.h - The sums behind a log-sum-exp ----------------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_ROWSUMS_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_ROWSUMS_H

#include "Dialect/Tok/Utils/Logits.h"
#include "Schedules/Slabs.h"

namespace mlir::tok {

/// Gives the whole team the sums of the logits from `begin` to `end`.
LogitSums sumLogits(RowTeam &team, const RowSource::Reader &logits, Expr begin,
                    Expr end, Gaps kind);

using RowSumsUser =
    function_ref<void(RowTeam &, const RowSource::Reader &, LogitSums)>;
/// Has a team call `finish` with the sums of each row of `slab`.
void sumRows(Scheduler &e, const Slab &slab, Gaps kind, RowSumsUser finish);
/// From the first columns of a row of `buffer`.
LogitSums loadSums(Emitter &e, Value buffer, Expr row, Gaps kind);

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_LOGITS_ROWSUMS_H
