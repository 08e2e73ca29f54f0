//===- CpuThreads.h - Which threads run a CPU kernel ------------*- C++ -*-===//
//
// An application that uses OpenMP, as PyTorch does, has threads that spin for
// milliseconds after each of its loops. A second pool would compete with them
// for the cores, so kernels then run on those threads instead.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_CPUTHREADS_H
#define TOKIR_LIB_RUNTIME_CPUTHREADS_H

#include "ThreadPool.h"

namespace tokir::runtime {

class CpuThreads {
public:
  /// The parameters are those of `TokirDeviceOptions`.
  CpuThreads(int64_t numThreads, bool ownThreads);
  CpuThreads(const CpuThreads &) = delete;
  ~CpuThreads();

  void setCount(int64_t count) { numThreads = count; }
  void parallelFor(Task task, void *closure, int64_t count);

private:
  struct ProcessPool;
  ThreadPool &getPool();

  std::atomic<int64_t> numThreads;
  int64_t numCores;
  bool ownThreads;
  std::atomic<ProcessPool *> pool;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_CPUTHREADS_H
