//===- ListEdits.h - What the penalties and the bias do ---------*- C++ -*-===//

#ifndef TOKIR_LIB_DIALECT_TOK_UTILS_LISTEDITS_H
#define TOKIR_LIB_DIALECT_TOK_UTILS_LISTEDITS_H

#include "Dialect/Tok/Utils/Formulas.h"

namespace mlir::tok {

/// One row of a `tok.penalize` or a `tok.logit_bias`. Each has a list of
/// *entries*, and changes the logit of each distinct id among them once.
class ListEdit {
public:
  /// `loadEntry` reads an element of this row from one of the op's lists.
  using EntryReader = std::function<Expr(Value list, Expr entry)>;
  ListEdit(Emitter &e, Operation *op, const VocabWindow &window, RowReader read,
           EntryReader loadEntry);

  /// The entries that a row of `op` has.
  static Expr countEntries(Emitter &e, Operation *op);

  ListedId getId(Expr entry) const;
  /// Whether the repetitions of `id` must be found on this shard.
  Expr matters(const ListedId &id) const;
  /// Whether `entry` counts as a repetition. Those of the prompt do not.
  Expr counts(Expr entry) const { return entry >= numUncounted; }
  /// Whether to change the logit of an id that so many entries count for.
  Expr applies(const ListedId &id, Expr count) const;
  /// The new logit. `entry` is any of the id's.
  Expr apply(Expr logit, Expr entry, Expr count) const;

private:
  Emitter &e;
  Operation *op;
  const VocabWindow &window;
  EntryReader loadEntry;
  Expr numUncounted;
  Expr repetition, frequency, presence;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_DIALECT_TOK_UTILS_LISTEDITS_H
