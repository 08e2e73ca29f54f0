//===- CheckOps.cpp - Reports of bad data ---------------------------------===//

#include "tokir/Dialect/Tok/IR/Tok.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::tok;

OpFoldResult CheckOp::fold(FoldAdaptor) {
  return matchPattern(getCondition(), m_One()) ? getCondition() : Value();
}
