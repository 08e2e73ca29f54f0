//===- Reduction.h - Combining the ranks' blocks ----------------*- C++ -*-===//
//
// The arithmetic of an all-reduce or a reduce-scatter.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_REDUCTION_H
#define TOKIR_LIB_RUNTIME_REDUCTION_H

#include "tokir-c/ProgramABI.h"

namespace tokir::runtime {

/// Combines `numBlocks` consecutive blocks of `count` elements, first to last.
/// Narrow floats are combined in f32 and rounded once. Integers wrap, and i1 is
/// unsigned. `output` may be the first block.
void reduceBlocks(void *output, const void *blocks, int64_t numBlocks,
                  int64_t count, TokirElementType type,
                  TokirReduction reduction);

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_REDUCTION_H
