//===- ShardMap.cpp - The local forms of a function's values --------------===//

#include "ShardMap.h"

#include "ReshardPlan.h"
#include "Support/Elements.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::tok;

void ShardMap::define(Value whole, ShardedValue value) {
  if (!isa<RankedTensorType>(whole.getType()))
    return mapping.map(whole, value.local);
  forms[whole].push_back(value);
  defined[whole] = std::move(value);
}

ShardedValue ShardMap::lookup(Value whole) const {
  if (!isa<RankedTensorType>(whole.getType()))
    return {mapping.lookup(whole), {}, {}};
  return defined.at(whole);
}

/// Makes the shard of an empty or a splat tensor directly, so that the whole
/// one need not exist. Returns nothing for any other tensor.
static std::optional<ShardedValue> remake(GridEmitter &e, Value whole,
                                          ArrayRef<OpFoldResult> sizes,
                                          const Layout &layout,
                                          const IRMapping &mapping) {
  OpFoldResult element = getSplatElement(whole);
  if (!element && !whole.getDefiningOp<tensor::EmptyOp>())
    return std::nullopt;

  ShardedValue shard{nullptr, layout, llvm::to_vector(sizes)};
  if (element && !isZero(getUniformConstant(whole)))
    shard.layout.partial = 0;
  RankedTensorType type =
      e.getGrid().getLocalType(cast<RankedTensorType>(whole.getType()), layout);
  if (auto constant = dyn_cast_if_present<Attribute>(element)) {
    shard.local =
        arith::ConstantOp::create(e, DenseElementsAttr::get(type, constant));
    return shard;
  }
  Exprs local;
  for (auto [size, axes] : llvm::zip_equal(sizes, layout.dims))
    local.push_back(e(e.shardSize(size, axes)));
  Expr made = element ? e.filled(local, e(mapping.lookup(cast<Value>(element))))
                      : e.empty(local, type.getElementType());
  shard.local = e.castTo(made, type);
  return shard;
}

ShardedValue ShardMap::get(Value whole, const Layout &layout, Location loc,
                           const Twine &subject) {
  auto type = dyn_cast<RankedTensorType>(whole.getType());
  if (!type)
    return lookup(whole);
  SmallVector<ShardedValue, 1> &known = forms[whole];
  for (const ShardedValue &form : known)
    if (form.layout == layout)
      return form;

  GridEmitter e(loc, builder, grid);
  if (Operation *local = entered.lookup(whole.getParentBlock()))
    e.setInsertionPoint(local);
  auto getCost = [&](const ShardedValue &form) {
    return getReshardCost(grid, type, form.layout, layout);
  };
  const ShardedValue &nearest = *llvm::min_element(
      known, [&](auto &a, auto &b) { return getCost(a) < getCost(b); });
  ShardedValue source =
      remake(e, whole, nearest.sizes, layout, mapping).value_or(nearest);
  Value local = e.reshard(source, layout, subject);
  return known.emplace_back(ShardedValue{local, layout, source.sizes});
}

void ShardMap::enter(Block *block, Operation *local,
                     function_ref<void()> fill) {
  OpBuilder::InsertionGuard guard(builder);
  entered[block] = local;
  fill();
  entered.erase(block);
}
