//===- ShardMap.h - The local forms of a function's values ------*- C++ -*-===//

#ifndef TOKIR_LIB_SHARDING_SHARDMAP_H
#define TOKIR_LIB_SHARDING_SHARDMAP_H

#include "tokir/Sharding/GridEmitter.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::tok {

/// Maps the values of a function on whole tensors to those of one rank's
/// program. It keeps every layout that a tensor has been moved to, so that no
/// move is made twice.
class ShardMap {
public:
  ShardMap(OpBuilder &builder, const Grid &grid)
      : builder(builder), grid(grid) {}

  void define(Value whole, ShardedValue value);

  /// The form of `whole` that was defined last.
  ShardedValue lookup(Value whole) const;

  /// Returns `whole` in `layout`, which it is moved to if need be.
  ShardedValue get(Value whole, const Layout &layout, Location loc,
                   const Twine &subject);

  /// Runs `fill`, which builds the regions of `local`. That op stands for one
  /// in `block`, and the values of that block are moved before it: so once, and
  /// where all later users can see them.
  void enter(Block *block, Operation *local, function_ref<void()> fill);

  /// Holds all values that are not ranked tensors.
  IRMapping &getMapping() { return mapping; }

private:
  OpBuilder &builder;
  const Grid &grid;
  IRMapping mapping;
  DenseMap<Value, ShardedValue> defined;
  DenseMap<Value, SmallVector<ShardedValue, 1>> forms;
  DenseMap<Block *, Operation *> entered;
};

} // namespace mlir::tok

#endif // TOKIR_LIB_SHARDING_SHARDMAP_H
