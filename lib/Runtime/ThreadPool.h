//===- ThreadPool.h - Threads for CPU kernels -------------------*- C++ -*-===//
//
// The caller of a loop works on it too, and idle workers join in. So a loop
// never waits for a worker, however many callers share the pool.
//
//===----------------------------------------------------------------------===//

#ifndef TOKIR_LIB_RUNTIME_THREADPOOL_H
#define TOKIR_LIB_RUNTIME_THREADPOOL_H

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

namespace tokir::runtime {

class ThreadPool {
public:
  using Task = void (*)(int64_t begin, int64_t end, void *closure);

  /// `numThreads` includes the caller. Workers start when a loop needs them.
  explicit ThreadPool(int64_t numThreads) : numThreads(numThreads) {}
  ~ThreadPool();

  void parallelFor(Task task, void *closure, int64_t count);

private:
  struct Loop {
    /// Runs ranges until none is left.
    void drain();

    Task task;
    void *closure;
    int64_t count;
    int64_t step;
    std::atomic<int64_t> next = 0;
    int64_t numHelpers = 0;
  };

  void startWorkers(int64_t count);
  void work();
  void withdraw(Loop &loop);

  int64_t numThreads;
  std::mutex mutex;
  std::condition_variable loopPosted;
  std::condition_variable helperLeft;
  /// Those that may have ranges left.
  std::vector<Loop *> loops;
  std::vector<std::thread> workers;
  bool isStopping = false;
};

} // namespace tokir::runtime

#endif // TOKIR_LIB_RUNTIME_THREADPOOL_H
