//===- GridEmitter.h - Builds one rank's code -------------------*- C++ -*-===//

#ifndef TOKIR_SHARDING_GRIDEMITTER_H
#define TOKIR_SHARDING_GRIDEMITTER_H

#include "tokir/Sharding/Layout.h"
#include "tokir/Support/Emitter.h"

#include "mlir/Dialect/Shard/IR/ShardOps.h"

namespace mlir::tok {

/// On a collective, a string that says why it is there.
constexpr llvm::StringLiteral kReasonAttr = "tok.reason";

/// One rank's view of a value. Only a ranked tensor has a layout and sizes.
struct ShardedValue {
  Value local;
  Layout layout;
  /// The sizes of the whole tensor: attributes where its type is static.
  SmallVector<OpFoldResult> sizes;
};

class GridEmitter : public Emitter {
public:
  GridEmitter(Location loc, const OpBuilder &builder, const Grid &grid)
      : Emitter(loc, builder), grid(grid) {}

  const Grid &getGrid() const { return grid; }

  /// Which shard this rank holds of a dimension that `axes` split.
  Expr shardIndex(ArrayRef<int16_t> axes);
  /// The length of each shard, and the start of this rank's, where `axes` split
  /// a dimension of `size`. A static size gives a static length.
  OpFoldResult shardSize(OpFoldResult size, ArrayRef<int16_t> axes);
  Expr shardOffset(OpFoldResult size, ArrayRef<int16_t> axes);

  /// `tensor` if `condition` holds, and otherwise zeros.
  Value zeroUnless(Expr condition, Value tensor);

  Value allReduce(Value tensor, ArrayRef<int16_t> axes,
                  shard::ReductionKind kind, const Twine &reason);
  Value allGather(Value tensor, ArrayRef<int16_t> axes, int64_t dim,
                  const Twine &reason);

  /// Returns this rank's shard of `tensor` in another layout. `subject` names
  /// the tensor in the collectives' reasons.
  Value reshard(const ShardedValue &tensor, const Layout &layout,
                const Twine &subject);

private:
  const Grid &grid;
};

} // namespace mlir::tok

#endif // TOKIR_SHARDING_GRIDEMITTER_H
