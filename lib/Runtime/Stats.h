//===- Stats.h - What one call did ------------------------------*- C++ -*-===//
//
// The object behind a `TokirStats`.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_STATS_H
#define TOKIR_LIB_RUNTIME_STATS_H

#include "tokir-c/Runtime.h"

#include <forward_list>
#include <string>
#include <vector>

namespace tokir::runtime {

struct Stats {
  std::vector<TokirCollectiveStats> collectives;
  std::vector<TokirKernelStats> kernels;
  /// What the kernels' names point into.
  std::forward_list<std::string> kernelNames;
  int64_t hostSyncs = 0;
  int64_t copiedBytes = 0;
  int64_t workspaceBytes = 0;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_STATS_H
