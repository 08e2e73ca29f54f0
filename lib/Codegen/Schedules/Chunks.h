//===- Chunks.h - Parts of rows, for a GPU with few rows --------*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_CHUNKS_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_CHUNKS_H

#include "GPU/Kernel.h"
#include "Schedules/Schedule.h"

namespace mlir::tok {

/// Cuts rows into as many chunks as fill a GPU.
class Chunks {
public:
  /// A chunk's size is a multiple of `granule`.
  Chunks(Scheduler &e, Expr rows, Expr columns, int64_t granule)
      : e(e), rows(rows), columns(columns), granule(granule),
        count(e.machine.isGPU ? max(min(ceilDiv(columns, granule),
                                        ceilDiv(kBusyBlocks, max(rows, 1))),
                                    1)
                              : e.index(1)) {}

  Expr getCount() const { return count; }

  struct Chunk {
    /// Counts through the chunks of all rows.
    Expr index;
    Expr row, begin, end;
  };
  void forEach(function_ref<void(RowTeam &, const Chunk &)> body) const {
    if (count.getConstant() == 1)
      return e.forEachRow(rows, columns, [&](RowTeam &team, Expr row) {
        body(team, {row, row, e.index(0), columns});
      });
    Expr size = ceilDiv(columns, count * granule) * granule;
    e.forEachRow(rows * count, e.index(granule),
                 [&](RowTeam &team, Expr index) {
                   Exprs at = e.delinearize(index, {rows, count});
                   body(team, {index, at[0], min(at[1] * size, columns),
                               min((at[1] + 1) * size, columns)});
                 });
  }

private:
  Scheduler &e;
  Expr rows, columns;
  int64_t granule;
  Expr count;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_CHUNKS_H
