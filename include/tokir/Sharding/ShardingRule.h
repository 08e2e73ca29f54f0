//===- ShardingRule.h - How an op may be split ------------------*- C++ -*-===//
//
// A rule names an op's factors, as an einsum names its indices. A matmul has
// three: two that pass through to the result and one that is summed.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_SHARDING_SHARDINGRULE_H
#define TOKIR_SHARDING_SHARDINGRULE_H

#include "mlir/IR/Operation.h"

#include <functional>

namespace mlir::tok {

/// One dimension of an operand or of a result.
struct Dimension {
  bool operator==(const Dimension &other) const {
    return isResult == other.isResult && tensor == other.tensor &&
           dim == other.dim;
  }

  bool isResult;
  unsigned tensor;
  int64_t dim;
};

inline Dimension operandDim(unsigned operand, int64_t dim) {
  return {false, operand, dim};
}
inline Dimension resultDim(unsigned result, int64_t dim) {
  return {true, result, dim};
}

enum class FactorKind {
  /// Each shard of the operands gives the same shard of the results.
  PassThrough,
  /// The shards' results add up to the whole: splitting makes them partial.
  Reduction,
  /// The op combines the shards' results itself, with a collective of its own.
  Merge
};

/// Dimensions that are split together, or not at all.
struct Factor {
  FactorKind kind;
  SmallVector<Dimension, 4> dims;
  /// Whether it can be split into so many shards. Null allows any number.
  std::function<bool(int64_t numShards)> canSplit = nullptr;
  /// The dimensions differ in size, as on the two sides of a reshape. The
  /// dynamic ones must then divide evenly. Otherwise they must all be equal.
  /// The partitioned program checks either at run time.
  bool isScaled = false;
  /// The index operand that holds its size, where only results have the factor.
  std::optional<unsigned> sizeOperand = std::nullopt;
  /// The merge is an all-reduce. Any other holds every shard's results at once.
  bool mergesInTransit = false;
};

/// A dimension that belongs to no factor must be whole.
struct ShardingRule {
  Factor &add(FactorKind kind, ArrayRef<Dimension> dims);

  /// The factor that `dim` belongs to, or null.
  const Factor *findFactor(Dimension dim) const;

  /// Adds a factor for each of the first `rank` dimensions, which these
  /// operands and results have in common.
  void passLeadingDims(int64_t rank, ArrayRef<unsigned> operands,
                       ArrayRef<unsigned> results);

  SmallVector<Factor, 4> factors;
  /// The operands in which the op is jointly linear. A partial sum among them
  /// may stay partial, and the others then count on one rank only.
  SmallVector<unsigned, 2> addends;
  /// The operands to which a reduction adds. They count on one rank only.
  SmallVector<unsigned, 1> accumulators;
  /// The operands that stay where they are, whatever that costs the others.
  SmallVector<unsigned, 1> stationary;
};

/// The rule of a copy from any of `numOperands` tensors to one result.
ShardingRule getIdentityRule(int64_t rank, unsigned numOperands = 1);

/// The rule of `op`. It has no factors if the op states none.
ShardingRule getShardingRule(Operation *op);

} // namespace mlir::tok

#endif // TOKIR_SHARDING_SHARDINGRULE_H
