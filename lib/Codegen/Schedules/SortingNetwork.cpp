//===- SortingNetwork.cpp - Sorting with no branch ------------------------===//

#include "Schedules/SortingNetwork.h"
#include "Dialect/Tok/Utils/Formulas.h"

using namespace mlir;
using namespace mlir::tok;

static Exprs takeEveryOther(ArrayRef<Expr> keys) {
  return llvm::map_to_vector<4>(llvm::seq((keys.size() + 1) / 2),
                                [&](size_t i) { return keys[2 * i]; });
}

/// The greater and the lesser of two keys.
static Exprs orderPair(Expr lhs, Expr rhs) {
  Expr greater = max(lhs, rhs);
  // Intel's AVX-512 has one unit for min and max, but a second one that does
  // both of these xors in one instruction.
  constexpr int64_t kKeysInAVX512 = 16;
  return {greater, getWidth(greater) == kKeysInAVX512 ? lhs ^ rhs ^ greater
                                                      : min(lhs, rhs)};
}

Exprs tok::mergeKeys(ArrayRef<Expr> lhs, ArrayRef<Expr> rhs) {
  if (lhs.empty() || rhs.empty())
    return Exprs(lhs.empty() ? rhs : lhs);
  if (lhs.size() == 1 && rhs.size() == 1)
    return orderPair(lhs[0], rhs[0]);
  Exprs even = mergeKeys(takeEveryOther(lhs), takeEveryOther(rhs));
  Exprs odd = mergeKeys(takeEveryOther(lhs.drop_front()),
                        takeEveryOther(rhs.drop_front()));
  Exprs merged = {even.front()};
  for (auto [first, second] : llvm::zip_longest(llvm::drop_begin(even), odd)) {
    if (first && second)
      merged.append(mergeKeys(*first, *second));
    else
      merged.push_back(first ? *first : *second);
  }
  return merged;
}

Exprs tok::sortKeys(ArrayRef<Expr> keys) {
  if (keys.size() <= 1)
    return Exprs(keys);
  Exprs front = sortKeys(keys.take_front(keys.size() / 2));
  return mergeKeys(front, sortKeys(keys.drop_front(keys.size() / 2)));
}
