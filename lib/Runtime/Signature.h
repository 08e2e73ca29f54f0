//===- Signature.h - Checking tensors against an entry ----------*- C++ -*-===//
//
// Every message names the argument or result, what was expected and what came.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_SIGNATURE_H
#define TOKIR_LIB_RUNTIME_SIGNATURE_H

#include "Grid.h"

namespace tokir::runtime {

/// One of an entry's arguments or results.
class Slot {
public:
  static Slot argument(const TokirEntryInfo &entry, int64_t position) {
    return {entry.arguments[position], "argument", position};
  }
  static Slot result(const TokirEntryInfo &entry, int64_t position) {
    return {entry.results[position], "result", position};
  }

  const TokirValueInfo &getInfo() const { return info; }
  TokirElementType getType() const {
    return static_cast<TokirElementType>(info.elementType);
  }
  bool isScalar() const { return info.flags & TokirValueScalar; }
  bool isDonated() const { return info.flags & TokirValueDonated; }
  bool isTable() const { return info.flags & TokirValueTable; }
  /// The whole tensor's shape, which may have dynamic sizes.
  Shape getDeclaredShape() const;
  /// "argument 1 (%ids)".
  std::string getName() const;

  /// Checks the element type and the device; a scalar's is always the host.
  Tensor accept(const DLTensor &tensor, DLDevice device) const;
  /// Whether a program on `device` can use this argument's memory as it is.
  bool canUseInPlace(const Tensor &argument, DLDevice device) const;
  /// A dynamic size in `expected` matches any. `what` says which shape it is.
  void checkShape(const Shape &shape, const Shape &expected,
                  const char *what = "shape") const;
  /// `given` is what the caller says the whole tensor's shape is, or null.
  Shape findGlobalShape(const Grid &grid, const Shape &shardShape,
                        const int64_t *given) const;
  /// Checks a shard, and returns what `findGlobalShape` does.
  Shape checkShard(const Grid &grid, const Shape &shardShape,
                   const int64_t *given) const;

private:
  Slot(const TokirValueInfo &info, const char *role, int64_t position)
      : info(info), role(role), position(position) {}

  Shape checkGivenShape(const int64_t *given) const;

  const TokirValueInfo &info;
  const char *role;
  int64_t position;
};

/// Throws unless `device` can use `tensor`'s memory.
void checkIsOn(const DLTensor &tensor, DLDevice device);

/// Throws unless the entry's grid has `numRanks` ranks.
void checkNumRanks(const TokirEntryInfo &entry, int64_t numRanks);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_SIGNATURE_H
