//===- Epilogue.h - Storing an op's results, or what follows ----*- C++ -*-===//

#ifndef TOKIR_LIB_CODEGEN_SCHEDULES_EPILOGUE_H
#define TOKIR_LIB_CODEGEN_SCHEDULES_EPILOGUE_H

#include "Schedules/ColumnCode.h"

namespace mlir::tok {

/// Takes a schedule's results, runs the elementwise ops that read them, and
/// stores only what the rest of the program reads.
class Epilogue {
public:
  /// `fusion` has its consumers, and its kernel has started.
  /// `destination`, if there is one, is a buffer for the only output.
  explicit Epilogue(Fusion &fusion,
                    std::optional<Expr> destination = std::nullopt);
  /// Stores the one output, from the column `first` on, in `buffer` instead.
  /// Its rows are `pitch` apart, and the stores start at their column `offset`.
  Epilogue(Fusion &fusion, Expr buffer, Expr pitch, Expr first, Expr offset);

  /// Turns what a schedule gives into the elements of its op's results.
  using Finish = function_ref<Exprs(const ColumnCode::Arguments &)>;

  /// Stores the pieces of one row.
  class Writer {
  public:
    Writer(const Epilogue &epilogue, Expr row, TypeRange inputTypes,
           Finish finish = nullptr);
    /// `isAligned` promises a column that is a multiple of the inputs' width.
    void store(Expr column, ArrayRef<Expr> inputs,
               bool isAligned = false) const;

  private:
    const Epilogue &epilogue;
    Expr row;
    ColumnCode code;
  };

  /// Stores one element of each of the op's results.
  void store(Expr row, Expr column, ArrayRef<Expr> elements) const;
  /// The same for an op whose results have one element for each row.
  void storeScalars(Expr row, ArrayRef<Expr> elements) const;

  /// Must follow the kernel, unless the epilogue was given a buffer.
  void finish() const { fusion.replaceOutputs(buffers); }

private:
  Exprs computeOutputs(Expr row, const ColumnCode::Arguments &at,
                       ArrayRef<Expr> results) const;

  Fusion &fusion;
  Emitter &e;
  Operation *anchor;
  SmallVector<Value> outputs;
  Exprs buffers, flatBuffers;
  /// The columns of the results, and the distance between rows that are stored.
  Expr columns, pitch;
  /// From a column of the results to the column that is stored.
  Expr shift;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_CODEGEN_SCHEDULES_EPILOGUE_H
